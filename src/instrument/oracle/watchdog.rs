//! Notices when odd loads come more often than disturbances explain, by Page's cumulative sum.

use super::scale::{Load, Scale};
use crate::kernel::Variant;

/// After alarms that taught nothing, up to two to the power of this many dispatches go unwatched.
const MOST_FUTILE: u32 = 8;

#[derive(Default)]
pub struct Watchdog {
    sum: f64,
    futile: u32,
    unwatched: u32,
}

impl Watchdog {
    /// Takes the loads of one more dispatch.
    pub fn is_alarmed(&mut self, scale: &Scale, loads: &[Load], variant: Variant) -> bool {
        if self.unwatched > 0 {
            self.unwatched -= 1;
            return false;
        }
        // On a quiet device four odd loads in a row are enough.
        let (limit, allowance) = (3.5 + 100.0 * scale.disturbed(), scale.allowance());
        loads.iter().any(|load| {
            self.sum =
                (self.sum + f64::from(scale.is_odd(load.excess(), variant)) - allowance).max(0.0);
            self.sum > limit
        })
    }

    /// Ends an alarm.
    pub fn reset(&mut self, taught_something: bool) {
        self.sum = 0.0;
        if !taught_something {
            self.unwatched = (1 << self.futile) - 1;
            self.futile = (self.futile + 1).min(MOST_FUTILE);
        }
    }
}

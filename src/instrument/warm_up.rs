//! An idle GPU slows its cores (an MI100 to 300 MHz) and its memory. A miss then costs so few cycles
//! that it passes for a hit, so after a pause the GPU works until it is as fast as it was.

use std::time::Duration;

use crate::cache::PAGE;
use crate::device::Device;
use crate::error::Result;
use crate::kernel::{Role, Variant};
use crate::pattern::{Program, Step};

/// The warm-up before the controls.
const FIRST: Duration = Duration::from_millis(100);
const LONGEST_RECOVERY: Duration = Duration::from_millis(200);
/// No clock is taken to fall sooner. An MI100's has been read at its lowest after 10 ms.
const SHORT_PAUSE: Duration = Duration::from_millis(1);
/// Memory may slow down too, which the test of speed does not see. After a pause this long, such as
/// Criterion's analysis, the warm-up lasts as long again.
const LONG_PAUSE: Duration = Duration::from_millis(20);
/// Hits in L1 take the same cycles at any clock, so the host's time for this many gives its rate.
const TEST_LOADS: u32 = 2048;
const AS_FAST: f64 = 1.1;
/// More than any card gets through in the longest warm-up.
const MOST_ROUNDS: usize = 4096;
const STRIDE: u64 = 128;

#[derive(Default)]
pub struct WarmUp {
    /// What the test of speed takes at the full clock.
    fastest: Option<Duration>,
    /// How often the card did not get back to that.
    pub shortfalls: usize,
}

impl WarmUp {
    /// Does nothing unless `device` has been idle. `buffer` is the size of its buffer.
    pub fn after_pause(&mut self, device: &mut dyn Device, buffer: u64) -> Result<()> {
        let Some(idle) = device.idle() else { return Ok(()) };
        let least = match self.fastest {
            None => FIRST,
            Some(_) if idle > LONG_PAUSE => LONG_PAUSE,
            Some(_) if idle > SHORT_PAUSE => Duration::ZERO,
            Some(_) => return Ok(()),
        };
        let before = device.busy();
        let spent = |device: &dyn Device| device.busy() - before;
        let test = Program::Ring { offsets: vec![0], warm_laps: 1, laps: TEST_LOADS };
        let mut best = Duration::MAX;
        // The first page is the controls'.
        for start in (PAGE..buffer).step_by(PAGE as usize).cycle().take(MOST_ROUNDS) {
            let earlier = spent(device);
            device.run(&test, Variant::PLAIN, Role::Timed)?;
            let took = spent(device) - earlier;
            best = best.min(took);
            let fastest = best.min(self.fastest.unwrap_or(best));
            let has_paused = device.idle().is_some_and(|idle| idle > SHORT_PAUSE);
            if spent(device) >= least && took <= fastest.mul_f64(AS_FAST) && !has_paused {
                best = fastest;
                break;
            } else if spent(device) >= least + LONGEST_RECOVERY {
                // A card that stays slower is throttled, and the oracle follows that as it does drift.
                self.shortfalls += 1;
                break;
            }
            let steps = vec![Step::Read { start, lines: (PAGE / STRIDE) as u32 }];
            device.run(&Program::Evict { steps, stride: STRIDE }, Variant::PLAIN, Role::Timed)?;
        }
        self.fastest = Some(best);
        Ok(())
    }
}

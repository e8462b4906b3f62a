//! How long a sample that the host times must be, given how steadily it launches.

use std::collections::VecDeque;

use super::stats;

/// A sample lasts so many times what a launch is seen to vary by, within these bounds. A slow launch gets more.
const JITTERS: f64 = 200.0;
const TIMED_SECONDS: (f64, f64) = (0.15e-3, 0.6e-3);
/// The latest that are kept. With fewer, a sample has the longest time.
const JITTERS_KEPT: usize = 32;

/// How far the one-lap dispatches of an arm have differed from one sample to the next.
#[derive(Default)]
pub struct Jitter(VecDeque<f64>);

impl Jitter {
    pub fn add(&mut self, seconds: f64) {
        self.0.push_front(seconds.abs());
        self.0.truncate(JITTERS_KEPT);
    }

    pub fn timed_seconds(&self) -> f64 {
        match self.0.len() {
            JITTERS_KEPT => (JITTERS * stats::median(&Vec::from(self.0.clone())))
                .clamp(TIMED_SECONDS.0, TIMED_SECONDS.1),
            _ => TIMED_SECONDS.1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_brief_only_while_launches_are_seen_to_be_steady() {
        let mut jitter = Jitter::default();
        let mut after = |count, seconds| {
            (0..count).for_each(|_| jitter.add(seconds));
            (1e6 * jitter.timed_seconds()).round()
        };
        let microseconds = [after(31, 1e-6), after(1, 1e-3), after(32, 0.0), after(17, -20e-6)];
        assert_eq!(microseconds, [600.0, 200.0, 150.0, 600.0]);
    }
}

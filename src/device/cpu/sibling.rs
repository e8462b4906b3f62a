//! A core's other hardware thread, which may belong to another virtual machine, takes part of L1d
//! while it runs. The ways then read low, so rings wait until it has gone.

use std::time::{Duration, Instant};

use super::{WORD, chase};
use crate::pattern::Ring;

/// 28 KiB of 64 B lines: most of the smallest usual L1d.
const WIDE_LINES: u32 = 448;
const LOADS: usize = 4 * WIDE_LINES as usize;
/// Alone, the wide ring is as fast as one line. A ratio does not move with the clock rate.
const SHARED_RATIO: f64 = 1.15;
/// The time that one process spends waiting, in all.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct SiblingWatch {
    /// The wide ring through every line's first word, and word 1, which points at itself.
    words: Vec<usize>,
    patience: Duration,
}

impl SiblingWatch {
    pub fn new() -> Self {
        let ring = Ring::strided(64, WIDE_LINES, 0);
        let places: Vec<usize> =
            ring.offsets().iter().map(|offset| (offset / WORD) as usize).collect();
        let mut words = vec![1; places.len() * (64 / WORD) as usize];
        chase::link(&mut words, &places);
        Self { words, patience: PATIENCE }
    }

    fn is_alone(&self) -> bool {
        let [wide, narrow] = [0, 1].map(|first| chase::time(&self.words, first, LOADS, LOADS).0);
        wide <= SHARED_RATIO * narrow
    }

    /// Repeats `measure` until L1d was ours alone both before it and after.
    pub fn when_alone<T>(&mut self, mut measure: impl FnMut() -> T) -> T {
        while !self.patience.is_zero() {
            let start = Instant::now();
            if let Some(result) = self.is_alone().then(&mut measure).filter(|_| self.is_alone()) {
                return result;
            }
            self.patience = self.patience.saturating_sub(start.elapsed());
            if self.patience.is_zero() {
                crate::warn(format_args!(
                    "another thread keeps sharing this core's L1d, so the ways may read low; run again on an idle machine"
                ));
            }
        }
        measure()
    }
}

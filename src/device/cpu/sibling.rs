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
    shared: bool,
}

impl SiblingWatch {
    pub fn new() -> Self {
        let ring = Ring::strided(64, WIDE_LINES, 0);
        let places: Vec<usize> =
            ring.offsets().iter().map(|offset| (offset / WORD) as usize).collect();
        let mut words = vec![1; places.len() * (64 / WORD) as usize];
        chase::link(&mut words, &places);
        Self { words, patience: PATIENCE, shared: false }
    }

    fn is_alone(&self) -> bool {
        let [wide, narrow] = [0, 1].map(|first| chase::time(&self.words, first, LOADS, LOADS).0);
        wide <= SHARED_RATIO * narrow
    }

    /// Repeats `measure` until L1d was ours alone both before it and after, or patience runs out.
    pub fn when_alone<T>(&mut self, mut measure: impl FnMut() -> T) -> T {
        loop {
            let (start, alone_before) = (Instant::now(), self.is_alone());
            if alone_before || self.patience.is_zero() {
                let (result, alone) = (measure(), alone_before && self.is_alone());
                if alone || self.patience.is_zero() {
                    self.shared |= !alone;
                    return result;
                }
            }
            self.patience = self.patience.saturating_sub(start.elapsed());
        }
    }

    /// Whether a result since the last call was taken beside the other thread.
    pub fn take_shared(&mut self) -> bool {
        std::mem::take(&mut self.shared)
    }
}

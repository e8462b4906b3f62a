//! Which of very many lines are still in the cache.

use super::{FILL_BIAS, GRANULE};
use crate::cache::PAGE;

const PAGE_GRANULES: u32 = (PAGE / GRANULE) as u32;
/// From the refill of one page to that of the next, so that the refills share no set.
pub const REFILL_STEP: u32 = 1060;
/// The table of a survey lies in host memory, and may be this long.
const MOST_WORDS: usize = 1 << 26;

/// All lanes of one workgroup read the `untimed` granules in order, a batch at a time. Then each
/// `timed` granule gets a load of its refill, and two loads by one lane a wave, which are timed: the
/// second is a sure hit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    pub untimed: Vec<u32>,
    pub timed: Vec<u32>,
    /// The granule in the first page whose load refills the TLB.
    pub refill: u32,
    /// The most granules in a batch, at least 1. Within one, there is no order.
    pub batch: u32,
}

impl Survey {
    pub fn refill_for(&self, granule: u32) -> u32 {
        let page = granule / PAGE_GRANULES;
        page * PAGE_GRANULES + (self.refill + page * REFILL_STEP) % PAGE_GRANULES
    }

    pub fn words(&self) -> usize {
        self.untimed.len() + self.timed.len()
    }

    pub(super) fn checksum(&self) -> u32 {
        let word = |granule: u32| granule.wrapping_add(FILL_BIAS);
        let timed = self.timed.iter().map(|&granule| {
            word(granule).wrapping_mul(2).wrapping_add(word(self.refill_for(granule)))
        });
        self.untimed.iter().copied().map(word).chain(timed).fold(0, u32::wrapping_add)
    }

    pub(super) fn fits(&self, buffer: u64) -> bool {
        let last = self.untimed.iter().chain(&self.timed).copied().reduce(u32::max);
        last.is_some_and(|last| u64::from(last) < buffer / PAGE * PAGE / GRANULE)
            && self.batch > 0
            && self.refill < PAGE_GRANULES
            && self.words() <= MOST_WORDS
    }
}

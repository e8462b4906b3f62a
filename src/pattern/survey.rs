//! Which of very many lines are still in the cache.

use super::granule::{GRANULE, word_at};
use crate::cache::{PAGE, Target};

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
    /// The most waves that time loads at once, at least 1. A lone wave keeps the order of `timed`,
    /// and nothing else loads while it times.
    pub waves: u32,
}

impl Survey {
    /// Of the workgroup, on every target.
    pub const LANES: u32 = 1024;
    /// The neighbouring entries of a batch that one wave times. On NVIDIA each lane of a warp has one.
    pub const SHARE: u32 = 32;

    /// The lanes that read an untimed batch, a granule each.
    pub fn lanes(&self) -> u32 {
        1 << self.batch.clamp(1, Self::LANES).ilog2()
    }

    /// The waves that do time at once: no more than the workgroup has, or a batch has shares.
    pub fn timing_waves(&self, target: &Target) -> u32 {
        self.waves.min(Self::LANES / target.wave_lanes()).min(self.lanes() / Self::SHARE).max(1)
    }

    /// The wave that times `timed[entry]`. Shares are dealt to the waves in turn.
    pub fn wave_of(&self, entry: usize, target: &Target) -> u32 {
        entry as u32 / Self::SHARE % self.timing_waves(target)
    }

    pub fn refill_for(&self, granule: u32) -> u32 {
        let page = granule / PAGE_GRANULES;
        page * PAGE_GRANULES + (self.refill + page * REFILL_STEP) % PAGE_GRANULES
    }

    pub fn words(&self) -> usize {
        self.untimed.len() + self.timed.len()
    }

    pub(super) fn checksum(&self) -> u32 {
        let word = |granule: u32| word_at(u64::from(granule) * GRANULE);
        let timed = self.timed.iter().map(|&granule| {
            word(granule).wrapping_mul(2).wrapping_add(word(self.refill_for(granule)))
        });
        self.untimed.iter().copied().map(word).chain(timed).fold(0, u32::wrapping_add)
    }

    pub(super) fn fits(&self, buffer: u64) -> bool {
        let last = self.untimed.iter().chain(&self.timed).copied().reduce(u32::max);
        last.is_some_and(|last| u64::from(last) < buffer / PAGE * PAGE / GRANULE)
            && self.batch > 0
            && self.waves > 0
            && self.refill < PAGE_GRANULES
            && self.words() <= MOST_WORDS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(batch: u32, waves: u32) -> Survey {
        Survey { untimed: Vec::new(), timed: vec![0], refill: 0, batch, waves }
    }

    #[test]
    fn the_workgroup_and_the_batch_limit_the_waves() {
        let targets = ["gfx908", "gfx1100", "sm_90"].map(|name| Target::find(name).unwrap());
        for (batch, waves, expected) in [
            (u32::MAX, u32::MAX, [16, 32, 32]),
            (u32::MAX, 3, [3; 3]),
            (255, u32::MAX, [4; 3]),
            (1, u32::MAX, [1; 3]),
        ] {
            assert_eq!(targets.map(|target| survey(batch, waves).timing_waves(target)), expected);
        }
        assert!(survey(1, 1).fits(PAGE) && !survey(1, 0).fits(PAGE));
    }

    #[test]
    fn shares_go_to_the_waves_in_turn() {
        let wave = |entry| survey(u32::MAX, 3).wave_of(entry, Target::nvidia());
        assert_eq!([0, 31, 32, 95, 96, 128].map(wave), [0, 0, 1, 2, 0, 1]);
    }
}

//! A GPU cannot empty a set, so a prefix of accesses brings it to a known state instead.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::TRACE_STEPS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    /// Enough for every policy that can be reset at all.
    Full,
    /// Without the random accesses: a tenth as long, and enough for LRU and its like.
    Brief,
}

impl Reset {
    /// For a full set of `ways` ways: random accesses over 1.5·W lines, eight laps over W new lines,
    /// then 2·W new lines. Lines count from 0.
    pub fn prefix(self, ways: u32) -> Vec<usize> {
        let (end, ways) = (reset_lines(ways), ways as usize);
        let (mixed, mut random) = (ways + ways.div_ceil(2), Pcg64Mcg::seed_from_u64(0));
        let mixing = match self {
            // Room is left for one more sequence's worth of lines in a kernel's table.
            Self::Full => (100 * ways).min(TRACE_STEPS.saturating_sub(16 * ways)),
            Self::Brief => 0,
        };
        let mixing = (0..mixing).map(|_| random.random_range(0..mixed));
        let laps = (0..8 * ways).map(|step| mixed + step % ways);
        mixing.chain(laps).chain(mixed + ways..end).collect()
    }
}

/// How many distinct lines [`Reset::prefix`] uses.
pub fn reset_lines(ways: u32) -> usize {
    (4 * ways + ways.div_ceil(2)) as usize
}

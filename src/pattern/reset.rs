//! A GPU cannot empty a set, so a prefix of accesses brings it to a known state instead.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::TRACE_STEPS;

/// For a full set of `ways` ways: random accesses over 1.5·W lines, eight laps over W new lines,
/// then 2·W new lines. Lines count from 0.
pub fn reset_prefix(ways: u32) -> Vec<usize> {
    let ways = ways as usize;
    let mixed = ways + ways.div_ceil(2);
    let mut random = Pcg64Mcg::seed_from_u64(0);
    // Room is left for one more sequence's worth of lines in a kernel's table.
    let mixing = (100 * ways).min(TRACE_STEPS.saturating_sub(16 * ways));
    let mut prefix: Vec<usize> = (0..mixing).map(|_| random.random_range(0..mixed)).collect();
    prefix.extend((0..8 * ways).map(|step| mixed + step % ways));
    prefix.extend(mixed + ways..reset_lines(ways as u32));
    prefix
}

/// How many distinct lines [`reset_prefix`] uses.
pub fn reset_lines(ways: u32) -> usize {
    (4 * ways + ways.div_ceil(2)) as usize
}

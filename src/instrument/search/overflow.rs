//! Can some lines all stay in the cache?
//!
//! This holds under any policy: if a set has one line too many, every lap must miss, and if all
//! fit, the misses die out.

use rand::seq::{IndexedRandom, SliceRandom};

use super::Search;
use crate::error::Result;
use crate::instrument::evidence::{Lookup, Tally, TestResult};
use crate::pattern::{Program, TRACE_STEPS, twice};

/// The most lines that a test takes.
pub const MOST_LINES: usize = 512;
const LAPS: usize = 12;
/// So many laps without a miss show that the lines fit, however briefly they have settled.
const CLEAN_LAPS: usize = 4;
const TRIES: usize = 3;
/// Settles for longer than any known policy needs.
const MOST_PATIENCE: usize = 16;
/// Loads of one line that put it far ahead of all others, if the policy counts them.
const HEAVY_USE: usize = 256;

impl Search<'_> {
    pub fn overflows(&mut self, lines: &[u64]) -> Result<TestResult> {
        let timed = lines.repeat(CLEAN_LAPS);
        let seen = self.oracle.observe(&Program::trace(lines.into(), timed))?;
        if seen.iter().all(|seen| seen.missed().is_no()) {
            return Ok(TestResult::No);
        }
        self.overflows_as_expected(lines)
    }

    /// As [`overflows`](Self::overflows), without the brief look that would soon clear lines that fit.
    pub fn overflows_as_expected(&mut self, lines: &[u64]) -> Result<TestResult> {
        self.overflows_after(&[], lines, if self.strategy == 0 { 1 } else { 4 })
    }

    /// As [`overflows`](Self::overflows), where a foreign line may take long to leave the set.
    pub(super) fn surely_overflows(&mut self, lines: &[u64]) -> Result<TestResult> {
        self.overflows_after(&[], lines, MOST_PATIENCE)
    }

    /// Whether `lines`, which fit, no longer do once `other` has been used heavily.
    pub(super) fn is_crowded_out(&mut self, lines: &[u64], other: u64) -> Result<TestResult> {
        let heavy_use = [other; HEAVY_USE];
        match self.overflows_after(&heavy_use, lines, 1)? {
            TestResult::No => Ok(TestResult::No),
            _ => self.overflows_after(&heavy_use, lines, MOST_PATIENCE),
        }
    }

    fn overflows_after(
        &mut self,
        first: &[u64],
        lines: &[u64],
        patience: usize,
    ) -> Result<TestResult> {
        for _ in 0..TRIES {
            let program = self.settled_laps(first, lines, patience);
            let seen = self.oracle.observe(&program)?;
            let (tally, laps) = (Tally::of(&seen), seen.len() / lines.len());
            let missing =
                seen.chunks(lines.len()).filter(|lap| lap.contains(&Lookup::Miss)).count();
            // The one miss of a lap may have been unclear, but not in a third of the laps.
            if 3 * missing <= 2 * laps && tally.unclear_rate() < 0.1 {
                return Ok(TestResult::No);
            } else if 4 * missing >= 3 * laps && tally.misses_more_than(self.oracle.false_misses())
            {
                return Ok(TestResult::Yes);
            }
        }
        Ok(TestResult::Unknown)
    }

    fn settled_laps(&mut self, first: &[u64], lines: &[u64], patience: usize) -> Program {
        // In a fixed order, a pseudo-LRU set can shelter a foreign line for ever. Repeats get lines
        // past policies that insert with low priority.
        let settling =
            (24 * patience * lines.len()).min(TRACE_STEPS - first.len() - 2 * lines.len());
        let random = &mut self.oracle.random;
        let picks = (0..settling / 2).filter_map(|_| lines.choose(random));
        let mut warm = [first.to_vec(), twice(picks)].concat();
        let mut order = lines.to_vec();
        order.shuffle(random);
        warm.extend(&order);
        Program::trace(warm, order.repeat((TRACE_STEPS / 2 / lines.len()).min(LAPS)))
    }
}

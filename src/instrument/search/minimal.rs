//! From lines that overflow a set to the fewest that do, verified on fresh runs.

use super::Search;
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::TestResult;
use crate::instrument::rig::Rig;

/// With more lines than this, they are dropped in groups first.
const FEW_LINES: usize = 40;

/// Why one attempt gave no set, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SearchFailure {
    Unsteady,
    OutOfLoads,
    NothingEvicts,
    OneWay,
    KeepsUsedLines,
}

impl SearchFailure {
    pub fn cause(self, rig: &mut Rig) -> String {
        let cause = match self {
            Self::Unsteady => &format!(
                "the tests did not repeat, so the policy is randomised or the timings are disturbed; {}",
                rig.remedy_for_noise()
            ),
            Self::OutOfLoads => &format!(
                "the search met its bound on loads, so lines are hard to evict or the timings are disturbed; {}",
                rig.remedy_for_noise()
            ),
            Self::NothingEvicts => {
                "reading many times the cache's size does not evict a line, so the policy resists floods or the cache is far larger than stated; give its size with --size"
            }
            Self::OneWay => {
                "two lines already conflict, so either the cache has one way or its policy admits only one new line to a full set, as MRU, LIP and LFU can; timing cannot tell which"
            }
            Self::KeepsUsedLines => {
                "a line that was used often cannot be pushed out, as under LFU, so lines of earlier work may hold any number of ways"
            }
        };
        cause.to_owned()
    }
}

pub type Attempt = Result<Result<Vec<u64>, SearchFailure>>;

impl Search<'_> {
    pub(super) fn minimise(&mut self, mut lines: Vec<u64>) -> Attempt {
        if !self.overflows(&lines)?.is_yes() {
            self.oracle.tlb.change_neighbour();
            return Ok(Err(SearchFailure::Unsteady));
        }
        let mut group = lines.len() / 2;
        while group > 1 && lines.len() > FEW_LINES {
            self.drop_groups(&mut lines, group)?;
            group /= 2;
        }
        self.drop_groups(&mut lines, 1)?;
        self.verify(lines)
    }

    /// Drops each run of `group` lines without which the rest still overflow.
    fn drop_groups(&mut self, lines: &mut Vec<u64>, group: usize) -> Result<()> {
        for start in (0..lines.len()).step_by(group).rev() {
            let rest = [&lines[..start], &lines[lines.len().min(start + group)..]].concat();
            if !rest.is_empty()
                && self.overflows(&rest)?.is_yes()
                && self.surely_overflows(&rest)?.is_yes()
            {
                *lines = rest;
            }
        }
        Ok(())
    }

    /// All of the lines must overflow, and all but any one must fit.
    fn verify(&mut self, lines: Vec<u64>) -> Attempt {
        if lines.len() <= 2 {
            return Ok(Err(SearchFailure::OneWay));
        }
        // Refills in the set would pass for lost ways, and so would the TLB itself. So the rest is
        // verified with other refills than found the lines, and neither kind may do in a line's place.
        let is_neighbour_in_set = |search: &mut Self| {
            let swapped = [&[search.oracle.tlb.neighbour(lines[0])], &lines[1..]].concat();
            // Refills of that kind would load the line that was left out.
            search.oracle.tlb.change_neighbour();
            search.overflows(&swapped).map(|overflows| !overflows.is_no())
        };
        if lines.iter().any(|line| line / PAGE != lines[0] / PAGE) {
            if is_neighbour_in_set(self)? {
                return Ok(Err(SearchFailure::Unsteady));
            }
            let refills = self.oracle.tlb;
            if is_neighbour_in_set(self)? {
                return Ok(Err(SearchFailure::Unsteady));
            }
            self.oracle.tlb = refills;
        }
        // If a line of ours can hold a way for good, so can lines that we do not know of.
        match self.is_crowded_out(&lines[1..], lines[0])? {
            TestResult::Yes => return Ok(Err(SearchFailure::KeepsUsedLines)),
            TestResult::Unknown => return Ok(Err(SearchFailure::Unsteady)),
            TestResult::No => {}
        }
        for left_out in 0..lines.len() {
            let rest = [&lines[..left_out], &lines[left_out + 1..]].concat();
            let is_checkpoint = left_out == 0 || left_out == lines.len() - 1;
            let fits = self.overflows(&rest)?.is_no() || self.surely_overflows(&rest)?.is_no();
            if !fits || is_checkpoint && !self.surely_overflows(&lines)?.is_yes() {
                return Ok(Err(SearchFailure::Unsteady));
            }
        }
        Ok(Ok(lines))
    }
}

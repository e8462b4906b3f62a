//! Finding lines of one set by timing alone.

mod eviction;
mod minimal;
mod overflow;
mod reduction;
mod scan;
mod spans;

use std::time::Instant;

use rand::Rng;

use super::oracle::Oracle;
use crate::cache::PAGE;
use crate::error::{Error, Result, or_reason};
use crate::record::FoundSet;
use minimal::{Attempt, SearchFailure};
pub use scan::Scanner;
pub use spans::LINE_BOUND;

/// For one set, and each line of the nominal size. LRU needs about 50, and a random policy some 10,000.
const MOST_LOADS_A_LINE: u64 = 40_000;
/// A smaller cache gets the loads of one of so many lines, as it may be far larger than stated.
const LEAST_LINES: u64 = 4096;
const ATTEMPTS: u32 = 10;
/// Failures that name a cause, after which another target will not help.
const TELLING_FAILURES: usize = 4;

/// Searches on one oracle. Later ones try as hard as earlier ones had to.
pub struct Search<'a> {
    pub oracle: &'a mut Oracle,
    /// Which of the eviction strategies is in use.
    strategy: usize,
    /// The eviction tests of the current search, and the rig's count of loads at which that gives up.
    tests: u64,
    last_load: u64,
}

impl<'a> Search<'a> {
    pub fn new(oracle: &'a mut Oracle) -> Self {
        Self { oracle, strategy: 0, tests: 0, last_load: 0 }
    }

    /// Between the offsets of a pool.
    fn stride(&self) -> u64 {
        self.oracle.subject().geometry.line.min(LINE_BOUND)
    }

    fn has_loads_left(&mut self) -> bool {
        self.oracle.rig().loads() < self.last_load
    }

    /// A verified set of at least ways + 1 lines, grown to `lines(ways)` or as far as the buffer allows.
    pub fn find_set(&mut self, lines: impl FnOnce(u32) -> u32) -> Result<FoundSet> {
        let mut set = self.minimal_set(None)?;
        let lines = lines(set.ways);
        self.grow(&mut set, lines as usize)?;
        Ok(set)
    }

    /// A verified set of ways + 1 lines: that of a random line, in the page at `page` if one is given.
    pub fn minimal_set(&mut self, page: Option<u64>) -> Result<FoundSet> {
        let length = self.oracle.subject().page();
        self.minimal_set_at(|start, offset| {
            page.map_or(start + offset, |page| page + offset % length)
        })
    }

    /// The set of the line at `target`, grown to `lines`, unless the search fails or ends in another set.
    pub(super) fn set_of(&mut self, target: u64, lines: usize) -> Result<Option<FoundSet>> {
        match or_reason(self.minimal_set_at(|_, _| target))? {
            Ok(mut set) if set.offsets.contains(&target) => {
                self.grow(&mut set, lines)?;
                Ok(Some(set))
            }
            _ => Ok(None),
        }
    }

    /// `target` gets the start of an attempt's pool, and a random offset within a page.
    fn minimal_set_at(&mut self, target: impl Fn(u64, u64) -> u64) -> Result<FoundSet> {
        // Pools start in the buffer's first half, so that they have room to grow.
        let starts = 1..(self.oracle.buffer() / PAGE / 2).max(2);
        self.try_repeatedly(ATTEMPTS, |search| {
            let random = &mut search.oracle.random;
            let start = PAGE * random.random_range(starts.clone());
            let target = target(start, LINE_BOUND * random.random_range(0..PAGE / LINE_BOUND));
            match search.reduce_from(target, start)? {
                Err(failure) => {
                    Ok(search.try_textbook_stride(target)?.map_err(|other| failure.max(other)))
                }
                found => Ok(found),
            }
        })
    }

    /// A verified set of ways + 1 of `lines`.
    pub fn set_within(&mut self, lines: &[u64]) -> Result<FoundSet> {
        self.try_repeatedly(3, |search| search.minimise(lines.into()))
    }

    fn try_repeatedly(
        &mut self,
        most: u32,
        mut attempt: impl FnMut(&mut Self) -> Attempt,
    ) -> Result<FoundSet> {
        let (clock, mut failures) = (Instant::now(), Vec::new());
        let lines = (self.oracle.subject().geometry.size / self.stride()).max(LEAST_LINES);
        (self.tests, self.last_load) = (0, self.oracle.rig().loads() + MOST_LOADS_A_LINE * lines);
        for attempts in 1..=most {
            match attempt(self)? {
                Ok(offsets) => {
                    let (ways, tests) = (offsets.len() as u32 - 1, self.tests);
                    let seconds = (!self.oracle.rig().describe().simulated)
                        .then(|| clock.elapsed().as_secs_f64());
                    return Ok(FoundSet { ways, offsets, tests, attempts, seconds });
                }
                Err(failure) if self.has_loads_left() => failures.push(failure),
                Err(failure) => failures.push(failure.max(SearchFailure::OutOfLoads)),
            }
            self.try_harder();
            let telling = failures.iter().filter(|&&failure| failure != SearchFailure::Unsteady);
            if telling.count() >= TELLING_FAILURES || !self.has_loads_left() {
                break;
            }
        }
        let failure = failures.iter().max().unwrap_or(&SearchFailure::Unsteady);
        let (attempts, cause) = (failures.len(), failure.cause(self.oracle.rig()));
        let message = format!("no conflict set was found in {attempts} attempt(s): {cause}");
        Err(Error::inconclusive(message))
    }

    /// Rings need no eviction test, so where the textbook stride does collide, no policy can hide that.
    fn try_textbook_stride(&mut self, target: u64) -> Attempt {
        let geometry = self.oracle.subject().geometry;
        let lines = (target % geometry.way_size()..self.oracle.buffer())
            .step_by(geometry.way_size() as usize);
        self.minimise(lines.take((4 * geometry.ways as usize).min(overflow::MOST_LINES)).collect())
    }
}

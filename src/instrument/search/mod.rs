//! Finding lines of one set by timing alone.

mod eviction;
mod minimal;
mod overflow;
mod reduction;
mod scan;
mod spans;

use std::time::{Duration, Instant};

use rand::Rng;

use super::oracle::Oracle;
use crate::cache::PAGE;
use crate::error::{Error, ErrorKind, Result, or_reason};
use crate::record::FoundSet;
use eviction::{Effort, Evictor};
use minimal::{Attempt, SearchFailure};
use reduction::Reduction;
pub use scan::{Scanner, spacing};
pub use spans::LINE_BOUND;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 10;
/// Setbacks that name a cause, after which another target will not help.
const TELLING_SETBACKS: usize = 4;

/// Searches on one oracle. Later ones try as hard as earlier ones had to.
pub struct Search<'a> {
    pub oracle: &'a mut Oracle,
    effort: Effort,
}

impl<'a> Search<'a> {
    pub fn new(oracle: &'a mut Oracle) -> Self {
        Self { oracle, effort: Effort::default() }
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
        self.minimal_set_at(|start, offset| page.unwrap_or(start) + offset)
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
        let deadline = Instant::now() + TIME_LIMIT;
        let stride = self.oracle.subject().geometry.line.min(LINE_BOUND);
        // Pools start in the buffer's first half, so that they have room to grow.
        let starts = 1..(self.oracle.buffer() / PAGE / 2).max(2);
        self.try_repeatedly(ATTEMPTS, |search| {
            let random = &mut search.oracle.random;
            let start = PAGE * random.random_range(starts.clone());
            let target = target(start, LINE_BOUND * random.random_range(0..PAGE / LINE_BOUND));
            let mut reduction =
                Reduction { search, evictor: Evictor { target, stride, tests: 0 }, deadline };
            let (lines, tests) = (reduction.lines(start)?, reduction.evictor.tests);
            let failure = match lines
                .map_or_else(|failure| Ok(Err(failure)), |lines| search.minimise(lines))?
            {
                Ok(lines) => return Ok((Ok(lines), tests)),
                Err(failure) => failure,
            };
            Ok((search.try_textbook_stride(target)?.map_err(|other| failure.max(other)), tests))
        })
    }

    /// A verified set of ways + 1 of `lines`.
    pub fn set_within(&mut self, lines: &[u64]) -> Result<FoundSet> {
        self.try_repeatedly(3, |search| Ok((search.minimise(lines.into())?, 0)))
    }

    /// `attempt` gives lines or a failure, and the eviction tests that it spent.
    fn try_repeatedly(
        &mut self,
        most: u32,
        mut attempt: impl FnMut(&mut Self) -> Result<(Result<Vec<u64>, SearchFailure>, u64)>,
    ) -> Result<FoundSet> {
        let (clock, mut tests, mut failures) = (Instant::now(), 0, Vec::new());
        for attempts in 1..=most {
            let (outcome, spent) = attempt(self)?;
            tests += spent;
            match outcome {
                Ok(offsets) => {
                    let seconds = (!self.oracle.rig().describe().simulated)
                        .then(|| clock.elapsed().as_secs_f64());
                    return Ok(FoundSet {
                        ways: offsets.len() as u32 - 1,
                        offsets,
                        tests,
                        attempts,
                        seconds,
                    });
                }
                Err(failure) => failures.push(failure),
            }
            self.effort.raise();
            let telling =
                failures.iter().filter(|&&failure| failure != SearchFailure::Unsteady).count();
            if telling >= TELLING_SETBACKS || clock.elapsed() > TIME_LIMIT {
                break;
            }
        }
        let (failure, attempts) =
            (*failures.iter().max().unwrap_or(&SearchFailure::Unsteady), failures.len());
        let mut message =
            format!("no conflict set was found in {attempts} attempt(s): {}", failure.cause());
        if failure == SearchFailure::Unsteady {
            message += &format!("; {}", self.oracle.rig().remedy_for_noise());
        }
        Err(Error::new(ErrorKind::Inconclusive, message))
    }

    /// Rings need no eviction test, so where the textbook stride does collide, no policy can hide that.
    fn try_textbook_stride(&mut self, target: u64) -> Attempt {
        let geometry = self.oracle.subject().geometry;
        let lines = (target % geometry.way_size()..self.oracle.buffer())
            .step_by(geometry.way_size() as usize);
        self.minimise(lines.take((4 * geometry.ways as usize).min(overflow::MOST_LINES)).collect())
    }
}

//! Finding a minimal conflict set by timing alone.
//!
//! A stretch of the buffer that evicts a target is cut into spans, and each span is halved again
//! and again, keeping what the eviction needs. Spans keep the table small, so it stays in local
//! memory. The few lines that remain are then reduced and verified as rings.

use std::time::{Duration, Instant};

use rand::Rng;

use super::eviction::{self, EFFORTS, Evictor, LINE_BOUND, MOST_RING_LINES, Span};
use super::{Rig, cpu};
use crate::cache::PAGE;
use crate::error::{Error, ErrorKind, Result};
use crate::record::FoundSet;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 10;
const BACKTRACKS: u32 = 6;
/// Twice the usual ways, so that about half of them can go at once.
const FIRST_SPANS: u64 = 32;
/// A pool this many times the stated size evicts anything that floods can evict.
const LARGEST_POOL: u64 = 16;

/// Why one attempt gave no set, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setback {
    Unsteady,
    NothingEvicts,
    OneWay,
}

impl Rig {
    /// A verified set of at least ways + 1 lines, grown to `lines(ways)` or as far as the buffer allows.
    pub fn find_set(&mut self, lines: impl FnOnce(u32) -> u32) -> Result<FoundSet> {
        if self.target.is_none() {
            return Ok(cpu::find_set(self, lines)?.0);
        }
        let mut set = self.minimal_set()?;
        let lines = lines(set.ways);
        self.grow(&mut set, lines as usize)?;
        Ok(set)
    }

    pub(super) fn minimal_set(&mut self) -> Result<FoundSet> {
        let clock = Instant::now();
        let (mut tests, mut setbacks) = (0, Vec::new());
        for attempts in 1..=ATTEMPTS {
            // Targets keep to the buffer's first half, so that a pool has room behind them.
            let start = PAGE * self.random.random_range(1..(self.buffer / PAGE / 2).max(2));
            let target = start + LINE_BOUND * self.random.random_range(0..PAGE / LINE_BOUND);
            let mut evictor = Evictor::new(self, target, self.geometry.line.min(LINE_BOUND))?;
            let mut outcome = self.attempt(&mut evictor, start, clock)?;
            tests += evictor.tests;
            if let Err(setback) = outcome {
                self.try_harder();
                outcome = self.try_textbook_stride(target)?.map_err(|other| setback.max(other));
            }
            match outcome {
                Ok(offsets) => {
                    let seconds =
                        (!self.describe().simulated).then(|| clock.elapsed().as_secs_f64());
                    let ways = offsets.len() as u32 - 1;
                    return Ok(FoundSet { ways, offsets, tests, attempts, seconds });
                }
                Err(setback) => setbacks.push(setback),
            }
            let hopeless =
                setbacks.iter().filter(|&&setback| setback != Setback::Unsteady).count() >= 4;
            if hopeless || clock.elapsed() > TIME_LIMIT {
                break;
            }
        }
        let cause = match setbacks.iter().max() {
            Some(Setback::OneWay) => {
                "two lines already conflict, so either the cache has one way or its policy admits only one new line to a full set, as MRU, LIP and LFU can; timing cannot tell which"
            }
            Some(Setback::NothingEvicts) => {
                "reading many times the cache's size does not evict a line, so the policy resists floods or the cache is far larger than stated; give its size with --size"
            }
            _ => {
                "eviction tests did not repeat within the time limit, so the policy is randomised or other work shares the cache; end other jobs on the device and run again"
            }
        };
        Err(Error::new(
            ErrorKind::Inconclusive,
            format!("no conflict set was found for any of {} target(s): {cause}", setbacks.len()),
        ))
    }

    fn try_harder(&mut self) {
        self.effort = (self.effort + 1).min(EFFORTS.len() - 1);
    }

    fn attempt(
        &mut self,
        evictor: &mut Evictor,
        start: u64,
        clock: Instant,
    ) -> Result<Result<Vec<u64>, Setback>> {
        let Some(pool) = self.evicting_pool(evictor, start)? else {
            return Ok(Err(Setback::NothingEvicts));
        };
        let Some(mut lines) = self.reduce(evictor, pool, clock)? else {
            return Ok(Err(Setback::Unsteady));
        };
        lines.insert(0, evictor.target);
        self.minimise(lines)
    }

    /// Rings need no eviction test, so where the textbook stride does collide, no policy can hide that.
    fn try_textbook_stride(&mut self, target: u64) -> Result<Result<Vec<u64>, Setback>> {
        let stride = self.geometry.way_size();
        let lines = (target % stride..self.buffer).step_by(stride as usize);
        self.minimise(lines.take((4 * self.geometry.ways as usize).min(MOST_RING_LINES)).collect())
    }

    /// The shortest stretch from `start`, among growing ones, that evicts the target; cut into spans.
    fn evicting_pool(&mut self, evictor: &mut Evictor, start: u64) -> Result<Option<Vec<Span>>> {
        let mut length = self.geometry.size / 2;
        loop {
            let piece = (length / FIRST_SPANS).max(1).next_multiple_of(LINE_BOUND);
            let end = (start + FIRST_SPANS * piece).min(self.buffer);
            let pieces =
                (start..end).step_by(piece as usize).map(|from| from..end.min(from + piece));
            let pool: Vec<Span> = pieces
                .flat_map(|span| eviction::without(span, [evictor.target], LINE_BOUND))
                .collect();
            if evictor.evicts(self, &pool)? && evictor.evicts(self, &pool)? {
                return Ok(Some(pool));
            } else if end == self.buffer || length > LARGEST_POOL * self.geometry.size {
                return Ok(None);
            }
            length += length / 2 + 1;
        }
    }

    /// Single lines that evict the target. A round whose result no longer evicts is taken back.
    fn reduce(
        &mut self,
        evictor: &mut Evictor,
        pool: Vec<Span>,
        clock: Instant,
    ) -> Result<Option<Vec<u64>>> {
        let mut history = vec![pool];
        let mut backtracks = 0;
        while let Some(pool) = history.last().filter(|_| clock.elapsed() < TIME_LIMIT) {
            let next = match history.len() {
                1 => self.drop_spans(evictor, pool.clone())?,
                _ if pool.iter().all(|span| span.end - span.start <= evictor.stride) => {
                    return Ok(Some(pool.iter().map(|span| span.start).collect()));
                }
                _ => self.halve_spans(evictor, pool.clone())?,
            };
            if next.len() < MOST_RING_LINES
                && evictor.evicts(self, &next)?
                && evictor.evicts(self, &next)?
            {
                history.push(next);
                continue;
            }
            backtracks += 1;
            if backtracks > BACKTRACKS {
                break;
            } else if backtracks > 1 {
                self.try_harder();
            }
            while let Some(earlier) = history.last()
                && !(evictor.evicts(self, earlier)? && evictor.evicts(self, earlier)?)
            {
                history.pop();
            }
        }
        Ok(None)
    }

    fn drop_spans(&mut self, evictor: &mut Evictor, mut pool: Vec<Span>) -> Result<Vec<Span>> {
        for place in (0..pool.len()).rev() {
            let span = pool.remove(place);
            if !evictor.evicts(self, &pool)? {
                pool.insert(place, span);
            }
        }
        Ok(pool)
    }

    /// Each span is known to be needed, so if one half can go, the other stays untested.
    fn halve_spans(&mut self, evictor: &mut Evictor, mut pool: Vec<Span>) -> Result<Vec<Span>> {
        for place in (0..pool.len()).rev() {
            let Some([first, second]) = eviction::halves(&pool[place], evictor.stride) else {
                continue;
            };
            pool[place] = first.clone();
            if !evictor.evicts(self, &pool)? {
                pool[place] = second;
                if !evictor.evicts(self, &pool)? {
                    pool.insert(place, first);
                }
            }
        }
        Ok(pool)
    }

    /// Drops lines while the rest overflow, then verifies on fresh runs that all that are left
    /// overflow and that all but any one fit.
    fn minimise(&mut self, mut lines: Vec<u64>) -> Result<Result<Vec<u64>, Setback>> {
        if !self.overflows(&lines)? {
            self.change_neighbour();
            return Ok(Err(Setback::Unsteady));
        }
        for place in (0..lines.len()).rev() {
            let line = lines.remove(place);
            if lines.is_empty() || !(self.overflows(&lines)? && self.surely_overflows(&lines)?) {
                lines.insert(place, line);
            }
        }
        if lines.len() <= 2 {
            return Ok(Err(Setback::OneWay));
        }
        // Were the TLB's refills in the set as well, they would pass for lost ways.
        let mut swapped = lines.clone();
        swapped[0] = self.neighbour(lines[0]);
        if self.overflows(&swapped)? {
            self.change_neighbour();
            return Ok(Err(Setback::Unsteady));
        }
        for left_out in [0, lines.len() / 2, lines.len() - 1] {
            let rest = [&lines[..left_out], &lines[left_out + 1..]].concat();
            if self.overflows(&rest)? || !self.surely_overflows(&lines)? {
                return Ok(Err(Setback::Unsteady));
            }
        }
        Ok(Ok(lines))
    }
}

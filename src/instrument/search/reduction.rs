//! From a stretch of the buffer that evicts a target to single lines that do.
//!
//! The stretch is cut into spans, and each span is halved again and again, keeping what the
//! eviction needs. A span goes only if the rest is seen to evict without it.

use rand::seq::index;

use super::Search;
use super::minimal::{Attempt, SearchFailure};
use super::overflow::MOST_LINES;
use super::spans::{self, LINE_BOUND, Span};
use crate::cache::PAGE;
use crate::error::Result;

const BACKTRACKS: u32 = 6;
/// Twice the usual ways, so that about half of them can go at once.
const FIRST_SPANS: u64 = 32;
/// A pool this many times the stated size evicts anything that floods can evict.
const LARGEST_POOL: u64 = 16;
/// Hopper's L1 runs out of room before adjacent lines overflow a set, so those evict a line of any
/// set. Scattered ones fill some sets sooner, and one of so many draws usually fills the target's.
const SCATTERED_POOLS: usize = 16;

impl Search<'_> {
    /// The fewest lines that conflict, among `target` and those from `start` on.
    pub(super) fn reduce_from(&mut self, target: u64, start: u64) -> Attempt {
        let Some(pool) = self.evicting_pool(target, start)? else {
            return Ok(Err(SearchFailure::NothingEvicts));
        };
        let Some(pool) = self.reduce(target, pool)? else {
            return Ok(Err(SearchFailure::Unsteady));
        };
        self.minimise([target].into_iter().chain(pool.iter().map(|span| span.start)).collect())
    }

    fn evicts_twice(&mut self, target: u64, pool: &[Span]) -> Result<bool> {
        Ok(self.evicts(target, pool)? && self.evicts(target, pool)?)
    }

    /// The shortest stretch from `start`, among growing ones, that evicts the target; cut into spans.
    fn evicting_pool(&mut self, target: u64, start: u64) -> Result<Option<Vec<Span>>> {
        let (size, buffer) = (self.oracle.subject().geometry.size, self.oracle.buffer());
        let mut length = size / 2;
        loop {
            let piece = (length / FIRST_SPANS).max(1).next_multiple_of(LINE_BOUND);
            let end = (start + FIRST_SPANS * piece).min(buffer);
            let pieces =
                (start..end).step_by(piece as usize).map(|from| from..end.min(from + piece));
            let mut drafts = vec![Vec::from_iter(pieces)];
            if self.oracle.subject().is_l1() && 2 * length <= PAGE {
                drafts.splice(..0, [(); SCATTERED_POOLS].map(|()| self.scattered(start, piece)));
            }
            for pieces in drafts {
                let holed = |span| spans::without(span, [target], LINE_BOUND);
                let pool = Vec::from_iter(pieces.into_iter().flat_map(holed));
                if self.evicts_twice(target, &pool)? {
                    return Ok(Some(pool));
                }
            }
            if end == buffer || length > LARGEST_POOL * size {
                return Ok(None);
            }
            length += length / 2 + 1;
        }
    }

    /// Spans of `length` from all over the page at `start`.
    fn scattered(&mut self, start: u64, length: u64) -> Vec<Span> {
        let places =
            index::sample(&mut self.oracle.random, (PAGE / length) as usize, FIRST_SPANS as usize);
        let starts = places.into_iter().map(|place| start + place as u64 * length);
        starts.map(|from| from..from + length).collect()
    }

    /// Spans of one line each that evict the target. A round whose result no longer evicts is taken back.
    fn reduce(&mut self, target: u64, pool: Vec<Span>) -> Result<Option<Vec<Span>>> {
        let mut history = vec![pool];
        let mut backtracks = 0;
        while let Some(pool) = history.last().filter(|_| self.has_loads_left()) {
            let next = match history.len() {
                1 => self.drop_spans(target, pool.clone())?,
                _ if pool.iter().all(|span| span.end - span.start <= self.stride()) => {
                    return Ok(history.pop());
                }
                _ => self.halve_spans(target, pool.clone())?,
            };
            if next.len() < MOST_LINES && self.evicts_twice(target, &next)? {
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
                && !self.evicts_twice(target, earlier)?
            {
                history.pop();
            }
        }
        Ok(None)
    }

    fn drop_spans(&mut self, target: u64, mut pool: Vec<Span>) -> Result<Vec<Span>> {
        for place in (0..pool.len()).rev() {
            let span = pool.remove(place);
            if !self.evicts(target, &pool)? {
                pool.insert(place, span);
            }
        }
        Ok(pool)
    }

    /// Each span is known to be needed, so if one half can go, the other stays untested.
    fn halve_spans(&mut self, target: u64, mut pool: Vec<Span>) -> Result<Vec<Span>> {
        for place in (0..pool.len()).rev() {
            let Some([first, second]) = spans::halves(&pool[place], self.stride()) else {
                continue;
            };
            pool[place] = first.clone();
            if !self.evicts(target, &pool)? {
                pool[place] = second;
                if !self.evicts(target, &pool)? {
                    pool.insert(place, first);
                }
            }
        }
        Ok(pool)
    }
}

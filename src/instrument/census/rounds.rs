//! The tests of a census, and the trait through which they reach a cache. A line goes by its first granule.
//!
//! Their tables pass through L2, so no test here relies on the last free way: a set gets either
//! clearly too many lines or very few.

use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::lists::kept;
use crate::error::Result;
use crate::instrument::evidence::TestResult;
use crate::pattern::GRANULE;
use crate::record::FoundSet;

/// The most times that a cache is taken to exceed its stated size.
pub const MOST_SIZES: u64 = 16;
/// Of a stretch's lines, this share may evict each other. They are tried again.
const CROWDED: f64 = 0.015;

/// How hard a round works against a policy that favours lines which were hit.
#[derive(Clone, Copy)]
struct Strategy {
    target_laps: usize,
    evictor_laps: usize,
    /// With no line resident and none hit, most policies evict in the order of arrival.
    starts_cold: bool,
}

const STRATEGIES: [Strategy; 3] = [
    Strategy { target_laps: 1, evictor_laps: 1, starts_cold: false },
    Strategy { target_laps: 2, evictor_laps: 2, starts_cold: true },
    Strategy { target_laps: 3, evictor_laps: 4, starts_cold: true },
];

/// The line of `size` bytes that holds `offset`.
pub fn line_at(offset: u64, size: u64) -> u32 {
    (offset / size * size / GRANULE) as u32
}

/// All that a census asks of a cache.
pub trait Surveyed {
    /// Whether each `timed` line misses, once the `untimed` ones have been read, `batch` at a time.
    fn misses(&mut self, untimed: Vec<u32>, timed: &[u32], batch: u32) -> Result<Vec<TestResult>>;
    /// Reads `lines` lines of `line` bytes, to push all others out.
    fn flush(&mut self, lines: u64, line: u64) -> Result<()>;
    /// Up to `lines` offsets in the set of the one at `target`, if a search finds them.
    fn search(&mut self, target: u64, lines: usize) -> Result<Option<FoundSet>>;
    /// Follows any drift of the latencies.
    fn recalibrate(&mut self) -> Result<()>;
    /// The share of hits that pass for misses.
    fn false_misses(&self) -> f64;
    /// All that it has made so far.
    fn loads(&mut self) -> u64;
    fn remedy_for_noise(&mut self) -> String;
    /// These two say how far the census is.
    fn begin(&mut self, _doing: &'static str, _lines: usize) {}
    fn advance(&mut self, _lines: usize) {}
    fn random(&mut self) -> &mut Pcg64Mcg;
}

pub struct Rounds<'a> {
    pub cache: &'a mut dyn Surveyed,
    /// Bytes in the buffer, and in the cache by its nominal figures.
    pub buffer: u64,
    pub stated_size: u64,
    pub ways: usize,
    pub line: u64,
    /// About how many lines the cache holds.
    pub capacity: usize,
    strategy: usize,
}

impl<'a> Rounds<'a> {
    pub fn new(
        cache: &'a mut dyn Surveyed,
        ways: u32,
        line: u64,
        stated_size: u64,
        buffer: u64,
    ) -> Self {
        let capacity = (stated_size / line).max(ways.into()) as usize;
        Self { cache, buffer, stated_size, ways: ways as usize, line, capacity, strategy: 0 }
    }

    /// Says whether there was a harder strategy left. The latencies may have drifted, too.
    pub fn try_harder(&mut self) -> Result<bool> {
        self.cache.recalibrate()?;
        let can = self.strategy + 1 < STRATEGIES.len();
        self.strategy += usize::from(can);
        Ok(can)
    }

    /// Tries harder for one job only.
    pub fn harder_for<T>(&mut self, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let usual = self.strategy;
        self.try_harder()?;
        let result = job(self);
        self.strategy = usual;
        result
    }

    /// Those of `lines` whose sets cannot hold all that `lines` put there.
    pub fn overfull(&mut self, lines: &[u32]) -> Result<Vec<u32>> {
        if lines.is_empty() {
            return Ok(Vec::new());
        } else if STRATEGIES[self.strategy].starts_cold {
            self.cache.flush(3 * self.capacity as u64, self.line)?;
        }
        let missed = self.cache.misses(lines.into(), lines, self.batch(lines))?;
        Ok(kept(lines, missed.into_iter().map(|missed| !missed.is_no())))
    }

    /// Whether `evictors` drive each of the `targets` out.
    pub fn lost(&mut self, evictors: &[u32], targets: &[u32]) -> Result<Vec<TestResult>> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let Strategy { target_laps, evictor_laps, .. } = STRATEGIES[self.strategy];
        let laps = [vec![targets; target_laps], vec![evictors; evictor_laps]].concat();
        let batch = if evictors.is_empty() { u32::MAX } else { self.batch(evictors) };
        self.cache.misses(laps.concat(), targets, batch)
    }

    /// So few of the lines that overfill some sets that two of one set are seldom read at once.
    fn batch(&self, overfilling: &[u32]) -> u32 {
        overfilling.len().div_ceil(3 * self.ways) as u32
    }

    /// Lines of one set that surely evict any other of it.
    pub fn evictors_a_set(&self) -> usize {
        self.ways + self.ways.div_ceil(4)
    }

    /// Lines in a stretch that gives each of `sets` a quarter of its ways.
    pub fn stretch_for(&self, sets: usize) -> usize {
        (sets * self.ways).div_ceil(4).max(1)
    }

    /// Halves `lines` until the lines of each part leave each other in the cache.
    pub fn uncrowded(&mut self, mut lines: Vec<u32>) -> Result<Vec<Vec<u32>>> {
        lines.sort_unstable();
        let lost = self.lost(&[], &lines)?.into_iter().filter(|lost| lost.is_yes()).count();
        let allowed = (CROWDED + 2.0 * self.cache.false_misses()) * lines.len() as f64;
        if lost as f64 <= allowed.max(self.ways as f64 / 2.0) {
            return Ok(vec![lines]);
        }
        lines.shuffle(self.cache.random());
        let other = lines.split_off(lines.len() / 2);
        Ok([self.uncrowded(lines)?, self.uncrowded(other)?].concat())
    }
}

//! Whether sets share a bank: every compute unit reads a few lines of each, and the dispatch lasts
//! as long as its busiest bank is busy. Two sets in one bank double that.

use fnv::FnvHashMap;
use rand::seq::SliceRandom;

use crate::error::Result;
use crate::experiment::oracle::Oracle;
use crate::pattern::{PIECE, Program, Starts, Stream};

/// Several lines of a set keep a card from merging the reads.
pub const MOST_LINES: usize = 8;
const ROWS_A_SET: usize = 4096;
/// Several times what a launch takes.
const SECONDS: f64 = 30e-6;
const MOST_LAPS: u32 = 1 << 12;
/// A set beside its own twin must take this many times as long as alone.
const LEAST_CONTRAST: f64 = 1.3;
/// On an H200, about one dispatch in twenty is slow by chance.
pub const SURE_RUNS: usize = 4;
const BASELINE_RUNS: usize = 4;

pub struct Contention<'a> {
    pub oracle: &'a mut Oracle,
    classes: &'a [Vec<u64>],
    lines: usize,
    /// Bytes read of each.
    width: u64,
    laps: u32,
    /// For sets of different banks, the time beyond which one more has met one of them.
    thresholds: FnvHashMap<Vec<usize>, f64>,
}

/// The first or the second batch of a set's lines.
type Part = (usize, usize);

impl<'a> Contention<'a> {
    /// Gives nothing if reading twice as much of the set `tried` does not take clearly longer.
    pub fn new(
        oracle: &'a mut Oracle,
        classes: &'a [Vec<u64>],
        lines: usize,
        line: u64,
        tried: usize,
    ) -> Result<Option<Self>> {
        let mut new = Self {
            oracle,
            classes,
            lines,
            width: line.min(PIECE),
            laps: 1,
            thresholds: Default::default(),
        };
        let one_lap = new.least_seconds(&[(tried, 0)])?;
        while new.laps < MOST_LAPS
            && new.least_seconds(&[(tried, 0)])? < (3.0 * one_lap).min(one_lap + SECONDS)
        {
            new.laps += new.laps.div_ceil(2);
        }
        let [alone, twins] =
            [new.least_seconds(&[(tried, 0)])?, new.least_seconds(&[(tried, 0), (tried, 1)])?];
        Ok((twins > LEAST_CONTRAST * alone).then_some(new))
    }

    fn seconds(&mut self, parts: &[Part]) -> Result<f64> {
        let lines = |&(set, part): &Part| &self.classes[set][part * self.lines..][..self.lines];
        let mut starts = Vec::from_iter(parts.iter().flat_map(lines).copied());
        starts.shuffle(&mut self.oracle.random);
        // A wave asks once for a line that several of its rows want. With few lines that is bound to
        // happen, so it is made to happen always.
        let copies = if self.lines < MOST_LINES { MOST_LINES } else { 1 };
        let starts = Vec::from_iter(starts.into_iter().flat_map(|start| vec![start; copies]));
        let rows = (ROWS_A_SET * copies.min(4)).next_multiple_of(self.lines * copies) * parts.len();
        let rows = Stream::tiles(Starts::Listed(starts), rows as u32, self.width);
        let variant = self.oracle.subject().variant;
        Ok(self.oracle.rig().time(&Program::Stream { rows, laps: self.laps }, variant)?[0])
    }

    /// A disturbance only ever adds time.
    fn least_seconds(&mut self, parts: &[Part]) -> Result<f64> {
        (0..BASELINE_RUNS).try_fold(f64::MAX, |least, _| Ok(least.min(self.seconds(parts)?)))
    }

    /// Whether `set` seems to share a bank with one of `others`, which share none, in each of `runs`.
    pub fn meets(&mut self, set: usize, others: &[usize], runs: usize) -> Result<bool> {
        let parts = Vec::from_iter(others.iter().map(|&other| (other, 0)));
        let with = |set| [&parts[..], &[(set, 1)]].concat();
        let threshold = match self.thresholds.get(others) {
            Some(&threshold) => threshold,
            None => {
                let twins = self.least_seconds(&with(others[0]))?;
                let threshold = twins - (twins - self.least_seconds(&parts)?) / 2.0;
                *self.thresholds.entry(others.into()).or_insert(threshold)
            }
        };
        for _ in 0..runs {
            if self.seconds(&with(set))? < threshold {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// So that what follows rests on nothing measured so far.
    pub fn forget(&mut self) {
        self.thresholds.clear();
    }
}

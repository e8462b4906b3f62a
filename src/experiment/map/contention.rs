//! Whether sets share a bank: every compute unit reads a few lines of each, and the dispatch lasts
//! as long as its busiest bank is busy. Two sets in one bank double that.

use fnv::FnvHashMap;
use rand::seq::SliceRandom;

use crate::error::Result;
use crate::experiment::oracle::Oracle;
use crate::pattern::{GRANULE, PIECE, Program, Starts, Stream};

/// Several lines of a set keep a card from merging the reads.
const MOST_LINES: usize = 8;
const ROWS_A_SET: u32 = 4096;
/// Several times what a launch takes.
const SECONDS: f64 = 30e-6;
const MOST_LAPS: u32 = 1 << 12;
/// A set beside its own twin must take this many times as long as alone.
const LEAST_CONTRAST: f64 = 1.3;
const BASELINE_RUNS: usize = 4;

pub struct Contention<'a> {
    pub oracle: &'a mut Oracle,
    classes: &'a [Vec<u32>],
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
    /// Gives nothing if reading twice as much of a set does not take clearly longer.
    pub fn new(
        oracle: &'a mut Oracle,
        classes: &'a [Vec<u32>],
        lines: usize,
        line: u64,
    ) -> Result<Option<Self>> {
        let lines = lines.clamp(1, MOST_LINES);
        let mut new = Self {
            oracle,
            classes,
            lines,
            width: line.min(PIECE),
            laps: 1,
            thresholds: Default::default(),
        };
        let one_lap = new.least_seconds(&[(0, 0)])?;
        while new.laps < MOST_LAPS
            && new.least_seconds(&[(0, 0)])? < (3.0 * one_lap).min(one_lap + SECONDS)
        {
            new.laps += new.laps.div_ceil(2);
        }
        let [alone, twins] = [new.least_seconds(&[(0, 0)])?, new.least_seconds(&[(0, 0), (0, 1)])?];
        Ok((twins > LEAST_CONTRAST * alone).then_some(new))
    }

    fn seconds(&mut self, parts: &[Part]) -> Result<f64> {
        let lines = |&(set, part): &Part| &self.classes[set][part * self.lines..][..self.lines];
        let offsets = parts.iter().flat_map(lines).map(|&line| u64::from(line) * GRANULE);
        let mut starts = Vec::from_iter(offsets);
        starts.shuffle(&mut self.oracle.random);
        let rows = ROWS_A_SET.next_multiple_of(self.lines as u32) * parts.len() as u32;
        let rows = Stream::tiles(Starts::Listed(starts), rows, self.width);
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

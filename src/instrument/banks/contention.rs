//! Whether sets share a bank: every compute unit reads a few lines of each, and the dispatch lasts
//! as long as its busiest bank is busy. Two sets in one bank double that.
//!
//! A launch costs more the more waves it has. So a test is held against a dispatch of the same grid,
//! and what sharing adds is taken from the difference between many laps and one.

use fnv::FnvHashMap;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::error::{Error, Result};
use crate::instrument::oracle::Oracle;
use crate::instrument::throughput;
use crate::pattern::{PIECE, Program, Starts, Stream};

/// Several lines of a set keep a card from merging the reads.
pub const MOST_LINES: usize = 8;
const ROWS_A_SET: usize = 4096;
/// The laps take at least this long, and as long as their launch.
const SECONDS: f64 = 30e-6;
const MOST_LAPS: u32 = 1 << 12;
/// A lap of one set takes a card some tens of microseconds. At this pace, sorting would take hours.
const SLOWEST_LAP: f64 = 1e-3;
/// A set beside its own twin must take this many times as long as alone.
const LEAST_CONTRAST: f64 = 1.3;
/// Of the dispatches behind a threshold, and of the first ones, which have to outlast a slow spell.
const BASELINE_RUNS: usize = 3;
const FIRST_RUNS: usize = 12;
/// A spell that makes a dispatch this many times as long is waited out, for so many dispatches at most.
const SLOW: f64 = 1.125;
const LONGEST_SPELL: usize = 64;

const SLOWER_THAN_A_BANK: &str = "one set is read far more slowly than any bank delivers, as on an emulator, so the timings show no banks";
const NO_CONTRAST: &str =
    "reading twice as much of one set takes no longer, so no bank is the bottleneck";

/// All that sorting sets into banks asks of a device.
pub trait Contention {
    /// Whether `set` seems to share a bank with one of `others`, which share none, in each of `runs`.
    fn meets(&mut self, set: usize, others: &[usize], runs: usize) -> Result<bool>;
    /// So that what follows rests on nothing measured so far.
    fn forget(&mut self);
    fn remedy_for_noise(&mut self) -> String;
    fn random(&mut self) -> &mut Pcg64Mcg;
}

pub struct Streams<'a> {
    oracle: &'a mut Oracle,
    members: &'a [Vec<u64>],
    lines: usize,
    /// Bytes read of each.
    width: u64,
    /// A set, the laps that it needs, and what they take without and with the launch.
    tried: usize,
    laps: u32,
    lap_seconds: f64,
    usual_seconds: f64,
    /// For sets of different banks.
    thresholds: FnvHashMap<Vec<usize>, Threshold>,
}

/// The time beyond which one more set has met one of several, in so many laps.
#[derive(Clone, Copy)]
struct Threshold {
    laps: u32,
    seconds: f64,
}

/// The first or the second batch of a set's lines.
type Part = (usize, usize);

/// The least times of some sets, alone and with a twin of the first: each for one lap, then for many.
struct Baseline {
    alone: [f64; 2],
    twins: [f64; 2],
}

impl Baseline {
    /// What the further laps take, alone and with the twin.
    fn without_launch(&self) -> [f64; 2] {
        [self.alone, self.twins].map(|[short, long]| long - short)
    }
}

/// The first batch of each of `sets`, and the second of `added`.
fn parts(sets: &[usize], added: Option<usize>) -> Vec<Part> {
    sets.iter().map(|&set| (set, 0)).chain(added.map(|set| (set, 1))).collect()
}

impl<'a> Streams<'a> {
    /// Reading twice as much of the set `tried` must take clearly longer, or it is inconclusive.
    pub fn new(
        oracle: &'a mut Oracle,
        members: &'a [Vec<u64>],
        lines: usize,
        line: u64,
        tried: usize,
    ) -> Result<Self> {
        let mut new = Self {
            oracle,
            members,
            lines,
            width: line.min(PIECE),
            tried,
            laps: 3,
            lap_seconds: 0.0,
            usual_seconds: f64::MAX,
            thresholds: Default::default(),
        };
        // An emulator would take long over the runs that follow.
        let [short, long] = new.baseline(&[tried], new.laps, BASELINE_RUNS)?.alone;
        if (long - short) / f64::from(new.laps - 1) > 2.0 * SLOWEST_LAP {
            return Err(Error::inconclusive(SLOWER_THAN_A_BANK));
        }
        loop {
            let baseline = new.baseline(&[tried], new.laps, FIRST_RUNS)?;
            let ([alone, twins], wanted) =
                (baseline.without_launch(), SECONDS.max(baseline.alone[0]));
            if alone >= wanted || new.laps == MOST_LAPS {
                (new.lap_seconds, new.usual_seconds) =
                    (alone / f64::from(new.laps - 1), baseline.alone[1]);
                return if new.lap_seconds > SLOWEST_LAP {
                    Err(Error::inconclusive(SLOWER_THAN_A_BANK))
                } else if alone > 0.0 && twins > LEAST_CONTRAST * alone {
                    Ok(new)
                } else {
                    Err(Error::inconclusive(NO_CONTRAST))
                };
            }
            new.laps = (1 + throughput::more_laps(new.laps - 1, alone, wanted)).min(MOST_LAPS);
        }
    }

    fn seconds(&mut self, parts: &[Part], laps: u32) -> Result<f64> {
        let lines = |&(set, part): &Part| &self.members[set][part * self.lines..][..self.lines];
        let mut starts = Vec::from_iter(parts.iter().flat_map(lines).copied());
        starts.shuffle(&mut self.oracle.random);
        // A wave asks once for a line that several of its rows want. With few lines that is bound to
        // happen, so it is made to happen always.
        let copies = if self.lines < MOST_LINES { MOST_LINES } else { 1 };
        let starts = Vec::from_iter(starts.into_iter().flat_map(|start| vec![start; copies]));
        let rows = (ROWS_A_SET * copies.min(4)).next_multiple_of(self.lines * copies) * parts.len();
        let rows = Stream::tiles(Starts::Listed(starts), rows as u32, self.width);
        let variant = self.oracle.subject().variant;
        Ok(self.oracle.rig().time(&Program::Stream { rows, laps }, variant)?[0])
    }

    /// A disturbance only ever adds time, so the least of `runs` counts.
    fn baseline(&mut self, sets: &[usize], laps: u32, runs: usize) -> Result<Baseline> {
        let mut least = [[f64::MAX; 2]; 2];
        for _ in 0..runs {
            self.await_usual_speed()?;
            for (least, twin) in least.iter_mut().zip([None, Some(sets[0])]) {
                for (least, laps) in least.iter_mut().zip([1, laps]) {
                    *least = least.min(self.seconds(&parts(sets, twin), laps)?);
                }
            }
        }
        Ok(Baseline { alone: least[0], twins: least[1] })
    }

    /// Slow dispatches come in spells. One that does not end is the new speed.
    fn await_usual_speed(&mut self) -> Result<()> {
        let mut least = f64::MAX;
        for _ in 0..LONGEST_SPELL {
            least = least.min(self.seconds(&[(self.tried, 0)], self.laps)?);
            if least / SLOW <= self.usual_seconds {
                return Ok(());
            }
        }
        self.usual_seconds = least;
        self.forget();
        Ok(())
    }

    /// Halfway between a set that meets one of `sets`, as a twin does, and one that meets none.
    fn threshold(&mut self, sets: &[usize]) -> Result<Threshold> {
        if let Some(&threshold) = self.thresholds.get(sets) {
            return Ok(threshold);
        }
        let launch = self.seconds(&parts(sets, Some(sets[0])), 1)?;
        let laps = ((launch / self.lap_seconds).ceil() as u32).clamp(self.laps, MOST_LAPS);
        let baseline = self.baseline(sets, laps, BASELINE_RUNS)?;
        let [alone, twins] = baseline.without_launch();
        let sharing = (twins - alone) * f64::from(laps) / f64::from(laps - 1);
        let threshold = Threshold { laps, seconds: baseline.twins[1] - sharing / 2.0 };
        Ok(*self.thresholds.entry(sets.into()).or_insert(threshold))
    }
}

impl Contention for Streams<'_> {
    fn meets(&mut self, set: usize, others: &[usize], runs: usize) -> Result<bool> {
        for run in 0..runs {
            if run > 0 {
                self.await_usual_speed()?;
            }
            let Threshold { laps, seconds } = self.threshold(others)?;
            if self.seconds(&parts(others, Some(set)), laps)? < seconds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn forget(&mut self) {
        self.thresholds.clear();
    }

    fn remedy_for_noise(&mut self) -> String {
        self.oracle.rig().remedy_for_noise()
    }

    fn random(&mut self) -> &mut Pcg64Mcg {
        &mut self.oracle.random
    }
}

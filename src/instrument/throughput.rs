//! The rate at which the whole card reads rows, stores, or runs a generated kernel.
//!
//! The host's clock times two dispatches that differ only in their laps, so the launch and the
//! warming lap drop out.

use rand::seq::SliceRandom;

use super::oracle::Oracle;
use super::stats;
use crate::error::{Error, Result};
use crate::pattern::{Program, Stream, Variant, Workload};
use crate::record::Estimate;

const MOST_LAPS: u32 = 1 << 16;
/// Rows that give every compute unit work enough.
const ROWS_A_UNIT: u32 = 256;

/// What the card does once a lap.
#[derive(Clone)]
enum Lap {
    Rows(Stream),
    /// It overwrites so many bytes, from the buffer's start.
    Stores(u64),
    /// One launch, which counts as so many bytes.
    Kernel(Workload, u64),
}

/// One pattern among those that are compared.
pub struct Arm {
    lap: Lap,
    pub variant: Variant,
    /// Timed in one sample; 0 until that has been tried out.
    laps: u32,
    /// What its last dispatch of one lap took.
    short: Option<f64>,
    /// Bytes a second, one for each round. Not a number where the clock made no sense.
    rates: Vec<f64>,
}

pub fn filling_rows(compute_units: u32) -> u32 {
    compute_units * ROWS_A_UNIT
}

/// The laps to try next, if `laps` took only `seconds`. Noise may have made that next to nothing.
pub fn more_laps(laps: u32, seconds: f64, wanted: f64) -> u32 {
    (f64::from(laps) * (1.25 * wanted / seconds.max(0.0)).min(16.0)).ceil() as u32
}

impl Arm {
    fn of(lap: Lap, variant: Variant) -> Self {
        Self { lap, variant, laps: 0, short: None, rates: Vec::new() }
    }

    pub fn new(stream: Stream, variant: Variant) -> Self {
        Self::of(Lap::Rows(stream), variant)
    }

    pub fn of_stores(bytes: u64, variant: Variant) -> Self {
        Self::of(Lap::Stores(bytes), variant)
    }

    pub fn of_kernel(workload: Workload) -> Self {
        let bytes = workload.bytes();
        Self::counting_as(workload, bytes)
    }

    /// For a part of a kernel, whose time is to be held against that of `bytes`.
    pub fn counting_as(workload: Workload, bytes: u64) -> Self {
        Self::of(Lap::Kernel(workload, bytes), Variant::PLAIN)
    }

    /// The same pattern, with no samples.
    pub fn afresh(&self) -> Self {
        Self { laps: self.laps, ..Self::of(self.lap.clone(), self.variant) }
    }

    /// Those that a lap asks for.
    pub fn bytes(&self) -> u64 {
        match &self.lap {
            Lap::Rows(stream) => stream.bytes(),
            Lap::Stores(bytes) | Lap::Kernel(_, bytes) => *bytes,
        }
    }

    fn seconds(&self, oracle: &mut Oracle, laps: u32) -> Result<f64> {
        let program = match self.lap.clone() {
            Lap::Rows(rows) => Program::Stream { rows, laps },
            Lap::Stores(bytes) => Program::Stores { bytes, laps },
            Lap::Kernel(workload, _) => Program::Generated { workload, laps },
        };
        Ok(oracle.rig().time(&program, self.variant)?[0])
    }

    /// What the timed laps add to a dispatch of one lap, and what that takes.
    fn difference(&mut self, oracle: &mut Oracle) -> Result<(f64, f64)> {
        let short = self.seconds(oracle, 1)?;
        self.short.replace(short).inspect(|last| oracle.jitter.add(short - last));
        Ok((self.seconds(oracle, 1 + self.laps)? - short, short))
    }

    /// Raises the laps until they outlast what a launch varies by, twice running: a dispatch that
    /// was slow by chance must not end the search. The laps of a `rival` count as the first time.
    /// Returns what the chosen laps last took.
    fn choose_laps(&mut self, oracle: &mut Oracle, rival: u32) -> Result<f64> {
        let (mut long_enough, least) = (u32::from(rival > 0), oracle.jitter.timed_seconds());
        self.laps = rival.max(1);
        loop {
            let (seconds, short) = self.difference(oracle)?;
            let wanted = least.max(short / 2.0);
            if self.laps == rival && rival > 1 && seconds > 3.0 * wanted {
                return self.choose_laps(oracle, 0);
            }
            long_enough = if seconds > wanted { long_enough + 1 } else { 0 };
            if long_enough == 2 || self.laps == MOST_LAPS {
                return Ok(seconds);
            } else if long_enough == 0 {
                self.laps = more_laps(self.laps, seconds, wanted).min(MOST_LAPS);
            }
        }
    }

    /// `rival` is the laps of a like pattern, or 0.
    fn sample(&mut self, oracle: &mut Oracle, rival: u32) -> Result<()> {
        // Both of the timed dispatches must find the same lines in the caches.
        self.seconds(oracle, 1)?;
        let seconds = match self.laps {
            0 => self.choose_laps(oracle, rival)?,
            _ => self.difference(oracle)?.0,
        };
        let rate = self.bytes() as f64 * f64::from(self.laps) / seconds;
        self.rates.push(if seconds > 0.0 { rate } else { f64::NAN });
        Ok(())
    }

    /// The mean seconds of a lap, from as many fresh samples as make `laps`.
    pub fn lap_seconds(&mut self, oracle: &mut Oracle, laps: u64) -> Result<f64> {
        self.rates.clear();
        // A sample that a pause of the host spoilt is made up for.
        while self.rates.len() as u64 * u64::from(self.laps) < laps
            || self.rates.len() < 5 && !self.rates.iter().any(|rate| rate.is_finite())
        {
            self.sample(oracle, 0)?;
        }
        let rates = Vec::from_iter(self.rates.iter().filter(|rate| rate.is_finite()));
        match rates.len() {
            0 => Err(Error::inconclusive(format!(
                "more laps took no longer than one; {}",
                oracle.rig().remedy_for_noise()
            ))),
            count => {
                let bytes = self.bytes() as f64;
                Ok(rates.into_iter().map(|rate| bytes / rate).sum::<f64>() / count as f64)
            }
        }
    }

    pub fn rate(&self) -> Estimate {
        of_finite(self.rates.iter().copied())
    }

    /// Whether all its samples make sense, and lie within `factor` of each other.
    pub fn repeats_within(&self, factor: f64) -> bool {
        let fastest = self.rates.iter().copied().fold(0.0, f64::max);
        self.rates.iter().all(|rate| factor * rate >= fastest)
    }

    /// Whether most of its samples lie within `factor` of their median.
    pub fn is_settled(&self, factor: f64) -> bool {
        let median = self.rate().median;
        let close =
            self.rates.iter().filter(|&rate| (median / factor..median * factor).contains(rate));
        2 * close.count() > self.rates.len()
    }

    /// How many times faster it is than `other`, round by round.
    pub fn gain_over(&self, other: &Self) -> Estimate {
        of_finite(self.rates.iter().zip(&other.rates).map(|(own, other)| own / other))
    }
}

/// With no sample, an interval that decides nothing.
fn of_finite(samples: impl Iterator<Item = f64>) -> Estimate {
    let unknown = Estimate { median: 0.0, low: 0.0, high: f64::MAX };
    stats::estimate(&Vec::from_iter(samples.filter(|sample| sample.is_finite()))).unwrap_or(unknown)
}

/// Samples every arm once a round, in a new order each time, so that drift favours none.
pub fn race(oracle: &mut Oracle, arms: &mut [Arm], rounds: usize) -> Result<()> {
    let mut order = Vec::from_iter(0..arms.len());
    for _ in 0..rounds {
        order.shuffle(&mut oracle.random);
        let mut last = None;
        for &nth in &order {
            let bytes = arms[nth].bytes();
            let rival = last.filter(|&(own, _)| own == bytes).map_or(0, |(_, laps)| laps);
            arms[nth].sample(oracle, rival)?;
            last = Some((bytes, arms[nth].laps));
        }
    }
    Ok(())
}

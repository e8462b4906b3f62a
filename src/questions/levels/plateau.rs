//! A flat stretch of the curve, and what share of a working set its level serves. No device is in here.

use super::lap::Sample;
use crate::instrument::stats::{self, RISK, SIGNIFICANT};
use crate::record::Estimate;
use crate::units::Bytes;

/// The latencies of a flat stretch differ by no more than this share.
pub const FLAT: f64 = 0.04;
/// A rise by this share is a further level. A smaller one needs other evidence too.
pub const CLEAR_STEP: f64 = 0.12;
/// A smaller rise is not looked for. It is 3% of an L1 hit that takes less than the timer.
pub const LEAST_STEP: f64 = 0.012;
/// Loads that lie so many of a level's deviations above it are apart from its own.
const APART: f64 = 3.0;
/// No load of a level lies so many above it, unless it was disturbed.
const OUTSIDE: f64 = 4.5;
/// Nor does one take so many times as long, even after some drift.
const FURTHER: f64 = 1.25;
/// Clocks count in steps, so a deviation is taken to be at least this share of the time.
const LEAST_DEVIATION: f64 = 0.015;
/// A working set is evidence of a further level if that serves this share of it.
const LEAST_FURTHER: f64 = 1.0 / 3.0;
/// Two levels' loads are told apart if the shares of them that lie below some bound differ by this.
const LEAST_CONTRAST: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Plateau {
    /// With the timer's cost.
    pub typical: f64,
    /// The standard deviation of single loads, at the least.
    pub deviation: f64,
    /// By ascending size, without the loads that other levels clearly served.
    pub samples: Vec<Sample>,
    /// The working sets that it spans, with any that it has absorbed.
    pub first_bytes: u64,
    pub last_bytes: u64,
}

impl Plateau {
    pub fn of(samples: &[Sample]) -> Self {
        let typical = median_of(samples, |sample| sample.typical);
        let deviation = median_of(samples, |sample| stats::spread(&sample.times));
        Self {
            typical,
            deviation: deviation.max(LEAST_DEVIATION * typical),
            samples: samples.into(),
            first_bytes: samples[0].bytes,
            last_bytes: samples[samples.len() - 1].bytes,
        }
    }

    /// The standard error of its typical time, were its samples to differ by chance alone.
    pub fn error(&self) -> f64 {
        // A median of three or more varies by up to a quarter more than their mean.
        let count = self.samples.len() as f64;
        median_of(&self.samples, Sample::error) * (1.57 / count).sqrt().min(1.0)
    }

    /// What a ring would average, but for disturbances and the loads of nearer levels.
    pub fn mean(&self) -> f64 {
        self.mean_down_to(1.5)
    }

    /// That of loads which no nearer level can have served. The fastest are then those of a near bank.
    pub fn mean_of_hits(&self) -> f64 {
        self.mean_down_to(f64::MAX)
    }

    /// Leaves out loads that lie so many interquartile `ranges` below the lower quartile.
    fn mean_down_to(&self, ranges: f64) -> f64 {
        median_of(&self.samples, |sample| {
            let [low, high] = [0.25, 0.75].map(|share| stats::quantile(&sample.times, share));
            let usual = low - ranges * (high - low)..=high + 2.0 * (high - low);
            let times = sample.only(|time| usual.contains(&time)).times;
            times.iter().sum::<f64>() / times.len() as f64
        })
    }

    pub fn share_below(&self, bound: f64) -> f64 {
        median_of(&self.samples, |sample| sample.share_below(bound))
    }

    /// The size of a working set within it, of which nearer levels hold little.
    pub fn inner_bytes(&self) -> u64 {
        let inner = self.last_bytes / 10 * 7;
        self.samples
            .iter()
            .map(|sample| sample.bytes)
            .min_by_key(|bytes| bytes.abs_diff(inner))
            .unwrap_or(0)
    }

    /// The factor between its working sets.
    pub fn width(&self) -> f64 {
        self.last_bytes as f64 / self.first_bytes as f64
    }

    /// Its working sets, in words.
    pub fn span(&self) -> String {
        let [first, last] = [self.first_bytes, self.last_bytes].map(|bytes| Bytes(bytes).roughly());
        format!("from {first} to {last}")
    }

    /// Where `sample` mixes this level's loads with clearly slower ones, only one kind: the slower,
    /// unless they are few. So neither a shelf of hits and misses nor a slow climb passes for a level.
    pub fn unmixed(&self, sample: &Sample) -> Sample {
        // Half of this level's loads lie below its typical time.
        let own = 2.0 * sample.share_below(self.typical);
        let outside = self.typical + OUTSIDE * self.deviation;
        if own > 1.0 - LEAST_FURTHER && sample.share_below(outside) > 1.0 - LEAST_FURTHER {
            return sample.only(|time| time < outside);
        }
        let own = own.min(sample.share_below(outside));
        let gap = stats::quantile(&sample.times, own + (1.0 - own) / 4.0) - self.typical;
        match gap > APART * self.deviation {
            true => sample.only(|time| time > self.typical + 0.6 * gap),
            false => sample.clone(),
        }
    }

    /// The share of `sample` that this level or a nearer one serves, if it holds `loads` independent
    /// ones. The times of two levels may overlap, so it goes by how many of each lie below a bound.
    pub fn serves(&self, sample: &Sample, loads: usize, further: Option<&Self>) -> Estimate {
        let bound = self.bound(further);
        let own = self.share_below(bound);
        let other = further.map_or(0.0, |further| further.share_below(bound));
        if own - other < LEAST_CONTRAST {
            // It may serve any share, and nothing shows that it has overflowed.
            return Estimate { median: 1.0, low: 0.0, high: 1.0 };
        }
        let share = |below: f64| ((below - other) / (own - other)).clamp(0.0, 1.0);
        let interval = |wanders: f64| {
            let below = sample.share_below(bound + wanders * sample.wander);
            stats::share_interval((below * loads as f64).round() as u64, loads as u64, RISK)
        };
        Estimate {
            median: share(sample.share_below(bound)),
            low: share(interval(-APART).0),
            high: share(interval(APART).1),
        }
    }

    /// The time that best parts its loads from those of the `further` level.
    fn bound(&self, further: Option<&Self>) -> f64 {
        let most = (FURTHER * self.typical).max(self.typical + OUTSIDE * self.deviation);
        let Some(further) = further else { return most };
        let contrast = |bound: f64| self.share_below(bound) - further.share_below(bound);
        let halfway = self.typical.midpoint(further.typical).min(most);
        // Where both have near and far lines, its far ones may be slower than the other's near ones.
        let others = [-4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0]
            .map(|nth| (halfway + nth * (further.typical - self.typical) / 2.0).min(most));
        let is_better = |bound: &f64| contrast(*bound) > contrast(halfway) + LEAST_CONTRAST;
        let better = others.into_iter().filter(is_better);
        better.max_by(|a, b| contrast(*a).total_cmp(&contrast(*b))).unwrap_or(halfway)
    }

    /// The most that chance makes two plateaus of one level differ by.
    pub fn noise_beside(&self, other: &Self) -> f64 {
        SIGNIFICANT * self.error().hypot(other.error())
    }

    pub fn rises_to(&self, further: &Self) -> bool {
        let noise = self.noise_beside(further) / self.typical;
        further.typical > (1.0 + noise.clamp(LEAST_STEP, CLEAR_STEP)) * self.typical
    }
}

pub fn median_of(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> f64 {
    stats::median(&Vec::from_iter(samples.iter().map(figure)))
}

pub fn differ(a: f64, b: f64, by: f64) -> bool {
    a.max(b) > (1.0 + by) * a.min(b)
}

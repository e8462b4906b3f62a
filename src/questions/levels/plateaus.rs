//! From latency against working set to plateaus, and what share of a working set each serves. No
//! device is in here.

use super::lap::Sample;
use crate::instrument::stats;
use crate::record::Estimate;

/// The latencies of a flat stretch differ by no more than this share.
pub const FLAT: f64 = 0.04;
/// A flat stretch spans working sets that differ by this factor.
const SHORTEST_PLATEAU: f64 = 1.28;
/// A rise by this share is a further level. A smaller one needs other evidence too.
pub const CLEAR_STEP: f64 = 0.12;
/// A smaller rise is not looked for. It is 3% of an L1 hit that takes less than the timer.
pub const LEAST_STEP: f64 = 0.012;
/// Standard errors that chance does not reach.
const SIGNIFICANT: f64 = 4.0;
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
const RISK: f64 = 0.001;

#[derive(Clone, Debug)]
pub struct Plateau {
    /// With the timer's cost.
    pub typical: f64,
    /// The standard deviation of single loads, at the least.
    deviation: f64,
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

    /// What a ring would average, but for disturbances.
    pub fn mean(&self) -> f64 {
        median_of(&self.samples, |sample| {
            let [low, high] = [0.25, 0.75].map(|share| stats::quantile(&sample.times, share));
            let usual = low - 1.5 * (high - low)..=high + 2.0 * (high - low);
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

fn median_of(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> f64 {
    stats::median(&Vec::from_iter(samples.iter().map(figure)))
}

pub fn differ(a: f64, b: f64, by: f64) -> bool {
    a.max(b) > (1.0 + by) * a.min(b)
}

fn is_wide(samples: &[Sample]) -> bool {
    samples[samples.len() - 1].bytes as f64 >= SHORTEST_PLATEAU * samples[0].bytes as f64
}

/// `samples` ascend in size, and the plateaus in latency. `l2_hits` tells L2's loads from others,
/// also where L2 has no plateau.
pub fn find(samples: &[Sample], l2_hits: &Plateau) -> Vec<Plateau> {
    let mut rest = Vec::from_iter(samples.iter().map(|sample| l2_hits.unmixed(sample)));
    let mut plateaus: Vec<Plateau> = Vec::new();
    while let Some(run) = first_flat_run(&rest) {
        let plateau = Plateau::of(before_step(&run));
        rest.retain(|sample| sample.bytes > plateau.last_bytes);
        match plateaus.last_mut() {
            Some(last) if !last.rises_to(&plateau) => {
                if !differ(last.typical, plateau.typical, CLEAR_STEP) {
                    *last = Plateau::of(&[&last.samples[..], &plateau.samples].concat());
                }
            }
            _ => plateaus.push(plateau),
        }
        // Once a level's time is known, its loads can be taken out of the larger working sets.
        if let Some(last) = plateaus.last_mut() {
            // What lies behind L1 is as wide as L2's hits, and must not be cut in two.
            last.deviation = last.deviation.max(l2_hits.deviation);
            rest = rest.iter().map(|sample| last.unmixed(sample)).collect();
        }
    }
    plateaus
}

/// The samples of all flat stretches, up to the first that is a clear step from the first.
fn first_flat_run(samples: &[Sample]) -> Option<Vec<Sample>> {
    let mut is_flat = vec![false; samples.len()];
    for first in 0..samples.len() {
        let Some(last) = (first..samples.len()).find(|&last| is_wide(&samples[first..=last]))
        else {
            break;
        };
        let stretch = &samples[first..=last];
        if !stretch.iter().any(|a| stretch.iter().any(|b| differ(a.typical, b.typical, FLAT))) {
            is_flat[first..=last].fill(true);
        }
    }
    let flat = samples.iter().zip(is_flat).filter(|pair| pair.1).map(|pair| pair.0);
    let start = flat.clone().next()?.typical;
    Some(flat.take_while(|sample| !differ(start, sample.typical, CLEAR_STEP)).cloned().collect())
}

/// The samples before the first small step in `run`, or all. Many samples show what one cannot.
fn before_step(run: &[Sample]) -> &[Sample] {
    let scatter = |part: &[Sample]| {
        let centre = median_of(part, |sample| sample.typical);
        part.iter().map(|sample| (sample.typical - centre).abs()).sum::<f64>()
    };
    let splits = (1..run.len()).map(|place| run.split_at(place));
    let best = splits
        .filter(|(before, after)| is_wide(before) && is_wide(after))
        .min_by(|a, b| (scatter(a.0) + scatter(a.1)).total_cmp(&(scatter(b.0) + scatter(b.1))));
    match best {
        Some((before, after)) if Plateau::of(before).rises_to(&Plateau::of(after)) => {
            before_step(before)
        }
        _ => run,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many loads of each time, spread evenly by up to 20 cycles.
    fn sample(bytes: u64, loads: &[(f64, f64)]) -> Sample {
        let times = |&(count, time): &(f64, f64)| {
            (0..count as u32).map(move |nth| time + 40.0 * (f64::from(nth) + 0.5) / count - 20.0)
        };
        Sample::new(bytes, loads.iter().flat_map(times).collect())
    }

    /// Of working sets from 1 to 4,096 KB. `slow` gives the share of loads that take `miss` cycles, not 200.
    fn plateaus(miss: f64, slow: impl Fn(f64) -> f64) -> Vec<Plateau> {
        let point = |size: f64| {
            let slow = (400.0 * slow(size).max(0.0)).round();
            sample((1000.0 * size) as u64, &[(400.0 - slow, 200.0), (slow, miss)])
        };
        let curve = Vec::from_iter((0..=96).map(|step| point(2f64.powf(f64::from(step) / 8.0))));
        find(&curve, &Plateau::of(&curve[..1]))
    }

    fn times(plateaus: &[Plateau]) -> Vec<f64> {
        plateaus.iter().map(|plateau| plateau.typical.round()).collect()
    }

    #[test]
    fn a_shelf_of_hits_and_misses_is_no_level() {
        for share in [0.1, 0.3, 0.5, 0.7, 0.9] {
            let shelf = |size| match size {
                ..16.0 => 0.0,
                ..256.0 => share,
                _ => 1.0,
            };
            assert_eq!(times(&plateaus(600.0, shelf)), [200.0, 600.0], "{share}");
        }
    }

    #[test]
    fn two_levels_are_told_apart_though_their_loads_overlap() {
        for miss in [207.0, 215.0, 224.0, 240.0] {
            let found = plateaus(miss, |size| f64::from(size > 64.0));
            assert_eq!((times(&found), found[0].last_bytes), (vec![200.0, miss], 64_000));
            let mixed = sample(0, &[(300.0, 200.0), (100.0, miss)]);
            let served = found[0].serves(&mixed, 400, found.get(1));
            assert!((served.median - 0.75).abs() < 0.03 && served.low < 0.75, "{served:?}");
        }
    }

    #[test]
    fn levels_whose_near_and_far_lines_interleave_are_told_apart() {
        let level = |near: f64| sample(1, &[(200.0, near), (200.0, near + 120.0)]);
        let [own, further] = [400.0, 460.0].map(|near| Plateau::of(&[level(near)]));
        let served = |near| own.serves(&level(near), 400, Some(&further)).median;
        assert_eq!([served(400.0), served(460.0)], [1.0, 0.0]);
        let alike = own.serves(&level(400.0), 400, Some(&own));
        assert_eq!((alike.low, alike.high), (0.0, 1.0));
    }

    #[test]
    fn a_cache_that_keeps_part_of_every_larger_set_does_not_speed_up_the_next() {
        assert_eq!(times(&plateaus(600.0, |size| 1.0 - 64.0 / size)), [200.0, 600.0]);
    }
}

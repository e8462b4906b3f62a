//! From latency against working set to plateaus and their ends. No device is in here.

use super::lap::Sample;
use crate::instrument::stats;

/// The latencies of a flat stretch differ by no more than this share.
pub const FLAT: f64 = 0.04;
/// A flat stretch spans working sets that differ by this factor.
const SHORTEST_PLATEAU: f64 = 1.28;
/// A further level costs at least this share more. A smaller rise is the same level's.
pub const LEAST_STEP: f64 = 0.12;
/// A plateau with more of the last level's loads than this is a mixture, and no level.
const MOST_NEARER: f64 = 0.25;
/// A hashed cache that is just full is about 60% of the way up its step, so this is beyond its size.
const TOP_OF_STEP: f64 = 0.9;
/// A step that is over within this factor in size shows that all sets in use fill at once.
const SHARP_STEP: f64 = 1.25;
/// A load that takes this many times as long as a level's was served by a further one.
const FURTHER: f64 = 1.25;
/// More of those than this share move a typical time.
const FEW_FURTHER: f64 = 0.15;
const RISK: f64 = 0.001;

#[derive(Clone, Debug)]
pub struct Plateau {
    /// With the timer's cost.
    pub typical: f64,
    /// Its flat samples, by ascending size.
    pub samples: Vec<Sample>,
}

impl Plateau {
    fn of(samples: Vec<Sample>) -> Self {
        let typical = stats::median(&Vec::from_iter(samples.iter().map(|sample| sample.typical)));
        Self { typical, samples }
    }

    /// What a ring would average, but for disturbances and the odd load from another level. Under
    /// some policies L2, whose hits take `l2_hit`, serves more than the odd one of any working set.
    pub fn mean(&self, l2_hit: f64) -> f64 {
        let mean = |sample: &Sample| {
            let mut times = sample.times.clone();
            times.retain(|&time| time > l2_hit.midpoint(self.typical));
            let [low, high] = [0.25, 0.75].map(|share| stats::quantile(&times, share));
            times.retain(|time| {
                (low - 1.5 * (high - low)..=high + 2.0 * (high - low)).contains(time)
            });
            times.iter().sum::<f64>() / times.len() as f64
        };
        stats::median(&Vec::from_iter(self.samples.iter().map(mean)))
    }

    pub fn middle(&self) -> &Sample {
        &self.samples[self.samples.len() / 2]
    }

    pub fn first_bytes(&self) -> u64 {
        self.samples[0].bytes
    }

    pub fn last_bytes(&self) -> u64 {
        self.samples[self.samples.len() - 1].bytes
    }

    /// A line that a level serves has stayed in it for a whole lap, so it holds at least the share of
    /// a working set that it serves, whatever its policy.
    pub fn least_size(&self, nearer: Option<&Self>, further: Option<&Self>) -> u64 {
        let from = nearer.map_or(0.0, |nearer| nearer.typical.midpoint(self.typical));
        let to = further
            .map_or(FURTHER * self.typical, |further| further.typical.midpoint(self.typical));
        let held = |sample: &Sample| {
            let served = sample.times.iter().filter(|&time| (from..to).contains(time)).count();
            let share = stats::share_interval(served as u64, sample.times.len() as u64, RISK).0;
            (sample.bytes as f64 * share) as u64
        };
        self.samples.iter().map(held).max().unwrap_or(0)
    }

    /// Its typical time, without the loads that `nearer` serves.
    pub fn without(&self, nearer: &Self) -> f64 {
        let from = nearer.typical.midpoint(self.typical);
        stats::middle_mean(&Vec::from_iter(self.times().filter(|&time| time > from)))
    }

    /// Its typical time, without the loads that miss it. Some policies miss steadily long before a cache is full.
    pub fn without_misses(&self) -> f64 {
        let bound = FURTHER * stats::median(&Vec::from_iter(self.times()));
        let (hits, misses): (Vec<f64>, Vec<f64>) = self.times().partition(|&time| time <= bound);
        let is_moved = misses.len() as f64 > FEW_FURTHER * self.times().count() as f64;
        if is_moved { stats::middle_mean(&hits) } else { self.typical }
    }

    fn times(&self) -> impl Iterator<Item = f64> {
        self.samples.iter().flat_map(|sample| sample.times.iter().copied())
    }

    /// Whether it is a level of its own behind one whose loads take `nearer`, and no mixture with that.
    pub fn lies_behind(&self, nearer: f64) -> bool {
        let (times, bound) = (&self.middle().times, nearer + (self.typical - nearer) / 8.0);
        let served = times.iter().filter(|&&time| time <= bound).count();
        self.typical > (1.0 + LEAST_STEP) * nearer
            && served as f64 <= MOST_NEARER * times.len() as f64
    }

    /// Whether `sample` has climbed nearly all the way from this plateau to the next.
    pub fn is_left_by(&self, sample: &Sample, further: &Self) -> bool {
        self.climb(sample, further) >= TOP_OF_STEP
    }

    /// The same for a working set that was scattered over the buffer, once one in a single stretch has
    /// left. Scattering blunts a sharp step, whose middle then lies near the size. A stretch that only
    /// crowded some sets leaves the cache half empty, and gets nowhere near that.
    pub fn is_left_by_scattered(&self, sample: &Sample, further: &Self) -> bool {
        let is_sharp = sample.bytes as f64 <= SHARP_STEP * self.last_bytes() as f64;
        self.climb(sample, further) >= if is_sharp { 0.5 } else { TOP_OF_STEP }
    }

    /// Whether `sample` is further from the next plateau than noise can put it.
    pub fn still_serves(&self, sample: &Sample, further: &Self) -> bool {
        self.climb(sample, further) < 1.0 - MOST_NEARER
    }

    fn climb(&self, sample: &Sample, further: &Self) -> f64 {
        (sample.typical - self.typical) / (further.typical - self.typical)
    }
}

pub fn differ(a: f64, b: f64, by: f64) -> bool {
    a.max(b) > (1.0 + by) * a.min(b)
}

/// `samples` ascend in size. The plateaus ascend in latency.
pub fn find(samples: &[Sample]) -> Vec<Plateau> {
    let mut is_flat = vec![false; samples.len()];
    for (first, start) in samples.iter().enumerate() {
        let long_enough = |end: &Sample| end.bytes as f64 >= SHORTEST_PLATEAU * start.bytes as f64;
        let Some(last) = samples.iter().position(long_enough) else { break };
        let stretch = &samples[first..=last];
        if !stretch.iter().any(|a| stretch.iter().any(|b| differ(a.typical, b.typical, FLAT))) {
            is_flat[first..=last].fill(true);
        }
    }
    let flat = Vec::from_iter(samples.iter().zip(is_flat).filter(|pair| pair.1).map(|pair| pair.0));
    let mut plateaus: Vec<Plateau> = Vec::new();
    for alike in flat.chunk_by(|a, b| !differ(a.typical, b.typical, LEAST_STEP)) {
        let plateau = Plateau::of(alike.iter().copied().cloned().collect());
        match plateaus.last_mut() {
            Some(last) if !differ(last.typical, plateau.typical, LEAST_STEP) => {
                *last = Plateau::of([&last.samples[..], &plateau.samples].concat());
            }
            Some(last) if !plateau.lies_behind(last.typical) => {}
            _ => plateaus.push(plateau),
        }
    }
    plateaus
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Working sets from 1 to 4,096 units. `slow` gives the share of loads that take 600 cycles, not 200.
    fn curve(slow: impl Fn(f64) -> f64) -> Vec<Sample> {
        let sample = |size: f64| {
            let time = |nth: u32| if f64::from(nth) < 400.0 * slow(size) { 600.0 } else { 200.0 };
            Sample::new((1000.0 * size) as u64, (0..400).map(time).collect())
        };
        (0..=96).map(|step| sample(2f64.powf(f64::from(step) / 8.0))).collect()
    }

    #[test]
    fn a_shelf_of_hits_and_misses_is_no_level() {
        let shelf = |size| {
            if size <= 16.0 {
                0.0
            } else if size <= 256.0 {
                0.5
            } else {
                1.0
            }
        };
        let found = find(&curve(shelf));
        assert_eq!(Vec::from_iter(found.iter().map(|plateau| plateau.typical)), [200.0, 600.0]);
    }

    #[test]
    fn a_cache_that_keeps_part_of_a_larger_set_is_not_overrated() {
        let found = find(&curve(|size| 1.0 - 64.0 / size));
        assert_eq!(found.len(), 2);
        assert!(found[0].last_bytes() > 64_000);
        assert!((60_000..=64_000).contains(&found[0].least_size(None, found.get(1))));
    }
}

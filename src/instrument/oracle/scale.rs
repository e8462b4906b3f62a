//! From cycles to what was seen. No device is in here.

use std::collections::BTreeMap;

use crate::instrument::evidence::{Lookup, TestResult};
use crate::instrument::stats::{RISK, chance_of_at_least, median, quantile};
use crate::kernel::Variant;
use crate::record::{ControlTimes, Diagnosis, Level};

/// The share of control loads that may fall on the wrong side of the threshold.
const TOLERATED_ERRORS: f64 = 0.02;
/// The least that a further level adds, as a share of a hit. A hit may be delayed by less.
pub const LEAST_PENALTY: f64 = 0.2;
/// The controls vouch for a variant whose misses cost at least this share of theirs.
const LIKE_THE_CONTROLS: f64 = 0.8;

/// One timed load, beside what a hit takes on its line.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Not a number if the dispatch cannot be trusted.
    pub time: f64,
    pub hit_time: f64,
}

impl Load {
    pub fn excess(self) -> f64 {
        self.time - self.hit_time
    }
}

/// The controls' single loads, each as its excess over its own line's hit time.
pub struct Excess {
    pub hits: Vec<f64>,
    /// First loads, which miss under any policy.
    pub cold: Vec<f64>,
    /// The first misses of a dispatch, which may have to wake their memory channel.
    pub waking: Vec<f64>,
    /// Reloads after floods of several sizes. These find the nearer levels behind L2, as conflict misses do.
    pub evicted: Vec<Vec<f64>>,
}

#[derive(Clone, Debug)]
pub struct Scale {
    pub times: ControlTimes,
    /// The variant of the controls, and of the hit times.
    own: Variant,
    /// The excess of sure hits.
    hits: Vec<f64>,
    /// The share of them that was [odd](Self::is_odd).
    disturbed: f64,
    /// Ceilings raised for variants whose misses proved slower than the controls'.
    ceilings: BTreeMap<Variant, f64>,
    /// The excess of the controls' cheaper first loads, and of their cheapest kind of miss.
    cold_miss: f64,
    cheapest_miss: f64,
    /// That of the cheapest kind of miss, for each other variant that has been tried.
    cheapest_misses: BTreeMap<Variant, f64>,
    /// A miss that proved cheaper than the controls'.
    cheap_miss: Option<f64>,
    /// Loads have lain just above the hits run after run, too close to tell what served them.
    has_near_level: bool,
}

fn share(all: &[f64], of: impl Fn(f64) -> bool) -> f64 {
    all.iter().filter(|&&excess| of(excess)).count() as f64 / all.len().max(1) as f64
}

impl Scale {
    /// Sets the threshold halfway to the cheapest kind of miss, and says why it will not do, if so.
    /// `times` holds the controls' medians, the noise and the wander.
    pub fn fit(mut times: ControlTimes, own: Variant, excess: Excess) -> (Self, Option<Diagnosis>) {
        let Excess { hits, cold, waking, evicted } = excess;
        let (band, penalty) = (times.noise_band(), median(&cold));
        if penalty > band {
            let band = band.max(LEAST_PENALTY * times.must_hit);
            // A flood may leave hits among the reloads, and a few of those may be disturbed.
            let missed = evicted.iter().filter(|flood| share(flood, |excess| excess > band) > 0.25);
            let misses = missed
                .map(|flood| Vec::from_iter(flood.iter().copied().filter(|&excess| excess > band)));
            let cheapest =
                misses.map(|misses| quantile(&misses, 0.15)).fold(quantile(&cold, 0.15), f64::min);
            times.margin = cheapest / 2.0;
            // On Hopper, a miss straight after another can take nearly twice as long as a usual one.
            times.ceiling = quantile(&cold, 0.8) + 1.2 * quantile(&cold, 0.15);
            // Slow first misses stay unclear only where disturbed hits take as long.
            let raised = quantile(&waking, 0.75) + cheapest;
            if share(&hits, |hit| hit > times.ceiling && hit <= raised) < TOLERATED_ERRORS / 8.0 {
                times.ceiling = times.ceiling.max(raised);
            }
        }
        let mut scale = Self {
            times,
            own,
            hits,
            disturbed: 0.0,
            ceilings: BTreeMap::new(),
            cold_miss: quantile(&cold, 0.15),
            cheapest_miss: 2.0 * times.margin,
            cheapest_misses: BTreeMap::new(),
            cheap_miss: None,
            has_near_level: false,
        };
        scale.disturbed = share(&scale.hits, |excess| scale.is_odd(excess, own));
        let false_hits = share(&cold, |excess| excess <= times.margin);
        let errors = scale.false_misses(own).max(false_hits / 2.0).max(scale.disturbed / 8.0);
        let failure = if penalty > band {
            (errors > TOLERATED_ERRORS || times.wanders_past(times.margin))
                .then_some(Diagnosis::Noisy)
        } else if times.noise.max(penalty) < 0.1 * times.must_hit {
            Some(Diagnosis::Uncached)
        } else {
            Some(Diagnosis::Noisy)
        };
        (scale, failure)
    }

    /// Keeps what `earlier` has learnt, which the controls cannot see.
    pub fn inherit(&mut self, earlier: &Self) {
        self.ceilings.clone_from(&earlier.ceilings);
        self.cheapest_misses.clone_from(&earlier.cheapest_misses);
        self.has_near_level = earlier.has_near_level;
        if let Some(excess) = earlier.cheap_miss {
            self.admit_cheap_miss(excess);
        }
    }

    /// Whether it is known what misses cost under `variant`.
    pub fn knows_misses(&self, variant: Variant) -> bool {
        variant == self.own || self.cheapest_misses.contains_key(&variant)
    }

    /// Takes the excess of first loads under `variant`. A nearer level spares it what it spares the controls.
    pub fn learn_cold_miss(&mut self, variant: Variant, excess: f64) {
        self.cheapest_misses.insert(variant, excess - (self.cold_miss - self.cheapest_miss));
    }

    /// Whether misses cost so little under `variant` that noise or wander makes hits of them.
    pub fn hides_misses(&self, variant: Variant) -> bool {
        self.cheapest_misses.get(&variant).is_some_and(|&excess| {
            excess < LIKE_THE_CONTROLS * self.cheapest_miss
                && (excess <= self.times.hit_band() || self.times.wanders_past(excess / 2.0))
        })
    }

    fn ceiling(&self, variant: Variant) -> f64 {
        self.ceilings.get(&variant).map_or(self.times.ceiling, |own| own.max(self.times.ceiling))
    }

    /// Whether a load missed. A survey asks this of millions, so it is prepared once and does not branch.
    pub fn judge(&self, variant: Variant) -> impl Fn(Load) -> TestResult + use<> {
        let (margin, ceiling) = (self.times.margin, self.ceiling(variant));
        let is_strict = variant != self.own || self.has_near_level;
        let slowest_hit = self.times.hit_band().max(if is_strict { 0.0 } else { margin / 2.0 });
        move |load| {
            let (excess, is_timed) = (load.excess(), load.time > 0.0);
            let is_miss = excess > margin;
            let is_unclear = !is_timed | (excess > ceiling) | (!is_miss & (excess > slowest_hit));
            [[TestResult::No, TestResult::Yes], [TestResult::Unknown; 2]][usize::from(is_unclear)]
                [usize::from(is_miss)]
        }
    }

    pub fn classify(&self, load: Load, variant: Variant) -> Lookup {
        let ControlTimes { l1_hit, must_hit, wander, .. } = self.times;
        let fast_hit = load.hit_time - wander / 2.0;
        let is_nearer =
            || self.times.separates(l1_hit, must_hit) && load.time < l1_hit.midpoint(fast_hit);
        match self.judge(variant)(load) {
            TestResult::Unknown => Lookup::Unclear,
            TestResult::Yes => Lookup::Miss,
            TestResult::No if is_nearer() => Lookup::Nearer,
            TestResult::No if self.hides_misses(variant) => Lookup::Unclear,
            TestResult::No => Lookup::Hit,
        }
    }

    /// What serves loads whose median is `typical`. No disturbance has made a median slow.
    pub fn level(&self, typical: Load) -> Option<Level> {
        match self.classify(typical, self.own) {
            Lookup::Nearer => Some(Level::L1),
            Lookup::Hit => Some(Level::L2),
            Lookup::Miss | Lookup::Unclear => {
                (typical.excess() > self.times.margin).then_some(Level::Memory)
            }
        }
    }

    pub fn classify_all(&self, loads: &[Load], variant: Variant) -> Vec<Lookup> {
        loads.iter().map(|&load| self.classify(load, variant)).collect()
    }

    /// The same for one dispatch's loads of `lines`. Where wander has carried a line's hits near the threshold,
    /// noise takes some across it, so a miss must also stand clear of the line's hits in this dispatch.
    pub fn classify_laps(&self, lines: &[u64], loads: &[Load], variant: Variant) -> Vec<Lookup> {
        let (margin, mut hits) = (self.times.margin, BTreeMap::<u64, Vec<f64>>::new());
        let laps = || lines.iter().zip(loads);
        for (line, load) in laps().filter(|(_, load)| load.excess() <= margin) {
            hits.entry(*line).or_default().push(load.excess());
        }
        let seen = |(line, load): (_, &Load)| match (self.classify(*load, variant), hits.get(line))
        {
            (Lookup::Miss, Some(hits))
                if self.times.wander > 0.0 && load.excess() - median(hits) <= margin =>
            {
                Lookup::Unclear
            }
            (seen, _) => seen,
        };
        laps().map(seen).collect()
    }

    /// Whether the first of two loads of a line is the slower more often than disturbances, which strike
    /// both alike, and so many `strays` explain. Both are of one dispatch, so the wander drops out.
    pub fn first_loads_lag(&self, pairs: &[Load], strays: f64) -> bool {
        let least = self.times.noise_band().max(LEAST_PENALTY * self.times.must_hit);
        let lags = pairs.chunks_exact(2).map(|pair| pair[0].time - pair[1].time);
        let [first, second] =
            [1.0, -1.0].map(|sign| lags.clone().filter(|lag| sign * lag > least).count() as u64);
        let first = first.saturating_sub((strays * lags.len() as f64) as u64);
        chance_of_at_least(first, first + second, 0.5) < RISK
    }

    /// Slower than any miss that is known.
    pub fn is_slow(&self, excess: f64, variant: Variant) -> bool {
        excess > self.ceiling(variant)
    }

    /// Clearly slower than a hit, and yet under the threshold.
    fn is_between(&self, excess: f64) -> bool {
        excess > self.times.hit_band() && excess <= self.times.margin
    }

    /// Unlike any hit or miss of the controls.
    pub fn is_odd(&self, excess: f64, variant: Variant) -> bool {
        self.is_slow(excess, variant) || self.is_between(excess)
    }

    /// The share of sure hits that were odd.
    pub fn disturbed(&self) -> f64 {
        self.disturbed
    }

    /// The share of odd loads that disturbances can explain.
    pub fn allowance(&self) -> f64 {
        2.0 * self.disturbed + TOLERATED_ERRORS
    }

    /// The share of sure hits that pass for misses.
    pub fn false_misses(&self, variant: Variant) -> f64 {
        share(&self.hits, |excess| excess > self.times.margin && !self.is_slow(excess, variant))
    }

    /// The typical excess of a kind of load, if every run has more of them than disturbances explain.
    fn recurring(&self, runs: &[Vec<Load>], kind: impl Fn(f64) -> bool) -> Option<f64> {
        let runs: Vec<Vec<f64>> =
            runs.iter().map(|run| run.iter().map(|load| load.excess()).collect()).collect();
        runs.iter().all(|run| share(run, &kind) > self.allowance()).then(|| {
            median(&Vec::from_iter(runs.concat().into_iter().filter(|&excess| kind(excess))))
        })
    }

    /// Takes loads that are slow run after run for misses. Returns their excess.
    pub fn learn_slow_miss(&mut self, runs: &[Vec<Load>], variant: Variant) -> Option<f64> {
        let excess = self.recurring(runs, |excess| self.is_slow(excess, variant))?;
        self.ceilings.insert(variant, excess + 2.0 * self.times.margin);
        Some(excess)
    }

    /// Takes loads that lie between hit and miss run after run for misses to a nearer level.
    pub fn learn_cheap_miss(&mut self, runs: &[Vec<Load>], variant: Variant) -> Option<f64> {
        let excess = self.recurring(runs, |excess| self.is_between(excess))?;
        // Another variant's hits may be a little slower than those that were timed.
        let least = if variant == self.own { LEAST_PENALTY } else { 2.0 * LEAST_PENALTY };
        let is_miss = excess > least * self.times.must_hit && self.admit_cheap_miss(excess);
        self.has_near_level |= !is_miss && variant == self.own;
        is_miss.then_some(excess)
    }

    fn admit_cheap_miss(&mut self, excess: f64) -> bool {
        let lowered = excess / 2.0;
        let mistaken = share(&self.hits, |hit| hit > lowered && hit <= self.times.margin);
        let is_safe = mistaken <= TOLERATED_ERRORS && !self.times.wanders_past(lowered);
        if is_safe {
            (self.times.margin, self.cheap_miss) = (self.times.margin.min(lowered), Some(excess));
        }
        is_safe
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEVELS: ControlTimes = ControlTimes {
        empty: 10.0,
        l1_hit: 60.0,
        must_hit: 340.0,
        must_miss: 642.0,
        l3_hit: None,
        noise: 3.0,
        wander: 0.0,
        timers: 0.0,
        margin: 0.0,
        ceiling: 0.0,
    };

    fn around(centre: f64) -> Vec<f64> {
        (0..128).map(|nth| centre + f64::from(nth % 9 - 4)).collect()
    }

    fn fit(evicted: &[f64]) -> Scale {
        let evicted = evicted.iter().map(|&centre| around(centre)).collect();
        let (scale, failure) = Scale::fit(
            LEVELS,
            Variant::PLAIN,
            Excess { hits: around(0.0), cold: around(302.0), waking: around(302.0), evicted },
        );
        assert_eq!(failure, None);
        scale
    }

    fn load(excess: f64) -> Load {
        Load { time: 340.0 + excess, hit_time: 340.0 }
    }

    /// An H100's figures: its other half answers in 140 cycles more, just under half of memory's 302.
    #[test]
    fn a_miss_to_a_nearer_level_is_never_a_hit() {
        let seen = |scale: &Scale| {
            [-280.0, 5.0, 140.0, 302.0].map(|excess| scale.classify(load(excess), Variant::PLAIN))
        };
        assert_eq!(
            seen(&fit(&[140.0, 302.0])),
            [Lookup::Nearer, Lookup::Hit, Lookup::Miss, Lookup::Miss]
        );
        let mut unaware = fit(&[0.0, 302.0]);
        assert_eq!(seen(&unaware)[2], Lookup::Unclear);
        assert_eq!(
            unaware.learn_cheap_miss(&vec![vec![load(140.0), load(302.0)]; 5], Variant::PLAIN),
            Some(140.0)
        );
        assert_eq!(seen(&unaware)[1..3], [Lookup::Hit, Lookup::Miss]);
    }

    /// An MI100's: hits of 236 to 304 cycles, misses from 520, and first misses of up to 1,000.
    #[test]
    fn wandering_hits_and_waking_misses_are_clear() {
        let times = ControlTimes {
            l1_hit: 136.0,
            must_hit: 270.0,
            must_miss: 540.0,
            noise: 0.0,
            wander: 56.0,
            ..LEVELS
        };
        let excess = || Excess {
            hits: [around(0.0), around(0.0), around(48.0)].concat(),
            cold: around(270.0),
            waking: [around(270.0), around(630.0)].concat(),
            evicted: Vec::new(),
        };
        let (scale, failure) = Scale::fit(times, Variant::PLAIN, excess());
        assert_eq!(failure, None);
        for hit_time in [240.0, 304.0] {
            let seen = [136.0, 236.0, 304.0, 520.0, 1000.0]
                .map(|time| scale.classify(Load { time, hit_time }, Variant::PLAIN));
            assert_eq!(
                seen,
                [Lookup::Nearer, Lookup::Hit, Lookup::Hit, Lookup::Miss, Lookup::Miss]
            );
        }
        let too_far = ControlTimes { wander: 150.0, ..times };
        assert_eq!(Scale::fit(too_far, Variant::PLAIN, excess()).1, Some(Diagnosis::Noisy));
    }

    /// An H200's L1: a hit takes 79 cycles in one kernel and 95 in another, and a miss 340.
    #[test]
    fn a_dearer_timer_is_no_level_of_its_own() {
        let times = ControlTimes {
            l1_hit: 79.0,
            must_hit: 79.0,
            must_miss: 342.0,
            noise: 0.0,
            timers: 16.0,
            ..LEVELS
        };
        let evicted = vec![vec![16.0; 128], around(270.0)];
        let excess =
            Excess { hits: vec![0.0; 128], cold: around(263.0), waking: around(263.0), evicted };
        let scale = Scale::fit(times, Variant::PLAIN, excess).0;
        let seen = [79.0, 95.0, 320.0]
            .map(|time| scale.classify(Load { time, hit_time: 79.0 }, Variant::PLAIN));
        assert_eq!(seen, [Lookup::Hit, Lookup::Hit, Lookup::Miss]);
    }

    #[test]
    fn the_slowest_hits_of_a_dispatch_that_wandered_far_are_no_misses() {
        let mut scale = fit(&[]);
        scale.times.wander = 60.0;
        let last =
            |excess: [f64; 4]| scale.classify_laps(&[0; 4], &excess.map(load), Variant::PLAIN)[3];
        assert_eq!(last([110.0, 120.0, 130.0, 165.0]), Lookup::Unclear);
        assert_eq!(last([110.0, 120.0, 130.0, 420.0]), Lookup::Miss);
        assert_eq!(last([250.0, 250.0, 250.0, 240.0]), Lookup::Miss);
    }

    #[test]
    fn a_load_is_a_slow_miss_only_if_it_recurs_and_only_for_its_variant() {
        let (mut scale, streaming) = (fit(&[]), Variant::l2(crate::cache::Target::nvidia()));
        assert_eq!(scale.learn_slow_miss(&[vec![load(900.0)], vec![load(0.0)]], streaming), None);
        assert_eq!(scale.classify(load(900.0), streaming), Lookup::Unclear);
        assert_eq!(scale.learn_slow_miss(&vec![vec![load(900.0)]; 5], streaming), Some(900.0));
        assert_eq!(
            [streaming, Variant::PLAIN].map(|variant| scale.classify(load(900.0), variant)),
            [Lookup::Miss, Lookup::Unclear]
        );
    }
}

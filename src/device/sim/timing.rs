//! How long a simulated load takes, given what it met on its way.

use rand::distr::Bernoulli;
use rand::{Rng, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64Mcg;

use super::index::hashed;
use super::load::{Load, Route};
use super::planted::Planted;
use super::units::Units;
use crate::record::Level;

const SPIKE_CYCLES: f64 = 1000.0;
/// What another job adds to a load that reaches L2, on average.
const QUEUEING_CYCLES: f64 = 300.0;
/// Lines whose traits are kept. They are dear to draw, and most lines are timed again soon.
const KNOWN_LINES: u64 = 1024;

pub struct Timing {
    /// The share of its full clock that the card runs at.
    speed: f64,
    /// What this dispatch multiplies a hit by, and what a miss adds to it.
    pub drift: [f64; 2],
    spikes: Option<Bernoulli>,
    /// Each a line and its traits, at the line's hash.
    known: Box<[(u64, (f64, bool))]>,
}

impl Timing {
    pub fn new(planted: &Planted) -> Self {
        Self {
            speed: 1.0,
            drift: [1.0; 2],
            spikes: Bernoulli::new(planted.latency.spike_rate).ok(),
            known: vec![(u64::MAX, (0.0, false)); KNOWN_LINES as usize].into(),
        }
    }

    pub fn start_dispatch(&mut self, planted: &Planted, dispatch: u32, speed: f64) {
        (self.drift, self.speed) = (planted.drift.factors(dispatch), speed);
    }

    /// What a line adds to every hit and miss, and whether it is far.
    #[inline(always)]
    pub fn traits(&mut self, planted: &Planted, line: u64) -> (f64, bool) {
        let known = &mut self.known[hashed(line, 0, KNOWN_LINES) as usize];
        if known.0 != line {
            let mut traits = Pcg64Mcg::seed_from_u64(line ^ planted.seed.rotate_left(40));
            let spread = planted.latency.line_spread * traits.random_range(-1.0..=1.0);
            *known = (line, (spread, traits.random()));
        }
        known.1
    }

    #[inline(always)]
    pub fn cycles(
        &mut self,
        load: &Load,
        route: &Route,
        planted: &Planted,
        units: &mut Units,
        random: &mut Pcg64Mcg,
    ) -> f64 {
        let (spread, is_far) = self.traits(planted, planted.geometry.line_of(load.address));
        let (latency, [hit_factor, miss_factor]) = (&planted.latency, self.drift);
        let detour = units.detour(planted, u64::from(load.set));
        let mut hit = latency.l2 * hit_factor + spread + detour;
        if planted.other_job {
            hit += QUEUEING_CYCLES * random.sample::<f64, _>(Exp1);
        }
        let base = match load.level {
            Level::L1 if load.in_gl1 => latency.gl1,
            Level::L1 => latency.l1,
            Level::L2 => hit,
            Level::Memory if matches!(load.at_home, Some(true)) => hit + latency.home,
            Level::Memory => {
                hit += if load.at_home.is_some() { latency.home } else { 0.0 };
                let behind = if load.in_l3 { latency.l3 } else { latency.memory };
                let far = if is_far { latency.far_miss } else { 0.0 };
                let cold = if load.wakes_bank { latency.cold_miss } else { 0.0 };
                hit + ((behind - latency.l2 + far) * miss_factor + cold) * self.speed
                    + f64::from(route.operator.slow_miss)
            }
        };
        let jitter = latency.jitter * random.sample::<f64, _>(StandardNormal);
        let spike = if self.spikes.is_some_and(|spikes| random.sample(spikes)) {
            SPIKE_CYCLES
        } else {
            0.0
        };
        let tlb_miss = if load.tlb_miss { latency.tlb_miss } else { 0.0 };
        let walk = if load.walks { latency.page_walk } else { 0.0 };
        // As `round` would, which is a call into the C library.
        ((base + jitter + spike + tlb_miss + walk).max(1.0) + 0.5) as i64 as f64
    }
}

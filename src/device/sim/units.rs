//! Which compute unit a dispatch lands on, and what the way from there to a bank of L2 adds.

use std::f64::consts::PI;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::planted::Planted;

pub struct Units {
    /// Apart from the caches' own, so that planting units moves no page.
    random: Pcg64Mcg,
    pub pinned: Option<u32>,
    pub current: u32,
}

impl Units {
    pub fn new(seed: u64) -> Self {
        Self { random: Pcg64Mcg::seed_from_u64(!seed), pinned: None, current: 0 }
    }

    /// To `wanted`, or else to where a first dispatch lands.
    pub fn pin(&mut self, planted: &Planted, wanted: Option<u32>) -> u32 {
        let landed = self.random.random_range(0..planted.compute_units);
        *self.pinned.insert(wanted.unwrap_or(landed))
    }

    /// Lands on `wanted`, or else on the pinned one.
    pub fn land(&mut self, planted: &Planted, wanted: Option<u32>) {
        let pinned = wanted.or(self.pinned).filter(|_| !planted.ignore_pin);
        self.current = pinned.unwrap_or_else(|| self.random.random_range(0..planted.compute_units));
    }

    /// Cycles that this dispatch's unit is further from `bank` than the usual one.
    pub fn detour(&self, planted: &Planted, bank: usize) -> f64 {
        // Mostly near the ends of its range: a real card's units and channels lie on two sides of the chip.
        let part = |most: f64, bank: u64| {
            let key = planted.seed.rotate_left(48) ^ u64::from(self.current) << 32 ^ bank;
            let draw = || (PI * Pcg64Mcg::seed_from_u64(key).random::<f64>()).cos();
            if most > 0.0 { most * draw() } else { 0.0 }
        };
        part(planted.latency.unit_offset, 0) + part(planted.latency.unit_spread, bank as u64 + 1)
    }
}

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
    /// For each bank, the unit that last used it and the detour from there. Empty unless any is planted.
    detours: Box<[Option<(u32, f64)>]>,
}

impl Units {
    pub fn new(planted: &Planted, seed: u64) -> Self {
        let banks = if has_detours(planted) { planted.geometry.banks as usize } else { 0 };
        let detours = vec![None; banks].into();
        Self { random: Pcg64Mcg::seed_from_u64(!seed), pinned: None, current: 0, detours }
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

    /// Cycles that this dispatch's unit is further from the bank of `set` than the usual one.
    #[inline(always)]
    pub fn detour(&mut self, planted: &Planted, set: u64) -> f64 {
        if !has_detours(planted) {
            return 0.0;
        }
        let bank = planted.bank(set);
        match self.detours[bank] {
            Some((unit, detour)) if unit == self.current => detour,
            _ => {
                let detour = self.draw_detour(planted, bank);
                self.detours[bank] = Some((self.current, detour));
                detour
            }
        }
    }

    fn draw_detour(&self, planted: &Planted, bank: usize) -> f64 {
        // Mostly near the ends of its range: a real card's units and channels lie on two sides of the chip.
        let part = |most: f64, bank: u64| {
            let key = planted.seed.rotate_left(48) ^ u64::from(self.current) << 32 ^ bank;
            let draw = || (PI * Pcg64Mcg::seed_from_u64(key).random::<f64>()).cos();
            if most > 0.0 { most * draw() } else { 0.0 }
        };
        part(planted.latency.unit_offset, 0) + part(planted.latency.unit_spread, bank as u64 + 1)
    }
}

#[inline(always)]
fn has_detours(planted: &Planted) -> bool {
    planted.latency.unit_offset > 0.0 || planted.latency.unit_spread > 0.0
}

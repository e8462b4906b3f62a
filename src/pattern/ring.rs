//! A ring of lines: its visiting order, its laps, and what the model predicts for it.

use std::collections::{BTreeMap, BTreeSet};

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::Program;
use crate::cache::{OneSet, PAGE, Policy};

/// About this many loads, and from 2 to 16 laps, bring a ring to its steady state.
const WARM_LOADS: u32 = 512;
const TRACED_LOADS: u32 = 1024;

/// Offsets in the order in which they are visited. Never empty.
#[derive(Clone, Debug)]
pub struct Ring(Vec<u64>);

impl Ring {
    /// A shuffled order keeps prefetchers from following the ring.
    pub fn shuffled(mut offsets: Vec<u64>, seed: u64) -> Self {
        offsets.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
        Self(offsets)
    }

    pub fn ordered(offsets: Vec<u64>) -> Self {
        Self(offsets)
    }

    pub fn strided(stride: u64, lines: u32, seed: u64) -> Self {
        Self::shuffled((0..u64::from(lines)).map(|line| line * stride).collect(), seed)
    }

    pub fn offsets(&self) -> &[u64] {
        &self.0
    }

    pub fn lines(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn warm_laps(&self) -> u32 {
        (WARM_LOADS / self.lines()).clamp(2, 16)
    }

    /// The fewest whole laps that make `loads` loads.
    pub fn laps_for(&self, loads: u32) -> u32 {
        loads.div_ceil(self.lines())
    }

    pub fn program(&self, laps: u32) -> Program {
        Program::Ring { offsets: self.0.clone(), warm_laps: self.warm_laps(), laps }
    }

    /// Times loads of the steady state singly: whole laps, or the start of one long lap.
    pub fn trace(&self) -> Program {
        let loads =
            (TRACED_LOADS / self.lines() * self.lines()).max(self.lines()).min(TRACED_LOADS);
        let timed = self.0.iter().copied().cycle().take(loads as usize).collect();
        Program::Trace { warm: self.0.clone(), warm_laps: self.warm_laps(), timed }
    }

    /// How many distinct pages the lines lie in.
    pub fn pages(&self) -> usize {
        BTreeSet::from_iter(self.0.iter().map(|offset| offset / PAGE)).len()
    }

    /// The same pages in the same order, with as few lines as that takes, each in a place of its own.
    pub fn one_line_a_page(&self, line: u64) -> Self {
        Self(
            self.0
                .iter()
                .map(|offset| offset / PAGE)
                .map(|page| nth_place(page, page, line))
                .collect(),
        )
    }

    /// A ring over the same pages in the same order, with each line moved to a place of its own.
    pub fn scattered(&self, line: u64) -> Self {
        Self(
            self.0
                .iter()
                .zip(0..)
                .map(|(offset, nth)| nth_place(offset / PAGE, nth, line))
                .collect(),
        )
    }

    /// The share of loads that miss in the steady state, if `set_of` places the offsets. One that it
    /// does not place is taken to hit.
    pub fn predicted_miss_rate(
        &self,
        ways: u32,
        policy: Policy,
        set_of: impl Fn(u64) -> Option<u64>,
    ) -> f64 {
        let mut occupants = BTreeMap::new();
        for set in self.0.iter().copied().filter_map(set_of) {
            *occupants.entry(set).or_insert(0usize) += 1;
        }
        let laps = self.laps_for(2048) as usize;
        let misses_a_lap = |&lines: &usize| {
            let mut set = OneSet::new(ways, policy, 0);
            set.run((0..lines).cycle().take(lines * self.warm_laps() as usize));
            set.run((0..lines).cycle().take(lines * laps)).iter().filter(|&hit| !hit).count() as f64
                / laps as f64
        };
        let overfull = occupants.values().filter(|&&lines| lines > ways as usize);
        overfull.map(misses_a_lap).fold(0.0, |sum, misses| sum + misses) / f64::from(self.lines())
    }
}

/// An odd step through the page's lines changes low and high index bits alike.
fn nth_place(page: u64, nth: u64, line: u64) -> u64 {
    page * PAGE + nth * 37 * line % PAGE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::{Geometry, Mapping};

    fn textbook(offset: u64) -> Option<u64> {
        Some(Mapping::Textbook(MI100).index(offset))
    }

    const MI100: Geometry =
        Geometry { size: 8 << 20, line: 64, banks: 32, ways: 16, interleave: 256 };

    #[test]
    fn the_model_steps_where_a_set_overflows() {
        let geometry = MI100;
        let rate = |stride, lines, policy| {
            Ring::strided(stride, lines, 1).predicted_miss_rate(16, policy, textbook)
        };
        let way = geometry.way_size();
        assert_eq!([16, 17].map(|lines| rate(way, lines, Policy::Lru)), [0.0, 1.0]);
        assert_eq!(
            [32, 33, 34].map(|lines| rate(way / 2, lines, Policy::Lru)),
            [0.0, 17.0 / 33.0, 1.0]
        );
        assert!((0.3..0.7).contains(&rate(way, 17, Policy::BitPlru)));
    }

    #[test]
    fn a_scattered_ring_keeps_its_pages_and_loses_its_conflict() {
        let ring = Ring::strided(PAGE, 64, 1);
        let control = ring.scattered(64);
        assert!(ring.offsets().iter().zip(control.offsets()).all(|(a, b)| a / PAGE == b / PAGE));
        assert_eq!(control.predicted_miss_rate(16, Policy::Lru, textbook), 0.0);
    }
}

//! The census, on a fake that knows the set of each line.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::rounds::{Rounds, Surveyed};
use super::span;
use crate::cache::{Cache, Policy, UNPLACED};
use crate::error::Result;
use crate::instrument::TestResult;
use crate::pattern::GRANULE;
use crate::record::FoundSet;

const SETS: u64 = 24;
const WAYS: u32 = 8;
const SIZE: u64 = SETS * WAYS as u64 * GRANULE;

/// Its lines are granules.
struct Fake {
    cache: Cache,
    /// The share of timed loads that are unclear, and the share that get the wrong answer.
    noise: f64,
    /// What each load counts for, and the count.
    cost: u64,
    loads: u64,
    random: Pcg64Mcg,
}

/// Follows no XOR, and gives a third of the sets twice as many lines as the others.
fn set_of(line: u32) -> u64 {
    Pcg64Mcg::seed_from_u64(line.into()).random_range(0..SETS * 4 / 3) % SETS
}

impl Surveyed for Fake {
    fn misses(&mut self, untimed: Vec<u32>, timed: &[u32], _: u32) -> Result<Vec<TestResult>> {
        self.loads += self.cost * (untimed.len() + timed.len()) as u64;
        untimed.into_iter().for_each(|line| _ = self.cache.access(set_of(line), line.into()));
        let load = |&line: &u32| {
            let is_hit = self.cache.access(set_of(line), line.into());
            match [(); 2].map(|()| self.random.random_bool(self.noise)) {
                [true, _] => TestResult::Unknown,
                [_, is_wrong] if is_hit == is_wrong => TestResult::Yes,
                _ => TestResult::No,
            }
        };
        Ok(timed.iter().map(load).collect())
    }

    fn flush(&mut self, _: u64, _: u64) -> Result<()> {
        (0..SETS).for_each(|set| self.cache.empty(set));
        Ok(())
    }

    fn search(&mut self, _: u64, _: usize) -> Result<Option<FoundSet>> {
        Ok(None)
    }

    fn recalibrate(&mut self) -> Result<()> {
        Ok(())
    }

    fn false_misses(&self) -> f64 {
        self.noise
    }

    fn loads(&mut self) -> u64 {
        self.loads
    }

    fn remedy_for_noise(&mut self) -> String {
        "run again".to_owned()
    }

    fn random(&mut self) -> &mut Pcg64Mcg {
        &mut self.random
    }
}

/// The count of sets, and how many of 768 lines are labelled with their own set; or why there is no count.
fn census(noise: f64, cost: u64, seed: u64) -> Result<(usize, usize), String> {
    let cache = Cache::new(SETS, WAYS, Policy::Lru, seed);
    let mut fake = Fake { cache, noise, cost, loads: 0, random: Pcg64Mcg::seed_from_u64(seed) };
    let rounds = Rounds::new(&mut fake, WAYS, GRANULE, SIZE, 256 * SIZE);
    let found = span::label(rounds, &[], 4 * SIZE, &[]);
    let found = found.map_err(|error| error.to_string())?;
    found.sample?;
    let placed = Vec::from_iter((0..).zip(found.lines.sets).filter(|pair| pair.1 != UNPLACED));
    let pairs = BTreeSet::from_iter(placed.iter().map(|&(line, label)| (label, set_of(line))));
    assert_eq!(pairs.len(), found.members.len(), "labels mix sets, under seed {seed}");
    Ok((found.members.len(), placed.len()))
}

#[test]
fn exact_answers_give_every_line_its_set() {
    (0..5).for_each(|seed| assert_eq!(census(0.0, 1, seed), Ok((24, 768)), "seed {seed}"));
}

#[test]
fn retries_outlast_some_noise_and_much_gives_no_false_count() {
    for seed in 0..5 {
        let (some, much) = (census(0.01, 1, seed), census(0.15, 1, seed));
        assert!(matches!(some, Ok((24, 760..))), "seed {seed}: {some:?}");
        assert!(matches!(much, Ok((24, _)) | Err(_)), "seed {seed}: {much:?}");
    }
}

#[test]
fn a_census_that_runs_out_of_loads_says_so_with_a_remedy() {
    let reason = census(0.0, 100_000, 1).unwrap_err();
    assert!(reason.contains("met its bound") && reason.ends_with("run again"), "{reason}");
}

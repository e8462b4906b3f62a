//! The sorting, on a fake that knows the bank of each set.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::contention::Contention;
use super::sorting;
use crate::cache::LineMap;
use crate::error::Result;

struct Fake {
    bank: fn(usize) -> usize,
    /// The share of dispatches that are slow by chance.
    slow: f64,
    runs: usize,
    random: Pcg64Mcg,
}

impl Contention for Fake {
    fn meets(&mut self, set: usize, others: &[usize], runs: usize) -> Result<bool> {
        self.runs += runs;
        let shares = others.iter().any(|&other| (self.bank)(other) == (self.bank)(set));
        Ok(shares || (0..runs).all(|_| self.random.random_bool(self.slow)))
    }

    fn forget(&mut self) {}

    fn remedy_for_noise(&mut self) -> String {
        "run again".to_owned()
    }

    fn random(&mut self) -> &mut Pcg64Mcg {
        &mut self.random
    }
}

/// The count of banks, if there is one. Its labels must then match the fake's banks one to one.
fn sorted(bank: fn(usize) -> usize, slow: f64, seed: u64) -> Option<u32> {
    sorted_with_runs(512, bank, slow, seed).0
}

/// The same for any `count` of sets, with the runs that were asked for.
fn sorted_with_runs(
    count: usize,
    bank: fn(usize) -> usize,
    slow: f64,
    seed: u64,
) -> (Option<u32>, usize) {
    let sets = Vec::from_iter((0..8 * count).map(|line| (line % count) as u32));
    let map = LineMap { line: 64, sets, banks: vec![None; count] };
    let mut fake = Fake { bank, slow, runs: 0, random: Pcg64Mcg::seed_from_u64(seed) };
    let (banks, labels) =
        sorting::sort(&mut fake, &map.members(8), &vec![true; count], Some(&map)).unwrap();
    let pairs = BTreeSet::from_iter((0..count).map(|set| (labels[set], bank(set))));
    (
        banks.value.inspect(|&banks| assert_eq!(pairs.len(), banks as usize, "seed {seed}")),
        fake.runs,
    )
}

#[test]
fn exact_tests_give_every_set_its_bank_unless_there_is_only_one() {
    assert_eq!(sorted(|set| (set ^ set >> 4) % 32, 0.0, 1), Some(32));
    assert_eq!(sorted(|set| set / 4 % 47, 0.0, 1), Some(47));
    assert_eq!(sorted(|set| if set % 29 == 0 { 2 } else { set % 2 }, 0.0, 1), Some(3));
    assert_eq!(sorted(|_| 0, 0.0, 1), None);
}

#[test]
fn retries_outlast_the_odd_slow_dispatch_and_many_give_no_false_count() {
    for seed in 0..10 {
        assert_eq!(sorted(|set| set / 4 % 12, 0.05, seed), Some(12), "seed {seed}");
        assert!(matches!(sorted(|set| set / 4 % 12, 0.5, seed), None | Some(12)), "seed {seed}");
    }
}

#[test]
fn neighbours_spare_the_second_test_only_where_they_are_always_right() {
    // No flip of a few bits keeps the bank, so each set is sorted by itself.
    let regular = |set| set % 13;
    let with_exceptions = |set| (set + usize::from(set % 97 == 5)) % 13;
    for seed in 0..5 {
        let [spared, retested] =
            [regular, with_exceptions].map(|bank| sorted_with_runs(2048, bank, 0.05, seed));
        assert_eq!([spared.0, retested.0], [Some(13); 2], "seed {seed}");
        assert!(spared.1 + 2 * 2048 < retested.1, "seed {seed}: {spared:?} and {retested:?}");
    }
}

//! The sorting, on a fake that knows the bank of each set.

use std::collections::BTreeSet;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::contention::Contention;
use super::sorting;
use crate::cache::LineMap;
use crate::error::Result;

const SETS: usize = 512;

struct Fake {
    bank: fn(usize) -> usize,
    /// The share of dispatches that are slow by chance.
    slow: f64,
    random: Pcg64Mcg,
}

impl Contention for Fake {
    fn meets(&mut self, set: usize, others: &[usize], runs: usize) -> Result<bool> {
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
    let sets = Vec::from_iter((0..8 * SETS).map(|line| (line % SETS) as u32));
    let map = LineMap { line: 64, sets, banks: vec![None; SETS] };
    let mut fake = Fake { bank, slow, random: Pcg64Mcg::seed_from_u64(seed) };
    let (count, labels) =
        sorting::sort(&mut fake, &map.members(8), &[true; SETS], Some(&map)).unwrap();
    let pairs = BTreeSet::from_iter((0..SETS).map(|set| (labels[set], bank(set))));
    count.value.inspect(|&count| assert_eq!(pairs.len(), count as usize, "seed {seed}"))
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

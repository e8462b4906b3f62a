//! The census, on a fake that knows the set of each line.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::rounds::{Rounds, Surveyed};
use super::{Wanted, span};
use crate::cache::{Cache, PAGE, Policy, UNPLACED};
use crate::error::Result;
use crate::instrument::{TestResult, structure, tampered};
use crate::pattern::{GRANULE, Program, Survey};
use crate::record::FoundSet;

const SETS: u64 = 24;
const WAYS: u32 = 8;
const SIZE: u64 = SETS * WAYS as u64 * GRANULE;

/// Its lines are granules.
struct Fake {
    cache: Cache,
    sets: u64,
    set_of: fn(u32) -> u64,
    /// The share of timed loads that are unclear, and the share that get the wrong answer.
    noise: f64,
    /// What each load counts for, and the count.
    cost: u64,
    loads: u64,
    random: Pcg64Mcg,
}

/// Follows no XOR, and gives a third of the sets twice as many lines as the others.
fn uneven(line: u32) -> u64 {
    Pcg64Mcg::seed_from_u64(line.into()).random_range(0..SETS * 4 / 3) % SETS
}

impl Fake {
    fn new(sets: u64, set_of: fn(u32) -> u64, seed: u64) -> Self {
        let (cache, random) =
            (Cache::new(sets, WAYS, Policy::Lru, seed), Pcg64Mcg::seed_from_u64(seed));
        Self { cache, sets, set_of, noise: 0.0, cost: 1, loads: 0, random }
    }
}

impl Surveyed for Fake {
    fn misses(&mut self, untimed: Vec<u32>, timed: &[u32], _: u32) -> Result<Vec<TestResult>> {
        self.loads += self.cost * (untimed.len() + timed.len()) as u64;
        untimed
            .into_iter()
            .for_each(|line| _ = self.cache.access((self.set_of)(line), line.into()));
        let load = |&line: &u32| {
            let is_hit = self.cache.access((self.set_of)(line), line.into());
            match [(); 2].map(|()| self.random.random_bool(self.noise)) {
                [true, _] => TestResult::Unknown,
                [_, is_wrong] if is_hit == is_wrong => TestResult::Yes,
                _ => TestResult::No,
            }
        };
        Ok(timed.iter().map(load).collect())
    }

    fn flush(&mut self, _: u64, _: u64) -> Result<()> {
        (0..self.sets).for_each(|set| self.cache.empty(set));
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
    let mut fake = Fake { noise, cost, ..Fake::new(SETS, uneven, seed) };
    let rounds = Rounds::new(&mut fake, WAYS, GRANULE, SIZE, 256 * SIZE);
    let found = span::label(rounds, &[], 4 * SIZE, &[]);
    let found = found.map_err(|error| error.to_string())?;
    found.sample?;
    let placed = Vec::from_iter((0..).zip(found.lines.sets).filter(|pair| pair.1 != UNPLACED));
    let pairs = BTreeSet::from_iter(placed.iter().map(|&(line, label)| (label, uneven(line))));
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

/// Of 256 sets.
fn xor(line: u32) -> u64 {
    u64::from(line ^ line >> 8 ^ line >> 13) % 256
}

/// Past the lines from which flips are learnt, one in `ONE_IN` is in a random set instead.
fn xor_but<const ONE_IN: u32>(line: u32) -> u64 {
    let mut random = Pcg64Mcg::seed_from_u64(line.into());
    if line >= 2048 && random.random_ratio(1, ONE_IN) {
        random.random_range(0..256)
    } else {
        xor(line)
    }
}

/// Labels 32,768 lines in 256 sets, starting from one set. Returns how many are misplaced, and the loads made.
fn flipped_census(set_of: fn(u32) -> u64, seed: u64) -> (usize, u64) {
    let (mut fake, lines) = (Fake::new(256, set_of, seed), 1 << 15);
    let first = (0..).filter(|&line| set_of(line) == seed).take(2 * WAYS as usize + 1);
    let first = Vec::from_iter(first.map(|line| u64::from(line) * GRANULE));
    let rounds = Rounds::new(&mut fake, WAYS, GRANULE, 256 * u64::from(WAYS) * GRANULE, 2 * PAGE);
    let found = span::label(rounds, &first, lines * GRANULE, &[]).unwrap();
    assert!(found.sample.is_ok() && found.members.len() == 256, "seed {seed}: {:?}", found.sample);
    assert!(!found.lines.sets.contains(&UNPLACED));
    let mut truths = vec![BTreeMap::<u64, usize>::new(); 256];
    for (line, label) in (0..).zip(found.lines.sets) {
        *truths[label as usize].entry(set_of(line)).or_default() += 1;
    }
    let right: usize = truths.iter().filter_map(|counts| counts.values().max()).sum();
    (lines as usize - right, fake.loads)
}

#[test]
fn flips_save_most_loads_under_an_xor_and_misplace_under_a_thousandth_where_it_has_exceptions() {
    let exceptions = [xor_but::<4000>, xor_but::<700>, xor_but::<150>, xor_but::<20>, xor_but::<1>];
    for seed in 0..2 {
        let [(misplaced, loads), (_, of_no_form)] =
            [xor, xor_but::<1>].map(|set_of| flipped_census(set_of, seed));
        assert!(misplaced == 0 && 4 * loads < of_no_form, "{misplaced}, {loads} of {of_no_form}");
        let misplaced = exceptions.map(|set_of| flipped_census(set_of, seed).0);
        assert!(misplaced.iter().all(|&lines| lines < 32), "seed {seed}: {misplaced:?}");
    }
}

/// As on Hopper, three flips keep sets whole, and a hash of the other bits does the rest.
fn with_three_flips(line: u32) -> u64 {
    Pcg64Mcg::seed_from_u64((line >> 3).into()).random_range(0..256) ^ u64::from(line & 7)
}

/// Those flips hold only in the first 4,096 lines, and in every other such stretch.
fn with_local_flips(line: u32) -> u64 {
    if line & 4096 == 0 { with_three_flips(line) } else { xor_but::<1>(line) }
}

#[test]
fn a_few_flips_halve_the_loads_and_flips_that_hold_only_nearby_misplace_no_line() {
    for seed in 0..3 {
        let [(misplaced, loads), (of_local, _), (_, of_no_form)] =
            [with_three_flips, with_local_flips, xor_but::<1>]
                .map(|set_of| flipped_census(set_of, seed));
        assert_eq!([misplaced, of_local], [0, 0], "seed {seed}");
        assert!(2 * loads < of_no_form, "seed {seed}: {loads} of {of_no_form}");
    }
}

#[test]
fn labels_of_many_waves_that_a_single_lane_refutes_are_taken_again_by_one() {
    // Several waves load other lines than were asked for, so their labels agree only with each other.
    let mut oracle = tampered::oracle("size = '256K', banks = 4", |program, run| match program {
        Program::Survey(survey) if survey.waves > 1 => {
            let moved = |lines: &[u32]| lines.iter().map(|line| line ^ line >> 9 & 0x1e).collect();
            let (untimed, timed) = (moved(&survey.untimed), moved(&survey.timed));
            run(&Program::Survey(Survey { untimed, timed, ..*survey }))
        }
        _ => run(program),
    });
    let oracle = oracle.gpu().unwrap();
    assert!(oracle.independent_waves().unwrap() > 1);
    let structure = structure::ways_and_line(oracle).unwrap();
    let wanted = Wanted { span: 1 << 20, skips_banks: true, further: &[] };
    let map = super::of(oracle, &structure, wanted).unwrap().map;
    assert_eq!((map.waves, map.sets.value, map.labelled), (Some(1), Some(256), 1.0));
}

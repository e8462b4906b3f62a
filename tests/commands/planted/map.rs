//! Drawing caches for `map`, and grading its counts and labels.

use std::collections::HashMap;
use std::fmt::Write;
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::path::Path;

use rand::distr::weighted::WeightedIndex;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::draw::pick;
use super::{Grade, PAGE, Planted};

/// For each key, the value that it goes with most often.
fn majorities<K: Hash + Eq, V: Hash + Eq + Ord>(
    pairs: impl Iterator<Item = (K, V)>,
) -> HashMap<K, V> {
    let mut votes: HashMap<K, HashMap<V, u32>> = HashMap::new();
    pairs.for_each(|(key, value)| *votes.entry(key).or_default().entry(value).or_default() += 1);
    let winner = |votes: HashMap<V, u32>| {
        votes.into_iter().map(|(value, count)| (count, value)).max().unwrap().1
    };
    votes.into_iter().map(|(key, votes)| (key, winner(votes))).collect()
}

/// The pairs that go against the best one-to-one matching of labels and truths.
fn misplaced(pairs: &[(u64, u64)]) -> usize {
    let truths = majorities(pairs.iter().copied());
    let labels = majorities(pairs.iter().map(|&(label, truth)| (truth, label)));
    pairs.iter().filter(|(label, truth)| truths[label] != *truth || labels[truth] != *label).count()
}

impl Planted {
    /// By turns a textbook mapping, an XOR on scattered pages, and a table that follows no formula.
    pub fn to_map(seed: u64, policy: &'static str, set_bits: RangeInclusive<u32>) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let (line, sets) =
            (pick(random, &[64, 64, 128]), 1u64 << random.random_range(set_bits.clone()));
        let ways = pick(random, if policy == "tree-plru" { &[8, 16] } else { &[8, 12, 16, 16] });
        let mut cache =
            Self { line, fetch: line, ways, sets, ..Self::hashed(seed, policy, &(1..=1 << 24)) };
        cache.masks = (seed % 3 == 1).then(|| super::draw::xor_masks(random, sets.ilog2(), line));
        cache.banks = pick(random, &[2, 4, 8, 16, 32]);
        if cache.masks.is_none() && random.random_bool(0.6) {
            cache.banks = pick(random, &[3, 5, 6, 12, 20]);
            let each =
                random.random_range(sets / 2..=sets).max((1 << set_bits.start()) + cache.banks)
                    / cache.banks;
            (cache.sets, cache.scatter_pages) = (each * cache.banks, false);
        }
        if seed % 3 == 2 {
            // Some sets get three times as many lines as others.
            let shares =
                WeightedIndex::new((0..cache.sets).map(|_| random.random_range(1..=3))).unwrap();
            let lines = (8 * cache.size()).next_multiple_of(PAGE) / line;
            cache.table = Some((0..lines).map(|_| random.sample(&shares) as u64).collect());
        }
        cache.troubles.extend((seed % 5 < 2).then(|| "in_order = true".to_owned()));
        cache.reported_size = cache.size() * pick(random, &[2, 2, 2, 1, 4]) / 2;
        cache
    }

    pub(super) fn table_file(&self) -> Option<String> {
        let mut text = "offset,set,bank\n".to_owned();
        for (nth, set) in (0..).zip(self.table.as_ref()?) {
            writeln!(text, "{},{set},{}", nth * self.line, set % self.banks).unwrap();
        }
        Some(text)
    }

    /// In full means exact counts, 99% of the lines labelled, and under 0.1% misplaced.
    pub fn map(&self, folder: &Path, flags: &[&str]) -> Grade {
        let (map, folder) = self.run_in(folder, &[&["map"], flags].concat());
        let mut grade = Grade::default();
        for (name, truth) in [("sets", self.sets), ("banks", self.banks)] {
            match &map[name] {
                answer if answer["status"] != "measured" => {
                    grade.open.push(format!("{name}: {answer}"))
                }
                answer if answer["value"] != truth => grade.wrong.push(format!("{name}: {answer}")),
                _ => {}
            }
        }
        let text = std::fs::read_to_string(folder.path().join("run/map.csv")).unwrap_or_default();
        let cells = |row: &str| Vec::from_iter(row.split(',').map(|cell| cell.parse::<u64>().ok()));
        let rows = Vec::from_iter(text.lines().skip(1).map(cells));
        let placed =
            |column: usize| Vec::from_iter(rows.iter().filter_map(|row| row[0].zip(row[column])));
        let (sets, banks) = (placed(1), placed(2));
        let lines = map["span"].as_u64().unwrap() / self.line;
        if 100 * sets.len().min(banks.len()) < 99 * lines as usize {
            grade.open.push(format!(
                "{} of {lines} lines have a set, and {} a bank",
                sets.len(),
                banks.len()
            ));
        }
        let wrong_banks = banks.chunk_by(|a, b| a.0 / PAGE == b.0 / PAGE).map(|page| {
            misplaced(&Vec::from_iter(
                page.iter().map(|&(offset, label)| (label, self.bank_of(offset))),
            ))
        });
        let wrong = misplaced(&self.beside_true_sets(&sets)).max(wrong_banks.sum());
        if 1000 * wrong > sets.len() {
            grade.wrong.push(format!("{wrong} of {} lines are misplaced", sets.len()));
        }
        grade
    }

    /// Each label with its line's set. Where a page lies is not known, but under an XOR that only
    /// flips the same bits for all its lines, which the labels of earlier pages give away.
    fn beside_true_sets(&self, labelled: &[(u64, u64)]) -> Vec<(u64, u64)> {
        let (mut known, mut pairs) = (HashMap::<u64, u64>::new(), Vec::new());
        for (nth, page) in (1..).zip(labelled.chunk_by(|a, b| a.0 / PAGE == b.0 / PAGE)) {
            let flips = page.iter().filter_map(|&(offset, label)| {
                Some(((), known.get(&label)? ^ self.set_of(offset)))
            });
            let flip = match self.masks {
                Some(_) => majorities(flips).get(&()).copied().unwrap_or(nth << 32),
                None => 0,
            };
            for &(offset, label) in page {
                known.entry(label).or_insert(self.set_of(offset) ^ flip);
                pairs.push((label, self.set_of(offset) ^ flip));
            }
        }
        pairs
    }
}

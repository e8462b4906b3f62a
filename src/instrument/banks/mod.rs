//! Sorting sets into banks. The first set found of each bank stands for it.

mod contention;
mod families;
mod guess;

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::SliceRandom;

use crate::cache::{LineMap, PAGE};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::record::Answer;
use contention::{Contention, MOST_LINES, SURE_RUNS};
use guess::Guesser;

/// Banks that are tried in one dispatch. More would be held back by what they all share.
const BATCH: usize = 8;
const MOST_BANKS: usize = 256;
/// A count from a sample stands after this many sets a bank have shown no new one.
const QUIET_SETS: usize = 16;
/// Chance slows the odd dispatch, so a set gets this many now and as many much later.
const RUNS: usize = SURE_RUNS / 2;
const LEAST_RUNS: u64 = 24;
const CONFIRMING_SETS: usize = 256;
const SAMPLED_LINES: usize = 8192;

struct Banks<'a> {
    contention: Contention<'a>,
    guesser: Option<Guesser<'a>>,
    is_testable: Vec<bool>,
    leaders: Vec<usize>,
    /// The bank of each set.
    of_sets: Vec<Option<u32>>,
}

/// The number of banks, and that of each set of which `members` has `lines` offsets twice over.
/// Without a `map`, only a sample of them gets a bank.
pub fn of_sets(
    oracle: &mut Oracle,
    members: &[Vec<u64>],
    lines: usize,
    line: u64,
    map: Option<&LineMap>,
) -> Result<(Answer<u32>, Vec<Option<u32>>)> {
    oracle.progress.begin("sorting the sets into banks", 0);
    let (of_sets, lines) = (vec![None; members.len()], lines.clamp(1, MOST_LINES));
    let is_testable = Vec::from_iter(members.iter().map(|offsets| offsets.len() >= 2 * lines));
    let first = is_testable.iter().position(|&is| is);
    let contention = first.map(|first| Contention::new(oracle, members, lines, line, first));
    let Some(contention) = contention.transpose()?.flatten() else {
        let reason =
            "reading twice as much of one set takes no longer, so no bank is the bottleneck";
        return Ok((Answer::inconclusive(reason), of_sets));
    };
    let guesser = map.map(|map| Guesser::new(map, members));
    let mut banks = Banks { contention, guesser, is_testable, leaders: Vec::new(), of_sets };
    let families =
        map.map(|map| families::of(&mut banks.contention, map, members, &banks.is_testable));
    Ok((banks.sort(families.transpose()?.unwrap_or_default())?, banks.of_sets))
}

/// The number of banks from single lines, which needs no census, and some offsets in each bank.
pub fn of_lines(oracle: &mut Oracle, line: u64) -> Result<(Answer<u32>, Vec<Vec<u64>>)> {
    let buffer = oracle.buffer();
    let mut offset = |_| oracle.random.random_range(0..buffer / line) * line;
    let offsets = Vec::from_iter((0..SAMPLED_LINES).map(&mut offset));
    let twice = Vec::from_iter(offsets.iter().map(|&offset| vec![offset; 2]));
    let (count, banks) = of_sets(oracle, &twice, 1, line, None)?;
    let mut members = vec![Vec::new(); count.value.unwrap_or(0) as usize];
    for (offset, bank) in offsets.into_iter().zip(banks) {
        bank.iter().for_each(|&bank| members[bank as usize].push(offset));
    }
    Ok((count, members))
}

impl Banks<'_> {
    /// Counts the banks. With `families`, each tried in turn, it gives every set its bank, and otherwise
    /// only a sample.
    fn sort(&mut self, families: Vec<Vec<usize>>) -> Result<Answer<u32>> {
        let (alone, mut doubt) = (Vec::from_iter(0..self.of_sets.len()), String::new());
        for grouped in families.iter().chain([&alone]) {
            match self.sort_families(grouped, !families.is_empty())? {
                Ok(sorted) => {
                    let reason = format!(
                        "lines from {sorted} places fall into {} groups; two of a group slow each other when every compute unit reads them, and two of different groups do not",
                        self.leaders.len()
                    );
                    return Ok(Answer::measured(self.leaders.len() as u32, reason));
                }
                Err(cause) => doubt = cause,
            }
            self.of_sets.fill(None);
            self.leaders.clear();
            self.guesser.iter_mut().for_each(Guesser::forget);
        }
        Ok(Answer::inconclusive(doubt))
    }

    /// `families` names for each set one whose bank it has. Returns how many sets were sorted.
    fn sort_families(&mut self, families: &[usize], all: bool) -> Result<Result<usize, String>> {
        let mut heads = Vec::from_iter(
            (0..families.len()).filter(|&set| families[set] == set && self.is_testable[set]),
        );
        heads.shuffle(&mut self.contention.oracle.random);
        let mut last_new = 0;
        for (nth, &set) in heads.iter().enumerate() {
            let banks = self.leaders.len();
            let is_quiet = nth - last_new > QUIET_SETS * banks.max(2);
            if is_quiet && (banks == 1 || !all && self.are_even()) {
                break;
            } else if banks > MOST_BANKS {
                return Ok(Err(format!(
                    "over {MOST_BANKS} lines do not slow each other, so the timings show no banks"
                )));
            }
            self.place(set, families)?;
            last_new = if self.leaders.len() > banks { nth } else { last_new };
        }
        for set in heads {
            if let Some(leader) = self.of_sets[set].map(|bank| self.leaders[bank as usize])
                && leader != set
                && !self.contention.meets(set, &[leader], RUNS)?
            {
                self.of_sets[set] = Some(self.bank_of(set, SURE_RUNS)? as u32);
            }
        }
        (0..families.len()).for_each(|set| self.of_sets[set] = self.of_sets[families[set]]);
        Ok(if self.leaders.len() == 1 {
            Err("all lines slow each other alike, so there is one bank, or something that all banks share is slower than they are".to_owned())
        } else if !self.hold_afresh()? {
            let remedy = self.contention.oracle.rig().remedy_for_noise();
            Err(format!(
                "lines that slowed each other did not do so again, or others did; {remedy}"
            ))
        } else {
            Ok(self.of_sets.iter().flatten().count())
        })
    }

    /// If not, a still smaller bank may have escaped the sample.
    fn are_even(&self) -> bool {
        let mut sets = vec![0; self.leaders.len()];
        self.of_sets.iter().flatten().for_each(|&bank| sets[bank as usize] += 1);
        let total: usize = sets.iter().sum();
        sets.iter().all(|&own| 2 * own * sets.len() > total)
    }

    /// Tries the bank that the neighbours suggest before it searches.
    fn place(&mut self, set: usize, families: &[usize]) -> Result<()> {
        let bank_of = |other: usize| self.of_sets[families[other]];
        let neighbours = self.guesser.as_ref().map(|guesser| guesser.neighbours(set, bank_of));
        let neighbours = neighbours.unwrap_or_default();
        let guess = self.guesser.as_ref().and_then(|guesser| guesser.guess(&neighbours));
        let bank = match guess {
            Some(bank) if self.contention.meets(set, &[self.leaders[bank]], RUNS)? => bank,
            _ => self.bank_of(set, RUNS)?,
        } as u32;
        self.guesser.iter_mut().for_each(|guesser| guesser.learn(&neighbours, bank));
        self.of_sets[set] = Some(bank);
        Ok(())
    }

    fn bank_of(&mut self, set: usize, runs: usize) -> Result<usize> {
        let leaders = self.leaders.clone();
        for (first, mut batch) in (0..).step_by(BATCH).zip(leaders.chunks(BATCH)) {
            if !self.contention.meets(set, batch, 1)? {
                continue;
            }
            let mut bank = first;
            while batch.len() > 1 {
                let (near, far) = batch.split_at(batch.len() / 2);
                let is_near = self.contention.meets(set, near, 1)?;
                (batch, bank) = if is_near { (near, bank) } else { (far, bank + near.len()) };
            }
            if self.contention.meets(set, batch, runs)? {
                return Ok(bank);
            }
        }
        // A set always meets its twin, unless the rates have drifted since the thresholds were set.
        if let Some(&first) = leaders.first()
            && !self.contention.meets(first, &[first], 1)?
        {
            self.contention.forget();
        }
        for (bank, &leader) in leaders.iter().enumerate() {
            if self.contention.meets(set, &[leader], SURE_RUNS)? {
                return Ok(bank);
            }
        }
        self.leaders.push(set);
        Ok(leaders.len())
    }

    /// Tests other pairs than those that sorted the sets: each bank's first set against a member, all
    /// first sets against each other, and random members against members of their bank and of others.
    fn hold_afresh(&mut self) -> Result<bool> {
        self.contention.forget();
        let mut members = vec![Vec::new(); self.leaders.len()];
        for (set, bank) in self.of_sets.iter().enumerate().filter(|pair| self.is_testable[pair.0]) {
            bank.iter().for_each(|&bank| members[bank as usize].push(set));
        }
        members.iter_mut().for_each(|sets| sets.shuffle(&mut self.contention.oracle.random));
        for (bank, sets) in members.iter().enumerate() {
            for &set in sets.iter().skip(1).take(CONFIRMING_SETS.div_ceil(members.len())) {
                if !self.contention.meets(set, &sets[..1], 1)? {
                    return Ok(false);
                }
            }
            for others in &members[..bank] {
                if self.contention.meets(sets[0], &others[..1], 2 * SURE_RUNS)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// The length that nearly every run of lines in one bank is a multiple of.
pub fn interleave(map: &LineMap) -> Answer<u64> {
    let mut runs = BTreeMap::<u64, u64>::new();
    for page in map.sets.chunks((PAGE / map.line) as usize) {
        let banks = Vec::from_iter(page.iter().map(|&set| *map.banks.get(set as usize)?));
        let page = Vec::from_iter(banks.chunk_by(|a, b| a == b));
        // A run is whole only between two others.
        for three in page.windows(3).filter(|three| three.iter().all(|run| run[0].is_some())) {
            *runs.entry(three[1].len() as u64 * map.line).or_default() += 1;
        }
    }
    let total: u64 = runs.values().sum();
    let fitting =
        |length: u64| runs.iter().filter(|run| run.0 % length == 0).map(|run| run.1).sum::<u64>();
    match runs.keys().rev().find(|&&length| 100 * fitting(length) >= 99 * total) {
        Some(&length) if total >= LEAST_RUNS => Answer::measured(
            length,
            format!(
                "the bank changes after a multiple of {length} B in {} of {total} runs",
                fitting(length)
            ),
        ),
        _ => Answer::inconclusive(
            "too few runs of lines in one bank lie within a page, or they have no common length",
        ),
    }
}

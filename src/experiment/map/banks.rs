//! Sorting sets into banks. The first set found of each bank stands for it.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::SliceRandom;

use super::contention::Contention;
use crate::cache::{LineMap, PAGE, UNPLACED};
use crate::error::Result;
use crate::experiment::oracle::Oracle;
use crate::pattern::GRANULE;
use crate::record::Answer;

/// Banks that are tried in one dispatch. More would be held back by what they all share.
const BATCH: usize = 8;
const MOST_BANKS: usize = 256;
/// A count from a sample stands after this many sets a bank have shown no new one.
const QUIET_SETS: usize = 24;
const NEIGHBOUR_TRIALS: usize = 24;
const CONFIRMING_SETS: usize = 96;
const SAMPLED_LINES: usize = 8192;

struct Banks<'a> {
    contention: Contention<'a>,
    leaders: Vec<usize>,
    /// The bank of each set.
    of_sets: Vec<Option<u32>>,
}

/// The number of banks, and that of each of `classes`. Each class gives `lines` lines twice over.
/// Without a `map`, only a sample of them gets a bank.
pub fn of_classes(
    oracle: &mut Oracle,
    classes: &[Vec<u32>],
    lines: usize,
    line: u64,
    map: Option<&LineMap>,
) -> Result<(Answer<u32>, Vec<Option<u32>>)> {
    oracle.progress.begin("sorting the sets into banks", 0);
    let of_sets = vec![None; classes.len()];
    let Some(contention) = Contention::new(oracle, classes, lines, line)? else {
        let reason =
            "reading twice as much of one set takes no longer, so no bank is the bottleneck";
        return Ok((Answer::inconclusive(reason), of_sets));
    };
    let mut banks = Banks { contention, leaders: Vec::new(), of_sets };
    Ok((banks.sort(map)?, banks.of_sets))
}

/// The number of banks from single lines, which needs no census, and some offsets in each bank.
pub fn of_lines(oracle: &mut Oracle, line: u64) -> Result<(Answer<u32>, Vec<Vec<u64>>)> {
    let buffer = oracle.buffer();
    let mut offset = |_| oracle.random.random_range(0..buffer / line) * line;
    let offsets = Vec::from_iter((0..SAMPLED_LINES).map(&mut offset));
    let classes = Vec::from_iter(offsets.iter().map(|offset| vec![(offset / GRANULE) as u32; 2]));
    let (count, banks) = of_classes(oracle, &classes, 1, line, None)?;
    let mut members = vec![Vec::new(); count.value.unwrap_or(0) as usize];
    for (offset, bank) in offsets.into_iter().zip(banks) {
        bank.iter().for_each(|&bank| members[bank as usize].push(offset));
    }
    Ok((count, members))
}

impl Banks<'_> {
    /// Counts the banks. With a `map` it gives every set its bank, and otherwise only a sample.
    fn sort(&mut self, map: Option<&LineMap>) -> Result<Answer<u32>> {
        let alone = Vec::from_iter(0..self.of_sets.len());
        let linked = map.map(|map| self.linked_by_neighbours(map)).transpose()?;
        let mut doubt = String::new();
        for families in linked.iter().chain([&alone]) {
            match self.sort_families(families, map.is_some())? {
                Ok(sorted) => {
                    let reason = format!(
                        "lines from {sorted} places fall into {} groups; two of a group slow each other when every compute unit reads them, and two of different groups do not",
                        self.leaders.len()
                    );
                    return Ok(Answer::measured(self.leaders.len() as u32, reason));
                }
                Err(cause) => doubt = cause,
            }
            if std::env::var("DUMP").is_ok() {
                eprintln!("{:.2} {doubt}; leaders {}", super::clock(), self.leaders.len());
            } // TEMP
            self.of_sets.fill(None);
            self.leaders.clear();
            if self.contention.oracle.rig().describe().backend.is_gpu()
                && std::env::var("ONCE").is_ok()
            {
                break;
            } // TEMP
        }
        Ok(Answer::inconclusive(doubt))
    }

    /// `families` names for each set one whose bank it has. Returns how many sets were sorted.
    fn sort_families(&mut self, families: &[usize], all: bool) -> Result<Result<usize, String>> {
        let mut heads = Vec::from_iter((0..families.len()).filter(|&set| families[set] == set));
        heads.shuffle(&mut self.contention.oracle.random);
        if std::env::var("DUMP").is_ok() {
            eprintln!("{:.2} families {}", super::clock(), heads.len());
        } // TEMP
        let mut last_new = 0;
        for (nth, set) in heads.into_iter().enumerate() {
            let banks = self.leaders.len();
            let is_quiet = nth - last_new > QUIET_SETS * banks.max(2);
            if is_quiet && banks == 1 {
                break;
            } else if is_quiet && !all && self.are_even() {
                break;
            } else if banks > MOST_BANKS {
                return Ok(Err(format!(
                    "over {MOST_BANKS} lines do not slow each other, so the timings show no banks"
                )));
            }
            self.of_sets[set] = Some(self.bank_of(set)? as u32);
            last_new = if self.leaders.len() > banks { nth } else { last_new };
        }
        (0..families.len()).for_each(|set| self.of_sets[set] = self.of_sets[families[set]]);
        if std::env::var("DUMP").is_ok() {
            let mut n = vec![0; self.leaders.len()];
            self.of_sets.iter().flatten().for_each(|&b| n[b as usize] += 1);
            eprintln!("{:.2} banks {n:?}", super::clock());
        } // TEMP
        Ok(if self.leaders.len() == 1 {
            Err("all lines slow each other alike, so there is one bank, or something that all banks share is slower than they are".to_owned())
        } else if !self.hold_afresh()? {
            Err("lines that slowed each other did not do so again, or others did; end other jobs on the device and run again".to_owned())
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

    fn bank_of(&mut self, set: usize) -> Result<usize> {
        let leaders = self.leaders.clone();
        for (first, mut batch) in (0..).step_by(BATCH).zip(leaders.chunks(BATCH)) {
            if !self.contention.meets(set, batch, 1)? {
                continue;
            }
            let (mut bank, mut is_near) = (first, true);
            while batch.len() > 1 {
                let (near, far) = batch.split_at(batch.len() / 2);
                is_near = self.contention.meets(set, near, 1)?;
                (batch, bank) = if is_near { (near, bank) } else { (far, bank + near.len()) };
            }
            if self.contention.meets(set, batch, 2 - usize::from(is_near))? {
                return Ok(bank);
            }
        }
        // Latencies may have drifted, so a new bank must stand against fresh thresholds, one by one.
        for is_fresh in [false, true] {
            if is_fresh {
                self.contention.forget();
            }
            for (bank, &leader) in leaders.iter().enumerate() {
                if self.contention.meets(set, &[leader], 3)? {
                    return Ok(bank);
                }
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
        for (set, bank) in self.of_sets.iter().enumerate() {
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
                if self.contention.meets(sets[0], &others[..1], 3)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Sets whose lines lie side by side in a block that goes to one bank need only one test.
    fn linked_by_neighbours(&mut self, map: &LineMap) -> Result<Vec<usize>> {
        let mut block = 1;
        while 2 * block as u64 * map.line <= PAGE.min(map.span() / 8)
            && self.halves_meet(map, 2 * block)?
        {
            block *= 2;
        }
        if std::env::var("DUMP").is_ok() {
            eprintln!("{:.2} block {block}", super::clock());
        } // TEMP
        let mut heads = Vec::from_iter(0..self.of_sets.len());
        fn head(heads: &mut [usize], mut set: usize) -> usize {
            while heads[set] != set {
                heads[set] = heads[heads[set]];
                set = heads[set];
            }
            set
        }
        for lines in map.sets.chunks(block) {
            for pair in lines.windows(2).filter(|pair| !pair.contains(&UNPLACED)) {
                let [a, b] = [0, 1].map(|nth| head(&mut heads, pair[nth] as usize));
                heads[a.max(b)] = a.min(b);
            }
        }
        Ok((0..heads.len()).map(|set| head(&mut heads, set)).collect())
    }

    /// Whether the two halves of aligned blocks of `block` lines always share a bank.
    fn halves_meet(&mut self, map: &LineMap, block: usize) -> Result<bool> {
        for _ in 0..NEIGHBOUR_TRIALS {
            let first =
                block * self.contention.oracle.random.random_range(0..map.sets.len() / block);
            let [a, b] = [first, first + block / 2].map(|line| map.sets[line]);
            if a != UNPLACED
                && b != UNPLACED
                && !self.contention.meets(a as usize, &[b as usize], 2)?
            {
                return Ok(false);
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
        Some(&length) if total >= NEIGHBOUR_TRIALS as u64 => Answer::measured(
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

//! Sorting sets into banks. The first set found of each bank stands for it. No device is in here.

use rand::seq::SliceRandom;

use super::contention::Contention;
use super::families;
use super::guess::Guesser;
use crate::cache::{LineMap, PAGE};
use crate::error::Result;
use crate::record::Answer;

/// Banks that are tried in one dispatch. More would be held back by what they all share.
const BATCH: usize = 8;
const MOST_BANKS: usize = 256;
/// A count from a sample stands after this many sets a bank have shown no new one.
const QUIET_SETS: usize = 16;
/// On an H200, about one dispatch in twenty is slow by chance.
const SURE_RUNS: usize = 4;
/// Chance slows the odd dispatch, so a set gets this many now and as many much later.
const RUNS: usize = SURE_RUNS / 2;
/// With fewer, guesses may all be right by luck.
const TELLING_HEADS: usize = 500;
/// After so many first guesses in a row were right, one run confirms the next.
const STREAK: usize = 32;
/// Banks that are tried singly, the likeliest first, before all are searched.
const GUESSES: usize = 2;
const CONFIRMING_SETS: usize = 256;

struct Banks<'a> {
    contention: &'a mut dyn Contention,
    guesser: Guesser<'a>,
    is_testable: &'a [bool],
    /// The set that stands for each bank.
    leaders: Vec<usize>,
    /// The bank of each set.
    of_sets: Vec<Option<u32>>,
    /// First guesses in a row that were right.
    good_guesses: usize,
}

/// Counts the banks. With a `map` it gives every set its bank, and otherwise only a sample.
pub fn sort(
    contention: &mut dyn Contention,
    members: &[Vec<u64>],
    is_testable: &[bool],
    map: Option<&LineMap>,
) -> Result<(Answer<u32>, Vec<Option<u32>>)> {
    let mut groupings = match map {
        Some(map) => families::of(contention, map, members, is_testable)?,
        None => Vec::new(),
    };
    // The last resort is a test for every set.
    groupings.push(Vec::from_iter(0..members.len()));
    let (no_map, mut doubt) = (LineMap { line: PAGE, ..LineMap::default() }, String::new());
    for families in groupings {
        let guesser = Guesser::new(map.unwrap_or(&no_map), members);
        let of_sets = vec![None; members.len()];
        let mut banks = Banks {
            contention,
            guesser,
            is_testable,
            leaders: Vec::new(),
            of_sets,
            good_guesses: 0,
        };
        match banks.sort_families(&families, map.is_some())? {
            Ok(sorted) => {
                let count = banks.leaders.len() as u32;
                let reason = format!(
                    "lines from {sorted} places fall into {count} groups; two of a group slow each other when every compute unit reads them, and two of different groups do not"
                );
                return Ok((Answer::measured(count, reason), banks.of_sets));
            }
            Err(cause) => doubt = cause,
        }
    }
    Ok((Answer::inconclusive(doubt), vec![None; members.len()]))
}

impl Banks<'_> {
    /// `families` names for each set one whose bank it has. Returns how many sets were sorted.
    fn sort_families(&mut self, families: &[usize], all: bool) -> Result<Result<usize, String>> {
        let mut heads = Vec::from_iter(
            (0..families.len()).filter(|&set| families[set] == set && self.is_testable[set]),
        );
        heads.shuffle(self.contention.random());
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
        self.retest(&heads, families)?;
        (0..families.len()).for_each(|set| self.of_sets[set] = self.of_sets[families[set]]);
        Ok(if self.leaders.len() == 1 {
            Err("all lines slow each other alike, so there is one bank, or something that all banks share is slower than they are".to_owned())
        } else if !self.hold_afresh()? {
            let remedy = self.contention.remedy_for_noise();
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

    fn neighbours(&self, set: usize, families: &[usize]) -> Vec<(u32, u32)> {
        self.guesser.neighbours(set, |other| self.of_sets[families[other]])
    }

    /// Tries the banks that the neighbours suggest before it searches.
    fn place(&mut self, set: usize, families: &[usize]) -> Result<()> {
        let (neighbours, mut guessed) = (self.neighbours(set, families), None);
        let guesses = self.guesser.guesses(&neighbours);
        for &bank in guesses.iter().take(GUESSES) {
            let runs = if bank == guesses[0] && self.good_guesses > STREAK { 1 } else { RUNS };
            if self.contention.meets(set, &[self.leaders[bank]], runs)? {
                guessed = Some(bank);
                break;
            }
        }
        let bank = guessed.map_or_else(|| self.bank_of(set, RUNS), Ok)?;
        self.good_guesses = if guesses.first() == Some(&bank) { self.good_guesses + 1 } else { 0 };
        self.guesser.learn(&neighbours, bank as u32);
        self.of_sets[set] = Some(bank as u32);
        Ok(())
    }

    /// Chance may have misplaced any of `heads`. If the neighbours prove right wherever they object,
    /// they have been a second test of the others.
    fn retest(&mut self, heads: &[usize], families: &[usize]) -> Result<()> {
        let (mut borne_out, mut guesses_hold) = (Vec::new(), heads.len() >= TELLING_HEADS);
        for &set in heads {
            let guesses =
                guesses_hold.then(|| self.guesser.guesses(&self.neighbours(set, families)));
            let guess = guesses.and_then(|banks| Some(*banks.first()? as u32));
            if guess.is_some() && guess == self.of_sets[set] {
                borne_out.push(set);
            } else {
                self.test_again(set)?;
                guesses_hold &= guess == self.of_sets[set];
            }
        }
        borne_out.into_iter().filter(|_| !guesses_hold).try_for_each(|set| self.test_again(set))
    }

    fn test_again(&mut self, set: usize) -> Result<()> {
        if let Some(leader) = self.of_sets[set].map(|bank| self.leaders[bank as usize])
            && leader != set
            && !self.contention.meets(set, &[leader], RUNS)?
        {
            self.of_sets[set] = Some(self.bank_of(set, SURE_RUNS)? as u32);
        }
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
        members.iter_mut().for_each(|sets| sets.shuffle(self.contention.random()));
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

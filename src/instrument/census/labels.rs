//! Which set a line belongs to. A round evicts every set whose number has one value in one digit,
//! so a line must be lost in exactly one round of each digit, and these spell its set.

use fnv::FnvHashMap;
use rand::seq::SliceRandom;

use super::lists::{among, kept};
use super::rounds::Rounds;
use crate::error::Result;
use crate::instrument::evidence::TestResult;

/// Bits in a digit. Two cost as many rounds as one, and half the evictors.
const BITS: u32 = 2;
const VALUES: u32 = 1 << BITS;
/// Tries at a line that is lost in several rounds.
const DOUBTFUL_TRIES: usize = 8;

/// The lowest digit is the sum of the others, so that one false digit spells no number.
fn code(number: u32) -> u32 {
    let sum: u32 = (0..u32::BITS / BITS).map(|digit| number >> (BITS * digit)).sum();
    (number << BITS) | (sum % VALUES)
}

/// The code of each set, from the set of each number.
fn codes(sets: &[u32]) -> Vec<u32> {
    let mut codes = vec![0; sets.len()];
    (0..).zip(sets).for_each(|(number, &set)| codes[set as usize] = code(number));
    codes
}

/// The value whose round lost the line, if no other can have.
fn digit(rounds: impl Iterator<Item = TestResult>) -> Option<u32> {
    let (mut lost, mut unclear) = (0u32, 0u32);
    for (value, round) in rounds.enumerate() {
        lost |= u32::from(round.is_yes()) << value;
        unclear |= u32::from(!round.is_no()) << value;
    }
    let values = if lost == 0 { unclear } else { lost };
    values.is_power_of_two().then(|| values.ilog2())
}

/// Every member of every eviction set.
pub struct Evictors {
    /// Ascending.
    lines: Vec<u32>,
    /// For each line, its set and its place there.
    places: Vec<(u32, u32)>,
    sets: usize,
}

impl Evictors {
    pub fn of(sets: &[Vec<u32>]) -> Self {
        let (mut keys, mut unsorted) = (Vec::new(), Vec::new());
        for (set, lines) in (0..).zip(sets) {
            let numbered = (keys.len() as u64..).zip(lines);
            keys.extend(numbered.map(|(nth, &line)| u64::from(line) << 32 | nth));
            unsorted.extend((0..lines.len() as u32).map(|place| (set, place)));
        }
        // Plain words sort much faster than tuples do.
        keys.sort_unstable();
        let member = |key: u64| ((key >> 32) as u32, unsorted[key as u32 as usize]);
        let (lines, places) = keys.into_iter().map(member).unzip();
        Self { lines, places, sets: sets.len() }
    }

    pub fn sets(&self) -> usize {
        self.sets
    }

    /// The set of `line`, if it is a member of one.
    pub fn set_of(&self, line: u32) -> Option<u32> {
        Some(self.places[self.lines.binary_search(&line).ok()?].0)
    }

    /// For each stretch of `lines`, and each of the lowest `digits` digits, tells `seen` what every
    /// round lost. `seen` also gets the set of each number.
    ///
    /// The sets are numbered anew each time. On Hopper, evicting several neighbours of a set can
    /// lose a line of it too, and a second try must not meet the same ones.
    fn run(
        &self,
        rounds: &mut Rounds,
        lines: &[u32],
        digits: u32,
        mut seen: impl FnMut(&[u32], &[Vec<Vec<TestResult>>], &[u32]),
    ) -> Result<()> {
        let mut sets = Vec::from_iter(0..self.sets as u32);
        sets.shuffle(rounds.cache.random());
        let (codes, mut by_value) = (codes(&sets), Vec::new());
        for stretch in lines.chunks(rounds.stretch_for(self.sets)) {
            for targets in rounds.uncrowded(stretch.into())? {
                let (evictors, mut lost) =
                    (self.beside(&targets, rounds.evictors_a_set(), &codes), Vec::new());
                by_value.resize(VALUES as usize * evictors.len(), 0);
                for shift in (0..digits).map(|digit| BITS * digit) {
                    // This loop is most of the host's work, and takes twice as long with `push`.
                    let mut counts = [0; VALUES as usize];
                    for &(line, code) in &evictors {
                        let value = ((code >> shift) % VALUES) as usize;
                        by_value[value * evictors.len() + counts[value]] = line;
                        counts[value] += 1;
                    }
                    let of_value = |value| &by_value[value * evictors.len()..][..counts[value]];
                    let each =
                        (0..counts.len()).map(|value| rounds.lost(of_value(value), &targets));
                    lost.push(each.collect::<Result<_>>()?);
                }
                seen(&targets, &lost, &sets);
            }
        }
        Ok(())
    }

    /// So many lines of `each` set, none of them a target, each with its code.
    fn beside(&self, targets: &[u32], each: usize, codes: &[u32]) -> Vec<(u32, u32)> {
        let is_target = among(&self.lines, targets);
        let members = || self.lines.iter().zip(&self.places).zip(&is_target);
        let mut enough = vec![each as u32; self.sets];
        for ((_, &(set, place)), _) in members().filter(|member| *member.1) {
            enough[set as usize] += u32::from(place < enough[set as usize]);
        }
        let is_taken = members()
            .map(|((_, &(set, place)), &is_target)| !is_target & (place < enough[set as usize]));
        let coded = members().map(|((&line, &(set, _)), _)| (line, codes[set as usize]));
        kept(&Vec::from_iter(coded), is_taken)
    }

    /// Tells `found` the set of each line that has one. Returns the other lines.
    pub fn place(
        &self,
        rounds: &mut Rounds,
        lines: &[u32],
        mut found: impl FnMut(u32, u32),
    ) -> Result<Vec<u32>> {
        let (bits, mut others) = (self.sets.max(2).next_power_of_two().ilog2(), Vec::new());
        self.run(rounds, lines, bits.div_ceil(BITS) + 1, |targets, lost, sets| {
            for (nth, &line) in targets.iter().enumerate() {
                let spelt = lost.iter().rev().try_fold(0, |code, rounds| {
                    Some(code << BITS | digit(rounds.iter().map(|lost| lost[nth]))?)
                });
                let number = spelt.filter(|&spelt| spelt == code(spelt >> BITS));
                match number.and_then(|code| sets.get((code >> BITS) as usize)) {
                    Some(&set) => found(line, set),
                    None => others.push(line),
                }
            }
        })?;
        Ok(others)
    }

    /// Tests one digit of the set that `guess` gives for each line. Returns the lines for which it is
    /// another, and those for which it is unclear.
    pub fn test(
        &self,
        rounds: &mut Rounds,
        lines: &[u32],
        guess: impl Fn(u32) -> u32,
    ) -> Result<[Vec<u32>; 2]> {
        let (mut refuted, mut unclear) = (Vec::new(), Vec::new());
        // Each run numbers the sets anew, so that no mistake passes in all.
        for stretch in lines.chunks(rounds.stretch_for(self.sets)) {
            self.run(rounds, stretch, 1, |targets, lost, sets| {
                let codes = codes(sets);
                for (nth, &line) in targets.iter().enumerate() {
                    match digit(lost[0].iter().map(|lost| lost[nth])) {
                        Some(digit) if digit == codes[guess(line) as usize] % VALUES => {}
                        Some(_) => refuted.push(line),
                        None => unclear.push(line),
                    }
                }
            })?;
        }
        Ok([refuted, unclear])
    }

    /// The lines, ascending, that no eviction set is seen to evict: they outlive every round so many `times`.
    pub fn unmatched(
        &self,
        rounds: &mut Rounds,
        mut lines: Vec<u32>,
        times: u32,
    ) -> Result<Vec<u32>> {
        let (mut unmatched, mut survivals) = (Vec::new(), FnvHashMap::<u32, u32>::default());
        for _ in (0..DOUBTFUL_TRIES).take_while(|_| self.sets > 0) {
            let mut doubtful = Vec::new();
            self.run(rounds, &lines, 1, |targets, lost, _| {
                for (nth, &line) in targets.iter().enumerate() {
                    let rounds = lost[0].iter().map(|lost| lost[nth]);
                    if rounds.clone().all(TestResult::is_no)
                        && *survivals.entry(line).and_modify(|count| *count += 1).or_insert(1)
                            == times
                    {
                        unmatched.push(line);
                    } else if digit(rounds).is_none() {
                        doubtful.push(line);
                    }
                }
            })?;
            lines = doubtful;
        }
        unmatched.append(&mut lines);
        // An eviction set may have too few lines to evict one of its own. A missing set has other lines.
        unmatched.retain(|line| self.lines.binary_search(line).is_err());
        unmatched.sort_unstable();
        Ok(unmatched)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TestResult::{No, Unknown, Yes};

    #[test]
    fn a_digit_needs_exactly_one_round_that_can_have_lost_the_line() {
        assert_eq!(digit([No, Unknown, Yes, No].into_iter()), Some(2));
        assert_eq!(digit([No, Unknown, No, No].into_iter()), Some(1));
        for rounds in [[No; 4], [Yes, No, Yes, No], [Unknown, No, No, Unknown]] {
            assert_eq!(digit(rounds.into_iter()), None);
        }
    }

    #[test]
    fn one_false_digit_spells_no_set() {
        for (set, shift, flip) in (0..4096).map(|nth| (nth * 5, nth % 8 * BITS, 1 + nth % 3)) {
            let spelt = code(set) ^ (flip << shift);
            assert_ne!(spelt, code(spelt >> BITS));
        }
    }
}

//! Which class a line belongs to. A round evicts every class whose number has one value in one digit,
//! so a line must be lost in exactly one round of each digit, and these spell its class.

use fnv::FnvHashSet;

use super::rounds::Rounds;
use crate::error::Result;
use crate::experiment::evidence::Truth;

/// Bits in a digit. Two cost as many rounds as one, and half the evictors.
const BITS: u32 = 2;
const VALUES: u32 = 1 << BITS;

/// The lowest digit is the sum of the others, so that one false digit spells no class.
fn code(class: u32) -> u32 {
    let sum: u32 = (0..u32::BITS / BITS).map(|digit| class >> (BITS * digit)).sum();
    (class << BITS) | (sum % VALUES)
}

/// The value whose round lost the line, if no other can have.
fn digit(rounds: [Truth; VALUES as usize]) -> Option<u32> {
    let only = |kind| {
        let mut values = (0..VALUES).filter(|&value| rounds[value as usize] == kind);
        (values.next(), values.next())
    };
    match (only(Truth::Yes), only(Truth::Unknown)) {
        ((Some(value), None), _) | ((None, _), (Some(value), None)) => Some(value),
        _ => None,
    }
}

/// The lowest `digits` digits of the code of each of the `witnesses`, which leave each other in the cache.
fn spell(
    rounds: &mut Rounds,
    classes: &[Vec<u32>],
    witnesses: &[u32],
    digits: u32,
) -> Result<Vec<Option<u32>>> {
    let (is_witness, enough) =
        (FnvHashSet::from_iter(witnesses), rounds.ways + rounds.ways.div_ceil(4));
    let mut evictors = Vec::new();
    for (lines, code) in classes.iter().zip((0..).map(code)) {
        let others = lines.iter().filter(|line| !is_witness.contains(line));
        evictors.extend(others.take(enough).map(|&line| (line, code)));
    }
    evictors.sort_unstable();
    let mut codes = vec![Some(0); witnesses.len()];
    for shift in (0..digits).map(|digit| BITS * digit) {
        let mut lost = Vec::new();
        for value in 0..VALUES {
            let chosen = evictors.iter().filter(|(_, code)| (code >> shift) % VALUES == value);
            lost.push(rounds.lost(&Vec::from_iter(chosen.map(|pair| pair.0)), witnesses)?);
        }
        for (nth, code) in codes.iter_mut().enumerate() {
            let value = digit(std::array::from_fn(|value| lost[value][nth]));
            *code = code.zip(value).map(|(code, value)| code | value << shift);
        }
    }
    Ok(codes)
}

/// Calls `found` with each line and its class, or none. `digits` limits the rounds, and with one
/// digit a class is merely some class.
fn each_stretch(
    rounds: &mut Rounds,
    classes: &[Vec<u32>],
    lines: &[u32],
    digits: u32,
    mut found: impl FnMut(u32, Option<u32>),
) -> Result<()> {
    for stretch in lines.chunks(rounds.stretch_for(classes.len())) {
        for witnesses in rounds.uncrowded(stretch.into())? {
            let codes = spell(rounds, classes, &witnesses, digits)?;
            witnesses.into_iter().zip(codes).for_each(|(line, code)| found(line, code));
        }
    }
    Ok(())
}

/// Tells `found` the class of each line that has one. Returns the other lines.
pub fn place(
    rounds: &mut Rounds,
    classes: &[Vec<u32>],
    lines: &[u32],
    mut found: impl FnMut(u32, u32),
) -> Result<Vec<u32>> {
    let (digits, mut others) = (classes.len().max(2).next_power_of_two().ilog2(), Vec::new());
    each_stretch(rounds, classes, lines, digits.div_ceil(BITS) + 1, |line, spelt| {
        let class = spelt.filter(|&spelt| spelt == code(spelt >> BITS)).map(|code| code >> BITS);
        match class.filter(|&class| (class as usize) < classes.len()) {
            Some(class) => found(line, class),
            None => others.push(line),
        }
    })?;
    Ok(others)
}

/// The lines, ascending, that no class is seen to evict.
pub fn strangers(
    rounds: &mut Rounds,
    classes: &[Vec<u32>],
    mut lines: Vec<u32>,
) -> Result<Vec<u32>> {
    // A stranger stays one, while those that noise made thin out with each try.
    let mut idle_tries = 0;
    while !classes.is_empty() && !lines.is_empty() && idle_tries < 2 {
        let mut others = Vec::new();
        each_stretch(rounds, classes, &lines, 1, |line, digit| {
            others.extend(digit.is_none().then_some(line));
        })?;
        idle_tries += u32::from(4 * others.len() > 3 * lines.len());
        lines = others;
    }
    lines.sort_unstable();
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::*;
    use Truth::{No, Unknown, Yes};

    #[test]
    fn a_digit_needs_exactly_one_round_that_can_have_lost_the_line() {
        assert_eq!(digit([No, Unknown, Yes, No]), Some(2));
        assert_eq!(digit([No, Unknown, No, No]), Some(1));
        for rounds in [[No; 4], [Yes, No, Yes, No], [Unknown, No, No, Unknown]] {
            assert_eq!(digit(rounds), None);
        }
    }

    #[test]
    fn one_false_digit_spells_no_class() {
        for (class, shift, flip) in (0..4096).map(|nth| (nth * 5, nth % 8 * BITS, 1 + nth % 3)) {
            let spelt = code(class) ^ (flip << shift);
            assert_ne!(spelt, code(spelt >> BITS));
        }
    }
}

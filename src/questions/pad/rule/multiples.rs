//! Which numbers account for the slow pitches.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::instrument::race::CLEAR;

/// So many pitches are not all slow by chance.
const MANY: usize = 4;

/// Those of `factors` that have only slow multiples, the one with the most of them first. Each next
/// one has the most of those that are left. `gains` has each pitch, with its gain if it is slow.
pub fn cover(gains: &[(u64, Option<f64>)], factors: &BTreeSet<u64>) -> Vec<u64> {
    let multiples = |factor: u64| gains.iter().filter(move |(pitch, _)| pitch % factor == 0);
    let is_sound = |&factor: &u64| {
        let least = if multiples(factor).count() >= MANY { 1.0 } else { CLEAR };
        multiples(factor).all(|(_, gain)| gain.is_some_and(|gain| gain > least))
    };
    let sound = Vec::from_iter(factors.iter().copied().filter(is_sound));
    let mut chosen: Vec<u64> = Vec::new();
    loop {
        let is_left = |pitch: u64| chosen.iter().all(|number| !pitch.is_multiple_of(*number));
        let left = |factor: u64| multiples(factor).filter(|(pitch, _)| is_left(*pitch)).count();
        match sound.iter().copied().max_by_key(|&factor| (left(factor), Reverse(factor))) {
            // One pitch is no pattern.
            Some(factor) if left(factor) > 1 => chosen.push(factor),
            _ => return chosen,
        }
    }
}

/// Whether `pad` takes some multiples of `number` to multiples of `slow`, but none of those that are `tried`.
pub fn lands_unseen(
    number: u64,
    pad: u64,
    slow: u64,
    mut tried: impl Iterator<Item = u64>,
) -> bool {
    let lands = |pitch: u64| (pitch + pad).is_multiple_of(slow);
    !tried.any(lands) && (0..slow).any(|nth| lands(nth * number))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cover_of(gain: impl Fn(u64) -> Option<f64>) -> Vec<u64> {
        let pitches = (1..=40).map(|nth| 256 * nth);
        let gains = Vec::from_iter(pitches.clone().map(|pitch| (pitch, gain(pitch))));
        cover(&gains, &pitches.collect())
    }

    #[test]
    fn each_prime_of_the_banks_gets_its_number() {
        let of_24_banks = |pitch| (pitch % 512 == 0 || pitch % 768 == 0).then_some(2.0);
        assert_eq!(cover_of(of_24_banks), [512, 768]);
        assert_eq!(cover_of(|pitch| (pitch % 1792 == 0).then_some(7.0)), [1792]);
    }

    #[test]
    fn a_pad_may_lead_to_a_slow_number_only_beyond_the_multiples_that_are_tried() {
        let lands = |pad, tried| lands_unseen(16384, pad, 224, (1..=tried).map(|nth| nth * 16384));
        // 5 × 16,384 + 64 is 366 × 224.
        assert_eq!([lands(64, 4), lands(64, 5), lands(16, 4)], [true, false, false]);
    }

    #[test]
    fn one_good_multiple_refutes_a_number() {
        let but_one = |pitch| (pitch % 2048 == 0 && pitch != 6144).then_some(2.0);
        assert_eq!(cover_of(but_one), [4096]);
    }

    #[test]
    fn small_gains_make_a_rule_only_if_there_are_many() {
        assert_eq!(cover_of(|pitch| (pitch % 2048 == 0).then_some(1.08)), [2048]);
        assert!(cover_of(|pitch| (pitch % 4096 == 0).then_some(1.08)).is_empty());
        assert!(cover_of(|pitch| (pitch == 8192).then_some(4.0)).is_empty());
    }
}

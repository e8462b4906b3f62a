//! A rule comes of a few multiples, and speaks of all. So it is tried on others.

use super::search::{self, Tried};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::race::{self, AS_GOOD, duel};
use crate::questions::pad::matrix::Matrix;
use crate::record::Rule;

/// Of each number, in a row. They take every remainder by each number up to this.
const MULTIPLES: usize = 16;

/// The first that hold a row.
pub fn multiples(matrix: &Matrix, number: u64) -> impl Iterator<Item = u64> + use<> {
    (matrix.shape.width.div_ceil(number)..).take(MULTIPLES).map(move |nth| nth * number)
}

/// A multiple that is not among `all` and that `rule` does not cure, raced with all its pads.
pub fn exception(
    oracle: &mut Oracle,
    matrix: &Matrix,
    rule: &Rule,
    all: &[Tried],
) -> Result<Option<Tried>> {
    let longest = search::longest(oracle, matrix);
    for number in rule.numbers() {
        let is_new = |pitch: &u64| all.iter().all(|tried| tried.pitch != *pitch);
        for pitch in multiples(matrix, number).filter(is_new) {
            // The rule says to add its pad again if that gives another multiple.
            let padded = (pitch..=longest).step_by(rule.pad as usize);
            let mut padded = padded.filter(|own| rule.numbers().all(|number| own % number != 0));
            let Some(padded) = padded.next() else { continue };
            let mut arms = [pitch, padded].map(|pitch| matrix.arm(oracle, pitch));
            race::screen(oracle, &mut arms)?;
            if arms[1].gain_over(&arms[0]).low <= AS_GOOD
                && duel(oracle, &arms[0], &arms[1])?.low <= 1.0
            {
                return Tried::run(oracle, matrix, number, pitch).map(Some);
            }
        }
    }
    Ok(None)
}

//! Whether a row pitch is slow, why, and which pad cures it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::matrix::Matrix;
use super::{cause, shapes};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::race::{self, NO_GAIN, Outcome, Race, Verdict};
use crate::record::{Advice, Answer, Case, Finer, Pad};
use crate::units::Bytes;

pub fn advise(oracle: &mut Oracle, matrix: &Matrix, pitch: u64) -> Result<Case> {
    let too_small = shapes::too_small(oracle, matrix)?;
    let pads = match too_small.is_some() && !matrix.is_asked_for {
        true => BTreeSet::from([0]),
        false => matrix.pads(pitch),
    };
    let (pads, arms) = matrix.arms(oracle, pitch, &pads);
    let race = Race::run(oracle, pads, arms)?;
    let advice = |pad: u64, gain| Advice {
        pad,
        gain,
        ld: (pitch + pad).is_multiple_of(matrix.element).then_some((pitch + pad) / matrix.element),
        extra_bytes: pad * u64::from(matrix.shape.rows),
    };
    let (aligned, mut others): (Vec<u64>, Vec<u64>) =
        race.pads[1..].iter().partition(|&&pad| matrix.is_aligned(pad));
    others.sort_by_key(|&pad| (Reverse(pad.trailing_zeros()), pad));
    let Verdict { aligned: of_aligned, finer, doubt } = race.verdict(oracle, &aligned, &others)?;
    let advised = match of_aligned {
        Outcome::Won { pad, gain } => advice(pad, gain),
        _ => advice(0, NO_GAIN),
    };
    let finer = finer.map(|(pad, gain)| advice(pad, gain));
    let mut case = Case {
        pitch,
        shape: matrix.shape,
        slow: Answer::inconclusive(""),
        cause: Answer::inconclusive(""),
        advice: (!matches!(of_aligned, Outcome::Unsure(_))).then_some(advised),
        finer: finer.map(|advice| Finer { align: 1 << advice.pad.trailing_zeros(), advice }),
        is_too_small: false,
        points: matrix.points(pitch, &race),
    };
    if let Some(cure) = Some(advised).filter(|advice| advice.pad > 0).or(finer) {
        let reason = format!("a pad of {} is surely more than 3% faster", Bytes(cure.pad));
        case.slow = Answer::measured(true, reason);
        case.cause = cause::find(oracle, matrix, pitch, cure)?;
        return Ok(case);
    }
    let obstacle = doubt.map(|most| race::doubt(oracle, most));
    case.is_too_small = too_small.is_some();
    Ok(match too_small.or(obstacle) {
        Some(reason) => Case {
            slow: Answer::inconclusive(&reason),
            cause: Answer::inconclusive(reason),
            advice: None,
            ..case
        },
        None => {
            let reason = format!("none of {} pads gains 5%", race.pads.len() - 1);
            let cause = Answer::measured(Vec::new(), &reason);
            Case { slow: Answer::measured(false, reason), cause, ..case }
        }
    })
}

/// Adds `case` to `record`, which repeats it if it is now the one that gains most. Where none gains,
/// that is one which noise left open, or else the first that is good.
pub fn add(record: &mut Pad, case: Case) {
    let weight = |case: &Case| match (case.cure(), case.slow.known()) {
        (Some(cure), _) => {
            let advised = case.advice.map_or(1.0, |advice| advice.gain.median);
            (3, advised, cure.gain.median)
        }
        (None, None) if case.is_too_small => (0, 0.0, 0.0),
        (None, None) => (2, 0.0, 0.0),
        (None, Some(_)) => (1, 0.0, 0.0),
    };
    if record.cases.iter().all(|earlier| weight(&case) > weight(earlier)) {
        let Case { pitch, shape, slow, cause, advice, finer, points, .. } = case.clone();
        (record.pitch, record.rows, record.width) = (Some(pitch), shape.rows, shape.width);
        (record.slow, record.cause) = (Some(slow), Some(cause));
        (record.advice, record.finer, record.points) = (advice, finer, points);
    }
    record.cases.push(case);
}

//! Whether a row pitch is slow, why, and which pad cures it.

use super::cause;
use super::matrix::Matrix;
use super::race::{AS_GOOD, SURELY_GOOD, duel, screen};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::throughput::Arm;
use crate::record::{Advice, Answer, Estimate, Pad};

pub fn advise(oracle: &mut Oracle, matrix: &Matrix, pitch: u64) -> Result<Pad> {
    let pads = matrix.pads_for_cache(pitch, oracle.subject().geometry.size);
    let arms = pads.into_iter().map(|pad| (pad, matrix.arm(oracle, pitch + pad))).collect();
    let arms = screen(oracle, arms)?;
    let mut record = matrix.record(
        Some(pitch),
        arms.iter().map(|(pad, arm)| matrix.point(pitch, *pad, arm)).collect(),
    );
    let given = &arms[0].1;
    let gain_of = |arm: &Arm| arm.gain_over(given).median;
    let best = arms.iter().map(|(_, arm)| gain_of(arm)).fold(1.0, f64::max);
    let advice = |pad: u64, gain| Advice {
        pad,
        gain,
        ld: (pitch + pad).is_multiple_of(matrix.element).then_some((pitch + pad) / matrix.element),
        extra_bytes: pad * u64::from(matrix.rows),
    };
    // Where the smallest of the good pads gains too little to be sure of, a better one may not.
    let good =
        arms.iter().filter(|(_, arm)| gain_of(arm) > AS_GOOD && AS_GOOD * gain_of(arm) >= best);
    let fastest = good.clone().max_by(|a, b| gain_of(&a.1).total_cmp(&gain_of(&b.1)));
    let mut doubt = arms.iter().map(|(_, arm)| arm.gain_over(given).high).fold(1.0, f64::max);
    for (pad, arm) in good.take(1).chain(fastest) {
        let gain = duel(oracle, given, arm)?;
        if gain.low > AS_GOOD {
            record.cause = Some(cause::find(oracle, matrix, pitch, advice(*pad, gain))?);
            record.advice = Some(advice(*pad, gain));
            return Ok(record);
        }
        doubt = gain.high;
    }
    if doubt > SURELY_GOOD {
        let unsure = arms
            .iter()
            .max_by(|a, b| a.1.gain_over(given).high.total_cmp(&b.1.gain_over(given).high));
        doubt = duel(oracle, given, &unsure.unwrap_or(&arms[0]).1)?.high;
    }
    if doubt > SURELY_GOOD || given.rate().low <= 0.0 {
        record.cause = Some(Answer::inconclusive(format!(
            "the rates vary too much: a pad may gain nothing, or up to {:.0}%; {}",
            100.0 * (doubt - 1.0),
            oracle.rig().remedy_for_noise()
        )));
    } else {
        let reason = format!("none of {} pads is surely more than 3% faster", arms.len() - 1);
        record.cause = Some(Answer::measured(Vec::new(), reason));
        record.advice = Some(advice(0, Estimate { median: 1.0, low: 1.0, high: 1.0 }));
    }
    Ok(record)
}

//! Whether a row pitch is slow, why, and which pad cures it.

mod cause;
pub mod counts;
mod rule;

use std::collections::BTreeSet;

use super::oracle::Oracle;
use super::throughput::{self, Arm};
use crate::error::Result;
use crate::pattern::{Starts, Stream, Variant, Walk};
use crate::record::{Advice, Answer, Estimate, Pad, PitchPoint, RateUnit, Throughput};
pub use rule::{LARGEST_PITCH as LARGEST_RULE_PITCH, WIDTH as RULE_WIDTH, run as rule};

/// Rates within this factor are as good as each other.
const AS_GOOD: f64 = 1.03;
/// A pitch that may be slower than the best by this factor is not called good.
const SURELY_GOOD: f64 = 1.05;
const SCREENING_ROUNDS: usize = 5;
/// Nine samples give a 95% interval that leaves out the worst on each side.
const ROUNDS: usize = 9;
const MOST_ROUNDS: usize = 45;

/// A matrix and how it is read, all but its pitch.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub rows: u32,
    pub width: u64,
    pub element: u64,
    pub walk: Walk,
    /// If not the walk's usual one.
    pub variant: Option<Variant>,
    /// Pads are multiples of this.
    pub pad_unit: u64,
}

impl Matrix {
    /// A tile's lines are used once, so L1 would only hide what L2 does. A lane needs it.
    fn variant(&self, oracle: &Oracle) -> Variant {
        self.variant.unwrap_or(match self.walk {
            Walk::Tile => oracle.subject().variant,
            Walk::Lane => Variant::PLAIN,
        })
    }

    fn arm(&self, oracle: &Oracle, pitch: u64) -> Arm {
        let Self { rows, width, element, walk, .. } = *self;
        let stream =
            Stream { starts: Starts::Pitched { pitch, align: 1 }, rows, width, walk, element };
        Arm::new(stream, self.variant(oracle))
    }

    fn point(&self, pitch: u64, pad: u64, arm: &Arm) -> PitchPoint {
        let throughput = Throughput { unit: RateUnit::BytesASecond, rate: arm.rate() };
        PitchPoint {
            pitch: pitch + pad,
            pad,
            access: self.walk,
            variant: arm.variant.to_string(),
            throughput,
        }
    }

    fn record(&self, pitch: Option<u64>, points: Vec<PitchPoint>) -> Pad {
        let Self { rows, width, element, walk: access, .. } = *self;
        Pad {
            pitch,
            rows,
            width,
            element,
            access,
            points,
            cause: None,
            advice: None,
            counted: Vec::new(),
            rule: None,
            rules: Vec::new(),
        }
    }

    /// The pads to try, ascending from 0: the smallest, and those that end rows on larger boundaries.
    pub fn pads(&self, pitch: u64) -> Vec<u64> {
        let unit = self.pad_unit;
        let to_boundaries =
            [(16, 8), (64, 4), (128, 4), (256, 3), (1024, 2), (4096, 1)].into_iter().flat_map(
                |(size, count)| (1..=count).map(move |nth| (pitch / size + nth) * size - pitch),
            );
        let all = to_boundaries.chain([0, unit, 2 * unit]).map(|pad| pad.next_multiple_of(unit));
        BTreeSet::from_iter(all.filter(|&pad| pad <= pitch.max(512).max(2 * unit)))
            .into_iter()
            .collect()
    }

    /// Where L2 holds a good part of the matrix, the sets that overflow change from one pad to the
    /// next, and a lap is short. Then every small pad is tried too.
    fn pads_for_cache(&self, pitch: u64, l2_size: u64) -> BTreeSet<u64> {
        let mut pads = BTreeSet::from_iter(self.pads(pitch));
        if u64::from(self.rows) * self.width <= 4 * l2_size {
            let most = pads.last().map_or(0, |&last| last.min(512));
            pads.extend((0..=most).step_by(16u64.next_multiple_of(self.pad_unit) as usize));
        }
        pads
    }
}

/// The gain of the second arm. On a noisy host one race in fifty shows a gain by chance, so a loose
/// one must repeat.
fn duel(oracle: &mut Oracle, slow: &Arm, fast: &Arm) -> Result<Estimate> {
    let gain = race_afresh(oracle, slow, fast)?;
    if gain.low <= AS_GOOD || gain.high < SURELY_GOOD * gain.low {
        return Ok(gain);
    }
    let again = race_afresh(oracle, slow, fast)?;
    Ok(if again.low > AS_GOOD { gain } else { again })
}

/// Samples two new arms until the gain of the second is clearly above `AS_GOOD`, or clearly small.
fn race_afresh(oracle: &mut Oracle, slow: &Arm, fast: &Arm) -> Result<Estimate> {
    let mut arms = [slow.afresh(), fast.afresh()];
    for _ in 0..MOST_ROUNDS / ROUNDS {
        throughput::race(oracle, &mut arms, ROUNDS)?;
        let gain = arms[1].gain_over(&arms[0]);
        if gain.low > SURELY_GOOD || gain.high < AS_GOOD {
            break;
        }
    }
    Ok(arms[1].gain_over(&arms[0]))
}

/// Races all `arms`, and then longer those that could be the best.
fn screen(oracle: &mut Oracle, arms: Vec<(u64, Arm)>) -> Result<Vec<(u64, Arm)>> {
    let (pads, mut arms): (Vec<u64>, Vec<Arm>) = arms.into_iter().unzip();
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
    let is_loose = |arm: &Arm| arm.rate().high > AS_GOOD * arm.rate().low;
    for _ in 0..3 {
        if 2 * arms.iter().filter(|arm| is_loose(arm)).count() > arms.len() {
            throughput::race(oracle, &mut arms, ROUNDS)?;
        }
    }
    Ok(pads.into_iter().zip(arms).collect())
}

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

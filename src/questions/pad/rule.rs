//! The card's rule: which pitches to avoid, and what to add to them.

use std::collections::BTreeSet;

use strum::VariantArray;

use super::matrix::Matrix;
use super::race::{AS_GOOD, SURELY_GOOD, duel, screen};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::throughput::Arm;
use crate::pattern::Walk;
use crate::record::{AccessRule, Answer, Pad, PitchPoint, Rule, Status};
use crate::units::{Bytes, KIB};

/// Bytes read from each row, unless the user says otherwise.
pub const WIDTH: u64 = 4 * KIB;
pub const LARGEST_PITCH: u64 = 64 * KIB;
const SMALLEST_FACTOR: u64 = 32;
const PADS: [u64; 7] = [0, 16, 32, 64, 128, 256, 512];

/// A pitch that is an odd multiple of `factor`, with each of its pads.
struct Tried {
    factor: u64,
    pitch: u64,
    arms: Vec<(u64, Arm)>,
}

impl Tried {
    fn gain(&self, pad: usize) -> f64 {
        self.arms[pad].1.gain_over(&self.arms[0].1).median
    }

    fn best_gain(&self) -> f64 {
        (0..self.arms.len()).map(|pad| self.gain(pad)).fold(1.0, f64::max)
    }

    fn is_slow(&self) -> bool {
        self.best_gain() > SURELY_GOOD
    }
}

pub fn run(oracle: &mut Oracle, matrix: &Matrix) -> Result<Pad> {
    let mut record = matrix.record(None, Vec::new());
    for &walk in Walk::VARIANTS {
        let rule = of_walk(oracle, &Matrix { walk, ..*matrix }, &mut record.points)?;
        record.rule = record.rule.or(rule.known().copied().filter(|_| walk == matrix.walk));
        record.rules.push(AccessRule { access: walk, rule });
    }
    Ok(record)
}

fn of_walk(
    oracle: &mut Oracle,
    matrix: &Matrix,
    points: &mut Vec<PitchPoint>,
) -> Result<Answer<Rule>> {
    let pads = BTreeSet::from(PADS.map(|pad| pad.next_multiple_of(matrix.pad_unit)));
    let longest =
        (oracle.buffer() / u64::from(matrix.rows)).saturating_sub(*pads.last().unwrap_or(&0));
    let mut all = Vec::new();
    for factor in (SMALLEST_FACTOR.ilog2()..=LARGEST_PITCH.ilog2()).map(|power| 1 << power) {
        let first = matrix.width.div_ceil(factor) | 1;
        let pitches = [first, 2 * first + 1].map(|odd| odd * factor);
        for pitch in pitches
            .into_iter()
            .filter(|&pitch| pitch <= longest.min(LARGEST_PITCH.max(3 * matrix.width)))
        {
            let arms = pads.iter().map(|&pad| (pad, matrix.arm(oracle, pitch + pad))).collect();
            let arms = screen(oracle, arms)?;
            points.extend(arms.iter().map(|(pad, arm)| matrix.point(pitch, *pad, arm)));
            all.push(Tried { factor, pitch, arms });
        }
    }
    let reach = Bytes(all.iter().map(|tried| tried.pitch).max().unwrap_or(0));
    let last_good = all.iter().filter(|tried| !tried.is_slow()).map(|tried| tried.factor).max();
    let slow = Vec::from_iter(all.iter().filter(|tried| Some(tried.factor) > last_good));
    let Some(first) = slow.first() else {
        // Small multiples may be slow for being unaligned, which is no reason to avoid large ones.
        let reason = format!(
            "no power of two has only slow multiples, among {} pitches up to {reach}",
            all.len()
        );
        return Ok(Answer { status: Status::Measured, value: None, reason });
    };
    // A pad is as good as it is where it does worst.
    let worst = |pad: usize| {
        slow.iter().map(|tried| tried.gain(pad) / tried.best_gain()).fold(1.0, f64::min)
    };
    let cures = |pad: &usize| slow.iter().all(|tried| tried.gain(*pad) > AS_GOOD);
    let best = (1..pads.len()).filter(cures).map(worst).fold(0.0, f64::max);
    let Some(pad) = (1..pads.len()).filter(cures).find(|&pad| AS_GOOD * worst(pad) >= best) else {
        return Ok(Answer::inconclusive(format!(
            "multiples of {} are slow, but no one pad cures them all; ask about your own with --pitch",
            Bytes(first.factor)
        )));
    };
    let mut gains = Vec::new();
    for tried in &slow {
        let gain = duel(oracle, &tried.arms[0].1, &tried.arms[pad].1)?;
        if gain.low <= 1.0 {
            return Ok(Answer::inconclusive(format!(
                "a pitch of {} seemed slow, but not when it was measured again; {}",
                Bytes(tried.pitch),
                oracle.rig().remedy_for_noise()
            )));
        }
        gains.push(gain.median);
    }
    gains.sort_by(f64::total_cmp);
    let reason = format!(
        "all {} such pitches up to {reach} are slow, and the pad makes them {:.2} to {:.2} times faster",
        slow.len(),
        gains[0],
        gains[gains.len() - 1]
    );
    Ok(Answer::measured(Rule { multiple_of: first.factor, pad: first.arms[pad].0 }, reason))
}

//! The card's rule: which pitches to avoid, and what to add to them.

mod multiples;
mod search;

use std::collections::BTreeSet;

use strum::VariantArray;

use super::matrix::Matrix;
use super::race::{self, AS_GOOD, CLEAR, MOST_DOUBTS, duel};
use super::shapes;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::pattern::Walk;
use crate::record::{AccessRule, Answer, MatrixShape, Pad, PitchPoint, Rule, Status};
use crate::units::Bytes;
use search::Tried;
pub use search::{LARGEST_PITCH, LEAST_ALIGNMENT};

/// `matrices` differ in their shapes alone.
pub fn run(oracle: &mut Oracle, matrices: &[Matrix], record: &mut Pad) -> Result<()> {
    matrices.last().map_or(Ok(()), |matrix| shapes::check_is_a_card(oracle, matrix))?;
    for &walk in Walk::VARIANTS {
        let mut findings = Vec::new();
        for matrix in matrices {
            findings.push(of_shape(oracle, &Matrix { walk, ..*matrix }, &mut record.points)?);
        }
        let rule = joined(walk, findings);
        if walk == record.access {
            record.rule = rule.rule.known().cloned();
        }
        record.rules.push(rule);
    }
    Ok(())
}

/// What one shape shows.
struct Finding {
    shape: MatrixShape,
    rule: Answer<Rule>,
    slow: Vec<u64>,
    /// The most that a pad gains, where that is more than chance or a rule accounts for it; else 1.
    gain: f64,
    is_too_small: bool,
}

/// The rule of the shape that gains most. "None" needs every shape that loads the card.
fn joined(access: Walk, findings: Vec<Finding>) -> AccessRule {
    let slow_pitches = BTreeSet::from_iter(findings.iter().flat_map(|own| own.slow.clone()));
    let slow_pitches = Vec::from_iter(slow_pitches);
    let weight = |own: &Finding| {
        let is_open = own.rule.status != Status::Measured;
        (own.rule.value.is_some(), own.gain, !own.is_too_small, is_open, own.slow.len())
    };
    let shapes = findings.iter().filter(|own| !own.is_too_small).map(|own| own.shape).collect();
    let main = findings.into_iter().reduce(|a, b| if weight(&b) > weight(&a) { b } else { a });
    let mut rule = main.map_or(Answer::inconclusive("no shape was raced"), |main| main.rule);
    rule.value.iter_mut().for_each(|rule| rule.slow_pitches = slow_pitches.clone());
    AccessRule { access, rule, slow_pitches, shapes }
}

fn of_shape(oracle: &mut Oracle, matrix: &Matrix, points: &mut Vec<PitchPoint>) -> Result<Finding> {
    let too_small = shapes::too_small(oracle, matrix)?;
    let is_raced = too_small.is_none() || matrix.is_asked_for;
    let all = if is_raced { search::run(oracle, matrix)? } else { Vec::new() };
    points.extend(all.iter().flat_map(|tried| tried.race.points(matrix)));
    let slow = Vec::from_iter(all.iter().filter_map(|own| own.gain().map(|_| own.race.pitch)));
    let most = all.iter().filter_map(Tried::gain).fold(1.0, f64::max);
    let reach = Bytes(all.iter().map(|tried| tried.race.pitch).max().unwrap_or(0));
    let finding = |rule, gain| Finding {
        shape: matrix.shape,
        rule,
        slow: slow.clone(),
        gain,
        is_too_small: false,
    };
    let doubts = Vec::from_iter(all.iter().filter_map(Tried::doubt));
    if doubts.len() < MOST_DOUBTS
        && let Some(rule) = of_multiples(oracle, matrix, &all, reach)?
    {
        return Ok(finding(rule, most));
    }
    if let Some(most) = doubts.into_iter().reduce(f64::max) {
        return Ok(finding(Answer::inconclusive(race::doubt(oracle, most)), 1.0));
    }
    if most > CLEAR {
        let reason = format!(
            "{} of {} pitches up to {reach} are slow, by up to {most:.2} times, but no number has only slow multiples; ask about your own with --pitch",
            slow.len(),
            all.len()
        );
        return Ok(finding(Answer::inconclusive(reason), most));
    }
    if let Some(reason) = too_small.filter(|_| slow.is_empty()) {
        return Ok(Finding { is_too_small: true, ..finding(Answer::inconclusive(reason), 1.0) });
    }
    let mut reason =
        format!("no number has only slow multiples, among {} pitches up to {reach}", all.len());
    if !slow.is_empty() {
        reason +=
            &format!(", though {} of them gain up to {:.0}%", slow.len(), 100.0 * (most - 1.0));
    }
    Ok(finding(Answer { status: Status::Measured, value: None, reason }, 1.0))
}

/// The rule, if some number has only slow multiples.
fn of_multiples(
    oracle: &mut Oracle,
    matrix: &Matrix,
    all: &[Tried],
    reach: Bytes,
) -> Result<Option<Answer<Rule>>> {
    let gains = Vec::from_iter(all.iter().map(|tried| (tried.race.pitch, tried.gain())));
    let mut factors = BTreeSet::from_iter(all.iter().map(|tried| tried.factor));
    let Some(&widest) = multiples::cover(&gains, &factors).first() else { return Ok(None) };
    // Small multiples may be slow for being unaligned, and need another pad than large ones.
    while let ref numbers @ [multiple_of, ..] = multiples::cover(&gains, &factors)[..] {
        let is_covered =
            |tried: &&Tried| numbers.iter().any(|own| tried.race.pitch.is_multiple_of(*own));
        let slow = Vec::from_iter(all.iter().filter(is_covered));
        let Some(pad) = common_pad(&slow, |pad| matrix.is_aligned(pad)) else {
            factors.remove(numbers.iter().min().unwrap_or(&multiple_of));
            continue;
        };
        let mut gains = Vec::new();
        for Tried { race, .. } in &slow {
            let gain = duel(oracle, race.arm(0), race.arm(pad))?;
            if gain.low <= 1.0 {
                return Ok(Some(Answer::inconclusive(format!(
                    "a pitch of {} seemed slow, but not when it was measured again; {}",
                    Bytes(race.pitch),
                    oracle.rig().remedy_for_noise()
                ))));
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
        let (also_multiples_of, shape) = (numbers[1..].to_vec(), Some(matrix.shape));
        let rule = Rule { multiple_of, also_multiples_of, pad, shape, ..Rule::default() };
        return Ok(Some(Answer::measured(rule, reason)));
    }
    let slow = Vec::from_iter(all.iter().filter(|tried| tried.race.pitch % widest == 0));
    let remedy = match common_pad(&slow, |_| true) {
        Some(pad) => format!(
            "no pad of the asked alignment cures them all; {} does, with --align {}",
            Bytes(pad),
            1 << pad.trailing_zeros()
        ),
        None => "no one pad cures them all; ask about your own with --pitch".to_owned(),
    };
    Ok(Some(Answer::inconclusive(format!("multiples of {} are slow, but {remedy}", Bytes(widest)))))
}

/// The smallest allowed pad that cures all of `slow`, and is as good as any where it does worst.
fn common_pad(slow: &[&Tried], is_allowed: impl Fn(u64) -> bool) -> Option<u64> {
    let is_common = |pad: &u64| slow.iter().all(|own| own.race.pads.contains(pad));
    let common = slow.first()?.race.pads.iter().copied().filter(is_common);
    let allowed = Vec::from_iter(common.filter(|&pad| is_allowed(pad)));
    let worst = |pad: u64| {
        let shares = slow.iter().map(|own| own.race.gain(pad) / own.race.best_gain(&allowed));
        shares.fold(1.0, f64::min)
    };
    let cures = |pad: &u64| slow.iter().all(|own| own.race.gain(*pad) > AS_GOOD);
    let mut curing = allowed.iter().copied().filter(cures);
    let best = curing.clone().map(worst).fold(0.0, f64::max);
    curing.find(|&pad| AS_GOOD * worst(pad) >= best)
}

//! The card's rule: which pitches to avoid, and what to add to them.

mod multiples;
mod search;
mod trial;

use std::collections::BTreeSet;

use strum::VariantArray;

use super::matrix::Matrix;
use super::shapes;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::race::{self, AS_GOOD, CLEAR, MOST_DOUBTS, Outcome};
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
    let all = if is_raced { raced(oracle, matrix)? } else { Vec::new() };
    points.extend(all.iter().flat_map(|tried| matrix.points(tried.pitch, &tried.race)));
    let slow = Vec::from_iter(all.iter().filter_map(|own| own.gain().map(|_| own.pitch)));
    let most = all.iter().filter_map(Tried::gain).fold(1.0, f64::max);
    let reach = Bytes(all.iter().map(|tried| tried.pitch).max().unwrap_or(0));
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

/// The search's pitches, and those that refute the rules which they suggest.
fn raced(oracle: &mut Oracle, matrix: &Matrix) -> Result<Vec<Tried>> {
    let mut all = search::run(oracle, matrix)?;
    while all.iter().filter_map(Tried::doubt).count() < MOST_DOUBTS
        && let Some(rule) = suggested(oracle, matrix, &all)
        && let Some(exception) = trial::exception(oracle, matrix, &rule, &all)?
    {
        all.push(exception);
    }
    all.sort_by_key(|tried| tried.pitch);
    Ok(all)
}

fn factors(all: &[Tried]) -> BTreeSet<u64> {
    all.iter().map(|tried| tried.factor).collect()
}

/// Those of `factors` that have only slow multiples among `all`.
fn cover(all: &[Tried], factors: &BTreeSet<u64>) -> Vec<u64> {
    let gains = Vec::from_iter(all.iter().map(|tried| (tried.pitch, tried.gain())));
    multiples::cover(&gains, factors)
}

fn multiples_of<'a>(numbers: &[u64], all: &'a [Tried]) -> Vec<&'a Tried> {
    all.iter().filter(|tried| numbers.iter().any(|own| tried.pitch.is_multiple_of(*own))).collect()
}

/// Numbers that have only slow multiples, with a pad that cures them all.
fn suggested(oracle: &Oracle, matrix: &Matrix, all: &[Tried]) -> Option<Rule> {
    let (mut factors, longest) = (factors(all), search::longest(oracle, matrix));
    let all_numbers = cover(all, &factors);
    loop {
        let numbers = cover(all, &factors);
        let (&multiple_of, others) = numbers.split_first()?;
        // The rule says nothing of the slow numbers that it leaves out, so its pad must not lead there unseen.
        let lands = |pad: u64, slow: u64| {
            numbers.iter().any(|&number| {
                let tried = trial::multiples(matrix, number).filter(|pitch| pitch + pad <= longest);
                multiples::lands_unseen(number, pad, slow, tried)
            })
        };
        let left_out = || all_numbers.iter().filter(|slow| !numbers.contains(slow));
        let is_allowed = |pad| matrix.is_aligned(pad) && !left_out().any(|&slow| lands(pad, slow));
        if let Some(pad) = common_pad(&multiples_of(&numbers, all), is_allowed) {
            let (also_multiples_of, shape) = (others.to_vec(), Some(matrix.shape));
            return Some(Rule { multiple_of, also_multiples_of, pad, shape, ..Rule::default() });
        }
        // Small multiples may be slow for being unaligned, and need another pad than large ones.
        factors.remove(numbers.iter().min()?);
    }
}

/// The rule, if some number has only slow multiples.
fn of_multiples(
    oracle: &mut Oracle,
    matrix: &Matrix,
    all: &[Tried],
    reach: Bytes,
) -> Result<Option<Answer<Rule>>> {
    let Some(&widest) = cover(all, &factors(all)).first() else { return Ok(None) };
    if let Some(rule) = suggested(oracle, matrix, all) {
        let (slow, mut gains) = (multiples_of(&Vec::from_iter(rule.numbers()), all), Vec::new());
        for Tried { pitch, race, outcome, .. } in &slow {
            let gain = match *outcome {
                Outcome::Won { pad, gain } if pad == rule.pad => gain,
                _ => race.confirmed(oracle, rule.pad, 0)?,
            };
            if gain.low <= 1.0 {
                return Ok(Some(Answer::inconclusive(format!(
                    "a pitch of {} seemed slow, but not when it was measured again; {}",
                    Bytes(*pitch),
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
        return Ok(Some(Answer::measured(rule, reason)));
    }
    let slow = multiples_of(&[widest], all);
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

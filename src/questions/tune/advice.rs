//! Whether a kernel is slow, and which pad and bits cure it.

use super::choices::{Choice, Choices};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::race::{self, CLEAR, NO_GAIN, Outcome, Race, SCREENING_ROUNDS, Verdict};
use crate::instrument::throughput::{self, Arm};
use crate::pattern::{BLOCK, Workload};
use crate::record::{Answer, Estimate, RateUnit, Throughput, Tune, TuneAdvice, TunePoint};
use crate::report::wording::{count, percent};

/// A grid that takes less than this many times as long as one of its blocks waits for its launch or
/// for single loads, and not for a bank.
const LOADED: f64 = 1.5;

/// Fills in the points, the verdict and the advice. Returns the cure and its gain, if there is one.
pub fn advise(
    oracle: &mut Oracle,
    choices: &Choices,
    record: &mut Tune,
) -> Result<Option<(Choice, Estimate)>> {
    let all = choices.all();
    let arms = all.iter().map(|&choice| Arm::of_kernel(choices.workload(choice))).collect();
    let before = given_rate(oracle, choices)?;
    let race = Race::run(oracle, all, arms)?;
    let (aligned, others): (Vec<Choice>, Vec<Choice>) =
        race.pads[1..].iter().partition(|&&choice| choices.is_aligned(choice));
    let Verdict { aligned, finer, doubt } = race.verdict(oracle, &aligned, &others)?;
    let after = given_rate(oracle, choices)?;
    if before.low > CLEAR * after.high {
        oracle.warn(format!(
            "the card ended the race {:.1} times slower than it began, as one does that is too hot or short of power; the gains hold for that state, so check its clock",
            before.median / after.median
        ));
    }

    let advice = |(Choice { pad, variant }, gain): (Choice, Estimate)| {
        let variant = choices.variants[variant].to_string();
        TuneAdvice { pad, value: choices.value + pad, variant, gain }
    };
    let point = |&choice: &Choice| {
        let TuneAdvice { pad, value, variant, .. } = advice((choice, NO_GAIN));
        let throughput = Throughput { unit: RateUnit::BytesASecond, rate: race.arm(choice).rate() };
        TunePoint { pad, value, variant, throughput }
    };
    record.points = race.pads.iter().map(point).collect();
    let advised = match aligned {
        Outcome::Won { pad, gain } => Some((pad, gain)),
        Outcome::NoGain => Some((Choice::default(), NO_GAIN)),
        Outcome::Unsure(_) => None,
    };
    (record.advice, record.finer) = (advised.map(advice), finer.map(advice));
    let cure = advised.filter(|own| own.0 != Choice::default()).or(finer);
    if cure.is_some() {
        record.slow = Answer::measured(true, "the cure is surely more than 3% faster");
        return Ok(cure);
    }
    match too_small(oracle, choices.given())?.or_else(|| Some(race::doubt(oracle, doubt?))) {
        Some(reason) => {
            (record.slow, record.advice) = (Answer::inconclusive(&reason), None);
            (record.cause, record.access) =
                (Answer::inconclusive(&reason), Answer::inconclusive(reason));
        }
        None => {
            let variants = choices.variants.len();
            let bits = (variants > 1).then(|| format!(", under any of {variants} variants"));
            let pads = count(race.pads.len() / variants - 1, "pad");
            let reason = format!("none of {pads} gains 5%{}", bits.unwrap_or_default());
            (record.slow, record.cause) =
                (Answer::measured(false, &reason), Answer::measured(Vec::new(), &reason));
            record.access = Answer::measured(Vec::new(), reason);
        }
    }
    Ok(None)
}

fn given_rate(oracle: &mut Oracle, choices: &Choices) -> Result<Estimate> {
    let mut arms = [Arm::of_kernel(choices.given())];
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS).map(|()| arms[0].rate())
}

/// Why no race of this kernel could show that it is good, if that is so.
fn too_small(oracle: &mut Oracle, given: Workload) -> Result<Option<String>> {
    let (blocks, bytes) = (given.blocks(), given.bytes());
    let one = BLOCK.fold(given.clone(), |own, axis| own.with_count(axis, 1));
    let mut arms = [given, one].map(|own| Arm::counting_as(own, bytes));
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
    let times = if blocks == 1 { 1.0 } else { arms[1].gain_over(&arms[0]).median };
    Ok((times < LOADED).then(|| {
        format!(
            "a grid of {} does not load the card, as one block alone takes {} of its time; give a larger grid",
            count(blocks, "block"),
            percent(times.recip().min(1.0))
        )
    }))
}

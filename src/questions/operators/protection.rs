//! How many lines of a set can be protected at once.

use super::classes::Model;
use super::counts;
use super::trial::{HORIZON, OnDevice, Stage, Trial};
use crate::cache::{Class, Treatment};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::pattern::{self, Operation, Reset};
use crate::record::{Answer, Behaviour, Description, FoundSet, Operator};
use crate::units::Bytes;

/// Its treatment, if that brings a line in and leaves it marked when it is applied twice.
fn marking(behaviour: &Behaviour) -> Option<Treatment> {
    let (&[on_miss], &[on_hit, ..]) = (&behaviour.on_miss[..], &behaviour.on_hit[..]) else {
        return None;
    };
    let marks = match (on_miss, on_hit) {
        (Class::NoAllocate | Class::Partial | Class::Other, _) => false,
        (_, Class::EvictLast) | (Class::EvictLast, Class::Normal | Class::Unchanged) => true,
        _ => false,
    };
    marks.then_some(Treatment { on_miss, on_hit })
}

/// `set` with lines that `operation` protects first after the reset prefix's, if it has as many as ways.
fn protectable_first(
    oracle: &mut Oracle,
    set: &FoundSet,
    operation: Operation,
    treatment: Treatment,
    reset: Reset,
) -> Result<Option<FoundSet>> {
    let trial =
        if treatment.on_miss == Class::EvictLast { Trial::AfterMiss } else { Trial::AfterHit };
    let (first, mut sorted, mut found) = (pattern::reset_lines(set.ways), set.clone(), 0);
    for line in 0..set.offsets.len() - first {
        let stage = &mut OnDevice { oracle, set, line, operation, reset };
        if counts::steady_hits(stage, trial(HORIZON * set.ways))? == Some(1) {
            sorted.offsets.swap(first + found, first + line);
            found += 1;
        }
        if found == set.ways as usize {
            return Ok(Some(sorted));
        }
    }
    Ok(None)
}

/// How a `limit` on protected lines stands to the share of L2 that the driver sets aside for them.
fn set_aside(device: &Description, limit: u32, ways: u32) -> Option<String> {
    let bytes = device.set_aside?;
    let share = f64::from(ways) * bytes as f64 / device.l2.size.value as f64;
    let inference = match share.round() == f64::from(limit) {
        true => "so this is probably that setting, and no property of the cache",
        false => "which does not explain this",
    };
    Some(format!(
        "; the driver sets {} aside for persisting accesses, or {share:.1} of {ways} ways, {inference}",
        Bytes(bytes).roughly()
    ))
}

/// Marks more and more lines, and finds the one limit under which the model keeps as many.
/// `reset` is that which the trials of single lines need.
pub fn protected_ways(
    oracle: &mut Oracle,
    operations: &[Operation],
    operators: &[Operator],
    sets: &[FoundSet],
    model: &Model,
    reset: Reset,
) -> Result<Answer<u32>> {
    let marks = |(&operation, operator): (&Operation, &Operator)| {
        Some((operation, operator.behaviours.iter().find_map(marking)?))
    };
    let Some((operation, treatment)) = operations.iter().zip(operators).find_map(marks) else {
        return Ok(Answer::inconclusive(
            "no operation that was tried is seen to bring a line in and protect it",
        ));
    };
    let trials = || (1..=model.ways).map(Trial::Protecting);
    let mut kept = Vec::new();
    for set in sets {
        let Some(set) = &protectable_first(oracle, set, operation, treatment, reset)? else {
            return Ok(Answer::inconclusive(format!(
                "`{operation}` protects too few of a set's lines to fill it"
            )));
        };
        let stage = &mut OnDevice { oracle, set, line: 0, operation, reset: Reset::Full };
        kept.push(
            trials().map(|trial| counts::steady_hits(stage, trial)).collect::<Result<Vec<_>>>()?,
        );
    }
    let mut fitting = Vec::new();
    for limit in 1..model.ways {
        for &policy in &model.policies {
            let stage = &mut model.stage(policy, treatment, limit);
            let expected = trials().map(|trial| stage.hits(trial)).collect::<Result<Vec<_>>>()?;
            fitting.extend(kept.iter().all(|kept| *kept == expected).then_some(limit));
        }
    }
    fitting.dedup();
    let seen = kept[0].iter().map(|kept| kept.map_or("?".to_owned(), |kept| kept.to_string()));
    let seen = format!(
        "of 1 to {} lines marked by `{operation}`, so many outlive a flood: {}",
        model.ways,
        Vec::from_iter(seen).join(" ")
    );
    Ok(match fitting[..] {
        [limit] => {
            let origin = set_aside(oracle.rig().describe(), limit, model.ways).unwrap_or_default();
            Answer::measured(limit, format!("{seen}, in each of {} sets{origin}", sets.len()))
        }
        _ => Answer::inconclusive(format!("no one limit explains all sets; in the first, {seen}")),
    })
}

//! A run's result in one sentence, which claims no more than its data show.

use std::collections::BTreeSet;

use super::curve::{Curve, Ring, Step, leading_curves};
use super::wording::{cache_name, count, printable, series};
use crate::record::{Probe, Run, SequenceResult};
use crate::units::Bytes;

/// The result in one sentence, such as `17 lines conflict: 16 ways in L2.`
pub fn finding(run: &Run) -> String {
    let cache = cache_name(&run.device);
    let result = match (&run.controls, &run.probe) {
        (Some(controls), _) if !controls.passed => {
            let cause = controls.diagnosis.map(|word| format!(" ({word})")).unwrap_or_default();
            return format!("No result for {cache}: the timing controls failed{cause}.");
        }
        (_, Some(probe)) => of_probe(probe, &cache),
        _ if !run.sequences.is_empty() => of_sequences(&run.sequences, &cache),
        _ => of_sweep(run, &cache),
    };
    let caveat = if run.complete { "" } else { "; the run is incomplete" };
    printable(&format!("{result}{caveat}."))
}

fn of_sweep(run: &Run, cache: &str) -> String {
    let curves = leading_curves(run);
    let found_ways: BTreeSet<u32> = run.sets.iter().map(|set| set.ways).collect();
    let earliest = curves
        .iter()
        .filter_map(|curve| Some((curve.ring, curve.step()?)))
        .min_by_key(|&(ring, step)| (step.after.lines, !step.is_exact(), std::cmp::Reverse(ring)));
    match (found_ways.first(), earliest) {
        _ if found_ways.len() > 1 => format!(
            "The found sets disagree, with {} ways: the ways of {cache} are inconclusive",
            series(&found_ways, "and")
        ),
        (Some(&ways), _) => of_found_set(ways, &curves, cache),
        (None, Some((ring, step))) => of_step(ring, step, &curves, cache),
        (None, None) => without_step(run, &curves, cache),
    }
}

fn exact_ways(ways: u32, cache: &str) -> String {
    let lines = u64::from(ways) + 1;
    if ways <= 1 {
        // Under MRU, LIP and LFU a full set of any size may admit only one new line.
        return format!("Two lines already conflict in {cache}: its ways are inconclusive");
    }
    format!("{lines} lines conflict: {ways} ways in {cache}")
}

fn of_found_set(ways: u32, curves: &[Curve], cache: &str) -> String {
    let Some(ring) = curves.iter().find(|curve| curve.ring == Ring::Found) else {
        return exact_ways(ways, cache);
    };
    let contradicted = match ring.step() {
        Some(step) => {
            step.after.lines <= ways || step.before.is_some_and(|point| point.lines > ways)
        }
        None => ring.longest().is_some_and(|lines| lines > ways),
    };
    if contradicted {
        let lines = u64::from(ways) + 1;
        return format!(
            "The search found {lines} lines that conflict in {cache}, but their ring does not \
             confirm it ({}): the ways are inconclusive",
            ring.outcome()
        );
    }
    exact_ways(ways, cache)
}

/// Lines that spread over several sets conflict later than those of one set, so a step alone
/// bounds the ways from above. A second stride with the same step shows that they do not spread.
fn of_step(ring: Ring, step: Step, curves: &[Curve], cache: &str) -> String {
    let lines = step.after.lines;
    let most = lines.saturating_sub(1);
    let strides: BTreeSet<Option<u64>> = curves
        .iter()
        .filter_map(Curve::step)
        .filter(|other| other.after.lines == lines)
        .map(|other| other.after.stride)
        .collect();
    let condition = match ring {
        Ring::Stride(bytes) if strides.len() < 2 => {
            format!(", if lines {} apart share one set", Bytes(bytes))
        }
        Ring::Computed if strides.len() < 2 => {
            ", if the computed addresses share one set".to_owned()
        }
        _ => String::new(),
    };
    match step.before {
        _ if lines <= 1 => {
            format!("A single line already misses {cache}: its ways are inconclusive")
        }
        _ if lines == 2 => exact_ways(most, cache),
        Some(_) if step.is_exact() => exact_ways(most, cache) + &condition,
        Some(before) => format!(
            "{lines} lines conflict and {0} {1} not: {0} to {most} ways in {cache}{condition}",
            before.lines,
            if before.lines == 1 { "does" } else { "do" },
        ),
        None => format!("{lines} lines conflict: at most {most} ways in {cache}"),
    }
}

fn without_step(run: &Run, curves: &[Curve], cache: &str) -> String {
    match curves.iter().filter_map(Curve::longest).max() {
        _ if run.points.is_empty() => format!("No result for {cache}: no point was measured"),
        None => format!("No evidence about {cache}: L1 served every ring"),
        Some(_) if curves.iter().any(Curve::conflicts) => {
            format!(
                "Some rings conflict in {cache}, but longer ones do not: the ways are inconclusive"
            )
        }
        Some(lines) => {
            format!("No conflict seen in {cache}, in rings of up to {}", count(lines, "line"))
        }
    }
}

/// Only measured answers are named: an assumed one is not a finding.
fn of_probe(probe: &Probe, cache: &str) -> String {
    let measured: Vec<String> = [
        probe.ways.known().map(|ways| count(ways, "way")),
        probe.line.known().map(|&line| format!("{} lines", Bytes(line))),
        probe.sets.known().map(|sets| count(sets, "set")),
        probe.policy.known().map(|names| format!("{} replacement", series(names, "or"))),
        probe.mapping.known().map(|_| "an XOR mapping within a page".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect();
    if measured.is_empty() {
        return format!("The probe concluded nothing about {cache}");
    }
    let open: Vec<&str> = [
        ("ways", probe.ways.known().is_none()),
        ("line", probe.line.known().is_none()),
        ("sets", probe.sets.known().is_none()),
        ("policy", probe.policy.known().is_none()),
        ("mapping", probe.mapping.known().is_none()),
    ]
    .into_iter()
    .filter_map(|(name, open)| open.then_some(name))
    .collect();
    let rest = if open.is_empty() {
        String::new()
    } else {
        format!("; {} not determined", series(open, "and"))
    };
    format!("{} has {}{rest}", cache.replacen("the", "The", 1), series(measured, "and"))
}

fn of_sequences(results: &[SequenceResult], cache: &str) -> String {
    let total =
        |of: fn(&SequenceResult) -> usize| results.iter().map(of).fold(0, usize::saturating_add);
    let mut sentence = format!(
        "{} gave {} and {} in {cache}",
        count(results.len(), "sequence"),
        count(total(|result| result.hits), "hit"),
        count(total(|result| result.misses), "miss"),
    );
    let unclear = total(|result| result.outcomes.matches('U').count());
    if unclear > 0 {
        sentence += &format!(", with {} unclear", count(unclear, "access"));
    }
    let compared = results.iter().find(|result| result.predicted.is_some());
    if let Some(policy) = compared.and_then(|result| result.policy) {
        sentence += &match total(|result| result.differences.len()) {
            0 => format!("; no clear outcome differs from {policy}"),
            differences => format!("; {policy} mispredicts {}", count(differences, "access")),
        };
    }
    match total(|result| result.fails_check().into()) {
        0 => sentence,
        failed => format!("{sentence}; {} failed", count(failed, "check")),
    }
}

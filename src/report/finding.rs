//! A run's result in one sentence, which words its answers and derives none.

use super::seen::of_sweep;
use super::wording::{cache_name, count, printable, series};
use super::{levels, map, operators, pad, sheet};
use crate::record::{Addresses, Probe, Run, SequenceResult};
use crate::units::Bytes;

/// The result in one sentence, such as `17 lines conflict: 16 ways in L2.`
pub fn finding(run: &Run) -> String {
    let cache = cache_name(&run.device);
    let result = match (&run.controls, &run.probe) {
        (Some(controls), _) if !controls.passed => {
            let cause = controls.diagnosis.map(|word| format!(" ({word})")).unwrap_or_default();
            return format!("No result for {cache}: the timing controls failed{cause}.");
        }
        _ if sheet::is_sheet(run) => sheet::finding(run, &cache),
        (_, Some(probe)) => {
            let variant = run.config.variants.first().filter(|_| run.config.lines.is_empty());
            of_probe(probe, &cache)
                + &variant.map(|name| format!(", under {name} loads")).unwrap_or_default()
        }
        _ if !run.sequences.is_empty() => {
            let is_computed = run.config.addresses == [Addresses::Computed];
            of_sequences(
                &run.sequences,
                &if is_computed { cache + ", on computed lines" } else { cache },
            )
        }
        _ => match (&run.operators, &run.levels, &run.pad) {
            (Some(all), ..) => operators::finding(all, &cache),
            (_, Some(all), _) => levels::finding(run, all),
            (.., Some(pad)) => pad::finding(&run.device, pad),
            _ => match run.map.as_ref().filter(|_| run.config.lines.is_empty()) {
                Some(map) => map::finding(map, &cache),
                None => of_sweep(run, &cache),
            },
        },
    };
    let caveat = if run.complete { "" } else { "; the run is incomplete" };
    printable(&format!("{result}{caveat}."))
}

/// Only measured answers are named: an assumed one is not a finding.
fn of_probe(probe: &Probe, cache: &str) -> String {
    let measured: Vec<String> = [
        probe.ways.known().map(|ways| count(ways, "way")),
        probe.line.known().map(|&line| format!("{} lines", Bytes(line))),
        probe.sets.known().map(|sets| count(sets, "set") + " in the buffer's reach"),
        probe.banks.known().map(|banks| count(banks, "bank")),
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
        ("banks", probe.banks.known().is_none()),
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

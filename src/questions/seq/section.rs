//! Sequences, each outcome under its access.

use std::collections::{BTreeSet, HashMap};

use crate::record::{Addresses, Description, Run, SequenceResult};
use crate::report::wording::{abridged, cache_name, count, list};
use crate::report::{Access, Block, Fact, Listing, ONE_LANE, Section, Table, Value};
use crate::units::Bytes;

pub const FILE: &str = "sequences.csv";

pub fn of(run: &Run) -> Option<Section> {
    let results = Some(&run.sequences).filter(|results| !results.is_empty())?;
    let is_computed = run.config.addresses == [Addresses::Computed];
    let place = cache_name(&run.device) + if is_computed { ", on computed lines" } else { "" };
    Some(Section {
        anchor: "sequences",
        title: "Sequences",
        finding: finding(results, &place),
        introduction: format!(
            "Each name is a distinct line of one set. Below it is its {}outcome: H for a hit, M for a \
             miss, U for unclear, - for what is no load. Where the prediction differs, the access is \
             outlined and the prediction follows in brackets.",
            if run.device.simulated { "simulated " } else { "" }
        ),
        answers: facts(results),
        remarks: blocks(results, Some(&run.device)),
        evidence: vec![Block::Note(
            "The table counts hits, among the marked loads if any are marked. Counters and simulators see \
             every access."
                .to_owned(),
        )],
        files: vec![(FILE, table(results, Some(&run.device), str::to_owned))],
        parameters: vec![
            ("Addresses", list(&run.config.addresses)),
            ("Strides", list(run.config.strides.iter().map(|&stride| Bytes(stride)))),
            ("Variants", list(&run.config.variants)),
        ],
        method: ONE_LANE,
        ..Section::default()
    })
}

/// Each sequence with its outcomes and where prediction and device part, then the table of all.
pub fn blocks(results: &[SequenceResult], device: Option<&Description>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (result, nth) in results.iter().zip(1..) {
        blocks.extend((results.len() > 1).then(|| Block::Heading(format!("Sequence {nth}"))));
        blocks.push(Block::Accesses(accesses(result)));
        blocks.extend(remarks(result).into_iter().map(Block::Note));
    }
    blocks.extend([
        Block::Table(table(results, device, abridged)),
        Block::Paragraph(checks(results)),
    ]);
    blocks
}

/// A sequence goes by how it is written, and by its turn if it is written twice.
fn facts(results: &[SequenceResult]) -> Vec<Fact> {
    let mut turns = HashMap::new();
    let fact = |result: &SequenceResult| {
        let name = match *turns.entry(result.written()).and_modify(|turn| *turn += 1).or_insert(1) {
            1 => result.written(),
            turn => format!("{} ({turn})", result.written()),
        };
        let shown = format!("{}: {}", count(result.hits, "hit"), abridged(&result.outcomes));
        let outcomes = Some(result.outcomes.clone()).filter(|all| all.contains(['H', 'M']));
        Fact::new(name, "", shown).listed(Listing::Detail).valued(outcomes.map(Value::Letters))
    };
    results.iter().map(fact).collect()
}

fn accesses(result: &SequenceResult) -> Vec<Access> {
    let differences: BTreeSet<usize> = result.differences.iter().copied().collect();
    let mut outcomes = result.outcomes.chars();
    let mut predictions = result.predicted.as_deref().unwrap_or_default().chars();
    let access = |(index, name): (usize, &String)| Access {
        name: name.clone(),
        outcome: outcomes.next().unwrap_or(' '),
        predicted: predictions.next(),
        differs: differences.contains(&index),
    };
    result.accesses.iter().enumerate().map(access).collect()
}

/// What there is to say of a sequence besides its outcomes, one remark an item.
fn remarks(result: &SequenceResult) -> Vec<String> {
    let mut totals = format!("{}, {}", count(result.hits, "hit"), count(result.misses, "miss"));
    if result.accesses.iter().any(|name| name.ends_with('?')) {
        totals += " among the marked accesses";
    }
    if let (Some(policy), None) = (result.policy, &result.predicted) {
        totals += &format!(", as predicted under {policy}");
    }
    let mut remarks = vec![totals];
    let unclear = result.outcomes.matches('U').count();
    if unclear > 0 {
        remarks.push(format!("{} unclear (U)", count(unclear, "access")));
    }
    if let Some(counted) = result.counted_hits {
        let timed = result.outcomes.matches('H').count();
        remarks.push(format!(
            "over all accesses: {} by counters, {timed} by clock{}",
            count(counted, "hit"),
            if result.outcomes.contains('-') {
                "; the counters also see those that are no load"
            } else {
                ""
            }
        ));
    }
    if result.predicted.is_some() {
        let policy = result.policy.map_or("the prediction", |policy| policy.name());
        remarks.push(match result.differences.iter().min() {
            None => format!("no clear outcome differs from {policy}"),
            Some(first) => format!(
                "the device and {policy} part at access {}, and differ on {} in all",
                first.saturating_add(1),
                result.differences.len()
            ),
        });
    }
    if let Some(expected) = result.expected_hits {
        remarks.push(match result.contradiction() {
            Some(contradiction) => format!("check FAILED: {contradiction}"),
            None => format!("check passed: {}", count(expected, "hit")),
        });
    }
    remarks.extend(result.note.clone());
    remarks
}

/// The hits of each sequence, by every witness that there is. `shown` gives its text.
fn table(
    results: &[SequenceResult],
    device: Option<&Description>,
    shown: fn(&str) -> String,
) -> Table {
    let cell = |hits: Option<u64>| hits.map(|hits| hits.to_string()).unwrap_or_default();
    let policies = Vec::from_iter(
        results
            .iter()
            .take(1)
            .flat_map(|result| &result.predictions)
            .map(|prediction| prediction.policy),
    );
    let has_gem5 = results.iter().any(|result| result.gem5_hits.is_some());
    let has_accel_sim = results.iter().any(|result| result.accel_sim_hits.is_some());
    let mut headings = ["No", "Sequence", "Expected"].map(str::to_owned).to_vec();
    headings.extend(policies.iter().map(|policy| policy.to_string()));
    headings
        .extend(device.iter().flat_map(|_| ["Clock", "Unclear", "Counters"]).map(str::to_owned));
    let last = [has_gem5.then_some("gem5"), has_accel_sim.then_some("Accel-Sim"), Some("Check")];
    headings.extend(last.into_iter().flatten().map(str::to_owned));
    let row = |(result, number): (&SequenceResult, u64)| {
        let predicted = |&policy| {
            result.predictions.iter().find(|own| own.policy == policy).map(|own| own.hits as u64)
        };
        let measured = [
            Some(result.hits as u64),
            Some(result.outcomes.matches('U').count() as u64),
            result.counted_hits,
        ];
        let mut hits = vec![result.expected_hits.map(|hits| hits as u64)];
        hits.extend(policies.iter().map(predicted).chain(device.iter().flat_map(|_| measured)));
        hits.extend(has_gem5.then_some(result.gem5_hits));
        hits.extend(has_accel_sim.then_some(result.accel_sim_hits));
        let check =
            result.expected_hits.map(|_| if result.fails_check() { "FAILED" } else { "passed" });
        let start = [number.to_string(), shown(&result.written())];
        start
            .into_iter()
            .chain(hits.into_iter().map(cell))
            .chain([check.unwrap_or_default().to_owned()])
    };
    Table::new(headings, results.iter().zip(1..).map(row))
}

/// The sequences that have a `# N hits` comment.
pub fn checked(results: &[SequenceResult]) -> usize {
    results.iter().filter(|result| result.expected_hits.is_some()).count()
}

/// How many counts were checked. None must not read as a pass.
fn checks(results: &[SequenceResult]) -> String {
    let failed = results.iter().filter(|result| result.fails_check()).count();
    match checked(results) {
        0 => "0 counts checked, as no sequence has a `# N hits` comment".to_owned(),
        checked => format!(
            "{} checked, of {}: {failed} failed",
            count(checked, "count"),
            count(results.len(), "sequence")
        ),
    }
}

fn finding(results: &[SequenceResult], cache: &str) -> String {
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

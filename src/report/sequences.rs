//! Sequences for the terminal, each outcome under its access.

use std::collections::BTreeSet;

use super::table::Table;
use super::wording::{count, terminal_text};
use crate::record::{Description, SequenceResult};

/// Columns of accesses in a row; with the row's label they fit a terminal of 80.
const ROW_WIDTH: usize = 66;
/// Characters of a sequence that a table shows.
const ABRIDGED: usize = 40;

/// One access, and what became of it.
pub(super) struct Access<'a> {
    pub name: &'a str,
    pub outcome: char,
    pub predicted: Option<char>,
    pub differs: bool,
}

pub(super) fn accesses(result: &SequenceResult) -> Vec<Access<'_>> {
    let differences: BTreeSet<usize> = result.differences.iter().copied().collect();
    let mut outcomes = result.outcomes.chars();
    let mut predictions = result.predicted.as_deref().unwrap_or_default().chars();
    let names = result.accesses.iter().enumerate();
    names
        .map(|(index, name)| Access {
            name,
            outcome: outcomes.next().unwrap_or(' '),
            predicted: predictions.next(),
            differs: differences.contains(&index),
        })
        .collect()
}

/// What there is to say of a sequence besides its outcomes, one remark an item.
pub(super) fn remarks(result: &SequenceResult) -> Vec<String> {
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

pub(super) fn abridged(text: &str) -> String {
    match text.char_indices().nth(ABRIDGED) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text.to_owned(),
    }
}

/// The hits of each sequence, by every witness that there is. `shown` gives its text.
pub(super) fn table(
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
    let mut headings = ["No", "Sequence", "Expected"].map(str::to_owned).to_vec();
    headings.extend(policies.iter().map(|policy| policy.to_string()));
    headings
        .extend(device.iter().flat_map(|_| ["Clock", "Unclear", "Counters"]).map(str::to_owned));
    headings.extend(has_gem5.then_some("gem5").into_iter().chain(["Check"]).map(str::to_owned));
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
        let check =
            result.expected_hits.map(|_| if result.fails_check() { "FAILED" } else { "passed" });
        let start = [number.to_string(), shown(&result.written())];
        start
            .into_iter()
            .chain(hits.into_iter().map(cell))
            .chain([check.unwrap_or_default().to_owned()])
            .collect()
    };
    Table { headings, rows: results.iter().zip(1..).map(row).collect() }
}

/// How many counts were checked. None must not read as a pass.
pub(super) fn checks(results: &[SequenceResult]) -> String {
    let checked = results.iter().filter(|result| result.expected_hits.is_some()).count();
    let failed = results.iter().filter(|result| result.fails_check()).count();
    match checked {
        0 => "0 counts checked, as no sequence has a `# N hits` comment".to_owned(),
        _ => format!(
            "{} checked, of {}: {failed} failed",
            count(checked, "count"),
            count(results.len(), "sequence")
        ),
    }
}

/// Each sequence with its outcomes and where prediction and device part, then the table of all.
pub fn sequences_text(results: &[SequenceResult], device: Option<&Description>) -> String {
    let mut lines = Vec::new();
    for (index, result) in results.iter().enumerate() {
        if index > 0 {
            lines.push(String::new());
        }
        if results.len() > 1 {
            lines.push(format!("Sequence {}", index + 1));
        }
        let accesses = accesses(result);
        let widest = accesses.iter().map(width).max().unwrap_or(1);
        for row in accesses.chunks((ROW_WIDTH / widest).max(1)) {
            lines.extend(row_lines(row, result.predicted.is_some()));
        }
        lines.extend(remarks(result));
    }
    if !results.is_empty() {
        lines.push(String::new());
        lines.extend(table(results, device, abridged).lines());
        lines.push(checks(results));
    }
    terminal_text(lines)
}

fn width(access: &Access) -> usize {
    access.name.chars().count().clamp(1, ROW_WIDTH) + 1
}

fn row_lines(row: &[Access], compared: bool) -> Vec<String> {
    let line = |label: &str, cell: fn(&Access) -> String| {
        let cells = row.iter().map(|access| format!("{:1$} ", cell(access), width(access) - 1));
        format!("{label:11}{}", cells.collect::<String>())
    };
    let mut lines = vec![
        line("access", |access| access.name.to_owned()),
        line(if compared { "device" } else { "outcome" }, |access| access.outcome.to_string()),
    ];
    if compared {
        lines.push(line("predicted", |access| access.predicted.unwrap_or(' ').to_string()));
    }
    if row.iter().any(|access| access.differs) {
        lines.push(line("differs", |access| if access.differs { "^" } else { "" }.to_owned()));
    }
    lines
}

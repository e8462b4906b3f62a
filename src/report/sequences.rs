//! Sequences for the terminal, each outcome under its access.

use std::collections::BTreeSet;

use super::wording::{count, terminal_text};
use crate::record::SequenceResult;

/// Columns of accesses in a row; with the row's label they fit a terminal of 80.
const ROW_WIDTH: usize = 66;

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
            "over all accesses: {} by counters, {timed} by clock",
            count(counted, "hit")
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
        let expected = count(expected, "hit");
        remarks.push(if result.fails_check() {
            format!("check FAILED: expected {expected}, got {}", result.hits)
        } else {
            format!("check passed: {expected}")
        });
    }
    remarks.extend(result.note.clone());
    remarks
}

/// Each sequence with its outcomes, where prediction and device part, and its totals.
pub fn sequences_text(results: &[SequenceResult]) -> String {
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
    let checks = results.iter().filter(|result| result.expected_hits.is_some()).count();
    if checks > 1 {
        let failed = results.iter().filter(|result| result.fails_check()).count();
        lines.extend([String::new(), format!("{failed} of {checks} checks failed")]);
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

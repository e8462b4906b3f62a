//! A sweep's finding: its ways if they were measured, and otherwise what was seen.

use std::collections::BTreeSet;

use crate::record::{Answer, Placement, Run, Shape, Showing, Trend};
use crate::report::wording::{count, series};
use crate::units::Bytes;

/// More strides than this are counted, not named.
const MOST_NAMED: usize = 3;

pub fn of(run: &Run, cache: &str) -> String {
    let mut clauses = match run.ways.as_ref().and_then(Answer::known) {
        Some(&ways) => vec![format!(
            "{} lines conflict: {} in {cache}",
            u64::from(ways) + 1,
            count(ways, "way")
        )],
        None if run.points.is_empty() => {
            return format!("No result for {cache}: no point was measured");
        }
        None => without_ways(run, cache),
    };
    match run.points.iter().filter(|point| run.showing(point) == Showing::Unclear).count() {
        0 => {}
        unclear => {
            clauses.push(format!("too few loads were clear to judge {}", count(unclear, "ring")))
        }
    }
    clauses.join("; ")
}

fn without_ways(run: &Run, cache: &str) -> Vec<String> {
    let (leading, others): (Vec<&Trend>, Vec<&Trend>) =
        run.trends.iter().partition(|trend| trend.leading);
    let has = |shape| leading.iter().any(|trend| trend.shape == shape);
    let (mut onsets, mut flat) = (Vec::new(), Vec::new());
    for trend in &leading {
        match trend.shape {
            Shape::Conflicts { from, .. } => onsets.push((trend.placement, from)),
            Shape::Flat { fits } => flat.push((trend.placement, fits)),
            _ => {}
        }
    }
    // Every flat curve has been seen to fit this many lines.
    let fitting = flat.iter().map(|flat| flat.1).min();
    let mut clauses = Vec::new();
    if !onsets.is_empty() {
        clauses.push(format!("In {cache}, {}", conflicting(onsets)));
        clauses.extend(
            fitting.map(|lines| format!("{} do not, up to {}", named(&flat), count(lines, "line"))),
        );
    } else if has(Shape::Scattered) {
        clauses.push(format!("Some rings conflict in {cache}, but longer ones do not"));
    } else {
        clauses.push(match fitting {
            _ if has(Shape::Unclear) => format!("Cannot tell whether lines conflict in {cache}"),
            Some(lines) => {
                format!("No conflict seen in {cache}, in rings of up to {}", count(lines, "line"))
            }
            None if has(Shape::Uncached) => {
                format!("No evidence about {cache}: these loads leave no line in it")
            }
            None => format!("No evidence about {cache}: L1 served every ring"),
        });
        let conflicting = others.iter().filter(|trend| trend.shape.has_conflicts());
        let variants = BTreeSet::from_iter(conflicting.map(|trend| &trend.variant));
        clauses.extend(
            (!variants.is_empty())
                .then(|| format!("but {} loads do conflict", series(variants, "and"))),
        );
    }
    if run.trends.iter().any(|trend| trend.shape.has_conflicts()) || !run.sets.is_empty() {
        clauses.push("the ways are inconclusive".to_owned());
    }
    clauses
}

/// `lines 16 KiB and 32 KiB apart conflict from 1024 and 512 lines`, for those that start first.
fn conflicting(mut onsets: Vec<(Placement, u32)>) -> String {
    onsets.sort_by_key(|&(placement, from)| (from, placement));
    let rest = onsets.split_off(onsets.len().min(MOST_NAMED));
    onsets.sort_unstable();
    let mut counts: Vec<u32> = onsets.iter().map(|onset| onset.1).collect();
    if counts.iter().all(|&from| from == counts[0]) {
        counts.truncate(1);
    }
    let more = if rest.is_empty() {
        String::new()
    } else {
        format!(", and {} too", count(rest.len(), "other ring"))
    };
    format!("{} conflict from {}{more}", named(&onsets), count(series(counts, "and"), "line"))
}

/// `lines 4 KiB and 8 KiB apart and found lines`.
fn named(rings: &[(Placement, u32)]) -> String {
    let (mut strides, mut names) = (Vec::new(), Vec::new());
    for (placement, _) in rings {
        match placement {
            Placement::Stride(bytes) => strides.push(Bytes(*bytes)),
            other => names.push(format!("{other} lines")),
        }
    }
    match strides.len() {
        0 => {}
        1..=MOST_NAMED => names.insert(0, format!("lines {} apart", series(strides, "and"))),
        many => names.insert(0, format!("lines at {many} other strides")),
    }
    series(names, "and")
}

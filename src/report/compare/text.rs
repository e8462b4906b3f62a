//! A comparison in words.

use std::ffi::OsStr;
use std::path::Path;

use super::answers::Row;
use super::points::common_unit;
use super::{Comparison, Entrant};
use crate::report::fact::Relation;
use crate::report::finding::finding;
use crate::report::table::Table;
use crate::report::wording::{
    ABSENT, abridged, count, device_name, marked_name, percent, printable, terminal_text,
};
use crate::store::RUN_FILE;

/// Each run with its finding and how it stands to the first, the answers, and the conclusion.
pub fn comparison_text(comparison: &Comparison) -> String {
    let mut lines = Vec::new();
    for entrant in &comparison.runs {
        let (path, report) = (&entrant.named.path, &entrant.named.report);
        lines.push(format!("{}: {path}, {}", entrant.letter, device_name(&report.run.device)));
        lines.push(format!("   {}", finding(report)));
        let standing = standing(comparison, entrant);
        lines.extend((!standing.is_empty()).then(|| format!("   {standing}")));
    }
    let cell = |row: &Row, nth: usize| {
        let shown = abridged(row.facts[nth].map_or(ABSENT, |fact| &fact.shown));
        let remarks = [row.mark(nth).unwrap_or_default().to_owned(), row.distinction(nth)];
        match Vec::from_iter(remarks.into_iter().filter(|remark| !remark.is_empty())).join(": ") {
            none if none.is_empty() => shown,
            remarks => format!("{shown} ({remarks})"),
        }
    };
    let rows = comparison.rows.iter().map(|row| {
        [row.name()].into_iter().chain((0..comparison.runs.len()).map(move |nth| cell(row, nth)))
    });
    let letters = comparison.runs.iter().map(|entrant| entrant.letter.as_str());
    if !comparison.rows.is_empty() {
        lines.extend(Table::new(["Answer"].into_iter().chain(letters), rows).lines());
    }
    lines.push(conclusion(comparison));
    terminal_text(lines)
}

/// With its folder, which is all that tells two runs of one card apart.
pub(super) fn name(entrant: &Entrant) -> String {
    let path = Path::new(&entrant.named.path);
    let folder = if path.ends_with(RUN_FILE) { path.parent() } else { Some(path) };
    let folder = folder.and_then(Path::file_name).map(OsStr::to_string_lossy);
    let device = marked_name(&entrant.named.report.run.device);
    format!("{}: {device} ({})", entrant.letter, folder.unwrap_or(path.to_string_lossy()))
}

/// The whole comparison in a few sentences.
pub(super) fn conclusion(comparison: &Comparison) -> String {
    let sentences = other_workload(comparison).into_iter().chain(outcome(comparison));
    Vec::from_iter(sentences).join(" ")
}

pub(super) fn other_workload(comparison: &Comparison) -> Option<String> {
    let other = comparison.runs.iter().find(|entrant| !entrant.other_workload.is_empty())?;
    Some(printable(&format!("The workloads differ ({}).", other.other_workload.join("; "))))
}

/// The first sentence is the result, and the others qualify it.
pub(super) fn outcome(comparison: &Comparison) -> Vec<String> {
    let runs = &comparison.runs;
    let simulated = runs.iter().filter(|entrant| entrant.named.report.run.device.simulated);
    let subject = match simulated.count() {
        0 => count(runs.len(), "run"),
        all if all == runs.len() => count(all, "simulated run"),
        some => format!("{} ({some} simulated)", count(runs.len(), "run")),
    };
    tally(comparison, runs, &format!("The {subject}"))
}

/// How `entrants` stand to the baseline, all told.
fn tally(comparison: &Comparison, entrants: &[Entrant], subject: &str) -> Vec<String> {
    let relations = Vec::from_iter(entrants.iter().flat_map(|own| comparison.relations(own)));
    let [same, differs, only_one, unknown] =
        [Relation::Same, Relation::Differs, Relation::OnlyOne, Relation::Unknown]
            .map(|wanted| relations.iter().filter(|item| item.1 == wanted).count());
    let pairs = || entrants.iter().flat_map(|entrant| &entrant.pairs);
    let points = count(pairs().count(), "compared point");
    let mut clauses = Vec::new();
    if same + differs > 0 {
        let all = count(same + differs + only_one, "answer");
        clauses.push(format!("differ in {} of {all}", differs + only_one));
    }
    match pairs().filter(|pair| pair.significant).count() {
        _ if pairs().next().is_none() => {}
        0 => clauses.push(format!("show no significant difference in {points}")),
        marked => clauses.push(format!("differ significantly at {marked} of {points}")),
    }
    let result = match clauses.is_empty() {
        true => {
            format!("Nothing could be compared. {subject} share no determined answer or point.")
        }
        false => format!("{subject} {}.", clauses.join(", and ")),
    };
    let verb = if same + differs > 0 { "includes" } else { "leaves" };
    let sentences = [
        Some(result),
        (only_one > 0)
            .then(|| format!("That {verb} {} that only one run has.", count(only_one, "answer"))),
        (unknown > 0)
            .then(|| format!("Neither run determined {}.", count(unknown, "further answer"))),
    ];
    sentences.into_iter().flatten().collect()
}

/// How one run stands to the baseline, beyond what the conclusion says.
pub(super) fn standing(comparison: &Comparison, entrant: &Entrant) -> String {
    if entrant.nth == 0 {
        return "The baseline.".to_owned();
    }
    let [baseline, run] = [&comparison.runs[0], entrant].map(|own| own.named.report.run);
    let mut sentences = Vec::new();
    if comparison.runs.len() > 2 {
        let subject = format!("A and {}", entrant.letter);
        sentences.extend(tally(comparison, std::slice::from_ref(entrant), &subject));
    }
    if entrant.pairs.is_empty() && !run.points.is_empty() {
        sentences.push(match common_unit(baseline, run) {
            Some(_) => "No point in common with A.".to_owned(),
            None => {
                "No point is compared: its unit is not A's, and the clock rate is unknown.".into()
            }
        });
    }
    let (pairs, smallest) = (&entrant.pairs, comparison.smallest_effect);
    let flipped = pairs.iter().filter(|pair| pair.point.conflict != pair.baseline.conflict).count();
    if flipped > 0 {
        sentences.push(format!("At {}, only one of the two conflicts.", count(flipped, "point")));
    }
    let open = pairs.iter().filter(|pair| !pair.significant && pair.change.abs() >= smallest);
    if let (open @ 1.., true) = (open.count(), smallest > 0.0) {
        sentences.push(format!(
            "{} moved by {} or over, but the samples are too few or too spread to tell.",
            count(open, "unmarked point"),
            percent(smallest)
        ));
    }
    sentences.join(" ")
}

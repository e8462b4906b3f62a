//! The page of a comparison.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::answers::Row;
use super::points::{FALSE_DISCOVERY_RATE, Pair, in_nanoseconds};
use super::text::{name, other_workload, outcome, standing};
use super::{Comparison, Entrant, plots};
use crate::record::{Point, Run};
use crate::report::finding::finding;
use crate::report::markup::{Tone, document, encode_path, notice, origin, tag};
use crate::report::page::{Page, with_status};
use crate::report::plot::{Figures, Source};
use crate::report::table::{Cell, Table};
use crate::report::wording::{cache_level, count, figure, no_evidence, percent, shell_command};

/// The runs side by side, as one HTML file that needs no other.
pub fn comparison_page(comparison: &Comparison) -> Page {
    let runs = Vec::from_iter(comparison.runs.iter().map(|entrant| entrant.named.report.run));
    let mut figures = Figures::new(Source::of(&runs));
    let outcome = outcome(comparison);
    let caches = BTreeSet::from_iter(runs.iter().map(|run| cache_level(&run.device)));
    let sections = comparison.runs.iter().flat_map(|entrant| &entrant.named.report.sections);
    let mut anchors = BTreeSet::new();
    let body = html! {
        p.faint { "setclash · comparison" }
        h1 { (outcome[0]) }
        p { (outcome[1..].join(" ")) }
        @if runs.iter().any(|run| run.device.simulated) {
            (notice(Tone::Simulated, "Runs marked as simulated were not measured.", "Their figures \
                come from a software model, and are no evidence about any hardware."))
        }
        @if caches.len() > 1 {
            (notice(Tone::Bad, "These runs test different caches:", "L1d on the CPU, L2 elsewhere."))
        }
        @if let Some(warning) = other_workload(comparison) {
            (notice(Tone::Bad, &warning, "An answer may differ for that \
                reason alone, and figures that hold for one workload only are not compared."))
        }
        (overview(comparison))
        p.faint {
            "Two answers differ where no value fits both: latencies and rates must be over 3% apart, \
             and ranges must not overlap. An answer that neither run determined is not compared. \
             Variants are matched by role: " code { "l2" } " is whichever load passes L1 by on each device."
        }
        @for section in sections.filter(|section| anchors.insert(section.anchor)) {
            @let rows = Vec::from_iter(comparison.rows.iter().filter(|row| row.section.anchor == section.anchor));
            h2 { (section.title) }
            @if !rows.is_empty() { div.sides { (answers(comparison, &rows).markup()) } }
            (plots::of_section(comparison, section.anchor, &mut figures))
        }
        (differences(comparison))
        h2 { "Reproduce" }
        @for (entrant, run) in comparison.runs.iter().zip(&runs) {
            h3 { (name(entrant)) }
            p.faint {
                "setclash " (run.version) ", started " (run.started)
                @for (name, value) in &run.device.details { "; " (name) ": " (value) }
            }
            @for warning in &run.warnings { (notice(Tone::Bad, "Warning:", warning)) }
            pre { (shell_command(&run.command)) }
        }
    };
    Page { html: document(&outcome[0], body), plots: figures.into_saved() }
}

fn overview(comparison: &Comparison) -> Markup {
    html! {
        dl {
            @for entrant in &comparison.runs {
                @let (named, device) = (entrant.named, &entrant.named.report.run.device);
                @let (tone, word) = origin(device.simulated);
                dt { strong { (entrant.letter) } " " (tag(tone, word)) }
                dd {
                    strong { (device.name) } " (" (device.id) ") "
                    a href=[named.link.as_deref().map(encode_path)] { (named.path) }
                    br; (finding(&named.report)) " " (standing(comparison, entrant))
                }
            }
        }
    }
}

/// A column for each run.
fn answers(comparison: &Comparison, rows: &[&Row]) -> Table {
    let cell = |row: &Row, entrant: &Entrant| {
        let is_simulated = entrant.named.report.run.device.simulated;
        let cell = match (row.facts[entrant.nth], row.distinction(entrant.nth)) {
            (None, _) => Cell::from(&"not in this run"),
            (Some(fact), apart) => {
                let note = match apart.is_empty() {
                    false => format!("differs in: {apart}"),
                    true if fact.is_measured() => String::new(),
                    true => fact.reason.clone(),
                };
                with_status(Cell::from(&fact.shown), fact, is_simulated).noted(note)
            }
        };
        let mark = row.mark(entrant.nth);
        cell.tagged_if(mark.is_some(), Tone::Bad, mark.unwrap_or_default())
    };
    let cells = rows.iter().map(|row| {
        let sides = comparison.runs.iter().map(|entrant| cell(row, entrant));
        [Cell::from(row.name()).noted(row.first.meaning)].into_iter().chain(sides)
    });
    let letters = comparison.runs.iter().map(|entrant| entrant.letter.as_str());
    Table::new(["Answer"].into_iter().chain(letters), cells)
}

fn differences(comparison: &Comparison) -> Markup {
    let all = comparison.runs.iter().flat_map(|own| own.pairs.iter().map(move |pair| (own, pair)));
    let mut marked = Vec::from_iter(all);
    if marked.is_empty() {
        return html! {};
    }
    marked.retain(|(_, pair)| pair.significant);
    marked.sort_by(|(_, a), (_, b)| b.change.abs().total_cmp(&a.change.abs()));
    let latency = |run: &Run, point: &Point| {
        let (median, why) = (figure(point.latency.median), no_evidence(run.showing(point)));
        Cell::from(format!("{median} {}{}", run.device.unit, in_nanoseconds(run, point)))
            .tagged_if(run.device.simulated, Tone::Simulated, "simulated")
            .tagged_if(point.conflict, Tone::Bad, "conflict")
            .noted(why.unwrap_or_default())
    };
    let row = |(entrant, pair): &(&Entrant, &Pair)| {
        let sign = if pair.change < 0.0 { "−" } else { "+" };
        [
            Cell::from(&pair.point.id),
            Cell::from(&entrant.letter),
            format!("{sign}{} in {}", percent(pair.change.abs()), pair.unit).into(),
            latency(comparison.runs[0].named.report.run, pair.baseline),
            latency(entrant.named.report.run, pair.point),
            if pair.p_value < 1e-9 { "<1e-9".into() } else { format!("{:.1e}", pair.p_value) }
                .into(),
        ]
    };
    let headings = ["Point", "Run", "Change", "In A", "In that run", "Adjusted p"];
    html! {
        h2 { "Significant differences" }
        p {
            "A point is one ring: a list of cache lines, loaded one after another. It is marked if its \
             samples differ from A's by a two-sided Mann–Whitney test, at a false discovery rate of "
            (percent(FALSE_DISCOVERY_RATE)) " over that run's points (Benjamini–Hochberg), and its \
             median by at least " (percent(comparison.smallest_effect)) ". That compares these runs, \
             not their devices: hit time differs from line to line, and every run has other lines. \
             Compare two runs of one device to see how much that alone gives."
        }
        @if marked.is_empty() { p { "No point is marked." } } @else {
            details open[marked.len() <= 30] {
                summary { (count(marked.len(), "point")) ", largest change first; --json lists all" }
                (Table::new(headings, marked.iter().map(row)).markup())
            }
        }
    }
}

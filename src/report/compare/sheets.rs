//! Cards side by side: their answers, their levels and their maps.

use maud::{Markup, html};

use super::page::name;
use super::{Comparison, Entrant};
use crate::record::WorkingSet;
use crate::report::markup::{Tone, table, tag};
use crate::report::plot::{Axis, Figures, LineChart, Mark, Mosaic, Series, Source, Style};
use crate::report::sheet::panels;
use crate::report::wording::{ABSENT, figure};
use crate::units::Bytes;

/// Beyond these the page would grow too large.
const MOST_MAPS: usize = 4;

/// A column for each run that has answers. Operations go by name, in the table of items.
pub fn answers(comparison: &Comparison) -> Markup {
    let sheets = comparison.runs.iter().map(|entrant| (entrant, panels(entrant.run)));
    let sheets = Vec::from_iter(sheets.filter(|(_, panels)| !panels.is_empty()));
    let mut names: Vec<(&str, &str)> = Vec::new();
    for panel in sheets.iter().flat_map(|(_, panels)| panels) {
        let rows =
            panel.rows.iter().filter(|row| panel.anchor != "operators" || !row.reason.is_empty());
        for key in rows.map(|row| (panel.title, row.name.as_str())) {
            if !names.contains(&key) {
                let end = names.iter().rposition(|earlier| earlier.0 == key.0);
                names.insert(end.map_or(names.len(), |last| last + 1), key);
            }
        }
    }
    let rows = html! {
        @for group in names.chunk_by(|a, b| a.0 == b.0) {
            tr { th colspan=(1 + sheets.len()) { (group[0].0) } }
            @for (title, name) in group {
                tr {
                    td { (name) }
                    @for (entrant, panels) in &sheets {
                        @let mut rows = panels.iter().filter(|panel| panel.title == *title).flat_map(|panel| &panel.rows);
                        td.wraps {
                            @if let Some(row) = rows.find(|row| row.name == *name) {
                                strong { (row.value) } " " (row.tag())
                                @if entrant.items.iter().any(|item| item.1 && item.0 == *name) {
                                    " " (tag(Tone::Neutral, "differs"))
                                }
                            } @else { (ABSENT) }
                        }
                    }
                }
            }
        }
    };
    let headings = Vec::from_iter(sheets.iter().map(|(entrant, _)| name(entrant)));
    let headings =
        Vec::from_iter(["Property"].into_iter().chain(headings.iter().map(String::as_str)));
    html! { @if !names.is_empty() { h2 { "Answers" } (table(&headings, rows)) } }
}

pub fn plots(comparison: &Comparison, figures: &mut Figures) -> Markup {
    let shapes = comparison
        .runs
        .iter()
        .filter_map(|entrant| Some((entrant, entrant.run.map.as_ref()?.shape.as_ref()?)));
    let shapes = Vec::from_iter(shapes.take(MOST_MAPS));
    let sets = shapes.iter().map(|(entrant, shape)| (*entrant, &shape.set_picture, "set"));
    let banks = shapes
        .iter()
        .filter_map(|(entrant, shape)| Some((*entrant, shape.bank_picture.as_ref()?, "bank")));
    let levels = levels(comparison, figures);
    let mut picture = |entrant: &Entrant, mosaic: Mosaic| {
        figures.source = Source::of(&[entrant.run]);
        let title = format!("{}: the {} of each line", entrant.letter, mosaic.noun);
        figures.add(
            &format!("map-{}s-{}", mosaic.noun, entrant.letter),
            &title,
            &mosaic,
            &name(entrant),
        )
    };
    html! {
        (levels)
        @if !shapes.is_empty() {
            h2 { "Maps" }
            p { "A map holds for one allocation and one die or half, and numbers its labels as it found them. \
                 Compare the patterns, not the colours." }
            div.plots {
                @for (entrant, own, noun) in sets.chain(banks) { (picture(entrant, Mosaic { picture: own, noun })) }
            }
        }
    }
}

fn levels(comparison: &Comparison, figures: &mut Figures) -> Markup {
    let climbed = comparison
        .runs
        .iter()
        .enumerate()
        .filter_map(|(nth, entrant)| Some((nth, entrant, &entrant.run.levels.as_ref()?.curve)));
    let climbed = Vec::from_iter(climbed);
    if climbed.len() < 2 {
        return html! {};
    }
    let series = climbed.iter().map(|&(nth, entrant, curve)| {
        let mark = |point: &WorkingSet| Mark {
            x: point.bytes as f64,
            value: point.latency,
            hover: format!(
                "{}, {}: {} cycles",
                entrant.letter,
                Bytes(point.bytes).roughly(),
                figure(point.latency)
            ),
            ..Mark::default()
        };
        let style = Style::nth(nth).dashed(entrant.run.device.simulated);
        Series { label: name(entrant), style, marks: curve.iter().map(mark).collect() }
    });
    let mut chart = LineChart::from_zero("Latency (cycles)", series.collect());
    let sizes = climbed.iter().flat_map(|(_, _, curve)| *curve).map(|point| point.bytes as f64);
    chart.x_axis = Some(Axis::bytes("Working set", sizes));
    figures.source = Source::of(&Vec::from_iter(climbed.iter().map(|(_, entrant, _)| entrant.run)));
    html! {
        h2 { "Levels" }
        div.plots { (figures.add("levels", "Latency against working set", &chart, "Each card in its own cycles.")) }
    }
}

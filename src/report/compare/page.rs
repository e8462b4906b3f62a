//! The page of a comparison.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use maud::{Markup, html};

use super::text::{conclusion, standing};
use super::{Comparison, Entrant, FALSE_DISCOVERY_RATE, Pair, items, role, sheets, tick_in};
use crate::record::{Placement, Point, Run, Unit};
use crate::report::curve::{Curve, curves, no_evidence};
use crate::report::finding;
use crate::report::markup::{Page, Tone, document, origin_tag, table, tag};
use crate::report::plot::{Figures, LineChart, Mark, Series, Source, Style};
use crate::report::wording::{
    cache_level, figure, marked_name, percent, shell_command, with_interval,
};

const MOST_RINGS: usize = 6;
const MOST_DIFFERENCES: usize = 300;

/// The runs overlaid, as one HTML file that needs no other.
pub fn comparison_page(comparison: &Comparison) -> Page {
    let runs: Vec<&Run> = comparison.runs.iter().map(|entrant| entrant.run).collect();
    let mut figures = Figures::new(Source::of(&runs));
    let conclusion = conclusion(comparison);
    let levels: BTreeSet<&str> = runs.iter().map(|run| cache_level(&run.device)).collect();
    let body = html! {
        p.faint { "setclash · comparison" }
        h1 { (conclusion) }
        @if runs.iter().any(|run| run.device.simulated) {
            p.notice.simulated {
                strong { "Runs marked as simulated were not measured. " }
                "Their figures come from a software model, and are no evidence about any hardware."
            }
        }
        @if levels.len() > 1 {
            p.notice.bad { "These runs test different caches: L1d on the CPU, L2 elsewhere." }
        }
        (overview(comparison))
        (overlays(comparison, &mut figures))
        (sheets::answers(comparison))
        (sheets::plots(comparison, &mut figures))
        @let others = items::table(comparison, items::besides_answers);
        @if comparison.has_items() && !others.rows.is_empty() {
            h2 { "Side by side" }
            (others.markup(MOST_DIFFERENCES))
            p.faint {
                @match comparison.item_noun() {
                    "level" => "A level differs where its sizes do not overlap, or its latencies are more than 3% apart.",
                    "pitch" => "A pitch differs where its 95% intervals are more than 3% apart.",
                    _ => "A sequence differs where a load is clear in both runs and not the same. An operation \
                          shows its classes on a miss / on a hit, and differs where none is shared.",
                }
            }
        }
        (differences(comparison))
        h2 { "Reproduce" }
        @for entrant in &comparison.runs {
            h3 { (name(entrant)) }
            p.faint {
                "setclash " (entrant.run.version) ", started " (entrant.run.started)
                @for (name, value) in &entrant.run.device.details { "; " (name) ": " (value) }
            }
            @for warning in &entrant.run.warnings {
                p.notice.bad { strong { "Warning: " } (warning) }
            }
            pre { (shell_command(&entrant.run.command)) }
        }
    };
    Page { html: document(&conclusion, body), plots: figures.into_saved() }
}

/// With its folder, which is all that tells two runs of one card apart.
pub fn name(entrant: &Entrant) -> String {
    let path = Path::new(entrant.path);
    let folder = if path.ends_with("run.json") { path.parent() } else { Some(path) };
    let folder =
        folder.and_then(Path::file_name).map_or(entrant.path.into(), OsStr::to_string_lossy);
    format!("{}: {} ({folder})", entrant.letter, marked_name(&entrant.run.device))
}

fn overview(comparison: &Comparison) -> Markup {
    html! {
        dl {
            @for entrant in &comparison.runs {
                @let device = &entrant.run.device;
                dt { strong { (entrant.letter) } " " (origin_tag(device.simulated)) }
                dd {
                    strong { (device.name) } " (" (device.id) ") " span.faint { (entrant.path) }
                    br; (finding(entrant.run)) " " (standing(comparison, entrant))
                }
            }
        }
    }
}

fn overlays(comparison: &Comparison, figures: &mut Figures) -> Markup {
    let mut rings: BTreeMap<(&str, Placement), Vec<(usize, Curve)>> = BTreeMap::new();
    for (index, entrant) in comparison.runs.iter().enumerate() {
        for curve in curves(entrant.run) {
            rings
                .entry((role(entrant.run, curve.variant), curve.placement))
                .or_default()
                .push((index, curve));
        }
    }
    let mut rings: Vec<_> = rings.into_iter().filter(|(_, curves)| curves.len() > 1).collect();
    rings.sort_by_key(|&((role, ring), _)| (role != "l2", std::cmp::Reverse(ring)));
    html! {
        @if !rings.is_empty() {
            h2 { "Latency" }
            p {
                "A ring is a list of cache lines, loaded one after another; latency steps up where \
                 they overflow their set. Variants are matched by role: " code { "l2" }
                " is whichever load passes L1 by on each device."
                @if rings.len() > MOST_RINGS {
                    " " (MOST_RINGS) " of the " (rings.len()) " shared curves are drawn; all are \
                     tested."
                }
            }
            div.plots {
                @for (nth, ((role, ring), curves)) in rings.iter().take(MOST_RINGS).enumerate() {
                    @for unit in units(comparison, curves, nth == 0) {
                        (overlay(comparison, (role, *ring), curves, unit, figures))
                    }
                }
            }
        }
    }
}

/// The units in which two or more of the curves can be drawn: all, or the one that suits most.
fn units(comparison: &Comparison, curves: &[(usize, Curve)], all: bool) -> Vec<Unit> {
    let drawn = |unit| {
        curves
            .iter()
            .filter(|(index, _)| tick_in(comparison.runs[*index].run, unit).is_some())
            .count()
    };
    let mut units: Vec<Unit> =
        [Unit::Cycles, Unit::Nanoseconds].into_iter().filter(|&unit| drawn(unit) > 1).collect();
    units.sort_by_key(|&unit| std::cmp::Reverse(drawn(unit)));
    units.truncate(if all { 2 } else { 1 });
    units
}

fn overlay(
    comparison: &Comparison,
    (role, ring): (&str, Placement),
    curves: &[(usize, Curve)],
    unit: Unit,
    figures: &mut Figures,
) -> Markup {
    let series_of = |(index, curve): &(usize, Curve)| {
        let entrant = &comparison.runs[*index];
        let (run, tick) = (entrant.run, tick_in(entrant.run, unit)?);
        let significant = entrant.pairs.iter().filter(|pair| pair.significant && pair.unit == unit);
        let significant: BTreeSet<&str> = significant.map(|pair| pair.point.id.as_str()).collect();
        let mark = |point: &&Point| Mark {
            x: point.lines.into(),
            value: point.latency.median * tick,
            interval: Some((point.latency.low * tick, point.latency.high * tick)),
            hollow: !run.showing(point).is_evidence(),
            significant: significant.contains(point.id.as_str()),
            hover: format!(
                "{}\n{}\n{}{}",
                name(entrant),
                point.id,
                with_interval(&point.latency),
                in_nanoseconds(run, point)
            ),
            link: None,
        };
        let style = Style::nth(*index).dashed(run.device.simulated);
        Some(Series { label: name(entrant), style, marks: curve.points.iter().map(mark).collect() })
    };
    let chart = LineChart::from_zero(
        &format!("Latency per load ({unit})"),
        curves.iter().filter_map(series_of).collect(),
    );
    let runs = curves.iter().map(|(index, _)| comparison.runs[*index].run);
    let drawn: Vec<&Run> = runs.filter(|run| tick_in(run, unit).is_some()).collect();
    figures.source = Source::of(&drawn);
    let converted = drawn.iter().any(|run| run.device.unit != unit);
    let (clock, caption) = if converted && unit == Unit::Nanoseconds {
        (
            ", at nominal clocks",
            "Cycles are converted at each device's nominal clock rate, which it may not have held.",
        )
    } else {
        ("", "Medians; a 95% interval is drawn where it is larger than the marker.")
    };
    figures.add(
        &format!("{ring}-{role}-{unit}"),
        &format!("Latency: {ring} ring, {role} loads{clock}"),
        &chart,
        caption,
    )
}

/// ` ≈ 176.5 ns`, for a point in cycles whose clock rate is known.
fn in_nanoseconds(run: &Run, point: &Point) -> String {
    let tick = tick_in(run, Unit::Nanoseconds).filter(|_| run.device.unit == Unit::Cycles);
    tick.map(|tick| format!(" ≈ {} ns", figure(point.latency.median * tick))).unwrap_or_default()
}

fn differences(comparison: &Comparison) -> Markup {
    let baseline = comparison.runs[0].run;
    let mut marked: Vec<(&Entrant, &Pair)> = comparison
        .runs
        .iter()
        .flat_map(|entrant| entrant.pairs.iter().map(move |pair| (entrant, pair)))
        .collect();
    if marked.is_empty() {
        return html! {};
    }
    marked.retain(|(_, pair)| pair.significant);
    marked.sort_by(|(_, a), (_, b)| b.change.abs().total_cmp(&a.change.abs()));
    let latency = |run: &Run, point: &Point| {
        html! {
            (figure(point.latency.median)) " " (run.device.unit) (in_nanoseconds(run, point))
            @if run.device.simulated { " " (origin_tag(true)) }
            @if let Some(why) = no_evidence(run.showing(point)) { " " (tag(Tone::Neutral, why)) }
            @if point.conflict { " " (tag(Tone::Bad, "conflict")) }
        }
    };
    let rows = html! {
        @for (entrant, pair) in marked.iter().take(MOST_DIFFERENCES) {
            tr {
                td { (entrant.letter) }
                td { (pair.point.id) }
                td {
                    (if pair.change < 0.0 { "−" } else { "+" }) (percent(pair.change.abs())) " in "
                    (pair.unit)
                }
                td { (latency(baseline, pair.baseline)) }
                td { (latency(entrant.run, pair.point)) }
                td {
                    @if pair.p_value < 1e-9 { "<1e-9" } @else { (format!("{:.1e}", pair.p_value)) }
                }
            }
        }
    };
    html! {
        h2 { "Significant differences" }
        p {
            "A point is marked if its samples differ from A's by a two-sided Mann–Whitney test, at \
             a false discovery rate of " (percent(FALSE_DISCOVERY_RATE)) " over that run's points \
             (Benjamini–Hochberg), and its median by at least "
            (percent(comparison.smallest_effect)) ". That compares these runs, not their devices: \
             hit time differs from line to line, and every run has other lines. Compare two runs \
             of one device to see how much that alone gives."
        }
        @if marked.is_empty() { p { "No point is marked." } } @else {
            details open[marked.len() <= 30] {
                summary {
                    @if marked.len() > MOST_DIFFERENCES {
                        "The largest " (MOST_DIFFERENCES) " of " (marked.len()) "; --json lists all"
                    } @else {
                        "All " (marked.len()) ", largest first"
                    }
                }
                (table(&["Run", "Point", "Change", "In A", "In that run", "Adjusted p"], rows))
            }
        }
    }
}

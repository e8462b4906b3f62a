//! Model, clock and counters side by side.

use maud::{Markup, html};

use super::marks::link;
use crate::record::{Point, Run, Verdict};
use crate::report::curve::{Curve, no_evidence};
use crate::report::markup::{Tone, table, tag};
use crate::report::plot::{Axis, Figures, LineChart, Mark, Series, Style};
use crate::report::summary::counter_agreement;
use crate::report::wording::{
    ABSENT, cache_level, count, percent, percent_or_absent, with_interval,
};

/// A default sweep fits; `points.csv` has the rest of a larger one.
const MOST_ROWS: usize = 300;

pub fn section(run: &Run, curves: &[Curve], figures: &mut Figures) -> Markup {
    let disagreeing: Vec<&Point> =
        run.points.iter().filter(|point| point.verdict == Verdict::Disagree).collect();
    // The model alone would be a prediction in a plot that is marked as measured.
    let is_observed = |point: &&Point| point.timed_miss_rate.or(counted(point)).is_some();
    let mut observed: Vec<&Curve> =
        curves.iter().rev().filter(|curve| curve.points.iter().any(is_observed)).collect();
    observed.sort_by_key(|curve| !curve.conflicts());
    observed.truncate(2);
    html! {
        h2 { "Model, clock and counters" }
        p {
            "Three answers to one question: what share of a ring's loads miss "
            (cache_level(&run.device)) "? The " em { "model" } " predicts it from the assumed \
             geometry under " (run.config.policy.name()) ", the " em { "clock" }
            " times each load, and the " em { "counters" } " count the misses. "
            (counter_agreement(run))
        }
        @if observed.is_empty() {
            p {
                "This device gave neither a time for each load nor counters, so only the model's \
                 answer is listed."
            }
        } @else {
            div.plots { @for curve in observed { (plot(run, curve, figures)) } }
        }
        @if !disagreeing.is_empty() {
            h3 { "Where counters and clock disagree" }
            (points(run, &disagreeing))
        }
        details {
            summary { "All " (count(run.points.len(), "point")) }
            (points(run, &run.points.iter().collect::<Vec<_>>()))
        }
    }
}

fn plot(run: &Run, curve: &Curve, figures: &mut Figures) -> Markup {
    let series_of = |label: &str, style, rate: fn(&Point) -> Option<f64>| {
        let mark = |point: &&Point| {
            let rate = rate(point)?;
            Some(Mark {
                x: point.lines.into(),
                value: rate * 100.0,
                hollow: !run.showing(point).is_evidence(),
                hover: format!("{}\n{}", point.id, all_rates(point)),
                link: link(point),
                ..Mark::default()
            })
        };
        Series {
            label: label.to_owned(),
            style,
            marks: curve.points.iter().filter_map(mark).collect(),
        }
    };
    let mut series = vec![
        series_of("clock", Style::CLOCK, |point| point.timed_miss_rate),
        series_of("counters", Style::COUNTERS, counted),
        series_of("model (predicted)", Style::MODEL, |point| Some(point.predicted_miss_rate)),
    ];
    series.retain(|series| !series.marks.is_empty());
    let caption =
        "Where the markers nest, the answers agree. The model is a prediction, not a measurement.";
    let chart = LineChart {
        x_axis: None,
        y_axis: Axis::percent("Loads that miss"),
        series,
        notes: Vec::new(),
        ends: Vec::new(),
    };
    let title = format!(
        "{} miss rate: {} ring, {} loads",
        cache_level(&run.device),
        curve.placement,
        curve.variant
    );
    figures.add(&format!("miss-rate-{}", curve.placement), &title, &chart, caption)
}

fn counted(point: &Point) -> Option<f64> {
    point.counters.as_ref().map(|counters| counters.miss_rate)
}

fn all_rates(point: &Point) -> String {
    let (clock, counters) =
        (percent_or_absent(point.timed_miss_rate), percent_or_absent(counted(point)));
    format!("model {}, clock {clock}, counters {counters}", percent(point.predicted_miss_rate))
}

fn points(run: &Run, points: &[&Point]) -> Markup {
    let shared_reason = run.counters.as_ref().and_then(|stage| stage.reason.as_ref());
    let rows = html! {
        @for point in points.iter().take(MOST_ROWS) {
            tr {
                td {
                    @if let Some(link) = link(point) {
                        a href=(link) { (point.id) }
                    } @else {
                        (point.id)
                    }
                }
                td { (with_interval(&point.latency)) }
                td {
                    @if let Some(why) = no_evidence(run.showing(point)) { (why) }
                    @else if point.conflict { strong { "yes" } }
                    @else { "no" }
                }
                td { (percent(point.predicted_miss_rate)) }
                td { (percent_or_absent(point.timed_miss_rate)) }
                td {
                    @if let Some(counters) = &point.counters {
                        (percent(counters.miss_rate)) " (" (percent_or_absent(counters.timed_miss_rate)) ")"
                    } @else { (ABSENT) }
                }
                td {
                    @if point.verdict == Verdict::Disagree {
                        (tag(Tone::Bad, "disagree"))
                    } @else {
                        (point.verdict)
                    }
                }
                @let reason = point.reason.as_ref().filter(|&own| Some(own) != shared_reason);
                td.remark[reason.is_some()] { @if let Some(reason) = reason { (reason) } }
            }
        }
    };
    let latency = if run.device.simulated {
        "Simulated latency (95% interval)"
    } else {
        "Latency (95% interval)"
    };
    html! {
        (table(&["Point", latency, "Conflict", "Model", "Clock", "Counters (their clock)",
            "Verdict", "Note"], rows))
        p.faint {
            "Counters come from a second, profiled process with other physical pages, so the \
             verdict holds them against that process's own clock."
            @if points.len() > MOST_ROWS {
                " These are the first " (MOST_ROWS) " of " (points.len()) "; points.csv has all."
            }
        }
    }
}

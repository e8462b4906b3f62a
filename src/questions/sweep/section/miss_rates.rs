//! Model, clock and counters side by side.

use super::curve::Curve;
use super::marks::link;
use crate::record::{Point, Run, Verdict};
use crate::report::plot::{Axis, LineChart, Mark, Plot, Series, Style};
use crate::report::wording::{
    cache_level, count, no_evidence, percent, percent_or_absent, with_interval, yes_or_no,
};
use crate::report::{Block, Cell, Table, Tone};

pub fn blocks(run: &Run, curves: &[Curve]) -> Vec<Block> {
    let disagreeing: Vec<&Point> =
        run.points.iter().filter(|point| point.verdict == Verdict::Disagree).collect();
    // The model alone would be a prediction in a plot that is marked as measured.
    let is_observed = |point: &&Point| point.timed_miss_rate.or(counted(point)).is_some();
    let mut observed: Vec<&Curve> =
        curves.iter().rev().filter(|curve| curve.points.iter().any(is_observed)).collect();
    observed.sort_by_key(|curve| !curve.conflicts());
    observed.truncate(2);
    let mut blocks = vec![
        Block::Heading("Model, clock and counters".to_owned()),
        Block::Paragraph(format!(
            "Three answers to one question: what share of a ring's loads miss {}? The model predicts it \
             from the assumed geometry under {}, the clock times each load, and the counters count the \
             misses. Counters come from a second, profiled process with other physical pages, so the \
             verdict holds them against that process's own clock.",
            cache_level(&run.device),
            run.config.policy.name()
        )),
        match observed.is_empty() {
            false => Block::Plots(observed.iter().map(|curve| plot(run, curve)).collect()),
            true => Block::Paragraph(
                "This device gave neither a time for each load nor counters, so only the model's answer \
                 is listed."
                    .to_owned(),
            ),
        },
    ];
    if !disagreeing.is_empty() {
        blocks.push(Block::Heading("Where counters and clock disagree".to_owned()));
        blocks.push(points(run, disagreeing));
    }
    let summary =
        format!("A table of the {}; points.csv has all", count(run.points.len(), "point"));
    blocks.push(Block::Folded(summary, vec![points(run, &run.points)]));
    blocks
}

fn plot(run: &Run, curve: &Curve) -> Plot {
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
    let chart = LineChart::new(Axis::percent("Loads that miss"), series);
    let title = format!(
        "{} miss rate: {} ring, {} loads",
        cache_level(&run.device),
        curve.placement,
        curve.variant
    );
    Plot::new(&format!("miss-rate-{}", curve.placement), &title, chart, caption)
}

fn counted(point: &Point) -> Option<f64> {
    point.counters.as_ref().map(|counters| counters.miss_rate)
}

fn all_rates(point: &Point) -> String {
    let (clock, counters) =
        (percent_or_absent(point.timed_miss_rate), percent_or_absent(counted(point)));
    format!("model {}, clock {clock}, counters {counters}", percent(point.predicted_miss_rate))
}

fn points<'a>(run: &Run, points: impl IntoIterator<Item = &'a Point>) -> Block {
    let row = |point: &Point| {
        let conflict = yes_or_no(point.conflict);
        let counters = point.counters.as_ref().map(|counters| {
            format!(
                "{} ({})",
                percent(counters.miss_rate),
                percent_or_absent(counters.timed_miss_rate)
            )
        });
        let reason = point.reason.as_deref().filter(|&own| Some(own) != run.why_uncounted());
        [
            Cell::from(&point.id).linked(link(point)),
            with_interval(&point.latency).into(),
            Cell::from(&no_evidence(run.showing(point)).unwrap_or(&conflict)),
            percent(point.predicted_miss_rate).into(),
            Cell::optional(point.timed_miss_rate.map(percent)),
            Cell::optional(counters),
            match point.verdict {
                Verdict::Disagree => Cell::default().tagged(Tone::Bad, point.verdict),
                verdict => Cell::from(&verdict),
            },
            Cell::sentence(reason.unwrap_or_default()),
        ]
    };
    let latency = if run.device.simulated {
        "Simulated latency (95% interval)"
    } else {
        "Latency (95% interval)"
    };
    let counters = "Counters (their clock)";
    let headings = ["Point", latency, "Conflict", "Model", "Clock", counters, "Verdict", "Note"];
    Block::Table(Table::new(headings, points.into_iter().map(row)))
}

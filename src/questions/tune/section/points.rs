//! The rate of each pad and variant, as a plot and as tables.

use crate::record::{Tune, TuneAdvice, TunePoint};
use crate::report::pads::{self, RATE};
use crate::report::plot::{Axis, LineChart, Mark, Plot, Series, Style};
use crate::report::{Curve, Table};

const AXIS: &str = "Pad";
const TITLE: &str = "Throughput against pad";

fn bytes(tune: &Tune, pad: u64) -> f64 {
    pad as f64 * tune.element as f64
}

pub fn label(tune: &Tune, point: &TunePoint) -> String {
    format!("{} = {}, {}", tune.vary, point.value, point.variant)
}

/// `point`'s rate, drawn at `pad`.
fn mark(tune: &Tune, point: &TunePoint, pad: u64) -> Mark {
    pads::mark(bytes(tune, pad), point.throughput.rate, &label(tune, point))
}

fn padded(tune: &Tune, variant: &str) -> Vec<Mark> {
    let points = tune.points.iter().filter(|own| own.pad > 0 && own.variant == variant);
    points.map(|point| mark(tune, point, point.pad)).collect()
}

pub fn plot(tune: &Tune) -> Plot {
    let pads = Vec::from_iter(tune.points.iter().map(|own| own.pad).filter(|&pad| pad > 0));
    // A log scale has no place for a pad of 0, so that is a level line.
    let series =
        tune.points.iter().filter(|own| own.pad == 0).enumerate().flat_map(|(nth, given)| {
            let level = [pads.first(), pads.last()]
                .into_iter()
                .flatten()
                .map(|&pad| mark(tune, given, pad));
            let (variant, style) = (&given.variant, Style::nth(nth));
            [
                Series { label: variant.clone(), style, marks: padded(tune, variant) },
                Series {
                    label: format!("{variant}, no pad"),
                    style: style.dashed(true),
                    marks: level.collect(),
                },
            ]
        });
    let mut chart = LineChart::from_zero(RATE, series.collect());
    chart.x_axis = Some(Axis::bytes(AXIS, pads.iter().map(|&pad| bytes(tune, pad))));
    let advised = tune.advice.as_ref().filter(|advice| advice.pad > 0);
    chart.ends.extend(advised.map(|advice| (bytes(tune, advice.pad), "advised".to_owned())));
    let caption = format!(
        "Medians with their 95% intervals. A pad of one element is {} B. The pads were measured in turn, in a new order each round.",
        tune.element
    );
    Plot::new("kernel-pads", TITLE, chart, &caption)
}

pub fn curve(tune: &Tune) -> Curve {
    Curve {
        name: "kernel-pads".to_owned(),
        title: TITLE.to_owned(),
        bytes_axis: Some(AXIS),
        quantity: RATE,
        marks: padded(tune, "plain"),
        points: Vec::new(),
    }
}

fn remark(tune: &Tune, point: &TunePoint) -> &'static str {
    let is = |advice: Option<&TuneAdvice>| {
        advice.is_some_and(|own| (own.pad, &own.variant) == (point.pad, &point.variant))
    };
    match (is(tune.advice.as_ref()), is(tune.finer.as_ref())) {
        (true, _) => " (advised)",
        (_, true) => " (without --align)",
        _ => "",
    }
}

/// The points that are advised, or beat every earlier one by 3%.
pub fn best(tune: &Tune) -> Table {
    let mut beats_earlier = pads::beats_earlier();
    table(tune, |point| beats_earlier(point.throughput.rate) || !remark(tune, point).is_empty())
}

pub fn table(tune: &Tune, is_shown: impl FnMut(&&TunePoint) -> bool) -> Table {
    let row = |point: &TunePoint| {
        let pad = format!("{}{}", point.pad, remark(tune, point));
        let start = [pad, point.value.to_string(), point.variant.clone()];
        start.into_iter().chain(pads::rate_cells(point.throughput.rate))
    };
    let headings = ["Pad", &tune.vary, "Loads", "GB/s", "95% interval"];
    Table::new(headings, tune.points.iter().filter(is_shown).map(row))
}

pub fn file(tune: &Tune) -> Table {
    let row = |point: &TunePoint| {
        let start = [point.variant.clone(), point.pad.to_string(), point.value.to_string()];
        start.into_iter().chain(pads::csv_cells(point.throughput.rate))
    };
    let headings = ["Variant", "Pad", "Value", "Bytes a second", "Low", "High"];
    Table::new(headings, tune.points.iter().map(row))
}

//! A point as plots show it: its hover text and its link.

use super::curve::Curve;
use crate::record::{Point, Run};
use crate::report::plot::Mark;
use crate::report::wording::{no_evidence, percent, with_interval};
use crate::report::{encode_path, is_relative_path};

pub fn hover(run: &Run, point: &Point) -> String {
    let mut text = format!("{}\n{}", point.id, with_interval(&point.latency));
    if let Some(why) = no_evidence(run.showing(point)) {
        return format!("{text}\n{why}");
    }
    if let Some(rate) = point.timed_miss_rate {
        text += &format!("\n{} of loads miss, by the clock", percent(rate));
    }
    if point.conflict {
        text += "\nconflict";
    }
    text
}

pub fn link(point: &Point) -> Option<String> {
    point.criterion.as_deref().filter(|path| is_relative_path(path)).map(encode_path)
}

pub fn latencies(run: &Run, curve: &Curve) -> Vec<Mark> {
    let mark = |point: &&Point| Mark {
        x: point.lines.into(),
        value: point.latency.median,
        interval: Some((point.latency.low, point.latency.high)),
        hollow: !run.showing(point).is_evidence(),
        significant: false,
        hover: hover(run, point),
        link: link(point),
    };
    curve.points.iter().map(mark).collect()
}

pub fn latency_axis(run: &Run) -> String {
    format!("Latency per load ({})", run.device.unit)
}

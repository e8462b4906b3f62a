//! Throughput against the pad, or against the pitch.

use super::readers;
use crate::pattern::Walk;
use crate::record::{Pad, PitchPoint};
use crate::report::Curve;
use crate::report::plot::{Axis, LineChart, Mark, Plot, Series, Style};
use crate::report::wording::gigabytes;
use crate::units::Bytes;

const RATE: &str = "Throughput (GB/s)";
const FACTOR: &str = "Largest power of two in the pitch";

fn series(label: String, nth: usize, marks: Vec<Mark>) -> Series {
    Series { label, style: Style::nth(nth), marks }
}

fn marks<'a>(points: impl Iterator<Item = &'a PitchPoint>, x: fn(&PitchPoint) -> u64) -> Vec<Mark> {
    let mark = |point: &PitchPoint| {
        let rate = point.throughput.rate;
        Mark {
            x: x(point) as f64,
            value: rate.median / 1e9,
            interval: Some((rate.low / 1e9, rate.high / 1e9)),
            hover: format!("pitch {} B\n{} GB/s", point.pitch, gigabytes(rate.median)),
            ..Mark::default()
        }
    };
    let mut marks = Vec::from_iter(points.map(mark));
    marks.sort_by(|a, b| a.x.total_cmp(&b.x));
    marks
}

fn of_pitch(pad: &Pad, pitch: u64) -> Plot {
    let padded = pad.points.iter().filter(|point| point.pad > 0);
    let ends = [padded.clone().next(), padded.clone().next_back()].into_iter().flatten();
    let as_given = pad
        .points
        .first()
        .into_iter()
        .flat_map(|first| ends.clone().map(|end| PitchPoint { pad: end.pad, ..first.clone() }));
    let as_given = Vec::from_iter(as_given);
    let all = vec![
        series("with the pad".to_owned(), 0, marks(padded.clone(), |point| point.pad)),
        series("with none".to_owned(), 1, marks(as_given.iter(), |point| point.pad)),
    ];
    let mut chart = LineChart::from_zero(RATE, all);
    chart.x_axis = Some(Axis::bytes("Pad", padded.map(|point| point.pad as f64)));
    chart.ends.extend(
        pad.advice
            .filter(|advice| advice.pad > 0)
            .map(|advice| (advice.pad as f64, "advised".to_owned())),
    );
    let title = format!("Pads for a pitch of {}, read by {}", Bytes(pitch), readers(pad.access));
    Plot::new(
        "pads",
        &title,
        chart,
        "Medians with their 95% intervals. The pads were measured in turn, in a new order each round.",
    )
}

fn factor(point: &PitchPoint) -> u64 {
    1 << point.pitch.saturating_sub(point.pad).trailing_zeros().min(63)
}

fn with(pad: &Pad, access: Walk, bytes: u64) -> impl Iterator<Item = &PitchPoint> {
    pad.points.iter().filter(move |point| point.access == access && point.pad == bytes)
}

/// Of a rule's plot: its file, and its title.
fn rule_names(access: Walk) -> (String, String) {
    (format!("rule-{access}"), format!("Throughput against pitch, read by {}", readers(access)))
}

fn of_rule(pad: &Pad, access: Walk, cure: Option<u64>) -> Plot {
    let with = |bytes| marks(with(pad, access, bytes), factor);
    let mut all = vec![series("as it is".to_owned(), 1, with(0))];
    all.extend(cure.map(|bytes| series(format!("with {} more", Bytes(bytes)), 0, with(bytes))));
    let mut chart = LineChart::from_zero(RATE, all);
    chart.x_axis = Some(Axis::bytes(FACTOR, with(0).iter().map(|mark| mark.x)));
    let (name, title) = rule_names(access);
    Plot::new(
        &name,
        &title,
        chart,
        "Medians with their 95% intervals, for up to two odd multiples of each power of two.",
    )
}

pub fn all(pad: &Pad) -> Vec<Plot> {
    let rules =
        pad.rules.iter().map(|own| of_rule(pad, own.access, own.rule.value.map(|rule| rule.pad)));
    pad.pitch.map(|pitch| of_pitch(pad, pitch)).into_iter().chain(rules).collect()
}

pub fn curves(pad: &Pad) -> Vec<Curve> {
    let curve = |name, title, axis, marks| Curve {
        name,
        title,
        bytes_axis: Some(axis),
        quantity: RATE,
        marks,
        points: Vec::new(),
    };
    let pads = pad.pitch.map(|_| {
        let marks = marks(pad.points.iter().filter(|point| point.pad > 0), |point| point.pad);
        curve("pads".to_owned(), "Throughput against pad".to_owned(), "Pad", marks)
    });
    let rules = pad.rules.iter().map(|rule| {
        let (name, title) = rule_names(rule.access);
        curve(name, title, FACTOR, marks(with(pad, rule.access, 0), factor))
    });
    pads.into_iter().chain(rules).collect()
}

//! Throughput against the pad, or against the pitch.

use super::{readers, shape, shape_of};
use crate::pattern::Walk;
use crate::record::{AccessRule, Case, MatrixShape, Pad, PitchPoint};
use crate::report::Curve;
use crate::report::pads::{self, RATE};
use crate::report::plot::{Axis, LineChart, Mark, Plot, Series, Style};
use crate::units::Bytes;

const PITCH: &str = "Pitch before its pad";

fn series(label: String, nth: usize, marks: Vec<Mark>) -> Series {
    Series { label, style: Style::nth(nth), marks }
}

fn marks<'a>(points: impl Iterator<Item = &'a PitchPoint>, x: fn(&PitchPoint) -> u64) -> Vec<Mark> {
    let mark = |point: &PitchPoint| {
        pads::mark(x(point) as f64, point.throughput.rate, &format!("pitch {} B", point.pitch))
    };
    let mut marks = Vec::from_iter(points.map(mark));
    marks.sort_by(|a, b| a.x.total_cmp(&b.x));
    marks
}

pub fn of_case(name: &str, pad: &Pad, case: &Case) -> Plot {
    let padded = case.points.iter().filter(|point| point.pad > 0);
    let ends = [padded.clone().next(), padded.clone().next_back()].into_iter().flatten();
    let as_given = case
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
        case.advice
            .filter(|advice| advice.pad > 0)
            .map(|advice| (advice.pad as f64, "advised".to_owned())),
    );
    let (pitch, readers) = (Bytes(case.pitch), readers(pad.access));
    let title = format!("Pads for a pitch of {pitch}: {readers} read {}", shape(case.shape));
    Plot::new(
        name,
        &title,
        chart,
        "Medians with their 95% intervals. The pads were measured in turn, in a new order each round.",
    )
}

/// The shape that `rule` comes from. Where it names none, the last that L2 holds, or the only one.
fn shown_shape(pad: &Pad, rule: &AccessRule) -> MatrixShape {
    let resident = rule.shapes.iter().rev().nth(1).or(rule.shapes.first()).copied();
    let own = rule.rule.known().and_then(|rule| rule.shape);
    own.or(resident).unwrap_or(MatrixShape { rows: pad.rows, width: pad.width })
}

fn of_pad(pad: &Pad, rule: &AccessRule, bytes: u64) -> Vec<Mark> {
    let wanted = (rule.access, bytes, shown_shape(pad, rule));
    let is_wanted = |own: &&PitchPoint| (own.access, own.pad, shape_of(pad, own)) == wanted;
    marks(pad.points.iter().filter(is_wanted), |point| point.pitch.saturating_sub(point.pad))
}

/// Of a rule's plot: its file, and its title.
fn rule_names(access: Walk) -> (String, String) {
    (format!("rule-{access}"), format!("Throughput against pitch, read by {}", readers(access)))
}

fn of_rule(pad: &Pad, rule: &AccessRule) -> Plot {
    let with = |bytes| of_pad(pad, rule, bytes);
    let cure = rule.rule.known().map(|rule| rule.pad);
    let mut all = vec![series("as it is".to_owned(), 1, with(0))];
    all.extend(cure.map(|bytes| series(format!("with {} more", Bytes(bytes)), 0, with(bytes))));
    let mut chart = LineChart::from_zero(RATE, all);
    chart.x_axis = Some(Axis::bytes(PITCH, with(0).iter().map(|mark| mark.x)));
    let (name, title) = rule_names(rule.access);
    Plot::new(
        &name,
        &title,
        chart,
        &format!(
            "Medians with the spread of their rounds, for {}. A steady race has only two.",
            shape(shown_shape(pad, rule))
        ),
    )
}

pub fn of_rules(pad: &Pad) -> Vec<Plot> {
    pad.rules.iter().map(|rule| of_rule(pad, rule)).collect()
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
        curve(name, title, PITCH, of_pad(pad, rule, 0))
    });
    pads.into_iter().chain(rules).collect()
}

//! The main plot: latency against lines, the found ring beside the textbook ones.

use std::collections::BTreeMap;

use super::curve::Curve;
use super::marks::{latencies, latency_axis};
use crate::record::{ControlRing, Placement, Run};
use crate::report::plot::{LineChart, Mark, Plot, Series, Style};
use crate::report::wording::{cache_level, count, with_interval};

/// More strides than this hide each other, and are left to the heat map.
const MOST_STRIDES: usize = 5;

pub fn cliff(run: &Run, curves: &[Curve]) -> Option<Plot> {
    let (strides, others): (Vec<&Curve>, Vec<&Curve>) =
        curves.iter().partition(|curve| matches!(curve.placement, Placement::Stride(_)));
    let (conflicting, flat): (Vec<&Curve>, Vec<&Curve>) =
        strides.iter().partition(|curve| curve.conflicts());
    // One stride that does not conflict stays, for contrast.
    let conflicting = thinned(&conflicting, MOST_STRIDES - flat.len().min(1));
    let flat = thinned(&flat, MOST_STRIDES - conflicting.len());
    let shown: Vec<&Curve> = others.iter().rev().copied().chain(conflicting).chain(flat).collect();
    let first = shown.first()?;

    let series_of = |(index, curve): (usize, &&Curve)| Series {
        label: curve.placement.to_string(),
        style: Style::nth(index),
        marks: latencies(run, curve),
    };
    let mut series: Vec<Series> = shown.iter().enumerate().map(series_of).collect();
    let mut caption =
        "Medians; a 95% interval is drawn where it is larger than the marker.".to_owned();
    if run.controls.as_ref().is_some_and(|controls| controls.times.wander > 0.0) {
        caption += " It also spans how far the times moved between dispatches.";
    }
    for marks in shown.iter().filter_map(|curve| control_marks(run, curve)) {
        let label = if series.len() == shown.len() { "control rings" } else { "" };
        series.push(Series { label: label.to_owned(), style: Style::CONTROL, marks });
    }
    if series.len() > shown.len() {
        caption += " Each ring's control uses the same pages in different sets: a step that the \
                    two share comes from the TLB, not from a conflict.";
    }
    if shown.len() < curves.len() {
        caption +=
            &format!(" {} of {} strides are shown.", shown.len() - others.len(), strides.len());
    }
    let mut chart = LineChart::from_zero(&latency_axis(run), series);
    let step = shown.iter().filter_map(|curve| curve.onset()).min();
    chart
        .notes
        .extend(step.map(|lines| (lines.into(), format!("conflict at {}", count(lines, "line")))));
    let title = format!(
        "{} latency against ring length ({} loads)",
        cache_level(&run.device),
        first.variant
    );
    Some(Plot::new("cliff", &title, chart, &caption))
}

/// At most `most` of the curves, evenly spread, from the last.
fn thinned<'a, 'b>(curves: &[&'a Curve<'b>], most: usize) -> Vec<&'a Curve<'b>> {
    curves
        .iter()
        .rev()
        .step_by(curves.len().div_ceil(most.max(1)).max(1))
        .take(most)
        .copied()
        .collect()
}

/// The control rings of one curve's points, if it has any.
fn control_marks(run: &Run, curve: &Curve) -> Option<Vec<Mark>> {
    let by_point: BTreeMap<&str, &ControlRing> =
        run.control_rings.iter().map(|ring| (ring.point.as_str(), ring)).collect();
    let rings = curve.points.iter().filter_map(|point| by_point.get(point.id.as_str()));
    let marks: Vec<Mark> = rings
        .map(|ring| Mark {
            x: ring.lines.into(),
            value: ring.latency.median,
            interval: Some((ring.latency.low, ring.latency.high)),
            hover: format!(
                "control for {}, over {}\n{}",
                ring.point,
                count(ring.pages, "page"),
                with_interval(&ring.latency)
            ),
            ..Mark::default()
        })
        .collect();
    (!marks.is_empty()).then_some(marks)
}

//! The load variants side by side.

use maud::{Markup, html};

use super::heat;
use super::marks::{latencies, latency_axis};
use crate::record::{Run, Shape, Showing};
use crate::report::curve::Curve;
use crate::report::markup::table;
use crate::report::plot::{Figures, LineChart, Series, Style};

/// No target has more.
const MOST_VARIANTS: usize = 8;
/// Variants besides the leading one that get a stride by lines map.
const MOST_MAPS: usize = 2;

pub fn section(run: &Run, all: &[Curve], leading: &[Curve], figures: &mut Figures) -> Markup {
    let leading_variant = leading.first().map_or("", |curve| curve.variant);
    // Of rings with as many variants the last wins, which is the found one if there is one.
    let Some(ring) = all.chunk_by(|a, b| a.placement == b.placement).max_by_key(|ring| ring.len())
    else {
        return html! {};
    };
    let mut compared: Vec<&Curve> = ring.iter().collect();
    compared.sort_by_key(|curve| curve.variant != leading_variant);
    compared.truncate(MOST_VARIANTS);
    let [first, _, ..] = compared[..] else { return html! {} };

    let series_of = |(index, curve): (usize, &&Curve)| Series {
        label: curve.variant.to_owned(),
        style: Style::nth(index),
        marks: latencies(run, curve),
    };
    let chart = LineChart::from_zero(
        &latency_axis(run),
        compared.iter().enumerate().map(series_of).collect(),
    );
    let rows: Vec<_> = compared.iter().map(|&curve| (curve.variant.to_owned(), curve)).collect();
    let others = compared[1..].iter().map(|other| {
        all.iter().filter(|curve| curve.variant == other.variant).cloned().collect::<Vec<Curve>>()
    });
    let outcomes = html! {
        @for curve in &compared {
            tr {
                td { (curve.variant) @if curve.variant == run.device.l2_variant { " (l2)" } }
                td { (curve.outcome()) }
                td { (curve.points.iter().filter(|point| run.showing(point) == Showing::ServedByL1).count()) " of " (curve.points.len()) }
            }
        }
    };
    html! {
        h2 { "Load variants" }
        p {
            "A variant is a load instruction with certain cache bits; "
            code { (run.device.l2_variant) } " passes L1 by on this device. A ring that L1 serves \
             never reaches L2, so its low latency is no evidence that its lines do not conflict \
             there."
        }
        (table(&["Variant", &format!("On the {} ring", first.placement), "Points served by L1"],
            outcomes))
        div.plots {
            (figures.add("variants", &format!("Latency by load variant ({} ring)", first.placement),
            &chart,
                "Variants that behave alike lie on top of each other; the map tells them apart."))
            (heat::heat_map(run, &rows, "heat-variants", &format!("Latency by variant and ring \
                 length ({} ring)", first.placement), figures))
            @for curves in others.filter(|curves| is_worth_a_map(curves)).take(MOST_MAPS) {
                (heat::by_ring(run, &curves, figures))
            }
        }
    }
}

fn is_worth_a_map(curves: &[Curve]) -> bool {
    curves.len() > 1 && curves.iter().any(|curve| curve.shape != Shape::ServedByL1)
}

//! The load variants side by side.

use super::curve::Curve;
use super::heat;
use super::marks::{latencies, latency_axis};
use crate::record::{Run, Shape, Showing};
use crate::report::plot::{LineChart, Plot, Series, Style};
use crate::report::{Block, Table};

/// No target has more.
const MOST_VARIANTS: usize = 8;
/// Variants besides the leading one that get a stride by lines map.
const MOST_MAPS: usize = 2;

pub fn blocks(run: &Run, all: &[Curve], leading: &[Curve]) -> Vec<Block> {
    let leading_variant = leading.first().map_or("", |curve| curve.variant);
    // Of rings with as many variants the last wins, which is the found one if there is one.
    let Some(ring) = all.chunk_by(|a, b| a.placement == b.placement).max_by_key(|ring| ring.len())
    else {
        return Vec::new();
    };
    let mut compared: Vec<&Curve> = ring.iter().collect();
    compared.sort_by_key(|curve| curve.variant != leading_variant);
    compared.truncate(MOST_VARIANTS);
    let [first, _, ..] = compared[..] else { return Vec::new() };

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
    let outcome = |curve: &&Curve| {
        let in_l1 = curve.points.iter().filter(|point| run.showing(point) == Showing::ServedByL1);
        let role = if curve.variant == run.device.l2_variant { " (l2)" } else { "" };
        let in_l1 = format!("{} of {}", in_l1.count(), curve.points.len());
        [format!("{}{role}", curve.variant), curve.outcome(), in_l1]
    };
    let ring = first.placement;
    let caption =
        "Variants that behave alike lie on top of each other; the heat map tells them apart.";
    let heat_title = format!("Latency by variant and ring length ({ring} ring)");
    let mut plots = vec![
        Plot::new("variants", &format!("Latency by load variant ({ring} ring)"), chart, caption),
        heat::heat_map(run, &rows, "heat-variants", &heat_title),
    ];
    let others = others.filter(|curves| is_worth_a_map(curves)).take(MOST_MAPS);
    plots.extend(others.map(|curves| heat::by_ring(run, &curves)));
    let headings = ["Variant", &format!("On the {ring} ring"), "Points served by L1"];
    let mut about = "A variant is a load instruction with certain cache bits.".to_owned();
    if !run.device.tests_l1() {
        about += &format!(
            " On this device `{}` passes L1 by, and setclash also calls it `l2`. A ring that L1 serves never \
             reaches L2, so its low latency is no evidence that its lines do not conflict there.",
            run.device.l2_variant
        );
    }
    let columns = if run.device.tests_l1() { 2 } else { 3 };
    let rows = compared.iter().map(|curve| outcome(curve).into_iter().take(columns));
    vec![
        Block::Heading("Load variants".to_owned()),
        Block::Paragraph(about),
        Block::Table(Table::new(headings.into_iter().take(columns), rows)),
        Block::Plots(plots),
    ]
}

fn is_worth_a_map(curves: &[Curve]) -> bool {
    curves.len() > 1 && curves.iter().any(|curve| curve.shape != Shape::ServedByL1)
}

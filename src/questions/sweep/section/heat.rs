//! Heat maps of latency, a curve to a row.

use std::collections::{BTreeMap, BTreeSet};

use super::curve::Curve;
use super::marks::{hover, link};
use crate::record::{Point, Run, Showing};
use crate::report::plot::{Cell, Grid, Plot, Shade};

// Beyond these, neighbours share a cell.
const MOST_ROWS: usize = 20;
const MOST_COLUMNS: usize = 40;

/// Stride by lines, for the curves of one variant.
pub fn by_ring(run: &Run, curves: &[Curve]) -> Plot {
    let variant = curves.first().map_or("", |curve| curve.variant);
    let mut rows: Vec<_> =
        curves.iter().map(|curve| (curve.placement.to_string(), curve)).collect();
    // Where rows share a cell, its label stands for a range of strides, so they keep their order.
    if rows.len() <= MOST_ROWS {
        rows.sort_by_key(|(_, curve)| !curve.conflicts());
    }
    let title = format!("Latency by stride and ring length ({variant} loads)");
    heat_map(run, &rows, &format!("heat-{variant}"), &title)
}

pub fn heat_map(run: &Run, rows: &[(String, &Curve)], name: &str, title: &str) -> Plot {
    let lines: BTreeSet<u32> =
        rows.iter().flat_map(|(_, curve)| &curve.points).map(|point| point.lines).collect();
    let lines: Vec<u32> = lines.into_iter().collect();
    let rows_per_cell = rows.len().div_ceil(MOST_ROWS).max(1);
    let lines_per_cell = lines.len().div_ceil(MOST_COLUMNS).max(1);

    let mut slowest: BTreeMap<(usize, usize), &Point> = BTreeMap::new();
    for (row, (_, curve)) in rows.iter().enumerate() {
        for &point in &curve.points {
            let column = lines.partition_point(|&count| count < point.lines);
            let kept =
                slowest.entry((row / rows_per_cell, column / lines_per_cell)).or_insert(point);
            if point.latency.median > kept.latency.median {
                *kept = point;
            }
        }
    }
    let cell = |point: &Point| Cell {
        shade: match run.showing(point) {
            Showing::ServedByL1 => Shade::ServedByL1,
            _ => Shade::Value(point.latency.median),
        },
        flagged: point.conflict,
        hover: hover(run, point),
        link: link(point),
    };
    let grid = Grid {
        rows: rows.iter().step_by(rows_per_cell).map(|(label, _)| label.clone()).collect(),
        columns: lines.iter().step_by(lines_per_cell).map(u32::to_string).collect(),
        column_axis: "Ring length (cache lines)".to_owned(),
        cells: slowest.iter().map(|(&place, point)| (place, cell(point))).collect(),
        quantity: format!("{} per load", run.device.unit),
        range: colour_range(run),
        flag: "conflict",
    };
    let caption = if rows_per_cell > 1 || lines_per_cell > 1 {
        "Each cell stands for the points from its labels up to the next, and shows the slowest \
         median among them."
    } else {
        "Median latency. The columns are the lengths that were run, and need not be evenly spaced."
    };
    Plot::new(name, title, grid, caption)
}

/// One range for all of a run's maps. It is never narrow, or mere noise would look like a step.
fn colour_range(run: &Run) -> (f64, f64) {
    let medians = || {
        let shaded = run.points.iter().filter(|point| run.showing(point) != Showing::ServedByL1);
        shaded.map(|point| point.latency.median)
    };
    let low = medians().reduce(f64::min).unwrap_or(0.0);
    (low, medians().fold(low * 1.5, f64::max))
}

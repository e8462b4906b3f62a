//! A run's data as CSV, each row saying on what it was measured.

use super::wording::printable;
use super::{levels, operators, pad, sequences};
use crate::record::{Point, Run};

/// A column's name, and its cell for a point.
type Column = (&'static str, fn(&Run, &Point) -> String);

const COLUMNS: [Column; 26] = [
    ("id", |_, point| text(&point.id)),
    ("device", |run, _| text(&run.device.id)),
    ("simulated", |run, _| run.device.simulated.to_string()),
    ("addresses", |_, point| point.addresses.to_string()),
    ("stride", |_, point| optional(point.stride)),
    ("lines", |_, point| point.lines.to_string()),
    ("variant", |_, point| text(&point.variant)),
    ("unit", |_, point| point.latency.unit.to_string()),
    ("median", |_, point| point.latency.median.to_string()),
    ("low", |_, point| point.latency.low.to_string()),
    ("high", |_, point| point.latency.high.to_string()),
    ("samples", |_, point| point.latency.samples.len().to_string()),
    ("served_by", |_, point| point.served_by.to_string()),
    ("conflict", |_, point| point.conflict.to_string()),
    ("predicted_miss_rate", |_, point| point.predicted_miss_rate.to_string()),
    ("timed_miss_rate", |_, point| optional(point.timed_miss_rate)),
    ("counted_miss_rate", |_, point| optional(point.counters.as_ref().map(|c| c.miss_rate))),
    ("profiled_timed_miss_rate", |_, point| {
        optional(point.counters.as_ref().and_then(|c| c.timed_miss_rate))
    }),
    ("counter_source", |_, point| optional(point.counters.as_ref().map(|c| text(&c.source)))),
    ("counted_loads", |_, point| optional(point.counters.as_ref().map(|c| c.loads))),
    ("counted_hits", |_, point| optional(point.counters.as_ref().map(|c| c.hits))),
    ("counted_misses", |_, point| optional(point.counters.as_ref().map(|c| c.misses))),
    ("verdict", |_, point| point.verdict.to_string()),
    ("reason", |_, point| optional(point.reason.as_deref().map(text))),
    ("unclear_rate", |_, point| optional(point.unclear_rate)),
    ("level", |_, point| optional(point.level)),
];

/// The names that [`csv_files`] may give.
pub const CSV_FILES: [&str; 5] =
    ["points.csv", "sequences.csv", "operators.csv", "levels.csv", "pad.csv"];

/// A run's data, each file with its name. Every run has the points' file.
pub fn csv_files(run: &Run) -> Vec<(&'static str, String)> {
    let tables = [
        (!run.sequences.is_empty())
            .then(|| sequences::table(&run.sequences, Some(&run.device), str::to_owned)),
        run.operators.as_ref().map(operators::table),
        run.levels.as_ref().map(levels::curve_table),
        run.pad.as_ref().map(pad::points_table),
    ];
    let texts = [Some(points_csv(run))]
        .into_iter()
        .chain(tables.map(|table| Some(table?.csv(&run.device))));
    CSV_FILES.into_iter().zip(texts).filter_map(|(name, text)| Some((name, text?))).collect()
}

/// The points as CSV, with a header. An absent figure is an empty cell.
pub fn points_csv(run: &Run) -> String {
    let rows = run.points.iter().map(|point| COLUMNS.map(|(_, cell)| cell(run, point)).into());
    write(COLUMNS.map(|(name, _)| name.to_owned()).into(), rows)
}

pub(super) fn write(header: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    const INFALLIBLE: &str = "rows of equal length always go into memory";
    let mut writer = csv::Writer::from_writer(Vec::new());
    [header].into_iter().chain(rows).for_each(|row| writer.write_record(row).expect(INFALLIBLE));
    String::from_utf8_lossy(&writer.into_inner().expect(INFALLIBLE)).into_owned()
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Where
/// the list separator is a semicolon, a cell starts after each of those as well.
pub(super) fn text(label: &str) -> String {
    let defuse = |part: &str| {
        let formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if formula { format!("'{part}") } else { part.to_owned() }
    };
    printable(label).split(';').map(defuse).collect::<Vec<_>>().join(";")
}

//! A run's data as CSV, each row saying on what it was measured.

use super::section::Report;
use super::table::{Cell, Table};
use super::wording::printable;
use crate::record::{Description, Point, PointCounters};

/// Every run has this file of timed rings, if only its header.
pub const POINTS_FILE: &str = "points.csv";

/// A column's name, and its cell for a point.
type Column = (&'static str, fn(&Point) -> Cell);

const COLUMNS: [Column; 26] = [
    ("id", |point| Cell::from(&point.id)),
    ("device", |_| Cell::default()),
    ("simulated", |_| Cell::default()),
    ("addresses", |point| Cell::from(&point.addresses)),
    ("stride", |point| Cell::optional(point.stride)),
    ("lines", |point| Cell::from(&point.lines)),
    ("variant", |point| Cell::from(&point.variant)),
    ("unit", |point| Cell::from(&point.latency.unit)),
    ("median", |point| Cell::from(&point.latency.median)),
    ("low", |point| Cell::from(&point.latency.low)),
    ("high", |point| Cell::from(&point.latency.high)),
    ("samples", |point| Cell::from(&point.latency.samples.len())),
    ("served_by", |point| Cell::from(&point.served_by)),
    ("conflict", |point| Cell::from(&point.conflict)),
    ("predicted_miss_rate", |point| Cell::from(&point.predicted_miss_rate)),
    ("timed_miss_rate", |point| Cell::optional(point.timed_miss_rate)),
    ("counted_miss_rate", |point| counted(point, |own| Cell::from(&own.miss_rate))),
    ("profiled_timed_miss_rate", |point| counted(point, |own| Cell::optional(own.timed_miss_rate))),
    ("counter_source", |point| counted(point, |own| Cell::from(&own.source))),
    ("counted_loads", |point| counted(point, |own| Cell::from(&own.loads))),
    ("counted_hits", |point| counted(point, |own| Cell::from(&own.hits))),
    ("counted_misses", |point| counted(point, |own| Cell::from(&own.misses))),
    ("verdict", |point| Cell::from(&point.verdict)),
    ("reason", |point| Cell::optional(point.reason.as_ref())),
    ("unclear_rate", |point| Cell::optional(point.unclear_rate)),
    ("level", |point| Cell::optional(point.level)),
];

fn counted(point: &Point, cell: fn(&PointCounters) -> Cell) -> Cell {
    point.counters.as_ref().map(cell).unwrap_or_default()
}

/// Each file with its name. An absent figure is an empty cell.
pub fn csv_files(report: &Report) -> Vec<(&'static str, String)> {
    let points = report.run.points.iter().map(|point| COLUMNS.map(|(_, cell)| cell(point)));
    let points = Table::new(COLUMNS.map(|(name, _)| name), points);
    let mut files = vec![(POINTS_FILE, vec![&points])];
    for (name, table) in report.sections.iter().flat_map(|section| &section.files) {
        match files.iter_mut().find(|file| file.0 == *name) {
            Some((_, tables)) => tables.push(table),
            None if table.rows.is_empty() => {}
            None => files.push((name, vec![table])),
        }
    }
    files.into_iter().map(|(name, tables)| (name, csv(&tables, &report.run.device))).collect()
}

/// The rows of all `tables`, under the headings of the first.
pub fn csv(tables: &[&Table], device: &Description) -> String {
    const INFALLIBLE: &str = "rows of equal length always go into memory";
    let origin = [("device", device.id.clone()), ("simulated", device.simulated.to_string())];
    let mut headings = Vec::from_iter(tables[0].headings.iter().map(String::as_str));
    if !headings.contains(&origin[0].0) {
        headings.extend(origin.iter().map(|(heading, _)| *heading));
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = headings.iter().map(|heading| heading.to_ascii_lowercase().replace(' ', "_"));
    writer.write_record(names).expect(INFALLIBLE);
    for table in tables {
        for row in &table.rows {
            let own = table.headings.iter().zip(row).map(|(name, cell)| (&**name, &cell.text));
            let cells = origin.iter().map(|(name, text)| (*name, text)).chain(own);
            let cell = |heading: &&str| cells.clone().find(|cell| cell.0 == *heading);
            let cells = headings.iter().map(|heading| cell(heading).map_or("", |cell| cell.1));
            writer.write_record(cells.map(text)).expect(INFALLIBLE);
        }
    }
    String::from_utf8_lossy(&writer.into_inner().expect(INFALLIBLE)).into_owned()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Where
/// the list separator is a semicolon, a cell starts after each of those as well.
fn text(label: &str) -> String {
    let defuse = |part: &str| {
        let formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if formula { format!("'{part}") } else { part.to_owned() }
    };
    printable(label).split(';').map(defuse).collect::<Vec<_>>().join(";")
}

//! A run's data as CSV, each row saying on what it was measured.

use super::table::Table;
use super::wording::printable;
use super::{levels, operators, pad, sequences};
use crate::record::{Addresses, Agreement, CliffStep, HistogramBin, Point, Run};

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
pub const CSV_FILES: [&str; 7] = [
    "points.csv",
    "histogram.csv",
    "policies.csv",
    "sequences.csv",
    "operators.csv",
    "levels.csv",
    "pad.csv",
];

/// A run's data, each file with its name. Every run has the points' file.
pub fn csv_files(run: &Run) -> Vec<(&'static str, String)> {
    let tables = [
        histogram(run),
        policies(run),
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
    let cliff = run.probe.iter().flat_map(|probe| &probe.evidence.cliff);
    let steps = cliff.map(|step| COLUMNS.map(|(name, _)| of_step(run, step, name)).into());
    write(COLUMNS.map(|(name, _)| name.to_owned()).into(), rows.chain(steps))
}

/// A ring of a probe's cliff has fewer figures than a sweep's point.
fn of_step(run: &Run, step: &CliffStep, column: &str) -> String {
    let substitute = run.controls.as_ref().and_then(|controls| controls.substitute.as_ref());
    let variant = run.config.variants.first().or(substitute).unwrap_or(&run.device.l2_variant);
    match column {
        "id" => text(&format!("{}-{variant}/{}", Addresses::Found, step.lines)),
        "device" => text(&run.device.id),
        "simulated" => run.device.simulated.to_string(),
        "addresses" => Addresses::Found.to_string(),
        "lines" => step.lines.to_string(),
        "variant" => text(variant),
        "unit" => run.device.unit.to_string(),
        "median" => step.latency.to_string(),
        "timed_miss_rate" => optional(step.miss_rate),
        _ => String::new(),
    }
}

fn histogram(run: &Run) -> Option<Table> {
    let row = |&HistogramBin { from, to, must_hit, must_miss }| {
        [
            from.to_string(),
            to.to_string(),
            run.device.unit.to_string(),
            must_hit.to_string(),
            must_miss.to_string(),
        ]
    };
    table(
        ["from", "to", "unit", "must_hit", "must_miss"],
        run.probe.as_ref()?.evidence.histogram.iter().map(row),
    )
}

fn policies(run: &Run) -> Option<Table> {
    let row = |&Agreement { policy, share, accesses }| {
        [policy.to_string(), share.to_string(), accesses.to_string()]
    };
    table(
        ["policy", "share_predicted", "accesses"],
        run.probe.as_ref()?.evidence.policies.iter().map(row),
    )
}

fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Option<Table> {
    let rows: Vec<Vec<String>> = rows.map(Vec::from).collect();
    (!rows.is_empty()).then(|| Table { headings: headings.map(str::to_owned).into(), rows })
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

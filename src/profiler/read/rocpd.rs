//! Reads rocpd, the SQLite database that rocprofv3 writes by default from ROCm 7 on.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};

use super::builder::{Builder, OVERHEAD, check_values};
use super::damaged;
use super::profile::{Format, Place, Profile};
use crate::error::{Error, Result};

pub const MAGIC: &[u8] = b"SQLite format 3\0";

/// The view adds up each counter's instances. Its other columns are optional here.
const SUMS: &str = "SELECT dispatch_id, kernel_name, counter_name, value, * FROM counters_collection ORDER BY dispatch_id";
/// The rows behind the view's hits and misses, one for each channel.
const INSTANCES: &str = "SELECT C.id, E.value FROM counters_collection C JOIN rocpd_pmc_event E
    ON E.guid = C.guid AND E.event_id = C.event_id AND E.pmc_id = C.counter_id
    WHERE C.counter_name IN ('TCC_HIT', 'TCC_MISS', 'GL2C_HIT', 'GL2C_MISS') ORDER BY E.id";
/// Other databases, each by one of its tables.
const OTHERS: [(&str, &str); 2] = [
    (
        "compute_kernel",
        "the database of `rocprof-compute analyze`, which holds no raw counts; pass the workload's pmc_perf.csv, or the analysis as CSV or text",
    ),
    (
        "StringIds",
        "an export of Nsight Systems, which has no L2 hits for a kernel; profile with ncu",
    ),
];

/// For a database that comes packed or through a pipe; SQLite reads files only.
pub fn read_copy(mut source: impl Read, builder: Builder) -> Result<Profile> {
    let unwritable = |cause| Error::unwritable(&std::env::temp_dir(), &cause);
    let mut copy = tempfile::NamedTempFile::new().map_err(unwritable)?;
    io::copy(&mut source, &mut copy).map_err(|cause| match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => unwritable(cause),
        _ => damaged(&cause),
    })?;
    read(copy.path(), builder)
}

pub fn read(path: &Path, mut builder: Builder) -> Result<Profile> {
    // SQLite would take a relative path that starts with `file:` for a URI.
    let path = std::path::absolute(path).map_err(|cause| damaged(&cause))?;
    let database =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(refusal)?;
    let mut sums = database.prepare(SUMS).map_err(|cause| {
        let has = |table| database.table_exists(None, table).unwrap_or(false);
        match OTHERS.iter().find(|(table, _)| has(*table)) {
            Some((_, what)) => Error::input(format!("this is {what}")),
            None => refusal(cause),
        }
    })?;
    let mut instances = instances(&database).unwrap_or(Ok(HashMap::new()))?;
    let column = |names: &[&str]| names.iter().find_map(|name| sums.column_index(name).ok());
    let (id, agent, process) =
        (column(&["id"]), column(&["agent_log_index", "agent_id"]), column(&["pid"]));
    let mut rows = sums.query([]).map_err(refusal)?;
    while let Some(row) = rows.next().map_err(refusal)? {
        let (dispatch, kernel, counter, value): (i64, Option<String>, String, Option<f64>) =
            row.try_into().map_err(refusal)?;
        let place = Place { agent: label(row, agent), process: label(row, process) };
        let dispatch =
            builder.dispatch(dispatch.unsigned_abs(), &place, &kernel.unwrap_or_default())?;
        let Some(sum) = value else { continue };
        let parts = id.and_then(|id| instances.remove(&row.get(id).ok()?));
        let parts = parts.filter(|parts| parts.iter().sum::<f64>() == sum);
        builder.record_instances(dispatch, &counter, &parts.unwrap_or(vec![sum]))?;
    }
    builder.finish(Format::Rocpd, None)
}

/// By the id of the view's row. The tables change between versions, so this may fail harmlessly.
fn instances(database: &Connection) -> rusqlite::Result<Result<HashMap<i64, Vec<f64>>>> {
    let mut instances: HashMap<i64, Vec<f64>> = HashMap::new();
    for (count, row) in
        database.prepare(INSTANCES)?.query_map([], |row| row.try_into())?.enumerate()
    {
        // They stay in memory beside the builder's.
        if let Err(excess) = check_values(2 * (count + OVERHEAD * instances.len())) {
            return Ok(Err(excess));
        }
        let (id, value) = row?;
        instances.entry(id).or_default().push(value);
    }
    Ok(Ok(instances))
}

fn label(row: &Row, column: Option<usize>) -> String {
    match column.and_then(|column| row.get_ref(column).ok()) {
        Some(ValueRef::Integer(number)) => number.to_string(),
        Some(ValueRef::Text(text)) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    }
}

fn refusal(cause: rusqlite::Error) -> Error {
    let cause = match cause {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    };
    Error::input(if cause.starts_with("no such") {
        format!(
            "this database is not a rocpd with counters ({cause}); pass the _results.db of `rocprofv3 --pmc`, or the profiler's CSV"
        )
    } else {
        format!(
            "the database is damaged, cut short or in use ({cause}); copy it again once the profiler has ended"
        )
    })
}

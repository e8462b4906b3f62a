//! Reads L2's hit rate from the tables of `rocprof-compute analyze`, once `omniperf analyze`.
//!
//! Its `utils/tty.py` prints them or saves them as CSV, with a column of values for each workload.
//! Later releases save a row for each value instead (`utils/analysis_orm.py`). The hits and misses
//! there are averages for each wave or other unit, and so are not read.

use std::collections::HashSet;

use super::builder::Repeat;
use super::candidate::{Evidence, Reader};
use super::cells::{AS_WRITTEN, Cells, Row};
use super::profile::{Format, Place, Profile};
use super::unread;
use crate::error::{Error, Result};
use crate::text::fields;
use crate::text::lines::Line;
use crate::text::number::{self, Number};

const L2_NAMES: [&str; 3] = ["l2cachehitrate", "gl2cachehitrate", "gl2chitrate"];
/// L1's tables use these too.
const SHORT_NAMES: [&str; 2] = ["hitrate", "cachehit"];
/// The first part of the ids in L2's tables.
const L2_BLOCK: u32 = 17;
/// A CSV file has no ids. Of the tables with a short name, only L2's have a metric that starts so.
const L2_SIGNS: [&str; 3] = ["l2fabric", "l2ea", "writeback"];
/// A metric's description may run over several lines.
const MAX_ROW_LINES: usize = 32;

#[derive(Default)]
pub struct Analysis {
    table: Option<Table>,
    /// The lines so far of a row whose quote is still open.
    unclosed: Vec<String>,
    /// Several tables of a report give the rate. These workloads and kernels have theirs.
    rated: HashSet<String>,
    /// Of the latest rate. Ids rise within a report.
    latest_id: Option<Vec<u32>>,
}

struct Table {
    delimiter: char,
    width: usize,
    metric: usize,
    id: Option<usize>,
    /// One for each workload.
    values: Vec<usize>,
    /// Where a row is one value: the column that says which.
    statistic: Option<usize>,
    /// And those that say whose it is, in words and in numbers.
    names: Vec<usize>,
    numbers: Vec<usize>,
    is_of_l2: bool,
    /// A rate's row and line, until the table shows which cache it is of.
    waiting: Option<(Vec<String>, u64)>,
}

pub fn is_header(line: &str) -> bool {
    Table::parse(line).is_some()
}

/// Such a header names a kernel and a metric, as a profiler's does.
pub fn has_a_row_for_each_value(header: &str) -> bool {
    Table::parse(header).is_some_and(|table| table.statistic.is_some())
}

impl Reader for Analysis {
    fn name(&self) -> &'static str {
        "output of `rocprof-compute analyze`"
    }

    /// A header alone is none, as a program may print a table of metrics of its own.
    fn evidence(&self) -> Evidence {
        let has_statistics = self.table.as_ref().is_some_and(|one| one.statistic.is_some());
        if has_statistics || !self.rated.is_empty() { Evidence::Firm } else { Evidence::None }
    }

    fn finish(self: Box<Self>, cells: Cells) -> Result<Profile> {
        if cells.builder.len() == 0 {
            return Err(Error::input(format!("this is {}", unread::ANALYSIS)));
        }
        self.check_quotes(0)?;
        cells.finish(Format::Analysis, true)
    }

    fn take(&mut self, line: &Line, cells: &mut Cells) -> Result<()> {
        if let Some(table) = Table::parse(&line.text).filter(|_| self.unclosed.is_empty()) {
            self.table = Some(table);
            return Ok(());
        }
        self.table.take_if(|_| line.text.contains('╘'));
        let Some(table) = &mut self.table else { return Ok(()) };
        self.unclosed.push(line.text.clone());
        let text = self.unclosed.join(" ");
        let Some(row) = fields::split(&text, table.delimiter) else {
            if table.statistic.is_none() {
                self.unclosed.clear();
            }
            return self.check_quotes(MAX_ROW_LINES);
        };
        self.unclosed.clear();
        let name = fields::key(row.get(table.metric).unwrap_or(&""));
        table.is_of_l2 |= L2_SIGNS.iter().any(|sign| name.starts_with(sign));
        let is_short = SHORT_NAMES.contains(&&*name);
        if !is_short && !L2_NAMES.contains(&&*name) {
            return self.take_waiting(cells);
        }
        if row.len() < table.width || row[table.width..].iter().any(|cell| !cell.is_empty()) {
            return Err(Error::input(format!(
                "this row is cut short, or has a separator inside a value without quotes; {AS_WRITTEN}"
            )));
        }
        if !line.ended && table.values.contains(&(row.len() - 1)) {
            cells.builder.note_unended(line.number, "rate");
        }
        match table.id(&row) {
            None if is_short => {
                table.waiting = Some((row.into_iter().map(String::from).collect(), line.number));
                self.take_waiting(cells)
            }
            Some(id) if is_short && id[0] != L2_BLOCK => Ok(()),
            _ => self.record(&row, line.number, cells),
        }
    }
}

impl Analysis {
    /// Refuses a row that has stayed open for more than `lines`.
    fn check_quotes(&self, lines: usize) -> Result<()> {
        match self.unclosed.len() > lines {
            true => Err(Error::input(format!(
                "a quote never closes, so a row is cut short; {AS_WRITTEN}"
            ))),
            false => Ok(()),
        }
    }

    fn take_waiting(&mut self, cells: &mut Cells) -> Result<()> {
        let of_l2 = self.table.as_mut().filter(|table| table.is_of_l2);
        let Some((row, line)) = of_l2.and_then(|table| table.waiting.take()) else { return Ok(()) };
        self.record(&Vec::from_iter(row.iter().map(String::as_str)), line, cells)
    }

    fn record(&mut self, row: &[&str], line: u64, cells: &mut Cells) -> Result<()> {
        let Some(table) = &self.table else { return Ok(()) };
        if table.statistic.is_some_and(|column| !is_mean(&fields::key(row[column])))
            || table.values.iter().all(|&column| number::is_absent(row[column]))
        {
            return Ok(());
        }
        let id = table.id(row);
        if table.statistic.is_none() && (id.is_none() || id <= self.latest_id) {
            self.rated.clear();
        }
        self.latest_id = id;
        let joined =
            |columns: &[usize]| Vec::from_iter(columns.iter().map(|&at| row[at])).join(": ");
        // Every workload but the first has its change from that one in brackets.
        let mut values = Vec::from_iter(table.values.iter().map(|&column| row[column]));
        values.sort_by_key(|value| value.contains('('));
        for (nth, value) in values.into_iter().enumerate() {
            let name = match table.names.is_empty() {
                true => format!("workload {}", nth + 1),
                false => joined(&table.names),
            };
            let whose = format!("{} {name}", joined(&table.numbers));
            if self.rated.contains(&whose) {
                continue;
            }
            cells.builder.keep_text(whose.len())?;
            self.rated.insert(whose);
            let id = cells.builder.len() as u64;
            let dispatch = cells.builder.begin(id, &Place::default(), &name)?;
            let value = value.split('(').next().unwrap_or_default().trim();
            if nth > 0 && Number::parse(value).and_then(|one| one.value(None)) == Some(0.0) {
                cells.builder.note(format!("a comparison prints 0 for a missing value too, so the 0 of {name} is left out; analyze that workload alone"));
            } else if let Some(counter) = cells.builder.counter("L2CacheHitRate")? {
                let (repeat, may_group_with_points) = (Repeat::Refuse, false);
                let row = Row { line, dispatch, repeat, may_group_with_points, launches: 1 };
                cells.take(row, &counter, value, false)?;
            }
        }
        Ok(())
    }
}

impl Table {
    /// Nothing if `line` is no header.
    fn parse(line: &str) -> Option<Self> {
        let delimiters = ['│'].into_iter().chain(fields::DELIMITERS);
        delimiters.filter(|&delimiter| line.contains(delimiter)).find_map(|delimiter| {
            let keys = Vec::from_iter(fields::split(line, delimiter)?.into_iter().map(fields::key));
            let find = |name: &str| keys.iter().position(|key| key == name);
            let all = |names: &[&str]| Vec::from_iter(names.iter().filter_map(|name| find(name)));
            let (id, statistic) = (find("metricid").or(find("index")), find("valuename"));
            let metric = find("metric").or(statistic.and(find("metricname")))?;
            let values = Vec::from_iter((0..keys.len()).filter(|&column| is_mean(&keys[column])));
            (!values.is_empty() && id.or(find("unit")).is_some()).then(|| Self {
                delimiter,
                width: keys.iter().rposition(|key| !key.is_empty()).map_or(0, |last| last + 1),
                metric,
                id,
                values,
                statistic,
                names: statistic.map_or(Vec::new(), |_| all(&["workloadname", "kernelname"])),
                numbers: all(&["workloadid", "dispatchid"]),
                is_of_l2: false,
                waiting: None,
            })
        })
    }

    /// Such as `17.1.2`, unless a spreadsheet has made a date of it.
    fn id(&self, row: &[&str]) -> Option<Vec<u32>> {
        let parts = row[self.id?].split('.').map(|part| part.parse().ok());
        parts.collect::<Option<Vec<u32>>>().filter(|id| id.len() == 3)
    }
}

/// pandas numbers the columns that share a name: `Avg.1`.
fn is_mean(key: &str) -> bool {
    ["avg", "value", "mean"].contains(&key.trim_end_matches(|c: char| c.is_ascii_digit()))
}

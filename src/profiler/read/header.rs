//! Recognises a table's header, and finds the columns in it.

use std::rc::Rc;

use super::builder::Builder;
use super::cells::AS_WRITTEN;
use super::metric::Counter;
use super::profile::Format;
use crate::error::{Error, Result};
use crate::text::fields;

pub struct Header {
    pub format: Format,
    pub delimiter: char,
    /// Columns up to the last that has a name.
    pub width: usize,
    /// Those that every row has: ncu leaves the columns of its rules out of a metric's row.
    pub least: usize,
    /// Whether ncu mixes advice or other tables in.
    pub has_details: bool,
    pub id: Option<usize>,
    pub kernel: usize,
    pub agent: Option<usize>,
    pub process: Option<usize>,
    /// Where rocprofv2 has a row for each die.
    pub die: Option<usize>,
    /// Where ncu has a row for all launches of a kernel.
    pub launches: Option<usize>,
    pub shape: Shape,
}

pub enum Shape {
    /// A row for each dispatch; the columns that are kept.
    Wide(Vec<(usize, Rc<Counter>)>),
    /// A row for each dispatch and counter.
    Long { name: usize, value: usize, unit: Option<usize> },
}

impl Header {
    /// Nothing if `line` is no header. One names a kernel column, and a dispatch or counter column.
    pub fn parse(line: &str, builder: &mut Builder) -> Result<Option<Self>> {
        let line = line.trim_start_matches('#');
        for delimiter in
            fields::DELIMITERS.into_iter().filter(|&delimiter| line.contains(delimiter))
        {
            let Some(names) = fields::split(line, delimiter) else { continue };
            if let Some(header) = Self::from_names(&names, delimiter, builder)? {
                return Ok(Some(header));
            }
        }
        Ok(None)
    }

    fn from_names(names: &[&str], delimiter: char, builder: &mut Builder) -> Result<Option<Self>> {
        let keys: Vec<String> = names.iter().map(|name| fields::key(name)).collect();
        let find = |spellings: &[&str]| {
            spellings.iter().find_map(|spelling| keys.iter().position(|key| key == spelling))
        };
        let has = |spelling| find(&[spelling]).is_some();
        let Some(kernel) = find(&["kernelname"]) else { return Ok(None) };
        let id = find(&["dispatchid", "index", "id"]);
        let launches = find(&["invocations"]).filter(|_| id.is_none() && has("average"));
        let shape = match (
            find(&["countername", "metricname"]),
            find(&["countervalue", "metricvalue", "value"]).or(launches.and(find(&["average"]))),
        ) {
            (Some(name), Some(value)) if id.or(launches).is_some() => {
                Shape::Long { name, value, unit: find(&["metricunit"]) }
            }
            (Some(_), _) => {
                return Err(Error::input(
                    "a table with a row for each counter needs a column of values and one of dispatch ids; use the file as the profiler wrote it",
                ));
            }
            (None, _) => {
                let mut kept = Vec::new();
                for (column, name) in names.iter().enumerate() {
                    kept.extend(builder.counter(name)?.map(|counter| (column, counter)));
                }
                if kept.is_empty() && id.is_none() {
                    return Ok(None);
                }
                Shape::Wide(kept)
            }
        };
        let format = match shape {
            _ if has("metricname") || (has("id") && has("hostname")) => Format::Ncu,
            Shape::Long { .. } if has("agentid") => Format::RocprofV3,
            Shape::Long { .. } => Format::RocpdExport,
            Shape::Wide(_) if has("index") => Format::RocprofV1,
            Shape::Wide(_) => Format::RocprofV2,
        };
        let width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let least = match (&shape, find(&["rulename"])) {
            (&Shape::Long { value, .. }, Some(rules)) if rules > value => rules,
            _ => width,
        };
        Ok(Some(Self {
            format,
            delimiter,
            width,
            least,
            has_details: least < width || has("bodyitemlabel"),
            id,
            kernel,
            agent: find(&["agentid", "gpuid", "device", "agentabsindex"]),
            process: find(&["processid", "pid"]),
            die: find(&["xccindex"]),
            launches,
            shape,
        }))
    }

    pub fn has_counters(&self) -> bool {
        !matches!(&self.shape, Shape::Wide(kept) if kept.is_empty())
    }

    pub fn check_width(&self, cells: &[&str]) -> Result<()> {
        // A metric's row has no rule, so a cell there has spilt from its value.
        let filled = |column| cells.get(column).is_some_and(|cell: &&str| !cell.is_empty());
        let spills =
            matches!(self.shape, Shape::Long { name, .. } if filled(name) && filled(self.least));
        let cause = if cells.len() < self.least {
            "is cut short"
        } else if spills || (self.width..cells.len()).any(filled) {
            "has a separator inside a value without quotes"
        } else {
            return Ok(());
        };
        let (found, width) = (cells.len(), self.width);
        Err(Error::input(format!(
            "{found} fields under a header of {width}, so the row {cause}; {AS_WRITTEN}"
        )))
    }
}

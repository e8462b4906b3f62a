//! Recognises a table's header, and finds the columns in it.

use std::rc::Rc;

use super::fields;
use super::ledger::{Counter, Ledger};
use super::profile::Format;
use crate::error::{Error, Result};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

pub struct Header {
    pub format: Format,
    pub delimiter: char,
    /// Columns up to the last that has a name.
    pub width: usize,
    pub id: Option<usize>,
    pub kernel: usize,
    pub agent: Option<usize>,
    pub process: Option<usize>,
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
    pub fn parse(line: &str, ledger: &mut Ledger) -> Result<Option<Self>> {
        let line = line.trim_start_matches('#');
        for delimiter in DELIMITERS.into_iter().filter(|&delimiter| line.contains(delimiter)) {
            let Some(names) = fields::split(line, delimiter) else { continue };
            if let Some(header) = Self::from_names(&names, delimiter, ledger)? {
                return Ok(Some(header));
            }
        }
        Ok(None)
    }

    fn from_names(names: &[&str], delimiter: char, ledger: &mut Ledger) -> Result<Option<Self>> {
        let keys: Vec<String> = names.iter().map(|name| key(name)).collect();
        let find = |spellings: &[&str]| {
            spellings.iter().find_map(|spelling| keys.iter().position(|key| key == spelling))
        };
        let has = |spelling| find(&[spelling]).is_some();
        let Some(kernel) = find(&["kernelname"]) else { return Ok(None) };
        let id = find(&["dispatchid", "index", "id"]);
        let shape = match (
            find(&["countername", "metricname"]),
            find(&["countervalue", "metricvalue", "value"]),
        ) {
            (Some(name), Some(value)) if id.is_some() => {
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
                    kept.extend(ledger.counter(name)?.map(|counter| (column, counter)));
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
        Ok(Some(Self {
            format,
            delimiter,
            width: names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1),
            id,
            kernel,
            agent: find(&["agentid", "gpuid", "device", "agentabsindex"]),
            process: find(&["processid", "pid"]),
            shape,
        }))
    }
}

/// `Kernel_Name`, `KernelName` and `kernel name` are one column.
pub fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

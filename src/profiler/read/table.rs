//! Reads the CSV layouts: rocprof v1, v2 and v3, their joins and exports, and ncu.

use std::io::BufRead;
use std::rc::Rc;

use super::fields;
use super::header::{self, Header, Shape};
use super::ledger::{Counter, Ledger, is_count};
use super::lines::{Line, Lines};
use super::number::{self, Mark, Number};
use super::profile::{Format, Origin, Profile};
use crate::error::{Error, Result};

const AS_WRITTEN: &str = "use the file as the profiler wrote it";

pub fn read(lines: &mut Lines<impl BufRead>, ledger: Ledger) -> Result<Profile> {
    let mut table =
        Table { ledger, points: false, commas: false, doubt: None, doubts_point: false };
    let mut header: Option<Header> = None;
    while let Some(line) = lines.next()? {
        let taken = match &header {
            Some(header) => table.row(header, &line),
            None => Header::parse(&line.text, &mut table.ledger),
        };
        header = taken.map_err(|error| error.within(format!("line {}", line.number)))?.or(header);
    }
    table.finish(&header.ok_or_else(|| {
        Error::input("no table of counters found: no line names a kernel column beside a dispatch id or a counter; pass the output of rocprof, rocprofv2, rocprofv3 (_counter_collection.csv) or ncu --csv, or gem5's stats.txt")
    })?)
}

struct Table {
    ledger: Ledger,
    /// Whether any number could be read with that decimal mark only.
    points: bool,
    commas: bool,
    /// The first count whose value depends on the mark.
    doubt: Option<String>,
    /// Whether any such count is written with a point.
    doubts_point: bool,
}

impl Table {
    /// Takes a line below the header. Files joined end to end have further headers, which it returns.
    fn row(&mut self, header: &Header, line: &Line) -> Result<Option<Header>> {
        // ncu marks its own messages `==PROF==`.
        if line.text.trim_start().trim_start_matches('"').starts_with("==") {
            return Ok(None);
        }
        let Some(cells) = fields::split(&line.text, header.delimiter) else {
            return Err(Error::input(format!(
                "a quote never closes, so the row is cut short or a cell holds a line break; {AS_WRITTEN}"
            )));
        };
        if cells.iter().all(|cell| cell.is_empty()) {
            return Ok(None);
        }
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        let id = match header.id {
            Some(column) => dispatch_id(cell(column)),
            None => Some(line.number).filter(|_| {
                cells.len() > 1
                    && !is_total(&cells)
                    && header::key(cell(header.kernel)) != "kernelname"
            }),
        };
        let Some(id) = id else { return self.other_row(header, line, &cells) };
        if cells.len() < header.width || cells[header.width..].iter().any(|cell| !cell.is_empty()) {
            let cause = if cells.len() < header.width {
                "is cut short"
            } else {
                "has a separator inside a value without quotes"
            };
            return Err(Error::input(format!(
                "{} fields under a header of {}, so the row {cause}; {AS_WRITTEN}",
                cells.len(),
                header.width
            )));
        }
        let label = |column: Option<usize>| column.map(cell).unwrap_or_default().to_owned();
        let origin = Origin { id, agent: label(header.agent), process: label(header.process) };
        let kernel = cell(header.kernel).replace("\"\"", "\"");
        match &header.shape {
            Shape::Wide(kept) => {
                let dispatch = self.ledger.begin(origin, &kernel)?;
                if !self.points && !self.commas {
                    cells.iter().for_each(|cell| self.witness(cell));
                }
                for (column, counter) in kept {
                    self.value(header, line, dispatch, counter, *column, &cells)?;
                }
            }
            &Shape::Long { name, value, unit } => {
                let dispatch = self.ledger.dispatch(origin, &kernel)?;
                match self.ledger.counter(cell(name))? {
                    Some(counter) => {
                        check_unit(&counter, unit.map_or("", cell))?;
                        self.value(header, line, dispatch, &counter, value, &cells)?;
                    }
                    None if !self.points && !self.commas => self.witness(cell(value)),
                    None => {}
                }
            }
        }
        Ok(None)
    }

    /// A row without a dispatch id: a header, units, a total or a remark, but never lost counts.
    fn other_row(
        &mut self,
        header: &Header,
        line: &Line,
        cells: &[&str],
    ) -> Result<Option<Header>> {
        if let Some(next) = Header::parse(&line.text, &mut self.ledger)? {
            return Ok(Some(next));
        }
        let cell = |column: usize| cells.get(column).copied().unwrap_or_default();
        let holds_values = match &header.shape {
            Shape::Wide(kept) => {
                kept.iter().any(|(column, _)| Number::parse(cell(*column)).is_some())
            }
            &Shape::Long { value, .. } => Number::parse(cell(value)).is_some(),
        };
        if holds_values && !is_total(cells) && !line.text.starts_with('#') {
            let id = header.id.map_or("", cell);
            return Err(Error::input(format!(
                "`{id}` is not a dispatch id; remove the row, or {AS_WRITTEN}"
            )));
        }
        match &header.shape {
            // ncu's raw page has its units under the header.
            Shape::Wide(kept)
                if header.format == Format::Ncu && !holds_values && cells.len() >= header.width =>
            {
                kept.iter().try_for_each(|(column, counter)| check_unit(counter, cell(*column)))?;
            }
            _ => {
                self.ledger.note(format!("line {} is not a dispatch, and was skipped", line.number))
            }
        }
        Ok(None)
    }

    fn value(
        &mut self,
        header: &Header,
        line: &Line,
        dispatch: usize,
        counter: &Rc<Counter>,
        column: usize,
        cells: &[&str],
    ) -> Result<()> {
        let (name, text) = (&counter.name, cells.get(column).copied().unwrap_or_default());
        if number::is_absent(text) {
            return Ok(());
        }
        let Some(mut number) = Number::parse(text) else {
            return match counter.counts_lookups() {
                true => Err(Error::input(format!(
                    "{name} is `{text}`, which is not a number; {AS_WRITTEN}"
                ))),
                false => Ok(()),
            };
        };
        if counter.counts_lookups() {
            // A count is whole, which settles `1,784`. Beside commas, only ncu groups with points.
            number.with_comma = number.with_comma.filter(|&value| is_count(value));
            number.with_point = number.with_point.filter(|&value| is_count(value));
            let stray_point = header.delimiter == ','
                && header.format != Format::Ncu
                && !text.contains(',')
                && text.matches('.').count() == 1;
            if number.with_point.is_none() && (number.with_comma.is_none() || stray_point) {
                return Err(Error::input(format!(
                    "{name} is `{text}`, which is not a count of events; {AS_WRITTEN}"
                )));
            } else if number.rounded {
                return Err(Error::input(format!(
                    "{name} is `{text}`, which has lost digits, as in a spreadsheet; {AS_WRITTEN}"
                )));
            } else if number.value(None).is_none() {
                self.doubts_point |= text.contains('.');
                self.doubt
                    .get_or_insert_with(|| format!("line {}: {name} is `{text}`", line.number));
            }
            if !line.ended && column + 1 == cells.len() && !line.text.ends_with('"') {
                self.ledger.note(format!("line {} has no line end; if the file was cut short there, its {name} is too low", line.number));
            }
        }
        self.believe(number);
        let may_repeat = header.format == Format::Ncu || matches!(header.shape, Shape::Wide(_));
        self.ledger.record(dispatch, counter, number, may_repeat)
    }

    fn witness(&mut self, cell: &str) {
        // ncu's compute capability is `9.0` in every locale.
        let is_version = cell.len() <= 4 && cell.contains('.');
        if let Some(number) = Some(cell)
            .filter(|cell| !is_version && cell.contains(['.', ',']))
            .and_then(Number::parse)
        {
            self.believe(number);
        }
    }

    fn believe(&mut self, number: Number) {
        self.points |= number.proves() == Some(Mark::Point);
        self.commas |= number.proves() == Some(Mark::Comma);
    }

    fn finish(self, header: &Header) -> Result<Profile> {
        let mark = match (self.points, self.commas) {
            (true, false) => Some(Mark::Point),
            (false, true) => Some(Mark::Comma),
            // Beside commas, `"1,000"` is a thousand, as ncu and English spreadsheets write it.
            (false, false) if header.delimiter == ',' && !self.doubts_point => Some(Mark::Point),
            _ => None,
        };
        match self.doubt {
            Some(doubt) if mark.is_none() => Err(Error::input(format!(
                "{doubt}, and nothing shows whether that mark separates thousands or decimals; save the file without thousands separators"
            ))),
            _ => self.ledger.finish(header.format, mark),
        }
    }
}

/// An id is whole and has no decimals to speak of, so `1,000` and `1.000` are both a thousand.
fn dispatch_id(text: &str) -> Option<u64> {
    let number = Number::parse(text)?;
    [number.with_point, number.with_comma]
        .into_iter()
        .flatten()
        .filter(|&id| is_count(id))
        .map(|id| id as u64)
        .max()
}

fn is_total(cells: &[&str]) -> bool {
    let first = cells.iter().find(|cell| !cell.is_empty()).map(|cell| header::key(cell));
    first.is_some_and(|word| {
        ["total", "totals", "grandtotal", "subtotal", "sum", "average", "mean"].contains(&&*word)
    })
}

/// Unless told otherwise, ncu may scale a value to `Ksector` and round it.
fn check_unit(counter: &Counter, unit: &str) -> Result<()> {
    let unit = unit.to_ascii_lowercase();
    if counter.counts_lookups()
        && ["sector", "request"].iter().any(|base| unit.contains(base) && !unit.starts_with(base))
    {
        return Err(Error::input(format!(
            "{} is rounded to `{unit}`; run ncu with --print-units base",
            counter.name
        )));
    }
    Ok(())
}

//! Reads text line by line, until it shows itself to be a table or a profiler's terminal output.

use std::io::BufRead;

use super::builder::Builder;
use super::cells::Cells;
use super::header::Header;
use super::profile::{Format, Profile};
use super::table::Table;
use super::terminal::Terminal;
use crate::error::{Error, Result};
use crate::profiler::failure;
use crate::text::fields;
use crate::text::lines::{Line, Lines};

pub fn read(lines: &mut Lines<impl BufRead>, builder: Builder) -> Result<Profile> {
    let mut printed = Printed { cells: Cells::new(builder), ..Printed::default() };
    while let Some(line) = lines.next()? {
        printed.take(&line).map_err(|error| error.within(format!("line {}", line.number)))?;
    }
    printed.finish()
}

#[derive(Default)]
struct Printed {
    cells: Cells,
    table: Option<Table>,
    terminal: Terminal,
    /// The profiler's own first error, with the remedy.
    complaint: Option<String>,
    is_other_page: bool,
}

impl Printed {
    fn take(&mut self, line: &Line) -> Result<()> {
        let text = line.text.trim_start().trim_start_matches('"');
        // ncu marks its own messages `==PROF==`.
        let is_message = text.starts_with("==");
        if let Some(table) = self.table.as_mut().filter(|_| !is_message) {
            return table.row(line, &mut self.cells);
        }
        if self.complaint.is_none() {
            self.complaint =
                failure::complaint(text).map(|said| format!("line {}: {said}", line.number));
        }
        if is_message {
            return Ok(());
        }
        self.terminal.take(line, &mut self.cells)?;
        if self.terminal.format.is_none() {
            self.table = Header::parse(&line.text, &mut self.cells.builder)?.map(Table::new);
            let start = fields::key(text.get(..text.len().min(200)).unwrap_or_default());
            self.is_other_page |=
                ["addresssource", "sessionattribute"].iter().any(|page| start.starts_with(page));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Profile> {
        match self.complaint {
            Some(complaint) if self.cells.builder.len() == 0 => {
                return Err(Error::input(complaint));
            }
            Some(complaint) => self.cells.builder.note(complaint),
            None => {}
        }
        match (self.table, self.terminal.format) {
            // `"1,000"` is a thousand beside commas, and from ncu, which never prints three decimals.
            (Some(Table { header, .. }), _) => {
                self.cells.finish(header.format, header.delimiter == ',' || header.format.is_ncu())
            }
            (None, Some(format)) => self.cells.finish(format, true),
            (None, None) if self.is_other_page => self.cells.finish(Format::NcuOtherPage, true),
            (None, None) => Err(Error::input(
                "no table of counters found: no line names a kernel column beside a dispatch id or a counter; pass the output of rocprof, rocprofv2, rocprofv3 (_counter_collection.csv) or ncu, or gem5's stats.txt",
            )),
        }
    }
}

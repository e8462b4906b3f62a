//! Reads text line by line, until it shows itself to be a table, terminal output or a simulator's log.

use std::io::BufRead;

use super::analysis::Analysis;
use super::builder::Builder;
use super::cells::Cells;
use super::gpgpu_sim::Simulation;
use super::header::Header;
use super::profile::{Format, Profile};
use super::table::Table;
use super::terminal::Terminal;
use super::unread;
use crate::error::{Error, Result};
use crate::profiler::failure;
use crate::text::fields;
use crate::text::lines::{Line, Lines};

/// How many of a line's characters may show what the file is.
const START: usize = 200;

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
    simulation: Simulation,
    analysis: Analysis,
    /// What the file is, should nothing in it be read.
    unread: Option<&'static str>,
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
        if self.simulation.is_found() {
            return self.simulation.take(line, &mut self.cells.builder);
        } else if self.analysis.is_found() {
            return self.analysis.take(line, &mut self.cells);
        }
        let start = text.char_indices().nth(START).map_or(text, |(end, _)| &text[..end]);
        if self.terminal.format.is_none() {
            self.unread = self.unread.or_else(|| unread::named(start));
        }
        if self.complaint.is_none() {
            self.complaint =
                failure::complaint(text).map(|said| format!("line {}: {said}", line.number));
        }
        if is_message {
            return Ok(());
        }
        self.terminal.take(line, &mut self.cells)?;
        if self.terminal.format.is_some() {
            return Ok(());
        }
        self.simulation.take(line, &mut self.cells.builder)?;
        self.analysis.take(line, &mut self.cells)?;
        if !self.analysis.is_found() {
            self.table = Header::parse(&line.text, &mut self.cells.builder)?.map(Table::new);
        }
        let start = fields::key(start);
        self.is_other_page |=
            ["addresssource", "sessionattribute"].iter().any(|page| start.starts_with(page));
        Ok(())
    }

    fn finish(mut self) -> Result<Profile> {
        match self.complaint {
            Some(complaint) if self.cells.builder.len() == 0 && !self.simulation.is_found() => {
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
            _ if self.simulation.is_found() => self.simulation.finish(self.cells.builder),
            _ if self.analysis.is_found() && self.cells.builder.len() > 0 => {
                self.analysis.check_quotes(0)?;
                self.cells.finish(Format::Analysis, true)
            }
            _ if self.is_other_page => self.cells.finish(Format::NcuOtherPage, true),
            _ => Err(Error::input(match self.unread.or(self.analysis.is_seen.then_some(unread::ANALYSIS)) {
                Some(what) => format!("this is {what}"),
                None => "no table of counters found: no line names a kernel column beside a dispatch id or a counter; pass the output of rocprof, rocprofv2, rocprofv3 (_counter_collection.csv), rocprof-compute or ncu, gem5's stats.txt, or Accel-Sim's log".into(),
            })),
        }
    }
}

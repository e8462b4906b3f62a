//! Reads text line by line, as a table, terminal output, an analysis and a simulator's output at
//! once. One line decides nothing, since a title may look like any of them.

use std::io::BufRead;
use std::mem;

use super::analysis::{self, Analysis};
use super::builder::Builder;
use super::candidate::{Candidate, Evidence, Reader, at};
use super::cells::Cells;
use super::gem5::Dumps;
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
/// In lower case, what the headers and the lines of counts have in them, whatever the format.
const SIGNS: [&str; 5] = ["l2", "lts_", "tcc", "kernel", "metric"];
/// The place of the one candidate among whose lines a profiler prints its errors.
const TERMINAL: usize = 0;

pub fn read(lines: &mut Lines<impl BufRead>, builder: Builder) -> Result<Profile> {
    let mut printed = Printed::new(builder);
    while let Some(line) = lines.next()? {
        printed.take(&line)?;
    }
    printed.finish()
}

struct Printed {
    table: Option<Table>,
    /// The table's values.
    cells: Cells,
    /// For the next header, as one without rows may have been a title.
    spare: Builder,
    candidates: [Candidate; 4],
    /// What the file is, should nothing in it be read.
    unread: Option<&'static str>,
    /// The profiler's own first error, with the remedy.
    complaint: Option<String>,
    is_other_page: bool,
    has_analysis_header: bool,
}

impl Printed {
    fn new(builder: Builder) -> Self {
        let readers: [Box<dyn Reader>; 4] = [
            Box::<Terminal>::default(),
            Box::<Simulation>::default(),
            Box::<Dumps>::default(),
            Box::<Analysis>::default(),
        ];
        Self {
            table: None,
            cells: Cells::new(builder.blank()),
            candidates: readers.map(|reader| Candidate::new(reader, builder.blank())),
            spare: builder,
            unread: None,
            complaint: None,
            is_other_page: false,
            has_analysis_header: false,
        }
    }

    fn take(&mut self, line: &Line) -> Result<()> {
        let text = line.text.trim_start().trim_start_matches('"');
        // ncu marks its own messages `==PROF==`.
        let is_message = text.starts_with("==");
        let has_rows = self.cells.builder.len() > 0;
        let firm = if has_rows { None } else { self.with(Evidence::Firm)? };
        // A log may be huge, so the other readers see only the lines that may be theirs.
        if let Some(nth) = firm.filter(|_| !is_message && !has_sign(text)) {
            self.candidates[nth].take(line)?;
        } else if !is_message {
            let is_header = !has_rows && self.take_header(line)?;
            if let Some(table) = self.table.as_mut().filter(|_| !is_header) {
                table.row(line, &mut self.cells).map_err(|error| at(line, error))?;
            }
            if self.cells.builder.len() > 0 {
                return Ok(());
            }
            self.candidates.iter_mut().try_for_each(|one| one.take(line))?;
        }
        if self.complaint.is_none() && firm.is_none_or(|nth| nth == TERMINAL) {
            self.complaint =
                failure::complaint(text).map(|said| format!("line {}: {said}", line.number));
        }
        if self.with(Evidence::Firm)?.is_some() {
            // A table without rows has nothing to lose.
            self.table = None;
            return Ok(());
        }
        let start = text.char_indices().nth(START).map_or(text, |(end, _)| &text[..end]);
        self.unread = self.unread.or_else(|| unread::named(start));
        self.has_analysis_header |= analysis::is_header(&line.text);
        let start = fields::key(start);
        self.is_other_page |= !is_message
            && ["addresssource", "sessionattribute"].iter().any(|page| start.starts_with(page));
        Ok(())
    }

    /// Whether `line` is a header. It begins the table, unless the file is of another format.
    fn take_header(&mut self, line: &Line) -> Result<bool> {
        let Some(parsed) = Header::parse(&line.text, &mut self.spare).transpose() else {
            return Ok(false);
        };
        if analysis::has_a_row_for_each_value(&line.text) {
            return Ok(true);
        }
        match (parsed, self.with(Evidence::Firm)?) {
            (Ok(header), Some(other)) if header.has_counters() => {
                let table = format!("a table of counters from line {}", line.number);
                return Err(mixture(&self.candidates[other], &table));
            }
            // A program may print a table of its own.
            (_, Some(_)) => {}
            (Ok(header), None) => {
                let blank = self.spare.blank();
                self.cells = Cells::new(mem::replace(&mut self.spare, blank));
                self.table = Some(Table::new(header));
            }
            (Err(error), None) => return Err(at(line, error)),
        }
        Ok(true)
    }

    /// The place of the one candidate that has `evidence`. To choose among two would lose counts.
    fn with(&self, evidence: Evidence) -> Result<Option<usize>> {
        let all = &self.candidates;
        let mut found = (0..all.len()).filter(|&nth| all[nth].evidence() == evidence);
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => Err(mixture(&all[one], &all[other].described())),
            (one, _) => Ok(one),
        }
    }

    fn finish(mut self) -> Result<Profile> {
        // A single line counts only where nothing else shows what the file is.
        let is_known = self.table.is_some()
            || self.complaint.is_some()
            || self.is_other_page
            || self.unread.is_some();
        let chosen = match self.with(Evidence::Firm)? {
            None if !is_known => self.with(Evidence::Slight)?,
            firm => firm,
        };
        if let Some(candidate) = chosen.and_then(|nth| self.candidates.into_iter().nth(nth)) {
            return candidate.finish(self.complaint);
        }
        match self.complaint {
            Some(complaint) if self.cells.builder.len() == 0 => {
                return Err(Error::input(complaint));
            }
            Some(complaint) => self.cells.builder.note(complaint),
            None => {}
        }
        match self.table {
            // `"1,000"` is a thousand beside commas, and from ncu, which never prints three decimals.
            Some(Table { header, .. }) => {
                self.cells.finish(header.format, header.delimiter == ',' || header.format.is_ncu())
            }
            None if self.is_other_page => self.cells.finish(Format::NcuOtherPage, true),
            None => Err(Error::input(match self.unread.or(self.has_analysis_header.then_some(unread::ANALYSIS)) {
                Some(what) => format!("this is {what}"),
                None => "no table of counters found: no line names a kernel column beside a dispatch id or a counter; pass the output of rocprof, rocprofv2, rocprofv3 (_counter_collection.csv), rocprof-compute or ncu, gem5's stats.txt, or Accel-Sim's log".into(),
            })),
        }
    }
}

fn has_sign(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    SIGNS.iter().any(|sign| lower.contains(sign))
}

fn mixture(one: &Candidate, other: &str) -> Error {
    Error::input(format!(
        "the file has both {} and {other}; keep one of them a file, or remove the lines that are only notes",
        one.described()
    ))
}

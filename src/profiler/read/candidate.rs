//! One way to read a text that is no table, tried beside the others until the text shows what it is.

use super::builder::Builder;
use super::cells::Cells;
use super::profile::Profile;
use crate::error::{Error, Result};
use crate::text::lines::Line;

/// How much of a text is in one format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    None,
    /// One line, which may as well be a title or a note in a file of another format.
    Slight,
    Firm,
}

impl Evidence {
    pub fn of_lines(lines: usize) -> Self {
        match lines {
            0 => Self::None,
            1 => Self::Slight,
            _ => Self::Firm,
        }
    }
}

/// Picks the lines of its format from among any others.
pub trait Reader {
    /// Of the format, for messages.
    fn name(&self) -> &'static str;
    fn take(&mut self, line: &Line, cells: &mut Cells) -> Result<()>;
    /// A line of its format counts even if it was refused.
    fn evidence(&self) -> Evidence;
    fn finish(self: Box<Self>, cells: Cells) -> Result<Profile>;
}

/// A reader with values of its own, so that it leaves no trace if the file is of another format.
pub struct Candidate {
    reader: Box<dyn Reader>,
    cells: Cells,
    /// Its first error, which matters only if the file is of its format.
    fault: Option<Error>,
    /// The line that gave the first evidence.
    since: Option<u64>,
}

impl Candidate {
    pub fn new(reader: Box<dyn Reader>, builder: Builder) -> Self {
        Self { reader, cells: Cells::new(builder), fault: None, since: None }
    }

    pub fn take(&mut self, line: &Line) -> Result<()> {
        if let Err(error) = self.reader.take(line, &mut self.cells) {
            self.fault.get_or_insert_with(|| at(line, error));
        }
        let evidence = self.evidence();
        if evidence > Evidence::None {
            self.since.get_or_insert(line.number);
        }
        self.fault.take_if(|_| evidence == Evidence::Firm).map_or(Ok(()), Err)
    }

    pub fn evidence(&self) -> Evidence {
        let least = if self.fault.is_some() { Evidence::Slight } else { Evidence::None };
        self.reader.evidence().max(least)
    }

    /// `ncu's terminal output from line 3`
    pub fn described(&self) -> String {
        format!("{} from line {}", self.reader.name(), self.since.unwrap_or(1))
    }

    /// `complaint` is the profiler's own error, if the text has one.
    pub fn finish(mut self, complaint: Option<String>) -> Result<Profile> {
        complaint.into_iter().for_each(|said| self.cells.builder.note(said));
        self.fault.map_or_else(|| self.reader.finish(self.cells), Err)
    }
}

pub fn at(line: &Line, error: Error) -> Error {
    error.within(format!("line {}", line.number))
}

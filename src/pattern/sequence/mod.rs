//! The sequence language: `A B:store C A?` names lines of one set, and what is done to each.

mod check;
mod doubts;
mod notation;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;

use super::{Access, Kind, Operation, OperationName, Variant};
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::limits;
use crate::units::Bytes;
pub use check::Check;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Sequence {
    /// The distinct names, in order of first use.
    pub names: Vec<String>,
    pub items: Vec<Item>,
    /// From a `# 3 hits` comment.
    pub check: Option<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Access(NamedAccess),
    InvalidateL1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedAccess {
    /// An index into the sequence's names.
    pub line: usize,
    /// Bytes into the line.
    pub offset: u64,
    /// Absent for a load of the run's variant.
    pub operation: Option<OperationName>,
    /// Written with `?`.
    pub marked: bool,
}

impl NamedAccess {
    pub fn kind(&self) -> Kind {
        self.operation.map_or(Kind::Load, |operation| operation.kind)
    }
}

/// The sequences of a file or a command line, and what may have been meant otherwise.
pub struct Sequences {
    pub all: Vec<Sequence>,
    pub warnings: Vec<String>,
}

impl Sequences {
    /// Parses one sequence with its comment.
    pub fn of_line(text: &str) -> Result<Self> {
        Ok(Self::with_warnings(vec![Sequence::parse(text)?], Vec::new()))
    }

    /// Parses a file's text: one sequence a line, with blank lines and `#` comments between.
    pub fn of_file(text: &str) -> Result<Self> {
        let (mut all, mut warnings, mut above) = (Vec::new(), Vec::new(), None);
        let unused = |(_, number): (Check, usize)| {
            format!("the count on line {number} is not checked, as no sequence follows it")
        };
        let mut written_out = 0;
        for (line, number) in text.lines().zip(1..) {
            let within = |error: Error| error.within(format_args!("line {number}"));
            let (body, comment) = line.split_once('#').unwrap_or((line, ""));
            if notation::is_blank(body) {
                let check = Check::parse(comment).map_err(within)?;
                warnings.extend(check.and_then(|check| above.replace((check, number))).map(unused));
                continue;
            }
            let mut sequence = Sequence::parse(line).map_err(within)?;
            match (above.take(), sequence.check) {
                (Some((check, _)), None) => sequence.check = Some(check),
                (Some((check, earlier)), Some(own)) if check.hits != own.hits => {
                    return Err(within(Error::input(format!(
                        "its comment expects {} hits, and the one on line {earlier} above it {}; keep one",
                        own.hits, check.hits
                    ))));
                }
                _ => {}
            }
            written_out += sequence.to_string().len() as u64;
            if all.len() == limits::SEQUENCES || written_out > limits::TEXT_FILE {
                return Err(within(Error::input(format!(
                    "the file is over the limit of {} sequences, or of {} with ranges and repeats written out; split it",
                    limits::SEQUENCES,
                    Bytes(limits::TEXT_FILE)
                ))));
            }
            all.push(sequence);
        }
        warnings.extend(above.map(unused));
        if all.is_empty() {
            return Err(Error::input(
                "there is no sequence in it; write one a line, like `A B C A?`",
            ));
        }
        Ok(Self::with_warnings(all, warnings))
    }

    fn with_warnings(all: Vec<Sequence>, mut warnings: Vec<String>) -> Self {
        warnings.extend(doubts::about(&all));
        Self { all, warnings }
    }
}

impl Sequence {
    /// Parses one sequence with its comment.
    pub fn parse(text: &str) -> Result<Self> {
        let (body, comment) = text.split_once('#').unwrap_or((text, ""));
        let (mut names, mut known) = (Vec::new(), HashMap::new());
        let items = notation::items(body, &mut |name| {
            *known.entry(name).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() - 1
            })
        })?;
        let sequence = Self { names, items, check: Check::parse(comment)? };
        if sequence.accesses().next().is_none() {
            return Err(Error::input("the sequence is empty; write one like `A B C A?`"));
        }
        Ok(sequence)
    }

    pub fn accesses(&self) -> impl Iterator<Item = &NamedAccess> + Clone {
        self.items.iter().filter_map(|item| match item {
            Item::Access(access) => Some(access),
            Item::InvalidateL1 => None,
        })
    }

    /// For each access, whether it counts. If none is marked, all do.
    pub fn counted(&self) -> impl Iterator<Item = bool> {
        let any_marked = self.accesses().any(|access| access.marked);
        self.accesses().map(move |access| access.marked || !any_marked)
    }

    pub fn reuses_a_line(&self) -> bool {
        self.names.len() < self.accesses().count()
    }

    /// An item as it is written.
    pub fn token(&self, item: &Item) -> String {
        let Item::Access(NamedAccess { line, offset, operation, marked }) = *item else {
            return format!("<{}>", Kind::InvalidateL1);
        };
        let offset = if offset > 0 { format!("+{offset}") } else { String::new() };
        let operation = operation.map(|operation| format!(":{operation}")).unwrap_or_default();
        format!("{}{offset}{operation}{}", self.names[line], if marked { "?" } else { "" })
    }

    /// What each item does on `target`, whose lines have `line` bytes, to the lines at `offsets`.
    /// Loads that name no operation are of `variant`.
    pub fn on(
        &self,
        target: &'static Target,
        line: u64,
        variant: Variant,
        offsets: impl Fn(usize) -> u64,
    ) -> Result<Vec<Access>> {
        let access = |item: &Item| match *item {
            Item::InvalidateL1 => {
                Ok(Access::untimed(offsets(0), Operation::plain(Kind::InvalidateL1)))
            }
            Item::Access(access) if access.offset >= line => Err(Error::input(format!(
                "`{}` lies beyond the {line} B line of {}; give an offset below that",
                self.token(item),
                target.name
            ))),
            Item::Access(access) => {
                let operation = access
                    .operation
                    .map_or(Ok(Operation::load(variant)), |name| name.on(target))?;
                Ok(Access::watched(offsets(access.line) + access.offset, operation))
            }
        };
        self.items.iter().map(access).collect()
    }
}

impl From<Sequence> for String {
    fn from(sequence: Sequence) -> Self {
        sequence.to_string()
    }
}

impl TryFrom<String> for Sequence {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl fmt::Display for Sequence {
    /// With ranges and repeats written out.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Vec::from_iter(self.items.iter().map(|item| self.token(item))).join(" "))
    }
}

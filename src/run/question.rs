//! What the session and the command line know of a question.

use clap::{ArgMatches, Args, Command};

use super::plan::Plan;
use super::reply::Reply;
use super::sources::Sources;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::instrument::Progress;
use crate::record::{Config, Description, Run};
use crate::report::{self, Report, Section};

pub struct Question {
    /// Of its command.
    pub name: &'static str,
    /// Adds its flags and its help to that command.
    pub flags: fn(Command) -> Command,
    pub ask: fn(&Request) -> Result<Reply>,
    /// Plans its part of a data sheet, if it has one.
    pub sheet: Option<fn(&Description, &mut Config) -> Result<Plan>>,
    /// What it has to say of a run, if the run asked it.
    pub section: fn(&Run) -> Option<Section>,
    /// The names of its section's files. A new run does not start where one of them is in the way.
    pub files: &'static [&'static str],
}

/// One call of a question.
#[derive(Clone)]
pub struct Request {
    pub name: &'static str,
    /// Every question, as a run may come to hold the answers of several.
    pub questions: &'static [Question],
    pub flags: ArgMatches,
    pub sources: Sources,
    pub progress: Progress,
    /// Of the larger work that this is a part of.
    pub deadline: Deadline,
}

impl Request {
    /// A call from a program: it has no flags, and shows no progress.
    pub fn new(name: &'static str, questions: &'static [Question]) -> Self {
        let (flags, sources, progress, deadline) = Default::default();
        Self { name, questions, flags, sources, progress, deadline }
    }

    pub fn options<T: Args>(&self) -> Result<T> {
        T::from_arg_matches(&self.flags).map_err(|misuse| Error::input(misuse.to_string()))
    }
}

pub fn report<'a>(questions: &[Question], run: &'a Run) -> Report<'a> {
    let sections = questions.iter().filter_map(|question| (question.section)(run));
    Report::new(run, sections.chain(report::parts_section(run)).collect())
}

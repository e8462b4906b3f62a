//! What setclash can ask of a card. Each folder holds all of one question: its options, its
//! measurement and inference, and its section of the report.

mod levels;
pub mod map;
mod operators;
mod pad;
pub mod probe;
pub mod seq;
pub mod sweep;
#[cfg(test)]
mod tests;
pub mod tune;

use std::path::Path;

use crate::error::Result;
use crate::record::Run;
use crate::report::Report;
use crate::run::{self, Question};
use crate::store;

/// In the order of the help, of a page's sections and of a data sheet's parts.
pub const ALL: &[Question] = &[
    sweep::QUESTION,
    probe::QUESTION,
    map::QUESTION,
    operators::QUESTION,
    levels::QUESTION,
    pad::QUESTION,
    tune::QUESTION,
    seq::QUESTION,
];

/// Opens a stored run, with what follows from its measurements.
pub fn load(path: &Path) -> Result<Run> {
    store::load(path).map(sweep::conclusion::concluded)
}

/// What all the questions have to say of `run`.
pub fn report(run: &Run) -> Report<'_> {
    run::report(ALL, run)
}

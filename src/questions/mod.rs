//! What setclash can ask of a card. Each folder holds all of one question.

pub mod levels;
pub mod map;
pub mod operators;
pub mod pad;
pub mod probe;
pub mod seq;
pub mod sheet;
pub mod sweep;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::error::Result;
use crate::record::Run;
use crate::store;

/// Opens a stored run, with what follows from its measurements.
pub fn load(path: &Path) -> Result<Run> {
    store::load(path).map(sweep::conclusion::concluded)
}

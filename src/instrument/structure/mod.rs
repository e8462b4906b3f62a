//! The ways and the line, on which most other answers rest.

mod line;
mod ways;

use super::{Oracle, Search};
use crate::error::Result;
use crate::record::Answer;
pub use line::infer as line;
pub use ways::{Ways, ways};

pub const NEEDS_WAYS: &str = "needs the ways, which are inconclusive";
pub const NEEDS_LINE: &str = "needs the line size, which is inconclusive";

pub struct Structure {
    pub ways: Answer<u32>,
    pub line: Answer<u64>,
    /// The offsets of a set that the search found in this allocation, or none.
    pub set: Vec<u64>,
}

pub fn ways_and_line(oracle: &mut Oracle) -> Result<Structure> {
    let search = &mut Search::new(oracle);
    let Ways { answer: ways, found, .. } = ways(search)?;
    let line = match ways.known() {
        Some(_) => line(search, &found)?.0,
        None => Answer::inconclusive(NEEDS_WAYS),
    };
    let set = found.into_iter().next().map_or(Vec::new(), |set| set.offsets);
    Ok(Structure { ways, line, set })
}

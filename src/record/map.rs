//! What `map` finds. The label of each line is in `map.csv`, not here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Answer, MapShape};
use crate::cache::LineMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// Those that the buffer reaches, over all banks.
    pub sets: Answer<u64>,
    pub banks: Answer<u32>,
    /// Consecutive bytes that go to one bank.
    pub interleave: Answer<u64>,
    pub ways: Answer<u32>,
    pub line: Answer<u64>,
    /// Bytes from the start of the buffer.
    pub span: u64,
    /// The share of the span's lines that have a set.
    pub labelled: f64,
    pub check: Option<MapCheck>,
    /// Absent where no line was labelled.
    pub shape: Option<MapShape>,
    /// Absent in a run that was read back.
    #[serde(skip)]
    pub lines: Option<Arc<LineMap>>,
}

/// Rings of lines that the labels chose, timed afresh by the kernel that `probe` uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MapCheck {
    pub labels: u32,
    /// Labels of which as many lines as there are ways fit, and one more conflicts.
    pub confirmed: u32,
    /// Rings of ways + 1 lines from different labels.
    pub mixed: u32,
    pub mixed_that_fit: u32,
}

impl Map {
    pub fn inconclusive(span: u64, reason: &str) -> Self {
        Self {
            sets: Answer::inconclusive(reason),
            banks: Answer::inconclusive(reason),
            interleave: Answer::inconclusive(reason),
            ways: Answer::inconclusive(reason),
            line: Answer::inconclusive(reason),
            span,
            labelled: 0.0,
            check: None,
            shape: None,
            lines: None,
        }
    }
}

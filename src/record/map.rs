//! What `map` finds. The label of each line is in `map.csv`, not here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Answer, Form, MapShape};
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
    /// The most that timed the census's loads at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waves: Option<u32>,
    /// Absent where no line was labelled.
    pub shape: Option<MapShape>,
    /// Absent where L2 is known not to be mirrored, or no line was labelled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<Answer<Homes>>,
    /// Absent in a run that was read back.
    #[serde(skip)]
    pub lines: Option<Arc<LineMap>>,
    /// Likewise. Its "sets" are the groups, and its "lines" the blocks that have one home.
    #[serde(skip)]
    pub homes: Option<Arc<LineMap>>,
}

/// How the lines of a mirrored L2 are dealt to its groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Homes {
    /// The compute units of each group. A home is a place in this list.
    pub groups: Vec<Vec<u32>>,
    /// The home changes only at multiples of this many bytes.
    pub interleave: u64,
    /// Random lines whose home loads have checked, and those on which they agree with the atomics.
    pub checked: u32,
    pub confirmed: u32,
    pub form: Answer<Form>,
    /// The address bits that changed the home when flipped alone.
    pub bits: Vec<u32>,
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
            waves: None,
            shape: None,
            home: None,
            lines: None,
            homes: None,
        }
    }
}

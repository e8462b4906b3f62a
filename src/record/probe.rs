//! The inferred structure of a cache, with its evidence.

use serde::{Deserialize, Serialize};

use crate::cache::Policy;

/// The reason of an answer that is inconclusive only because nobody wanted it.
pub const NOT_ASKED: &str = "not asked";
/// The reason that an answer has until its turn comes.
pub const UNREACHED: &str = "the run ended before it was measured";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// Inferred from timings, and confirmed on fresh ones.
    Measured,
    /// Taken from the table or a flag.
    Assumed,
    #[default]
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer<T> {
    pub status: Status,
    /// Absent if inconclusive.
    pub value: Option<T>,
    /// The evidence in a sentence, or why there is none.
    pub reason: String,
}

impl<T> Answer<T> {
    pub fn measured(value: T, reason: impl Into<String>) -> Self {
        Self { status: Status::Measured, value: Some(value), reason: reason.into() }
    }

    pub fn assumed(value: T, reason: impl Into<String>) -> Self {
        Self { status: Status::Assumed, value: Some(value), reason: reason.into() }
    }

    pub fn inconclusive(reason: impl Into<String>) -> Self {
        Self { status: Status::Inconclusive, value: None, reason: reason.into() }
    }

    /// The value, if it was measured.
    pub fn known(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.status == Status::Measured)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub ways: Answer<u32>,
    /// Bytes that share a tag.
    pub line: Answer<u64>,
    /// Bytes that one miss brings in, where that was measured. It may be less than the line.
    pub fetch: Option<u64>,
    /// Those that the buffer reaches, over all banks.
    pub sets: Answer<u64>,
    #[serde(default = "not_asked")]
    pub banks: Answer<u32>,
    /// The policies that no sequence tried could tell apart.
    pub policy: Answer<Vec<Policy>>,
    pub mapping: Answer<XorMapping>,
    /// The compute units that share an L2, counted over all dies. With `mirrored`, absent unless a GPU's L2 was tested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<Answer<Vec<Vec<u32>>>>,
    /// Whether a line has a home in one group, from which the others fetch it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mirrored: Option<Answer<bool>>,
    /// On a data sheet, the same probe of L1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l1: Option<Box<Probe>>,
    pub evidence: Evidence,
}

/// A probe's `groups` and `mirrored`, once both are known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sharing {
    pub groups: Vec<Vec<u32>>,
    pub is_mirrored: bool,
}

fn not_asked() -> Answer<u32> {
    Answer::inconclusive(NOT_ASKED)
}

impl Probe {
    pub fn inconclusive(reason: &str) -> Self {
        Self {
            ways: Answer::inconclusive(reason),
            line: Answer::inconclusive(reason),
            fetch: None,
            sets: Answer::inconclusive(reason),
            banks: Answer::inconclusive(reason),
            policy: Answer::inconclusive(reason),
            mapping: Answer::inconclusive(reason),
            groups: None,
            mirrored: None,
            l1: None,
            evidence: Evidence::default(),
        }
    }
}

/// Two lines of one page share a set exactly when their parities agree under every mask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "xor")]
pub struct XorMapping {
    pub page_bytes: u64,
    pub masks: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Single loads of the must-hit and must-miss controls, in bins of equal width.
    pub histogram: Vec<HistogramBin>,
    /// Rings of growing length in the found set.
    pub cliff: Vec<CliffStep>,
    /// Every candidate against the sequences that chose between them, best first.
    pub policies: Vec<Agreement>,
    /// The best candidate against fresh sequences.
    pub confirmation: Option<Agreement>,
    /// The best linear mapping, also where it is not good enough to be the answer.
    pub best_linear: Option<XorMapping>,
    /// On fresh pages, of the pairs that either it or the device puts in one set, the share that both do.
    pub linear_accuracy: Option<f64>,
    /// Bytes in the buffer under test. Only the sets that it reaches can be counted.
    pub buffer: Option<u64>,
    /// On a mirrored L2, what an atomic takes more from another group than from its line's home.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home_cycles: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistogramBin {
    pub from: f64,
    pub to: f64,
    pub must_hit: u32,
    pub must_miss: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CliffStep {
    pub lines: u32,
    /// Per load, in the device's unit.
    pub latency: f64,
    pub miss_rate: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    pub policy: Policy,
    /// The share of accesses whose outcome it predicted.
    pub share: f64,
    pub accesses: u64,
}

//! The outcome of a sequence: predicted, measured or both.

use serde::{Deserialize, Serialize};

use crate::cache::Policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Outcome {
    #[serde(rename = "H")]
    #[strum(to_string = "H")]
    Hit,
    #[serde(rename = "M")]
    #[strum(to_string = "M")]
    Miss,
    #[serde(rename = "U")]
    #[strum(to_string = "U")]
    Unclear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SequenceResult {
    /// Each access as it was written.
    pub accesses: Vec<String>,
    /// Among the accesses that count.
    pub hits: usize,
    pub misses: usize,
    /// One letter for every access: measured if a device was used, else predicted.
    pub outcomes: String,
    pub policy: Option<Policy>,
    /// Beside a device, what the policy predicts.
    pub predicted: Option<String>,
    /// The accesses, from 0, at which a clear outcome differs from the prediction.
    pub differences: Vec<usize>,
    /// Hits by the hardware counters, which cannot leave unmarked accesses out.
    pub counted_hits: Option<u64>,
    /// From a trailing `# 3 hits`.
    pub expected_hits: Option<usize>,
    pub note: Option<String>,
}

impl SequenceResult {
    /// Whether a `# 3 hits` comment is contradicted.
    pub fn fails_check(&self) -> bool {
        self.expected_hits.is_some_and(|expected| expected != self.hits)
    }
}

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
    #[serde(rename = "-")]
    #[strum(to_string = "-")]
    NoLoad,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SequenceResult {
    /// All of it, with steps that are no access. Empty in runs of the first release.
    #[serde(default)]
    pub text: String,
    /// Each access as it was written.
    pub accesses: Vec<String>,
    /// Among the loads that count.
    pub hits: usize,
    pub misses: usize,
    /// One letter for every access: measured if a device was used, else predicted.
    pub outcomes: String,
    pub policy: Option<Policy>,
    /// Beside a device, what the policy predicts.
    pub predicted: Option<String>,
    /// Under every policy that was asked for, of which `policy` is the first.
    #[serde(default)]
    pub predictions: Vec<Prediction>,
    /// The accesses, from 0, at which a clear outcome differs from the prediction.
    pub differences: Vec<usize>,
    /// Hits by the hardware counters, which cannot leave out unmarked accesses or those that are no load.
    pub counted_hits: Option<u64>,
    /// Other traffic adds misses, so this is only as exact as the card is quiet.
    pub counted_misses: Option<u64>,
    /// Hits by gem5's statistics, likewise over all accesses.
    pub gem5_hits: Option<u64>,
    /// The same by Accel-Sim's log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accel_sim_hits: Option<u64>,
    /// From a comment such as `# 30 accesses, 3 hits`.
    pub expected_hits: Option<usize>,
    pub expected_accesses: Option<usize>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub policy: Policy,
    pub hits: usize,
    pub outcomes: String,
}

impl SequenceResult {
    pub fn written(&self) -> String {
        if self.text.is_empty() { self.accesses.join(" ") } else { self.text.clone() }
    }

    /// How it contradicts its comment, if it does: `2 hits, not 3`.
    pub fn contradiction(&self) -> Option<String> {
        let counts = [
            (self.accesses.len(), self.expected_accesses, ["accesses", "access"]),
            (self.hits, self.expected_hits, ["hits", "hit"]),
        ];
        counts.into_iter().find_map(|(seen, expected, what)| {
            expected
                .filter(|&expected| expected != seen)
                .map(|expected| format!("{seen} {}, not {expected}", what[usize::from(seen == 1)]))
        })
    }

    pub fn fails_check(&self) -> bool {
        self.contradiction().is_some()
    }
}

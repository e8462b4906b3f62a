//! Raw times, as the device gave them, from which an answer that failed can be studied without the card.

use serde::{Deserialize, Serialize};

/// Some of the dispatches of a question that failed or left an answer undetermined.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DispatchLog {
    /// That of its command.
    pub question: String,
    /// The names of the answers that are inconclusive.
    pub answers: Vec<String>,
    /// How many dispatches it made.
    pub made: u64,
    /// In order: some of each kind, and the last few.
    pub dispatches: Vec<Dispatch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    /// Counted from 0.
    pub nth: u64,
    pub kernel: LoggedKernel,
    pub operations: Vec<String>,
    /// All its accesses.
    pub loads: u64,
    /// Those of them that were timed.
    pub timed: u64,
    /// Of the first timed loads, or where a stream's first rows start.
    pub offsets: Vec<u64>,
    /// One for each offset; but a ring has one for all its laps, and a stream one in seconds.
    /// Empty if the dispatch failed, or timed nothing.
    pub times: Vec<f64>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LoggedKernel {
    Ring,
    Trace,
    Evict,
    Mixed,
    Survey,
    Stream,
    Pair,
    Atomics,
    Stores,
    Generated,
}

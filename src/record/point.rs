//! The points of a sweep, and the rings behind them.

use serde::{Deserialize, Serialize};

use super::{LevelName, PointCounters};

/// Where a ring's offsets come from.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Addresses {
    /// A fixed distance apart.
    Stride,
    /// One set under the textbook mapping: a hypothesis until timing confirms it.
    Computed,
    /// Found and verified by timing, in this allocation.
    Found,
    /// One label of a map of this allocation.
    Mapped,
}

impl Addresses {
    /// Whether they come from timings of this allocation, and so are known to share a set.
    pub fn are_measured(self) -> bool {
        matches!(self, Self::Found | Self::Mapped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Unit {
    Cycles,
    #[serde(rename = "ns")]
    #[strum(to_string = "ns")]
    Nanoseconds,
}

/// What served most of a ring's loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Level {
    /// Such a point is no evidence about L2.
    L1,
    L2,
    /// Anything behind L2.
    Memory,
}

/// The counters against the clock of the same process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Agree,
    Disagree,
    Unchecked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// `found-glc/17`, `stride-512KiB-plain/4`: Criterion's function and parameter.
    pub id: String,
    pub addresses: Addresses,
    /// Bytes; absent on a found ring. On a computed one, size / ways.
    pub stride: Option<u64>,
    pub lines: u32,
    pub variant: String,
    pub latency: Latency,
    pub served_by: Level,
    /// The same by its name, if the controls tell the levels behind L2 apart.
    pub level: Option<LevelName>,
    /// The ring's lines evict each other significantly often.
    pub conflict: bool,
    pub predicted_miss_rate: f64,
    /// Among the clear loads. Absent where too few were, and on `cpu`, whose clock cannot time one load.
    pub timed_miss_rate: Option<f64>,
    /// The share of loads that were neither hit nor miss; on `cpu`, 1 if the ring as a whole was neither.
    pub unclear_rate: Option<f64>,
    pub counters: Option<PointCounters>,
    pub verdict: Verdict,
    /// Why the point is unchecked or disagrees, or that the profiled process timed it otherwise.
    pub reason: Option<String>,
    /// For a found ring, its index in the run's `sets`.
    pub set: Option<usize>,
    /// Criterion's page for the point, relative to the run folder.
    pub criterion: Option<String>,
}

impl Point {
    /// Adds a remark to `reason`.
    pub fn qualify(&mut self, remark: &str) {
        self.reason = Some(
            self.reason.take().map_or(remark.to_owned(), |earlier| format!("{earlier}; {remark}")),
        );
    }
}

/// Time per load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub unit: Unit,
    pub median: f64,
    /// With `high`, the distribution-free 95% interval of the median.
    pub low: f64,
    pub high: f64,
    /// One for each dispatch.
    pub samples: Vec<f64>,
    /// Samples far from the rest. They are kept; a median does not follow them.
    pub outliers: u32,
    /// Samples that were zero, negative or not a number, and are not kept.
    pub dropped: u32,
    /// Loads timed, over all samples.
    pub loads: u64,
}

/// A ring over the same pages as a measured one, in different sets. What it adds to a hit is the TLB's cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlRing {
    /// The id of the point whose pages it shares.
    pub point: String,
    pub lines: u32,
    pub pages: u32,
    pub latency: Latency,
}

/// Lines that share one set, valid for one allocation only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FoundSet {
    /// One line more than this conflicts.
    pub ways: u32,
    /// The first `ways + 1` are the minimal conflict set.
    pub offsets: Vec<u64>,
    /// Eviction tests spent on the minimal set, failed attempts included.
    pub tests: u64,
    pub attempts: u32,
    /// Wall time to the verified minimal set; absent on a simulated device.
    pub seconds: Option<f64>,
}

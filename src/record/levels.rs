//! The levels of a card's memory, as `levels` finds them.

use serde::{Deserialize, Serialize};

use super::{Answer, Status};

/// Nearest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LevelName {
    /// The nearer of two caches in front of L2, as RDNA has them.
    L0,
    L1,
    L2,
    /// The rest of an L2 that a compute unit sees only part of at the near price.
    L2Far,
    L3,
    Memory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheLevels {
    /// Nearest first.
    pub levels: Vec<CacheLevel>,
    /// The bytes that it reaches.
    pub tlb: Answer<u64>,
    pub variant: String,
    /// By ascending working set.
    pub curve: Vec<WorkingSet>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheLevel {
    pub name: LevelName,
    /// If it is inconclusive, it has no size, latency or bandwidth.
    #[serde(default = "measured")]
    pub status: Status,
    /// The evidence in a sentence, or why there is none. Empty in runs of earlier releases.
    #[serde(default)]
    pub reason: String,
    /// Absent for memory.
    pub size: Option<SizeInterval>,
    /// Cycles a load, without the timer's cost or the TLB's.
    pub latency: Option<f64>,
    /// Bytes a second, read by the whole card.
    pub bandwidth: Option<f64>,
    /// Likewise, stored to a working set that the level holds. Absent in front of L2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_bandwidth: Option<f64>,
    /// The size that the driver or the table gives.
    pub reported: Option<u64>,
}

/// Earlier releases stored no other level.
fn measured() -> Status {
    Status::Measured
}

impl CacheLevel {
    pub fn inconclusive(name: LevelName, reason: String) -> Self {
        Self {
            name,
            status: Status::Inconclusive,
            reason,
            size: None,
            latency: None,
            bandwidth: None,
            write_bandwidth: None,
            reported: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeInterval {
    pub low: u64,
    /// Absent where the measurements set no upper bound.
    pub high: Option<u64>,
}

impl SizeInterval {
    pub fn holds(self, bytes: u64) -> bool {
        (self.low..=self.high.unwrap_or(u64::MAX)).contains(&bytes)
    }
}

/// A point of the curve. The times are cycles, as a level's latency is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkingSet {
    pub bytes: u64,
    pub latency: f64,
    /// The middle half of the loads lies between these.
    pub quartiles: (f64, f64),
}

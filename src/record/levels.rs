//! The levels of a card's memory, as `levels` finds them.

use serde::{Deserialize, Serialize};

use super::Answer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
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
    /// Absent for memory.
    pub size: Option<SizeInterval>,
    /// Cycles a load, without the timer's cost or the TLB's.
    pub latency: f64,
    /// Bytes a second, read by the whole card.
    pub bandwidth: Option<f64>,
    /// The size that the driver or the table gives.
    pub reported: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeInterval {
    pub low: u64,
    /// Absent where the measurements set no upper bound.
    pub high: Option<u64>,
}

/// A point of the curve. The times are cycles, as a level's latency is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkingSet {
    pub bytes: u64,
    pub latency: f64,
    /// The middle half of the loads lies between these.
    pub quartiles: (f64, f64),
}

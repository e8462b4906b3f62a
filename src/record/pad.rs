//! Throughput against row pitch, and what follows from it.

use serde::{Deserialize, Serialize};

use super::Answer;
use crate::pattern::Walk;

/// A median with its distribution-free 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    Banks,
    Sets,
    L1,
    Alignment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pad {
    /// Absent where the card's rule was asked for; so are `cause` and `advice`.
    pub pitch: Option<u64>,
    pub rows: u32,
    /// Bytes read from each row.
    pub width: u64,
    pub element: u64,
    pub access: Walk,
    pub points: Vec<PitchPoint>,
    /// Empty where the pitch is good.
    pub cause: Option<Answer<Vec<Cause>>>,
    /// Absent too where the measurements decide nothing.
    pub advice: Option<Advice>,
    /// The pitch, then the advised pad; empty unless a profiler was asked and worked.
    #[serde(default)]
    pub counted: Vec<PadCounts>,
    /// That of `access`, if a pitch is slow for it.
    pub rule: Option<Rule>,
    pub rules: Vec<AccessRule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PitchPoint {
    pub pitch: u64,
    /// The part of it that is padding.
    pub pad: u64,
    pub access: Walk,
    pub variant: String,
    pub throughput: Throughput,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Throughput {
    pub unit: RateUnit,
    #[serde(flatten)]
    pub rate: Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RateUnit {
    #[serde(rename = "B/s")]
    BytesASecond,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub pad: u64,
    /// Of throughput, on measurements that played no part in the choice.
    pub gain: Estimate,
    /// The padded pitch in elements, if it holds a whole number of them.
    pub ld: Option<u64>,
    /// What the pad adds to the matrix.
    pub extra_bytes: u64,
}

/// From the profiled process, which has other physical pages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PadCounts {
    pub pad: u64,
    /// Of the requests that reach L2, if enough do.
    pub miss_rate: Option<f64>,
    /// Of the requests of one step. Absent where the profiler gives no channels.
    pub busiest_share: Option<f64>,
    /// How many the profiler reported.
    pub channels: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// The least power of two whose multiples were all slow.
    pub multiple_of: u64,
    pub pad: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccessRule {
    pub access: Walk,
    /// Measured and null where no pitch is slow.
    #[serde(flatten)]
    pub rule: Answer<Rule>,
}

//! What each operation does to a line of L2.

use serde::{Deserialize, Serialize};

use super::{Answer, Level};
use crate::cache::{Class, Policy};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operators {
    pub operators: Vec<Operator>,
    /// Lines of one set that can be kept through any number of new ones.
    pub protected_ways: Answer<u32>,
    /// With `policy`, what the classes rest on. Both are those of `l2` loads.
    pub ways: Answer<u32>,
    pub policy: Answer<Vec<Policy>>,
    /// Absent where no store was asked for, and in runs of earlier releases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writes: Option<Writes>,
}

/// What a plain store does. On a mirrored L2, that is to a near line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Writes {
    /// Whether one that misses takes a way.
    pub allocates: Answer<bool>,
    /// The bytes that it must write before a load of them hits; 0 if it fetches the line.
    pub sector: Answer<u64>,
    pub policy: Answer<WritePolicy>,
    /// The lines of a set that may be dirty at once.
    pub dirty_ways: Answer<u32>,
    /// Whether one more was seen to evict a line. A cap that does not writes it back and keeps it.
    pub cap_evicts: bool,
    /// What rings of stores over 1, 2 and more lines of a set write to memory, as shares of what one
    /// that overflows the set does. Empty unless a profiler counted that.
    pub counted: Vec<f64>,
}

impl Writes {
    pub fn inconclusive(reason: &str) -> Self {
        Self {
            allocates: Answer::inconclusive(reason),
            sector: Answer::inconclusive(reason),
            policy: Answer::inconclusive(reason),
            dirty_ways: Answer::inconclusive(reason),
            cap_evicts: false,
            counted: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WritePolicy {
    /// Memory is written when the line leaves.
    #[default]
    #[serde(alias = "Back", alias = "BACK")]
    Back,
    /// Memory is written with each store.
    #[serde(alias = "Through", alias = "THROUGH")]
    Through,
}

/// On a mirrored L2, whether a line's home is the group of the compute unit that was timed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Distance {
    Near,
    Far,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operator {
    pub op: String,
    /// For a line that the same load has just read. Absent for what is no load, or if it is unclear.
    pub served_by: Option<Level>,
    /// The median time of that load, with the timer's cost.
    pub latency: Option<f64>,
    /// The classes that the sequences could not tell apart.
    pub on_miss: Answer<Vec<Class>>,
    pub on_hit: Answer<Vec<Class>>,
    /// Where lines differ, the least.
    pub outlives: Outlives,
    /// Each way in which lines behaved. Empty if some line did not repeat itself.
    pub behaviours: Vec<Behaviour>,
}

/// New lines of the set. Absent for a line that is not in the cache, or is never evicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outlives {
    pub after_miss: Option<u32>,
    pub after_hit: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Behaviour {
    /// Of the lines that were tried.
    pub share: f64,
    /// Which lines those are, on a mirrored L2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Distance>,
    /// Empty if the policy is not known.
    pub on_miss: Vec<Class>,
    pub on_hit: Vec<Class>,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Counts {
    pub after_miss: Survival,
    /// Whether a miss pushes another line out, even if no load can then hit its own.
    pub takes_a_way: bool,
    pub after_hit: Survival,
}

/// How a line fares as new lines enter its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Survival {
    /// A load straight afterwards misses.
    Absent,
    Outlives(u32),
    /// It outlives four times the ways.
    Kept,
}

impl Survival {
    pub fn lines(self) -> Option<u32> {
        match self {
            Self::Outlives(lines) => Some(lines),
            Self::Absent | Self::Kept => None,
        }
    }
}

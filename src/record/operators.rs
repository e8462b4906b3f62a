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

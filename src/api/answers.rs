//! What is said of a cache, and what is found out about it.

use super::Policy;
use crate::record::{self, Probe};

/// A cache as its driver and setclash's table describe it. Nothing here is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// Bytes in all.
    pub size: u64,
    /// Bytes in a line.
    pub line: u64,
    /// Lines in a set.
    pub ways: u32,
    /// Also called channels or slices.
    pub banks: u32,
    /// Consecutive bytes that go to one bank.
    pub interleave: u64,
}

/// A value that fresh measurements confirmed, or the reason that there is none.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer<T> {
    value: Option<T>,
    reason: String,
}

impl<T> Answer<T> {
    /// The value, unless the measurements were inconclusive.
    pub fn measured(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// The evidence in a sentence, or why there is none.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    pub(super) fn of<U>(answer: &record::Answer<U>, convert: impl FnOnce(&U) -> T) -> Self {
        let value = answer.known();
        Self { value: value.map(convert), reason: answer.reason.clone() }
    }
}

impl<T: Clone> Answer<T> {
    fn of_l2(answer: Option<&record::Answer<T>>) -> Self {
        let absent = || Self { value: None, reason: "only a GPU's L2 has groups".to_owned() };
        answer.map_or_else(absent, |answer| Self::of(answer, Clone::clone))
    }
}

/// What `setclash probe` answers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Structure {
    /// Lines in a set.
    pub ways: Answer<u32>,
    /// Bytes that share a tag.
    pub line: Answer<u64>,
    /// The sets that the buffer reaches, over all banks.
    pub sets: Answer<u64>,
    /// Also called channels or slices.
    pub banks: Answer<u32>,
    /// The policies that no sequence could tell apart.
    pub policy: Answer<Vec<Policy>>,
    /// Two lines of one 2 MiB page (for L1, of twice its size) share a set exactly when their parities agree under every mask.
    pub xor_masks: Answer<Vec<u64>>,
    /// The compute units that share an L2, counted over all dies.
    pub groups: Answer<Vec<Vec<u32>>>,
    /// Whether a line has a home in one group, from which the others fetch a copy.
    pub mirrored: Answer<bool>,
}

impl Structure {
    pub(super) fn of(probe: &Probe) -> Self {
        Self {
            ways: Answer::of(&probe.ways, Clone::clone),
            line: Answer::of(&probe.line, Clone::clone),
            sets: Answer::of(&probe.sets, Clone::clone),
            banks: Answer::of(&probe.banks, Clone::clone),
            policy: Answer::of(&probe.policy, |all| all.iter().copied().map(Policy).collect()),
            xor_masks: Answer::of(&probe.mapping, |mapping| mapping.masks.clone()),
            groups: Answer::of_l2(probe.groups.as_ref()),
            mirrored: Answer::of_l2(probe.mirrored.as_ref()),
        }
    }
}

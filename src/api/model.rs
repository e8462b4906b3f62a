//! Replacement policies, with no device.

use std::fmt;
use std::str::FromStr;

use super::Outcome;
use crate::error::{Error, Result};
use crate::instrument::sequences;
use crate::pattern::Sequence;
use crate::{cache, limits};

/// A replacement policy, parsed from a name such as `lru`, `fifo`, `tree-plru` or `rrip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy(pub(super) cache::Policy);

impl Policy {
    /// Every policy that has a model.
    pub fn all() -> impl Iterator<Item = Self> {
        cache::Policy::ALL.into_iter().map(Self)
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.parse().map(Self)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}

/// One set under a policy, which predicts what [`ConflictSet::run`](super::ConflictSet::run) measures.
///
/// ```
/// use setclash::{Model, Outcome};
///
/// let last = |policy: &str| Model::new(policy.parse()?, 2)?.predict("A B A C A").map(|all| all[4]);
/// assert_eq!([last("lru")?, last("fifo")?], [Outcome::Hit, Outcome::Miss]);
/// # Ok::<(), setclash::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Model {
    policy: Policy,
    ways: u32,
    is_full: bool,
    seed: u64,
}

impl Model {
    /// A set that is full of other lines, as a device's is when a sequence starts.
    pub fn new(policy: Policy, ways: u32) -> Result<Self> {
        if !(1..=limits::WAYS).contains(&ways) {
            return Err(Error::input(format!(
                "{ways} ways are out of range; give 1 to the limit of {}",
                limits::WAYS
            )));
        }
        policy.0.check_ways(ways)?;
        Ok(Self { policy, ways, is_full: true, seed: 0 })
    }

    /// The same set with no line in it.
    pub fn emptied(self) -> Self {
        Self { is_full: false, ..self }
    }

    /// Another draw, for a policy that is randomised.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The outcome of each access of a sequence in the notation of `setclash seq`.
    pub fn predict(&self, sequence: &str) -> Result<Vec<Outcome>> {
        let Self { policy, ways, is_full, seed } = *self;
        let outcomes =
            sequences::predict(&Sequence::parse(sequence)?, ways, policy.0, is_full, seed);
        Ok(Outcome::of_all(&outcomes))
    }
}

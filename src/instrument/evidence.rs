//! What was seen. Each of these types can say that it does not know.

use serde::{Deserialize, Serialize};

use super::stats::{self, RISK};
use crate::record::Level;

/// What served one load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// A cache in front of the one under test.
    Nearer,
    Hit,
    Miss,
    Unclear,
}

impl Lookup {
    pub fn missed(self) -> TestResult {
        match self {
            Self::Miss => TestResult::Yes,
            Self::Nearer | Self::Hit => TestResult::No,
            Self::Unclear => TestResult::Unknown,
        }
    }
}

/// The result of a yes-or-no test.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestResult {
    Yes,
    No,
    Unknown,
}

impl TestResult {
    pub fn is_yes(self) -> bool {
        self == Self::Yes
    }

    pub fn is_no(self) -> bool {
        self == Self::No
    }

    pub fn known(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self.is_yes())
    }
}

/// Loads, counted by what served them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub nearer: u64,
    pub hits: u64,
    pub misses: u64,
    pub unclear: u64,
}

impl Tally {
    pub fn of(loads: &[Lookup]) -> Self {
        let count = |wanted| loads.iter().filter(|&&seen| seen == wanted).count() as u64;
        Self {
            nearer: count(Lookup::Nearer),
            hits: count(Lookup::Hit),
            misses: count(Lookup::Miss),
            unclear: count(Lookup::Unclear),
        }
    }

    pub fn clear(&self) -> u64 {
        self.nearer + self.hits + self.misses
    }

    pub fn unclear_rate(&self) -> f64 {
        self.unclear as f64 / (self.clear() + self.unclear).max(1) as f64
    }

    /// Among the clear loads, if they are the most.
    pub fn miss_rate(&self) -> Option<f64> {
        (self.clear() > self.unclear).then(|| self.misses as f64 / self.clear() as f64)
    }

    pub fn miss_interval(&self) -> (f64, f64) {
        stats::share_interval(self.misses, self.clear(), RISK)
    }

    /// Whether the misses are more than loads that miss at `rate` would give by chance.
    pub fn misses_more_than(&self, rate: f64) -> bool {
        stats::chance_of_at_least(self.misses, self.clear(), rate) < RISK
    }

    /// What served the most loads, unless the most are unclear.
    pub fn served_by(&self) -> Option<Level> {
        let counts =
            [(self.misses, Level::Memory), (self.nearer, Level::L1), (self.hits, Level::L2)];
        self.miss_rate().and(counts.into_iter().max_by_key(|count| count.0)).map(|count| count.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unclear_loads_are_no_hits_and_leave_no_rate_where_they_dominate() {
        let tally = Tally::of(&[Lookup::Miss, Lookup::Unclear, Lookup::Miss, Lookup::Hit]);
        assert_eq!((tally.miss_rate(), tally.unclear_rate()), (Some(2.0 / 3.0), 0.25));
        for loads in [&[][..], &[Lookup::Unclear], &[Lookup::Hit, Lookup::Unclear]] {
            let tally = Tally::of(loads);
            assert_eq!((tally.miss_rate(), tally.served_by()), (None, None));
        }
    }
}

//! What one lane does with lines: rings, timed as a whole, and traces, timed load by load.

use std::str::FromStr;

use super::{Line, Session, clock};
use crate::error::{Error, Result};
use crate::instrument::sequences;
use crate::pattern::{self, OperationName, Variant};
use crate::{limits, record};

/// Both laps, with a refill for each timed load, fit the kernel's table.
const TRACE_ACCESSES: usize = 1024;

/// Lines that one lane loads in a given order, over and over.
#[derive(Clone, Debug)]
pub struct Ring<'s> {
    session: &'s Session,
    ring: pattern::Ring,
    variant: Variant,
}

impl<'s> Ring<'s> {
    /// Up to 4,096 lines, in this order; one may come several times. `variant` is `plain`, `l2`, or
    /// bits such as `glc+slc`.
    pub fn new(lines: impl IntoIterator<Item = Line<'s>>, variant: &str) -> Result<Self> {
        let (session, offsets) = Line::gather(lines, limits::RING_LINES as usize)?;
        Ok(Self {
            session,
            ring: pattern::Ring::ordered(offsets),
            variant: session.variant(variant)?,
        })
    }

    /// The device's time for `loads` loads in the steady state, as `Bencher::iter_custom` wants it
    /// under [`Session::clock`].
    pub fn time(&self, loads: u64) -> Result<f64> {
        let sample = clock::loads_for(loads);
        let each =
            self.session.on_device(|oracle| oracle.sample(&self.ring, self.variant, sample))?;
        Ok(clock::total(each, loads))
    }

    /// The share of its loads that miss L2, each timed singly. Absent if too few were clear.
    pub fn miss_rate(&self) -> Result<Option<f64>> {
        Ok(self.session.on_gpu(|oracle| oracle.examine(&self.ring, self.variant))?.miss_rate())
    }
}

/// A load, store, atomic, prefetch or discard with its cache bits, parsed from a name such as `l2`,
/// `glc+slc`, `store` or `atomic+glc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation(OperationName);

impl FromStr for Operation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.parse().map(Self)
    }
}

/// What became of one access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// L2 had the line.
    Hit,
    /// It had not.
    Miss,
    /// The timings disagree, or L1 served the load, so that L2 never saw it.
    Unclear,
    /// Only a load can be timed.
    NoLoad,
}

impl Outcome {
    pub(super) fn of_all(outcomes: &[record::Outcome]) -> Vec<Self> {
        let own = |outcome: &record::Outcome| match outcome {
            record::Outcome::Hit => Self::Hit,
            record::Outcome::Miss => Self::Miss,
            record::Outcome::Unclear => Self::Unclear,
            record::Outcome::NoLoad => Self::NoLoad,
        };
        outcomes.iter().map(own).collect()
    }
}

/// Accesses to any lines, each with an operation of its own.
#[derive(Clone, Debug)]
pub struct Trace<'s> {
    session: &'s Session,
    accesses: Vec<(u64, pattern::Operation)>,
}

impl<'s> Trace<'s> {
    /// Up to 1,024 accesses. An operation that the device lacks is refused.
    pub fn new(accesses: impl IntoIterator<Item = (Line<'s>, Operation)>) -> Result<Self> {
        let (lines, names): (Vec<_>, Vec<_>) =
            accesses.into_iter().take(TRACE_ACCESSES + 1).unzip();
        let (session, offsets) = Line::gather(lines, TRACE_ACCESSES)?;
        let target = session.on_gpu(|oracle| Ok(oracle.target()))?;
        let access = |(offset, Operation(name))| Ok((offset, name.on(target)?));
        Ok(Self {
            session,
            accesses: offsets.into_iter().zip(names).map(access).collect::<Result<_>>()?,
        })
    }

    /// The outcome of each access in the second of two laps, as seven dispatches agree on it.
    ///
    /// Where the trace spans more pages than a TLB surely holds, another line of the page is loaded
    /// before each timed one. To start from a known state, use [`ConflictSet::run`](super::ConflictSet::run).
    pub fn run(&self) -> Result<Vec<Outcome>> {
        let observed =
            self.session.on_gpu(|oracle| sequences::second_lap(oracle, &self.accesses))?;
        Ok(Outcome::of_all(&observed.outcomes))
    }
}

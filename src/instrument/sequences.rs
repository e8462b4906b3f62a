//! Sequences in one set: predicted under a policy, run on a device, or both.

use serde::{Deserialize, Serialize};

use super::Search;
use super::evidence::Lookup;
use super::oracle::{Oracle, Tlb};
use crate::cache::{Geometry, OneSet, Policy};
use crate::error::{Error, Result};
use crate::pattern::{
    self, Access, GRANULE, Kind, LeadIn, Operation, Program, Reset, Sequence, Variant,
};
use crate::record::{FoundSet, Outcome};

/// A modelled set in the state that the reset prefix leaves, having been full of other lines.
/// The prefix uses the lines below [`pattern::reset_lines`]; `history` picks the state before it.
pub fn reset_set(ways: u32, policy: Policy, history: u64) -> OneSet {
    use rand::{Rng, SeedableRng};
    const FOREIGN: usize = 1 << 30;
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(history);
    let mut set = OneSet::new(ways, policy, history);
    set.run((0..ways as usize).map(|line| FOREIGN + line));
    set.run(
        (0..history.min(1) as u32 * 4 * ways)
            .map(|_| FOREIGN + random.random_range(0..2 * ways as usize)),
    );
    set.run(Reset::Full.prefix(ways));
    set
}

/// The outcome of each access, from an empty set or from the one that the reset prefix leaves.
/// Every operation but a discard is taken for an ordinary access.
pub fn predict(
    sequence: &Sequence,
    ways: u32,
    policy: Policy,
    full: bool,
    seed: u64,
) -> Vec<Outcome> {
    let history = if policy.is_deterministic() { 0 } else { seed };
    let mut set =
        if full { reset_set(ways, policy, history) } else { OneSet::new(ways, policy, seed) };
    let outcomes = sequence.accesses().map(|access| {
        let treatment = access.kind().usual_treatment();
        match set.treat(pattern::reset_lines(ways) + access.line, treatment) {
            _ if access.kind() != Kind::Load => Outcome::NoLoad,
            true => Outcome::Hit,
            false => Outcome::Miss,
        }
    });
    outcomes.collect()
}

/// The reset prefix as offsets of `set`.
pub fn prefix(set: &FoundSet, reset: Reset) -> Vec<u64> {
    reset.prefix(set.ways).into_iter().map(|line| set.offsets[line]).collect()
}

/// The reset prefix, for a mixed program.
pub fn lead_in(oracle: &Oracle, set: &FoundSet, reset: Reset) -> LeadIn {
    LeadIn {
        own: oracle.subject().variant,
        scratch: oracle.tlb.neighbour(set.offsets[0]),
        warm: prefix(set, reset),
    }
}

/// Grows `set` until it has lines for the reset prefix and `names` more.
pub fn make_room(search: &mut Search, set: &mut FoundSet, names: usize) -> Result<()> {
    let wanted = pattern::reset_lines(set.ways) + names;
    search.grow(set, wanted)?;
    if set.offsets.len() < wanted {
        let message = format!(
            "only {} of the {wanted} lines needed were found in one set; use fewer names, or give the cache's size with --size",
            set.offsets.len()
        );
        return Err(Error::inconclusive(message));
    }
    if search.oracle.subject().is_l1() {
        return Ok(());
    }
    // An operation is rehearsed on this neighbour, which it may protect in L2 for good.
    for _ in 0..Tlb::CHOICES {
        let scratch = search.oracle.tlb.neighbour(set.offsets[0]);
        if !search.overflows(&[&set.offsets[..set.ways as usize], &[scratch]].concat())?.is_yes() {
            return Ok(());
        }
        search.oracle.tlb.change_neighbour();
    }
    let message = "every line that was tried near the set's first lies in the set too, so none is left to rehearse on";
    Err(Error::inconclusive(message))
}

/// Where the lines of sequences come from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Lines {
    Found,
    /// So far apart, or else in one set of the textbook mapping, for a cache of so many ways.
    Computed {
        stride: Option<u64>,
        ways: u32,
    },
}

impl Lines {
    /// The offsets for the reset prefix and `names` more, unless they have to be found.
    pub fn computed(self, geometry: &Geometry, names: usize) -> Result<Option<FoundSet>> {
        let Self::Computed { stride, ways } = self else { return Ok(None) };
        let count = (pattern::reset_lines(ways) + names) as u32;
        let offsets = match stride {
            Some(stride) => (0..count.into()).map(|line: u64| line * stride).collect(),
            None => geometry.colliding(0, 0, count)?,
        };
        Ok(Some(FoundSet { ways, offsets, tests: 0, attempts: 0, seconds: None }))
    }
}

/// Sequences to run in one set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub all: Vec<Sequence>,
    /// Of the loads that name no operation.
    pub variant: Variant,
    pub lines: Lines,
}

/// What a device did with one sequence.
pub struct Observed {
    pub outcomes: Vec<Outcome>,
    /// Loads that L1 served. L2 never saw them, so their outcome is unclear.
    pub served_by_l1: usize,
}

impl Batch {
    /// The most names in one sequence.
    pub fn names(&self) -> usize {
        self.all.iter().map(|sequence| sequence.names.len()).max().unwrap_or(0)
    }

    pub fn set(&self, oracle: &mut Oracle) -> Result<FoundSet> {
        if let Some(set) = self.lines.computed(&oracle.subject().geometry, self.names())? {
            return Ok(set);
        }
        let search = &mut Search::new(oracle);
        let mut set = search.find_set(|_| 0)?;
        make_room(search, &mut set, self.names())?;
        Ok(set)
    }

    /// On lines of `set` that the reset prefix leaves alone.
    pub(super) fn accesses(
        &self,
        oracle: &Oracle,
        set: &FoundSet,
        sequence: &Sequence,
    ) -> Result<Vec<Access>> {
        let lines = &set.offsets[pattern::reset_lines(set.ways)..];
        sequence
            .on(oracle.target(), oracle.subject().geometry.line, self.variant, |line| lines[line])
    }

    /// Whether the trace kernel can run them. It needs no more than the oldest cards have.
    pub(super) fn are_alike(&self, accesses: &[Access]) -> bool {
        let is_plain = |access: &Access| {
            access.operation == Operation::load(self.variant)
                && access.offset.is_multiple_of(GRANULE)
        };
        accesses.iter().all(is_plain) && !self.variant.protects()
    }

    /// Runs the sequence several times, each after the reset prefix.
    pub fn run(
        &self,
        oracle: &mut Oracle,
        set: &FoundSet,
        sequence: &Sequence,
    ) -> Result<Observed> {
        let (accesses, own) = (self.accesses(oracle, set, sequence)?, oracle.subject().variant);
        let seen = if self.are_alike(&accesses) {
            let timed = accesses.iter().map(|access| access.offset).collect();
            oracle.observe_repeatedly(
                &Program::trace(prefix(set, Reset::Full), timed),
                self.variant,
            )?
        } else {
            oracle.observe_repeatedly(
                &Program::mixed(lead_in(oracle, set, Reset::Full), &accesses),
                own,
            )?
        };
        Ok(Observed::of(seen, sequence.accesses().map(|access| access.kind())))
    }

    /// Grows `set` until it has lines for every sequence.
    pub fn make_room(&self, oracle: &mut Oracle, set: &mut FoundSet) -> Result<()> {
        make_room(&mut Search::new(oracle), set, self.names())
    }
}

impl Observed {
    /// `seen` has an item for each load among `kinds`.
    fn of(seen: Vec<Lookup>, kinds: impl Iterator<Item = Kind>) -> Self {
        let served_by_l1 = seen.iter().filter(|&&seen| seen == Lookup::Nearer).count();
        let mut loads = seen.into_iter();
        let outcomes = kinds.map(|kind| match (kind == Kind::Load).then(|| loads.next()) {
            None => Outcome::NoLoad,
            Some(Some(Lookup::Hit)) => Outcome::Hit,
            Some(Some(Lookup::Miss)) => Outcome::Miss,
            Some(_) => Outcome::Unclear,
        });
        Self { outcomes: outcomes.collect(), served_by_l1 }
    }
}

/// Accesses to any lines, at least one. No prefix can reset all their sets, so they run twice, and
/// the second lap is timed.
pub fn second_lap(oracle: &mut Oracle, accesses: &[(u64, Operation)]) -> Result<Observed> {
    let lap = |access: fn(u64, Operation) -> Access| {
        accesses.iter().map(move |&(offset, operation)| access(offset, operation))
    };
    let (own, scratch) = (oracle.subject().variant, oracle.tlb.neighbour(accesses[0].0));
    let laps = Vec::from_iter(lap(Access::untimed).chain(lap(Access::watched)));
    let program = Program::mixed(LeadIn { own, scratch, warm: Vec::new() }, &laps);
    let seen = oracle.observe_repeatedly(&program, own)?;
    Ok(Observed::of(seen, accesses.iter().map(|access| access.1.kind)))
}

/// Whether one line more than the ways is seen to fit, so that computed lines are not of one set.
pub fn refutes(oracle: &mut Oracle, set: &FoundSet) -> Result<bool> {
    Ok(Search::new(oracle).overflows(&set.offsets[..=set.ways as usize])?.is_no())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reset_prefix_erases_a_sets_history() {
        let policies = Policy::ALL.into_iter().filter(|policy| policy.can_be_reset());
        for (policy, ways) in
            policies.flat_map(|policy| [4, 8, 12, 16, 32].map(|ways| (policy, ways)))
        {
            if policy.check_ways(ways).is_ok() {
                let lines = (0..400).map(|step| 1000 + step * step / 7 % (ways as usize + 3));
                let outcomes = |history| reset_set(ways, policy, history).run(lines.clone());
                assert!(
                    (1..10).all(|history| outcomes(history) == outcomes(0)),
                    "{policy}, {ways} ways"
                );
            }
        }
    }
}

//! Sequences in one set: predicted under a policy, run on a device, or both.

use super::Search;
use super::evidence::Seen;
use crate::cache::{OneSet, Policy};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::Variant;
use crate::pattern::{self, Program, Sequence};
use crate::record::{FoundSet, Outcome, SequenceResult};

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
    set.run(pattern::reset_prefix(ways));
    set
}

/// The outcome of each access, from an empty set or from the one that the reset prefix leaves.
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
    let hits = set.run(sequence.accesses.iter().map(|line| pattern::reset_lines(ways) + line));
    hits.into_iter().map(|hit| if hit { Outcome::Hit } else { Outcome::Miss }).collect()
}

/// `outcomes` are the measured ones if there are any, and then `predicted` stands beside them.
pub fn result(
    sequence: &Sequence,
    outcomes: &[Outcome],
    policy: Option<Policy>,
    predicted: Option<&[Outcome]>,
) -> SequenceResult {
    let letters = |outcomes: &[Outcome]| outcomes.iter().map(Outcome::to_string).collect();
    let count = |wanted| {
        outcomes
            .iter()
            .zip(&sequence.counted)
            .filter(|&(&outcome, &counted)| counted && outcome == wanted)
            .count()
    };
    let differs = |&place: &usize| {
        predicted.is_some_and(|predicted| {
            ![Outcome::Unclear, predicted[place]].contains(&outcomes[place])
        })
    };
    let note = if sequence.names.len() == sequence.accesses.len() {
        Some("no line is loaded twice, so nothing can hit; repeat a name to see a hit".to_owned())
    } else {
        policy.filter(|policy| !policy.is_deterministic()).map(|policy| {
            format!("{policy} is randomised, so the prediction is one draw; --seed fixes it")
        })
    };
    SequenceResult {
        accesses: sequence.tokens().collect(),
        hits: count(Outcome::Hit),
        misses: count(Outcome::Miss),
        outcomes: letters(outcomes),
        policy,
        predicted: predicted.map(letters),
        differences: (0..outcomes.len()).filter(differs).collect(),
        counted_hits: None,
        expected_hits: sequence.expected_hits,
        note,
    }
}

/// The reset prefix in `set`, and then its `lines`, timed.
pub(super) fn after_reset(set: &FoundSet, lines: impl IntoIterator<Item = usize>) -> Program {
    let prefix = pattern::reset_prefix(set.ways).into_iter().map(|line| set.offsets[line]);
    Program::trace(prefix.collect(), lines.into_iter().map(|line| set.offsets[line]).collect())
}

/// A sequence's accesses, on lines of `set` that the reset prefix leaves alone.
pub(super) fn program(set: &FoundSet, accesses: &[usize]) -> Program {
    after_reset(set, accesses.iter().map(|line| pattern::reset_lines(set.ways) + line))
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
        return Err(Error::new(ErrorKind::Inconclusive, message));
    }
    Ok(())
}

/// Runs the sequence several times, each after the reset prefix.
pub fn run(
    search: &mut Search,
    set: &FoundSet,
    sequence: &Sequence,
    variant: Variant,
) -> Result<Vec<Outcome>> {
    let outcome = |seen| match seen {
        Seen::Nearer | Seen::Hit => Outcome::Hit,
        Seen::Miss => Outcome::Miss,
        Seen::Unclear => Outcome::Unclear,
    };
    let seen = search.oracle.observe_repeatedly(&program(set, &sequence.accesses), variant)?;
    Ok(seen.into_iter().map(outcome).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reset_prefix_erases_a_sets_history() {
        let policies = [
            Policy::Lru,
            Policy::Fifo,
            Policy::TreePlru,
            Policy::BitPlru,
            Policy::Nru,
            Policy::Rrip,
            Policy::SecondChance,
        ];
        for (policy, ways) in
            policies.into_iter().flat_map(|policy| [4, 8, 12, 16, 32].map(|ways| (policy, ways)))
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

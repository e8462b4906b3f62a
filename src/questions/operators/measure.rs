//! What each operation does to a line of L2, beside what an `l2` load does.

use super::classes::{Model, When};
use super::trial::{OnDevice, Stage, Trial};
use super::{counts, protection, trial};
use crate::cache::Treatment;
use crate::error::{Result, or_reason};
use crate::instrument::oracle::Oracle;
use crate::instrument::{AnyOracle, Search, sequences};
use crate::pattern::{self, Operation};
use crate::questions::probe::measure::{self as probe, Property};
use crate::record::{Answer, Counts, FoundSet, Operator, Operators, Outlives, Survival};

/// Lines tried in each set. With three sets, a kind that half of all lines are of is missed once in 4,096 runs.
const LINES_A_SET: usize = 4;

/// The lines of one set that the experiment takes.
pub fn lines_needed(ways: u32) -> u32 {
    (pattern::reset_lines(ways) + trial::lines_needed(ways)) as u32
}

/// Returns the sets that it used as well.
pub fn run(any: &mut AnyOracle, operations: &[Operation]) -> Result<(Operators, Vec<FoundSet>)> {
    let asked = [Property::Ways, Property::Policy];
    let mut probe = probe::blank(any.subject().geometry, &asked);
    let mut sets = probe::run(any, &asked, &mut probe)?;
    let oracle = any.gpu()?;
    let model = match probe.ways.known() {
        None => Err(format!("needs the ways, which are inconclusive: {}", probe.ways.reason)),
        Some(&ways) => {
            let search = &mut Search::new(oracle);
            let grown = sets
                .iter_mut()
                .try_for_each(|set| sequences::make_room(search, set, trial::lines_needed(ways)));
            let policies =
                probe.policy.known().filter(|all| all.iter().all(|policy| policy.can_be_reset()));
            let model = Model::new(ways, policies.cloned().unwrap_or_default())?;
            or_reason(grown)?.map(|()| model)
        }
    };
    let model = match model {
        Ok(model) if !is_as_modelled(oracle, &sets, &model)? => {
            Err("`l2` loads do not behave on every line as their own policy says, so the sets are disturbed; run again".to_owned())
        }
        other => other,
    };
    let mut operators = Vec::new();
    for &operation in operations {
        operators.push(examine(oracle, operation, &sets, &model)?);
    }
    let protected_ways = match &model {
        Ok(model) => protection::protected_ways(oracle, operations, &operators, &sets, model)?,
        Err(reason) => Answer::inconclusive(reason),
    };
    Ok((Operators { operators, protected_ways, ways: probe.ways, policy: probe.policy }, sets))
}

fn lines(sets: &[FoundSet]) -> impl Iterator<Item = (&FoundSet, usize)> {
    sets.iter().flat_map(|set| (0..LINES_A_SET).map(move |line| (set, line)))
}

/// The control: on each line, the trials must find an ordinary load to be ordinary.
fn is_as_modelled(oracle: &mut Oracle, sets: &[FoundSet], model: &Model) -> Result<bool> {
    let Some(&policy) = model.policies.first() else { return Ok(true) };
    let (operation, modelled) =
        (Operation::load(oracle.subject().variant), &mut model.stage(policy, Treatment::NORMAL, 1));
    let (counts, staying) =
        (counts::measure(modelled, None)?, modelled.hits(Trial::Displacing(false))?);
    for (set, line) in lines(sets) {
        let stage = &mut OnDevice { oracle, set, line, operation };
        if counts::measure(stage, counts)? != counts
            || counts::steady_hits(stage, Trial::Displacing(false))? != staying
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn examine(
    oracle: &mut Oracle,
    operation: Operation,
    sets: &[FoundSet],
    model: &Result<Model, String>,
) -> Result<Operator> {
    let (latency, served_by) =
        operation.is_load().then(|| oracle.reload(operation)).transpose()?.unzip();
    let open = |reason: &str| Operator {
        op: operation.to_string(),
        served_by: served_by.flatten(),
        latency,
        on_miss: Answer::inconclusive(reason),
        on_hit: Answer::inconclusive(reason),
        outlives: Outlives::default(),
        behaviours: Vec::new(),
    };
    let model = match model {
        Ok(model) => model,
        Err(reason) => return Ok(open(reason)),
    };
    if !(OnDevice { oracle, set: &sets[0], line: 0, operation }).reaches_l2()? {
        return Ok(open(
            "L1 serves it even after an invalidation, so it cannot be made to reach L2",
        ));
    }
    let mut lines: Vec<Counts> = Vec::new();
    for (set, line) in self::lines(sets) {
        match counts::measure(
            &mut OnDevice { oracle, set, line, operation },
            lines.last().copied(),
        )? {
            Some(counts) => lines.push(counts),
            None => {
                return Ok(open(
                    "the counts did not repeat, so the behaviour is randomised or the timings are unclear",
                ));
            }
        }
    }
    let least = |of: fn(&Counts) -> Survival| lines.iter().map(of).min()?.lines();
    Ok(Operator {
        on_miss: model.answer(operation, &lines, When::Miss),
        on_hit: model.answer(operation, &lines, When::Hit),
        outlives: Outlives {
            after_miss: least(|counts| counts.after_miss),
            after_hit: least(|counts| counts.after_hit),
        },
        behaviours: model.behaviours(&lines),
        ..open("")
    })
}

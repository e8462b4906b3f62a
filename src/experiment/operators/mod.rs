//! What each operation does to a line of L2, beside what an `l2` load does.

mod classes;
mod counts;
mod trial;

use super::oracle::Oracle;
use super::probe::{self, Question};
use super::{AnyOracle, Search, sequences};
use crate::cache::{Class, Treatment};
use crate::error::Result;
use crate::pattern::{self, Operation};
use crate::record::{Answer, Counts, FoundSet, Operator, Operators, Outlives};
use classes::{Model, When};
use trial::{OnDevice, Stage, Trial};

/// Lines tried in each set. With three sets, a kind that half of all lines are of is missed once in 4,096 runs.
const LINES_A_SET: usize = 4;

/// The lines of one set that the experiment takes.
pub fn lines_needed(ways: u32) -> u32 {
    (pattern::reset_lines(ways) + trial::lines_needed(ways)) as u32
}

/// Returns the sets that it used as well.
pub fn run(any: &mut AnyOracle, operations: &[Operation]) -> Result<(Operators, Vec<FoundSet>)> {
    let (probe, mut sets) = probe::run(any, &[Question::Ways, Question::Policy])?;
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
            probe::or_reason(grown)?.map(|()| model)
        }
    };
    let mut operators = Vec::new();
    for &operation in operations {
        operators.push(examine(oracle, operation, &sets, &model)?);
    }
    let protected_ways = match &model {
        Ok(model) => protected_ways(oracle, operations, &operators, &sets, model)?,
        Err(reason) => Answer::inconclusive(reason),
    };
    Ok((Operators { operators, protected_ways, ways: probe.ways, policy: probe.policy }, sets))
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
    let mut lines: Vec<Counts> = Vec::new();
    for (set, line) in sets.iter().flat_map(|set| (0..LINES_A_SET).map(move |line| (set, line))) {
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
    Ok(Operator {
        on_miss: model.answer(operation, &lines, When::Miss),
        on_hit: model.answer(operation, &lines, When::Hit),
        outlives: Outlives {
            after_miss: lines
                .iter()
                .map(|counts| counts.after_miss)
                .min()
                .and_then(|least| least.lines()),
            after_hit: lines
                .iter()
                .map(|counts| counts.after_hit)
                .min()
                .and_then(|least| least.lines()),
        },
        behaviours: model.behaviours(&lines),
        ..open("")
    })
}

/// Marks more and more lines, and finds the one limit under which the model keeps as many.
fn protected_ways(
    oracle: &mut Oracle,
    operations: &[Operation],
    operators: &[Operator],
    sets: &[FoundSet],
    model: &Model,
) -> Result<Answer<u32>> {
    let only = |answer: &Answer<Vec<Class>>| {
        answer.known().filter(|classes| classes.len() == 1).map(|classes| classes[0])
    };
    // The trial treats each line twice, which must leave it marked.
    let marking = operations.iter().zip(operators).find_map(|(&operation, operator)| {
        let treatment =
            Treatment { on_miss: only(&operator.on_miss)?, on_hit: operator.on_hit.known()?[0] };
        let marks = match treatment {
            Treatment { on_miss: Class::NoAllocate | Class::Other, .. } => false,
            Treatment { on_hit: Class::EvictLast, .. } => true,
            Treatment { on_miss, on_hit } => {
                on_miss == Class::EvictLast && matches!(on_hit, Class::Normal | Class::Unchanged)
            }
        };
        marks.then_some((operation, treatment))
    });
    let Some((operation, treatment)) = marking else {
        return Ok(Answer::inconclusive(
            "no operation that was tried is seen to bring a line in and protect it",
        ));
    };
    let trials = || (1..=model.ways).map(Trial::Protecting);
    let mut kept = Vec::new();
    for set in sets {
        let stage = &mut OnDevice { oracle, set, line: 0, operation };
        kept.push(
            trials().map(|trial| counts::steady_hits(stage, trial)).collect::<Result<Vec<_>>>()?,
        );
    }
    let mut fitting = Vec::new();
    for limit in 1..model.ways {
        for &policy in &model.policies {
            let stage = &mut model.stage(policy, treatment, limit);
            let expected = trials().map(|trial| stage.hits(trial)).collect::<Result<Vec<_>>>()?;
            fitting.extend(kept.iter().all(|kept| *kept == expected).then_some(limit));
        }
    }
    fitting.dedup();
    let seen = Vec::from_iter(
        kept[0].iter().map(|kept| kept.map_or("?".to_owned(), |kept| kept.to_string())),
    )
    .join(" ");
    let seen = format!(
        "of 1 to {} lines marked by `{operation}`, so many outlive a flood: {seen}",
        model.ways
    );
    Ok(match fitting[..] {
        [limit] => Answer::measured(limit, format!("{seen}, in each of {} sets", sets.len())),
        _ => Answer::inconclusive(format!("no one limit explains all sets; in the first, {seen}")),
    })
}

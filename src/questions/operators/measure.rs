//! What each operation does to a line of L2, beside what an `l2` load does.

use super::classes::{Model, When};
use super::trial::{OnDevice, Stage, Trial};
use super::{counts, protection, trial};
use crate::cache::Treatment;
use crate::error::{Error, Result, or_reason};
use crate::instrument::groups::{self, homes};
use crate::instrument::oracle::Oracle;
use crate::instrument::{AnyOracle, Needs, Search, sequences, structure};
use crate::pattern::{self, Operation, Reset};
use crate::questions::probe::measure::{self as probe, Property};
use crate::questions::probe::sets_of_sheet;
use crate::record::{
    Answer, Config, Counts, Distance, FoundSet, Operator, Operators, Outlives, Probe, Run, Sharing,
    Survival, UNREACHED, Writes,
};

/// Lines tried in each set. With three sets, a kind that half of all lines are of is missed once in 4,096 runs.
const LINES_A_SET: usize = 4;

pub fn needs(config: &Config) -> Needs {
    let ways = config.geometry.ways;
    let found_lines = (pattern::reset_lines(ways) + trial::lines_needed(ways)) as u32;
    Needs { found_lines, ..Needs::least(config.geometry, config.memory) }
}

/// There it takes over the probe's sets, which may lie anywhere in the probe's buffer.
pub fn needs_in_sheet(config: &Config) -> Needs {
    needs(config).with(&crate::questions::probe::needs(config))
}

/// What the trials rest on.
pub struct Setting {
    probe: Probe,
    pub sets: Vec<FoundSet>,
    sharing: Result<Sharing, String>,
    /// The lines under test, or why the sets have too few.
    lines: Result<Vec<Tried>, String>,
}

#[derive(Clone, Copy)]
struct Tried {
    set: usize,
    /// Among the set's, after those of the reset prefix.
    line: usize,
    distance: Option<Distance>,
}

impl Setting {
    /// Measures what `run` does not know yet.
    pub fn of(any: &mut AnyOracle, run: &Run) -> Result<Self> {
        let mut sets = sets_of_sheet(run).to_vec();
        let is_whole = |probe: &&Probe| probe.line.known().and(probe.policy.known()).is_some();
        let probe = match run.probe.as_ref().filter(is_whole) {
            Some(probe) if !sets.is_empty() => probe.clone(),
            _ => {
                let asked = [Property::Ways, Property::Line, Property::Policy];
                let mut probe = probe::blank(any.subject().geometry, &asked);
                sets = probe::run(any, &asked, &mut probe)?;
                probe
            }
        };
        let oracle = any.gpu()?;
        let sharing = groups::sharing(oracle, run.sharing())?;
        let lines = match probe.ways.known() {
            None => Err(format!("{}: {}", structure::NEEDS_WAYS, probe.ways.reason)),
            Some(_) => or_reason(tried(oracle, &mut sets, sharing.as_ref().ok()))?,
        };
        Ok(Self { probe, sets, sharing, lines })
    }

    /// The line size and the groups, or why stores cannot be tried.
    pub fn for_stores(&self) -> Result<(u64, &Sharing), String> {
        self.lines.as_ref()?;
        let line = self.probe.line.known().ok_or(structure::NEEDS_LINE)?;
        Ok((*line, self.sharing.as_ref()?))
    }
}

/// Grows `sets` for the trials. On a mirrored L2, half the lines under test are near and half far.
fn tried(
    oracle: &mut Oracle,
    sets: &mut [FoundSet],
    sharing: Option<&Sharing>,
) -> Result<Vec<Tried>> {
    oracle.begin("growing the sets", 0);
    let mut tried = Vec::new();
    for (nth, set) in sets.iter_mut().enumerate() {
        let (names, first) = (trial::lines_needed(set.ways), pattern::reset_lines(set.ways));
        sequences::make_room(&mut Search::new(oracle), set, names)?;
        let Some(sharing) = sharing.filter(|sharing| sharing.is_mirrored) else {
            tried.extend((0..LINES_A_SET).map(|line| Tried { set: nth, line, distance: None }));
            continue;
        };
        let distances = homes::distances(oracle, sharing, &set.offsets[first..])?;
        for distance in [Distance::Near, Distance::Far].map(Some) {
            let lines = (0..distances.len()).filter(|&line| distances[line] == distance);
            tried.extend(lines.take(LINES_A_SET / 2).map(|line| Tried {
                set: nth,
                line,
                distance,
            }));
        }
    }
    let is_one_sided =
        tried.iter().all(|own| own.distance.is_some() && own.distance == tried[0].distance);
    match is_one_sided {
        true => Err(Error::inconclusive("the sets that were found lack near lines or far ones")),
        false => Ok(tried),
    }
}

pub fn run(oracle: &mut Oracle, setting: &Setting, operations: &[Operation]) -> Result<Operators> {
    oracle.begin("trying each operation", operations.len());
    let Setting { probe, sets, .. } = setting;
    let policies =
        probe.policy.known().filter(|all| all.iter().all(|policy| policy.can_be_reset()));
    let model = match &setting.lines {
        Ok(_) => Ok(Model::new(sets[0].ways, policies.cloned().unwrap_or_default())?),
        Err(reason) => Err(reason.clone()),
    };
    let mut reset = Reset::Full;
    let model = match model {
        Ok(model) if !model.policies.is_empty() && is_as_modelled(oracle, setting, &model, Reset::Brief)? => {
            reset = Reset::Brief;
            Ok(model)
        }
        Ok(model) if !is_as_modelled(oracle, setting, &model, Reset::Full)? => {
            Err("`l2` loads do not behave on every line as their own policy says, so the sets are disturbed; run again".to_owned())
        }
        other => other,
    };
    let mut operators = Vec::new();
    for &operation in operations {
        operators.push(examine(oracle, operation, setting, &model, reset)?);
        oracle.progress.advance(1);
    }
    oracle.begin("counting the protected ways", 0);
    let protected_ways = match &model {
        Ok(model) => {
            protection::protected_ways(oracle, operations, &operators, sets, model, reset)?
        }
        Err(reason) => Answer::inconclusive(reason),
    };
    let (ways, policy) = (probe.ways.clone(), probe.policy.clone());
    let writes = Some(Writes::inconclusive(UNREACHED));
    Ok(Operators { operators, protected_ways, ways, policy, writes })
}

/// The control: on each line, the trials must find an ordinary load to be ordinary.
fn is_as_modelled(
    oracle: &mut Oracle,
    setting: &Setting,
    model: &Model,
    reset: Reset,
) -> Result<bool> {
    let Some(&policy) = model.policies.first() else { return Ok(true) };
    let (operation, modelled) =
        (Operation::load(oracle.subject().variant), &mut model.stage(policy, Treatment::NORMAL, 1));
    let (counts, staying) =
        (counts::measure(modelled, None)?, modelled.hits(Trial::Displacing(false))?);
    for &Tried { set, line, .. } in setting.lines.iter().flatten() {
        let stage = &mut OnDevice { oracle, set: &setting.sets[set], line, operation, reset };
        if counts::measure(stage, counts)? != counts
            || counts::steady_hits(stage, Trial::Displacing(false))? != staying
        {
            return Ok(false);
        }
    }
    Ok(true)
}

type LineCounts = (Option<Distance>, Counts);

/// What `operation` does to each line, unless the counts do not repeat. After a brief reset, the first
/// line with each behaviour must show it after the full one too.
fn counts_of_lines(
    oracle: &mut Oracle,
    operation: Operation,
    setting: &Setting,
    reset: Reset,
) -> Result<Option<Vec<LineCounts>>> {
    let mut lines: Vec<LineCounts> = Vec::new();
    for &Tried { set, line, distance } in setting.lines.iter().flatten() {
        let guess = lines.iter().rfind(|own| own.0 == distance).or(lines.last()).map(|own| own.1);
        let stage = &mut OnDevice { oracle, set: &setting.sets[set], line, operation, reset };
        let Some(counts) = counts::measure(stage, guess)? else { return Ok(None) };
        if reset == Reset::Brief && lines.iter().all(|own| own.1 != counts) {
            stage.reset = Reset::Full;
            if !counts::hold(stage, counts)? {
                return Ok(None);
            }
        }
        lines.push((distance, counts));
    }
    Ok(Some(lines))
}

fn examine(
    oracle: &mut Oracle,
    operation: Operation,
    setting: &Setting,
    model: &Result<Model, String>,
    reset: Reset,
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
    if !(OnDevice { oracle, set: &setting.sets[0], line: 0, operation, reset }).reaches_l2()? {
        return Ok(open(
            "L1 serves it even after an invalidation, so it cannot be made to reach L2",
        ));
    }
    let mut lines = counts_of_lines(oracle, operation, setting, reset)?;
    if lines.is_none() && reset == Reset::Brief {
        lines = counts_of_lines(oracle, operation, setting, Reset::Full)?;
    }
    let Some(lines) = lines else {
        return Ok(open(
            "the counts did not repeat, so the behaviour is randomised or the timings are unclear",
        ));
    };
    let least = |of: fn(&Counts) -> Survival| lines.iter().map(|own| of(&own.1)).min()?.lines();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instrument::tampered;
    use crate::pattern::{Access, Kind, Program};

    #[test]
    fn counts_that_the_full_reset_contradicts_are_taken_again_with_it() {
        let (ways, store) = (8, Operation::plain(Kind::Store));
        let full = Reset::Full.prefix(ways).len();
        // After the brief reset alone, a store does nothing to the set.
        let mut any =
            tampered::oracle(
                "size = '64K', ways = 8, banks = 2",
                move |program, run| match program {
                    Program::Mixed { accesses, own, least_words } if accesses.len() < full => {
                        let elsewhere = |access: &Access| Access {
                            offset: if access.operation == store {
                                accesses[0].offset
                            } else {
                                access.offset
                            },
                            ..*access
                        };
                        let accesses = accesses.iter().map(elsewhere).collect();
                        run(&Program::Mixed { accesses, own: *own, least_words: *least_words })
                    }
                    _ => run(program),
                },
            );
        let asked = [Property::Ways, Property::Policy];
        let mut probe = probe::blank(any.subject().geometry, &asked);
        let mut sets = probe::run(&mut any, &asked, &mut probe).unwrap();
        let oracle = any.gpu().unwrap();
        let lines = Ok(tried(oracle, &mut sets, None).unwrap());
        let setting = Setting { probe, sets, sharing: Err(String::new()), lines };
        assert!(counts_of_lines(oracle, store, &setting, Reset::Brief).unwrap().is_none());
        let outlives = run(oracle, &setting, &[store]).unwrap().operators[0].outlives;
        assert_eq!([outlives.after_miss, outlives.after_hit], [Some(ways - 1); 2]);
    }
}

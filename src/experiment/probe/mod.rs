//! Inferring a cache's structure from timings. An answer is measured only once fresh measurements
//! have confirmed it; a confident wrong answer is worse than none.

mod census;
mod line;
mod mapping;
mod policy;
mod sets;

use super::{Rig, cpu};
use crate::error::{ErrorKind, Result};
use crate::pattern::Ring;
use crate::record::{Answer, CliffStep, Evidence, FoundSet, Probe, words};

/// Independent sets that must agree on the ways, and the most searches made to get them.
const AGREEING_SETS: usize = 3;
const SEARCHES: usize = 5;

words! {
    Question {
        Ways = "ways",
        Line = "line",
        Sets = "sets",
        Policy = "policy",
        Mapping = "mapping",
    }
}

impl Question {
    pub const ALL: [Self; 5] = [Self::Ways, Self::Line, Self::Sets, Self::Policy, Self::Mapping];
}

/// Turns a search that gave up into its reason; other failures stay errors.
fn or_reason<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Inconclusive => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}

/// Answers `questions` and what they rest on. Returns the sets that it found as well.
pub fn run(rig: &mut Rig, questions: &[Question]) -> Result<(Probe, Vec<FoundSet>)> {
    let asked = |question| questions.contains(&question);
    let nominal = rig.geometry;
    let mut probe = Probe {
        line: Answer::assumed(nominal.line, "not asked; the nominal figure"),
        sets: Answer::assumed(nominal.sets(), "not asked; from the nominal figures"),
        evidence: Evidence { histogram: rig.histogram.clone(), ..Evidence::default() },
        ..Probe::inconclusive("not asked")
    };
    let mut found = ways(rig, &mut probe)?;
    let obstacle = match (rig.target, probe.ways.known()) {
        (None, _) => Some("needs single loads to be timed, which a CPU's clock cannot do"),
        (_, None) => Some("needs the ways, which are inconclusive"),
        _ => None,
    };
    if let Some(reason) = obstacle {
        give_up(&mut probe, questions, reason);
        return Ok((probe, found));
    }

    let placement = asked(Question::Sets) || asked(Question::Mapping);
    if asked(Question::Line) || placement {
        (probe.line, probe.fetch) = line::infer(rig, &mut found)?;
    }
    if asked(Question::Policy) {
        probe.policy = policy::infer(rig, &mut found[0], &mut probe.evidence)?;
    }
    match probe.line.known() {
        Some(&line) if placement => {
            let mut censuses = Vec::new();
            for extent in [census::BRIEF, census::THOROUGH] {
                censuses = census::take(rig, &found, line, extent)?;
                probe.mapping = mapping::infer(&censuses, line, &mut probe.evidence);
                if probe.mapping.known().is_some() {
                    break;
                }
            }
            if asked(Question::Sets) {
                probe.sets = sets::infer(rig, &found[0], &censuses, line, probe.mapping.known())?;
            }
        }
        _ => {
            let rest: Vec<Question> = [Question::Sets, Question::Mapping]
                .into_iter()
                .filter(|&question| asked(question))
                .collect();
            give_up(&mut probe, &rest, "needs the line size, which is inconclusive");
        }
    }
    Ok((probe, found))
}

fn give_up(probe: &mut Probe, questions: &[Question], reason: &str) {
    for question in questions {
        match question {
            Question::Ways => {}
            Question::Line => probe.line = Answer::inconclusive(reason),
            Question::Sets => probe.sets = Answer::inconclusive(reason),
            Question::Policy => probe.policy = Answer::inconclusive(reason),
            Question::Mapping => probe.mapping = Answer::inconclusive(reason),
        }
    }
}

/// Searches from independent targets, and returns the sets that agree.
fn ways(rig: &mut Rig, probe: &mut Probe) -> Result<Vec<FoundSet>> {
    if rig.target.is_none() {
        let outcome = or_reason(cpu::find_set(rig, |_| 0))?;
        probe.ways = match &outcome {
            Ok((set, curve)) => {
                probe.evidence.cliff.clone_from(curve);
                Answer::measured(
                    set.ways,
                    format!(
                        "the largest step in L1d latency comes at {} lines, by majority over sets and orders, and again at twice the stride",
                        set.ways + 1
                    ),
                )
            }
            Err(reason) => Answer::inconclusive(reason),
        };
        return Ok(outcome.into_iter().map(|found| found.0).collect());
    }
    let (mut found, mut sizes) = (Vec::<FoundSet>::new(), Vec::new());
    while found.len() < AGREEING_SETS && sizes.len() < SEARCHES {
        match or_reason(rig.minimal_set())? {
            Ok(set) => {
                sizes.push(set.ways);
                found.push(set);
            }
            Err(reason) => {
                probe.ways = Answer::inconclusive(reason);
                return Ok(found);
            }
        }
        // Lines that are seen to fit do fit, while stuck foreign lines can hide ways.
        found.retain(|set| Some(&set.ways) == sizes.iter().max());
    }
    let ways = found[0].ways;
    rig.grow(&mut found[0], 2 * ways as usize)?;
    probe.evidence.cliff = cliff(rig, &found[0])?;
    probe.ways = if found.len() < AGREEING_SETS {
        Answer::inconclusive(format!(
            "independent searches gave {sizes:?} ways, which do not agree; the policy may keep foreign lines in the set"
        ))
    } else if !other_lines_agree(rig, &found[0])? {
        Answer::inconclusive(format!(
            "searches gave {ways} ways, but other lines of the same set do not bear that out"
        ))
    } else {
        Answer::measured(
            ways,
            format!(
                "{AGREEING_SETS} independent searches each ended in {} lines that conflict while any {ways} of them fit, and other lines of the set do the same",
                ways + 1
            ),
        )
    };
    Ok(found)
}

fn other_lines_agree(rig: &mut Rig, set: &FoundSet) -> Result<bool> {
    let ways = set.ways as usize;
    let Some(fresh) = set.offsets.get(ways - 1..2 * ways) else { return Ok(false) };
    Ok(rig.overflows(fresh)? && !rig.overflows(&fresh[1..])?)
}

fn cliff(rig: &mut Rig, set: &FoundSet) -> Result<Vec<CliffStep>> {
    let step = |lines: usize| {
        let ring = Ring::shuffled(set.offsets[..lines].to_vec(), rig.seed);
        let miss_rate = Some(rig.tally(&ring, rig.l2)?.miss_rate());
        Ok(CliffStep {
            lines: lines as u32,
            latency: rig.latency(&ring, rig.l2, &[])?.median,
            miss_rate,
        })
    };
    (1..=set.offsets.len()).map(step).collect()
}

//! Inferring a cache's structure from timings. An answer is measured only once fresh measurements
//! have confirmed it; a confident wrong answer is worse than none.

mod census;
mod line;
mod mapping;
mod policy;
mod sets;

use super::cpu::CpuOracle;
use super::oracle::Oracle;
use super::{AnyOracle, Search, map, sampling};
use crate::error::{Result, or_reason};
use crate::pattern::{Ring, Variant};
use crate::record::{Answer, CliffStep, FoundSet, Level, Map, Probe};
use census::Census;

/// Independent sets that must agree on the ways, and the most searches made to get them.
const AGREEING_SETS: usize = 3;
const SEARCHES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Question {
    Ways,
    Line,
    Sets,
    Policy,
    Mapping,
    Banks,
}

/// Answers `questions` and what they rest on, but for what [`count`] adds. Returns the sets that it found as well.
pub fn run(oracle: &mut AnyOracle, questions: &[Question]) -> Result<(Probe, Vec<FoundSet>)> {
    let nominal = oracle.subject().geometry;
    let mut probe = Probe {
        line: Answer::assumed(nominal.line, "not asked; the nominal figure"),
        sets: Answer::assumed(nominal.sets(), "not asked; from the nominal figures"),
        ..Probe::inconclusive("not asked")
    };
    if questions.contains(&Question::Banks) {
        probe.banks = Answer::inconclusive("the run ended before they were counted");
    }
    let found = match oracle {
        AnyOracle::Gpu(oracle) => of_gpu(oracle, questions, &mut probe)?,
        AnyOracle::Cpu(oracle) => {
            give_up(
                &mut probe,
                questions,
                "needs single loads to be timed, which a CPU's clock cannot do",
            );
            cpu_ways(oracle, &mut probe)?
        }
    };
    Ok((probe, found))
}

/// Counts the banks, and the sets if no formula has. With a `span` it maps that much on the way.
pub fn count(
    oracle: &mut Oracle,
    questions: &[Question],
    probe: &mut Probe,
    span: u64,
) -> Result<Option<Map>> {
    let [sets, banks] = [Question::Sets, Question::Banks].map(|asked| questions.contains(&asked));
    let Some(&line) = probe.line.known() else {
        if banks && probe.ways.known().is_some() {
            probe.banks = Answer::inconclusive("needs the line size, which is inconclusive");
        }
        return Ok((span > 0).then(|| Map::inconclusive(span, &probe.banks.reason)));
    };
    let mut census = None;
    if span > 0 || sets && probe.sets.known().is_none() {
        let wanted = map::Wanted { span, skips_banks: !banks, further: &[] };
        let map = census.insert(map::of(oracle, probe, wanted)?.map);
        probe.banks = map.banks.clone();
        match (probe.sets.known(), map.sets.known()) {
            (None, None) => probe.sets.reason += &format!("; as for a census, {}", map.sets.reason),
            (None, Some(_)) => probe.sets = map.sets.clone(),
            (Some(one), Some(other)) if one != other => {
                let reason =
                    format!("the mapping's formula gives {one} sets, and a census {other}");
                (probe.sets, map.sets) =
                    (Answer::inconclusive(&reason), Answer::inconclusive(&reason));
            }
            (Some(_), _) => {}
        }
    }
    if banks && probe.banks.known().is_none() {
        probe.banks = map::banks_of_lines(oracle, line)?.0;
    }
    Ok(census.filter(|_| span > 0))
}

/// What a map rests on.
pub fn ways_and_line(oracle: &mut Oracle) -> Result<Probe> {
    let mut probe = Probe::inconclusive("not asked");
    of_gpu(oracle, &[Question::Line], &mut probe)?;
    Ok(probe)
}

fn of_gpu(oracle: &mut Oracle, questions: &[Question], probe: &mut Probe) -> Result<Vec<FoundSet>> {
    let asked = |question| questions.contains(&question);
    probe.evidence.histogram = oracle.histogram().into();
    probe.evidence.buffer = Some(oracle.buffer());
    let search = &mut Search::new(oracle);
    let mut found = ways(search, probe)?;
    if probe.ways.known().is_none() {
        give_up(probe, questions, "needs the ways, which are inconclusive");
        return Ok(found);
    }
    let placement = Vec::from_iter(
        [Question::Sets, Question::Mapping].into_iter().filter(|&question| asked(question)),
    );
    if asked(Question::Line) || asked(Question::Banks) || !placement.is_empty() {
        (probe.line, probe.fetch) = line::infer(search, &found)?;
    }
    if asked(Question::Policy) {
        probe.policy = policy::infer(search, &mut found[0], &mut probe.evidence)?;
    }
    let Some(&line) = probe.line.known().filter(|_| !placement.is_empty()) else {
        give_up(probe, &placement, "needs the line size, which is inconclusive");
        return Ok(found);
    };
    let mut censuses =
        Vec::from_iter(found.iter().map(|_| Census::new(census::shuffled_pages(search))));
    for extent in [census::BRIEF, census::THOROUGH] {
        for (census, set) in censuses.iter_mut().zip(&found) {
            census.extend(search, set, line, extent)?;
        }
        probe.mapping = mapping::infer(&censuses, line, &mut probe.evidence);
        if probe.mapping.known().is_some() {
            break;
        }
    }
    if probe.mapping.known().is_some() && !mapping::holds_across_pages(search, &found[0], line)? {
        probe.mapping = Answer::inconclusive(
            "the pages that were scanned fit an XOR mapping, but lines of one set do not stay together when the same address bits are flipped in all",
        );
    }
    if asked(Question::Sets) {
        probe.sets = sets::infer(search, &found[0], &censuses, line, probe.mapping.known())?;
    }
    Ok(found)
}

fn give_up(probe: &mut Probe, questions: &[Question], reason: &str) {
    for question in questions {
        match question {
            Question::Ways => {}
            Question::Line => probe.line = Answer::inconclusive(reason),
            Question::Sets => probe.sets = Answer::inconclusive(reason),
            Question::Banks => probe.banks = Answer::inconclusive(reason),
            Question::Policy => probe.policy = Answer::inconclusive(reason),
            Question::Mapping => probe.mapping = Answer::inconclusive(reason),
        }
    }
}

fn cpu_ways(oracle: &mut CpuOracle, probe: &mut Probe) -> Result<Vec<FoundSet>> {
    match or_reason(oracle.find_set(|_| 0))? {
        Ok((set, curve)) => {
            let reason = format!(
                "L1d latency steps up at {} lines, at two strides; in some order {} lines fit, and in none do more",
                set.ways + 1,
                set.ways
            );
            (probe.ways, probe.evidence.cliff) = (Answer::measured(set.ways, reason), curve);
            Ok(vec![set])
        }
        Err(reason) => {
            probe.ways = Answer::inconclusive(reason);
            Ok(Vec::new())
        }
    }
}

/// Searches from independent targets, and returns the sets that agree.
fn ways(search: &mut Search, probe: &mut Probe) -> Result<Vec<FoundSet>> {
    let (mut found, mut sizes) = (Vec::<FoundSet>::new(), Vec::new());
    while found.len() < AGREEING_SETS && sizes.len() < SEARCHES {
        match or_reason(search.minimal_set(None))? {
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
    search.grow(&mut found[0], 2 * ways as usize)?;
    probe.evidence.cliff = cliff(search.oracle, &found[0])?;
    probe.ways = if found.len() < AGREEING_SETS {
        Answer::inconclusive(format!(
            "independent searches gave {sizes:?} ways, which do not agree; the policy may keep foreign lines in the set"
        ))
    } else if !other_lines_agree(search, &found[0])? {
        Answer::inconclusive(format!(
            "searches gave {ways} ways, but other lines of the same set do not bear that out"
        ))
    } else if fits_under_l2(search.oracle, &found[0])? {
        Answer::inconclusive(format!(
            "{} lines conflict under `{}` loads but fit under `l2`, so these loads get only some of the ways; `setclash operators` shows what they do",
            ways + 1,
            search.oracle.subject().variant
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

fn other_lines_agree(search: &mut Search, set: &FoundSet) -> Result<bool> {
    let ways = set.ways as usize;
    let Some(fresh) = set.offsets.get(ways - 1..2 * ways) else { return Ok(false) };
    Ok(search.overflows(fresh)?.is_yes() && search.overflows(&fresh[1..])?.is_no())
}

/// Lines that are evicted first win no further ways, so a set that overflows for them may be nearly empty.
fn fits_under_l2(oracle: &mut Oracle, set: &FoundSet) -> Result<bool> {
    let l2 = Variant::l2(oracle.target());
    if oracle.subject().variant == l2 {
        return Ok(false);
    }
    let ring = Ring::shuffled(set.offsets[..=set.ways as usize].to_vec(), oracle.subject().seed);
    let evidence = oracle.examine(&ring, l2)?;
    Ok(evidence.conflict != Some(true) && evidence.tally.served_by() == Some(Level::L2))
}

fn cliff(oracle: &mut Oracle, set: &FoundSet) -> Result<Vec<CliffStep>> {
    let (seed, variant) = (oracle.subject().seed, oracle.subject().variant);
    let step = |lines: usize| {
        let ring = Ring::shuffled(set.offsets[..lines].to_vec(), seed);
        let miss_rate = oracle.examine(&ring, variant)?.miss_rate();
        Ok(CliffStep {
            lines: lines as u32,
            latency: sampling::latency(oracle.rig(), variant, &ring, variant, &[])?.median,
            miss_rate,
        })
    };
    (1..=set.offsets.len()).map(step).collect()
}

//! The set and bank of every line, measured as a table: no formula, power of two or even spread is assumed.

mod check;
mod fullest_set;
mod labels;
mod lists;
mod proposal;
mod rounds;
mod sets;

use std::collections::BTreeSet;
use std::sync::Arc;

use fnv::FnvHashMap;
use rand::seq::index;

use super::oracle::Oracle;
use super::structure::Structure;
use super::{Search, banks};
use crate::cache::{LineMap, UNPLACED};
use crate::error::Result;
use crate::pattern::GRANULE;
use crate::record::{Answer, Map};
use crate::units::Bytes;
pub use fullest_set::fullest_set;
use rounds::{Rounds, line_at};
use sets::Census;

/// Tries at a line. Each leaves a small share of the last one's lines.
const PLACINGS: usize = 8;
/// Without a span, the sets that the check and the banks draw on.
const SAMPLED_SETS: usize = 2048;

/// What a run wants of a map.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    /// Bytes to label. With none, the sets and the banks are only counted.
    pub span: u64,
    /// Offsets that need a set, wherever they lie.
    pub further: &'a [u64],
    pub skips_banks: bool,
}

pub struct Mapped {
    pub map: Map,
    /// The sets of the further offsets, where they have one.
    pub further: FnvHashMap<u64, u32>,
}

pub fn of(oracle: &mut Oracle, structure: &Structure, wanted: Wanted) -> Result<Mapped> {
    let mut further = FnvHashMap::default();
    Ok(Mapped { map: measure(oracle, structure, wanted, &mut further)?, further })
}

fn measure(
    oracle: &mut Oracle,
    structure: &Structure,
    wanted: Wanted,
    further: &mut FnvHashMap<u64, u32>,
) -> Result<Map> {
    let span = wanted.span;
    let unknown = |reason: &str| Map {
        ways: structure.ways.clone(),
        line: structure.line.clone(),
        ..Map::inconclusive(span, reason)
    };
    let Some((&ways, &line)) = structure.ways.known().zip(structure.line.known()) else {
        return Ok(unknown("needs the ways and the line size, which are inconclusive"));
    };
    oracle.progress.begin("finding every set", 0);
    let mut census = Census::new(Rounds::new(oracle, ways, line));
    let (mut sample, mut sets) = (census.complete(Vec::new())?, Vec::new());
    if census.classes.is_empty() {
        return Ok(unknown(&sample.err().unwrap_or_default()));
    }
    // The span may hold sets too rare for the sample.
    for is_last in [false, true] {
        let unplaced;
        (sets, unplaced) = label(&mut census, span.div_ceil(line) as usize)?;
        let strangers = census.sure_strangers(unplaced)?;
        if strangers.is_empty() || sample.is_err() {
            break;
        }
        sample = match is_last {
            true => Err(format!(
                "{} lines of the span belong to none of the sets that were found",
                strangers.len()
            )),
            false => census.complete(strangers)?,
        };
    }
    let placed = label_further(&mut census, wanted.further, PLACINGS)?;
    let mut lines = LineMap { line, sets, banks: vec![None; census.classes.len()] };
    census.rounds.oracle.progress.begin("checking the labels", 0);
    let members = members(&mut census, &lines)?;
    let check = check::run(&mut Search::new(oracle), &members, ways as usize)?;
    if !check::has_passed(&check) {
        let reason = format!(
            "rings bear out only {} of {} labels, and {} of {} rings of mixed labels fit, so no label is kept",
            check.confirmed, check.labels, check.mixed_that_fit, check.mixed
        );
        return Ok(Map { check: Some(check), ..unknown(&reason) });
    }
    let mut map = Map { check: Some(check), ..unknown("needs every set, and some were not found") };
    map.sets = match sample {
        Err(cause) => Answer::inconclusive(cause),
        Ok(sample) => Answer::measured(
            members.len() as u64,
            format!(
                "each evicts lines that no other does, and together they evict all of {sample} lines drawn afresh; these are the sets that the {} buffer reaches",
                Bytes(oracle.buffer())
            ),
        ),
    };
    if map.sets.known().is_some() {
        (map.banks, lines.banks) = match wanted.skips_banks {
            true => (Answer::inconclusive("not asked"), lines.banks),
            false => banks::of_sets(
                oracle,
                &members,
                ways as usize / 2,
                line,
                (span > 0).then_some(&lines),
            )?,
        };
        map.interleave = match map.banks.known() {
            Some(_) => banks::interleave(&lines),
            None => Answer::inconclusive("needs the banks, which are inconclusive"),
        };
    }
    if placed.len() < BTreeSet::from_iter(wanted.further).len() {
        oracle.warn("the map could not place some lines of the rings, and their prediction takes those to hit".to_owned());
    }
    *further = placed;
    map.labelled = lines.labelled();
    map.lines = Some(Arc::new(lines));
    Ok(map)
}

/// The class of each of the buffer's first `count` lines, and the lines that have none.
fn label(census: &mut Census, count: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let Census { rounds, classes, evictors, .. } = census;
    let (step, stretch) = ((rounds.line / GRANULE) as u32, rounds.stretch_for(classes.len()));
    let (mut sets, mut unplaced) = (vec![UNPLACED; count], Vec::new());
    let mut place = |rounds: &mut Rounds, lines: &[u32]| {
        evictors.place(rounds, lines, |line, class| sets[(line / step) as usize] = class)
    };
    rounds.oracle.progress.begin("labelling lines", count);
    for first in (0..count).step_by(stretch) {
        let lines =
            Vec::from_iter((first..count.min(first + stretch)).map(|nth| nth as u32 * step));
        unplaced.extend(place(rounds, &lines)?);
        rounds.oracle.progress.advance(lines.len());
    }
    for _ in 1..PLACINGS {
        let tried = unplaced.len();
        unplaced = place(rounds, &unplaced)?;
        if 10 * unplaced.len() >= 9 * tried && (tried == 0 || !rounds.try_harder()?) {
            break;
        }
    }
    Ok((sets, unplaced))
}

fn label_further(
    census: &mut Census,
    offsets: &[u64],
    tries: usize,
) -> Result<FnvHashMap<u64, u32>> {
    let Census { rounds, evictors, .. } = census;
    let (size, mut sets) = (rounds.line, FnvHashMap::default());
    let line_of = |offset| line_at(offset, size);
    let mut lines = Vec::from_iter(BTreeSet::from_iter(offsets.iter().copied().map(line_of)));
    let mut parts = 1;
    for _ in 0..tries {
        // Lines that just fill a set pass for uncrowded, and yet lose each other to a table.
        let tried = std::mem::take(&mut lines);
        for part in 0..parts {
            let some = Vec::from_iter(tried.iter().copied().skip(part).step_by(parts));
            lines.extend(evictors.place(rounds, &some, |line, set| _ = sets.insert(line, set))?);
        }
        parts *= if 2 * lines.len() > tried.len() { 2 } else { 1 };
    }
    Ok(offsets.iter().filter_map(|&offset| Some((offset, *sets.get(&line_of(offset))?))).collect())
}

/// Offsets that were placed in each set. A class may hold a stray line, so where the span has too few,
/// its lines are placed like any others.
fn members(census: &mut Census, map: &LineMap) -> Result<Vec<Vec<u64>>> {
    let (ways, sets) = (census.rounds.ways, census.classes.len());
    let mut members = map.members(4 * ways);
    let wanted = if map.sets.is_empty() { sets.min(SAMPLED_SETS) } else { sets };
    let chosen = index::sample(&mut census.rounds.oracle.random, sets, wanted);
    let short = chosen.iter().filter(|&set| members[set].len() <= ways);
    let lines = short.flat_map(|set| census.classes[set].iter().take(ways + ways / 2 + 2));
    let offsets = lines.map(|&line| u64::from(line) * GRANULE);
    let offsets = Vec::from_iter(offsets.filter(|&offset| offset >= map.span()));
    let placed = label_further(census, &offsets, PLACINGS / 2)?;
    for offset in offsets {
        placed.get(&offset).inspect(|&&set| members[set as usize].push(offset));
    }
    Ok(members)
}

//! A whole census: every set, and then the set of each line that is wanted. No device is in here.

use std::collections::BTreeSet;

use fnv::FnvHashMap;
use rand::seq::index;

use super::rounds::{Rounds, line_at};
use super::sets::Census;
use super::stretch::{self, PLACINGS};
use crate::cache::LineMap;
use crate::error::{Error, Result};
use crate::pattern::GRANULE;

/// Without a span, the sets that the check and the banks draw on.
const SAMPLED_SETS: usize = 2048;

pub struct Labelled {
    pub lines: LineMap,
    /// The sets of the further offsets, where they have one.
    pub further: FnvHashMap<u64, u32>,
    /// Offsets that were placed in each set.
    pub members: Vec<Vec<u64>>,
    /// The size of the sample that showed no set to be missing, or why there is no such sample.
    pub sample: Result<usize, String>,
}

/// Labels the first `span` bytes and the `further` offsets. `set` holds the offsets of a set that is
/// known already, if any is. The error is inconclusive if no set is found.
pub fn label(rounds: Rounds, set: &[u64], span: u64, further: &[u64]) -> Result<Labelled> {
    rounds.cache.begin("finding every set", 0);
    let (line, mut census) = (rounds.line, Census::new(rounds));
    census.add_families(set)?;
    let (mut sample, mut labels) = (census.complete(Vec::new())?, Vec::new());
    if census.sets.is_empty() {
        return Err(Error::inconclusive(sample.err().unwrap_or_default()));
    }
    // The span may hold sets too rare for the sample.
    for is_last in [false, true] {
        let unplaced;
        (labels, unplaced) = stretch::label(&mut census, span.div_ceil(line) as usize)?;
        let unmatched = if sample.is_ok() { census.surely_unmatched(unplaced)? } else { vec![] };
        if unmatched.is_empty() {
            break;
        }
        sample = match is_last {
            true => Err(format!(
                "{} lines of the span belong to none of the sets that were found",
                unmatched.len()
            )),
            false => census.complete(unmatched)?,
        };
    }
    let further = label_further(&mut census, further, PLACINGS)?;
    let lines = LineMap { line, sets: labels, banks: vec![None; census.sets.len()] };
    census.rounds.cache.begin("checking the labels", 0);
    let members = members(&mut census, &lines)?;
    Ok(Labelled { lines, further, members, sample })
}

fn label_further(
    census: &mut Census,
    offsets: &[u64],
    tries: usize,
) -> Result<FnvHashMap<u64, u32>> {
    let Census { rounds, evictors, .. } = census;
    let (size, mut labels) = (rounds.line, FnvHashMap::default());
    let line_of = |offset| line_at(offset, size);
    let mut lines = Vec::from_iter(BTreeSet::from_iter(offsets.iter().copied().map(line_of)));
    let mut parts = 1;
    for _ in 0..tries {
        // Lines that just fill a set pass for uncrowded, and yet lose each other to a table.
        let tried = std::mem::take(&mut lines);
        for part in 0..parts {
            let some = Vec::from_iter(tried.iter().copied().skip(part).step_by(parts));
            lines.extend(evictors.place(rounds, &some, |line, set| _ = labels.insert(line, set))?);
        }
        parts *= if 2 * lines.len() > tried.len() { 2 } else { 1 };
    }
    Ok(offsets
        .iter()
        .filter_map(|&offset| Some((offset, *labels.get(&line_of(offset))?)))
        .collect())
}

/// Offsets that were placed in each set. An eviction set may hold a stray line, so where the span has too few,
/// its lines are placed like any others.
fn members(census: &mut Census, map: &LineMap) -> Result<Vec<Vec<u64>>> {
    let (ways, sets) = (census.rounds.ways, census.sets.len());
    let mut members = map.members(4 * ways);
    let wanted = if map.sets.is_empty() { sets.min(SAMPLED_SETS) } else { sets };
    let chosen = index::sample(census.rounds.cache.random(), sets, wanted);
    let short = chosen.iter().filter(|&set| members[set].len() <= ways);
    let lines = short.flat_map(|set| census.sets[set].iter().take(ways + ways / 2 + 2));
    let offsets = lines.map(|&line| u64::from(line) * GRANULE);
    let offsets = Vec::from_iter(offsets.filter(|&offset| offset >= map.span()));
    let placed = label_further(census, &offsets, PLACINGS / 2)?;
    for offset in offsets {
        placed.get(&offset).inspect(|&&set| members[set as usize].push(offset));
    }
    Ok(members)
}

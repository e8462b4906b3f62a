//! The ways, from minimal conflict sets that independent searches find.

use crate::error::{Result, or_reason};
use crate::instrument::{Oracle, Search, sampling};
use crate::pattern::{Ring, Variant};
use crate::record::{Answer, CliffStep, FoundSet, Level};

/// Independent sets that must agree on the ways, and the most searches made to get them.
const AGREEING_SETS: usize = 3;
const SEARCHES: usize = 5;

pub struct Ways {
    pub answer: Answer<u32>,
    /// The sets that agree.
    pub found: Vec<FoundSet>,
    /// Rings of growing length in the first of them.
    pub cliff: Vec<CliffStep>,
}

/// Searches from independent targets.
pub fn ways(search: &mut Search) -> Result<Ways> {
    search.oracle.begin("finding the ways", 0);
    let (mut found, mut sizes) = (Vec::<FoundSet>::new(), Vec::new());
    while found.len() < AGREEING_SETS && sizes.len() < SEARCHES {
        match or_reason(search.minimal_set(None))? {
            Ok(set) => {
                sizes.push(set.ways);
                found.push(set);
            }
            Err(reason) => {
                return Ok(Ways { answer: Answer::inconclusive(reason), found, cliff: Vec::new() });
            }
        }
        // Lines that are seen to fit do fit, while stuck foreign lines can hide ways.
        found.retain(|set| Some(&set.ways) == sizes.iter().max());
    }
    let ways = found[0].ways;
    search.grow(&mut found[0], 2 * ways as usize)?;
    let cliff = cliff(search.oracle, &found[0])?;
    let answer = if found.len() < AGREEING_SETS {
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
    Ok(Ways { answer, found, cliff })
}

fn other_lines_agree(search: &mut Search, set: &FoundSet) -> Result<bool> {
    let ways = set.ways as usize;
    let Some(fresh) = set.offsets.get(ways - 1..2 * ways) else { return Ok(false) };
    Ok(search.overflows(fresh)?.is_yes() && search.overflows(&fresh[1..])?.is_no())
}

/// Lines that are evicted first win no further ways, so a set that overflows for them may be nearly empty.
fn fits_under_l2(oracle: &mut Oracle, set: &FoundSet) -> Result<bool> {
    let l2 = Variant::l2(oracle.target());
    if oracle.subject().variant == l2 || oracle.subject().is_l1() {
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

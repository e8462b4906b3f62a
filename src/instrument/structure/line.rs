//! The line is what shares a tag, and so takes one way. The fetch is what one miss brings in.

use crate::error::Result;
use crate::instrument::evidence::{Lookup, Tally, TestResult};
use crate::instrument::search::{LINE_BOUND, Search};
use crate::pattern::{GRANULE, Program};
use crate::record::{Answer, FoundSet};

const FETCH_TRIALS: u64 = 9;

fn distances() -> impl Iterator<Item = u64> {
    (GRANULE.ilog2()..=LINE_BOUND.ilog2()).map(|bit| 1 << bit)
}

/// The line size, if every set gives the same, and the fetch size.
pub fn infer(search: &mut Search, sets: &[FoundSet]) -> Result<(Answer<u64>, Option<u64>)> {
    search.oracle.begin("finding the line", 0);
    let sizes = sets.iter().map(|set| line_size(search, set)).collect::<Result<Vec<_>>>()?;
    let Some(line) = sizes[0].filter(|_| sizes.iter().all(|size| *size == sizes[0])) else {
        let sizes: Vec<String> = sizes
            .iter()
            .map(|size| size.map_or("none".to_owned(), |size| format!("{size} B")))
            .collect();
        return Ok((
            Answer::inconclusive(format!(
                "the sets disagree on what shares a tag: {}",
                sizes.join(", ")
            )),
            None,
        ));
    };
    let fetch = fetch_size(search, &sets[0], line)?;
    let mut reason = match line {
        GRANULE => format!("offsets {line} B apart, the least that is tested, take separate ways"),
        _ => format!(
            "offsets in one aligned {line} B block take one way between them, and offsets {line} B apart do not"
        ),
    };
    reason += &format!(", in each of {} sets", sets.len());
    if let Some(fetch) = fetch.filter(|&fetch| fetch < line) {
        reason += &format!("; a miss fetches only {fetch} B of the line");
    }
    Ok((Answer::measured(line, reason), fetch))
}

/// An offset shares a member's tag if it can stand in for that member in the conflict, and yet
/// needs no way of its own beside it.
fn line_size(search: &mut Search, set: &FoundSet) -> Result<Option<u64>> {
    let minimal = &set.offsets[..=set.ways as usize];
    let mut shared = Vec::new();
    for distance in distances() {
        let replacing = |place: usize| {
            let mut lines = minimal.to_vec();
            lines[place] = minimal[0] ^ distance;
            lines
        };
        shared.push(match search.overflows(&replacing(0))? {
            TestResult::Yes => {
                search.overflows(&replacing(1))?.known().map(|needs_a_way| !needs_a_way)
            }
            stands_in => stands_in.known(),
        });
    }
    let Some(shared) = shared.into_iter().collect::<Option<Vec<bool>>>() else { return Ok(None) };
    let clean_step = shared.is_sorted_by(|near, far| near >= far);
    Ok(distances()
        .zip(shared)
        .find(|(_, shared)| !shared)
        .map(|(distance, _)| distance)
        .filter(|_| clean_step))
}

/// Evicts a line, loads one end of it, and finds the nearest offset that then still misses.
fn fetch_size(search: &mut Search, set: &FoundSet, line: u64) -> Result<Option<u64>> {
    let (first, others) = (set.offsets[0], &set.offsets[1..]);
    for distance in distances().take_while(|&distance| distance < line) {
        let mut seconds = Vec::new();
        for _ in 0..FETCH_TRIALS {
            let program = Program::Trace {
                warm: others.into(),
                warm_laps: 16,
                timed: vec![first, first ^ distance],
            };
            if let [Lookup::Miss, second] = search.oracle.observe(&program)?[..] {
                seconds.push(second);
            }
        }
        let tally = Tally::of(&seconds);
        if tally.clear() <= FETCH_TRIALS / 2 {
            return Ok(None);
        } else if 2 * tally.misses > tally.clear() {
            return Ok(Some(distance));
        }
    }
    Ok(Some(line))
}

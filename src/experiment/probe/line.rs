//! The line is what shares a tag, and so takes one way. The fetch is what one miss brings in.

use crate::error::Result;
use crate::experiment::Rig;
use crate::experiment::eviction::LINE_BOUND;
use crate::pattern::GRANULE;
use crate::record::{Answer, FoundSet, Level};

const FETCH_TRIALS: usize = 9;

fn distances() -> impl Iterator<Item = u64> {
    (GRANULE.ilog2()..=LINE_BOUND.ilog2()).map(|bit| 1 << bit)
}

/// The line size, if every set gives the same, and the fetch size.
pub fn infer(rig: &mut Rig, sets: &mut [FoundSet]) -> Result<(Answer<u64>, Option<u64>)> {
    let sizes = sets.iter().map(|set| line_size(rig, set)).collect::<Result<Vec<_>>>()?;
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
    let fetch = fetch_size(rig, &sets[0], line)?;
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
fn line_size(rig: &mut Rig, set: &FoundSet) -> Result<Option<u64>> {
    let minimal = &set.offsets[..=set.ways as usize];
    let mut shared = Vec::new();
    for distance in distances() {
        let replacing = |place: usize| {
            let mut lines = minimal.to_vec();
            lines[place] = minimal[0] ^ distance;
            lines
        };
        shared.push(rig.overflows(&replacing(0))? && !rig.overflows(&replacing(1))?);
    }
    let clean_step = shared.is_sorted_by(|near, far| near >= far);
    Ok(distances()
        .zip(shared)
        .find(|(_, shared)| !shared)
        .map(|(distance, _)| distance)
        .filter(|_| clean_step))
}

/// Evicts a line, loads one end of it, and finds the nearest offset that then still misses.
fn fetch_size(rig: &mut Rig, set: &FoundSet, line: u64) -> Result<Option<u64>> {
    let (first, others) = (set.offsets[0], &set.offsets[1..]);
    for distance in distances().take_while(|&distance| distance < line) {
        let mut seconds = Vec::new();
        for _ in 0..FETCH_TRIALS {
            // Calibration loads both offsets, but the laps over the other lines come after it.
            if let [Some(Level::Memory), Some(second)] =
                rig.trace(others.to_vec(), 16, &[first, first ^ distance], rig.l2)?[..]
            {
                seconds.push(second);
            }
        }
        let misses = seconds.iter().filter(|&&level| level == Level::Memory).count();
        if seconds.len() <= FETCH_TRIALS / 2 {
            return Ok(None);
        } else if 2 * misses > seconds.len() {
            return Ok(Some(distance));
        }
    }
    Ok(Some(line))
}

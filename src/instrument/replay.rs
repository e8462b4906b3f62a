//! Whether a pad spares misses. A rate cannot tell fewer misses from misses that spread better over
//! the channels of memory, so one wave asks for the same lines in turn, and its misses are counted.

use super::evidence::Tally;
use super::oracle::Oracle;
use super::race::CLEAR;
use crate::error::Result;
use crate::pattern::{GRANULE, Program, Survey};

/// No round is begun after so many requests. One wave takes about half a second over them.
const ENOUGH_REQUESTS: usize = 1 << 19;
/// Work whose rounds end beyond this is not replayed.
pub const MOST_REQUESTS: usize = 2 * ENOUGH_REQUESTS;

/// The evidence, if the padded work misses clearly less than the given.
///
/// A launch has `rounds`, in each of which the whole card makes a step. For the first of them, `requests`
/// has the offsets of the lines that L2 is asked for, without the pad and with it.
pub fn spared_misses(
    oracle: &mut Oracle,
    rounds: u64,
    requests: impl Iterator<Item = [Vec<u64>; 2]>,
) -> Result<Option<String>> {
    let (mut both, mut played) = ([Vec::new(), Vec::new()], 0);
    for round in requests {
        for (granules, lines) in both.iter_mut().zip(round) {
            granules.extend(lines.into_iter().map(|offset| (offset / GRANULE) as u32));
        }
        played += 1;
        if both.iter().any(|own| own.len() >= ENOUGH_REQUESTS) {
            break;
        }
    }
    if both.iter().any(|own| !(1..=MOST_REQUESTS).contains(&own.len())) {
        return Ok(None);
    }
    let is_whole = played == rounds;
    let (given, padded) = (count(oracle, &both[0], is_whole)?, count(oracle, &both[1], is_whole)?);
    Ok(are_spared(&given, &padded).then(|| {
        format!(
            "one wave that asks for the same lines misses {} times without the pad and {} with it",
            given.misses, padded.misses
        )
    }))
}

/// A whole launch finds in L2 what the last one left. The start of a longer one finds nothing.
fn count(oracle: &mut Oracle, granules: &[u32], is_whole: bool) -> Result<Tally> {
    let (subject, steps) = (oracle.subject(), vec![oracle.flood()]);
    oracle.rig().time(&Program::Evict { steps, stride: subject.geometry.line }, subject.variant)?;
    let last_launch = if is_whole { granules.to_vec() } else { Vec::new() };
    let missed = oracle.survey(last_launch, granules, Survey::SHARE, 1)?;
    let count = |wanted| missed.iter().filter(|own| own.known() == wanted).count() as u64;
    let [hits, misses, unclear] = [Some(false), Some(true), None].map(count);
    Ok(Tally { nearer: 0, hits, misses, unclear })
}

fn are_spared(given: &Tally, padded: &Tally) -> bool {
    // Disturbances leave as many loads of each unclear. Any more of the padded ones may be misses.
    let doubtful = padded.unclear.saturating_sub(given.unclear) as f64;
    let least = given.miss_interval().0 * given.clear() as f64;
    let most = padded.miss_interval().1 * padded.clear() as f64 + doubtful;
    given.miss_rate().and(padded.miss_rate()).is_some() && least > CLEAR * most
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_chance_nor_unclear_loads_spare_misses() {
        let tally = |[hits, misses, unclear]: [u64; 3]| Tally { nearer: 0, hits, misses, unclear };
        for (given, padded, expected) in [
            ([0, 4000, 80], [3000, 1000, 80], true),
            ([600, 3400, 0], [700, 3300, 0], false),
            ([3994, 6, 0], [3998, 2, 0], false),
            ([2000, 2000, 0], [2000, 500, 1500], false),
            ([0, 1000, 3000], [1000, 0, 3000], false),
        ] {
            assert_eq!(are_spared(&tally(given), &tally(padded)), expected, "{given:?} {padded:?}");
        }
    }
}

//! The TLB's reach, from a ring that varies pages alone.

use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::stats;
use crate::pattern::{Program, Ring};
use crate::record::Answer;
use crate::units::Bytes;

const TIMED_LOADS: usize = 512;
const MOST_PAGES: u64 = 512;
/// A cost below this share of a hit is not told from noise.
const LEAST_COST: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Once,
    /// After a load of another line of the page, which leaves the TLB nothing to miss.
    Refilled,
    /// Each half of each page.
    Halves,
}

/// What the first of two loads of a line takes more than the second, and what the second takes.
fn cost(oracle: &mut Oracle, pages: u64, visit: Visit) -> Result<(f64, f64)> {
    let subject = oracle.subject();
    let ring =
        Ring::strided(PAGE, pages as u32, subject.seed).one_line_a_page(subject.geometry.line);
    let other_halves = ring.offsets().iter().map(|line| line ^ (PAGE / 2));
    let lines =
        ring.offsets().iter().copied().chain(other_halves.filter(|_| visit == Visit::Halves));
    let refill = |line| (visit == Visit::Refilled).then(|| oracle.tlb.neighbour(line));
    let lap = Vec::from_iter(lines.flat_map(|line| refill(line).into_iter().chain([line, line])));
    let each = 2 + usize::from(visit == Visit::Refilled);
    let timed = lap.iter().copied().cycle().take(each * TIMED_LOADS).collect();
    let times =
        oracle.rig().time(&Program::Trace { warm: lap, warm_laps: 2, timed }, subject.variant)?;
    let (extra, second): (Vec<f64>, Vec<f64>) = times
        .chunks(each)
        .map(|times| (times[each - 2] - times[each - 1], times[each - 1]))
        .unzip();
    Ok((stats::middle_mean(&extra), stats::middle_mean(&second)))
}

pub fn reach(oracle: &mut Oracle) -> Result<Answer<u64>> {
    let most = (oracle.buffer() / PAGE).min(MOST_PAGES);
    let (full, hit) = cost(oracle, most, Visit::Once)?;
    if full < LEAST_COST * hit {
        return Ok(Answer::inconclusive(format!(
            "a ring over {most} pages, which span {}, is no slower than one page",
            Bytes(most * PAGE)
        )));
    }
    let mut is_slow = |pages, visit| Ok(cost(oracle, pages, visit)?.0 > full / 2.0);
    let (mut fits, mut misses) = (1, most);
    while misses - fits > 1 {
        let middle = fits.midpoint(misses);
        *if is_slow(middle, Visit::Once)? { &mut misses } else { &mut fits } = middle;
    }
    let doubt = if is_slow(misses, Visit::Refilled)? {
        "but a load of the same page just before does not help, so L2 may be the cause"
    } else if is_slow(fits, Visit::Halves)? {
        "and with fewer if both halves of each are used, so the TLB's pages are smaller than that"
    } else if !is_slow(misses, Visit::Once)? || cost(oracle, fits, Visit::Once)?.0 > full / 4.0 {
        "but the step is not sharp"
    } else {
        return Ok(Answer::measured(
            fits * PAGE,
            format!(
                "one line in each of {fits} pages hits; with one page more, loads take up to {full:.0} cycles longer unless the page was just used"
            ),
        ));
    };
    Ok(Answer::inconclusive(format!(
        "loads slow down from {misses} pages of {} on, {doubt}",
        Bytes(PAGE)
    )))
}

//! What a level's loads take, and how far that may be off.

use super::curve::{self, Curve, largest_known_cache};
use super::lap::{self, Sample};
use super::plateaus::Plateau;
use super::timer::{PRECISION, Timer};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::record::LevelName::{self, L2, L2Far, L3, Memory};

/// Standard errors by which a latency may be off.
const ERRORS: f64 = 3.5;
/// Rings behind one latency. Those in front of L2 are small, and may be ten times as many.
const MOST_RINGS: usize = 12;
/// Each line has a time of its own, so a working set must have this many that can be timed.
const FEWEST_LINES: u64 = 512;
/// Two levels are apart if this share of the nearer's loads lies on its side of their middle.
const NEARLY_ALL: f64 = 0.95;

/// That of the plateau at `place`, and its doubt, in cycles.
pub fn of(
    oracle: &mut Oracle,
    curve: &Curve,
    timer: Timer,
    name: LevelName,
    place: usize,
) -> Result<(f64, f64)> {
    let plateau = &curve.plateaus[place];
    // A nearer level that is almost as slow may have served the smaller working sets.
    let least = match name {
        L2 => FEWEST_LINES * curve.reading.grain,
        L3 => plateau.last_bytes / 2,
        Memory => (2 * largest_known_cache(oracle.rig().describe()))
            .clamp(plateau.last_bytes / 3, plateau.last_bytes),
        _ => 0,
    };
    let bytes = least.max(plateau.inner_bytes());
    let mut samples = plateau.samples.clone();
    samples.retain(|sample| sample.bytes >= least);
    let is_enough = |samples: &[Sample]| {
        let own = (!samples.is_empty()).then(|| Plateau::of(samples));
        own.is_some_and(|own| own.error() <= PRECISION * (own.typical - timer.cost))
    };
    // Some policies would take many laps to admit a working set to L2 again, so its hits stand in.
    if name == L2 && (plateau.width() == 1.0 || !is_enough(&samples)) {
        samples.clear();
    }
    let most = if name < L2 { 10 * MOST_RINGS } else { MOST_RINGS };
    while name != L2 && samples.len() < most && !is_enough(&samples) {
        for _ in 0..=samples.len() / 3 {
            samples.push(curve.again(oracle, place, bytes)?);
        }
    }
    // Of a line that is longer than the ring assumes, a timed load may find what another has brought in.
    if let Some(nearer) = curve.plateaus[..place].last().filter(|_| name == Memory) {
        let halfway = nearer.typical.midpoint(plateau.typical);
        for sample in samples.iter_mut().filter(|sample| sample.typical > halfway) {
            if nearer.share_below(halfway) > NEARLY_ALL {
                *sample = sample.only(|time| time > halfway);
            }
        }
    }
    let hits = &curve.l2_hits;
    let own = if samples.is_empty() { hits.clone() } else { Plateau::of(&samples) };
    // Their times are skewed. So are L2's where a few banks differ much, which the hits show.
    let centre = |of: &Plateau| if matches!(name, L2Far | Memory) { of.mean() } else { of.typical };
    let mut latency = if samples.is_empty() { hits.mean() } else { centre(&own) };
    let mut error = own.error().hypot(timer.error);
    if name >= L2 && !samples.is_empty() {
        // Under a coarse interleave a working set lies in few banks, which may be near or far.
        let here = Plateau::of(&[curve::l2_hits(oracle, bytes)?]);
        latency += hits.mean() - centre(&here);
        error = error.hypot(hits.error()).hypot(here.error());
    }
    // Loads that cannot be told from L2's hits may be such.
    let mut as_hits = 0.0;
    if name == L3 {
        // If many were left out for that, they may be L3's own nearer loads.
        let whole = lap::stretch(
            oracle,
            0,
            bytes / curve.reading.grain * curve.reading.grain,
            curve.reading,
        )?;
        let many_are_nearer = whole.share_below(hits.typical.midpoint(own.typical)) > 0.35;
        as_hits = if many_are_nearer { 1.0 } else { 2.0 * own.share_below(hits.typical) };
    }
    Ok((latency - timer.cost, ERRORS * error + as_hits * (own.typical - hits.typical)))
}

//! What a level's loads take, and how far that may be off.

use statrs::statistics::Statistics;

use super::curve::{self, Curve, largest_known_cache};
use super::lap::{self, Sample};
use super::plateau::{CLEAR_STEP, Plateau, differ};
use super::timer::{PRECISION, Timer};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::stats;
use crate::pattern::Program;
use crate::record::LevelName::{self, L2, L2Far, L3, Memory};

/// Standard errors by which a latency may be off.
const ERRORS: f64 = 3.5;
/// Rings behind one latency. Those in front of L2 are small, and may be ten times as many.
const MOST_RINGS: usize = 12;
/// Each line has a time of its own, so a working set must have this many that can be timed.
pub const FEWEST_LINES: u64 = 512;
/// Two levels are apart if this share of the nearer's loads lies on its side of their middle.
const NEARLY_ALL: f64 = 0.95;
/// Bytes in which near and far lines have their true shares.
const MANY_HOMES: u64 = 32 << 20;
/// About 100 ms, which is as long as the first warm-up.
const BUSY_CYCLES: f64 = 1e8;

/// All in cycles.
pub struct Latency {
    pub cycles: f64,
    /// How far noise, or the loads of another level, may have moved it.
    pub doubt: f64,
    /// What it grows by once the card is kept busy.
    pub rise: f64,
}

/// Memory's behind a mirrored L2: the mean of near and far lines. Other plateaus have the misses of
/// near lines among their loads, so only hits are taken out.
pub fn behind_mirrors(oracle: &mut Oracle, curve: &Curve, timer: Timer) -> Result<Latency> {
    let (place, hit) = (curve.plateaus.len() - 1, curve.l2_hits.typical);
    let plateau = &curve.plateaus[place];
    let bytes = curve.samples[curve.samples.len() - 1]
        .bytes
        .min(MANY_HOMES.max(4 * largest_known_cache(oracle.rig().describe())));
    let (mut times, mut wander) = (Vec::<f64>::new(), 0.0_f64);
    for _ in 0..MOST_RINGS / 2 {
        let ring = lap::from_start(oracle, bytes, curve.reading)?;
        times.extend(ring.times.iter().filter(|&&time| time > (1.0 + 2.0 * CLEAR_STEP) * hit));
        wander = wander.max(ring.wander);
    }
    if times.len() < FEWEST_LINES as usize {
        return of(oracle, curve, timer, Memory, place);
    }
    let [low, high] = [0.25, 0.75].map(|share| stats::quantile(&times, share));
    times.retain(|&time| time <= high + 2.0 * (high - low));
    let error = times.iter().population_std_dev() / (times.len() as f64).sqrt();
    Ok(Latency {
        cycles: times.iter().mean() - timer.cost,
        doubt: ERRORS * error.hypot(wander).hypot(timer.error),
        rise: rise_after_work(oracle, curve, place, plateau)?,
    })
}

/// That of the plateau at `place`.
pub fn of(
    oracle: &mut Oracle,
    curve: &Curve,
    timer: Timer,
    name: LevelName,
    place: usize,
) -> Result<Latency> {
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
    if name >= L3 {
        // Its near lines may have passed for a level of their own, and been taken out of its samples.
        let is_own = |whole: &&Sample| samples.iter().any(|own| own.bytes == whole.bytes);
        let whole = curve.samples.iter().filter(is_own);
        samples =
            whole.map(|whole| before_next(curve, place, curve.behind(place, whole))).collect();
    }
    let is_enough = |samples: &[Sample]| {
        let own = (!samples.is_empty()).then(|| Plateau::of(samples));
        own.is_some_and(|own| own.error() <= PRECISION * (own.typical - timer.cost))
    };
    // Some policies would take many laps to admit a working set to L2 again, so its hits stand in.
    // They also do if the next level is so near that its loads cannot be taken out.
    let is_next_near = (curve.plateaus.get(place + 1))
        .is_some_and(|next| !differ(plateau.typical, next.typical, 2.0 * CLEAR_STEP));
    if name == L2 && (plateau.width() == 1.0 || is_next_near || !is_enough(&samples)) {
        samples.clear();
    }
    let most = if name < L2 { 10 * MOST_RINGS } else { MOST_RINGS };
    while name != L2 && samples.len() < most && !is_enough(&samples) {
        for _ in 0..=samples.len() / 3 {
            samples.push(before_next(curve, place, curve.again(oracle, place, bytes)?));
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
    let mut latency = if samples.is_empty() { hits.mean_of_hits() } else { centre(&own) };
    let mut error = own.error().hypot(timer.error);
    if name >= L2 && !samples.is_empty() {
        // Under a coarse interleave a working set lies in few banks, which may be near or far.
        let here = Plateau::of(&[curve::l2_hits(oracle, bytes)?]);
        latency += hits.mean_of_hits() - centre(&here);
        error = error.hypot(hits.error()).hypot(here.error());
    }
    // Loads that cannot be told from L2's hits may be such.
    let mut as_hits = 0.0;
    if name == L3 {
        // If many were left out for that, they may be L3's own nearer loads.
        let whole = lap::from_start(oracle, bytes, curve.reading)?;
        let many_are_nearer = whole.share_below(hits.typical.midpoint(own.typical)) > 0.35;
        as_hits = if many_are_nearer { 1.0 } else { 2.0 * own.share_below(hits.typical) };
    }
    let doubt = ERRORS * error + as_hits * (own.typical - hits.typical);
    let rise = if name >= L3 { rise_after_work(oracle, curve, place, &own)? } else { 0.0 };
    Ok(Latency { cycles: latency - timer.cost, doubt, rise })
}

/// `sample` without the loads that the level after the plateau at `place` clearly served.
fn before_next(curve: &Curve, place: usize, sample: Sample) -> Sample {
    let [own, next, ..] = &curve.plateaus[place..] else { return sample };
    let halfway = own.typical.midpoint(next.typical);
    let are_apart = own.share_below(halfway).min(1.0 - next.share_below(halfway)) > NEARLY_ALL;
    if are_apart && sample.typical < halfway { sample.only(|time| time < halfway) } else { sample }
}

/// What the loads of the plateau at `place` surely take more than `own` after a long dispatch. Between
/// short ones a card may never reach its full clock, and its misses then take fewer cycles.
fn rise_after_work(oracle: &mut Oracle, curve: &Curve, place: usize, own: &Plateau) -> Result<f64> {
    let (variant, warm_laps) =
        (oracle.subject().variant, (BUSY_CYCLES / curve.l2_hits.typical) as u32);
    let mut rise = 0.0_f64;
    // The host may pause between the two dispatches.
    for _ in 0..2 {
        oracle.rig().time(&Program::Ring { offsets: vec![0], warm_laps, laps: 1 }, variant)?;
        let ring = curve.again(oracle, place, own.inner_bytes())?;
        let after = Plateau::of(&[before_next(curve, place, ring)]);
        if after.typical - own.typical > own.noise_beside(&after) {
            rise = rise.max(after.typical - own.typical);
        }
    }
    Ok(rise)
}

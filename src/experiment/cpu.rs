//! Controls and search on the CPU, from whole rings alone.

use super::Rig;
use super::stats::median;
use crate::error::{Error, ErrorKind, Result};
use crate::pattern::Ring;
use crate::record::{CliffStep, Controls, Diagnosis, FoundSet, Levels};
use crate::units::KIB;

/// L1d is indexed by the low address bits, so lines this far apart, or a power of two further, share a set.
const STRIDES: [u64; 4] = [4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB];
/// More lines than any L1d has ways, and fewer pages than a first-level TLB holds.
const MOST_LINES: u32 = 26;
const VOTES: u64 = 7;
/// The least ratio of latencies that counts as a step.
const LEAST_STEP: f64 = 1.25;

fn latency(rig: &mut Rig, stride: u64, lines: u32, order: u64) -> Result<f64> {
    let ring = Ring::strided(stride, lines, rig.seed.wrapping_add(order));
    rig.sample(&ring, rig.l2, rig.sample_loads())
}

pub fn controls(rig: &mut Rig, empty: f64) -> Result<Controls> {
    let mut over_orders = |stride, lines| {
        (0..VOTES).map(|order| latency(rig, stride, lines, order)).collect::<Result<Vec<_>>>()
    };
    let hits = over_orders(64, 4)?;
    let misses = STRIDES[..3]
        .iter()
        .map(|&stride| Ok(median(&over_orders(stride, MOST_LINES)?)))
        .collect::<Result<Vec<_>>>()?;
    let must_hit = median(&hits);
    // The smallest stride that misses has the least of the TLB in it.
    let must_miss =
        misses.iter().copied().find(|&miss| miss > LEAST_STEP * must_hit).unwrap_or(misses[0]);
    // In some orders, one line too many misses only about once a lap.
    let margin = 0.08 * (must_miss - must_hit);
    rig.levels = Levels {
        empty,
        l1_hit: must_hit,
        must_hit,
        must_miss,
        noise: super::stats::spread(&hits),
        margin,
        ceiling: 0.0,
    };
    Ok(rig.verdict((must_miss <= LEAST_STEP * must_hit).then_some(Diagnosis::Noisy), Vec::new()))
}

/// Whether a ring that takes `time` a load misses. The clock rate drifts, so a hit is timed anew.
pub fn misses(rig: &mut Rig, time: f64) -> Result<bool> {
    let hits = (0..VOTES).map(|order| latency(rig, 64, 4, order)).collect::<Result<Vec<_>>>()?;
    Ok(time / median(&hits) > 1.0 + rig.levels.margin / rig.levels.must_hit)
}

/// The lines before the largest step, if most visiting orders agree; and the median curve.
fn step(rig: &mut Rig, stride: u64) -> Result<(Option<u32>, Vec<CliffStep>)> {
    let mut curves = Vec::new();
    for order in 0..VOTES {
        curves.push(
            (1..=MOST_LINES)
                .map(|lines| latency(rig, stride, lines, order))
                .collect::<Result<Vec<_>>>()?,
        );
    }
    let largest_step = |curve: &Vec<f64>| {
        let rises = curve.windows(2).map(|pair| pair[1] / pair[0]).zip(1u32..);
        rises
            .filter(|rise| rise.0 > LEAST_STEP)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|rise| rise.1)
    };
    let votes: Vec<u32> = curves.iter().filter_map(largest_step).collect();
    let majority = votes
        .iter()
        .copied()
        .find(|ways| votes.iter().filter(|&vote| vote == ways).count() as u64 > VOTES / 2);
    let at = |lines: u32| {
        median(&curves.iter().map(|curve| curve[lines as usize - 1]).collect::<Vec<_>>())
    };
    Ok((
        majority,
        (1..=MOST_LINES)
            .map(|lines| CliffStep { lines, latency: at(lines), miss_rate: None })
            .collect(),
    ))
}

/// Doubles the stride until the step stays where it was: only then are the lines in one set.
pub fn find_set(
    rig: &mut Rig,
    lines: impl FnOnce(u32) -> u32,
) -> Result<(FoundSet, Vec<CliffStep>)> {
    let clock = std::time::Instant::now();
    let mut tests = 0;
    for attempts in 1..=5 {
        let mut previous = None;
        for stride in STRIDES {
            let (ways, curve) = step(rig, stride)?;
            tests += VOTES * u64::from(MOST_LINES);
            if let Some((ways, curve)) = previous.and_then(|(before, curve)| {
                ways.filter(|&ways| Some(ways) == before && ways > 1).zip(Some(curve))
            }) {
                let offsets = (0..u64::from(lines(ways).max(ways + 1)))
                    .map(|line| line * stride / 2)
                    .take_while(|&offset| offset < rig.buffer)
                    .collect();
                return Ok((
                    FoundSet {
                        ways,
                        offsets,
                        tests,
                        attempts,
                        seconds: Some(clock.elapsed().as_secs_f64()),
                    },
                    curve,
                ));
            }
            previous = Some((ways, curve));
        }
    }
    Err(Error::new(
        ErrorKind::Inconclusive,
        "no step in latency repeats at two strides on this CPU; run again on an idle machine",
    ))
}

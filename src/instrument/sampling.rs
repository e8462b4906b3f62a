//! The latency of a ring, timed as a whole. It needs no calibration.

use super::rig::Rig;
use super::stats;
use crate::error::Result;
use crate::kernel::Variant;
use crate::pattern::Ring;
use crate::record::Latency;

const LEAST_SAMPLES: usize = 10;
const MOST_SAMPLES: usize = 60;
/// Sampling stops once the 95% interval is within this share of the median.
const PRECISION: f64 = 0.01;

/// Laps for at least `loads` loads, and for so many that the timer's cost is a small fraction of a percent.
fn laps(rig: &Rig, ring: &Ring, loads: u32) -> u32 {
    ring.laps_for(loads.max(if rig.describe().tests_l1() { 8192 } else { 512 }))
}

/// Loads a ring by `own`, the variant of the controls, before it runs under another. Lines that are
/// evicted first keep the ways that they have and win no more, so the outcome would hang on earlier work.
pub fn prime(rig: &mut Rig, own: Variant, ring: &Ring, variant: Variant) -> Result<()> {
    if variant != own {
        rig.time(&ring.program(0), own)?;
    }
    Ok(())
}

/// The time per load of one dispatch of at least `loads` loads.
pub fn sample(
    rig: &mut Rig,
    own: Variant,
    ring: &Ring,
    variant: Variant,
    loads: u32,
) -> Result<f64> {
    prime(rig, own, ring, variant)?;
    let laps = laps(rig, ring, loads);
    Ok(rig.time(&ring.program(laps), variant)?[0] / f64::from(laps * ring.lines()))
}

/// Samples until the interval is tight. `taken` holds the samples that Criterion already has,
/// each with the loads that it asked for; if there are enough, they alone are used.
pub fn latency(
    rig: &mut Rig,
    own: Variant,
    ring: &Ring,
    variant: Variant,
    taken: &[(u32, f64)],
) -> Result<Latency> {
    let timed_loads = |rig: &Rig, asked| u64::from(laps(rig, ring, asked) * ring.lines());
    let mut loads = taken.iter().map(|sample| timed_loads(rig, sample.0)).sum();
    let mut times: Vec<f64> = taken.iter().map(|sample| sample.1).collect();
    loop {
        if times.len() >= LEAST_SAMPLES {
            let latency = stats::latency(&times, rig.describe().unit, loads)
                .ok_or_else(|| rig.still_clock())?;
            let tight = (latency.high - latency.median).max(latency.median - latency.low)
                <= PRECISION * latency.median;
            if tight || !taken.is_empty() || times.len() >= MOST_SAMPLES {
                return Ok(latency);
            }
        }
        times.push(sample(rig, own, ring, variant, 0)?);
        loads += timed_loads(rig, 0);
    }
}

/// What two clock readings cost with no load between. Fails if loads take no time either.
pub fn empty_time(rig: &mut Rig, variant: Variant) -> Result<f64> {
    let ring = Ring::strided(128, 8, 0);
    if rig.time(&ring.program(64), variant)?[0] <= 0.0 {
        return Err(rig.still_clock());
    }
    let times = (0..5).map(|_| Ok(rig.time(&ring.program(0), variant)?[0]));
    Ok(stats::median(&times.collect::<Result<Vec<_>>>()?))
}

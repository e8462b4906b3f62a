//! What timing a load alone adds to it.

use rand::Rng;

use super::lap::{self, Reading};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::{sampling, stats};
use crate::pattern::{Program, Ring, Step};

const LINES: u32 = 8;
const LAPS: usize = 64;
/// Rare delays make each sample vary by several cycles, and wander by more.
const SAMPLES_A_ROUND: usize = 100;
const MOST_ROUNDS: usize = 20;
/// Every latency rests on the cost, so it is wanted to within this share of the least.
const PRECISION: f64 = 0.006;

#[derive(Clone, Copy)]
pub struct Timer {
    pub cost: f64,
    /// Its standard error.
    pub error: f64,
}

/// The same few lines, timed singly and as a ring. They come from L2, as an L1 may answer faster than
/// the ring's loop goes round. The `fastest` level takes so many cycles, with the cost.
pub fn measure(oracle: &mut Oracle, fastest: f64) -> Result<Timer> {
    let Reading { grain, variant: own, .. } = Reading::dense(oracle);
    let lines = Vec::from_iter((0..LINES).map(|line| u64::from(line) * grain));
    let ring = Ring::strided(grain, LINES, 0);
    let as_ring = |oracle: &mut Oracle| sampling::sample(oracle.rig(), own, &ring, own, 0);
    let mut costs = Vec::new();
    loop {
        for _ in 0..SAMPLES_A_ROUND {
            let delays = delays(oracle, &lines)?;
            // Compute units may take turns, so the order is left to chance.
            costs.push(match oracle.random.random() {
                true => delays + singly(oracle, &lines)? - as_ring(oracle)?,
                false => delays - as_ring(oracle)? + singly(oracle, &lines)?,
            });
        }
        let (cost, error) = (stats::middle_mean(&costs), lap::error_of_middle_mean(&costs));
        if error <= PRECISION * (fastest - cost) || costs.len() == MOST_ROUNDS * SAMPLES_A_ROUND {
            return Ok(Timer { cost, error });
        }
    }
}

/// What a load of one of `lines` takes, but for rare delays.
fn singly(oracle: &mut Oracle, lines: &[u64]) -> Result<f64> {
    let Reading { stride, variant, .. } = Reading::dense(oracle);
    let steps = Vec::from_iter(lines.iter().copied().map(Step::Time)).repeat(LAPS);
    let times = oracle.rig().time(&Program::Evict { steps, stride }, variant)?;
    let of_line = |line: usize| {
        let mut times = Vec::from_iter(times[line..].iter().copied().step_by(lines.len()));
        let usual = stats::median(&times);
        times.retain(|&time| time <= 2.0 * usual);
        stats::middle_mean(&times)
    };
    Ok((0..lines.len()).map(of_line).sum::<f64>() / lines.len() as f64)
}

/// What rare delays add to the average load of a ring. No latency here includes them. Its many hits
/// also win each of the `lines` a way, whatever the policy.
fn delays(oracle: &mut Oracle, lines: &[u64]) -> Result<f64> {
    let timed = lines.iter().flat_map(|&line| [line; LAPS]).collect();
    // They are loaded first, as L2 may have been emptied since the last dispatch.
    let (hits, own) = (Program::trace(lines.into(), timed), oracle.subject().variant);
    let times = oracle.rig().time(&hits, own)?;
    let usual = stats::median(&times);
    let delays = times.iter().filter(|&&time| time > 2.0 * usual).map(|time| time - usual);
    Ok(delays.sum::<f64>() / times.len() as f64)
}

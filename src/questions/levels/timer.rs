//! What timing a load alone adds to it.

use rand::Rng;

use super::lap;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::{sampling, stats};
use crate::pattern::{GRANULE, Program, Ring, Step};

const RING_LOADS: usize = 8;
const LOADS: usize = 512;
/// Rare delays make each sample vary by several cycles, and wander by more.
const SAMPLES_A_ROUND: usize = 100;
const MOST_ROUNDS: usize = 20;
/// The standard error that is wanted of a latency, as a share of it. All rest on the cost.
pub const PRECISION: f64 = 0.005;

#[derive(Clone, Copy)]
pub struct Timer {
    pub cost: f64,
    /// Its standard error.
    pub error: f64,
}

/// One line, timed singly and as a ring. It comes from L2, as an L1 may answer faster than the ring's
/// loop goes round. The `fastest` level takes so many cycles, with the cost.
pub fn measure(oracle: &mut Oracle, fastest: f64) -> Result<Timer> {
    let (own, ring) = (oracle.subject().variant, Ring::ordered(vec![0; RING_LOADS]));
    let as_ring = |oracle: &mut Oracle| sampling::sample(oracle.rig(), own, &ring, own, 0);
    let mut costs = Vec::new();
    loop {
        for _ in 0..SAMPLES_A_ROUND {
            // Compute units may take turns, so the order is left to chance.
            costs.push(match oracle.random.random() {
                true => singly(oracle)? - as_ring(oracle)?,
                false => -as_ring(oracle)? + singly(oracle)?,
            });
        }
        let (cost, error) = (stats::middle_mean(&costs), lap::error_of_middle_mean(&costs));
        if error <= PRECISION * (fastest - cost) || costs.len() == MOST_ROUNDS * SAMPLES_A_ROUND {
            return Ok(Timer { cost, error });
        }
    }
}

/// What a hit takes alone. It is a plain mean, as a ring's time is, so that skew and rare delays cancel.
fn singly(oracle: &mut Oracle) -> Result<f64> {
    let (own, steps) = (oracle.subject().variant, vec![Step::Time(0); 1 + LOADS]);
    let times = oracle.rig().time(&Program::Evict { steps, stride: GRANULE }, own)?;
    Ok(times[1..].iter().sum::<f64>() / LOADS as f64)
}

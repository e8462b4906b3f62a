//! Which of several ways to read a matrix is faster, on a host that may be noisy.

use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::throughput::{self, Arm};
use crate::record::Estimate;

/// Rates within this factor are as good as each other.
pub const AS_GOOD: f64 = 1.03;
/// A pitch that may be slower than the best by this factor is not called good.
pub const SURELY_GOOD: f64 = 1.05;
pub const SCREENING_ROUNDS: usize = 5;
/// Nine samples give a 95% interval that leaves out the worst on each side.
pub const ROUNDS: usize = 9;
const MOST_ROUNDS: usize = 45;

/// The gain of the second arm. On a noisy host one race in fifty shows a gain by chance, so a loose
/// one must repeat.
pub fn duel(oracle: &mut Oracle, slow: &Arm, fast: &Arm) -> Result<Estimate> {
    let gain = race_afresh(oracle, slow, fast)?;
    if gain.low <= AS_GOOD || gain.high < SURELY_GOOD * gain.low {
        return Ok(gain);
    }
    let again = race_afresh(oracle, slow, fast)?;
    Ok(if again.low > AS_GOOD { gain } else { again })
}

/// Samples two new arms until the gain of the second is clearly above `AS_GOOD`, or clearly small.
fn race_afresh(oracle: &mut Oracle, slow: &Arm, fast: &Arm) -> Result<Estimate> {
    let mut arms = [slow.afresh(), fast.afresh()];
    for _ in 0..MOST_ROUNDS / ROUNDS {
        throughput::race(oracle, &mut arms, ROUNDS)?;
        let gain = arms[1].gain_over(&arms[0]);
        if gain.low > SURELY_GOOD || gain.high < AS_GOOD {
            break;
        }
    }
    Ok(arms[1].gain_over(&arms[0]))
}

/// Races all `arms`, and then longer those that could be the best.
pub fn screen(oracle: &mut Oracle, arms: Vec<(u64, Arm)>) -> Result<Vec<(u64, Arm)>> {
    let (pads, mut arms): (Vec<u64>, Vec<Arm>) = arms.into_iter().unzip();
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
    let is_loose = |arm: &Arm| arm.rate().high > AS_GOOD * arm.rate().low;
    for _ in 0..3 {
        if 2 * arms.iter().filter(|arm| is_loose(arm)).count() > arms.len() {
            throughput::race(oracle, &mut arms, ROUNDS)?;
        }
    }
    Ok(pads.into_iter().zip(arms).collect())
}

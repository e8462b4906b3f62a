//! Which of several ways to read a matrix is faster, on a host that may be noisy.

use std::collections::BTreeSet;

use super::matrix::Matrix;
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::throughput::{self, Arm};
use crate::record::{Estimate, PitchPoint};

/// Rates within this factor are as good as each other.
pub const AS_GOOD: f64 = 1.03;
/// A pitch that may be slower than the best by this factor is not called good.
pub const SURELY_GOOD: f64 = 1.05;
pub const SCREENING_ROUNDS: usize = 5;
/// Nine samples give a 95% interval that leaves out the worst on each side.
pub const ROUNDS: usize = 9;
const MOST_ROUNDS: usize = 45;
/// After so many duels that decide nothing, the host is too noisy for more.
pub const MOST_DOUBTS: usize = 3;
/// An effect that the chance of where rows fall does not explain.
pub const CLEAR: f64 = 1.15;

/// Whether `gain` is surely above 3%, and may be above 5%. The rates of two good pitches often
/// differ by less, by the chance of where their rows fall.
fn is_worth_a_pad(gain: Estimate) -> bool {
    gain.low > AS_GOOD && gain.high > SURELY_GOOD
}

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

/// Samples two new arms until the gain of the second is clearly small, or is known to 3%.
fn race_afresh(oracle: &mut Oracle, slow: &Arm, fast: &Arm) -> Result<Estimate> {
    let mut arms = [slow.afresh(), fast.afresh()];
    for _ in 0..MOST_ROUNDS / ROUNDS {
        throughput::race(oracle, &mut arms, ROUNDS)?;
        let gain = arms[1].gain_over(&arms[0]);
        if gain.high < SURELY_GOOD || gain.low > AS_GOOD && gain.high < AS_GOOD * gain.low {
            break;
        }
    }
    Ok(arms[1].gain_over(&arms[0]))
}

/// A pitch with each of its pads, after their first rounds.
pub struct Race {
    pub pitch: u64,
    /// Ascending from 0.
    pub pads: Vec<u64>,
    arms: Vec<Arm>,
}

/// What fresh duels make of some of the pads.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    Won {
        pad: u64,
        gain: Estimate,
    },
    NoGain,
    /// A pad may gain nothing, or up to this factor.
    Unsure(f64),
}

impl Race {
    /// It goes on for longer if most of the rates are loose.
    pub fn run(
        oracle: &mut Oracle,
        matrix: &Matrix,
        pitch: u64,
        pads: &BTreeSet<u64>,
    ) -> Result<Self> {
        // Narrower loads take more lanes. That is another kernel, which may be faster for that alone.
        let load_bytes = |pad: u64| matrix.stream(pitch + pad).load_bytes();
        let pads =
            Vec::from_iter(pads.iter().copied().filter(|&pad| load_bytes(pad) >= load_bytes(0)));
        let mut arms = Vec::from_iter(pads.iter().map(|pad| matrix.arm(oracle, pitch + pad)));
        throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
        let is_loose = |arm: &Arm| arm.rate().high > AS_GOOD * arm.rate().low;
        for _ in 0..3 {
            if 2 * arms.iter().filter(|arm| is_loose(arm)).count() > arms.len() {
                throughput::race(oracle, &mut arms, ROUNDS)?;
            }
        }
        Ok(Self { pitch, pads, arms })
    }

    pub fn arm(&self, pad: u64) -> &Arm {
        &self.arms[self.pads.partition_point(|&own| own < pad)]
    }

    /// The median gain of `pad` over none.
    pub fn gain(&self, pad: u64) -> f64 {
        self.arm(pad).gain_over(self.arm(0)).median
    }

    pub fn best_gain(&self, pads: &[u64]) -> f64 {
        pads.iter().map(|&pad| self.gain(pad)).fold(1.0, f64::max)
    }

    pub fn points(&self, matrix: &Matrix) -> Vec<PitchPoint> {
        self.pads.iter().map(|&pad| matrix.point(self.pitch, pad, self.arm(pad))).collect()
    }

    /// The first of `pads` that is as good as their best, if it surely beats the pad `rival`. Else
    /// any that does: there is no gain only if none of them may gain 5%.
    pub fn winner(&self, oracle: &mut Oracle, pads: &[u64], rival: u64) -> Result<Outcome> {
        let (rival, best) = (self.arm(rival), self.best_gain(pads));
        let over_rival = |pad: &u64| self.arm(*pad).gain_over(rival);
        let mut hopeful =
            Vec::from_iter(pads.iter().copied().filter(|pad| over_rival(pad).high > SURELY_GOOD));
        let first = hopeful.iter().copied().find(|&pad| AS_GOOD * self.gain(pad) >= best);
        hopeful.retain(|&pad| Some(pad) != first);
        hopeful.sort_by(|a, b| self.gain(*b).total_cmp(&self.gain(*a)));
        let mut doubts = Vec::new();
        for pad in first.into_iter().chain(hopeful) {
            let gain = duel(oracle, rival, self.arm(pad))?;
            if is_worth_a_pad(gain) {
                return Ok(Outcome::Won { pad, gain });
            }
            doubts.extend((gain.high > SURELY_GOOD).then_some(gain.high));
            if doubts.len() == MOST_DOUBTS {
                break;
            }
        }
        Ok(doubts.into_iter().reduce(f64::max).map_or(Outcome::NoGain, Outcome::Unsure))
    }
}

/// The reason for an [`Outcome::Unsure`].
pub fn doubt(oracle: &mut Oracle, most: f64) -> String {
    let most =
        if most < 100.0 { format!("up to {:.0}%", 100.0 * (most - 1.0)) } else { "much".into() };
    let remedy = oracle.rig().remedy_for_noise();
    format!("the rates vary too much: a pad may gain nothing, or {most}; {remedy}")
}

//! Which of several pads makes the same work faster, on a host that may be noisy.

use std::collections::BTreeSet;

use super::oracle::Oracle;
use super::stats;
use super::throughput::{self, Arm};
use crate::error::Result;
use crate::record::Estimate;

/// Rates within this factor are as good as each other.
pub const AS_GOOD: f64 = 1.03;
/// A pitch that may be slower than the best by this factor is not called good.
pub const SURELY_GOOD: f64 = 1.05;
pub const SCREENING_ROUNDS: usize = 5;
/// Arms whose rates repeat within this factor need no more rounds to be ranked.
const STEADY: f64 = 1.015;
/// Nine samples give a 95% interval that leaves out the worst on each side.
pub const ROUNDS: usize = 9;
/// The fewest whose range is such an interval.
const LEAST_ROUNDS: usize = 6;
const MOST_ROUNDS: usize = 45;
/// After so many duels that decide nothing, the host is too noisy for more.
pub const MOST_DOUBTS: usize = 3;
/// An effect that the chance of where rows fall does not explain.
pub const CLEAR: f64 = 1.15;
/// Of a stream that goes round a few listed rows.
pub const MOST_LISTED_ROWS: u32 = 1 << 17;
pub const NO_GAIN: Estimate = Estimate { median: 1.0, low: 1.0, high: 1.0 };

/// Multiples of `unit`, ascending from 0: the smallest, every 16 B up to 512 B, 1 to 4 KiB, and those
/// that end rows on a boundary. The sets that overflow change from one to the next, so none stands for another.
pub fn pads(pitch: u64, unit: u64) -> BTreeSet<u64> {
    let to_boundaries = [(16, 8), (64, 4), (128, 4), (256, 3), (1024, 2), (4096, 1)]
        .into_iter()
        .flat_map(|(size, count)| (1..=count).map(move |nth| (pitch / size + nth) * size - pitch));
    let small = (0..=512).step_by(16).chain([unit, 2 * unit, 1024, 2048, 4096]);
    let all = to_boundaries.chain(small).map(|pad| pad.next_multiple_of(unit));
    all.filter(|&pad| pad <= pitch.max(512).max(2 * unit)).collect()
}

/// Whether `gain` is surely above 3%, and may be above 5%. The rates of two good pitches often
/// differ by less, by the chance of where their rows fall.
pub fn is_worth_a_pad(gain: Estimate) -> bool {
    gain.low > AS_GOOD && gain.high > SURELY_GOOD
}

/// Races `arms` for up to [`SCREENING_ROUNDS`], and stops once their rates are clear. A dispatch is
/// slow by chance now and then, so a few may be loose if no arm is ever much faster than the first.
pub fn screen(oracle: &mut Oracle, arms: &mut [Arm]) -> Result<()> {
    throughput::race(oracle, arms, 1)?;
    for _ in 1..SCREENING_ROUNDS {
        throughput::race(oracle, arms, 1)?;
        let loose = arms.iter().filter(|arm| !arm.is_settled(STEADY)).count();
        let has_no_gain = arms.iter().all(|arm| arm.rate().high < AS_GOOD * arms[0].rate().high);
        if loose == 0 || has_no_gain && 4 * loose <= arms.len() {
            break;
        }
    }
    Ok(())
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

/// The gain of the second arm, over so many `draws` of a few lines. Each falls on the banks in its own way.
pub fn gain_over_draws(
    oracle: &mut Oracle,
    draws: usize,
    draw: impl Fn(&mut Oracle) -> [Arm; 2],
) -> Result<Option<Estimate>> {
    let mut gains = Vec::new();
    for _ in 0..draws {
        let mut arms = draw(oracle);
        throughput::race(oracle, &mut arms, 1)?;
        gains.push(arms[1].gain_over(&arms[0]).median);
    }
    Ok(stats::estimate(&gains))
}

/// Samples two new arms until the gain of the second is clearly small, or is known to 3%.
fn race_afresh(oracle: &mut Oracle, slow: &Arm, fast: &Arm) -> Result<Estimate> {
    let mut arms = [slow.afresh(), fast.afresh()];
    for rounds in 1..=MOST_ROUNDS {
        throughput::race(oracle, &mut arms, 1)?;
        let gain = arms[1].gain_over(&arms[0]);
        let is_steady = arms.iter().all(|arm| arm.repeats_within(STEADY));
        let is_clear = is_steady && (gain.high < AS_GOOD || gain.low > CLEAR);
        let is_known =
            gain.high < SURELY_GOOD || gain.low > AS_GOOD && gain.high < AS_GOOD * gain.low;
        // Each look is another chance of a false interval, so there are few.
        if rounds == LEAST_ROUNDS && is_clear || rounds % ROUNDS == 0 && is_known {
            break;
        }
    }
    Ok(arms[1].gain_over(&arms[0]))
}

/// Work as it is given and with each of its pads, after their first rounds. `P` names a pad.
pub struct Race<P> {
    /// Ascending. The first is no pad at all.
    pub pads: Vec<P>,
    arms: Vec<Arm>,
    /// Whether its gains are quoted with intervals, which only a duel gives.
    needs_intervals: bool,
}

/// What fresh duels make of some of the pads.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<P> {
    Won {
        pad: P,
        gain: Estimate,
    },
    NoGain,
    /// A pad may gain nothing, or up to this factor.
    Unsure(f64),
}

/// What they make of all, where only some have the alignment that was asked for.
pub struct Verdict<P> {
    pub aligned: Outcome<P>,
    /// One of the others that is faster still, with its gain over none.
    pub finer: Option<(P, Estimate)>,
    /// What a pad may gain, if the noise has left that open.
    pub doubt: Option<f64>,
}

impl<P: Copy + Ord> Race<P> {
    /// With rounds enough for an interval of each rate.
    pub fn run(oracle: &mut Oracle, pads: Vec<P>, mut arms: Vec<Arm>) -> Result<Self> {
        throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
        Self::tightened(oracle, pads, arms)
    }

    /// With rounds enough to rank the pads.
    pub fn briefly(oracle: &mut Oracle, pads: Vec<P>, mut arms: Vec<Arm>) -> Result<Self> {
        screen(oracle, &mut arms)?;
        Ok(Self { needs_intervals: false, ..Self::tightened(oracle, pads, arms)? })
    }

    /// It goes on for longer if most of the rates are loose.
    fn tightened(oracle: &mut Oracle, pads: Vec<P>, mut arms: Vec<Arm>) -> Result<Self> {
        let is_loose = |arm: &Arm| arm.rate().high > AS_GOOD * arm.rate().low;
        for _ in 0..3 {
            if 2 * arms.iter().filter(|arm| is_loose(arm)).count() > arms.len() {
                throughput::race(oracle, &mut arms, ROUNDS)?;
            }
        }
        Ok(Self { pads, arms, needs_intervals: true })
    }

    pub fn arm(&self, pad: P) -> &Arm {
        &self.arms[self.pads.partition_point(|&own| own < pad)]
    }

    /// The median gain of `pad` over none.
    pub fn gain(&self, pad: P) -> f64 {
        self.arm(pad).gain_over(&self.arms[0]).median
    }

    pub fn best_gain(&self, pads: &[P]) -> f64 {
        pads.iter().map(|&pad| self.gain(pad)).fold(1.0, f64::max)
    }

    /// The gain of `pad` over `rival`. In a brief race, one that is clear and steady needs no duel.
    pub fn confirmed(&self, oracle: &mut Oracle, pad: P, rival: P) -> Result<Estimate> {
        let (slow, fast) = (self.arm(rival), self.arm(pad));
        let (gain, is_steady) =
            (fast.gain_over(slow), slow.is_settled(STEADY) && fast.is_settled(STEADY));
        match !self.needs_intervals && is_steady && gain.low > CLEAR {
            true => Ok(gain),
            false => duel(oracle, slow, fast),
        }
    }

    /// The first of `pads` that is as good as their best, if it surely beats the pad `rival`. Else
    /// any that does: there is no gain only if none of them may gain 5%.
    pub fn winner(&self, oracle: &mut Oracle, pads: &[P], rival: P) -> Result<Outcome<P>> {
        let best = self.best_gain(pads);
        let over_rival = |pad: &P| self.arm(*pad).gain_over(self.arm(rival));
        let mut hopeful =
            Vec::from_iter(pads.iter().copied().filter(|pad| over_rival(pad).high > SURELY_GOOD));
        let first = hopeful.iter().copied().find(|&pad| AS_GOOD * self.gain(pad) >= best);
        hopeful.retain(|&pad| Some(pad) != first);
        hopeful.sort_by(|a, b| self.gain(*b).total_cmp(&self.gain(*a)));
        let mut doubts = Vec::new();
        for pad in first.into_iter().chain(hopeful) {
            let gain = self.confirmed(oracle, pad, rival)?;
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

    /// Each list is in the order in which its pads are preferred.
    pub fn verdict(&self, oracle: &mut Oracle, aligned: &[P], others: &[P]) -> Result<Verdict<P>> {
        let none = self.pads[0];
        let aligned = self.winner(oracle, aligned, none)?;
        let advised = if let Outcome::Won { pad, .. } = aligned { pad } else { none };
        // Beside a pad that cures, another is worth a word only if it is clearly better.
        let is_better =
            |&pad: &P| advised == none || self.gain(pad) > SURELY_GOOD * self.gain(advised);
        let others = Vec::from_iter(others.iter().copied().filter(is_better));
        let others = self.winner(oracle, &others, advised)?;
        let finer = match others {
            Outcome::Won { pad, gain } if advised == none => Some((pad, gain)),
            Outcome::Won { pad, .. } => Some((pad, duel(oracle, self.arm(none), self.arm(pad))?)),
            _ => None,
        };
        let doubt = match (aligned, others) {
            (Outcome::Unsure(most), _) | (_, Outcome::Unsure(most)) => Some(most),
            _ => None,
        };
        Ok(Verdict { aligned, finer, doubt })
    }
}

/// The reason for an [`Outcome::Unsure`].
pub fn doubt(oracle: &mut Oracle, most: f64) -> String {
    let most =
        if most < 100.0 { format!("up to {:.0}%", 100.0 * (most - 1.0)) } else { "much".into() };
    let remedy = oracle.rig().remedy_for_noise();
    format!("the rates vary too much: a pad may gain nothing, or {most}; {remedy}")
}

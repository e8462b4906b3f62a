//! Throughput against row pitch, and what follows from it.

use serde::{Deserialize, Serialize};

use super::Answer;
use crate::pattern::Walk;

/// A median with its distribution-free 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cause {
    Banks,
    Sets,
    L1,
    Alignment,
    /// What lies beyond L2. Only `tune` has an experiment for it.
    Memory,
}

impl Cause {
    /// Those that were `shown`, each by its evidence. If none was, the reason is `otherwise`.
    pub fn answer(shown: Vec<(Self, String)>, otherwise: &str) -> Answer<Vec<Self>> {
        let (causes, evidence): (Vec<Self>, Vec<String>) = shown.into_iter().unzip();
        match causes.is_empty() {
            true => Answer::inconclusive(otherwise),
            false => Answer::measured(causes, evidence.join("; ")),
        }
    }
}

/// What is read of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixShape {
    pub rows: u32,
    /// Bytes read from each row.
    pub width: u64,
}

/// With a pitch, it repeats the one of its `cases` that gains most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pad {
    /// Absent where the card's rule was asked for; so are `slow`, `cause` and `advice`.
    pub pitch: Option<u64>,
    pub rows: u32,
    pub width: u64,
    pub element: u64,
    pub access: Walk,
    pub points: Vec<PitchPoint>,
    pub slow: Option<Answer<bool>>,
    pub cause: Option<Answer<Vec<Cause>>>,
    pub advice: Option<Advice>,
    pub finer: Option<Finer>,
    /// Empty in a run that was stored with one shape only, and for the rule.
    #[serde(default)]
    pub cases: Vec<Case>,
    /// The pitch, then the advised pad; empty unless a profiler was asked and worked.
    #[serde(default)]
    pub counted: Vec<PadCounts>,
    /// That of `access`, if a pitch is slow for it.
    pub rule: Option<Rule>,
    pub rules: Vec<AccessRule>,
}

/// One pitch, raced against its pads in one shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub pitch: u64,
    #[serde(flatten)]
    pub shape: MatrixShape,
    /// Whether any pad of whole elements is faster.
    pub slow: Answer<bool>,
    /// Empty where the pitch is good.
    pub cause: Answer<Vec<Cause>>,
    /// Of the pads that have the asked alignment. Absent where the measurements decide nothing.
    pub advice: Option<Advice>,
    pub finer: Option<Finer>,
    /// It is not slow, but the shape does not load the card, so that proves nothing.
    pub is_too_small: bool,
    pub points: Vec<PitchPoint>,
}

impl Case {
    /// The fastest pad that a fresh race confirmed, of any alignment.
    pub fn cure(&self) -> Option<Advice> {
        self.finer.map(|finer| finer.advice).or(self.advice.filter(|advice| advice.pad > 0))
    }
}

impl Pad {
    /// The case that it repeats.
    pub fn main_case(&self) -> Option<Case> {
        let cause = self.cause.clone()?;
        let slow = self.slow.clone().unwrap_or_else(|| match self.advice {
            Some(advice) => Answer::measured(advice.pad > 0, ""),
            None => Answer::inconclusive(&cause.reason),
        });
        let (pitch, shape) = (self.pitch?, MatrixShape { rows: self.rows, width: self.width });
        let Self { advice, finer, .. } = *self;
        let is_too_small = (self.cases.iter())
            .any(|case| (case.pitch, case.shape) == (pitch, shape) && case.is_too_small);
        let points = self.points.clone();
        Some(Case { pitch, shape, slow, cause, advice, finer, is_too_small, points })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PitchPoint {
    pub pitch: u64,
    /// The part of it that is padding.
    pub pad: u64,
    /// Absent in a run that was stored with one shape only.
    #[serde(flatten)]
    pub shape: Option<MatrixShape>,
    pub access: Walk,
    pub variant: String,
    pub throughput: Throughput,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Throughput {
    pub unit: RateUnit,
    #[serde(flatten)]
    pub rate: Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RateUnit {
    #[serde(rename = "B/s")]
    BytesASecond,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub pad: u64,
    /// Of throughput, on measurements that played no part in the choice.
    pub gain: Estimate,
    /// The padded pitch in elements, if it holds a whole number of them.
    pub ld: Option<u64>,
    /// What the pad adds to the matrix.
    pub extra_bytes: u64,
}

/// A pad that lacks the asked alignment, and is faster than any that has it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finer {
    /// The largest power of two that divides the pad.
    pub align: u64,
    #[serde(flatten)]
    pub advice: Advice,
}

/// From the profiled process, which has other physical pages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PadCounts {
    pub pad: u64,
    /// Of the requests that reach L2, if enough do.
    pub miss_rate: Option<f64>,
    /// Of the requests of one step. Absent where the profiler gives no channels.
    pub busiest_share: Option<f64>,
    /// How many the profiler reported.
    pub channels: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// All its multiples that were tried are slow. No other number accounts for more slow pitches.
    pub multiple_of: u64,
    /// The same holds of these, for the slow pitches that are left.
    #[serde(default)]
    pub also_multiples_of: Vec<u64>,
    pub pad: u64,
    /// The one in which the pad gains most.
    #[serde(flatten)]
    pub shape: Option<MatrixShape>,
    /// Those of its [`AccessRule`].
    #[serde(default)]
    pub slow_pitches: Vec<u64>,
}

impl Rule {
    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        [self.multiple_of].into_iter().chain(self.also_multiples_of.iter().copied())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccessRule {
    pub access: Walk,
    /// Measured and null where no number has only slow multiples, and no pitch is very slow.
    #[serde(flatten)]
    pub rule: Answer<Rule>,
    /// All that were slow in some shape, whether the rule covers them or not.
    #[serde(default)]
    pub slow_pitches: Vec<u64>,
    /// Those that the answer holds for.
    #[serde(default)]
    pub shapes: Vec<MatrixShape>,
}

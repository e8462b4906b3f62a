//! A sweep's points, grouped into curves of latency against lines.

use std::collections::BTreeMap;

use super::wording::tests_l1;
use crate::record::{Addresses, Level, Point, Run};
use crate::units::Bytes;

/// Where a ring's lines lie. Sorts as the strides do, then computed, then found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ring {
    Stride(u64),
    Computed,
    Found,
}

impl Ring {
    pub fn of(point: &Point) -> Self {
        match point.addresses {
            Addresses::Stride => Self::Stride(point.stride.unwrap_or(0)),
            Addresses::Computed => Self::Computed,
            Addresses::Found => Self::Found,
        }
    }
}

impl std::fmt::Display for Ring {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stride(bytes) => write!(f, "stride {}", Bytes(*bytes)),
            Self::Computed => f.write_str("computed"),
            Self::Found => f.write_str("found"),
        }
    }
}

/// The points of one ring and variant, by ascending lines. Never empty.
#[derive(Clone)]
pub struct Curve<'a> {
    pub ring: Ring,
    pub variant: &'a str,
    pub points: Vec<&'a Point>,
    /// Those of `points` that reached the cache under test.
    pub evidence: Vec<&'a Point>,
}

/// Where a curve starts to conflict, for good.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// The longest ring before the step, if one reached the cache.
    pub before: Option<&'a Point>,
    pub after: &'a Point,
}

impl Step<'_> {
    /// Whether the line counts on both sides are adjacent, so that the step's place is exact.
    pub fn is_exact(&self) -> bool {
        self.before.is_some_and(|before| before.lines.checked_add(1) == Some(self.after.lines))
    }
}

impl<'a> Curve<'a> {
    /// A conflict that longer rings do not repeat is no step.
    pub fn step(&self) -> Option<Step<'a>> {
        let last_clear = self.evidence.iter().rposition(|point| !point.conflict);
        let after = *self.evidence.get(last_clear.map_or(0, |index| index + 1))?;
        Some(Step { before: last_clear.map(|index| self.evidence[index]), after })
    }

    pub fn conflicts(&self) -> bool {
        self.evidence.iter().any(|point| point.conflict)
    }

    /// The most lines that reached the cache.
    pub fn longest(&self) -> Option<u32> {
        self.evidence.last().map(|point| point.lines)
    }

    /// What the curve shows, in a few words.
    pub fn outcome(&self) -> String {
        match (self.step(), self.longest()) {
            (Some(step), _) => format!("conflicts from {} lines", step.after.lines),
            (None, None) => "served by L1: no evidence".to_owned(),
            (None, Some(_)) if self.conflicts() => "scattered conflicts, no step".to_owned(),
            (None, Some(lines)) => {
                format!("no conflict up to {}", super::wording::count(lines, "line"))
            }
        }
    }
}

/// Whether a point says anything about the cache under test.
pub fn is_evidence(run: &Run, point: &Point) -> bool {
    tests_l1(&run.device) || point.served_by != Level::L1
}

/// Every curve of a run, by ring and then by variant.
pub fn curves(run: &Run) -> Vec<Curve<'_>> {
    let mut groups: BTreeMap<(Ring, &str), Vec<&Point>> = BTreeMap::new();
    for point in &run.points {
        groups.entry((Ring::of(point), &point.variant)).or_default().push(point);
    }
    groups
        .into_iter()
        .map(|((ring, variant), mut points)| {
            points.sort_by_key(|point| point.lines);
            let evidence = points.iter().copied().filter(|point| is_evidence(run, point)).collect();
            Curve { ring, variant, points, evidence }
        })
        .collect()
}

/// The curves that a conclusion rests on: those of the `l2` variant where it was measured, else
/// of the variant that reached the cache most often.
pub fn leading_curves(run: &Run) -> Vec<Curve<'_>> {
    let mut curves = curves(run);
    let mut evidence: BTreeMap<&str, usize> = BTreeMap::new();
    for curve in &curves {
        *evidence.entry(curve.variant).or_default() += curve.evidence.len();
    }
    let rank = |&(variant, points): &(&str, usize)| {
        (points > 0 && variant == run.device.l2_variant, points)
    };
    let leading = evidence.into_iter().max_by_key(rank).map(|(variant, _)| variant);
    curves.retain(|curve| Some(curve.variant) == leading);
    curves
}

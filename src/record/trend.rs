//! What a sweep's points show, one by one and ring by ring.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Addresses, Backend, Level, Point, Run};
use crate::units::Bytes;

/// Where a ring's lines lie. Sorts as the strides do, then computed, found and mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "addresses", content = "stride", rename_all = "kebab-case")]
pub enum Placement {
    Stride(u64),
    Computed,
    Found,
    Mapped,
}

impl Placement {
    pub fn of(point: &Point) -> Self {
        match point.addresses {
            Addresses::Stride => Self::Stride(point.stride.unwrap_or(0)),
            Addresses::Computed => Self::Computed,
            Addresses::Found => Self::Found,
            Addresses::Mapped => Self::Mapped,
        }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stride(bytes) => write!(f, "stride {}", Bytes(*bytes)),
            Self::Computed => f.write_str("computed"),
            Self::Found => f.write_str("found"),
            Self::Mapped => f.write_str("mapped"),
        }
    }
}

/// What one point says about the cache under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    Conflict,
    Fit,
    ServedByL1,
    /// Its variant leaves no line in the cache.
    Uncached,
    /// Too few of its loads were clear.
    Unclear,
}

impl Showing {
    pub fn is_evidence(self) -> bool {
        matches!(self, Self::Conflict | Self::Fit)
    }
}

/// The rings of one placement and variant, from the shortest to the longest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    #[serde(flatten)]
    pub placement: Placement,
    pub variant: String,
    /// Whether this is the variant that the finding rests on.
    pub leading: bool,
    #[serde(flatten)]
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "shape", rename_all = "kebab-case")]
pub enum Shape {
    /// Every ring of `from` lines or more conflicts. `fits` is the longest that is seen not to.
    Conflicts {
        from: u32,
        fits: Option<u32>,
    },
    /// Some rings conflict, and longer ones do not.
    Scattered,
    /// No ring conflicts, and the longest that reached the cache has `fits` lines.
    Flat {
        fits: u32,
    },
    ServedByL1,
    Uncached,
    /// No ring is seen to conflict, but some may.
    Unclear,
}

impl Shape {
    pub fn has_conflicts(self) -> bool {
        matches!(self, Self::Conflicts { .. } | Self::Scattered)
    }
}

impl Run {
    /// The points of each placement and variant, by ascending lines.
    pub fn points_by_trend(&self) -> BTreeMap<(Placement, &str), Vec<&Point>> {
        let mut groups: BTreeMap<_, Vec<&Point>> = BTreeMap::new();
        for point in &self.points {
            groups.entry((Placement::of(point), &*point.variant)).or_default().push(point);
        }
        groups.values_mut().for_each(|points| points.sort_by_key(|point| point.lines));
        groups
    }

    /// Reads a point's fields together, with what the controls found of its variant.
    pub fn showing(&self, point: &Point) -> Showing {
        let mut checked = self.controls.iter().flat_map(|controls| &controls.variants);
        let beyond = if self.device.tests_l1() { Level::L2 } else { Level::Memory };
        if point.conflict {
            Showing::Conflict
        } else if checked.any(|own| own.variant == point.variant && own.served_by == beyond) {
            Showing::Uncached
        } else if self.is_unclear(point) {
            Showing::Unclear
        } else if point.served_by == Level::L1 && !self.device.tests_l1() {
            Showing::ServedByL1
        } else {
            Showing::Fit
        }
    }

    fn is_unclear(&self, point: &Point) -> bool {
        match (point.unclear_rate, &self.controls) {
            (Some(rate), _) if self.device.backend == Backend::Cpu => rate > 0.0,
            (Some(_), _) => point.timed_miss_rate.is_none(),
            // The first release stored unclear loads as hits, and only the latency gives them away.
            (None, Some(controls)) if !self.device.tests_l1() => {
                point.latency.median > controls.times.must_hit + controls.times.ceiling / 2.0
            }
            (None, _) => false,
        }
    }
}

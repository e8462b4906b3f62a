//! A sweep's trends, each with its points.

use crate::record::{Placement, Point, Run, Shape, Showing};
use crate::report::wording::{count, no_evidence};

/// The points of one placement and variant, by ascending lines. Never empty.
#[derive(Clone)]
pub struct Curve<'a> {
    pub placement: Placement,
    pub variant: &'a str,
    pub shape: Shape,
    pub points: Vec<&'a Point>,
    /// Whether the finding rests on it.
    pub leading: bool,
}

impl<'a> Curve<'a> {
    /// The lines from which it conflicts, for good.
    pub fn onset(&self) -> Option<u32> {
        match self.shape {
            Shape::Conflicts { from, .. } => Some(from),
            _ => None,
        }
    }

    pub fn conflicts(&self) -> bool {
        self.shape.has_conflicts()
    }

    pub fn point(&self, lines: u32) -> Option<&'a Point> {
        self.points.iter().copied().find(|point| point.lines == lines)
    }

    /// What the curve shows, in a few words.
    pub fn outcome(&self) -> String {
        match self.shape {
            Shape::Conflicts { from, .. } => format!("conflicts from {}", count(from, "line")),
            Shape::Scattered => "scattered conflicts, no step".to_owned(),
            Shape::Flat { fits } => format!("no conflict up to {}", count(fits, "line")),
            Shape::ServedByL1 => no_evidence(Showing::ServedByL1).unwrap_or_default().to_owned(),
            Shape::Uncached => no_evidence(Showing::Uncached).unwrap_or_default().to_owned(),
            Shape::Unclear => no_evidence(Showing::Unclear).unwrap_or_default().to_owned(),
        }
    }
}

/// Every curve of a run, by placement and then by variant.
pub fn curves(run: &Run) -> Vec<Curve<'_>> {
    let mut groups = run.points_by_trend();
    let curves = run.trends.iter().filter_map(|trend| {
        let points = groups.remove(&(trend.placement, &trend.variant))?;

        let (placement, shape, leading) = (trend.placement, trend.shape, trend.leading);
        Some(Curve { placement, variant: &trend.variant, shape, points, leading })
    });
    curves.collect()
}

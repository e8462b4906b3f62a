//! What follows from a sweep's points and sets. No device is in here, so a stored run can be concluded too.

use std::collections::{BTreeMap, BTreeSet};

use crate::record::{Answer, Placement, Point, Run, Shape, Showing, Trend};

/// Gives `run` its trends and its ways. `obstacle` says why it has no minimal set, if that is known.
pub fn conclude(run: &mut Run, obstacle: Option<String>) {
    run.trends = trends(run);
    run.ways = Some(ways(run, obstacle));
}

/// A sweep that was killed has no conclusion yet, and those of the first release have none at all.
pub fn concluded(mut run: Run) -> Run {
    if run.ways.is_none() && !run.config.lines.is_empty() {
        conclude(&mut run, None);
    }
    run
}

fn trends(run: &Run) -> Vec<Trend> {
    let mut reaching: BTreeMap<&str, usize> = BTreeMap::new();
    for point in &run.points {
        let reaches = !matches!(run.showing(point), Showing::ServedByL1 | Showing::Uncached);
        *reaching.entry(&point.variant).or_default() += usize::from(reaches);
    }
    // The controls' own variant leads where it was measured, else the one that reached the cache most often.
    let rank =
        |&(variant, points): &(&str, usize)| (points > 0 && variant == run.own_variant(), points);
    let leading = reaching.into_iter().max_by_key(rank).map(|(variant, _)| variant);
    let trend = |((placement, variant), points): ((Placement, &str), Vec<&Point>)| {
        let shown: Vec<_> = points.iter().map(|point| (point.lines, run.showing(point))).collect();
        Trend {
            placement,
            variant: variant.to_owned(),
            leading: Some(variant) == leading,
            shape: shape(&shown),
        }
    };
    run.points_by_trend().into_iter().map(trend).collect()
}

/// `shown` is by ascending lines.
fn shape(shown: &[(u32, Showing)]) -> Shape {
    let lines_of =
        |wanted| shown.iter().filter(move |point| point.1 == wanted).map(|point| point.0);
    let has = |wanted| lines_of(wanted).next().is_some();
    let fits = lines_of(Showing::Fit).next_back();
    match (lines_of(Showing::Conflict).find(|&lines| Some(lines) > fits), fits) {
        (Some(from), _) => Shape::Conflicts { from, fits },
        _ if has(Showing::Conflict) => Shape::Scattered,
        _ if has(Showing::Unclear) => Shape::Unclear,
        (None, Some(fits)) => Shape::Flat { fits },
        _ if has(Showing::Uncached) => Shape::Uncached,
        _ => Shape::ServedByL1,
    }
}

/// A step alone gives no ways: lines that spread over several sets step late, and agree at many strides.
fn ways(run: &Run, obstacle: Option<String>) -> Answer<u32> {
    let verified: BTreeSet<u32> =
        run.sets.iter().chain(&run.strided_set).map(|set| set.ways).collect();
    let ways = match Vec::from_iter(verified)[..] {
        _ if run.failed_controls().is_some() => {
            return Answer::inconclusive("the timing controls failed");
        }
        [] => {
            return Answer::inconclusive(obstacle.unwrap_or_else(|| {
                "no minimal conflict set was verified; add `found` to --addresses".to_owned()
            }));
        }
        [0 | 1] => {
            return Answer::inconclusive(
                "two lines already conflict, as some policies cause at any number of ways",
            );
        }
        [ways] => ways,
        ref several => {
            return Answer::inconclusive(format!(
                "the minimal sets disagree, with {several:?} ways"
            ));
        }
    };
    let contradicts = |point: &&Point| {
        point.addresses.are_measured()
            && point.variant == run.own_variant()
            && run.showing(point)
                == if point.lines > ways { Showing::Fit } else { Showing::Conflict }
    };
    let (lines, source) =
        (u64::from(ways) + 1, if run.sets.is_empty() { "strided" } else { "found" });
    match run.points.iter().find(contradicts) {
        Some(point) => Answer::inconclusive(format!(
            "the search found {lines} lines that conflict, but their ring of {} does not bear that out",
            point.lines
        )),
        None => Answer::measured(
            ways,
            format!("{lines} {source} lines conflict, while any {ways} of them fit"),
        ),
    }
}

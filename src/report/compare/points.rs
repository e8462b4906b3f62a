//! The rings that two runs share, and whether their latencies differ.

use std::collections::BTreeMap;

use super::significance;
use crate::record::{Point, Run, Unit};
use crate::report::section::Report;
use crate::report::wording::figure;

/// The share of the points marked as different that may be expected to differ by chance alone.
pub const FALSE_DISCOVERY_RATE: f64 = 0.05;

pub struct Pair<'a> {
    pub baseline: &'a Point,
    pub point: &'a Point,
    /// In which the two were compared.
    pub unit: Unit,
    /// Of the median, as a share of the baseline's.
    pub change: f64,
    /// Adjusted for the number of pairs.
    pub p_value: f64,
    pub significant: bool,
}

impl Pair<'_> {
    pub fn record(&self) -> serde_json::Value {
        serde_json::json!({
            "id": self.point.id,
            "baseline_id": self.baseline.id,
            "unit": self.unit,
            "change": self.change,
            "p_value": self.p_value,
            "significant": self.significant,
            "conflict": self.point.conflict,
            "baseline_conflict": self.baseline.conflict,
        })
    }
}

/// What one of a run's ticks is in `unit`, if that is known.
pub fn tick_in(run: &Run, unit: Unit) -> Option<f64> {
    match (run.device.unit, unit) {
        (own, wanted) if own == wanted => Some(1.0),
        (Unit::Cycles, _) => {
            run.device.clock_mhz.filter(|&rate| rate > 0.0).map(|rate| 1000.0 / rate)
        }
        (Unit::Nanoseconds, _) => None,
    }
}

/// The unit in which two runs are compared, with a tick of each in it.
pub fn common_unit(first: &Run, second: &Run) -> Option<(Unit, f64, f64)> {
    let is_shared = first.device.unit == second.device.unit;
    let unit = if is_shared { first.device.unit } else { Unit::Nanoseconds };
    Some((unit, tick_in(first, unit)?, tick_in(second, unit)?))
}

/// ` ≈ 176.5 ns`, for a point in cycles whose clock rate is known.
pub fn in_nanoseconds(run: &Run, point: &Point) -> String {
    let tick = tick_in(run, Unit::Nanoseconds).filter(|_| run.device.unit == Unit::Cycles);
    tick.map(|tick| format!(" ≈ {} ns", figure(point.latency.median * tick))).unwrap_or_default()
}

/// Each with what two points must share to be compared: the curve and the ring's length.
fn keyed<'a>(report: &'a Report) -> impl Iterator<Item = ((&'a str, u32), &'a Point)> {
    let curves = report.sections.iter().flat_map(|section| &section.curves);
    curves.flat_map(|curve| curve.points.iter().map(|point| ((&*curve.name, point.lines), point)))
}

pub fn pairs<'a>(baseline: &'a Report, report: &'a Report, smallest_effect: f64) -> Vec<Pair<'a>> {
    let Some((unit, baseline_tick, tick)) = common_unit(baseline.run, report.run) else {
        return Vec::new();
    };
    let known = BTreeMap::from_iter(keyed(baseline));
    let pair = |(key, point): (_, &'a Point)| {
        let baseline = *known.get(&key)?;
        let change = point.latency.median * tick / (baseline.latency.median * baseline_tick) - 1.0;
        let p_value = significance::p_value(
            (&baseline.latency.samples, baseline_tick),
            (&point.latency.samples, tick),
        );
        let pair = Pair { baseline, point, unit, change, p_value, significant: false };
        change.is_finite().then_some(pair)
    };
    let mut pairs: Vec<Pair> = keyed(report).filter_map(pair).collect();
    let adjusted = significance::adjusted(&Vec::from_iter(pairs.iter().map(|pair| pair.p_value)));
    for (pair, p_value) in pairs.iter_mut().zip(adjusted) {
        pair.p_value = p_value;
        pair.significant = p_value <= FALSE_DISCOVERY_RATE && pair.change.abs() >= smallest_effect;
    }
    pairs
}

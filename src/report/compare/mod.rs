//! Several runs held against the first, point by point.

mod items;
mod page;
mod sheets;
mod significance;
mod text;

use std::collections::BTreeMap;

pub use page::comparison_page;
pub use text::comparison_text;

use super::sheet::is_sheet;
use crate::record::{Placement, Point, Run, Unit};

/// The share of the points marked as different that may be expected to differ by chance alone.
const FALSE_DISCOVERY_RATE: f64 = 0.05;

pub struct Comparison<'a> {
    /// The first is the baseline. Never empty.
    runs: Vec<Entrant<'a>>,
    /// The least change of a median that counts, as a share of the baseline's.
    smallest_effect: f64,
}

struct Entrant<'a> {
    /// `A`, `B` and so on.
    letter: String,
    /// As the user named it.
    path: &'a str,
    run: &'a Run,
    /// Its points that the baseline has too; none for the baseline itself.
    pairs: Vec<Pair<'a>>,
    /// Likewise its sequences, operations, levels or pitches, each with whether it differs.
    items: Vec<(String, bool)>,
}

struct Pair<'a> {
    baseline: &'a Point,
    point: &'a Point,
    /// In which the two were compared.
    unit: Unit,
    /// Of the median, as a share of the baseline's.
    change: f64,
    /// Adjusted for the number of pairs.
    p_value: f64,
    significant: bool,
}

/// What two points must share to be compared.
type Key<'a> = (Placement, &'a str, u32);

/// `l2` for the variant that passes L1 by, which each vendor spells otherwise; else its name.
fn role<'a>(run: &Run, variant: &'a str) -> &'a str {
    if variant == run.device.l2_variant { "l2" } else { variant }
}

fn key<'a>(run: &Run, point: &'a Point) -> Key<'a> {
    (Placement::of(point), role(run, &point.variant), point.lines)
}

/// What one of a run's ticks is in `unit`, if that is known.
fn tick_in(run: &Run, unit: Unit) -> Option<f64> {
    match (run.device.unit, unit) {
        (own, wanted) if own == wanted => Some(1.0),
        (Unit::Cycles, _) => {
            run.device.clock_mhz.filter(|&rate| rate > 0.0).map(|rate| 1000.0 / rate)
        }
        (Unit::Nanoseconds, _) => None,
    }
}

impl<'a> Comparison<'a> {
    /// Holds each of `others` against `baseline`. A run comes with the path that named it.
    pub fn new(
        baseline: &'a (String, Run),
        others: &'a [(String, Run)],
        smallest_effect: f64,
    ) -> Self {
        let first = &baseline.1;
        let points: BTreeMap<Key, &Point> =
            first.points.iter().map(|point| (key(first, point), point)).collect();
        let entrant = |(index, (path, run)): (usize, &'a (String, Run))| Entrant {
            letter: letter(index),
            path,
            run,
            items: if index == 0 { Vec::new() } else { items::shared(first, run) },
            pairs: if index == 0 {
                Vec::new()
            } else {
                pairs(first, &points, run, smallest_effect)
            },
        };
        let runs = [baseline].into_iter().chain(others).enumerate().map(entrant).collect();
        Self { runs, smallest_effect }
    }

    fn item_noun(&self) -> &'static str {
        let run = self.runs[0].run;
        match (&run.operators, &run.levels, &run.pad) {
            _ if run.probe.is_some() || run.map.is_some() || is_sheet(run) => "answer",
            (Some(_), ..) => "operation",
            (_, Some(_), _) => "level",
            (.., Some(_)) => "pitch",
            _ => "sequence",
        }
    }

    fn has_items(&self) -> bool {
        self.runs.iter().any(|entrant| !entrant.items.is_empty())
    }

    /// What `--json` prints.
    pub fn record(&self) -> serde_json::Value {
        let runs: Vec<_> = self.runs.iter().map(Entrant::record).collect();
        serde_json::json!({
            "finding": text::conclusion(self),
            "smallest_effect": self.smallest_effect,
            "false_discovery_rate": FALSE_DISCOVERY_RATE,
            "runs": runs,
        })
    }
}

impl Entrant<'_> {
    fn differences(&self) -> usize {
        self.pairs.iter().filter(|pair| pair.significant).count()
            + self.items.iter().filter(|item| item.1).count()
    }

    fn record(&self) -> serde_json::Value {
        let pair = |pair: &Pair| {
            serde_json::json!({
                "id": pair.point.id,
                "baseline_id": pair.baseline.id,
                "unit": pair.unit,
                "change": pair.change,
                "p_value": pair.p_value,
                "significant": pair.significant,
                "conflict": pair.point.conflict,
                "baseline_conflict": pair.baseline.conflict,
            })
        };
        let device = &self.run.device;
        serde_json::json!({
            "label": self.letter,
            "path": self.path,
            "device": { "id": device.id, "name": device.name, "simulated": device.simulated },
            "complete": self.run.complete,
            "finding": super::finding(self.run),
            "differences": self.differences(),
            "items": Vec::from_iter(self.items.iter().map(|(name, differs)| serde_json::json!({ "name": name, "differs": differs }))),
            "points": self.pairs.iter().map(pair).collect::<Vec<_>>(),
        })
    }
}

/// `A` to `Z`, then `A2` and on.
fn letter(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.to_string() } else { format!("{letter}{}", index / 26 + 1) }
}

fn pairs<'a>(
    baseline: &Run,
    points: &BTreeMap<Key<'a>, &'a Point>,
    run: &'a Run,
    smallest_effect: f64,
) -> Vec<Pair<'a>> {
    let unit =
        if baseline.device.unit == run.device.unit { run.device.unit } else { Unit::Nanoseconds };
    let (Some(baseline_tick), Some(tick)) = (tick_in(baseline, unit), tick_in(run, unit)) else {
        return Vec::new();
    };
    let pair = |point: &'a Point| {
        let baseline = *points.get(&key(run, point))?;
        let change = point.latency.median * tick / (baseline.latency.median * baseline_tick) - 1.0;
        let p_value = significance::p_value(
            (&baseline.latency.samples, baseline_tick),
            (&point.latency.samples, tick),
        );
        change.is_finite().then_some(Pair {
            baseline,
            point,
            unit,
            change,
            p_value,
            significant: false,
        })
    };
    let mut pairs: Vec<Pair> = run.points.iter().filter_map(pair).collect();
    let adjusted =
        significance::adjusted(&pairs.iter().map(|pair| pair.p_value).collect::<Vec<_>>());
    for (pair, p_value) in pairs.iter_mut().zip(adjusted) {
        pair.p_value = p_value;
        pair.significant = p_value <= FALSE_DISCOVERY_RATE && pair.change.abs() >= smallest_effect;
    }
    pairs
}

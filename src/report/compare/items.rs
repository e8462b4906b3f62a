//! Answers, sequences, operations, levels and pitches, matched between runs by how they are written.

use std::collections::BTreeMap;

use super::{Comparison, role};
use crate::record::{Run, Status};
use crate::report::levels;
use crate::report::sequences::abridged;
use crate::report::sheet::{is_sheet, panels};
use crate::report::table::Table;
use crate::report::wording::{count, gigabytes, series};

/// Latencies and rates that are closer than this share count as the same.
const CLOSE: f64 = 0.03;

/// One of those in one run.
#[derive(Default)]
pub struct Item {
    shown: String,
    /// For each thing that was asked of it, the values that it may have. None if that is unknown.
    facets: Vec<Vec<String>>,
    /// Likewise the interval of each figure.
    intervals: Vec<(f64, f64)>,
}

impl Item {
    pub fn differs_from(&self, other: &Self) -> bool {
        let are_apart = |(a, b): (&Vec<String>, &Vec<String>)| {
            !a.is_empty() && !b.is_empty() && !a.iter().any(|value| b.contains(value))
        };
        self.facets.iter().zip(&other.facets).any(are_apart)
            || self.intervals.iter().zip(&other.intervals).any(|(a, b)| a.1 < b.0 || b.1 < a.0)
    }
}

/// In the run's own order.
pub fn of(run: &Run) -> Vec<(String, Item)> {
    answers(run).into_iter().chain(besides_answers(run)).collect()
}

pub fn besides_answers(run: &Run) -> Vec<(String, Item)> {
    let sequences = run.sequences.iter().map(|result| {
        let facet = |letter: char| Vec::from_iter((letter != 'U').then(|| letter.to_string()));
        let shown = format!("{}: {}", count(result.hits, "hit"), abridged(&result.outcomes));
        (
            result.written(),
            Item { shown, facets: result.outcomes.chars().map(facet).collect(), ..Item::default() },
        )
    });
    let operators = run.operators.iter().flat_map(|all| &all.operators).map(|operator| {
        let facets = [&operator.on_miss, &operator.on_hit].map(|answer| {
            Vec::from_iter(answer.known().into_iter().flatten().map(ToString::to_string))
        });
        let [on_miss, on_hit] = facets.each_ref().map(|names| {
            if names.is_empty() { "inconclusive".to_owned() } else { series(names, "or") }
        });
        (
            role(run, &operator.op).to_owned(),
            Item {
                shown: format!("{on_miss} / {on_hit}"),
                facets: facets.into(),
                ..Item::default()
            },
        )
    });
    let widened = |low: f64, high: f64| (low, high * (1.0 + CLOSE));
    let levels = run.levels.iter().flat_map(|all| &all.levels).map(|level| {
        let size = level
            .size
            .map(|size| (size.low as f64, size.high.map_or(f64::MAX, |high| high as f64)));
        let intervals = [widened(level.latency, level.latency)].into_iter().chain(size).collect();
        let size = level.size.map(|size| levels::size(size) + ", ").unwrap_or_default();
        let shown = format!("{size}{:.0} cycles", level.latency);
        // By its title, as `l2` is an operation too.
        (levels::title(level.name).to_owned(), Item { shown, intervals, ..Item::default() })
    });
    let pitches =
        run.pad.iter().filter(|_| !is_sheet(run)).flat_map(|pad| &pad.points).map(|point| {
            let rate = point.throughput.rate;
            let (shown, intervals) =
                (gigabytes(rate.median) + " GB/s", vec![widened(rate.low, rate.high)]);
            let name = format!(
                "{} + {} B, {}",
                point.pitch.saturating_sub(point.pad),
                point.pad,
                point.access
            );
            (name, Item { shown, intervals, ..Item::default() })
        });
    sequences.chain(operators).chain(levels).chain(pitches).collect()
}

/// The measured ones of a probe, a map or a data sheet. A map's labels hold for one allocation, so
/// only its counts and its forms can be compared.
fn answers(run: &Run) -> Vec<(String, Item)> {
    let has_answers = run.probe.is_some() || run.map.is_some() || is_sheet(run);
    let rows = panels(run).into_iter().filter(|_| has_answers).flat_map(|panel| panel.rows);
    let exact = rows.filter(|row| row.status == Status::Measured && !row.candidates.is_empty());
    exact
        .map(|row| {
            (row.name, Item { shown: row.value, facets: vec![row.candidates], ..Item::default() })
        })
        .collect()
}

/// The name of each item of `run` that `baseline` has too, and whether the two differ.
pub fn shared(baseline: &Run, run: &Run) -> Vec<(String, bool)> {
    let known = BTreeMap::from_iter(of(baseline));
    of(run)
        .into_iter()
        .filter_map(|(name, item)| Some((item.differs_from(known.get(&name)?), name)))
        .map(|(differs, name)| (name, differs))
        .collect()
}

/// The baseline's items, with a column for each run.
pub fn table(comparison: &Comparison, of: fn(&Run) -> Vec<(String, Item)>) -> Table {
    let runs: Vec<BTreeMap<String, Item>> =
        comparison.runs.iter().map(|entrant| BTreeMap::from_iter(of(entrant.run))).collect();
    let row = |(name, first): (String, Item)| {
        let cells = runs.iter().map(|items| match items.get(&name) {
            Some(item) if item.differs_from(&first) => format!("{} (differs)", item.shown),
            Some(item) => item.shown.clone(),
            None => String::new(),
        });
        [abridged(&name)].into_iter().chain(cells).collect()
    };
    let letters = comparison.runs.iter().map(|entrant| entrant.letter.clone());
    Table {
        headings: [comparison.item_noun().to_owned()].into_iter().chain(letters).collect(),
        rows: of(comparison.runs[0].run).into_iter().map(row).collect(),
    }
}

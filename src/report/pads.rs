//! What every question that races pads says alike.

use super::fact::{Fact, Listing, Value};
use super::plot::Mark;
use super::wording::{gigabytes, percent};
use crate::instrument::race::AS_GOOD;
use crate::record::{Cause, Description, Estimate, PadCounts, Run};

/// The label of an axis of rates.
pub const RATE: &str = "Throughput (GB/s)";

/// What rows or accesses do.
pub fn cause(cause: &Cause) -> &'static str {
    match cause {
        Cause::Banks => "crowd a few banks",
        Cause::Sets => "overflow a few sets",
        Cause::L1 => "collide in L1",
        Cause::Alignment => "straddle lines",
        Cause::Memory => "are slow to come from memory",
    }
}

/// One figure only if that is known to 3%.
pub fn factor(Estimate { median, low, high }: Estimate) -> String {
    match AS_GOOD * low >= median && AS_GOOD * median >= high {
        true => format!("{median:.2}"),
        false => format!("{low:.2} to {high:.2}"),
    }
}

/// In place of an advised pad. `is_sure` if the race has shown that none gains.
pub fn no_cure(is_sure: bool) -> String {
    format!("no pad of the asked alignment {}cures it", if is_sure { "" } else { "surely " })
}

/// To follow what a finding holds for.
pub fn on_which_card(device: &Description) -> &'static str {
    if device.simulated { " on the simulated card" } else { "" }
}

/// Asked of each rate in turn: whether it beats every earlier one by 3%.
pub fn beats_earlier() -> impl FnMut(Estimate) -> bool {
    let mut best = f64::NEG_INFINITY;
    move |rate| {
        let beats = rate.median > AS_GOOD * best;
        best = best.max(rate.median);
        beats
    }
}

/// The rate of one entry of a race, for comparisons.
pub fn rate_fact(name: String, rate: Estimate) -> Fact {
    let fact = Fact::new(name, "", gigabytes(rate.median) + " GB/s").listed(Listing::Detail);
    fact.valued(Some(Value::about(rate.low, rate.high)))
}

/// The median and its interval, in GB/s.
pub fn rate_cells(rate: Estimate) -> [String; 2] {
    [gigabytes(rate.median), format!("{} to {}", gigabytes(rate.low), gigabytes(rate.high))]
}

/// The median and the two ends of its interval, in bytes a second.
pub fn csv_cells(rate: Estimate) -> [String; 3] {
    [rate.median, rate.low, rate.high].map(|rate| format!("{rate:.0}"))
}

/// `label` says what has this `rate`.
pub fn mark(x: f64, rate: Estimate, label: &str) -> Mark {
    Mark {
        x,
        value: rate.median / 1e9,
        interval: Some((rate.low / 1e9, rate.high / 1e9)),
        hover: format!("{label}\n{} GB/s", gigabytes(rate.median)),
        ..Mark::default()
    }
}

/// A sentence for each of `all`, if the run was to count. `name` says what the nth was counted with.
pub fn counted(run: &Run, all: &[PadCounts], name: impl Fn(usize) -> String) -> Vec<String> {
    let Some(stage) = &run.counters else { return Vec::new() };
    if let Some(reason) = &stage.reason {
        return vec![format!("Nothing was counted: {}.", reason.trim_end_matches('.'))];
    }
    let line = |(nth, counts): (usize, &PadCounts)| {
        let misses = counts.miss_rate.map_or_else(
            || "next to nothing reaches L2".to_owned(),
            |rate| format!("{} of the requests to L2 miss", percent(rate)),
        );
        let busiest = counts.busiest_share.zip(counts.channels).map(|(share, channels)| {
            format!("; the busiest of {channels} channels takes {} of a step", percent(share))
        });
        let source = stage.source.as_deref().unwrap_or_default();
        format!("Counted ({source}) with {}: {misses}{}.", name(nth), busiest.unwrap_or_default())
    };
    all.iter().enumerate().map(line).collect()
}

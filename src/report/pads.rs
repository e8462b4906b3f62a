//! What every question that races pads says alike.

use super::plot::Mark;
use super::wording::{gigabytes, percent};
use crate::instrument::race::AS_GOOD;
use crate::record::{Cause, Estimate, PadCounts, Run};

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

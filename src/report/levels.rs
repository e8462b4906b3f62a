//! A card's levels, as tables and as a sentence.

use super::table::Table;
use super::wording::{figure, gigabytes, series};
use crate::record::{CacheLevel, CacheLevels, LevelName, Run, SizeInterval};
use crate::units::Bytes;

pub fn title(name: LevelName) -> &'static str {
    match name {
        LevelName::L0 => "L0",
        LevelName::L1 => "L1",
        LevelName::L2 => "L2",
        LevelName::L2Far => "far L2",
        LevelName::L3 => "L3",
        LevelName::Memory => "memory",
    }
}

pub fn size(size: SizeInterval) -> String {
    let low = Bytes(size.low).roughly();
    let Some(high) = size.high.map(|high| Bytes(high).roughly()) else { return low + " or more" };
    let unit = high.find(' ').map_or("", |blank| &high[blank..]);
    format!("{}–{high}", low.strip_suffix(unit).unwrap_or(&low))
}

pub fn table(all: &CacheLevels) -> Table {
    let row = |level: &CacheLevel| {
        vec![
            title(level.name).to_owned(),
            level.size.map(size).unwrap_or_default(),
            level.reported.map(|size| Bytes(size).roughly()).unwrap_or_default(),
            figure(level.latency),
            level.bandwidth.map(gigabytes).unwrap_or_default(),
        ]
    };
    Table::new(["Level", "Size", "Reported", "Cycles", "GB/s"], all.levels.iter().map(row))
}

pub fn curve_table(all: &CacheLevels) -> Table {
    let rows = all.curve.iter().map(|point| {
        let times =
            [point.latency, point.quartiles.0, point.quartiles.1].map(|time| time.to_string());
        [point.bytes.to_string(), all.variant.clone()].into_iter().chain(times).collect()
    });
    Table::new(["Bytes", "Variant", "Latency", "Lower quartile", "Upper quartile"], rows)
}

pub fn finding(run: &Run, all: &CacheLevels) -> String {
    let card = if run.device.simulated { "the simulated card" } else { "this card" };
    if all.levels.is_empty() {
        return format!("No level of {card} could be named");
    }
    let level = |(nth, level): (usize, &CacheLevel)| {
        let unit = if nth == 0 { " cycles" } else { "" };
        format!("{:.0}{unit} from {}", level.latency, title(level.name))
    };
    let has = |name| all.levels.iter().any(|level| level.name == name);
    let passed_by = run.device.l3.is_some() && has(LevelName::Memory) && !has(LevelName::L3);
    format!(
        "On {card}, {} loads take {}{}",
        all.variant,
        series(all.levels.iter().enumerate().map(level), "and"),
        if passed_by { "; no working set was seen to stay in the Infinity Cache" } else { "" }
    )
}

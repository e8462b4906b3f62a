//! A card's levels, and the curve that shows them.

use crate::record::{CacheLevel, CacheLevels, LevelName, Run, SizeInterval, WorkingSet};
use crate::report::plot::{Axis, LineChart, Mark, Plot, Series, Style};
use crate::report::wording::{ABSENT, figure, gigabytes, series};
use crate::report::{Block, Cell, Curve, Fact, ONE_LANE, Section, Table, Value};
use crate::units::Bytes;

pub const FILE: &str = "levels.csv";

pub fn of(run: &Run) -> Option<Section> {
    let all = run.levels.as_ref()?;
    let reach = Fact::of(
        "TLB reach",
        "the memory whose address translations stay cached",
        &all.tlb,
        |&bytes| (Bytes(bytes).to_string(), Value::about(bytes as f64, bytes as f64)),
    );
    let times = series(measured(all).map(|(_, latency)| format!("{latency:.0}")), "and");
    let curve = curve(all);
    Some(Section {
        anchor: "levels",
        title: "Levels",
        finding: finding(run, all),
        brief: Some(Vec::from_iter(
            (!times.is_empty()).then(|| format!("the levels take {times} cycles")),
        )),
        introduction: "One compute unit reads ever larger working sets, and each plateau of its latency \
            is a level. A size is a range, as a level's edge is blurred. The cycles are those of one \
            load, averaged over the level's lines, without the timer's cost or the TLB's. GB/s is \
            what the whole card reads or stores."
            .to_owned(),
        answers: all.levels.iter().map(fact).chain([reach]).collect(),
        overview: Some(overview(all)),
        remarks: unbounded(all).chain(sizes_related(run, all)).map(Block::Paragraph).collect(),
        evidence: stated(all).into_iter().chain([Block::Plots(vec![plot(all, &curve)])]).collect(),
        curves: vec![curve],
        files: vec![(FILE, curve_table(all))],
        workload: vec![("Loads of the levels", all.variant.clone())],
        method: ONE_LANE,
        ..Section::default()
    })
}

/// The levels that were measured, each with its latency.
fn measured(all: &CacheLevels) -> impl Iterator<Item = (&CacheLevel, f64)> {
    all.levels.iter().filter_map(|level| Some((level, level.latency?)))
}

/// A level's name, and what that stands for.
fn title(name: LevelName) -> (&'static str, &'static str) {
    match name {
        LevelName::L0 => ("L0", "the nearer of two caches in front of L2"),
        LevelName::L1 => ("L1", "the cache in front of L2"),
        LevelName::L2 => ("L2", "what one compute unit reads of L2 at its nearest price"),
        LevelName::L2Far => (
            "far L2",
            "beyond that, while the other half of L2 still holds the lines whose home it is; the size is that of both",
        ),
        LevelName::L3 => ("L3", "the cache behind L2"),
        LevelName::Memory => ("memory", "what lies behind every cache"),
    }
}

pub fn size(size: SizeInterval) -> String {
    let low = Bytes(size.low).roughly();
    let Some(high) = size.high.map(|high| Bytes(high).roughly()) else { return low + " or more" };
    let unit = high.find(' ').map_or("", |blank| &high[blank..]);
    format!("{}–{high}", low.strip_suffix(unit).unwrap_or(&low))
}

fn bounds(size: SizeInterval) -> (f64, f64) {
    (size.low as f64, size.high.map_or(f64::MAX, |high| high as f64))
}

fn fact(level: &CacheLevel) -> Fact {
    let (name, meaning) = title(level.name);
    let Some(latency) = level.latency else {
        return Fact {
            reason: level.reason.clone(),
            ..Fact::new(name, meaning, ABSENT.to_owned())
        };
    };
    let parts = [
        level.size.map(|own| ("size", size(own), Value::Between(bounds(own).0, bounds(own).1))),
        Some(("latency", format!("{latency:.0} cycles"), Value::about(latency, latency))),
        level
            .bandwidth
            .map(|rate| ("bandwidth", gigabytes(rate) + " GB/s", Value::about(rate, rate))),
        level.write_bandwidth.map(|rate| {
            ("write bandwidth", gigabytes(rate) + " GB/s stored", Value::about(rate, rate))
        }),
    ];
    let shown = Vec::from_iter(parts.iter().flatten().map(|part| part.1.as_str())).join(", ");
    let parts = parts.into_iter().flatten();
    parts.fold(Fact::new(name, meaning, shown), |fact, part| fact.with(part.0, part.0, part.2))
}

/// Why a size is open at its upper end.
fn unbounded(all: &CacheLevels) -> impl Iterator<Item = String> {
    let is_open = |level: &&CacheLevel| {
        level.size.is_some_and(|size| size.high.is_none()) && !level.reason.is_empty()
    };
    all.levels
        .iter()
        .filter(is_open)
        .map(|level| format!("{}: {}.", title(level.name).0, level.reason))
}

/// How the ranges stand to the size that the run has counted, and to the stated one.
fn sizes_related(run: &Run, all: &CacheLevels) -> Option<String> {
    let counted = run.counted_size()?;
    let holds = |name, bytes: u64| {
        let size = all.levels.iter().find(|level| level.name == name)?.size?;
        Some(if size.holds(bytes) { "holds" } else { "does not hold" })
    };
    let near = format!(
        "L2's range is a second, coarser measure of the size that ways × sets × line gives, and {} it.",
        holds(LevelName::L2, counted)?
    );
    let stated = run.device.l2.size.value;
    let far = holds(LevelName::L2Far, stated)
        .map(|verb| format!(" That of far L2 {verb} the stated {}.", Bytes(stated).roughly()));
    Some(near + &far.unwrap_or_default())
}

fn stated(all: &CacheLevels) -> Option<Block> {
    let size = |level: &CacheLevel| {
        Some(format!("{} for {}", Bytes(level.reported?).roughly(), title(level.name).0))
    };
    let whole = all.levels.iter().filter(|level| level.name != LevelName::L2Far);
    let sizes = series(whole.filter_map(size), "and");
    (!sizes.is_empty()).then(|| Block::Note(format!("The driver or the vendor states {sizes}.")))
}

fn overview(all: &CacheLevels) -> Table {
    let row = |(level, latency): (&CacheLevel, f64)| {
        [
            Cell::from(&title(level.name).0),
            Cell::optional(level.size.map(size)),
            Cell::optional(level.reported.map(|size| Bytes(size).roughly())),
            figure(latency).into(),
            Cell::optional(level.bandwidth.map(gigabytes)),
            Cell::optional(level.write_bandwidth.map(gigabytes)),
        ]
    };
    Table::new(
        ["Level", "Size", "Reported", "Cycles", "GB/s", "GB/s stored"],
        measured(all).map(row),
    )
}

fn curve(all: &CacheLevels) -> Curve {
    let mark = |point: &WorkingSet| Mark {
        x: point.bytes as f64,
        value: point.latency,
        interval: Some(point.quartiles),
        hover: format!("{}\n{} cycles", Bytes(point.bytes).roughly(), figure(point.latency)),
        ..Mark::default()
    };
    Curve {
        name: "levels".to_owned(),
        title: "Latency against working set".to_owned(),
        bytes_axis: Some("Working set"),
        quantity: "Latency (cycles)",
        marks: all.curve.iter().map(mark).collect(),
        ..Curve::default()
    }
}

fn plot(all: &CacheLevels, curve: &Curve) -> Plot {
    let (label, marks) = (format!("{} loads", all.variant), curve.marks.clone());
    let mut chart =
        LineChart::from_zero(curve.quantity, vec![Series { label, style: Style::nth(0), marks }]);
    let sizes = curve.marks.iter().map(|mark| mark.x);
    chart.x_axis = curve.bytes_axis.map(|label| Axis::bytes(label, sizes));
    let end = |level: &CacheLevel| Some((level.size?.low as f64, title(level.name).0.to_owned()));
    chart.ends = all.levels.iter().filter_map(end).collect();
    let caption = "Each point is the mean of the middle 60% of its loads, and its bar or band spans the \
                   middle half. A dotted line marks what a level holds at the least.";
    Plot::new(&curve.name, &curve.title, chart, caption)
}

fn curve_table(all: &CacheLevels) -> Table {
    let rows = all.curve.iter().map(|point| {
        let times =
            [point.latency, point.quartiles.0, point.quartiles.1].map(|time| time.to_string());
        [point.bytes.to_string(), all.variant.clone()].into_iter().chain(times)
    });
    Table::new(["Bytes", "Variant", "Latency", "Lower quartile", "Upper quartile"], rows)
}

fn finding(run: &Run, all: &CacheLevels) -> String {
    let card = if run.device.simulated { "the simulated card" } else { "this card" };
    if measured(all).next().is_none() {
        return format!("No level of {card} could be named");
    }
    let level = |(nth, (level, latency)): (usize, (&CacheLevel, f64))| {
        let unit = if nth == 0 { " cycles" } else { "" };
        format!("{latency:.0}{unit} from {}", title(level.name).0)
    };
    let has = |name| all.levels.iter().any(|level| level.name == name);
    let passed_by = run.device.l3.is_some() && has(LevelName::Memory) && !has(LevelName::L3);
    let open = all.levels.iter().filter(|level| level.latency.is_none());
    let open = series(open.map(|level| title(level.name).0), "and");
    format!(
        "On {card}, {} loads take {}{}{}",
        all.variant,
        series(measured(all).enumerate().map(level), "and"),
        if passed_by { "; no working set was seen to stay in the Infinity Cache" } else { "" },
        if open.is_empty() { open } else { format!("; {open} could not be determined") }
    )
}

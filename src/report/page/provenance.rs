//! Why the figures can be trusted: the controls, and where each figure comes from.

use crate::cache::Grade;
use crate::record::{Backend, Controls, CounterRun, Figure, FoundSet, Level, Run, VariantControl};
use crate::report::block::Block;
use crate::report::markup::{Tone, origin};
use crate::report::section::{Report, Section};
use crate::report::table::{Cell, Table};
use crate::report::wording::{cache_level, count, figure};
use crate::units::Bytes;

pub fn controls(run: &Run) -> Section {
    let outcome = match &run.controls {
        None => "The run stopped before they ended.".to_owned(),
        Some(Controls { passed: false, .. }) => "They failed, as the top of this page says.".into(),
        Some(Controls { diagnosis: None, .. }) => "They passed.".to_owned(),
        Some(Controls { diagnosis: Some(diagnosis), message, .. }) => {
            format!("They passed, with a diagnosis ({diagnosis}). {message}")
        }
    };
    Section {
        anchor: "controls",
        title: "Controls",
        introduction: format!(
            "Before it measures anything, a run checks that its clock tells a hit from a miss. {outcome}"
        ),
        evidence: run.controls.iter().flat_map(|controls| times(run, controls)).collect(),
        ..Section::default()
    }
}

fn times(run: &Run, controls: &Controls) -> Vec<Block> {
    let times = &controls.times;
    let time = |time: f64| format!("{} {}", figure(time), run.device.unit);
    let checks: &[(&str, f64, &str)] = if run.device.backend == Backend::Cpu {
        &[
            ("Must hit", times.must_hit, "One load of a short ring of adjacent lines."),
            (
                "Must miss",
                times.must_miss,
                "One load of a ring with more lines in one set than any L1d has ways.",
            ),
        ]
    } else if run.device.tests_l1() {
        &[
            ("Empty", times.empty, "Two clock readings with no load between: the timer's cost."),
            ("Must hit", times.must_hit, "A load of a line just loaded."),
            ("Must miss", times.must_miss, "A dispatch's first load of a line."),
        ]
    } else {
        &[
            ("Empty", times.empty, "Two clock readings with no load between: the timer's cost."),
            ("L1 hit", times.l1_hit, "A plain load of a line just loaded."),
            ("Must hit", times.must_hit, "A load past L1 of a line just loaded."),
            ("Must miss", times.must_miss, "A first load, after reading several times L2's size."),
        ]
    };
    let l3 = times
        .l3_hit
        .map(|time| ("L3 hit", time, "A line that has left L2, but not the Infinity Cache."));
    let rows = checks.iter().chain(&l3);
    let rows = rows.map(|&(name, value, meaning)| [name.into(), time(value), meaning.to_owned()]);
    let median = if run.device.simulated { "Simulated median" } else { "Median" };
    let mut blocks = vec![Block::Table(Table::new(["Control", median, "What is timed"], rows))];
    if run.device.backend == Backend::Cpu || !controls.passed {
        return blocks;
    }
    let wander = format!(", and move by up to {} between dispatches", time(times.wander));
    blocks.push(Block::Note(format!(
        "These are single loads and include the timer's cost, so they read higher than the latencies \
         above. One line's hits vary by {} (standard deviation){}. A load counts as a miss from {} \
         above its own line's hit, and as unclear from {}.",
        time(times.noise),
        if times.wander > 0.0 { &wander } else { "" },
        time(times.margin),
        time(times.ceiling)
    )));
    let variant = |control: &VariantControl| {
        let level = match control.served_by {
            Level::L1 => "L1",
            Level::L2 if run.device.tests_l1() => "beyond L1",
            Level::L2 => "L2",
            Level::Memory => "beyond L2",
        };
        [control.variant.clone(), time(control.reload), level.to_owned()]
    };
    if !controls.variants.is_empty() {
        let rows = controls.variants.iter().map(variant);
        let table = Block::Table(Table::new(["Variant", "Second load", "Served by"], rows));
        blocks.push(Block::Folded("What serves a second load, by variant".into(), vec![table]));
    }
    blocks
}

pub fn origins(report: &Report) -> Section {
    let (run, (tone, word)) = (report.run, origin(report.run.device.simulated));
    let (stated, used) = (run.device.stated(), &run.config.geometry);
    let fact = |key: &str| report.answers().find(|fact| fact.key == key);
    let status = || Cell::default().tagged(tone, word);

    // A set that the rest of the run does not bear out is no result.
    let has_ways = fact("ways").is_none_or(|ways| ways.is_measured());
    let sets = run.sets.iter().chain(&run.strided_set).filter(|_| has_ways);
    let mut rows = Vec::from_iter(sets.map(|set| found_set(set, status())));
    rows.extend(run.counters.iter().map(|stage| counters(stage, status())));

    let bytes: fn(u64) -> String = |value| Bytes(value).to_string();
    let number: fn(u64) -> String = |value| value.to_string();
    let size = format!("{} size", cache_level(&run.device));
    for (key, name, used, stated, spell) in [
        ("size", &*size, used.size, &stated.size, bytes),
        ("line", "Line", used.line, &stated.line, bytes),
        ("ways", "Ways", used.ways.into(), &stated.ways, number),
        ("banks", "Banks", used.banks.into(), &stated.banks, number),
        ("interleave", "Interleave", used.interleave, &stated.interleave, bytes),
    ] {
        let [name, value, grade, source] = given(name, used, stated, spell);
        let outcome = match fact(key).filter(|fact| fact.is_measured()) {
            None => "",
            Some(fact) if fact.shown.split(',').next() == Some(&value.text) => {
                "The run bore it out."
            }
            Some(_) => "The run started from it, and found the figure that is given above.",
        };
        rows.push([name, value, grade, source.noted(outcome)]);
    }
    Section {
        anchor: "origins",
        title: if run.device.simulated { "Simulated and assumed" } else { "Measured and assumed" },
        introduction: format!(
            "Only what is marked {word} is a result of this run. The other figures were known or \
             assumed beforehand; computed addresses and the model rest on them."
        ),
        evidence: vec![Block::Table(Table::new(["Figure", "Value", "Status", "Source"], rows))],
        ..Section::default()
    }
}

fn found_set(set: &FoundSet, status: Cell) -> [Cell; 4] {
    let tests = if set.tests > 0 { count(set.tests, "test") + " and " } else { String::new() };
    let source = format!(
        "The fewest lines that evict each other. Verified by timing, in {tests}{}{}. {} of it are known.",
        count(set.attempts, "attempt"),
        set.seconds.map(|seconds| format!(" ({} s)", figure(seconds))).unwrap_or_default(),
        count(set.offsets.len(), "line")
    );
    [
        Cell::from(&"Minimal set"),
        count(u64::from(set.ways) + 1, "line").into(),
        status,
        source.into(),
    ]
}

fn counters(stage: &CounterRun, status: Cell) -> [Cell; 4] {
    let per_miss = |counts| format!("A missing load adds {} to the miss counter.", figure(counts));
    let background = |misses| format!("An empty dispatch counts {} misses.", figure(misses));
    let sentences = [
        stage.reason.clone(),
        stage.counts_per_miss.map(per_miss),
        stage.background.map(background),
    ];
    let has_counted = stage.source.is_some() && stage.reason.is_none();
    [
        Cell::from(&"Counters"),
        Cell::from(&stage.source.as_deref().unwrap_or("none")),
        if has_counted { status } else { Cell::default().tagged(Tone::Neutral, "unchecked") },
        Cell::sentence(Vec::from_iter(sentences.into_iter().flatten()).join(" ")),
    ]
}

/// One figure of the geometry that was used, which a flag may have put in place of the device's.
fn given(name: &str, used: u64, stated: &Figure, spell: fn(u64) -> String) -> [Cell; 4] {
    let grade = if used == stated.value { stated.grade } else { Grade::Assumed };
    let source = match used == stated.value {
        true => stated.source.strip_prefix(&format!("{grade}: ")).unwrap_or(&stated.source).into(),
        false => {
            format!("Set for this run, in place of {} ({}).", spell(stated.value), stated.source)
        }
    };
    let grade = Cell::default().tagged(Tone::Neutral, grade);
    [Cell::from(&name), spell(used).into(), grade, Cell::sentence(source)]
}

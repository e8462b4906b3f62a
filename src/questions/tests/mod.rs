//! Runs made up for the tests, so that each test states the data it depends on.

#[cfg(unix)]
mod browser;
mod compare;
mod every_answer;
mod exports;
mod finding;
mod gem5;
mod map;
mod odd_records;
mod page;
mod text;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::json;

use crate::cache::Policy;
use crate::questions::sweep::conclusion::conclude;
use crate::record::*;
use crate::report::{self, Comparison, NamedRun, Page};

const LINES: [u32; 9] = [1, 2, 4, 8, 15, 16, 17, 18, 32];
const WAY_SIZE: u64 = 512 << 10;

/// A complete run on a 16-way card, with passed controls and no results.
fn empty_run() -> Run {
    let figure =
        |value: u64| json!({ "value": value, "source": "a data sheet", "grade": "documented" });
    let run = json!({
        "format": 1, "version": "0.1.0", "started": "2026-01-02T03:04:05Z", "complete": true, "seed": 7,
        "command": ["setclash", "sweep"],
        "device": {
            "id": "hip:0", "name": "Test card", "simulated": false, "target": "gfx908",
            "l2": {
                "size": figure(8 << 20), "line": figure(64), "banks": figure(32),
                "ways": figure(16), "interleave": figure(256),
            },
            "l2_variant": "glc", "unit": "cycles", "clock_mhz": 1000.0,
            "details": { "runtime": "6.4" }, "warnings": [],
        },
        "config": {
            "addresses": ["computed", "found"], "strides": [], "lines": LINES, "lines_follow_ways": false,
            "variants": ["glc"], "found_variants": [], "memory": "device", "counters": "auto",
            "extra_counters": [], "policy": "lru",
            "geometry": { "size": 8 << 20, "line": 64, "banks": 32, "ways": 16, "interleave": 256 },
        },
        "controls": {
            "passed": true, "message": "Hits and misses lie apart.",
            "levels": {
                "empty": 40.0, "l1_hit": 170.0, "must_hit": 300.0, "must_miss": 590.0,
                "noise": 8.0, "margin": 100.0, "ceiling": 900.0,
            },
            "variants": [{ "variant": "glc", "reload": 300.0, "served_by": "l2" }],
        },
        "sets": [], "points": [], "control_rings": [], "resumed": [], "warnings": [],
    });
    serde_json::from_value(run).unwrap()
}

/// The same, as any question but a sweep starts it.
fn without_axes() -> Run {
    let mut run = empty_run();
    (run.config.lines, run.config.variants) = Default::default();
    run
}

/// Twelve samples within 1% of `centre`.
fn latency(centre: f64, seed: u64) -> Latency {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut samples: Vec<f64> = (0..12).map(|_| centre * random.random_range(0.99..1.01)).collect();
    samples.sort_by(f64::total_cmp);
    let (low, median, high) = (samples[2], samples[6], samples[9]);
    Latency { unit: Unit::Cycles, median, low, high, samples, outliers: 0, dropped: 0, loads: 1200 }
}

/// Adds a curve that conflicts above `ways` lines. L1 serves the variant `plain`.
fn add_curve(run: &mut Run, ring: Placement, variant: &str, lines: &[u32], ways: u32) {
    add_points(run, ring, variant, lines, ways);
    conclude(run, None);
}

fn add_points(run: &mut Run, ring: Placement, variant: &str, lines: &[u32], ways: u32) {
    let (addresses, stride) = match ring {
        Placement::Stride(bytes) => (Addresses::Stride, Some(bytes)),
        Placement::Computed => (Addresses::Computed, Some(WAY_SIZE)),
        Placement::Found | Placement::Mapped => (Addresses::Found, None),
    };
    for &lines in lines {
        let (served_by, centre) = match variant {
            "plain" => (Level::L1, 134.0),
            _ if lines > ways => (Level::Memory, 545.0),
            _ => (Level::L2, 265.0),
        };
        let conflict = served_by == Level::Memory;
        run.points.push(Point {
            level: None,
            id: format!("{ring}-{variant}/{lines}"),
            addresses,
            stride,
            lines,
            variant: variant.to_owned(),
            latency: latency(centre, run.seed << 32 | run.points.len() as u64),
            served_by,
            conflict,
            predicted_miss_rate: f64::from(lines > 16),
            timed_miss_rate: Some(conflict.into()),
            unclear_rate: Some(0.0),
            counters: None,
            verdict: Verdict::Unchecked,
            reason: None,
            set: None,
            criterion: None,
        });
    }
}

/// The run after a change to its points or sets.
fn concluded(mut run: Run) -> Run {
    conclude(&mut run, None);
    run
}

fn found_set(ways: u32) -> FoundSet {
    let offsets = (0..=u64::from(ways)).map(|nth| nth * 0x12340).collect();
    FoundSet { ways, offsets, tests: 600, attempts: 1, seconds: Some(0.1) }
}

/// A sweep of a hashed cache: only the found ring conflicts.
fn hashed_sweep(ways: u32, seed: u64) -> Run {
    let mut run = Run { seed, sets: vec![found_set(ways)], ..empty_run() };
    for variant in ["glc", "plain"] {
        add_curve(&mut run, Placement::Found, variant, &LINES, ways);
        add_curve(&mut run, Placement::Computed, variant, &LINES, u32::MAX);
        add_curve(&mut run, Placement::Stride(WAY_SIZE), variant, &LINES, u32::MAX);
    }
    run
}

fn probe() -> Probe {
    let agreement = |policy, share| Agreement { policy, share, accesses: 900 };
    let mapping = XorMapping { page_bytes: 2 << 20, masks: (6..19).map(|bit| 1 << bit).collect() };
    Probe {
        banks: Answer::measured(32, "by contention"),
        ways: Answer::measured(16, "17 lines conflict"),
        line: Answer::measured(64, "64 B share a tag"),
        fetch: Some(64),
        sets: Answer::measured(8192, "counted across pages"),
        policy: Answer::measured(vec![Policy::Lru], "it predicts every access"),
        mapping: Answer::measured(mapping, "confirmed on fresh pages"),
        groups: None,
        mirrored: None,
        l1: None,
        evidence: Evidence {
            home_cycles: None,
            histogram: vec![
                HistogramBin { from: 280.0, to: 300.0, must_hit: 90, must_miss: 0 },
                HistogramBin { from: 580.0, to: 600.0, must_hit: 1, must_miss: 80 },
            ],
            cliff: vec![
                CliffStep { lines: 16, latency: 265.0, miss_rate: Some(0.0) },
                CliffStep { lines: 17, latency: 545.0, miss_rate: Some(1.0) },
            ],
            policies: vec![agreement(Policy::Lru, 1.0), agreement(Policy::Fifo, 0.7)],
            confirmation: Some(agreement(Policy::Lru, 1.0)),
            best_linear: None,
            linear_accuracy: Some(1.0),
            buffer: Some(1 << 30),
        },
    }
}

fn probe_run(change: impl FnOnce(&mut Probe)) -> Run {
    let mut probe = probe();
    change(&mut probe);
    Run { probe: Some(probe), ..without_axes() }
}

/// `A B A? B?`, of which the device missed the last against the prediction and the check.
fn sequence() -> SequenceResult {
    SequenceResult {
        text: String::new(),
        predictions: Vec::new(),
        gem5_hits: None,
        accel_sim_hits: None,
        counted_misses: None,
        expected_accesses: None,
        accesses: ["A", "B", "A?", "B?"].map(str::to_owned).into(),
        hits: 1,
        misses: 1,
        outcomes: "MMHM".to_owned(),
        policy: Some(Policy::Lru),
        predicted: Some("MMHH".to_owned()),
        differences: vec![3],
        counted_hits: Some(1),
        expected_hits: Some(2),
        note: None,
    }
}

/// A run with something for every section of the page.
fn full_run() -> Run {
    let mut run = Run { probe: Some(probe()), sequences: vec![sequence()], ..hashed_sweep(16, 1) };
    for point in run.points.iter_mut().filter(|point| point.variant == "glc") {
        let refuted = point.addresses == Addresses::Computed;
        let lit = (0..if refuted { 6 } else { 1 }).map(|index| Channel {
            index,
            hits: Some(9),
            misses: Some(1),
        });
        let rate = f64::from(point.conflict);
        point.verdict = Verdict::Agree;
        point.counters = Some(PointCounters {
            source: "rocprofv3".to_owned(),
            loads: 100,
            hits: 60,
            misses: 40,
            miss_rate: rate,
            timed_miss_rate: Some(rate),
            channels: Some(ChannelEvidence {
                lit: lit.collect(),
                reported: 16,
                partial: true,
                refuted,
            }),
            extra: [("TCC_EA_RDREQ_sum".to_owned(), 12.0)].into(),
        });
    }
    let point = run.points[6].id.clone();
    run.control_rings.push(ControlRing { point, lines: 17, pages: 9, latency: latency(266.0, 1) });
    run.counters =
        Some(CounterRun { source: Some("rocprofv3".to_owned()), ..CounterRun::default() });
    run
}

fn simulated(mut run: Run) -> Run {
    (run.device.id, run.device.simulated) = ("sim:mi100".to_owned(), true);
    run
}

fn with_failed_controls(mut run: Run) -> Run {
    let controls = run.controls.as_mut().unwrap();
    (controls.passed, controls.diagnosis) = (false, Some(Diagnosis::Uncached));
    run
}

fn finding(run: &Run) -> String {
    report::finding(&super::report(run))
}

fn summary(run: &Run) -> String {
    report::summary(&super::report(run))
}

fn page(run: &Run) -> Page {
    report::page(&super::report(run), &[])
}

fn html(run: &Run) -> String {
    page(run).html
}

fn csv_files(run: &Run) -> Vec<(&'static str, String)> {
    report::csv_files(&super::report(run))
}

/// Gives `view` the comparison of runs that are named `a`, `b` and `c`.
fn comparing<T>(runs: &[&Run], smallest_effect: f64, view: impl FnOnce(&Comparison) -> T) -> T {
    let named = runs.iter().zip(["a", "b", "c"]).map(|(run, path)| NamedRun {
        path: path.to_owned(),
        link: None,
        report: super::report(run),
    });
    view(&Comparison::new(&Vec::from_iter(named), smallest_effect))
}

/// The names of the answers in which the second run does not match the first.
fn differing(first: &Run, second: &Run) -> Vec<String> {
    let record = comparing(&[first, second], 0.05, |comparison| comparison.record());
    let items = record["runs"][1]["items"].as_array().unwrap().iter();
    let differing = items.filter(|item| item["differs"] == true);
    differing.map(|item| item["name"].as_str().unwrap().to_owned()).collect()
}

/// As recorded on a real card: `card` or `sweep`.
fn reference(name: &str) -> Run {
    let path = format!("{}/results/reference/{name}", env!("CARGO_MANIFEST_DIR"));
    super::load(path.as_ref()).unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(
        text.contains(part),
        "`{part}` is not in: {}",
        text.chars().take(3000).collect::<String>()
    );
}

//! Whichever stored answer changes, a comparison counts it. The answers are found in the JSON, so
//! one that a section forgets fails here.

use proptest::prelude::*;
use serde_json::Value;

use super::*;

/// Figures that are answers, though they are not stored as `{status, value, reason}`.
const FIGURES: [&str; 11] = [
    "/probe/fetch",
    "/map/labelled",
    "/levels/levels/*/latency",
    "/levels/levels/*/bandwidth",
    "/levels/levels/*/write_bandwidth",
    "/levels/levels/*/size",
    "/operators/operators/*/behaviours/*/after_hit/outlives",
    "/operators/operators/*/served_by",
    "/pad/advice/pad",
    "/pad/advice/gain",
    "/sequences/*/outcomes",
];

fn pad_run() -> Run {
    let rate = json!({ "unit": "B/s", "median": 1e9, "low": 0.99e9, "high": 1.01e9 });
    let pad = json!({
        "pitch": 16384, "rows": 128, "width": 16384, "element": 4, "access": "tile", "rules": [],
        "points": [{ "pitch": 16384, "pad": 0, "access": "tile", "variant": "glc", "throughput": rate }],
        "cause": Answer::measured(["banks"], "raced"),
        "advice": { "pad": 256, "gain": { "median": 3.0, "low": 2.9, "high": 3.1 }, "extra_bytes": 32768 },
    });
    Run { pad: serde_json::from_value(pad).unwrap(), ..without_axes() }
}

fn runs() -> Vec<Run> {
    let mut card = reference("card");
    card.map.as_mut().and_then(|map| map.shape.as_mut()).unwrap().bank_picture = None;
    let sequences = Run { sequences: vec![sequence()], ..without_axes() };
    vec![card, map::sheet(4), probe_run(|_| ()), pad_run(), hashed_sweep(16, 1), sequences]
}

/// The pointer of each answer that has a value.
fn answers(value: &Value, path: &str, pattern: &str, found: &mut Vec<String>) {
    if FIGURES.contains(&pattern) && !value.is_null() {
        found.push(path.to_owned());
    } else if value["status"] == "measured" && !value["value"].is_null() {
        found.push(format!("{path}/value"));
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        answers(inner, &format!("{path}/{key}"), &format!("{pattern}/{key}"), found);
    }
    for (nth, inner) in value.as_array().into_iter().flatten().enumerate() {
        answers(inner, &format!("{path}/{nth}"), &format!("{pattern}/*"), found);
    }
}

/// Multiplies its numbers, and replaces its words.
fn change(value: &mut Value, factor: u32) {
    match value {
        Value::Object(fields) => {
            let changing =
                fields.iter_mut().filter(|(key, _)| !["kind", "status"].contains(&key.as_str()));
            changing.for_each(|(_, inner)| change(inner, factor))
        }
        // Groups are compared by their number, as each card has other units.
        Value::Array(groups) if groups.first().is_some_and(Value::is_array) => _ = groups.pop(),
        Value::Array(items) => items.iter_mut().for_each(|item| change(item, factor)),
        Value::Number(number) if number.is_f64() => {
            *value = json!(number.as_f64().unwrap() * f64::from(factor))
        }
        Value::Number(number) => {
            *value = json!(number.as_u64().unwrap().max(1) * u64::from(factor))
        }
        Value::String(word) => {
            let other = match word.as_str() {
                "lru" | "slru-expiring" => "fifo",
                "back" => "through",
                "banks" => "sets",
                "l1" | "l2" => "memory",
                "MMHM" => "MMMM",
                "unchanged" => "normal",
                _class => "unchanged",
            };
            *word = other.to_owned();
        }
        Value::Bool(truth) => *truth = !*truth,
        Value::Null => {}
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases(2))]

    #[test]
    fn a_comparison_counts_any_one_answer_that_changes(factor in 2..100u32) {
        let mut changed = 0;
        for run in runs() {
            prop_assert!(differing(&run, &run).is_empty());
            let (stored, mut paths) = (json!(run), Vec::new());
            answers(&stored, "", "", &mut paths);
            for path in paths {
                let mut edited = stored.clone();
                change(edited.pointer_mut(&path).unwrap(), factor);
                let other: Run = serde_json::from_value(edited).unwrap();
                let (forth, back) = (differing(&run, &other), differing(&other, &run));
                prop_assert!(!forth.is_empty(), "{path}");
                prop_assert_eq!(forth.len(), back.len(), "{}", path);
                changed += 1;
            }
        }
        prop_assert!(changed > 150, "{changed}");
    }
}

#[test]
fn what_one_run_lacks_counts_and_what_neither_knows_is_not_called_equal() {
    let (whole, mut partial) = (map::sheet(4), map::sheet(4));
    partial.levels.as_mut().unwrap().levels.remove(0);
    partial.operators = None;
    let mut lacking = differing(&partial, &whole);
    lacking.sort();
    assert_eq!(lacking, ["L2", "l2", "protected ways", "slc"]);

    let unknown = Run { probe: Some(Probe::inconclusive("noisy")), ..without_axes() };
    let record = comparing(&[&unknown, &unknown], 0.05, |comparison| comparison.record());
    assert_has(record["finding"].as_str().unwrap(), "Nothing could be compared");
    assert_eq!(record["runs"][1]["items"], json!([]));
    assert_eq!(record["runs"][1]["undetermined"].as_array().unwrap().len(), 6);
}

#[test]
fn masks_differ_by_the_space_that_they_span_and_the_odd_ones_are_named() {
    let with = |first| probe_run(|probe| probe.mapping.value.as_mut().unwrap().masks[0] = first);
    assert!(differing(&with(0x40), &with(0xc0)).is_empty());
    let text = comparing(&[&with(0x40), &with(0x100040)], 0.05, report::comparison_text);
    assert_has(&text, "13 XOR masks (0x000040)  13 XOR masks (differs: 0x100040)");
}

#[test]
fn other_workloads_are_named_and_their_rates_are_not_compared() {
    let mut other = pad_run();
    let pad = other.pad.as_mut().unwrap();
    pad.points[0].throughput.rate = Estimate { median: 2e9, low: 2e9, high: 2e9 };
    pad.cause = Some(Answer::measured(vec![Cause::Sets], "raced"));
    assert_eq!(differing(&pad_run(), &other), ["cause", "16384 + 0 B, tile"]);
    other.pad.as_mut().unwrap().rows = 64;
    assert_eq!(differing(&pad_run(), &other), ["cause"]);
    let text = comparing(&[&pad_run(), &other], 0.05, report::comparison_text);
    assert_has(&text, "The workloads differ (rows: 128 against 64).");
}

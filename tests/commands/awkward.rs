//! What real AMD cards do to timings: hit times that move, cold misses, a falling clock and slow launches.

use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, number, point, points};
use crate::planted::fitted::Fitted;

const CLIFF: &str = "sweep --device sim:d.toml --addresses found --variants l2 --counters off";
const WANDER: &str = "[latency]\njitter = 2\nunit_offset = 16\nunit_spread = 20\n";

/// Exactly the rings of more than 16 lines conflict, and nothing gave cause for a warning.
#[track_caller]
fn assert_clean_cliff(run: &Value) {
    assert_eq!((&run["ways"]["value"], &run["warnings"]), (&json!(16), &json!([])));
    for point in points(run) {
        let misses = f64::from(number(&point["lines"]) > 16.0);
        assert_eq!(point["timed_miss_rate"], misses, "{}", point["id"]);
    }
}

fn levels(reply: &Value) -> Vec<(&str, f64)> {
    let all = reply["levels"].as_array().unwrap().iter();
    all.map(|level| (level["name"].as_str().unwrap(), number(&level["latency"]))).collect()
}

#[track_caller]
fn assert_usual_levels(reply: &Value) {
    let found = levels(reply);
    assert_eq!(found.len(), 3, "{found:?}");
    for (found, planted) in found.into_iter().zip([("l1", 134.0), ("l2", 265.0), ("memory", 545.0)])
    {
        assert!(found.0 == planted.0 && (found.1 / planted.1 - 1.0).abs() < 0.03, "{found:?}");
    }
}

#[test]
fn the_fitted_mi100_names_its_ways_with_and_without_the_pin() {
    for ignores_pin in [false, true] {
        let grade = Fitted::new(1, ignores_pin).sweep(&Lab::new().path(""));
        assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{grade:?}");
    }
}

#[test]
fn the_fitted_mi100_gives_its_levels() {
    let grade = Fitted::new(1, false).levels(&Lab::new().path(""), "32M");
    assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{grade:?}");
}

#[test]
#[ignore = "takes minutes; `cargo bench --bench planted -- fitted` runs it optimised"]
fn the_fitted_mi100_gives_its_sets_and_banks() {
    let grade = Fitted::new(1, false).probe(&Lab::new().path(""));
    assert!(grade.wrong.is_empty() && grade.open.is_empty(), "{grade:?}");
}

#[test]
fn a_run_keeps_to_the_compute_unit_that_it_records() {
    let lab = Lab::with_device(&format!("compute_units = 8\n{SMALL}{WANDER}"));
    let ring = "sweep --device sim:d.toml --addresses computed --variants l2 --lines 8";
    let on = |flags: &str| {
        let run = lab.json(&format!("{ring} {flags}"), 0);
        assert_eq!(run["controls"]["levels"]["wander"], 0.0);
        assert_says(&run["device"]["driver"], &["simulator"]);
        (run["device"]["compute_unit"].clone(), number(&points(&run)[0]["latency"]["median"]))
    };
    let (landed, latency) = on("");
    let all = Vec::from_iter((0..8).map(|unit| on(&format!("--cu {unit}"))));
    assert_eq!(Vec::from_iter(all.iter().map(|run| run.0.clone())), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert!((all[number(&landed) as usize].1 - latency).abs() < 1.0);
    assert!(all.iter().any(|run| (run.1 - latency).abs() > 10.0), "{all:?}");
    assert_says(lab.refusal(&format!("{ring} --cu 8")), &["no compute unit 8", "below 8"]);
    assert_says(lab.refusal("sweep --device cpu --cu 0"), &["leave --cu out"]);
}

#[test]
fn a_resumed_sweep_stays_on_its_compute_unit() {
    let lab = Lab::with_device(&format!("{SMALL}{WANDER}"));
    let began = lab.json(&format!("{CLIFF} --lines 16,17 --out run"), 0);
    lab.write(
        "run/run.json",
        lab.read("run/run.json").replace("\"complete\":true", "\"complete\":false"),
    );
    let resumed = lab.json("sweep --resume --out run", 0);
    assert_eq!(resumed["resumed"].as_array().unwrap().len(), 1);
    assert_eq!(resumed["device"]["compute_unit"], began["device"]["compute_unit"]);
}

#[test]
fn wandering_hits_are_no_noise_and_widen_the_intervals() {
    let lab = Lab::with_device(&format!("ignore_pin = true\n{SMALL}{WANDER}"));
    for seed in 0..30 {
        let run = lab.json(&format!("{CLIFF} --lines 8,16,17 --seed {seed}"), 0);
        assert_clean_cliff(&run);
        // Two units are at most twice 16 + 20 cycles apart.
        assert!(
            (40.0..=72.0).contains(&number(&run["controls"]["levels"]["wander"])),
            "{}",
            run["controls"]
        );
        let latency = &point(&run, "found-glc/16")["latency"];
        assert!(number(&latency["high"]) - number(&latency["low"]) > 40.0, "{latency}");
    }
}

#[test]
fn levels_average_the_wander_out() {
    let lab = Lab::with_device(&format!("ignore_pin = true\n{SMALL}{WANDER}"));
    for seed in 0..2 {
        assert_usual_levels(
            &lab.json(&format!("levels --device sim:d.toml --max 1M --seed {seed}"), 0),
        );
    }
}

#[test]
fn cold_misses_page_walks_and_a_falling_clock_are_neither_noise_nor_a_level() {
    for troubles in [
        "[latency]\ncold_miss = 350",
        "emptied_between_dispatches = true\n[latency]\ncold_miss = 350",
        "[latency]\ncold_miss = 2000\npage_walk = 1500",
        "[clock]\npause_rate = 0.05",
        "[clock]\nidle = 0.05\nfalls_after_ms = 1.5\nrecovers_ms = 30\npause_rate = 0.002",
    ] {
        let lab = Lab::with_device(&format!("{SMALL}{troubles}"));
        assert_clean_cliff(&lab.json(CLIFF, 0));
        assert_usual_levels(&lab.json("levels --device sim:d.toml --max 2M", 0));
    }
}

#[test]
fn an_awkward_card_still_fails_the_controls_for_its_true_fault() {
    let awkward =
        format!("ignore_pin = true\n{SMALL}[clock]\n{WANDER}cold_miss = 350\npage_walk = 500\n");
    for (device, diagnosis, cause, blames_a_job) in [
        (format!("memory = 'uncached'\n{awkward}"), "uncached", "HSA_DISABLE_CACHE", false),
        (format!("ignore_cache_bits = true\n{awkward}"), "served-by-l1", "served by L1", false),
        (awkward.replace("jitter = 2", "jitter = 150"), "noisy", "shows no other jobs", false),
        (awkward.replace("offset = 16", "offset = 120"), "noisy", "between dispatches", false),
        (format!("other_job = true\n{awkward}"), "noisy", "90% busy", true),
    ] {
        let run = Lab::with_device(&device).json(CLIFF, 3);
        let message = run["error"]["message"].as_str().unwrap();
        assert_eq!(run["controls"]["diagnosis"], diagnosis, "{message}");
        assert_says(message, &[cause]);
        assert_eq!(message.to_lowercase().contains("end other jobs"), blames_a_job, "{message}");
    }
}

#[test]
fn slow_launches_and_bursts_hide_no_bank_and_move_no_bandwidth() {
    for troubles in [
        "launch_us = 100\nwave_ns = 200",
        "launch_us = 2000\nwave_ns = 3000\nlaunch_jitter = 0.05",
        "wave_ns = 30\n[bursts]\nrate = 0.02\nlength = 12\nslowdown = 3",
    ] {
        let lab = Lab::with_device(&format!(
            "{}[throughput]\n{troubles}",
            SMALL.replace("banks = 4", "banks = 16")
        ));
        assert_eq!(
            lab.json("probe --device sim:d.toml --only banks", 0)["banks"]["value"],
            16,
            "{troubles}"
        );
        // Memory gives 800 bytes a cycle, at 1 GHz.
        let memory = &lab.json("levels --device sim:d.toml --max 4M", 0)["levels"][2];
        assert!((number(&memory["bandwidth"]) / 800e9 - 1.0).abs() < 0.05, "{troubles}: {memory}");
    }
}

#[test]
fn random_sets_and_banks_are_counted_and_fit_no_formula() {
    let device =
        "target = 'gfx908'\n[l2]\nsize = '96K'\nbanks = 3\nindex = 'random'\nbank_index = 'Random'";
    let probe = Lab::with_device(device).json("probe --device sim:d.toml", 0);
    assert_eq!((&probe["sets"]["value"], &probe["banks"]["value"]), (&json!(96), &json!(3)));
    assert_eq!(probe["mapping"]["status"], "inconclusive");
}

#[test]
fn impossible_figures_are_refused_by_name() {
    for (lines, says) in [
        ("compute_units = 0", "compute_units 0"),
        ("latency.cold_miss = -1", "latency.cold_miss"),
        ("throughput.wave_ns = nan", "throughput.wave_ns"),
        ("clock.idle = 0", "clock.idle"),
        ("bursts.length = 0", "bursts.length"),
        ("l2.index = 'hashed'", "random"),
        ("l2.index = 'random'\nl2.xor_masks = [64]", "keep one"),
    ] {
        let lab = Lab::with_device(&format!("target = 'gfx908'\n{lines}"));
        assert_says(lab.refusal("probe --device sim:d.toml"), &[says]);
    }
}

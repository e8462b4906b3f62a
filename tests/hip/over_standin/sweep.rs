//! The planted cliff, through every layer.

use std::collections::BTreeSet;

use serde_json::Value;

use super::machine::{Hip, Machine, items, text};

/// Among the rings of one kind and variant, exactly those of more than `ways` lines miss.
#[track_caller]
fn assert_cliff(run: &Value, addresses: &str, variant: &str, ways: u64) {
    assert!(run["complete"] == true && run["controls"]["passed"] == true, "{}", run["controls"]);
    let points = items(&run["points"])
        .iter()
        .filter(|point| point["addresses"] == addresses && point["variant"] == variant);
    let mut lines_seen = BTreeSet::new();
    for point in points {
        let lines = point["lines"].as_u64().unwrap();
        // The stand-in's loads take 265 cycles from L2, and 545 from memory.
        let (planted, miss_rate) = if lines > ways { (545.0, 1.0) } else { (265.0, 0.0) };
        let overhead = point["latency"]["median"].as_f64().unwrap() - planted;
        assert!((0.0..40.0).contains(&overhead), "{point}");
        assert!(
            point["conflict"] == (lines > ways) && point["timed_miss_rate"] == miss_rate,
            "{point}"
        );
        lines_seen.insert(lines);
    }
    assert!(lines_seen.contains(&ways) && lines_seen.contains(&(ways + 1)), "{lines_seen:?}");
}

#[track_caller]
fn assert_ran_on(run: &Value, hip: Hip, target: &str) {
    let device = &run["device"];
    assert!(device["id"] == "hip:0" && device["target"] == target, "{device}");
    assert!(text(&device["details"]["runtime"]).starts_with(hip.version()), "{device}");
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn sweep_shows_the_cliff_on_vega20_and_mi100() {
    for hip in Hip::all() {
        for target in ["gfx906", "gfx908"] {
            let arguments = "sweep --device hip:0 --addresses computed,found --lines 16,17 --variants glc,glc+slc";
            let run = Machine::new(hip, target).setclash(arguments).exits(0).json;
            assert_ran_on(&run, hip, target);
            assert_cliff(&run, "computed", "glc", 16);
            assert_cliff(&run, "found", "glc", 16);
            assert_cliff(&run, "found", "glc+slc", 16);
        }
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn cargo_bench_shows_the_cliff_on_vega20_and_mi100() {
    for hip in Hip::all() {
        for target in ["gfx906", "gfx908"] {
            let mut machine = Machine::new(hip, target);
            // One run is a user's very first, with nothing set.
            if (hip, target) != (Hip::V6, "gfx908") || super::machine::LINKED {
                machine = machine
                    .with("SETCLASH_LINES", "16,17")
                    .with("SETCLASH_VARIANTS", "l2")
                    .with("SETCLASH_ADDRESSES", "computed,found");
            }
            machine.cargo_bench().exits(0);
            let (run, folder) = machine.benched();
            assert_ran_on(&run, hip, target);
            assert_cliff(&run, "computed", "glc", 16);
            assert_cliff(&run, "found", "glc", 16);
            assert!(folder.join("index.html").exists());
            assert!(machine.path("criterion/report/index.html").exists());
        }
    }
}

/// Sweeps the target's own geometry, and returns the run.
#[cfg(not(feature = "linked-hip"))]
pub fn cliff_on(hip: Hip, target: &str, addresses: &str) -> Value {
    let l2 = match target {
        "gfx942" | "gfx950" => "sc1",
        "gfx1030" | "gfx1031" | "gfx1032" => "glc+dlc",
        "gfx1200" | "gfx1201" => "dev",
        _ => "glc",
    };
    let arguments =
        format!("sweep --addresses {addresses} --lines 16,17 --variants l2 --counters off");
    let run = Machine::new(hip, target).setclash(&arguments).exits(0).json;
    assert_ran_on(&run, hip, target);
    addresses.split(',').for_each(|addresses| assert_cliff(&run, addresses, l2, 16));
    run
}

#[cfg(not(feature = "linked-hip"))]
#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn the_other_targets_show_the_cliff_on_hip_6() {
    // The stand-in has two compute units on each die, and reports an Infinity Cache on gfx1100 alone.
    // A search is run once for each dialect.
    for (target, addresses, compute_units, l3_mebibytes) in [
        ("gfx900", "computed", 2, None),
        ("gfx90a", "computed,found", 2, None),
        ("gfx942", "computed,found", 16, Some(256)),
        ("gfx1030", "computed,found", 2, Some(128)),
        ("gfx1100", "computed,found", 2, Some(80)),
        ("gfx1151", "computed", 2, Some(32)),
        ("gfx1201", "computed,found", 2, Some(64)),
    ] {
        let device = &cliff_on(Hip::V6, target, addresses)["device"];
        assert_eq!(device["compute_units"], compute_units, "{target}");
        assert_eq!(
            device["l3"]["value"].as_u64().map(|bytes| bytes >> 20),
            l3_mebibytes,
            "{target}"
        );
    }
}

#[cfg(not(feature = "linked-hip"))]
#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_ring_that_wraps_the_20_bit_clock_is_timed_right() {
    // Even one lap of the shorter ring takes more than 2^20 cycles.
    let machine =
        Machine::new(Hip::V6, "gfx1151").with("STANDIN_LATENCY", "l1=30000,l2=70000,memory=150000");
    let arguments = "sweep --addresses computed --lines 16,17 --variants l2 --counters off";
    let run = machine.setclash(arguments).exits(0).json;
    for (lines, planted) in [(16, 70_000.0), (17, 150_000.0)] {
        let point = items(&run["points"]).iter().find(|point| point["lines"] == lines).unwrap();
        let overhead = point["latency"]["median"].as_f64().unwrap() - planted;
        assert!((0.0..40.0).contains(&overhead), "{point}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn on_a_hashed_cache_only_found_lines_conflict_and_at_the_planted_ways() {
    let machine = Machine::new(Hip::newest(), "gfx908").with("STANDIN_L2", "hashed,ways=8");
    let run = machine
        .setclash("sweep --addresses computed,found --lines 8,9,17 --variants l2")
        .exits(0)
        .json;
    assert_cliff(&run, "found", "glc", 8);
    let computed = items(&run["points"]).iter().filter(|point| point["addresses"] == "computed");
    assert_eq!(computed.map(|point| &point["conflict"]).collect::<Vec<_>>(), [false; 3]);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn what_llvm_assembles_runs_too() {
    for hip in Hip::all() {
        let machine = Machine::new(hip, "gfx906").with("SETCLASH_ASSEMBLER", "llvm");
        let run = machine
            .setclash("sweep --addresses computed --lines 16,17 --variants l2")
            .exits(0)
            .json;
        assert!(text(&run["device"]["details"]["assembler"]).starts_with("llvm-mc"));
        assert_cliff(&run, "computed", "glc", 16);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn each_variant_is_loaded_once_a_run() {
    let machine =
        Machine::new(Hip::newest(), "gfx906").with("AMD_LOG_LEVEL", "3").with("AMD_LOG_MASK", "1");
    let log = machine
        .setclash("sweep --addresses computed --lines 2,4 --variants plain,glc,slc")
        .exits(0)
        .stderr;
    assert_eq!(log.matches("hipModuleLoadData: Returned hipSuccess").count(), 3);
    let kernels: BTreeSet<_> =
        machine.dispatches().into_iter().map(|dispatch| dispatch.kernel).collect();
    assert!(kernels.len() > 3, "{kernels:?}");
}

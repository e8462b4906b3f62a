//! L1, writes and groups, from the command line to the stand-in's own model of each and back.
#![cfg(not(feature = "linked-hip"))]

use serde_json::{Value, json};

use super::machine::{Hip, Machine};

const UNITS: usize = 4;

fn machine(target: &str, l2: &str) -> Machine {
    Machine::new(Hip::V6, target)
        .with_small_l2()
        .with("STANDIN_L2", format!("size=64K,ways=4,{l2}").trim_end_matches(','))
        .with("STANDIN_UNITS", UNITS.to_string())
}

fn values(reply: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| reply[key]["value"].clone()).collect()
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn l1_is_probed() {
    for (target, planted, truth) in [
        ("gfx908", "size=16K,ways=64", json!([64, 64, 4, ["lru"]])),
        ("gfx942", "size=8K,line=64,ways=4,policy=slru,hashed", json!([4, 64, 32, ["slru"]])),
    ] {
        let machine = machine(target, "").with("STANDIN_L2", "size=1M").with("STANDIN_L1", planted);
        let reply = machine.setclash("probe --level l1").exits(0).json;
        assert_eq!(values(&reply, &["ways", "line", "sets", "policy"]), truth, "{target}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn the_clock_finds_allocation_sector_and_a_cap_on_dirty_lines() {
    for (target, planted, truth) in [
        ("gfx908", "sector=32,dirty-ways=2", json!([true, 32, "back", 2])),
        ("gfx942", "sector=16,dirty-ways=3", json!([true, 16, "back", 3])),
        ("gfx908", "write=through,no-write-allocate", json!([false, null, null, null])),
    ] {
        let line = "operators --size 64K --ways 4 --ops store --counters off";
        let writes = &machine(target, planted).setclash(line).exits(0).json["writes"];
        let found = values(writes, &["allocates", "sector", "policy", "dirty_ways"]);
        assert_eq!(found, truth, "{target}: {writes}");
    }
}

fn groups(machine: &Machine, status: i32) -> Value {
    machine.setclash("probe --size 64K --ways 4 --only groups").exits(status).json
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn each_die_is_a_group_even_if_l2_is_emptied_between_dispatches() {
    for (target, dies) in [("gfx908", 1), ("gfx942", 8), ("gfx1102", 1), ("gfx1200", 1)] {
        let units = Vec::from_iter(0..dies * UNITS);
        let reply = groups(&machine(target, "flushed"), 0);
        let truth = json!([Vec::from_iter(units.chunks(UNITS)), false]);
        assert_eq!(values(&reply, &["groups", "mirrored"]), truth, "{}", reply["groups"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn groups_within_a_die_are_mirrored_or_stand_alone() {
    for (planted, is_mirrored) in [("groups=2", false), ("groups=2,mirrored", true)] {
        let reply = groups(&machine("gfx908", planted), 0);
        let found = values(&reply, &["groups", "mirrored"]);
        assert_eq!(found, json!([[[0, 3], [1, 2]], is_mirrored]), "{}", reply["mirrored"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_unit_that_waits_for_one_that_is_not_running_gives_up() {
    let machine = machine("gfx908", "").with("STANDIN_FAULTS", "one-at-a-time");
    let outcome = machine.setclash("probe --size 64K --ways 4 --only groups");
    let groups = &outcome.json["groups"];
    assert!(matches!(outcome.status, Some(0 | 3)), "{}", outcome.stderr);
    assert!(
        groups["status"] == "inconclusive" || groups["value"] == json!([[0, 1, 2, 3]]),
        "{groups}"
    );
}

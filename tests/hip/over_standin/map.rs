//! `map`, whose survey kernel must give the planted sets.
#![cfg(not(feature = "linked-hip"))]

use std::collections::BTreeSet;
use std::fs;

use super::machine::{Hip, Machine};

const LEAST_SPAN: u64 = 128 << 10;

/// Maps 16 KiB of L2 in 16 ways: with fewer, the test for banks reads four times as much.
fn assert_maps(machine: &Machine, flags: &str, line: u64, planted_set: fn(u64) -> u64) {
    assert_labels(
        machine,
        &format!("--size 16K --ways 16 {flags}"),
        line,
        1024 / line,
        planted_set,
    );
}

/// `planted_set` takes a line's number, and may rename the sets. Returns the waves that timed the census.
fn assert_labels(
    machine: &Machine,
    flags: &str,
    line: u64,
    sets: u64,
    planted_set: impl Fn(u64) -> u64,
) -> u64 {
    let span = LEAST_SPAN.max(6 * sets * line);
    let command = format!("map --banks 4 --span {span} --counters off --out map {flags}");
    let (reply, sets) = (machine.setclash(&command).exits(0).json, sets as usize);
    assert!(reply["sets"]["status"] == "measured" && reply["sets"]["value"] == sets, "{reply}");
    // Nothing contends in the executor, so any number of banks would be invented.
    let banks = &reply["banks"];
    assert!(banks["status"] == "inconclusive" && banks["value"].is_null(), "{banks}");

    let table = fs::read_to_string(machine.path("map/map.csv")).unwrap();
    let rows = Vec::from_iter(table.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    assert_eq!(rows.len() as u64, span / line);
    assert!(rows.iter().all(|row| !row[1].is_empty() && row[2].is_empty()), "{table}");
    let pair =
        |row: &Vec<&str>| (row[1].to_owned(), planted_set(row[0].parse::<u64>().unwrap() / line));
    let pairs = BTreeSet::from_iter(rows.iter().map(pair));
    let labels = BTreeSet::from_iter(pairs.iter().map(|pair| &pair.0));
    assert!(pairs.len() == sets && labels.len() == sets, "labels and planted sets: {pairs:?}");
    reply["waves"].as_u64().unwrap()
}

fn machine(hip: Hip, target: &str, mapping: &str) -> Machine {
    let l2 = format!("size=16K,ways=16,banks=4{mapping}");
    Machine::new(hip, target).with("STANDIN_L2", l2).with("STANDIN_MEMORY_LIMIT", "24M")
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn textbook_sets_on_vega20() {
    assert_maps(&machine(Hip::V5, "gfx906", ""), "", 64, |line| line % 16);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn hashed_sets_on_mi100() {
    let planted_set = |line: u64| (line ^ (line >> 4) ^ (line >> 8)) % 16;
    assert_maps(&machine(Hip::V6, "gfx908", ",hashed"), "", 64, planted_set);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn the_sets_of_one_die_on_mi300() {
    let machine = machine(Hip::V6, "gfx942", "");
    assert_maps(&machine, "--die 5", 128, |line| line % 8);
    let surveys = machine.dispatches().into_iter().filter(|run| run.kernel.contains("survey"));
    assert_eq!(BTreeSet::from_iter(surveys.flat_map(|run| run.dies)), [5].into());
}

/// A batch of the census has room for several waves only in a cache of many sets. This one has room for four.
fn assert_waves_give_the_planted_sets(hip: Hip, target: &str, line: u64) {
    for in_order in [false, true] {
        let l2 = format!("size={},ways=4,banks=4", 8192 * line);
        let mut machine =
            Machine::new(hip, target).with("STANDIN_L2", l2).with("STANDIN_MEMORY_LIMIT", "24M");
        if in_order {
            machine = machine.with("STANDIN_FAULTS", "in-order");
        }
        let flags = format!("--size {} --ways 4", 8192 * line);
        let waves = assert_labels(&machine, &flags, line, 2048, |line| line % 2048);
        assert_eq!(waves, if in_order { 1 } else { 16 });
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn many_waves_or_one_on_vega20() {
    assert_waves_give_the_planted_sets(Hip::V5, "gfx906", 64);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn many_waves_or_one_on_mi100() {
    assert_waves_give_the_planted_sets(Hip::V6, "gfx908", 64);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn many_waves_or_one_on_mi300() {
    assert_waves_give_the_planted_sets(Hip::V6, "gfx942", 128);
}

//! Everything in one go, through the real runtime. `scripts/test-hip capture` runs the whole ones.
#![cfg(not(feature = "linked-hip"))]

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::machine::{Hip, Machine, items};
use super::recorded::corpus_file;

fn small_mi100() -> Machine {
    Machine::new(Hip::V6, "gfx908").with_small_l2().with("SETCLASH_SHEET", "on")
}

fn stored(file: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The folders that `cargo bench` has left beside the sweep's.
fn captures(machine: &Machine) -> Vec<PathBuf> {
    let entries = machine.path("runs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.join("bundle.json").exists()).collect()
}

/// The rates of a stream are only the executor's speed, so what rests on them may be inconclusive.
fn assert_is_whole(folder: PathBuf) {
    let (card, bundle) = (stored(folder.join("card/run.json")), stored(folder.join("bundle.json")));
    println!("{}\n{}", card["finding"], card["parts"]);
    assert!(items(&card["parts"]).iter().all(|part| part["state"] == "done"), "{}", card["parts"]);
    assert_eq!(["ways", "line", "sets"].map(|name| &card["probe"][name]["value"]), [4, 64, 256]);
    assert!(bundle["run"]["complete"] == true && bundle["sweep"]["ways"]["value"] == 4);
    assert!(fs::read_to_string(folder.join("index.html")).unwrap().contains("5 lines conflict"));
}

#[test]
#[ignore = "takes minutes, and needs the timings in SETCLASH_CORPUS"]
fn a_whole_capture_on_the_corpus_times_of_an_mi100() {
    let machine = small_mi100().with("STANDIN_TIMINGS", corpus_file("mi100"));
    let outcome = machine.setclash("capture --size 64K --ways 4 --out all");
    assert!(outcome.json["complete"] == true, "{}", outcome.stderr);
    assert_is_whole(machine.path("all"));
}

#[test]
#[ignore = "takes minutes"]
fn a_whole_capture_follows_the_sweep_of_cargo_bench() {
    let machine = small_mi100().with("SETCLASH_SIZE", "64K").with("SETCLASH_WAYS", "4");
    machine.cargo_bench().says(&["The data sheet follows", "To contribute it"]);
    assert_eq!(machine.benched().0["ways"]["value"], 4);
    assert_is_whole(captures(&machine).remove(0));
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn cargo_bench_leaves_a_bundle_of_a_failed_sweep_unless_the_sweep_was_changed() {
    let uncached = || small_mi100().with("SETCLASH_SIZE", "64K").with("SETCLASH_MEMORY", "host");
    let machine = uncached();
    machine.cargo_bench().exits(3).says(&["uncached", "To contribute it"]);
    let page = fs::read_to_string(captures(&machine)[0].join("index.html")).unwrap();
    let sweep = machine.benched().1.file_name().unwrap().display().to_string();
    assert!(page.contains(&format!("href=\"../{sweep}/index.html\"")));

    for (variable, value) in [("SETCLASH_LINES", "4,5"), ("SETCLASH_SHEET", "OFF")] {
        let machine = uncached().with(variable, value);
        machine.cargo_bench().exits(3);
        assert!(captures(&machine).is_empty(), "{variable}");
    }
}

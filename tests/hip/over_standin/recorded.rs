//! The main job on times that were recorded on real cards, through the real runtime.
#![cfg(not(feature = "linked-hip"))]

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::machine::{Hip, Machine, SMALL_SWEEP, items};

pub fn corpus_file(card: &str) -> PathBuf {
    let corpus = env::var_os("SETCLASH_CORPUS").expect("SETCLASH_CORPUS names the corpus");
    Path::new(&corpus).join(format!("timings/{card}_ring-by-size.txt"))
}

/// A user's first `cargo bench` must name the planted ways, judge every found ring rightly, and
/// write its report. Returns the wander that its controls saw.
fn assert_benches(machine: Machine) -> f64 {
    machine.cargo_bench().exits(0);
    let (run, folder) = machine.benched();
    assert!(run["ways"]["status"] == "measured" && run["ways"]["value"] == 16, "{}", run["ways"]);
    assert!(fs::read_to_string(folder.join("index.html")).unwrap().contains("17 lines conflict"));
    for point in items(&run["points"]) {
        assert!(!point["timed_miss_rate"].is_null(), "{point}");
        if point["addresses"] == "found" && point["served_by"] != "l1" {
            assert_eq!(point["conflict"], point["lines"].as_u64() > Some(16), "{point}");
        }
    }
    let warnings = run["warnings"].to_string();
    assert!(!warnings.contains("drifted") && !warnings.contains("run after run"), "{warnings}");
    run["controls"]["levels"]["wander"].as_f64().unwrap()
}

fn replaying(target: &str, file: &Path) -> Machine {
    Machine::new(Hip::V6, target).with("STANDIN_TIMINGS", file)
}

#[test]
#[ignore = "needs what scripts/test-hip installs, and the timings in SETCLASH_CORPUS"]
fn cargo_bench_answers_on_the_corpus_times_of_an_mi100() {
    let wander = assert_benches(replaying("gfx908", &corpus_file("mi100")));
    assert!((30.0..=68.0).contains(&wander), "{wander}");
}

/// `scripts/test-hip shuffles` runs this.
#[test]
#[ignore = "takes half an hour, and needs the timings in SETCLASH_CORPUS"]
fn under_twenty_shuffles_of_the_corpus_rows() {
    for (target, card) in [("gfx908", "mi100"), ("gfx906", "mi100"), ("gfx942", "mi300x")] {
        for shuffle in 1..=20 {
            let machine =
                replaying(target, &corpus_file(card)).with("STANDIN_SHUFFLE", shuffle.to_string());
            println!(
                "{target}, shuffle {shuffle}: 16 ways, with a wander of {}",
                assert_benches(machine)
            );
        }
    }
}

/// Writes the file of a made-up card with two channels, whose dispatches are `apart` cycles from each other.
fn made_up(machine: Machine, apart: u32) -> Machine {
    let row = |first: u32, second: u32| {
        let times = (0..64).map(|load| if load / 4 % 2 == 0 { first } else { second }.to_string());
        format!("4096,{}\n", Vec::from_iter(times).join(","))
    };
    let file = machine.path("made-up_ring-by-size.txt");
    fs::write(
        &file,
        [row(130, 130), row(240, 260), row(240, 260), row(260 + apart, 240 + apart)].concat(),
    )
    .unwrap();
    machine.with("STANDIN_TIMINGS", file)
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn cargo_bench_answers_where_one_dispatch_in_three_is_slower() {
    let machine = made_up(Machine::new(Hip::V5, "gfx906"), 36).with("SETCLASH_ADDRESSES", "found");
    assert_eq!(assert_benches(machine.with("SETCLASH_VARIANTS", "l2")), 56.0);
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn another_job_is_blamed_only_if_the_driver_shows_one() {
    for (faults, says) in [("", "shows no other jobs"), ("other-job", "85% busy")] {
        let machine = made_up(Machine::new(Hip::V6, "gfx906"), 200).with("STANDIN_FAULTS", faults);
        let outcome = machine.setclash(SMALL_SWEEP).exits(3).says(&["noisy", says]);
        assert_eq!(outcome.stderr.contains("end other jobs"), !faults.is_empty());
    }
}

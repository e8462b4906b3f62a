//! Nothing that was measured is lost, however a run ends.

use std::collections::HashSet;
use std::process::{Child, Stdio};
use std::time::Duration;

use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, points};

const SWEEP: &str =
    "sweep --device sim:d.toml --addresses computed,found --variants l2 --lines 1..20 --out run";
const POINTS: usize = 40;
/// Long enough that a test can act while it runs.
const LONG_SWEEP: &str = "sweep --device sim:d.toml --addresses stride --strides 64..16K --lines 1..4096 --counters off --out run";

/// The points on disk, read as a stranger would from the documented files.
fn stored_points(lab: &Lab) -> Vec<Value> {
    let read = |name| std::fs::read_to_string(lab.path(name)).unwrap_or_default();
    let journal = read("run/journal.jsonl");
    let saved = serde_json::from_str(&read("run/run.json"))
        .map_or(Vec::new(), |run: Value| points(&run).to_vec());
    let journalled = journal
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .map(|entry| entry["point"].clone());
    let mut ids = HashSet::new();
    saved
        .into_iter()
        .chain(journalled)
        .filter(|point| ids.insert(point["id"].to_string()))
        .collect()
}

/// Starts a sweep, and returns once it has begun and stored `count` points, or has ended.
fn run_until(lab: &Lab, sweep: &str, count: usize) -> Child {
    let mut child = lab.command(sweep).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !(lab.path("run/run.json").exists() && stored_points(lab).len() >= count)
        && child.try_wait().unwrap().is_none()
    {
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

fn assert_resumes(lab: &Lab) -> Value {
    let before = stored_points(lab);
    lab.json("report run --out page", 0);
    let run = lab.json("sweep --resume --out run", 0);
    assert_eq!((&run["complete"], points(&run).len()), (&json!(true), POINTS));
    assert!(points(&run).iter().all(|point| point["verdict"] == "agree"));
    // A set does not outlive its allocation, so what is measured now must use a new one.
    let old_sets = before.iter().filter_map(|point| point["set"].as_u64()).max();
    for point in points(&run)[before.len()..].iter().filter(|point| point["addresses"] == "found") {
        assert!(point["set"].as_u64() > old_sets, "{point}");
    }
    for point in before {
        assert_eq!(
            crate::lab::point(&run, point["id"].as_str().unwrap())["latency"],
            point["latency"]
        );
    }
    run
}

#[test]
fn fifty_sweeps_killed_at_random_moments_open_and_resume() {
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let mut resumed = 0;
    for _ in 0..50 {
        let lab = Lab::with_device(SMALL);
        let mut sweep =
            run_until(&lab, SWEEP, random.random_range(0..POINTS + 10).saturating_sub(9));
        std::thread::sleep(Duration::from_micros(random.random_range(0..3000)));
        sweep.kill().and_then(|()| sweep.wait()).unwrap();
        let run = assert_resumes(&lab);
        resumed += run["resumed"].as_array().unwrap().len();
    }
    assert!(resumed > 0, "no sweep was caught under way");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_in_an_incomplete_run_with_its_report() {
    for signal in ["INT", "TERM"] {
        let lab = Lab::with_device(SMALL);
        let mut sweep = run_until(&lab, LONG_SWEEP, 3);
        assert_says(
            lab.refusal(&format!("{LONG_SWEEP} --resume")),
            &["another setclash is writing"],
        );
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", sweep.id())])
            .status()
            .unwrap();
        assert_eq!(sweep.wait().unwrap().code(), Some(130));
        let run: Value = serde_json::from_str(&lab.read("run/run.json")).unwrap();
        assert_eq!(
            (&run["complete"], &run["error"]["kind"]),
            (&json!(false), &json!("interrupted"))
        );
        assert!(points(&run).len() >= 3 && lab.path("run/index.html").exists());
    }
}

#[cfg(unix)]
#[test]
fn a_disk_that_takes_no_more_loses_nothing() {
    let lab = Lab::with_device(SMALL);
    // A limit on file size fails writes as a full disk does, and needs no privilege.
    let script = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" {SWEEP} --json --seed 1");
    let output = std::process::Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_setclash")])
        .current_dir(lab.path(""))
        .output();
    assert_says(
        &crate::lab::json(output.unwrap(), 1)["error"]["message"],
        &["free some disk space", "--resume"],
    );
    assert!((1..POINTS).contains(&stored_points(&lab).len()));
    assert_resumes(&lab);
}

#[test]
fn a_stored_run_is_neither_overwritten_nor_mixed() {
    let lab = Lab::with_device(SMALL);
    lab.json(&format!("{SWEEP} --resume"), 0);
    let stored = lab.read("run/run.json");
    lab.write("index.html", "mine");
    assert_says(
        lab.refusal("probe --device sim:d.toml --out ."),
        &["index.html would be overwritten"],
    );
    assert_says(lab.refusal(SWEEP), &["already holds a run", "--resume"]);
    assert_says(lab.refusal("probe --device sim:d.toml --out run"), &["already holds a run"]);
    assert_says(
        lab.refusal("sweep --resume --out run --device sim:vega20"),
        &["sim:d.toml", "sim:vega20"],
    );
    assert_says(
        lab.refusal("sweep --resume --out run --lines 1..21"),
        &["another config", "lines"],
    );
    assert_says(lab.refusal("sweep --resume --out run --seed 2"), &["seed 1"]);
    assert_eq!(lab.json(&format!("{SWEEP} --resume"), 0)["complete"], true);
    assert_eq!(lab.read("run/run.json"), stored);

    lab.write("run/run.json", stored.replace("\"complete\":true", "\"complete\":false"));
    lab.write("d.toml", format!("{SMALL}ways = 8"));
    assert_says(lab.refusal("sweep --resume --out run"), &["no longer the device"]);
    lab.write("run/run.json", stored.replace("\"format\":1", "\"format\":2"));
    assert_says(lab.refusal("report run --out page"), &["format 2", "upgrade"]);
}

#[test]
fn sweeps_that_share_a_folder_are_all_listed_and_spare_a_page_of_the_users() {
    let lab = Lab::with_device(SMALL);
    let sweep = || {
        let mut sweep = lab.command(
            "sweep --device sim:d.toml --addresses computed --lines 1 --variants l2 --counters off",
        );
        sweep
            .env("SETCLASH_OUT", "all")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in [(); 8].map(|()| sweep()) {
        assert!(child.wait().unwrap().success());
    }
    let index = lab.read("all/index.html");
    assert_eq!(index.matches("No conflict seen").count(), 8, "{index}");
    lab.write("all/index.html", "mine");
    assert!(sweep().wait().unwrap().success());
    assert_eq!(lab.read("all/index.html"), "mine");
}

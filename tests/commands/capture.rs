//! One slot gives everything, and nothing is lost however it ends.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::lab::{self, Lab, assert_says};

/// 64 sets in 4 banks, so that a whole sheet takes about a second.
const TINY: &str = "target = 'gfx908'\ncompute_units = 1\nreported_size = '32K'\n[l2]\nsize = '32K'\nways = 8\nbanks = 4\n";
/// Its controls alone take minutes.
const HUGE: &str = "target = 'gfx908'\n[l2]\nsize = '1G'\n";
const CAPTURE: &str = "capture --device sim:d.toml --out all";
const SHEET: &str = "probe --all --device sim:d.toml --out all/card --resume";
const PARTS: [&str; 5] = ["probe", "map", "operators", "levels", "pad"];

fn stored(lab: &Lab, file: &str) -> Value {
    let text = std::fs::read_to_string(lab.path(file)).unwrap_or_default();
    serde_json::from_str(&text).unwrap_or_default()
}

fn sheet(lab: &Lab) -> Value {
    stored(lab, "all/card/run.json")
}

fn parts_in(run: &Value, state: &str) -> Vec<String> {
    let parts = run["parts"].as_array().into_iter().flatten().filter(|part| part["state"] == state);
    parts.map(|part| part["name"].as_str().unwrap().to_owned()).collect()
}

/// What must not depend on how often a sheet was resumed.
fn answers(run: &Value) -> Value {
    let structure =
        ["ways", "line", "sets", "banks", "policy"].map(|name| &run["probe"][name]["value"]);
    let classes = |own: &Value| json!([own["op"], own["on_miss"]["value"], own["on_hit"]["value"]]);
    let operators =
        Vec::from_iter(run["operators"]["operators"].as_array().unwrap().iter().map(classes));
    json!([structure, operators, run["pad"]["rule"]["multiple_of"], run["pad"]["rule"]["pad"]])
}

fn send(signal: &str, child: &Child) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
}

/// Starts `command`, and returns once `has_begun`, or once it has ended.
fn run_until(command: &mut Command, has_begun: impl Fn() -> bool) -> Child {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !has_begun() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    child
}

#[test]
fn a_capture_leaves_one_folder_with_one_page_and_one_file_to_send() {
    let lab = Lab::with_device(TINY);
    let reply = lab.json(CAPTURE, 0);
    let paths = ["sweep", "card", "bundle"].map(|name| &reply[name]);
    assert_eq!(paths, ["all/sweep", "all/card", "all/bundle.json"]);
    assert_says(&reply["finding"], &["9 lines conflict", "8 ways", "4 banks"]);
    let links = ["href=\"sweep/index.html\"", "href=\"card/index.html#", "bundle.json", "<svg"];
    assert_says(lab.read("all/index.html"), &[&links[..], &["Simulated, not measured"]].concat());
    assert_eq!(parts_in(&sheet(&lab), "done"), PARTS);
    assert!(lab.read("all/card/index.html").contains("href=\"map.csv\""));
    let bundle = stored(&lab, "all/bundle.json");
    assert!(bundle["run"]["complete"] == true && bundle["sweep"]["ways"]["value"] == 8);

    assert_eq!(lab.json("report all --out again", 0)["finding"], sheet(&lab)["finding"]);

    let before = lab.read("all/card/run.json");
    assert_says(lab.refusal(CAPTURE), &["would be overwritten", "--resume"]);
    assert_says(lab.refusal("capture --resume"), &["--out DIR"]);
    assert_says(lab.refusal("capture --resume --out all/card"), &["not a capture"]);
    assert_says(
        lab.refusal("capture --resume --out all --device sim:vega20"),
        &["no longer the device"],
    );
    assert_says(lab.refusal("probe --all --resume --out all/sweep"), &["not a probe --all"]);
    let text = lab.command("capture --resume --out all").output().unwrap().stdout;
    assert_says(String::from_utf8(text).unwrap(), &["To contribute it", "Report: all/index.html"]);
    assert_eq!(lab.read("all/card/run.json"), before);
}

#[test]
fn with_no_device_there_is_still_a_page_and_a_bundle() {
    let lab = Lab::new();
    let reply = lab.json("capture --device hip:63 --out all", 1);
    assert!(reply["sweep"].is_null() && reply["card"].is_null() && reply["complete"] == false);
    assert_says(lab.read("all/index.html"), &["no device", "What is missing"]);
    assert!(stored(&lab, "all/bundle.json")["checks"].is_array());
}

#[test]
fn a_process_that_dies_in_its_checks_leaves_a_bundle_that_says_so() {
    for command in [CAPTURE, "doctor --device sim:d.toml --bundle all/bundle.json"] {
        let lab = Lab::with_device(HUGE);
        let mut child =
            run_until(&mut lab.command(command), || lab.path("all/bundle.json").exists());
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9), "{command}");
        let report = lab.json("report all/bundle.json --out page", 0);
        assert_says(&report["finding"], &["checks failed: controls"]);
        assert_says(lab.read("page/index.html"), &["the process ended while it ran"]);

        lab.write("d.toml", TINY);
        lab.json(&command.replace("--out", "--resume --out"), 0);
        assert!(!lab.read("all/bundle.json").contains("the process ended"), "{command}");
    }
}

#[test]
fn fifty_kills_lose_no_finished_part() {
    let unbroken = Lab::with_device(TINY).json(SHEET, 0);
    assert_eq!(answers(&unbroken)[0], json!([8, 64, 64, 4, ["lru"]]));
    let (mut random, mut kills, mut mixed) = (rand_pcg::Pcg64Mcg::seed_from_u64(1), 0, 0);
    while kills < 50 {
        let lab = Lab::with_device(TINY);
        while sheet(&lab)["complete"] != true {
            let (before, signal) = (sheet(&lab), ["KILL", "HUP", "TERM", "INT"][kills % 4]);
            let wanted = parts_in(&before, "done").len() + usize::from(random.random_bool(0.2));
            let has_begun =
                || sheet(&lab) != before && parts_in(&sheet(&lab), "done").len() >= wanted;
            let mut child = run_until(&mut lab.command(SHEET), has_begun);
            std::thread::sleep(Duration::from_micros(random.random_range(0..200_000)));
            let seen = sheet(&lab);
            if child.try_wait().unwrap().is_none() {
                send(signal, &child);
            }
            let status = child.wait().unwrap();
            kills += usize::from(!status.success());
            assert!(
                matches!(status.code(), Some(0 | 130)) || signal == "KILL",
                "{signal}: {status}"
            );
            let (after, done) = (sheet(&lab), parts_in(&seen, "done"));
            // The counters come after the last part, and a stop among them reopens the part that they serve.
            let is_kept = |part: &String| {
                parts_in(&after, "done").contains(part)
                    || parts_in(&after, "stopped") == [part.clone()]
                        && parts_in(&after, "done").len() == PARTS.len() - 1
                        && part == "operators"
            };
            assert!(
                done.iter().all(is_kept),
                "{signal}: {} after {}",
                after["parts"],
                seen["parts"]
            );
            // The census adds to the probe's answers, and a later probe may doubt the census.
            for part in done.iter().filter(|part| !PARTS[..2].contains(&part.as_str())) {
                // The counters add to the writes.
                let path =
                    if part == "operators" { "/operators/operators" } else { &format!("/{part}") };
                assert_eq!(after.pointer(path).unwrap(), seen.pointer(path).unwrap(), "{part}");
            }
        }
        assert_eq!(answers(&sheet(&lab)), answers(&unbroken));
        assert!(lab.path("all/card/map.csv").exists());
        mixed += usize::from(lab.read("all/card/index.html").contains("in another allocation"));
    }
    assert!(mixed > 0, "no sheet was caught between its parts");
}

#[test]
fn a_hang_up_does_not_stop_a_run_under_nohup() {
    let lab = Lab::with_device(TINY);
    let mut nohup = Command::new("nohup");
    nohup.arg(env!("CARGO_BIN_EXE_setclash")).args(SHEET.split(' ')).args(["--seed", "1"]);
    let mut child = run_until(nohup.current_dir(lab.path("")), || !sheet(&lab).is_null());
    send("HUP", &child);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_part_that_aborts_the_process_is_tried_last() {
    let lab = Lab::with_device(&format!("{TINY}[fault]\nkernel = 'survey'\naborts = true"));
    let abort =
        |line: &str| assert_eq!(lab.command(line).output().unwrap().status.signal(), Some(6));
    abort(CAPTURE);
    assert_eq!(parts_in(&stored(&lab, "all/bundle.json")["run"], "running"), ["map"]);
    assert_says(lab.read("all/index.html"), &["the process ended while it ran", "8 ways"]);
    abort("capture --resume --out all");
    assert_eq!(parts_in(&sheet(&lab), "done"), ["probe", "operators", "levels", "pad"]);

    lab.write("d.toml", TINY);
    assert_eq!(lab.json("capture --resume --out all", 0)["complete"], true);
    assert_eq!(sheet(&lab)["probe"]["banks"]["value"], 4);
}

#[test]
fn a_sweep_that_the_process_died_in_is_tried_after_the_sheet() {
    // The sheet aborts the process, so the sweep is finished only if it goes first.
    let lab = Lab::with_device(&format!("{TINY}[fault]\nkernel = 'survey'\naborts = true"));
    lab.json("sweep --device sim:d.toml --out all/sweep", 0);
    let whole = lab.read("all/sweep/run.json");
    lab.write("all/sweep/run.json", whole.replace("\"complete\":true", "\"complete\":false"));
    assert_eq!(
        lab.command("capture --resume --out all").output().unwrap().status.signal(),
        Some(6)
    );
    assert_eq!(parts_in(&sheet(&lab), "done"), ["probe"]);
    assert_eq!(stored(&lab, "all/sweep/run.json")["complete"], false);

    // A resumed capture that has no time left for anything must not pass for a whole one.
    let reply = lab.json(&format!("{CAPTURE} --resume --time-limit 0.001"), 3);
    assert_says(&reply["missing"], &["Sweep", "the process ended while it ran"]);
}

#[test]
fn a_fault_in_one_part_is_counted_and_spares_the_others() {
    let lab = Lab::with_device(&format!("{TINY}[fault]\nkernel = 'mixed'"));
    let reply = lab.json(CAPTURE, 1);
    assert_says(
        &reply["error"]["message"],
        &["operators", "faulted", "capture --resume --out all"],
    );
    assert_says(&reply["missing"], &["operators", "faulted in the mixed kernel"]);
    assert_says(&reply["finding"], &["it lacks operators", "not determined"]);
    assert_eq!(parts_in(&sheet(&lab), "failed"), ["operators"]);

    // It took over the probe's sets, which are none in another allocation.
    assert!(!sheet(&lab)["parts"][2]["costs"].to_string().contains("finding the ways"));

    lab.write("d.toml", TINY);
    assert_says(&lab.json(SHEET, 0)["parts"][2], &["\"allocation\":1", "done", "finding the ways"]);
    assert_says(
        lab.read("all/card/index.html"),
        &["operators ran in another allocation than probe"],
    );
}

#[test]
fn a_sheet_that_filled_the_disk_resumes() {
    let lab = Lab::with_device(TINY);
    // A limit on file size fails writes as a full disk does. The last parts make the files outgrow it.
    let script = format!("trap '' XFSZ; ulimit -f 160; exec \"$0\" {SHEET} --json --seed 1");
    let mut limited = Command::new("sh");
    limited.args(["-c", &script, env!("CARGO_BIN_EXE_setclash")]).current_dir(lab.path(""));
    let reply = lab::json(limited.output().unwrap(), 1);
    assert_says(&reply["error"]["message"], &["free some disk space", "--resume"]);
    assert!((1..5).contains(&parts_in(&sheet(&lab), "done").len()));
    assert_eq!(parts_in(&lab.json(SHEET, 0), "done"), PARTS);
}

#[test]
fn every_command_that_measures_stops_at_its_limit_with_a_page() {
    for command in ["capture", "probe --all", "probe", "map", "sweep", "levels", "operators"] {
        let lab = Lab::with_device(HUGE);
        let reply =
            lab.json(&format!("{command} --device sim:d.toml --out all --time-limit 0.2s"), 3);
        assert_eq!(reply["error"]["kind"], "timeout", "{command}");
        assert_says(&reply["error"]["message"], &["--time-limit"]);
        assert!(reply["complete"] == false && lab.path("all/index.html").exists(), "{command}");
    }
    assert_says(Lab::new().refusal("capture --time-limit soon"), &["--time-limit", "20m"]);
}

#[test]
fn under_slurm_the_end_of_the_job_is_the_limit() {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs();
    for (variable, value) in [("SLURM_JOB_END_TIME", now + 2), ("SLURM_JOB_ID", 77)] {
        let lab = Lab::with_device(HUGE);
        // It also answers if a busy machine has let the first time pass.
        lab.write("squeue", "#!/bin/sh\ncase \"$*\" in *--jobs=77) echo 0:01 ;; esac\n");
        std::fs::set_permissions(lab.path("squeue"), PermissionsExt::from_mode(0o755)).unwrap();
        let mut capture = lab.command(&format!("{CAPTURE} --json"));
        capture
            .env("PATH", lab.path(""))
            .env("SLURM_JOB_ID", "77")
            .env(variable, value.to_string());
        assert_eq!(lab::json(capture.output().unwrap(), 3)["error"]["kind"], "timeout");
    }
}

//! `setclash doctor` and `setclash devices`, on devices that every machine has.

use std::fs;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

fn setclash(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_setclash"));
    command.args(arguments.split(' ')).current_dir(folder);
    command
}

fn reply(mut command: Command, status: i32) -> Value {
    serde_json::from_slice(&command.arg("--json").assert().code(status).get_output().stdout)
        .unwrap()
}

/// The reply of `doctor` on a small simulated card with these further settings.
fn simulated(settings: &str, status: i32) -> Value {
    let folder = tempdir().unwrap();
    let card = format!("target = \"gfx908\"\n{settings}\n[l2]\nsize = \"1MiB\"");
    fs::write(folder.path().join("card.toml"), card).unwrap();
    reply(setclash(&folder, "doctor --device sim:card.toml"), status)
}

fn entry<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry[key] == value);
    found.unwrap_or_else(|| panic!("no {value} in {list}"))
}

#[test]
fn a_sound_card_passes_controls_and_counters() {
    let reply = simulated("", 0);
    assert_eq!(reply["device"]["simulated"], true);
    for name in ["device", "controls", "counters"] {
        assert_eq!(entry(&reply["checks"], "name", name)["status"], "ok");
    }
}

#[test]
fn uncached_memory_exits_3() {
    let reply = simulated("memory = \"uncached\"", 3);
    assert_eq!(reply["controls"]["diagnosis"], "uncached");
    assert_eq!(reply["error"]["kind"], "controls");
}

#[test]
fn dead_counters_are_only_a_warning() {
    let reply = simulated("[counters]\ndead = true", 0);
    let counters = entry(&reply["checks"], "name", "counters");
    assert!(
        counters["status"] == "warning" && counters["message"].to_string().contains("read zero"),
        "{counters}"
    );
}

#[test]
fn bad_input_exits_2() {
    let folder = tempdir().unwrap();
    for (flag, value) in [("device", "tpu"), ("memory", "shared"), ("counters", "perf")] {
        let reply = reply(setclash(&folder, &format!("doctor --{flag} {value}")), 2);
        assert!(reply["error"]["message"].to_string().contains(value), "{reply}");
    }
}

#[cfg(not(feature = "linked-hip"))]
#[test]
fn a_missing_runtime_is_named_in_a_bundle_that_names_nobody() {
    let folder = tempdir().unwrap();
    let mut doctor = setclash(&folder, "doctor --device hip:0 --bundle bundle.json");
    doctor
        .env("USER", "zelda")
        .env("HOSTNAME", "hyrule7.castle.example")
        .env("API_TOKEN", "triforce");
    doctor
        .env("SETCLASH_HIP_LIBRARY", "/home/zelda/libamdhip64.so")
        .env("ROCM_PATH", "/usr/hyrule7/zelda");
    doctor.env("HIP_PATH", "/scratch/ganon/hip");
    let reply = reply(doctor, 1);
    assert_eq!(entry(&reply["checks"], "name", "runtime")["status"], "failed");
    let bundle = fs::read_to_string(folder.path().join("bundle.json")).unwrap();
    assert!(
        bundle.contains("hip-runtime-amd") && bundle.contains("<path>/libamdhip64.so"),
        "{bundle}"
    );
    for private in ["zelda", "hyrule", "castle", "ganon", "triforce"] {
        assert!(!bundle.contains(private), "{private} is in {bundle}");
    }
    setclash(&folder, "report bundle.json --out page").assert().success();
    let page = fs::read_to_string(folder.path().join("page/index.html")).unwrap();
    assert!(page.contains("checks failed: runtime") && page.contains("hip-runtime-amd"), "{page}");
}

#[test]
fn devices_gives_each_figure_its_source_and_each_absence_its_reason() {
    let reply = reply(setclash(&tempdir().unwrap(), "devices"), 0);
    let vega20 = entry(&reply["devices"], "id", "sim:vega20");
    assert!(vega20["simulated"] == true && vega20["l2"]["size"]["value"] == 4 << 20, "{vega20}");
    assert!(vega20["l2"]["ways"]["source"].as_str().unwrap().starts_with("inferred"), "{vega20}");
    assert_eq!(entry(&reply["devices"], "id", "cpu")["usable"], true);
    for device in reply["devices"].as_array().unwrap() {
        assert_eq!(device["usable"], device["reason"].is_null(), "{device}");
    }
}

#[test]
fn a_bundle_holds_a_run_that_names_nobody_and_still_opens() {
    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("ganon.toml"), "target = 'gfx908'\n[l2]\nsize = '256K'\nbanks = 4").unwrap();
    reply(setclash(&folder, "probe --only ways --device sim:ganon.toml --out run"), 0);
    let mut run: Value = serde_json::from_slice(&fs::read(path("run/run.json")).unwrap()).unwrap();
    run["device"]["details"]["pci"] = "0000:c3:00.0".into();
    run["warnings"] = ["hyrule7 cannot lock /scratch/triforce/run"].as_slice().into();
    fs::write(path("run/run.json"), run.to_string()).unwrap();

    let mut doctor = setclash(&folder, "doctor --device sim:vega20 --bundle b.json --include run");
    // A word of the format, too.
    doctor.env("USER", "cycles").env("HOSTNAME", "hyrule7");
    reply(doctor, 0);
    let bundle = fs::read_to_string(path("b.json")).unwrap();
    for private in ["ganon", "hyrule", "triforce", "c3:00", run["started"].as_str().unwrap()] {
        assert!(!bundle.contains(private), "{private} is in the bundle");
    }
    let report = reply(setclash(&folder, "report b.json --out page --no-titles"), 0);
    assert_eq!(report["finding"], run["finding"]);
    let [page, plot] = ["page/index.html", "page/plots/cliff.svg"]
        .map(|name| fs::read_to_string(path(name)).unwrap());
    assert!(page.contains("against ring length") && !plot.contains("against ring length"));
    assert!(plot.contains("SIMULATED") && plot.contains("Ring length"));
}

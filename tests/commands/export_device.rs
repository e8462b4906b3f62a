//! `export device`, and the card that is one.

use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{Lab, assert_says, number};
use crate::planted::round_trip;

const TINY: &str = "target = 'gfx908'\n[l2]\nsize = '64K'\nways = 4\nbanks = 4\n";
const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/results/reference/card");

/// With a run of `command` in the folder `run`.
fn measured(more: &str, command: &str) -> Lab {
    let lab = Lab::with_device(&format!("{TINY}{more}"));
    lab.json(&format!("{command} --device sim:d.toml --size 64K --ways 4 --out run"), 0);
    lab
}

/// The value and the status of a key.
fn key<'a>(export: &'a Value, name: &str) -> [&'a Value; 2] {
    let found = export["options"].as_array().unwrap().iter().find(|key| key["name"] == name);
    found.map_or([&Value::Null; 2], |key| [&key["value"], &key["status"]])
}

#[test]
fn measuring_an_export_gives_the_original() {
    for seed in [3, 4] {
        let grade = round_trip::draw(seed).round_trip(&Lab::new().path(""));
        assert!(grade.wrong.is_empty() && grade.open.is_empty(), "seed {seed}: {grade:?}");
    }
}

#[test]
fn every_key_has_its_standing_and_every_file_of_a_simulated_run_says_so() {
    let lab = measured("index = 'random'", "map --counters off");
    let export = lab.json("export device run --out model", 0);
    assert_eq!(export["files"], json!(["model/device.toml", "model/map.csv"]));
    assert_eq!(key(&export, "l2.ways"), ["4", "simulated"]);
    assert_eq!(key(&export, "l2.map"), ["\"map.csv\"", "simulated"]);
    assert_eq!(key(&export, "l2.policy"), ["\"lru\"", "assumed"]);
    let file = lab.read("model/device.toml");
    assert!(file.contains("# SIMULATED") && !file.contains("# measured"), "{file}");
    for line in file.lines().filter(|line| line.contains(" = ")) {
        let standings = ["# simulated: ", "# approximated: ", "# assumed: "];
        assert!(standings.iter().any(|standing| line.contains(standing)), "{line}");
    }
    assert_eq!(lab.read("model/map.csv"), lab.read("run/map.csv"));
    assert!(lab.read("model/map.csv").starts_with("offset,set,bank,simulated\n"));
}

#[test]
fn without_a_map_it_takes_the_measured_form_or_says_that_it_has_none() {
    let masks = [0x100, 0x1200, 0x40, 0x80, 0x10400, 0x800, 0x21000, 0x2000];
    for planted in [format!("xor_masks = {masks:?}"), String::new(), "index = 'random'".to_owned()]
    {
        let lab = measured(&planted, "map --counters off");
        let labels = |folder: &str| lab.read(&format!("{folder}/map.csv"));
        let first = labels("run");
        std::fs::remove_file(lab.path("run/map.csv")).unwrap();
        let export = lab.json("export device run --out model", 0);
        if planted.contains("random") {
            assert_eq!(key(&export, "l2.index"), ["\"random\"", "assumed"]);
            assert_says(lab.read("model/device.toml"), &["the run has no map.csv"]);
            continue;
        }
        lab.json(
            "map --device sim:model/device.toml --size 64K --ways 4 --counters off --out again",
            0,
        );
        // The same lines share a label if the pairs of old and new labels are as many as the labels.
        for (column, count) in [(1, 256), (2, 4)] {
            let cells = |table: &str| {
                Vec::from_iter(
                    table.lines().skip(1).map(|row| row.split(',').nth(column).unwrap().to_owned()),
                )
            };
            let pairs = cells(&first).into_iter().zip(cells(&labels("again")));
            let pairs = pairs.filter(|(old, new)| !old.is_empty() && !new.is_empty());
            assert_eq!(std::collections::BTreeSet::from_iter(pairs).len(), count, "{planted}");
        }
    }
}

#[test]
fn the_simulator_takes_each_lines_home_from_the_map() {
    let lab = measured("groups = 2\nmirrored = true", "map --counters off");
    let file = format!("{TINY}groups = 2\nmirrored = true\nmap = 'run/map.csv'");
    lab.write("e.toml", format!("seed = 2\n{file}"));
    lab.json("map --device sim:e.toml --size 64K --ways 4 --counters off --out again", 0);
    let homes = |folder: &str| {
        let table = lab.read(&format!("{folder}/map.csv"));
        Vec::from_iter(table.lines().map(|row| row.split(',').nth(3).unwrap().to_owned()))
    };
    assert!(homes("run") == homes("again") && homes("run").contains(&"1".to_owned()));
}

#[test]
fn what_cannot_be_exported_is_refused_and_a_users_file_is_kept() {
    let lab = measured("", "probe --only ways");
    for (line, parts) in [
        ("export device run --out model", &["line or sets", "setclash probe --all"][..]),
        ("export device run", &["--out"]),
        ("export gem5 run --out model", &["only `export device`"]),
        ("probe --device sim:run/run.json", &["setclash export device"]),
    ] {
        let refusal = lab.refusal(line);
        assert_says(&refusal, parts);
        assert!(refusal.len() < 400, "{refusal}");
    }
    std::fs::create_dir(lab.path("model")).unwrap();
    lab.write("model/device.toml", "mine");
    assert_says(
        lab.refusal(&format!("export device {REFERENCE} --out model")),
        &["would be overwritten"],
    );
    assert_eq!(lab.read("model/device.toml"), "mine");
}

#[test]
fn the_simulated_h100_is_the_export_of_the_reference() {
    let lab = Lab::new();
    lab.json(&format!("export device {REFERENCE} --out model"), 0);
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/device/sim/h100.toml");
    let is_current = lab.read("model/device.toml") == std::fs::read_to_string(built_in).unwrap();
    assert!(is_current, "run scripts/update-h100");
}

#[test]
fn the_simulated_h100_has_the_real_cards_latencies_and_bandwidths() {
    let real: Value =
        serde_json::from_str(&std::fs::read_to_string(format!("{REFERENCE}/run.json")).unwrap())
            .unwrap();
    let simulated = Lab::new().json("levels --device sim:h100 --max 112M --variant l2", 0);
    let [real, simulated] =
        [&real["levels"], &simulated].map(|all| all["levels"].as_array().unwrap());
    // These loads pass L1 by.
    assert_eq!(real.len(), 1 + simulated.len(), "{simulated:?}");
    for (real, simulated) in real[1..].iter().zip(simulated) {
        for key in
            ["latency", "bandwidth", "write_bandwidth"].into_iter().filter(|key| real[key].is_f64())
        {
            let share = number(&simulated[key]) / number(&real[key]);
            assert!((0.9..=1.1).contains(&share), "{key}: {real} against {simulated}");
        }
    }
}

/// The real card reads 3,090 GB/s in this shape, and a pad gives a lane a row 1.6 times as much.
#[test]
fn pad_gives_the_real_cards_verdicts_on_the_simulated_h100() {
    let pad = |access: &str| {
        Lab::new().json(
            &format!("pad --device sim:h100 --ld 4096 --rows 33792 --width 4096 --access {access}"),
            0,
        )
    };
    let (tiles, lanes) = (pad("tile"), pad("lane"));
    assert_eq!([&tiles["slow"]["value"], &lanes["slow"]["value"]], [false, true]);
    assert!(
        (number(&tiles["points"][0]["throughput"]["median"]) / 3090e9 - 1.0).abs() < 0.1,
        "{}",
        tiles["points"][0]
    );
    assert_eq!(json!([lanes["cause"]["value"], lanes["advice"]["pad"]]), json!([["l1"], 16]));
}

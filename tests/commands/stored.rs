//! What earlier releases stored opens whole. Their files, in `tests/fixtures`, must never be edited.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::lab::{Lab, assert_says, points};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// Draws a stored run into the folder `page`, and returns its page.
fn report(lab: &Lab, stored: &Path) -> String {
    let output = lab.command("report --json --out page").arg(stored).output();
    crate::lab::json(output.unwrap(), 0);
    lab.read("page/index.html")
}

#[test]
fn runs_of_the_first_release_open_whole() {
    for (name, says) in [
        ("sweep", "17 lines conflict"),
        ("killed", "incomplete"),
        ("probe", "lru"),
        ("seq", "1 hit"),
    ] {
        assert_says(report(&Lab::new(), &fixture("format-1").join(name)), &[says]);
    }
}

#[test]
fn runs_maps_and_bundles_of_3d75668_open_whole() {
    let folder = fixture("format-1-3d75668");
    let sheet = ["8 ways, 64 B lines, 128 sets", "4 banks", "134, 266 and 545 cycles"];
    for (name, says) in [
        ("sweep", &["9 lines conflict: 8 ways"][..]),
        ("unfinished", &["incomplete"]),
        ("card", &sheet),
        ("bundle.json", &sheet),
        ("map", &["128 sets", "128 KiB are labelled"]),
        ("levels", &["545"]),
        ("operators", &["glc+slc", "normal"]),
        ("pad", &["add 64 B", "4.00 times"]),
        ("seq", &["1 hit"]),
    ] {
        let (lab, stored) = (Lab::new(), folder.join(name));
        assert_says(report(&lab, &stored), says);
        if let Ok(map) = fs::read_to_string(stored.join("map.csv")) {
            let marked = map.replace('\n', ",true\n").replacen("true", "simulated", 1);
            assert_eq!(lab.read("page/map.csv"), marked, "{name}");
        }
    }
}

#[test]
fn a_sweep_that_3d75668_left_unfinished_resumes() {
    let (lab, folder) = (Lab::new(), fixture("format-1-3d75668"));
    fs::create_dir(lab.path("unfinished")).unwrap();
    for file in ["small.toml", "unfinished/run.json", "unfinished/journal.jsonl"] {
        lab.write(file, fs::read(folder.join(file)).unwrap());
    }
    let journal = lab.read("unfinished/journal.jsonl");
    let first: Value = serde_json::from_str(journal.lines().next().unwrap()).unwrap();
    let run = lab.json("sweep --resume --out unfinished", 0);
    assert_eq!((points(&run).len(), &run["ways"]["value"]), (40, &8.into()));
    assert_eq!(points(&run)[0]["latency"], first["point"]["latency"]);
}

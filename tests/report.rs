//! `report` and `export`, on runs that the binary itself made.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Runs setclash in `folder` with `--json`, and returns its exit status and its reply.
fn setclash(folder: &Path, line: &str) -> (i32, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_setclash"));
    let output = command.current_dir(folder).args(line.split(' ')).arg("--json").output().unwrap();
    let reply = serde_json::from_slice(&output.stdout);
    let reply =
        reply.unwrap_or_else(|_| panic!("{line}: {}", String::from_utf8_lossy(&output.stderr)));
    (output.status.code().unwrap(), reply)
}

#[track_caller]
fn succeeds(folder: &Path, line: &str) -> Value {
    let (status, reply) = setclash(folder, line);
    assert_eq!(status, 0, "{line}: {reply}");
    reply
}

#[track_caller]
fn is_refused(folder: &Path, line: &str, cause: &str) {
    let (status, reply) = setclash(folder, line);
    assert_eq!(status, 2, "{line}: {reply}");
    assert!(reply["error"]["message"].as_str().unwrap().contains(cause), "{line}: {reply}");
}

/// Runs `command` into the folder `name`, on a small simulated cache of `ways` ways.
fn simulate(folder: &Path, command: &str, name: &str, ways: u32) {
    let size = ways * 32768;
    let device = format!("target = 'gfx908'\n[l2]\nsize = {size}\nways = {ways}\nbanks = 4\n");
    fs::write(folder.join(format!("{name}.toml")), device).unwrap();
    succeeds(folder, &format!("{command} --device sim:{name}.toml --seed 1 --out {name}"));
}

/// A folder with the sweep `eight`, of an 8-way cache.
fn with_sweep() -> TempDir {
    let folder = TempDir::new().unwrap();
    simulate(folder.path(), SWEEP, "eight", 8);
    folder
}

const SWEEP: &str = "sweep --addresses found --variants l2 --lines 4,5,8,9 --counters off";

#[test]
fn a_run_renders_elsewhere_as_it_did_in_its_folder() {
    let folder = with_sweep();
    let read = |path: &str| fs::read_to_string(folder.path().join(path)).unwrap();
    let reply = succeeds(folder.path(), "report eight/run.json --out paper");
    assert_eq!(reply["finding"], "9 lines conflict: 8 ways in the simulated L2.");
    assert_eq!(reply["device"]["simulated"], true);
    assert_eq!(read("paper/index.html"), read("eight/index.html"));
    assert_eq!(read("paper/points.csv"), read("eight/points.csv"));
    assert!(read("paper/plots/cliff.svg").starts_with("<svg xmlns="));
    for plot in reply["plots"].as_array().unwrap() {
        assert!(read(plot.as_str().unwrap()).contains("SIMULATED"), "{plot}");
    }
}

#[test]
fn a_comparison_marks_where_the_ways_differ_and_replaces_no_run() {
    let folder = with_sweep();
    let folder = folder.path();
    simulate(folder, SWEEP, "four", 4);
    let reply = succeeds(folder, "report eight four --min-effect 25% --out both");
    let points = reply["runs"][1]["points"].as_array().unwrap();
    let marked = points.iter().filter(|point| point["significant"] == true);
    assert_eq!(
        marked.map(|point| &point["id"]).collect::<Vec<_>>(),
        ["found-glc/5", "found-glc/8"]
    );

    let page = fs::read(folder.join("four/index.html")).unwrap();
    for line in ["report eight --out four", "report four eight --out four"] {
        is_refused(folder, line, "holds a run");
    }
    assert_eq!(fs::read(folder.join("four/index.html")).unwrap(), page);
    succeeds(folder, "report four/run.json --out ./four/");
}

#[test]
fn no_writer_replaces_a_file_of_the_users_and_each_replaces_its_own() {
    let folder = with_sweep();
    let folder = folder.path();
    simulate(folder, SWEEP, "four", 4);
    let standalone = |sequence| format!("emit --target mi100 --standalone {sequence} --out d");
    for (first, second, files) in [
        (
            "report eight --out d",
            "report four --out d",
            &["index.html", "points.csv", "plots/cliff.svg"][..],
        ),
        (
            "emit --target mi100 --variant glc --out d",
            "emit --target mi50 --variant glc --out d",
            &["glc.s"],
        ),
        (&standalone("A"), &standalone("B"), &["sequence_1.hip"]),
        (
            "doctor --device sim:four.toml --bundle d/b",
            "doctor --device sim:eight.toml --bundle d/b",
            &["b"],
        ),
    ] {
        let _ = fs::remove_dir_all(folder.join("d"));
        fs::create_dir_all(folder.join("d/plots")).unwrap();
        for file in files.iter().map(|file| folder.join("d").join(file)) {
            fs::write(&file, "mine").unwrap();
            is_refused(folder, first, "did not write");
            assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
            fs::remove_file(file).unwrap();
            assert_eq!(folder.join("d").read_dir().unwrap().count(), 1, "{first} wrote a part");
        }
        succeeds(folder, first);
        succeeds(folder, second);
    }
}

#[test]
fn links_follow_the_page_or_are_dropped() {
    let folder = with_sweep();
    let folder = folder.path();
    fs::create_dir(folder.join("criterion")).unwrap();
    fs::write(folder.join("criterion/kept.html"), "").unwrap();
    let file = folder.join("eight/run.json");
    let mut run: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    run["points"][0]["criterion"] = json!("../criterion/kept.html");
    run["points"][1]["criterion"] = json!("../criterion/gone.html");
    fs::write(&file, run.to_string()).unwrap();

    succeeds(folder, "report eight --out deep/paper");
    let read = |path: &str| fs::read_to_string(folder.join("deep/paper").join(path)).unwrap();
    assert!(read("index.html").contains("href=\"../../criterion/kept.html\""));
    assert!(!read("index.html").contains("gone.html"));
    assert!(!read("plots/cliff.svg").contains("href"));
}

#[test]
fn bad_input_names_its_cause_and_writes_nothing() {
    let folder = with_sweep();
    let folder = folder.path();
    is_refused(folder, "report absent --out page", "absent");
    is_refused(folder, "report eight eight.toml --out page", "not a setclash run");
    is_refused(folder, "report eight eight --min-effect -3 --out page", "-3");
    is_refused(folder, "report eight --out eight.toml", "is a file");
    is_refused(folder, "export gem5 eight", "holds no probe");
    assert!(!folder.join("page").exists());
}

#[test]
fn a_probe_exports_what_it_found_and_assumes_the_rest() {
    let folder = TempDir::new().unwrap();
    simulate(folder.path(), "probe --only ways", "probe", 4);
    let reply = succeeds(folder.path(), "export gem5 probe");
    assert_eq!(reply["arguments"][1], "--tcc-assoc=4");
    assert_eq!(reply["options"][1]["status"], "simulated");
    assert_eq!(reply["options"][0]["status"], "assumed");

    fs::write(folder.path().join("sequences.txt"), "A B A?").unwrap();
    succeeds(folder.path(), reply["emit"].as_str().unwrap().trim_start_matches("setclash "));
    let read = |path: &str| fs::read_to_string(folder.path().join(path)).unwrap();
    assert!(read("programs/sequence_1.hip").contains("--ways 4 --interleave 64"));

    let run: Value = serde_json::from_str(&read("probe/run.json")).unwrap();
    let evidence = &run["probe"]["evidence"];
    for (file, plotted, key) in [("points", "cliff", "latency"), ("histogram", "histogram", "to")] {
        let (text, plotted) =
            (read(&format!("probe/{file}.csv")), evidence[plotted].as_array().unwrap());
        assert!(plotted.len() > 2 && text.lines().count() == plotted.len() + 1, "{text}");
        for (row, datum) in text.lines().skip(1).zip(plotted) {
            assert!(row.split(',').any(|cell| cell.parse().ok() == datum[key].as_f64()), "{row}");
        }
    }
}

/// Runs `command` on a small card with each of two additions, and compares the runs.
fn differing(command: &str, additions: [&str; 2]) -> Vec<String> {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    for (name, addition) in ["a", "b"].into_iter().zip(additions) {
        let device = format!("target = 'gfx908'\nl2 = {{ size = '128K', banks = 2 }}\n{addition}");
        fs::write(folder.join("d.toml"), device).unwrap();
        succeeds(folder, &format!("{command} --device sim:d.toml --seed 1 --out {name}"));
    }
    let reply = succeeds(folder, "report a b/run.json --out both");
    let page = fs::read_to_string(folder.join("both/index.html")).unwrap();
    assert!(page.contains("href=\"../a/index.html\"") && page.contains("href=\"../b/index.html\""));
    let items = reply["runs"][1]["items"].as_array().unwrap().iter();
    let differing = items.filter(|item| item["differs"] == true);
    let names = Vec::from_iter(differing.map(|item| item["name"].as_str().unwrap().to_owned()));
    assert_eq!(reply["runs"][1]["differences"], names.len());
    names
}

#[test]
fn cards_that_differ_in_bandwidth_a_level_or_the_tlb_alone_differ_in_that() {
    let levels = |additions| differing("levels --max 8M", additions);
    let slow = "throughput = { l1 = 16, bank = 16, memory = 25 }";
    assert_eq!(levels(["throughput.memory = 100", slow]), ["L1", "L2", "memory"]);
    assert_eq!(levels(["", "l3.size = '1M'"]), ["L3"]);
    let [short, long] = [2, 4].map(|pages| format!("tlb.pages = {pages}\nlatency.tlb_miss = 300"));
    assert_eq!(levels([&short, &long]), ["TLB reach"]);
}

#[test]
fn operations_that_fit_no_class_differ_by_what_they_do() {
    let far = "latency.far_miss = 200\n[operators.'glc+slc']\n";
    let [unchanged, drops] =
        ["unchanged", "drop"].map(|class| format!("{far}far_on_hit = '{class}'"));
    assert_eq!(differing("operators --ops glc,glc+slc", [&unchanged, &drops]), ["glc+slc"]);
}

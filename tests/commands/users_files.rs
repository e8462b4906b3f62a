//! setclash replaces or removes only a file that is byte for byte what it wrote.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rand::{Rng, SeedableRng};

use crate::lab::{Lab, SMALL, assert_says};

const SWEEP: &str = "sweep --device sim:d.toml --addresses computed --lines 1,2 --counters off";
const LEDGER: &str = ".setclash-ledger";
const MINE: &str = "a line of mine\n";

type Files = BTreeMap<PathBuf, String>;

/// All under `folder` that is not hidden.
fn files(folder: &Path) -> Files {
    let mut all = Files::new();
    for name in folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()) {
        let path = folder.join(&name);
        if path.is_dir() {
            all.extend(
                files(&path).into_iter().map(|(own, text)| (Path::new(&name).join(own), text)),
            );
        } else if !name.to_string_lossy().starts_with('.') {
            all.insert(name.into(), fs::read_to_string(path).unwrap());
        }
    }
    all
}

/// With the device `d.toml`, and an earlier release's data sheet `card` and its run `levels`.
fn lab() -> Lab {
    let lab = Lab::with_device(SMALL);
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1-3d75668");
    for run in ["card", "levels"] {
        fs::create_dir(lab.path(run)).unwrap();
        for (name, text) in files(&stored.join(run)) {
            fs::write(lab.path(run).join(name), text).unwrap();
        }
    }
    lab
}

/// What a command that must succeed says on standard error.
#[track_caller]
fn warnings(lab: &Lab, line: &str) -> String {
    let output = lab.command(line).env("SETCLASH_OUT", "all").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{line}: {said}");
    String::from_iter(said.lines().filter(|line| line.starts_with("warning: ")))
}

/// Adds a line, and returns the whole.
fn edit(lab: &Lab, name: &str) -> String {
    lab.write(name, lab.read(name) + MINE);
    lab.read(name)
}

/// The files of the report of `runs` in a new folder.
fn fresh_report(lab: &Lab, runs: &str) -> Files {
    let _ = fs::remove_dir_all(lab.path("fresh"));
    lab.json(&format!("report {runs} --out fresh"), 0);
    files(&lab.path("fresh"))
}

/// The files in `folder` that are set aside, and the others.
fn split_aside(lab: &Lab, folder: &str) -> (Files, Files) {
    let is_aside = |(name, _): &(PathBuf, String)| name.to_string_lossy().contains("set-aside");
    let (aside, rest): (Files, Files) = files(&lab.path(folder)).into_iter().partition(is_aside);
    (aside.into_iter().map(|(name, text)| (name.iter().skip(1).collect(), text)).collect(), rest)
}

#[test]
fn every_writer_keeps_an_edited_file_and_puts_the_new_one_beside_it() {
    let lab = lab();
    for (line, name, beside) in [
        ("report levels --out levels", "levels/levels.csv", "levels/levels.new.csv"),
        ("report card --out paper", "paper/plots/cliff.svg", "paper/plots/cliff.new.svg"),
        ("report card --out paper", "paper/map.csv", "paper/map.new.csv"),
        ("report card levels --out both", "both/index.html", "both/index.new.html"),
        ("emit --target mi100 --out kernels", "kernels/glc.s", "kernels/glc.new.s"),
        ("doctor --device sim:d.toml --bundle b", "b", "b.new"),
        (SWEEP, "all/index.html", "all/index.new.html"),
    ] {
        warnings(&lab, line);
        let edited = edit(&lab, name);
        assert_says(warnings(&lab, line), &[name, "has been edited", beside]);
        assert_eq!(lab.read(name), edited);
        assert!(!lab.read(beside).contains(MINE));

        let edited_too = edit(&lab, beside);
        warnings(&lab, line);
        assert_eq!([lab.read(name), lab.read(beside)], [edited, edited_too]);
        fs::rename(lab.path(&beside.replace(".new", ".new.new")), lab.path(name)).unwrap();
        fs::remove_file(lab.path(beside)).unwrap();
        assert_eq!(warnings(&lab, line), "");
    }
}

#[test]
fn a_run_ends_whole_whatever_was_edited_before_it_resumed() {
    let lab = lab();
    lab.json(&format!("{SWEEP} --out run"), 0);
    let record =
        lab.read("run/run.json").replace("\"complete\":true", "\"note\":1,\"complete\":false");
    lab.write("run/run.json", &record);
    let edited = ["run/index.html", "run/points.csv"].map(|name| (name, edit(&lab, name)));
    assert_says(
        warnings(&lab, "sweep --resume --out run"),
        &["index.html", "points.csv", "set-aside"],
    );
    assert!(edited.iter().all(|(name, text)| lab.read(name) == *text));
    assert_says(lab.read("run/run.json"), &["\"complete\":true"]);
    assert_says(lab.read("run/index.new.html"), &["href=\"points.new.csv\""]);
    assert_eq!(split_aside(&lab, "run").0, Files::from([("run.json".into(), record)]));
}

#[test]
fn a_reports_folder_holds_one_run_and_all_that_is_not_a_reports() {
    let lab = lab();
    lab.json("report card --out first", 0);
    fs::rename(lab.path("first"), lab.path("d")).unwrap();
    lab.json("emit --header --out d", 0);
    lab.write("d/copy.csv", lab.read("d/points.csv"));
    lab.write("d/plots/copy.svg", lab.read("d/plots/cliff.svg"));
    edit(&lab, "d/pad.csv");
    let others = ["ldcg.h", "copy.csv", "plots/copy.svg", "pad.csv"];
    let others = others.map(|name| (PathBuf::from(name), lab.read(&format!("d/{name}"))));
    for runs in ["levels", "levels levels"] {
        assert_says(warnings(&lab, &format!("report {runs} --out d")), &["pad.csv", "no part"]);
        let mut wanted = fresh_report(&lab, runs);
        wanted.extend(others.clone());
        assert!(files(&lab.path("d")) == wanted, "{:?}", files(&lab.path("d")).keys());
    }
}

#[test]
fn what_no_ledger_has_is_set_aside_unless_it_is_the_same_or_the_users() {
    let lab = lab();
    lab.json("report card --out d", 0);
    fs::remove_file(lab.path("d").join(LEDGER)).unwrap();
    let mut old = files(&lab.path("d"));
    let mut wanted = fresh_report(&lab, "levels");
    old.retain(|name, text| wanted.get(name) != Some(text));
    for (name, text) in [("copy.csv", &*lab.read("d/pad.csv")), ("plots/mine.svg", MINE)] {
        lab.write(&format!("d/{name}"), text);
        wanted.insert(name.into(), text.to_owned());
    }
    assert_says(warnings(&lab, "report levels --out d"), &["set-aside"]);
    assert!(split_aside(&lab, "d") == (old, wanted));

    lab.json("report card --out card", 0);
    fs::remove_file(lab.path("card").join(LEDGER)).unwrap();
    let before = files(&lab.path("card"));
    let edited = Files::from([("levels.csv".into(), edit(&lab, "card/levels.csv"))]);
    warnings(&lab, "report card --out card");
    assert!(split_aside(&lab, "card") == (edited, before));
    assert_eq!(warnings(&lab, "report card --out card"), "");
}

#[test]
fn a_simulated_map_says_so_serves_as_a_device_and_outlives_its_record() {
    let device = "target = 'gfx908'\n[l2]\nsize = '32K'\nbanks = 2\n";
    let lab = lab();
    lab.write("d.toml", device);
    lab.json("map --device sim:d.toml --out run", 0);
    let map = lab.read("run/map.csv");
    assert_eq!(map.lines().next(), Some("offset,set,bank,simulated"));
    assert!(map.lines().skip(1).all(|row| row.ends_with(",true")));
    lab.write("twin.toml", format!("{device}map = 'run/map.csv'"));
    assert_eq!(lab.json("probe --only ways --device sim:twin.toml", 0)["ways"]["value"], 16);

    fs::rename(lab.path("run/run.json"), lab.path("run/kept.json")).unwrap();
    lab.json("report run/kept.json --out run", 0);
    assert_says(lab.refusal("report card --out run"), &["map.csv", "did not write"]);
    assert_eq!(lab.read("run/map.csv"), map);
    lab.write("map.csv", &map);
    assert_says(lab.refusal("report card --out ."), &["map.csv", "did not write"]);
}

#[test]
fn only_dead_drafts_of_setclash_go() {
    let lab = lab();
    lab.json(&format!("{SWEEP} --out run"), 0);
    let dead = ["run/.setclash-aB3dE6.part", "run/.tmpaB3dE6.part"];
    let kept = ["run/.setclash-1IVing.part", "run/data.part", "run/.tmp.part", ".tmpaB3dE6.part"];
    kept.iter().for_each(|name| lab.write(name, MINE));
    let locked =
        |name| Some(File::open(lab.path(name)).unwrap()).inspect(|file| file.lock().unwrap());
    let _live = locked(kept[0]);
    let exist = || dead.map(|name| lab.path(name).exists());
    for line in ["sweep --resume --out run", "report run --out run", "report run --out ."] {
        dead.iter().for_each(|name| lab.write(name, ""));
        lab.json(line, 0);
        assert_eq!(exist(), [false, false], "{line}");
    }
    // An earlier release is at work.
    dead.iter().for_each(|name| lab.write(name, ""));
    let _run = locked("run/.lock");
    lab.json("report run --out run", 0);
    assert_eq!(exist(), [false, true]);
    assert!(kept.iter().all(|name| lab.read(name) == MINE));
}

#[test]
fn a_report_killed_at_any_moment_mixes_no_runs_and_leaves_nothing_that_looks_edited() {
    let lab = lab();
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
    let reports = ["card", "levels"].map(|run| fresh_report(&lab, run));
    for _ in 0..10 {
        let _ = fs::remove_dir_all(lab.path("d"));
        lab.json("report levels --out d", 0);
        let noted = || lab.path("d").join(LEDGER).metadata().unwrap().len();
        let before = noted();
        let mut child = lab.command("report card --out d").stdout(Stdio::null()).spawn().unwrap();
        // Files change only once they are noted.
        while noted() == before && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_micros(random.random_range(0..1500)));
        child.kill().and_then(|()| child.wait()).unwrap();
        let left = files(&lab.path("d"));
        let is_of = |report: &Files| left.iter().all(|(name, text)| report.get(name) == Some(text));
        assert!(reports.iter().any(is_of), "{:?}", left.keys());

        assert_eq!(warnings(&lab, "report levels --out d"), "");
        assert!(files(&lab.path("d")) == reports[1]);
        let entries =
            ["d", "d/plots"].into_iter().flat_map(|name| lab.path(name).read_dir().unwrap());
        assert_eq!(entries.count(), reports[1].len() + ["plots", LEDGER].len());
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_earlier_report_whole() {
    let lab = lab();
    let before = fresh_report(&lab, "card");
    // A limit on file size fails writes as a full disk does. The tables fit, and the page does not.
    let script = "trap '' XFSZ; ulimit -f 16; exec \"$0\" report levels --out fresh --json";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_setclash")]).current_dir(lab.path(""));
    let reply = crate::lab::json(shell.output().unwrap(), 1);
    assert_says(&reply["error"]["message"], &["index.html", "free some disk space"]);
    assert!(files(&lab.path("fresh")) == before);
    assert_eq!(warnings(&lab, "report levels --out fresh"), "");
}

#[test]
fn the_list_of_runs_has_a_row_for_a_capture() {
    let lab = lab();
    for (folder, stage) in [("whole", "card"), ("begun", "sweep"), ("no-page", "card")] {
        fs::create_dir_all(lab.path(&format!("all/{folder}/{stage}"))).unwrap();
        lab.write(&format!("all/{folder}/{stage}/run.json"), lab.read("card/run.json"));
    }
    lab.write("all/whole/index.html", "page");
    lab.write("all/begun/index.html", "page");
    warnings(&lab, SWEEP);
    let list = lab.read("all/index.html");
    let row =
        |folder| list.split("<tr").find(|row| row.contains(&format!("./{folder}/index.html")));
    assert_says(row("whole").unwrap(), &["capture", "8 ways"]);
    assert!(!row("whole").unwrap().contains("incomplete"));
    assert_says(row("begun").unwrap(), &["incomplete"]);
    assert!(!list.contains("no-page"));
}

//! `scripts/slurm-sweep`, over a stand-in `sbatch` that runs each job at once.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Output};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn slurm_sweep(folder: &Path, devices: &str) -> Output {
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    Command::new(format!("{ROOT}/scripts/slurm-sweep"))
        .current_dir(folder)
        .env("PATH", path)
        .args([
            "--devices",
            devices,
            "--out",
            "my runs",
            "--program",
            env!("CARGO_BIN_EXE_setclash"),
        ])
        .args("-- --addresses computed --variants l2 --lines 16,17 --counters off".split(' '))
        .output()
        .unwrap()
}

#[test]
#[ignore = "needs bash"]
fn the_array_ends_in_one_comparison_and_a_second_submission_keeps_its_runs() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    symlink(format!("{ROOT}/tests/slurm/sbatch"), folder.join("sbatch")).unwrap();
    let read = |path: &str| fs::read_to_string(folder.join(path)).unwrap();
    let devices = "sim:vega20,sim:unknown,sim:gfx900";

    assert!(slurm_sweep(folder, devices).status.success());
    let first = read("my runs/run-2/run.json");
    assert!(first.contains("sim:gfx900"));
    assert!(read("my runs/comparison/index.html").contains("The 2 simulated runs"));
    assert!(read("jobs.log").contains("task 1 left no run"));

    assert!(slurm_sweep(folder, devices).status.success());
    assert_eq!(read("my runs/run-2/run.json"), first);
    assert!(!read("jobs.log").contains("already holds a run"));
    assert_eq!(slurm_sweep(folder, "cpu,,cpu").status.code(), Some(2));
}

//! `cargo bench --profile release --bench scaling`: the time and memory of `setclash sweep` at 100 to 10,000 points,
//! without counters. `SETCLASH_DEVICE` chooses the device, and `SETCLASH_BINARY` another binary.

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

const LINES: usize = 50;

/// The peak resident memory of the largest child so far, in MB.
#[cfg(target_os = "linux")]
fn peak_megabytes() -> f64 {
    // SAFETY: all zeros is a valid `rusage`, and the call writes to nothing else.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    usage.ru_maxrss as f64 * 1024.0 / 1e6
}

#[cfg(not(target_os = "linux"))]
fn peak_megabytes() -> f64 {
    f64::NAN
}

fn main() {
    let binary =
        std::env::var("SETCLASH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_setclash").to_owned());
    for strides in [1, 10, 100] {
        let out = tempfile::tempdir().unwrap();
        let strides: Vec<String> = (1..=strides).map(|nth| format!("{}K", 32 * nth)).collect();
        let mut sweep = Command::new(&binary);
        sweep.args([
            "sweep",
            "--counters=off",
            "--addresses=stride",
            "--variants=plain,l2",
            "--seed=1",
        ]);
        sweep
            .args([format!("--lines=1..{LINES}"), format!("--strides={}", strides.join(","))])
            .arg("--out")
            .arg(out.path());
        let start = Instant::now();
        assert!(sweep.stdout(Stdio::null()).status().unwrap().success());
        let (seconds, megabytes) = (start.elapsed().as_secs_f64(), peak_megabytes());

        let run: Value =
            serde_json::from_slice(&std::fs::read(out.path().join("run.json")).unwrap()).unwrap();
        let points = run["points"].as_array().unwrap();
        let reach = |point: &Value| {
            let [low, median, high] =
                ["low", "median", "high"].map(|name| point["latency"][name].as_f64().unwrap());
            100.0 * (high - median).max(median - low) / median
        };
        let (count, widest) = (points.len(), points.iter().map(reach).fold(0.0, f64::max));
        let each = 1e3 * seconds / count as f64;
        println!(
            "{}: {count:5} points, {seconds:6.2} s, {each:5.2} ms a point, widest interval ±{widest:.2}%, {megabytes:.0} MB",
            run["device"]["name"]
        );
    }
}

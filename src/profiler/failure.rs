//! Words a profiler's failure: the cause, a remedy, and the end of its log.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use super::tool::{Profiler, Tool};
use crate::error::Error;

const TAIL_BYTES: u64 = 16 * 1024;
const TAIL_LINES: usize = 4;
const LINE_CHARS: usize = 240;
const WRITES: &str = "L2's writes to memory";
/// What a line of a log says, in lower case, beside the name of a counter that is refused.
const REFUSALS: [&str; 3] = ["not supported", "not found", "failed to find"];

/// What profilers print, in lower case, and what to do about it.
const REMEDIES: [(&str, &str); 10] = [
    (
        "err_nvgpuctrperm",
        "the driver keeps counters for administrators: run as root, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0",
    ),
    (
        "driver resource was unavailable",
        "another tool holds the counters: pause it (for DCGM, `dcgmi profile --pause`)",
    ),
    ("out of hw limit", "ask for fewer counters at once"),
    ("exceeds the capabilities of the hardware", "ask for fewer counters at once"),
    (
        "memory access fault",
        "some counters fault the GPU: leave the extra ones out, or name another profiler with --counters",
    ),
    (
        "unable to find all counters",
        "check the names with `rocprofv3 -L`, or try --counters rocprof, which knows more of them on older GPUs",
    ),
    ("failed to find metric", "check the names with `ncu --query-metrics`"),
    (
        "no kernels were profiled",
        "check the kernel filter; for a child process, add `--target-processes all`",
    ),
    (
        "launchfailed",
        "the launch failed: check the program with compute-sanitizer, or give ncu `--replay-mode application`",
    ),
    ("/dev/kfd", "give this user or container access to /dev/kfd and /dev/dri"),
];

pub enum Failure {
    NotStarted(io::Error),
    Crashed(ExitStatus),
    TimedOut(Duration),
    Cancelled,
    NoOutput,
    Unreadable(Error),
    SeveralAgents(Vec<String>),
    Missing(Vec<String>),
}

/// `writes` are those of the `counters` that count L2's writes to memory.
pub fn explain(
    profiler: &Profiler,
    failure: &Failure,
    counters: &[String],
    writes: &[String],
    log: &Path,
    tables: &[PathBuf],
) -> String {
    let (name, tool) = (profiler.name(), profiler.tool);
    let listing = match tool {
        Tool::RocprofV3 => "rocprofv3 -L",
        Tool::RocprofV2 => "rocprofv2 --list-counters",
        Tool::RocprofV1 => "rocprof --list-basic",
        Tool::Ncu => "ncu --query-metrics",
    };
    let check_names = format!("check that `{listing}` lists them for this GPU");
    let try_another = match tool {
        Tool::Ncu => "check that this ncu supports the GPU and driver, or use --counters off",
        _ => "name another profiler with --counters, or use --counters off",
    };
    let mut lines = last_lines(log);
    if tool == Tool::Ncu {
        // ncu's own messages go to the file that holds its table.
        lines.extend(
            tables
                .iter()
                .flat_map(|table| last_lines(table))
                .filter(|line| line.starts_with("==ERROR==")),
        );
    }
    let (cause, remedy) = match failure {
        Failure::Cancelled => {
            return format!("{name} was stopped, because the run was interrupted");
        }
        Failure::NotStarted(cause) => {
            (format!("({}) could not be started: {cause}", profiler.path.display()), try_another)
        }
        Failure::Crashed(status) => (format!("failed ({status})"), try_another),
        Failure::TimedOut(limit) => {
            (format!("did not finish within {limit:.0?} and was ended"), try_another)
        }
        Failure::NoOutput => {
            (format!("exited 0 but recorded nothing for {}", some_of(counters)), &*check_names)
        }
        Failure::Unreadable(error) => {
            (format!("left no usable values of {} ({error})", some_of(counters)), try_another)
        }
        Failure::Missing(names) => {
            (format!("exited 0 but left out {}", some_of(names)), &*check_names)
        }
        Failure::SeveralAgents(agents) => (
            format!("recorded the kernels on several GPUs ({})", agents.join(", ")),
            "show it one only, with ROCR_VISIBLE_DEVICES or CUDA_VISIBLE_DEVICES",
        ),
    };
    let (cause, remedy) = match &refused(writes, failure, &lines)[..] {
        [] if writes.is_empty() => (cause, remedy),
        [] => (format!("{cause} in the pass for {WRITES} ({})", writes.join(", ")), remedy),
        names => (format!("refused to count {WRITES} ({})", names.join(", ")), &*check_names),
    };
    let remedy = known_remedy(&lines.join("\n")).unwrap_or(remedy);
    match &lines[lines.len().saturating_sub(TAIL_LINES)..] {
        [] => format!("{name} {cause}; {remedy}"),
        tail => format!("{name} {cause}; {remedy}. Its log ends: {}", tail.join(" | ")),
    }
}

/// Those of `writes` that the profiler left out, or that its log says it does not have.
fn refused<'a>(writes: &'a [String], failure: &Failure, log: &[String]) -> Vec<&'a str> {
    let is_refused = |name: &&String| match failure {
        // If hits or misses are missing too, the fault is a wider one.
        Failure::Missing(names) => {
            names.contains(name) && names.iter().all(|missing| writes.contains(missing))
        }
        _ => {
            // ncu may name a metric without its roll-up.
            let stem = name.trim_end_matches(".sum");
            let naming = log.iter().filter(|line| line.contains(stem));
            naming
                .map(|line| line.to_ascii_lowercase())
                .any(|line| REFUSALS.iter().any(|sign| line.contains(sign)))
        }
    };
    writes.iter().filter(is_refused).map(String::as_str).collect()
}

fn known_remedy(said: &str) -> Option<&'static str> {
    let said = said.to_ascii_lowercase();
    REMEDIES.iter().find(|(sign, _)| said.contains(sign)).map(|&(_, remedy)| remedy)
}

/// A line of saved output, with a remedy, if it is a profiler's error.
pub fn complaint(line: &str) -> Option<String> {
    let is_error = line.get(..9).is_some_and(|mark| mark.eq_ignore_ascii_case("==ERROR=="));
    // A log may hold the `--device=/dev/kfd` that started its container.
    let remedy = known_remedy(&line.replace("=/dev/kfd", ""))
        .or(is_error.then_some("mend that, and profile again"))?;
    Some(format!(
        "the profiler reported `{}`; {remedy}",
        printable(line.trim_end_matches([',', ';', '"']))
    ))
}

fn printable(line: &str) -> String {
    line.trim().chars().filter(|c| !c.is_control()).take(LINE_CHARS).collect()
}

fn some_of(names: &[String]) -> String {
    match names {
        [first, second, _, _, _, ..] => format!("{first}, {second} and {} more", names.len() - 2),
        _ => names.join(", "),
    }
}

fn last_lines(path: &Path) -> Vec<String> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.take(TAIL_BYTES).read_to_end(&mut bytes)
    });
    String::from_utf8_lossy(&bytes).lines().map(printable).filter(|line| !line.is_empty()).collect()
}

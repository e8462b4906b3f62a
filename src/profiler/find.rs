//! Finds the installed profilers, and learns what each can do.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use strum::IntoEnumIterator;

use super::child;
use super::tool::{Choice, Dialect, Profiler, Tool};
use crate::cache::Target;

/// Python starts slowly from a cluster's shared file system.
const HELP_TIMEOUT: Duration = Duration::from_secs(30);

/// The ways to try, best first: those that give channels, then those that give sums.
pub fn installed(choice: Choice, target: &'static Target) -> Result<Vec<Profiler>, String> {
    let mut folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let roots =
        [env::var_os("ROCM_PATH"), Some("/opt/rocm".into()), Some("/usr/local/cuda".into())];
    folders.extend(roots.into_iter().flatten().map(|root| Path::new(&root).join("bin")));
    installed_in(&folders, choice, target)
}

pub(super) fn installed_in(
    folders: &[PathBuf],
    choice: Choice,
    target: &'static Target,
) -> Result<Vec<Profiler>, String> {
    let mut tools: Vec<Tool> =
        Tool::iter().filter(|tool| tool.serves(target) && tool.lack(target).is_none()).collect();
    match choice {
        Choice::Off => {
            return Err(
                "counters are switched off; `--counters auto` checks the timings against them"
                    .into(),
            );
        }
        Choice::Named(tool) if !tools.contains(&tool) => {
            let cause = tool.lack(target).map(|lack| format!(", as it {lack}")).unwrap_or_default();
            return Err(format!(
                "{choice} cannot profile this GPU{cause}; use --counters {}",
                names(&tools)
            ));
        }
        Choice::Named(tool) => tools = vec![tool],
        Choice::Auto => {}
    }
    let mut ways = Vec::new();
    for &tool in &tools {
        let mut paths = folders
            .iter()
            .filter(|folder| !folder.as_os_str().is_empty())
            .map(|folder| folder.join(tool.name()));
        let Some(path) = paths.find(|path| is_executable(path)) else { continue };
        let dialect = if tool == Tool::RocprofV3 { dialect(&path) } else { Dialect::default() };
        let sums = Profiler { tool, path, target, dialect, channels: false };
        if matches!(tool, Tool::RocprofV1 | Tool::RocprofV2) || dialect >= Dialect::Rocm64 {
            ways.push(Profiler { channels: true, ..sums.clone() });
        }
        ways.push(sums);
    }
    ways.sort_by_key(|way| !way.channels);
    if ways.is_empty() {
        let (places, package) = match tools[0] {
            Tool::Ncu => ("/usr/local/cuda/bin", "NVIDIA Nsight Compute"),
            Tool::RocprofV3 => ("$ROCM_PATH/bin or /opt/rocm/bin", "ROCm's rocprofiler-sdk"),
            _ => ("$ROCM_PATH/bin or /opt/rocm/bin", "ROCm's rocprofiler"),
        };
        return Err(format!(
            "no profiler found: no {} on PATH or in {places}; install {package}, or add its folder to PATH",
            names(&tools)
        ));
    }
    Ok(ways)
}

fn names(tools: &[Tool]) -> String {
    tools.iter().map(|tool| tool.name()).collect::<Vec<_>>().join(" or ")
}

/// Asks for help, never for the list of counters, which crashes beside some integrated GPUs.
/// A tool that cannot even answer is still tried, so that its failure gets reported.
fn dialect(path: &Path) -> Dialect {
    Dialect::from_help(&answer(path, "--help"))
}

/// Its name and version. AMD's go by that of the ROCm which they are part of, as most cannot be asked.
pub fn version(profiler: &Profiler) -> String {
    let Profiler { tool, path, dialect, .. } = profiler;
    let of_rocm = || {
        let root = path.canonicalize().ok()?.ancestors().nth(2)?.to_owned();
        Some(("of ROCm ", std::fs::read_to_string(root.join(".info/version")).ok()?))
    };
    let can_be_asked = *tool == Tool::Ncu || *dialect == Dialect::Rocm7;
    let (of, text) = of_rocm()
        .or_else(|| can_be_asked.then(|| ("", answer(path, "--version"))))
        .unwrap_or_default();
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    match numbers.find(|number| number.trim_matches('.').contains('.')) {
        Some(number) => {
            format!("{} {of}{}", tool.name(), Vec::from_iter(number.split('.').take(3)).join("."))
        }
        None => format!("{} of unknown version", tool.name()),
    }
}

/// What the program at `path` prints when it is given `flag`.
fn answer(path: &Path, flag: &str) -> String {
    let text = tempfile::NamedTempFile::new().ok().and_then(|log| {
        child::run(Command::new(path).arg(flag), log.path(), HELP_TIMEOUT, &|| false).ok()?;
        std::fs::read(log.path()).ok()
    });
    String::from_utf8_lossy(&text.unwrap_or_default()).into_owned()
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Without process groups a profiler cannot be contained, so none is used.
#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profiler_has_the_version_of_its_rocm() {
        let rocm = tempfile::tempdir().unwrap();
        let [bin, info] = ["bin", ".info"].map(|name| rocm.path().join(name));
        for (folder, file) in [(&bin, "rocprof"), (&info, "other")] {
            std::fs::create_dir(folder).unwrap();
            std::fs::write(folder.join(file), "").unwrap();
        }
        let (target, dialect) = (Target::find("gfx908").unwrap(), Dialect::default());
        let path = bin.join("rocprof");
        let profiler = Profiler { tool: Tool::RocprofV1, path, target, dialect, channels: false };
        assert_eq!(version(&profiler), "rocprof of unknown version");
        std::fs::write(info.join("version"), "6.4.1-83\n").unwrap();
        assert_eq!(version(&profiler), "rocprof of ROCm 6.4.1");
    }
}

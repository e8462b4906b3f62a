//! A pretend machine: planted GPUs, one HIP runtime, and a temporary folder for all that is written.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;
use tempfile::TempDir;

pub const LINKED: bool = cfg!(feature = "linked-hip");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// The user's own settings of these would change what a test sees.
const CLEARED_PREFIXES: [&str; 9] = [
    "SETCLASH_",
    "STANDIN_",
    "HSA_",
    "ROCR_",
    "HIP_VISIBLE",
    "CUDA_VISIBLE",
    "GPU_",
    "AMD_",
    "SLURM_",
];

static STANDIN: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--locked", "-p", "setclash-standin", "--lib", "--target-dir"]);
    build.arg(target).current_dir(ROOT).assert().success();
    target.join("debug/libsetclash_standin.so")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hip {
    /// Debian's.
    V5,
    /// conda-forge's.
    V6,
    /// The newest in Debian, which `scripts/test-hip newest` unpacks with its own loader.
    Unpacked,
}

impl Hip {
    /// The runtimes that this build can use, the newest last.
    pub fn all() -> Vec<Self> {
        match option_env!("HIP_PATH").filter(|_| LINKED) {
            None => vec![Self::V5, Self::V6],
            Some("/usr") => vec![Self::V5],
            Some(_) => vec![Self::V6],
        }
    }

    pub fn newest() -> Self {
        *Self::all().last().unwrap()
    }

    pub fn version(self) -> &'static str {
        match self {
            Self::V5 => "HIP 5.2",
            Self::V6 => "HIP 6.3",
            Self::Unpacked => "HIP ",
        }
    }

    pub fn prefix(self) -> PathBuf {
        let home_cache = || Path::new(&env::var_os("HOME").unwrap()).join(".cache");
        let cache = env::var_os("XDG_CACHE_HOME").map_or_else(home_cache, PathBuf::from);
        match self {
            Self::V5 => "/usr".into(),
            Self::V6 => cache.join("setclash/hip-6.3"),
            Self::Unpacked => cache.join("setclash/hip-newest/usr/lib/x86_64-linux-gnu"),
        }
    }
}

pub struct Machine {
    pub hip: Hip,
    folder: TempDir,
    variables: BTreeMap<&'static str, OsString>,
}

/// One dispatch, as the stand-in logged it.
#[cfg_attr(feature = "linked-hip", expect(dead_code))]
pub struct Dispatch {
    pub gpu: usize,
    pub kernel: String,
    pub hits: u64,
    pub misses: u64,
    /// Those on which it touched the buffer.
    pub dies: Vec<u32>,
    pub units: Vec<u32>,
}

pub struct Outcome {
    pub status: Option<i32>,
    pub json: Value,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        for word in words {
            assert!(self.stderr.contains(word), "`{word}` is missing from: {}", self.stderr);
        }
        self
    }
}

impl Machine {
    pub fn new(hip: Hip, gpus: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (log, temporary) = (folder.path().join("dispatches.csv"), folder.path().to_owned());
        let machine = Self { hip, folder, variables: BTreeMap::new() }
            .with("LD_PRELOAD", &*STANDIN)
            .with("STANDIN_GPUS", gpus)
            .with("STANDIN_LOG", log)
            // The executor would take hours over the data sheet of a whole card.
            .with("SETCLASH_SHEET", "off")
            .with("TMPDIR", temporary);
        match (LINKED, hip) {
            (true, Hip::V6) => machine.with("LD_LIBRARY_PATH", hip.prefix().join("lib")),
            _ => machine.with("ROCM_PATH", hip.prefix()),
        }
    }

    pub fn with(mut self, variable: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(variable, value.as_ref().to_owned());
        self
    }

    /// Keeps the search for a set short, and the filling of its buffer.
    #[cfg(not(feature = "linked-hip"))]
    pub fn with_small_l2(self) -> Self {
        self.with("STANDIN_L2", "size=64K,ways=4").with("STANDIN_MEMORY_LIMIT", "110M")
    }

    /// Puts a library in front of the real runtime, in which `function` only returns `status`.
    pub fn failing(self, function: &str, status: u32) -> Self {
        let (source, library) = (self.path("failing.c"), self.path("libfailing.so"));
        fs::write(&source, format!("unsigned {function}(void) {{ return {status}; }}")).unwrap();
        let runtime = self.hip.prefix().join("lib");
        let mut compile = Command::new("cc");
        compile.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-L").arg(&runtime);
        compile
            .arg(format!("-Wl,--no-as-needed,-rpath,{}", runtime.display()))
            .arg("-lamdhip64")
            .assert()
            .success();
        match LINKED {
            true => self.with("LD_PRELOAD", env::join_paths([&*STANDIN, &library]).unwrap()),
            false => self.with("SETCLASH_HIP_LIBRARY", library),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs `program` on this machine, in its folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = cleared(program);
        command.envs(&self.variables).current_dir(&self.folder);
        command
    }

    /// Runs `setclash ARGUMENTS --json`.
    pub fn setclash(&self, arguments: &str) -> Outcome {
        let (setclash, libraries) = (env!("CARGO_BIN_EXE_setclash"), self.hip.prefix());
        let mut command = self.command(setclash);
        if self.hip == Hip::Unpacked {
            command = self.command(libraries.join("ld-linux-x86-64.so.2"));
            command.arg("--library-path").arg(libraries).arg(setclash);
        }
        outcome(command.args(arguments.split_whitespace()).arg("--json"))
    }

    /// Runs `cargo bench`, with runs going to `runs/`. It shares the tests' build, and only the bench
    /// executable gets this machine's variables.
    pub fn cargo_bench(&self) -> Outcome {
        let settings =
            self.variables.iter().map(|(name, value)| format!("{name}={}", value.display()));
        let runner: Vec<String> = ["env".to_owned()].into_iter().chain(settings).collect();
        let mut cargo = cleared(env!("CARGO"));
        cargo.args(["bench", "--locked", "--profile", "test", "--config"]);
        cargo.arg(format!("target.'cfg(unix)'.runner={runner:?}"));
        cargo.args(LINKED.then_some("--features=linked-hip")).current_dir(ROOT);
        outcome(
            cargo
                .env("SETCLASH_OUT", self.path("runs"))
                .env("CRITERION_HOME", self.path("criterion")),
        )
    }

    /// The one run that `cargo bench` has left, and its folder.
    pub fn benched(&self) -> (Value, PathBuf) {
        let entries = self.path("runs").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let folders: Vec<_> = entries.filter(|path| path.join("run.json").exists()).collect();
        let [folder] = &folders[..] else { panic!("{folders:?}") };
        (
            serde_json::from_slice(&fs::read(folder.join("run.json")).unwrap()).unwrap(),
            folder.clone(),
        )
    }

    #[cfg(not(feature = "linked-hip"))]
    pub fn ran(&self, kernel: &str) -> bool {
        self.dispatches().iter().any(|dispatch| dispatch.kernel == kernel)
    }

    pub fn dispatches(&self) -> Vec<Dispatch> {
        let log = fs::read_to_string(self.path("dispatches.csv")).unwrap_or_default();
        let sum =
            |channels: &str| channels.split(' ').map(|count| count.parse::<u64>().unwrap()).sum();
        let numbers =
            |cell: &str| cell.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let dispatch = |row: &str| {
            let cells: Vec<&str> = row.split(',').collect();
            Dispatch {
                gpu: cells[1].parse().unwrap(),
                kernel: cells[2].to_owned(),
                hits: sum(cells[10]),
                misses: sum(cells[11]),
                dies: numbers(cells[12]),
                units: numbers(cells[13]),
            }
        };
        log.lines().skip(1).map(dispatch).collect()
    }
}

fn cleared(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if CLEARED_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    Outcome {
        status: output.status.code(),
        json: serde_json::from_slice(&output.stdout).unwrap_or_default(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// The shortest sweep that runs the controls and a ring.
pub const SMALL_SWEEP: &str = "sweep --addresses computed --lines 2 --variants l2 --counters off";

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

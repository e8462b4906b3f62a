//! Installs stand-in profilers in a folder of their own. `common.sh` describes them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const AMD: [&str; 3] = ["rocprof", "rocprofv2", "rocprofv3"];

pub struct StandIns {
    folder: TempDir,
}

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/profilers").join(name)
}

impl StandIns {
    /// `settings` are shell assignments, such as `rocm=62 faults=rocprof=hang`.
    pub fn install(tools: &[&str], settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        for name in tools.iter().chain(&["common.sh", "table.awk"]) {
            symlink(source(name), folder.path().join(name)).unwrap();
        }
        fs::write(folder.path().join("settings"), settings).unwrap();
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The text of a file that the stand-ins append to, such as `calls`.
    pub fn record(&self, name: &str) -> String {
        fs::read_to_string(self.folder().join(name)).unwrap_or_default()
    }

    /// Whether a hanging stand-in has started its child and grandchild.
    pub fn is_hanging(&self) -> bool {
        self.record("pids").split_whitespace().count() >= 3
    }

    pub fn assert_no_process_is_left(&self) {
        let pids = self.record("pids");
        assert!(!pids.is_empty(), "the stand-in started no process");
        for pid in pids.split_whitespace() {
            wait_until(&format!("process {pid} ends"), || !is_running(pid));
        }
    }
}

/// The deadline only keeps a failure from hanging the test.
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A zombie has ended; in a container nobody may reap it.
fn is_running(pid: &str) -> bool {
    match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) => Command::new("/bin/sh")
            .args(["-c", &format!("kill -0 {pid}")])
            .output()
            .unwrap()
            .status
            .success(),
    }
}

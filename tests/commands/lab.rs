//! An empty folder to run setclash in.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

/// A cache small enough to search in moments: 256 KiB, so 16 KiB between the lines of a set.
pub const SMALL: &str = "target = 'gfx908'\n[l2]\nsize = '256K'\nbanks = 4\n";

pub struct Lab(tempfile::TempDir);

impl Lab {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `sim:d.toml` as a device.
    pub fn with_device(file: &str) -> Self {
        let lab = Self::new();
        lab.write("d.toml", file);
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at blanks. The seed is fixed, and the caller's `SETCLASH_*` and `SLURM_*` are kept out.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_setclash"));
        command.current_dir(&self.0).args(line.split_whitespace());
        if !line.contains("--seed") {
            command.args(["--seed", "1"]);
        }
        for (name, _) in std::env::vars_os().filter(|(name, _)| {
            ["SETCLASH_", "SLURM_"].iter().any(|own| name.to_string_lossy().starts_with(own))
        }) {
            command.env_remove(name);
        }
        command
    }

    /// The JSON of a command that must end with `status`.
    pub fn json(&self, line: &str, status: i32) -> Value {
        json(self.command(line).arg("--json").output().unwrap(), status)
    }

    /// The message of a command that must be refused as bad input.
    pub fn refusal(&self, line: &str) -> String {
        let reply = self.json(line, 2);
        assert_eq!(reply["error"]["kind"], "input");
        reply["error"]["message"].as_str().unwrap().to_owned()
    }
}

pub fn json(output: Output, status: i32) -> Value {
    assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(reply["format"], 1);
    reply
}

pub fn points(run: &Value) -> &[Value] {
    run["points"].as_array().unwrap()
}

pub fn point<'a>(run: &'a Value, id: &str) -> &'a Value {
    points(run).iter().find(|point| point["id"] == id).unwrap_or_else(|| panic!("no point {id}"))
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
pub fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}

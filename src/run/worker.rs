//! The profiled worker: this same executable, entered again with a manifest, so that `cargo bench`
//! needs no installed binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::device;
use crate::error::{Error, Result};
use crate::instrument::counted::{self, Log, Work};
use crate::instrument::{self, Needs};
use crate::record::Reading;

/// Names the manifest. Profilers pass the environment on more faithfully than arguments.
pub(super) const MANIFEST_VARIABLE: &str = "SETCLASH_WORKER";

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub device: String,
    pub seed: u64,
    pub needs: Needs,
    pub work: Work,
}

impl Manifest {
    /// The log, and the readings of a device that needs no profiler.
    pub fn execute(&self) -> Result<(Log, Vec<Reading>)> {
        // A simulated device, like a real one, gives this process other pages.
        let device = device::open(&self.device, !self.seed)?;
        let calibration = instrument::calibrate(device, &self.needs, self.seed, &[])?;
        let mut log = Log { controls: calibration.controls, ..Log::default() };
        let Ok(mut oracle) = calibration.oracle else { return Ok((log, Vec::new())) };
        counted::run(&mut oracle, &self.work, &mut log)?;
        Ok((log, oracle.rig().take_readings().unwrap_or_default()))
    }
}

/// Where the worker leaves its [`Log`], or its error's message.
pub(super) fn outcome_path(manifest: &Path) -> PathBuf {
    manifest.with_file_name("outcome.json")
}

/// If this process was started as a worker, does the work and returns its exit status.
pub fn serve() -> Option<ExitCode> {
    let path = PathBuf::from(std::env::var_os(MANIFEST_VARIABLE)?);
    let execute = || {
        let text = fs::read_to_string(&path).map_err(|cause| Error::unreadable(&path, &cause))?;
        let manifest: Manifest = serde_json::from_str(&text).map_err(|cause| {
            Error::input(format!(
                "{MANIFEST_VARIABLE} is for setclash's own use; unset it ({cause})"
            ))
        })?;
        let outcome = manifest.execute().map(|(log, _)| log);
        let text = serde_json::json!(outcome.as_ref().map_err(Error::to_string)).to_string();
        fs::write(outcome_path(&path), text).map_err(|cause| Error::unwritable(&path, &cause))?;
        outcome
    };
    let status = execute().map_or_else(|error| error.print(), |_| 0);
    Some(device::exit_code(status))
}

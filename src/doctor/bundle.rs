//! One JSON file to attach to a bug report or a result. It is made of the allowed [`fields`] alone.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use super::{Checkup, fields, size};
use crate::error::Result;
use crate::record::{FORMAT, Run};
use crate::{device, store};

/// What is known of the machine. The checks and the runs are added as it is written.
pub struct Bundle(Value);

impl Bundle {
    pub fn of_this_machine() -> Self {
        let read = |file| fs::read_to_string(file).ok().map(|text| text.trim().to_owned());
        let release = read("/etc/os-release").unwrap_or_default();
        let entry = |key| release.lines().find_map(|line| line.strip_prefix(key));
        let distribution = Vec::from_iter(["ID=", "VERSION_ID="].into_iter().filter_map(entry));
        let setting = |(name, _)| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
        let gpus = device::list().into_iter().filter(|listing| listing.backend.is_gpu()).map(|gpu| {
            let (description, reason) = (gpu.usable.as_ref().ok(), gpu.usable.as_ref().err());
            json!({ "id": gpu.id, "name": gpu.name, "description": description, "reason": reason })
        });
        Self(json!({
        "format": FORMAT,
        "version": env!("CARGO_PKG_VERSION"),
        "linked_hip": cfg!(feature = "linked-hip"),
        "system": {
            "os": env::consts::OS,
            "arch": env::consts::ARCH,
            "distribution": distribution.join(" ").replace('"', ""),
            "kernel": read("/proc/sys/kernel/osrelease"),
            "amdgpu": read("/sys/module/amdgpu/version"),
        },
        "environment": BTreeMap::from_iter(fields::of("environment").filter_map(setting)),
        "gpus": Vec::from_iter(gpus),
        }))
    }

    /// The first of `runs` is the one that other commands open. A second is a capture's sweep.
    pub fn write(&self, checkup: &Checkup, runs: &[&Run], path: &Path) -> Result<()> {
        let mut machine = self.0.clone();
        machine["profilers"] = json!(checkup.profilers);
        machine["device"] = json!(checkup.pinned.as_ref().or(checkup.device.as_ref()));
        machine["checks"] = json!(checkup.checks);
        machine["controls"] = json!(checkup.controls);
        let mut bundle = fields::allowed(&machine, "machine");
        for (key, run) in ["run", "sweep"].into_iter().zip(runs) {
            bundle[key] = size::fitted(run);
        }
        store::write_file(path, &size::laid_out(&bundle))
    }
}

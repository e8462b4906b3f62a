//! One JSON file to attach to a bug report or a result. It is made of the allowed [`fields`] alone.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use super::{Checkup, fields, size};
use crate::error::Result;
use crate::record::{FORMAT, Run};
use crate::{device, store};

/// What is known of the machine. Runs are added as it is written.
pub struct Bundle(Value);

impl Bundle {
    pub fn new(checkup: &Checkup) -> Self {
        let read = |file| fs::read_to_string(file).ok().map(|text| text.trim().to_owned());
        let release = read("/etc/os-release").unwrap_or_default();
        let entry = |key| release.lines().find_map(|line| line.strip_prefix(key));
        let distribution = Vec::from_iter(["ID=", "VERSION_ID="].into_iter().filter_map(entry));
        let setting = |(name, _)| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
        let gpus = device::list().into_iter().filter(|listing| listing.backend.is_gpu()).map(|gpu| {
            let (description, reason) = (gpu.usable.as_ref().ok(), gpu.usable.as_ref().err());
            json!({ "id": gpu.id, "name": gpu.name, "description": description, "reason": reason })
        });
        let machine = json!({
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
            "profilers": checkup.profilers,
            "device": checkup.pinned.as_ref().or(checkup.device.as_ref()),
            "checks": checkup.checks,
            "controls": checkup.controls,
        });
        Self(fields::allowed(&machine, "machine"))
    }

    /// `run` is the one that other commands open. A capture's `sweep` goes beside its data sheet.
    pub fn write(&self, run: Option<&Run>, sweep: Option<&Run>, path: &Path) -> Result<()> {
        let mut bundle = self.0.clone();
        for (key, run) in [("run", run), ("sweep", sweep)] {
            run.into_iter().for_each(|run| bundle[key] = size::fitted(run));
        }
        store::write_files(&[(path.to_owned(), size::laid_out(&bundle))])
    }
}

//! One JSON file to attach to a bug report.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use super::Checkup;
use super::anonymous::Names;
use crate::device;
use crate::error::{Error, Result};
use crate::record::FORMAT;

/// Only these variables are recorded, since any other may hold a secret.
const VARIABLES: [&str; 16] = [
    "ROCM_PATH",
    "HIP_PATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_XNACK",
    "HSA_DISABLE_CACHE",
    "AMD_OPT_FLUSH",
    "SETCLASH_ASSEMBLER",
    "SETCLASH_HIP_LIBRARY",
    "SETCLASH_KERNEL_TIMEOUT",
    "SETCLASH_PROFILER_TIMEOUT",
];

pub fn write(checkup: &Checkup, path: &Path) -> Result<()> {
    let read = |file| fs::read_to_string(file).ok().map(|text| text.trim().to_owned());
    let release = read("/etc/os-release").unwrap_or_default();
    let setting = |name| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
    let gpus = device::list().into_iter().filter(|listing| listing.backend.is_gpu());
    let gpus: Vec<Value> = gpus
        .map(|gpu| json!({ "id": gpu.id, "name": gpu.name, "description": gpu.usable.as_ref().ok(), "reason": gpu.usable.as_ref().err() }))
        .collect();
    let mut bundle = json!({
        "format": FORMAT,
        "version": env!("CARGO_PKG_VERSION"),
        "linked_hip": cfg!(feature = "linked-hip"),
        "system": {
            "os": env::consts::OS,
            "arch": env::consts::ARCH,
            "distribution": release.lines().find_map(|line| Some(line.strip_prefix("PRETTY_NAME=")?.trim_matches('"'))),
            "kernel": read("/proc/sys/kernel/osrelease"),
            "amdgpu": read("/sys/module/amdgpu/version"),
        },
        "environment": BTreeMap::from_iter(VARIABLES.into_iter().filter_map(setting)),
        "gpus": gpus,
        "device": checkup.device,
        "checks": checkup.checks,
        "controls": checkup.controls,
    });
    Names::of_this_machine().remove_from(&mut bundle);
    fs::write(path, format!("{bundle:#}\n")).map_err(|cause| Error::unwritable(path, &cause))
}

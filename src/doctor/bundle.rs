//! One JSON file to attach to a bug report.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use super::Checkup;
use super::anonymous::Names;
use crate::error::Result;
use crate::record::{Description, FORMAT, Run};
use crate::{device, store};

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

/// What is known of the machine. Runs are added as it is written.
pub struct Bundle(Value);

impl Bundle {
    pub fn new(checkup: &Checkup) -> Self {
        let read = |file| fs::read_to_string(file).ok().map(|text| text.trim().to_owned());
        let release = read("/etc/os-release").unwrap_or_default();
        let setting = |name| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
        let gpus = device::list().into_iter().filter(|listing| listing.backend.is_gpu());
        let gpus: Vec<Value> = gpus
        .map(|gpu| json!({ "id": gpu.id, "name": gpu.name, "description": gpu.usable.as_ref().ok().map(any_such), "reason": gpu.usable.as_ref().err() }))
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
            "device": checkup.device.as_ref().map(any_such),
            "checks": checkup.checks,
            "controls": checkup.controls,
        });
        Names::of_this_machine().remove_from(&mut bundle);
        Self(bundle)
    }

    /// `run` is the one that other commands open. A capture's `sweep` goes beside its data sheet.
    pub fn write(&self, run: Option<&Run>, sweep: Option<&Run>, path: &Path) -> Result<()> {
        let (mut bundle, names) = (self.0.clone(), Names::of_this_machine());
        for (key, run) in [("run", run), ("sweep", sweep)] {
            run.into_iter().for_each(|run| bundle[key] = json!(anonymous(run.clone(), &names)));
        }
        store::write_files(&[(path.to_owned(), format!("{bundle:#}\n"))])
    }
}

/// Without the slot that this card is in.
fn any_such(device: &Description) -> Description {
    let mut device = device.clone();
    device.details.remove("pci");
    device
}

/// Only the texts that come from the machine change, so that the run still opens if a user has the
/// name of one of its words.
fn anonymous(mut run: Run, names: &Names) -> Run {
    run.device = any_such(&run.device);
    // The hour could be matched with a cluster's job log.
    for time in run.resumed.iter_mut().chain([&mut run.started]) {
        *time = time.chars().take_while(|&letter| letter != 'T').collect();
    }
    let file = run.device.digest.as_ref().map(|_| "sim:FILE.toml".to_owned());
    let id = file.map(|file| std::mem::replace(&mut run.device.id, file));
    // A program on the library has arguments of its own.
    if run.command.first().is_none_or(|program| program != "setclash") {
        run.command.clear();
    }
    run.points.iter_mut().for_each(|point| point.criterion = None);
    let of_points = run.points.iter_mut().flat_map(|point| &mut point.reason);
    let texts = (run.command.iter_mut().skip(2))
        .chain(run.warnings.iter_mut().chain(&mut run.device.warnings))
        .chain(run.device.details.values_mut())
        .chain(run.error.iter_mut().map(|error| &mut error.message))
        .chain(run.counters.iter_mut().flat_map(|stage| &mut stage.reason))
        .chain(of_points);
    for text in texts {
        *text = names
            .removed(&id.iter().fold(text.clone(), |text, id| text.replace(id, &run.device.id)));
    }
    run
}

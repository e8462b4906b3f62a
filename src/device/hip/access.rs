//! Why HIP sees no GPU: device files, their permissions, and variables that hide devices.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::report::Report;

pub const KFD: &str = "/dev/kfd";
/// What WSL has in its place.
pub const DXG: &str = "/dev/dxg";
/// A user namespace shows this for a group of the host that it does not map.
const UNMAPPED_GROUP: u32 = 65534;
const DOCKER_DEVICES: &str = "--device=/dev/kfd --device=/dev/dri";
const VISIBILITY: [&str; 4] =
    ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

/// The variables that are set and filter devices, each as `NAME=value`.
pub fn filters() -> Vec<String> {
    let setting = |name| Some(format!("{name}={}", std::env::var_os(name)?.display()));
    VISIBILITY.into_iter().filter_map(setting).collect()
}

pub fn render_node(gpu: &Report) -> Option<PathBuf> {
    Some(format!("/dev/dri/renderD{}", gpu.render_minor?).into())
}

/// Why a device file cannot be opened as the runtime opens it, and the remedy.
pub fn fault(path: &Path) -> Option<String> {
    let cause = OpenOptions::new().read(true).write(true).open(path).err()?;
    Some(explain(path, &cause, owning_group(path), Path::new(DXG).exists()))
}

fn explain(
    path: &Path,
    cause: &io::Error,
    group: Option<(u32, Option<String>)>,
    is_wsl: bool,
) -> String {
    let path = path.display();
    // A device cgroup refuses with EPERM, and file permissions with EACCES.
    match cause.kind() {
        ErrorKind::NotFound if is_wsl => format!(
            "this is WSL, which has {DXG} and no {path}; install AMD's driver on Windows, and in WSL the ROCm runtime that is made for it"
        ),
        ErrorKind::NotFound => format!(
            "{path} does not exist; if this machine has an AMD GPU, load its driver (`sudo modprobe amdgpu`), or start the container with `{DOCKER_DEVICES}`"
        ),
        ErrorKind::PermissionDenied if cause.raw_os_error() == Some(libc::EPERM) => format!(
            "{path} is withheld from this job or container; ask the scheduler for a GPU (`srun --gpus=1`), or start the container with `{DOCKER_DEVICES}`"
        ),
        ErrorKind::PermissionDenied => {
            let (number, name) = match group {
                Some((0, _)) | None => {
                    return format!(
                        "no permission to open {path}, and no group grants it; have it given to the group `render` with mode 0660 and join that group, or start the container with `{DOCKER_DEVICES} --group-add render`"
                    );
                }
                Some((UNMAPPED_GROUP, _)) => {
                    return format!(
                        "no permission to open {path}, whose group belongs to the host of this rootless container, so no group in here grants it; on the host, join the group that `ls -l {path}` shows, and start the container with `podman run {DOCKER_DEVICES} --group-add keep-groups`"
                    );
                }
                Some((number, name)) => (number, name.unwrap_or(number.to_string())),
            };
            let name = shlex::try_quote(&name).map_or(number.to_string(), Into::into);
            format!(
                "no permission to open {path}; join its group with `sudo usermod -aG {name} $USER` and log in again, or start the container with `{DOCKER_DEVICES} --group-add {number}`"
            )
        }
        _ => format!("cannot open {path}: {cause}; check `dmesg` for errors from amdgpu"),
    }
}

/// The number and, if it has one here, the name.
#[cfg(unix)]
fn owning_group(path: &Path) -> Option<(u32, Option<String>)> {
    let number = std::os::unix::fs::MetadataExt::gid(&path.metadata().ok()?);
    let groups = std::fs::read_to_string("/etc/group").unwrap_or_default();
    let entry = groups.lines().find(|entry| entry.split(':').nth(2) == Some(&number.to_string()));
    Some((number, entry.and_then(|entry| entry.split(':').next()).map(str::to_owned)))
}

#[cfg(not(unix))]
fn owning_group(_path: &Path) -> Option<(u32, Option<String>)> {
    None
}

/// The first fault, if no GPU's render node opens. A job may rightly be given only some.
pub fn render_fault(gpus: &[Report]) -> Option<String> {
    let faults = gpus.iter().map(|gpu| fault(&render_node(gpu)?));
    faults.collect::<Option<Vec<_>>>()?.into_iter().next()
}

/// The first reason found why HIP would see none of `gpus`, with its remedy.
pub fn why_no_gpu(gpus: &[Report]) -> Option<String> {
    let hidden = || hidden(gpus.len(), &filters());
    let absent = || {
        gpus.is_empty().then(|| format!(
            "the amdgpu driver shows no GPU to this process; ask the scheduler for one, start the container with `{DOCKER_DEVICES}`, or check `dmesg`"
        ))
    };
    fault(Path::new(KFD)).or_else(|| render_fault(gpus)).or_else(hidden).or_else(absent)
}

fn hidden(gpus: usize, filters: &[String]) -> Option<String> {
    let remedy = match filters.len() {
        0 => return None,
        1 => "unset it, or count from 0",
        _ => {
            "these stack, as HIP's variable counts from 0 among the GPUs that ROCR_VISIBLE_DEVICES leaves, so set only one"
        }
    };
    (gpus > 0).then(|| {
        format!("the driver has {gpus} GPU(s), which {} may hide; {remedy}", filters.join(" or "))
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_names_its_own_remedy() {
        let render = || Some((109, Some("render".to_owned())));
        for (number, group, words) in [
            (libc::EACCES, render(), ["usermod -aG render", "--group-add 109"]),
            (libc::EACCES, Some((993, None)), ["usermod -aG 993", "--group-add 993"]),
            (libc::EACCES, Some((0, Some("root".to_owned()))), ["no group grants it", "0660"]),
            (libc::EACCES, Some((7, Some("gpu users".into()))), ["-aG 'gpu users' $USER", "add 7"]),
            (
                libc::EACCES,
                Some((65534, Some("nogroup".into()))),
                ["rootless", "--group-add keep-groups"],
            ),
            (libc::EPERM, render(), ["srun --gpus=1", DOCKER_DEVICES]),
            (libc::ENOENT, None, ["modprobe amdgpu", DOCKER_DEVICES]),
            (libc::EIO, render(), ["cannot open /dev/kfd", "dmesg"]),
        ] {
            let message =
                explain(Path::new(KFD), &io::Error::from_raw_os_error(number), group, false);
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
        let on_wsl = explain(Path::new(KFD), &ErrorKind::NotFound.into(), None, true);
        assert!(on_wsl.contains("WSL") && !on_wsl.contains("modprobe"), "{on_wsl}");
    }

    #[test]
    fn two_visibility_variables_are_said_to_stack() {
        let filters = ["ROCR_VISIBLE_DEVICES=1", "HIP_VISIBLE_DEVICES=1"].map(String::from);
        assert!(hidden(2, &filters).unwrap().contains("stack"));
        assert!(!hidden(2, &filters[..1]).unwrap().contains("stack"));
        assert_eq!(hidden(0, &filters).or(hidden(2, &[])), None);
    }
}

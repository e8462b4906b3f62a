//! The kernel driver's topology in sysfs, which no environment variable alters.

use std::collections::HashMap;
use std::path::Path;

use super::report::{Pci, Report};
use crate::units::KIB;

const TOPOLOGY: &str = "/sys/devices/virtual/kfd/kfd/topology";
const CACHE_TYPE_DATA: u64 = 1;

/// The GPUs that this process may see. A container's other GPUs cannot be read, and are left out.
pub fn gpus() -> Vec<Report> {
    gpus_under(Path::new(TOPOLOGY))
}

/// How busy the GPU behind `/dev/dri/renderDN` has been of late.
pub fn busy_percent(render_minor: u64) -> Option<u32> {
    let path = format!("/sys/class/drm/renderD{render_minor}/device/gpu_busy_percent");
    std::fs::read_to_string(path).ok()?.trim().parse().ok()
}

fn gpus_under(topology: &Path) -> Vec<Report> {
    numbered(&topology.join("nodes")).filter_map(|node| report(&node)).collect()
}

/// The folders 0, 1, 2 and so on.
fn numbered(parent: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    let count = parent.read_dir().map_or(0, Iterator::count);
    let parent = parent.to_owned();
    (0..count).map(move |number| parent.join(number.to_string()))
}

/// The `key number` lines of a folder's `properties`, without those that are 0.
fn properties(folder: &Path) -> HashMap<String, u64> {
    let text = std::fs::read_to_string(folder.join("properties")).unwrap_or_default();
    let pair = |line: &str| {
        let (key, value) = line.split_once(' ')?;
        Some((key.to_owned(), value.trim().parse().ok().filter(|&value| value > 0)?))
    };
    text.lines().filter_map(pair).collect()
}

fn report(node: &Path) -> Option<Report> {
    let own = properties(node);
    let get = |key: &str| own.get(key).copied();
    let simds = get("simd_count")?;
    let mut caches: Vec<_> =
        numbered(&node.join("caches")).map(|cache| properties(&cache)).collect();
    caches.retain(|cache| cache.get("type").is_some_and(|bits| bits & CACHE_TYPE_DATA != 0));
    let of_cache = |level: u64, key: &str| {
        caches.iter().find(|cache| cache.get("level") == Some(&level))?.get(key).copied()
    };
    let size = |level| of_cache(level, "size").map(|size| size.saturating_mul(KIB));
    Some(Report {
        pci: Pci {
            domain: get("domain").unwrap_or(0) as u32,
            location: get("location_id").unwrap_or(0) as u32,
        },
        target: get("gfx_target_version")
            .map(target_name)
            .or_else(|| target_of_chip(get("device_id")?)),
        l2_size: size(2),
        line: of_cache(2, "cache_line_size"),
        l3_size: size(3),
        compute_units: get("simd_per_cu").map(|each| simds / each),
        dies: get("num_xcc"),
        render_minor: get("drm_render_minor"),
    })
}

/// 90010 is gfx90a.
fn target_name(version: u64) -> String {
    format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100)
}

/// Old kernels give no target. Their Vega20 and MI100 still have to count as GPUs that are present.
fn target_of_chip(pci_device_id: u64) -> Option<String> {
    match pci_device_id {
        0x66a0..=0x66af => Some("gfx906".to_owned()),
        0x7388..=0x7390 => Some("gfx908".to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_read_and_cpus_and_hidden_nodes_left_out() {
        let topology = tempfile::tempdir().unwrap();
        for (folder, text) in [
            ("0", "cpu_cores_count 64\nsimd_count 0\n"),
            ("1", ""),
            (
                "2",
                "simd_count 440\nsimd_per_cu 4\ngfx_target_version 90010\nlocation_id 49920\ndomain 1\ndrm_render_minor 129\nnum_xcc 1\n",
            ),
            ("2/caches/0", "level 1\nsize 16\ncache_line_size 64\ntype 9\n"),
            ("2/caches/1", "level 2\nsize 8192\ncache_line_size 0\ntype 9\nsibling_map 1,0\n"),
            ("2/caches/2", "level 3\nsize 32768\ntype 9\n"),
            ("3", "simd_count 240\ndevice_id 26287\nlocation_id 768\n"),
        ] {
            let folder = topology.path().join("nodes").join(folder);
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join("properties"), text).unwrap();
        }
        let gpus = gpus_under(topology.path());
        let mi210 = Report {
            pci: Pci::parse("0001:c3:00.0").unwrap(),
            target: Some("gfx90a".to_owned()),
            l2_size: Some(8 << 20),
            line: None,
            l3_size: Some(32 << 20),
            compute_units: Some(110),
            dies: Some(1),
            render_minor: Some(129),
        };
        assert_eq!((gpus.len(), &gpus[0]), (2, &mi210));
        assert_eq!(gpus[1].target.as_deref(), Some("gfx906"));
    }

    #[test]
    fn a_machine_without_the_driver_has_no_gpus() {
        assert_eq!(gpus_under(Path::new("/no/such/topology")), []);
    }

    #[test]
    fn versions_become_names() {
        assert_eq!(
            [90006, 90402, 100300, 110001].map(target_name),
            ["gfx906", "gfx942", "gfx1030", "gfx1101"]
        );
    }
}

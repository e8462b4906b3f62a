//! The files under `/sys` and `/dev` by which the runtime and the product find the invented GPUs.
//! The keys are those that Linux's `kfd_topology.c` prints.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::fatal;
use super::settings::{Card, gpu_id, settings};

pub(super) const FIRST_RENDER_MINOR: usize = 128;
const TOPOLOGY: &str = "sys/devices/virtual/kfd/kfd/topology";
const FIRST_SIMD_ID: u64 = 0x8000_1000;

/// Bytes of device memory that a card claims to have.
pub(super) fn memory_size(card: &Card) -> u64 {
    if card.is_integrated { 512 << 20 } else { 16 << 30 }
}

/// Whether the host can reach device memory; code that tries anyway crashes. From MI300 on it always
/// can, and HIP puts kernel arguments there.
fn has_large_bar(card: &Card) -> bool {
    (90400..100_000).contains(&card.version)
}

/// The folder that stands in for `/`. Its name is a hash of its content, so processes that plant
/// the same cards share it, and a killed one leaves nothing of its own behind.
pub(super) fn root() -> &'static Path {
    static ROOT: OnceLock<PathBuf> = OnceLock::new();
    ROOT.get_or_init(|| {
        let files = Files::describing(&settings().cards);
        let mut hasher = DefaultHasher::new();
        // SAFETY: `geteuid` has no preconditions.
        (unsafe { libc::geteuid() }, &files.0).hash(&mut hasher);
        let root = std::env::temp_dir().join(format!("setclash-standin-{:016x}", hasher.finish()));
        // Losing the race to another process is as good as winning it.
        if !root.exists()
            && let Err(error) = files.write(&root)
            && !root.exists()
        {
            fatal(format!("cannot write {}: {error}", root.display()));
        }
        root
    })
}

/// Paths and contents.
#[derive(Default)]
struct Files(Vec<(String, String)>);

impl Files {
    fn describing(cards: &[Card]) -> Self {
        let mut files = Self::default();
        files.add("dev/kfd".into(), "");
        files.add("sys/module/amdgpu/initstate".into(), "live\n");
        files.add(format!("{TOPOLOGY}/generation_id"), "1\n");
        files.add(
            format!("{TOPOLOGY}/system_properties"),
            "platform_oem 0\nplatform_id 0\nplatform_rev 0\n",
        );
        files.add_cpu(cards);
        cards.iter().enumerate().for_each(|(index, card)| files.add_card(index, card));
        files
    }

    fn add(&mut self, path: String, content: &str) {
        self.0.push((path, content.to_owned()));
    }

    fn add_properties(&mut self, node: u64, folder: &str, properties: &[(&str, u64)]) {
        let lines: String =
            properties.iter().map(|(key, value)| format!("{key} {value}\n")).collect();
        self.add(format!("{TOPOLOGY}/nodes/{node}/{folder}properties"), &lines);
    }

    fn add_link(&mut self, number: u64, from: u64, to: u64) {
        const PCI_EXPRESS: u64 = 2;
        let link = [
            ("type", PCI_EXPRESS),
            ("node_from", from),
            ("node_to", to),
            ("weight", 20),
            ("flags", 1),
        ];
        self.add_properties(from, &format!("io_links/{number}/"), &link);
    }

    fn add_memory(&mut self, node: u64, heap_type: u64, size: u64) {
        let bank = [
            ("heap_type", heap_type),
            ("size_in_bytes", size),
            ("flags", 0),
            ("width", 64),
            ("mem_clk_max", 1000),
        ];
        self.add_properties(node, "mem_banks/0/", &bank);
    }

    fn add_cpu(&mut self, cards: &[Card]) {
        const SYSTEM_MEMORY: u64 = 0;
        // HIP 7 takes a link from the CPU for leave to write to the card's memory.
        let reached = Vec::from_iter((1..).zip(cards).filter(|(_, card)| has_large_bar(card)));
        self.add(format!("{TOPOLOGY}/nodes/0/gpu_id"), "0\n");
        self.add(format!("{TOPOLOGY}/nodes/0/name"), "\n");
        self.add_properties(
            0,
            "",
            &[
                ("cpu_cores_count", 1),
                ("simd_count", 0),
                ("mem_banks_count", 1),
                ("caches_count", 0),
                ("io_links_count", reached.len() as u64),
                ("cpu_core_id_base", 0),
                ("gfx_target_version", 0),
                ("location_id", 0),
                ("domain", 0),
                ("max_engine_clk_ccompute", 3000),
            ],
        );
        self.add_memory(0, SYSTEM_MEMORY, 64 << 30);
        (0..).zip(reached).for_each(|(link, (node, _))| self.add_link(link, 0, node));
    }

    fn add_card(&mut self, index: usize, card: &Card) {
        const PUBLIC_FRAME_BUFFER: u64 = 1;
        const PRIVATE_FRAME_BUFFER: u64 = 2;
        const DOORBELL_TYPE_2: u64 = 2 << 12;
        const SRAM_ECC: u64 = 1 << 26;
        let node = index as u64 + 1;
        let minor = FIRST_RENDER_MINOR + index;
        self.add(format!("dev/dri/card{index}"), "");
        self.add(format!("dev/dri/renderD{minor}"), "");
        let busy = if settings().faults.other_job { "85\n" } else { "0\n" };
        self.add(format!("sys/class/drm/renderD{minor}/device/gpu_busy_percent"), busy);
        self.add(format!("{TOPOLOGY}/nodes/{node}/gpu_id"), &format!("{}\n", gpu_id(index)));
        self.add(format!("{TOPOLOGY}/nodes/{node}/name"), "stand-in\n");
        let is_rdna = card.version >= 100_000;
        let simds_per_unit = if is_rdna { 2 } else { 4 };
        let dies = card.target().map_or(1, |target| target.dies.into());
        let units = settings().units() as u64;
        let has_ecc = matches!(card.version, 90006 | 90008 | 90010 | 90400..=90500);
        self.add_properties(
            node,
            "",
            &[
                ("cpu_cores_count", 0),
                ("simd_count", dies * units * simds_per_unit),
                ("mem_banks_count", 1),
                ("caches_count", caches(card).len() as u64),
                ("io_links_count", 1),
                ("cpu_core_id_base", 0),
                ("simd_id_base", FIRST_SIMD_ID),
                ("max_waves_per_simd", 8),
                ("lds_size_in_kb", 64),
                ("wave_front_size", if is_rdna { 32 } else { 64 }),
                ("array_count", dies),
                ("simd_arrays_per_engine", 1),
                ("cu_per_simd_array", units),
                ("simd_per_cu", simds_per_unit),
                ("max_slots_scratch_cu", 32),
                ("gfx_target_version", card.version.into()),
                ("vendor_id", 0x1002),
                ("device_id", pci_device_id(card)),
                ("location_id", (3 + index as u64) << 8),
                ("domain", 0),
                ("drm_render_minor", minor as u64),
                ("num_sdma_engines", 2),
                ("num_sdma_queues_per_engine", 8),
                ("num_cp_queues", 24),
                ("max_engine_clk_fcompute", 1500),
                ("local_mem_size", 0),
                ("fw_version", 470),
                ("capability", DOORBELL_TYPE_2 | if has_ecc { SRAM_ECC } else { 0 }),
                ("sdma_fw_version", 145),
                ("unique_id", 0x57a9_d190_0000_0000 + node),
                ("num_xcc", dies),
            ],
        );
        let heap = if has_large_bar(card) { PUBLIC_FRAME_BUFFER } else { PRIVATE_FRAME_BUFFER };
        self.add_memory(node, heap, memory_size(card));
        self.add_link(0, node, 0);
        self.add_caches(node, card);
    }

    fn add_caches(&mut self, node: u64, card: &Card) {
        for (index, (size, line)) in caches(card).into_iter().enumerate() {
            // Type 9 is a GPU's data cache.
            let properties = format!(
                "processor_id_low {FIRST_SIMD_ID}\nlevel {}\nsize {}\ncache_line_size {line}\n\
                 cache_lines_per_tag 0\nassociation 0\nlatency 0\ntype 9\nsibling_map 1,{}\n",
                index + 1,
                size >> 10,
                index.min(1)
            );
            self.add(format!("{TOPOLOGY}/nodes/{node}/caches/{index}/properties"), &properties);
        }
    }

    /// The folder appears whole or not at all.
    fn write(&self, root: &Path) -> io::Result<()> {
        let draft = tempfile::tempdir()?;
        for (path, content) in &self.0 {
            let path = draft.path().join(path);
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            fs::write(path, content)?;
        }
        fs::create_dir_all(draft.path().join("sys/class/kfd"))?;
        symlink("../../devices/virtual/kfd/kfd", draft.path().join("sys/class/kfd/kfd"))?;
        fs::rename(draft.path(), root)
    }
}

/// The size and line of each level. The driver quotes a table, so it knows nothing of a planted geometry.
fn caches(card: &Card) -> Vec<(u64, u64)> {
    let Some(target) = card.target() else { return vec![(16 << 10, 128), (2 << 20, 128)] };
    let (l1, l2) = (target.near_caches[0], target.l2);
    // Linux gives Vega20 the table of MI100.
    let l2_size = if target.name == "gfx906" { 8 << 20 } else { l2.size };
    // An RX 7900 XT, which has less Infinity Cache than the best card of its target.
    let l3 = (target.name == "gfx1100").then_some((80 << 20, 64));
    [(l1.size, l1.line), (l2_size, l2.line)].into_iter().chain(l3).collect()
}

/// The runtime goes by `gfx_target_version`, so an id that it has never seen does for the rest.
fn pci_device_id(card: &Card) -> u64 {
    match card.target_name.as_str() {
        "gfx900" => 0x6860,
        "gfx906" => 0x66af,
        "gfx908" => 0x738c,
        "gfx90a" => 0x740f,
        "gfx942" => 0x74a1,
        "gfx1030" => 0x73bf,
        _ => 0x7fff,
    }
}

//! From a dispatch packet to a run of the executor.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::settings::settings;
use super::{allocations, blit, fatal, log, timestamp};
use crate::code_object::{self, CodeObject};
use crate::executor::{Gpu, Launch};
use crate::fault::{Result, require};
use crate::kernel::Kernel;
use crate::model::Memory;

/// How HIP's own kernels, which serve `hipMemcpy` and `hipMemset`, are named.
const RUNTIME_PREFIX: &str = "__amd_rocclr_";
const PAGE: u64 = 4096;

/// The fields of `hsa_kernel_dispatch_packet_t` that matter here.
pub(super) struct Packet {
    pub workgroup: [u32; 3],
    /// In work-items.
    pub grid: [u32; 3],
    pub lds_size: u32,
    descriptor: u64,
    arguments: u64,
}

impl Packet {
    pub fn from_words(words: &[u64; 8]) -> Self {
        Self {
            workgroup: [words[0] >> 32, words[0] >> 48, words[1]]
                .map(|size| u32::from(size as u16)),
            grid: [words[1] >> 32, words[2], words[2] >> 32].map(|size| size as u32),
            lds_size: (words[3] >> 32) as u32,
            descriptor: words[4],
            arguments: words[5],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Done,
    Hung,
}

/// A code object in device memory, with the kernels of it that have been dispatched.
struct Loaded {
    object: CodeObject,
    kernels: HashMap<String, Kernel>,
}

#[derive(Default)]
pub(super) struct Dispatcher {
    /// By card.
    gpus: HashMap<usize, Gpu>,
    /// By address.
    code: HashMap<u64, Loaded>,
}

impl Dispatcher {
    pub fn run(&mut self, card: usize, packet: &Packet) -> Progress {
        self.try_run(card, packet).unwrap_or_else(|fault| fatal(fault))
    }

    fn try_run(&mut self, card: usize, packet: &Packet) -> Result<Progress> {
        let mut memory = allocations::address_space(card);
        let Some((base, image)) = code_object_around(&memory, packet.descriptor)? else {
            return blit::run(&mut memory, packet.arguments).map(|()| Progress::Done);
        };
        // Another module may since have been loaded at the same address.
        if self.code.get(&base).is_some_and(|loaded| loaded.object.image() != image) {
            self.code.remove(&base);
        }
        let loaded = self.code.entry(base).or_insert_with(|| Loaded {
            object: CodeObject::from_image(image),
            kernels: HashMap::new(),
        });
        let name = loaded.object.kernel_name_at(packet.descriptor - base)?;
        if name.starts_with(RUNTIME_PREFIX) {
            return Ok(Progress::Done);
        }
        if settings().faults.hang.as_ref().is_some_and(|part| name.contains(part)) {
            return Ok(Progress::Hung);
        }
        let kernel = match loaded.kernels.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let kernel = loaded.object.kernel(new.key())?;
                new.insert(kernel)
            }
        };

        let ([work_items, ..], [workgroup_size, ..]) = (packet.grid, packet.workgroup);
        require!(
            packet.grid[1..] == [1, 1]
                && workgroup_size > 0
                && work_items.is_multiple_of(workgroup_size),
            BadLaunch,
            "the executor runs whole workgroups in one dimension, not a grid of {:?} in groups of {:?}",
            packet.grid,
            packet.workgroup
        );
        let declared_lds = kernel.descriptor.lds_size;
        require!(
            packet.lds_size >= declared_lds,
            BadLaunch,
            "the packet grants {} of {declared_lds} bytes of LDS",
            packet.lds_size
        );
        let arguments = match kernel.metadata.kernarg_size {
            0 => Vec::new(),
            size => memory.read(packet.arguments, size.into())?,
        };
        let launch = Launch {
            arguments: &arguments,
            workgroups: work_items / workgroup_size,
            workgroup_size,
            dynamic_lds: packet.lds_size - declared_lds,
        };

        let gpu = self.gpus.entry(card).or_insert_with(|| plant_gpu(card, kernel));
        gpu.memory = memory;
        if settings().caches.flushed {
            gpu.flush_l2();
        }
        let start = timestamp();
        let report = gpu.run(kernel, launch)?;
        log::record(card, kernel, packet, start, &report);
        Ok(Progress::Done)
    }
}

fn plant_gpu(card: usize, kernel: &Kernel) -> Gpu {
    let settings = settings();
    // Under HSA_OVERRIDE_GFX_VERSION a card of an unknown target runs a known target's code.
    let target = settings.cards[card].target().unwrap_or(kernel.target);
    let caches = settings.caches.apply_to(target, settings.units());
    let mut gpu = Gpu::new(target, caches.unwrap_or_else(|reason| fatal(reason)));
    gpu.latency = settings.latency;
    gpu.operators.clone_from(&settings.operators);
    gpu.clock_is_frozen = settings.faults.frozen_clock;
    gpu.recorded.clone_from(&settings.recorded);
    gpu.dealing.units = settings.units();
    gpu.dealing.is_uneven = settings.faults.uneven_dealing;
    gpu.dealing.is_fickle = settings.faults.fickle_dealing;
    gpu.dealing.loses_a_unit = settings.faults.lost_unit;
    gpu.corrupts_loads = settings.faults.corrupt_loads;
    gpu.runs_one_at_a_time = settings.faults.one_at_a_time;
    gpu.returns_loads_in_order = settings.faults.in_order;
    gpu
}

/// The address and the bytes of the code object that holds a descriptor. The loader copies the ELF
/// header along with the rest, so it starts one of the pages before.
fn code_object_around(memory: &Memory, descriptor: u64) -> Result<Option<(u64, Vec<u8>)>> {
    let region = memory.region(descriptor, 64)?;
    let mut pages = (region.base.div_ceil(PAGE)..=descriptor / PAGE).rev().map(|page| page * PAGE);
    let Some(base) = pages.find(|&page| region.read_word(page).to_le_bytes() == code_object::MAGIC)
    else {
        return Ok(None);
    };
    let size = code_object::image_size(&memory.read(base, PAGE)?)?;
    (descriptor < base + size).then(|| Ok((base, memory.read(base, size)?))).transpose()
}

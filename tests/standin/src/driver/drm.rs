//! The calls into `libdrm_amdgpu` that the runtime makes as it starts.

use std::ffi::{c_char, c_int};
use std::sync::Mutex;

use super::settings::settings;
use super::{allocations, lock};

/// What an `amdgpu_device_handle` points to.
struct Device {
    descriptor: c_int,
    card: usize,
}

/// The start of `struct amdgpu_gpu_info`, and room for the rest.
#[repr(C)]
struct GpuInfo {
    chip: [u32; 3],
    family_id: u32,
    ids_flags: u64,
    before_counter: [u32; 12],
    counter_kilohertz: u32,
    rest: [u32; 81],
}

/// Which card each open render node belongs to, the latest last.
static RENDER_NODES: Mutex<Vec<(c_int, usize)>> = Mutex::new(Vec::new());

pub(super) fn note_render_node(descriptor: c_int, card: usize) {
    let mut nodes = lock(&RENDER_NODES);
    nodes.retain(|&(known, _)| known != descriptor);
    nodes.push((descriptor, card));
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_initialize(
    descriptor: c_int,
    major: &mut u32,
    minor: &mut u32,
    device: &mut *mut Device,
) -> c_int {
    let Some(&(_, card)) = lock(&RENDER_NODES).iter().find(|&&(known, _)| known == descriptor)
    else {
        return -libc::ENODEV;
    };
    (*major, *minor) = (3, 49);
    *device =
        Box::into_raw(Box::new(Device { descriptor: allocations::open_backing_file(), card }));
    0
}

/// The descriptor stays open, as the runtime may have kept it.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_deinitialize(_device: Box<Device>) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(device: &Device) -> c_int {
    device.descriptor
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: &Device) -> *const c_char {
    c"Stand-in for tests (not a GPU)".as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_query_gpu_info(
    device: &Device,
    info: &mut std::mem::MaybeUninit<GpuInfo>,
) -> c_int {
    const FAMILY_VEGA: u32 = 141;
    const FAMILY_NAVI: u32 = 143;
    const FLAG_FUSION: u64 = 1;
    let card = &settings().cards[device.card];
    info.write(GpuInfo {
        chip: [0; 3],
        family_id: if card.version < 100_000 { FAMILY_VEGA } else { FAMILY_NAVI },
        ids_flags: if card.is_integrated { FLAG_FUSION } else { 0 },
        before_counter: [0; 12],
        counter_kilohertz: 25_000,
        rest: [0; 81],
    });
    0
}

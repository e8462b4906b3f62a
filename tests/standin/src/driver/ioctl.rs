//! The calls on `/dev/kfd`. Numbers and layouts are those of Linux's `kfd_ioctl.h`.

use std::ffi::{c_int, c_ulong, c_void};
use std::sync::atomic::AtomicPtr;
use std::time::Duration;

use super::files::{fail_with, next_definition};
use super::settings::{gpu_id, settings};
use super::{Outcome, allocations, events, queues, timestamp};

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const RESET_EVENT: u8 = 0x0b;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING_VA: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_PROCESS_APERTURES_NEW: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOC_MEMORY_OF_GPU: u8 = 0x16;
const FREE_MEMORY_OF_GPU: u8 = 0x17;
const MAP_MEMORY_TO_GPU: u8 = 0x18;
const UNMAP_MEMORY_FROM_GPU: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;

#[repr(C)]
struct CreateQueue {
    ring: u64,
    write_index: u64,
    read_index: u64,
    doorbell_offset: u64,
    ring_size: u32,
    gpu_id: u32,
    kind: u32,
    percentage_and_priority: [u32; 2],
    queue_id: u32,
}

#[repr(C)]
struct CreateEvent {
    page_offset: u64,
    trigger_data: u32,
    kind: u32,
    auto_reset: u32,
    node_id: u32,
    event_id: u32,
    slot_index: u32,
}

#[repr(C)]
struct WaitEvents {
    events: *const EventData,
    count: u32,
    wait_for_all: u32,
    timeout_milliseconds: u32,
    timed_out: u32,
}

#[repr(C)]
struct EventData {
    exception: [u64; 5],
    event_id: u32,
}

#[repr(C)]
struct GetApertures {
    apertures: *mut Apertures,
    count: u32,
}

/// Each range is its first and its last address.
#[repr(C)]
struct Apertures {
    lds: [u64; 2],
    scratch: [u64; 2],
    memory: [u64; 2],
    gpu_id: u32,
}

#[repr(C)]
struct Allocate {
    address: u64,
    size: u64,
    handle: u64,
    /// Brings a user pointer in, and the offset for `mmap` out.
    offset: u64,
    gpu_id: u32,
    flags: u32,
}

#[repr(C)]
struct MapMemory {
    handle: u64,
    gpu_ids: *const u32,
    count: u32,
    done: u32,
}

#[repr(C)]
struct AvailableMemory {
    available: u64,
    gpu_id: u32,
}

/// Variadic in C, like `open`.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, family, ..] = request.to_le_bytes();
    if family == b'K' && allocations::is_backing_file(descriptor) {
        // SAFETY: the caller owes the driver the argument that belongs to the request.
        return unsafe { answer(number, argument) }.map_or_else(fail_with, |()| 0);
    }
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    let next = next_definition(&NEXT, "ioctl\0");
    // SAFETY: the hidden definition has this signature, and gets the caller's arguments.
    unsafe {
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int>(next)(
            descriptor, request, argument,
        )
    }
}

/// # Safety
/// `argument` must point to the structure of request `number`, and the pointers in it must be valid.
unsafe fn answer(number: u8, argument: *mut c_void) -> Outcome {
    // SAFETY: the caller's promise. Each arm casts to the structure of its request, or to its start.
    unsafe {
        match number {
            // Linux 6.1's version.
            GET_VERSION => *argument.cast() = [1_u32, 11],
            // The GPU's, the CPU's and the system's clock, then the frequency.
            GET_CLOCK_COUNTERS => {
                *argument.cast() = [timestamp(), timestamp(), timestamp(), 1_000_000_000]
            }
            GET_PROCESS_APERTURES_NEW => get_apertures(&mut *argument.cast()),
            SET_XNACK_MODE => refuse_xnack(&mut *argument.cast())?,
            CREATE_QUEUE => create_queue(&mut *argument.cast())?,
            DESTROY_QUEUE => queues::destroy(*argument.cast())?,
            CREATE_EVENT => create_event(&mut *argument.cast())?,
            DESTROY_EVENT => events::destroy(*argument.cast()),
            SET_EVENT | RESET_EVENT => events::set(*argument.cast(), number == SET_EVENT),
            WAIT_EVENTS => wait_events(&mut *argument.cast()),
            ALLOC_MEMORY_OF_GPU => allocate(&mut *argument.cast())?,
            FREE_MEMORY_OF_GPU => allocations::free(*argument.cast())?,
            MAP_MEMORY_TO_GPU | UNMAP_MEMORY_FROM_GPU => {
                map_memory(&mut *argument.cast(), number == MAP_MEMORY_TO_GPU)?
            }
            AVAILABLE_MEMORY => available_memory(&mut *argument.cast())?,
            // These configure hardware that the model does not have.
            ACQUIRE_VM
            | SET_MEMORY_POLICY
            | SET_SCRATCH_BACKING_VA
            | SET_TRAP_HANDLER
            | GET_TILE_CONFIG
            | UPDATE_QUEUE
            | SET_CU_MASK => {}
            _ => return Err(libc::EINVAL),
        }
    }
    Ok(())
}

fn card_of(id: u32) -> Result<usize, c_int> {
    (0..settings().cards.len()).find(|&card| gpu_id(card) == id).ok_or(libc::EINVAL)
}

/// A negative mode asks for the present one.
fn refuse_xnack(mode: &mut i32) -> Outcome {
    if *mode > 0 {
        return Err(libc::EPERM);
    }
    *mode = 0;
    Ok(())
}

fn available_memory(request: &mut AvailableMemory) -> Outcome {
    request.available = allocations::available(card_of(request.gpu_id)?);
    Ok(())
}

fn create_event(request: &mut CreateEvent) -> Outcome {
    let id = events::create(request.auto_reset != 0).ok_or(libc::ENOMEM)?;
    (request.event_id, request.slot_index, request.trigger_data) = (id, id, id);
    // Without a page the runtime gives its signals no mailbox, and nothing would wake it.
    request.page_offset = allocations::EVENT_PAGE_OFFSET;
    Ok(())
}

unsafe fn get_apertures(request: &mut GetApertures) {
    let cards = settings().cards.len();
    for card in 0..cards.min(request.count as usize) {
        let window = |start: u64| [start, start + u64::from(u32::MAX)];
        let apertures = Apertures {
            lds: window(1 << 48),
            scratch: window(2 << 48),
            memory: [1 << 24, (1 << 47) - 1],
            gpu_id: gpu_id(card),
        };
        // SAFETY: the caller has room for `count` entries.
        unsafe { request.apertures.add(card).write(apertures) };
    }
    // A count of zero asks how many there are.
    request.count = if request.count == 0 { cards as u32 } else { request.count.min(cards as u32) };
}

unsafe fn create_queue(request: &mut CreateQueue) -> Outcome {
    const COMPUTE_AQL: u32 = 2;
    // Refused a DMA queue, the runtime copies with a kernel.
    if request.kind != COMPUTE_AQL {
        return Err(libc::ENOMEM);
    }
    let ring = queues::Ring {
        packets: request.ring,
        capacity: u64::from(request.ring_size) / 64,
        write_index: request.write_index,
        read_index: request.read_index,
    };
    // SAFETY: the runtime keeps the ring and its indices until it destroys the queue.
    request.queue_id = unsafe { queues::create(card_of(request.gpu_id)?, ring) };
    request.doorbell_offset = allocations::DOORBELLS_OFFSET + 8 * u64::from(request.queue_id);
    Ok(())
}

unsafe fn wait_events(request: &mut WaitEvents) {
    // SAFETY: the caller passes `count` entries.
    let ids: Vec<_> = (0..request.count as usize)
        .map(|index| unsafe { (*request.events.add(index)).event_id })
        .collect();
    let timeout = Duration::from_millis(request.timeout_milliseconds.into());
    request.timed_out = (!events::wait(&ids, request.wait_for_all != 0, timeout)).into();
}

unsafe fn allocate(request: &mut Allocate) -> Outcome {
    let card = card_of(request.gpu_id)?;
    // SAFETY: the runtime frees a user pointer's allocation before it unmaps the pages.
    let offset = unsafe {
        allocations::allocate(card, request.address, request.size, request.flags, request.offset)
    }?;
    (request.handle, request.offset) = (offset, offset);
    Ok(())
}

unsafe fn map_memory(request: &mut MapMemory, is_mapped: bool) -> Outcome {
    while request.done < request.count {
        // SAFETY: the caller passes `count` ids.
        let id = unsafe { *request.gpu_ids.add(request.done as usize) };
        allocations::set_mapped(request.handle, card_of(id)?, is_mapped)?;
        request.done += 1;
    }
    Ok(())
}

//! The driver's memory. One sparse file backs all of it: every device file is a descriptor of that
//! file, so the runtime's own `mmap` calls work as they are.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, OnceLock};

use super::settings::settings;
use super::{Outcome, fatal, lock, topology};
use crate::model::{Mapping, Memory, MemoryKind, Region};

const FILE_SIZE: u64 = 1 << 46;
pub(super) const EVENT_PAGE_OFFSET: u64 = 1 << 20;
/// Doorbells are written and never read. HIP 5.2 takes the low 32 bits as a place within the page.
pub(super) const DOORBELLS_OFFSET: u64 = 1 << 32;
const FIRST_ALLOCATION_OFFSET: u64 = 1 << 33;
/// Device memory comes in blocks of this size, within which virtual and physical addresses agree.
const BLOCK: u64 = 2 << 20;

const FLAG_VRAM: u32 = 1 << 0;
const FLAG_USERPTR: u32 = 1 << 2;
const FLAG_UNCACHED: u32 = 1 << 25;
const FLAG_COHERENT: u32 = 1 << 26;

static BACKING_FILE: OnceLock<File> = OnceLock::new();

fn backing_file() -> &'static File {
    BACKING_FILE.get_or_init(|| {
        // SAFETY: the name is a C string.
        let descriptor =
            unsafe { libc::memfd_create(c"setclash-standin".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            fatal(format!("cannot create the memory file: {}", std::io::Error::last_os_error()));
        }
        // SAFETY: the descriptor is open, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(FILE_SIZE)
            .unwrap_or_else(|error| fatal(format!("cannot size the memory file: {error}")));
        file
    })
}

/// A new descriptor, or -1 with `errno` set.
pub(super) fn open_backing_file() -> c_int {
    backing_file().try_clone().map_or(-1, IntoRawFd::into_raw_fd)
}

pub(super) fn is_backing_file(descriptor: c_int) -> bool {
    let Some(ours) = BACKING_FILE.get().and_then(|file| file.metadata().ok()) else { return false };
    let mut status = std::mem::MaybeUninit::uninit();
    // SAFETY: `status` has room for the answer, and is read only if `fstat` gave one.
    let status = unsafe {
        (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init())
    };
    status.is_some_and(|status| (status.st_dev, status.st_ino) == (ours.dev(), ours.ino()))
}

struct Allocation {
    region: Region,
    /// The card whose memory it takes up, if any.
    owner: Option<usize>,
    /// The cards that may touch it.
    mapped_to: Vec<usize>,
}

/// An allocation's handle, its offset in the file and its physical address are the same number.
struct Allocations {
    by_offset: BTreeMap<u64, Allocation>,
    next_offset: u64,
}

static ALLOCATIONS: Mutex<Allocations> =
    Mutex::new(Allocations { by_offset: BTreeMap::new(), next_offset: FIRST_ALLOCATION_OFFSET });

impl Allocations {
    fn available(&self, card: usize) -> u64 {
        let total =
            settings().memory_limit.unwrap_or(topology::memory_size(&settings().cards[card]));
        let owned = self.by_offset.values().filter(|allocation| allocation.owner == Some(card));
        total - owned.map(|allocation| allocation.region.size()).sum::<u64>()
    }
}

/// Bytes of device memory that a card has left.
pub(super) fn available(card: usize) -> u64 {
    lock(&ALLOCATIONS).available(card)
}

/// Returns the allocation's offset.
///
/// # Safety
/// If `flags` ask for a user pointer, `size` bytes at `user_pointer` must stay mapped until freed.
pub(super) unsafe fn allocate(
    card: usize,
    address: u64,
    size: u64,
    flags: u32,
    user_pointer: u64,
) -> Result<u64, c_int> {
    let mut allocations = lock(&ALLOCATIONS);
    let owner = (flags & FLAG_VRAM != 0).then_some(card);
    let offset = allocations.next_offset;
    if size > FILE_SIZE - offset || owner.is_some_and(|card| size > allocations.available(card)) {
        return Err(libc::ENOMEM);
    }
    let mapping = if flags & FLAG_USERPTR != 0 {
        // SAFETY: the caller's promise.
        unsafe { Mapping::borrowed(user_pointer, size) }
    } else {
        Mapping::new(size, backing_file().as_raw_fd(), offset).map_err(|_| libc::ENOMEM)?
    };
    // As on gfx906, only coarse-grained device memory is cached.
    let is_cached = owner.is_some()
        && flags & (FLAG_UNCACHED | FLAG_COHERENT) == 0
        && !settings().caches.uncached;
    let kind = if is_cached { MemoryKind::Cached } else { MemoryKind::Uncached };
    let region = Region { base: address, physical_base: offset, kind, mapping: Arc::new(mapping) };
    allocations.by_offset.insert(offset, Allocation { region, owner, mapped_to: Vec::new() });
    allocations.next_offset += size.next_multiple_of(BLOCK);
    Ok(offset)
}

pub(super) fn free(offset: u64) -> Outcome {
    let allocation = lock(&ALLOCATIONS).by_offset.remove(&offset).ok_or(libc::EINVAL)?;
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: this gives back pages of our own file, whose range is never handed out again.
    unsafe {
        libc::fallocate(
            backing_file().as_raw_fd(),
            mode,
            offset as i64,
            allocation.region.size() as i64,
        )
    };
    Ok(())
}

/// Lets a card touch an allocation, or no longer.
pub(super) fn set_mapped(offset: u64, card: usize, is_mapped: bool) -> Outcome {
    let mut allocations = lock(&ALLOCATIONS);
    let cards = &mut allocations.by_offset.get_mut(&offset).ok_or(libc::EINVAL)?.mapped_to;
    cards.retain(|&other| other != card);
    cards.extend(is_mapped.then_some(card));
    Ok(())
}

/// What a card may touch at this moment.
pub(super) fn address_space(card: usize) -> Memory {
    let allocations = lock(&ALLOCATIONS);
    let mapped =
        allocations.by_offset.values().filter(|allocation| allocation.mapped_to.contains(&card));
    Memory::of(mapped.map(|allocation| allocation.region.clone()).collect())
}

//! The allocations that a kernel may touch.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;

use crate::fault::{Fault, Result, Rule};

/// Whether an allocation goes through the caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// As from `hipMalloc`.
    Cached,
    /// As from `hipHostMalloc`: every access goes to memory.
    Uncached,
}

/// Pages of this process that hold an allocation's bytes.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: usize,
    size: usize,
    owned: bool,
}

impl Mapping {
    /// Maps part of a file, or anonymous memory for descriptor -1. Untouched pages cost nothing.
    pub fn new(size: u64, descriptor: c_int, offset: u64) -> io::Result<Self> {
        let sharing =
            if descriptor < 0 { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS } else { libc::MAP_SHARED };
        let (size, access) = (size as usize, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the kernel chooses the address, so no existing mapping is affected.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                size,
                access,
                sharing | libc::MAP_NORESERVE,
                descriptor,
                offset as i64,
            )
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { start: start as usize, size, owned: true })
    }

    /// # Safety
    /// The bytes must stay mapped for as long as kernels may touch them.
    pub unsafe fn borrowed(start: u64, size: u64) -> Self {
        Self { start: start as usize, size: size as usize, owned: false }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: `new` made this mapping, and the last region that used it is gone.
            unsafe { libc::munmap(self.start as *mut _, self.size) };
        }
    }
}

/// One allocation, as the GPU sees it.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub base: u64,
    /// The address by which the caches know its first byte.
    pub physical_base: u64,
    pub kind: MemoryKind,
    pub mapping: Arc<Mapping>,
}

impl Region {
    pub fn size(&self) -> u64 {
        self.mapping.size as u64
    }

    pub fn holds(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.base);
        offset < self.size() && size <= self.size() - offset
    }

    pub fn physical(&self, address: u64) -> u64 {
        self.physical_base + (address - self.base)
    }

    fn pointer(&self, address: u64, size: usize) -> *mut u8 {
        assert!(self.holds(address, size as u64));
        (self.mapping.start + (address - self.base) as usize) as *mut u8
    }

    pub fn read_word(&self, address: u64) -> u32 {
        // SAFETY: `pointer` checks that the four bytes lie in the mapping.
        unsafe { self.pointer(address, 4).cast::<u32>().read_unaligned() }
    }

    pub fn read_narrow(&self, address: u64, bytes: u64) -> u32 {
        // SAFETY: `pointer` checks that the byte lies in the mapping.
        let byte = |nth: u64| unsafe { self.pointer(address + nth, 1).read() };
        (0..bytes).rev().fold(0, |value, nth| value << 8 | u32::from(byte(nth)))
    }

    pub fn write_narrow(&self, address: u64, bytes: u64, value: u32) {
        for (nth, byte) in (0..bytes).zip(value.to_le_bytes()) {
            // SAFETY: `pointer` checks that the byte lies in the mapping, into which no reference points.
            unsafe { self.pointer(address + nth, 1).write(byte) }
        }
    }

    pub fn write_word(&self, address: u64, value: u32) {
        // SAFETY: as above, and no Rust reference ever points into a mapping.
        unsafe { self.pointer(address, 4).cast::<u32>().write_unaligned(value) }
    }
}

/// A GPU's address space.
#[derive(Debug, Default)]
pub struct Memory {
    regions: Vec<Region>,
}

impl Memory {
    pub(crate) fn of(regions: Vec<Region>) -> Self {
        Self { regions }
    }

    /// Adds a zeroed allocation and returns its address. Only the pages touched take up room.
    ///
    /// It starts 2 MiB below a multiple of 4 GiB, so that address arithmetic must carry, and far
    /// from the others, so that an overrun is a stray address.
    pub fn allocate(&mut self, size: u64, kind: MemoryKind) -> io::Result<u64> {
        let free = self.regions.last().map_or(0x7000 << 32, |last| last.base + last.size());
        let base = (free + (1 << 36)).next_multiple_of(1 << 32) - (2 << 20);
        let mapping = Arc::new(Mapping::new(size, -1, 0)?);
        self.regions.push(Region { base, physical_base: base, kind, mapping });
        Ok(base)
    }

    pub(crate) fn region(&self, address: u64, size: u64) -> Result<&Region> {
        let region = self.regions.iter().find(|region| region.holds(address, size));
        region.ok_or_else(|| {
            Fault::new(
                Rule::StrayAddress,
                format!("no allocation holds {size} bytes at {address:#x}"),
            )
        })
    }

    /// Copies bytes out, past the caches.
    pub fn read(&self, address: u64, size: u64) -> Result<Vec<u8>> {
        let source = self.region(address, size)?.pointer(address, size as usize);
        let mut bytes = vec![0; size as usize];
        // SAFETY: `pointer` checked the source's bounds, and the vector is new and as long.
        unsafe { source.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(bytes)
    }

    /// Copies bytes in, past the caches.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let destination = self.region(address, bytes.len() as u64)?.pointer(address, bytes.len());
        // SAFETY: `pointer` checked the destination's bounds, and no slice points into a mapping.
        unsafe { destination.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}

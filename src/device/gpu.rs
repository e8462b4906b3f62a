//! What HIP and CUDA have in common: buffers, the launch, the time limit and the checksum.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Device;
use crate::cache::{PAGE, Target};
use crate::error::{Error, Result};
use crate::kernel::abi::{self, Arguments};
use crate::kernel::{Kernel, Role, Variant};
use crate::pattern::{Program, TABLE_WORDS};
use crate::record::{Description, Memory};
use crate::units::{self, Bytes};

const TIME_LIMIT_VARIABLE: &str = "SETCLASH_KERNEL_TIMEOUT";
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(30);
/// A kernel that has run this long will not notice a sleep between polls.
const SPIN_TIME: Duration = Duration::from_millis(5);
const OUT_WORDS: usize = abi::OUT_HEADER_WORDS + TABLE_WORDS;

static KERNEL_STUCK: AtomicBool = AtomicBool::new(false);

/// The way to end with `status`. If a kernel was left running, the process ends here and now, as
/// the runtime's exit handlers would wait for it for ever.
pub fn exit_code(status: u8) -> std::process::ExitCode {
    if KERNEL_STUCK.load(Ordering::Relaxed) {
        signal_hook::low_level::exit(status.into());
    }
    status.into()
}

/// Pinned, coherent host memory that the GPU reads and writes in place, so no copy kernel runs.
pub struct Mapped {
    pub host: NonNull<u32>,
    pub device: u64,
}

/// The few calls that differ between the vendors' runtimes. Each error says what failed and what to do.
///
/// # Safety
///
/// `map_host` must return memory of the size asked for, valid until it is given to `unmap_host`.
/// Once `idle` has returned true, no kernel may touch that memory until the next `launch`.
pub unsafe trait Runtime {
    /// The device address of `bytes` new bytes, or `None` if memory is short.
    fn allocate(&mut self, bytes: u64, memory: Memory) -> Result<Option<u64>>;

    /// # Safety
    ///
    /// `address` came from `allocate` with this `memory`, and is not used again.
    unsafe fn free(&mut self, address: u64, memory: Memory);

    fn map_host(&mut self, bytes: usize) -> Result<Mapped>;

    /// # Safety
    ///
    /// `mapped` came from `map_host`, and is not used again.
    unsafe fn unmap_host(&mut self, mapped: &Mapped);

    /// Starts a kernel, loading it on first use, and does not wait for it.
    ///
    /// # Safety
    ///
    /// The arguments must keep the kernel inside live allocations until it ends.
    unsafe fn launch(
        &mut self,
        kernel: Kernel,
        variant: Variant,
        role: Role,
        arguments: Arguments,
    ) -> Result<()>;

    /// Whether every launched kernel has ended.
    fn idle(&mut self) -> Result<bool>;
}

struct Buffer {
    allocation: u64,
    memory: Memory,
    bytes: u64,
}

impl Buffer {
    fn start(&self) -> u64 {
        self.allocation.next_multiple_of(PAGE)
    }
}

pub struct Gpu<R: Runtime> {
    runtime: R,
    description: Description,
    target: &'static Target,
    /// The table, then `out`.
    exchange: Mapped,
    buffer: Option<Buffer>,
    time_limit: Duration,
    /// A launched kernel has not been seen to end, so its memory can be neither touched nor freed.
    busy: bool,
}

impl<R: Runtime> Gpu<R> {
    pub fn new(mut runtime: R, description: Description, target: &'static Target) -> Result<Self> {
        let time_limit = units::time_limit(TIME_LIMIT_VARIABLE)?.unwrap_or(DEFAULT_TIME_LIMIT);
        let exchange = runtime.map_host(4 * (TABLE_WORDS + OUT_WORDS))?;
        Ok(Self { runtime, description, target, exchange, buffer: None, time_limit, busy: false })
    }

    fn exchange(&mut self) -> Result<(&mut [u32], &mut [u32])> {
        if self.busy {
            return Err(Error::device(
                "an earlier kernel failed or never ended; start setclash again",
            ));
        }
        // SAFETY: `map_host` gave this many words, no kernel is running, and `&mut self` excludes other borrows.
        let words = unsafe {
            std::slice::from_raw_parts_mut(self.exchange.host.as_ptr(), TABLE_WORDS + OUT_WORDS)
        };
        Ok(words.split_at_mut(TABLE_WORDS))
    }

    /// Runs a kernel to its end.
    ///
    /// # Safety
    ///
    /// `values` and the table must keep the kernel inside the buffer that starts at `buffer`.
    unsafe fn dispatch(
        &mut self,
        kernel: Kernel,
        variant: Variant,
        role: Role,
        buffer: u64,
        values: [u32; 4],
    ) -> Result<()> {
        let table = self.exchange.device;
        let arguments = Arguments {
            buffer,
            table,
            out: table + 4 * TABLE_WORDS as u64,
            values,
            workgroups: kernel.workgroups(),
        };
        // SAFETY: the caller vouches for the buffer, and `busy` keeps all memory alive until the kernel ends.
        unsafe { self.runtime.launch(kernel, variant, role, arguments)? };
        self.busy = true;
        let start = Instant::now();
        while !self.runtime.idle()? {
            if start.elapsed() > self.time_limit {
                KERNEL_STUCK.store(true, Ordering::Relaxed);
                return Err(Error::device(format!(
                    "the kernel {} did not end within {:?}, so it has hung or another job holds the GPU; check `dmesg` for a GPU reset, or raise {TIME_LIMIT_VARIABLE} (seconds)",
                    kernel.symbol(variant, role),
                    self.time_limit
                )));
            } else if start.elapsed() > SPIN_TIME {
                std::thread::sleep(Duration::from_micros(200));
            } else {
                std::thread::yield_now();
            }
        }
        self.busy = false;
        Ok(())
    }

    fn release_buffer(&mut self) {
        if let Some(buffer) = self.buffer.take().filter(|_| !self.busy) {
            // SAFETY: it came from `allocate`, no kernel is running, and `take` forgot it.
            unsafe { self.runtime.free(buffer.allocation, buffer.memory) };
        }
    }
}

impl<R: Runtime> Device for Gpu<R> {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn allocate(&mut self, wanted: u64, needed: u64, memory: Memory) -> Result<u64> {
        self.release_buffer();
        self.exchange()?;
        let mut bytes = wanted.max(needed);
        // The extra page lets the buffer start on a page boundary.
        let allocation = loop {
            match self.runtime.allocate(bytes + PAGE, memory)? {
                Some(allocation) => break allocation,
                None if bytes > needed => bytes = (bytes / 2 / PAGE * PAGE).max(needed),
                None => {
                    return Err(Error::device(format!(
                        "{} is out of memory: it cannot give {} of {memory} memory; end other jobs on it, or ask for fewer lines or smaller strides",
                        self.description.id,
                        Bytes(bytes)
                    )));
                }
            }
        };
        let start = self.buffer.insert(Buffer { allocation, memory, bytes }).start();
        // SAFETY: the values cover `bytes`, which lie inside the allocation from `start` on.
        unsafe {
            self.dispatch(
                Kernel::Fill,
                Variant::PLAIN,
                Role::Timed,
                start,
                abi::fill_values(bytes),
            )?
        };
        Ok(bytes)
    }

    fn run(&mut self, program: &Program, variant: Variant, role: Role) -> Result<Vec<f64>> {
        let buffer = self.buffer.as_ref().filter(|buffer| program.fits(buffer.bytes));
        let start = buffer.ok_or_else(super::program_does_not_fit)?.start();
        let (words, values) = abi::encode(program, self.target)?;
        let (kernel, expected) = (Kernel::of(program), program.checksum());
        let (table, out) = self.exchange()?;
        table[..words.len()].copy_from_slice(&words);
        // A kernel that silently does nothing must not pass on the last one's result.
        out[0] = !expected;
        // SAFETY: `fits` and `encode` have checked every offset and the table's length.
        unsafe { self.dispatch(kernel, variant, role, start, values)? };
        let (checksum, times) = abi::decode(program, &words, self.exchange()?.1);
        if checksum != expected {
            return Err(Error::device(format!(
                "the kernel {} returned the checksum {checksum:#010x} where {expected:#010x} was due, so it did not load what was asked and its timings are void; check the card's memory and HSA_OVERRIDE_GFX_VERSION, and report it with `setclash doctor --bundle FILE`",
                kernel.symbol(variant, role)
            )));
        }
        Ok(times)
    }
}

impl<R: Runtime> Drop for Gpu<R> {
    fn drop(&mut self) {
        self.release_buffer();
        if !self.busy {
            // SAFETY: it came from `map_host`, no kernel is running, and this is its last use.
            unsafe { self.runtime.unmap_host(&self.exchange) };
        }
    }
}

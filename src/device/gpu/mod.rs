//! What HIP and CUDA have in common: buffers, the launch, the time limit and the checksum.

mod pinning;
mod runtime;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Device, Position, Units};
use crate::cache::{PAGE, Target};
use crate::error::{Error, Result};
use crate::kernel::abi::{self, Arguments, Launch, Pin};
use crate::kernel::{Kernel, Role, Variant};
use crate::pattern::{Program, TABLE_WORDS};
use crate::record::{Description, Memory};
use crate::units::{self, Bytes};
pub use runtime::{Entry, Mapped, Runtime};

const TIME_LIMIT_VARIABLE: &str = "SETCLASH_KERNEL_TIMEOUT";
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(30);
/// A kernel that has run this long will not notice a sleep between polls.
const SPIN_TIME: Duration = Duration::from_millis(5);
/// The host's clock times a stream, so a sleep would count as its time.
const STREAM_SPIN_TIME: Duration = Duration::from_millis(200);
/// Longer than any driver remembers how busy its GPU was: NVIDIA's looks back up to a second.
const DRIVER_MEMORY: Duration = Duration::from_millis(1500);

static KERNEL_STUCK: AtomicBool = AtomicBool::new(false);

/// The way to end with `status`. If a kernel was left running, the process ends here and now, as
/// the runtime's exit handlers would wait for it for ever.
pub fn exit_code(status: u8) -> std::process::ExitCode {
    if KERNEL_STUCK.load(Ordering::Relaxed) {
        signal_hook::low_level::exit(status.into());
    }
    status.into()
}

/// The version of the runtime, after that of the kernel `module` if it has one of its own.
pub fn driver_version(module: &str, runtime: &str) -> String {
    match std::fs::read_to_string(format!("/sys/module/{module}/version")) {
        Ok(version) => format!("{module} {}, {runtime}", version.trim()),
        Err(_) => runtime.to_owned(),
    }
}

struct Buffer {
    allocation: u64,
    memory: Memory,
    bytes: u64,
    has_every_word: bool,
}

impl Buffer {
    fn start(&self) -> u64 {
        (self.allocation + abi::CLAIM_BYTES).next_multiple_of(PAGE)
    }
}

pub struct Gpu<R: Runtime> {
    runtime: R,
    description: Description,
    target: &'static Target,
    /// Spares a launch the writing of its kernel's text.
    functions: HashMap<Entry, R::Function>,
    /// The table, then `out`.
    exchange: Mapped,
    /// Words that the table has room for, and `out` after its header.
    table_words: usize,
    buffer: Option<Buffer>,
    /// The address of a stream's table in device memory, and the words that it holds. Every wave
    /// reads it, and the card does not cache host memory.
    stream_table: Option<(u64, Vec<u32>)>,
    pin: Option<Pin>,
    /// Every compute unit that kernels reach.
    units: Vec<Pin>,
    /// Pinned launches so far, and those that the last dispatch took.
    all_launches: u32,
    last_launches: usize,
    busy_time: Duration,
    last_end: Instant,
    time_limit: Duration,
    /// A launched kernel has not been seen to end, so its memory can be neither touched nor freed.
    busy: bool,
}

fn exchange_words(table_words: usize) -> usize {
    2 * table_words + abi::OUT_HEADER_WORDS
}

impl<R: Runtime> Gpu<R> {
    pub fn new(mut runtime: R, description: Description, target: &'static Target) -> Result<Self> {
        let time_limit = units::time_limit(TIME_LIMIT_VARIABLE)?.unwrap_or(DEFAULT_TIME_LIMIT);
        let exchange = runtime.map_host(4 * exchange_words(TABLE_WORDS))?;
        Ok(Self {
            runtime,
            description,
            target,
            functions: HashMap::new(),
            exchange,
            table_words: TABLE_WORDS,
            buffer: None,
            stream_table: None,
            pin: None,
            units: Vec::new(),
            all_launches: 0,
            last_launches: 1,
            busy_time: Duration::ZERO,
            last_end: Instant::now(),
            time_limit,
            busy: false,
        })
    }

    fn exchange(&mut self) -> Result<(&mut [u32], &mut [u32])> {
        if self.busy {
            return Err(Error::device(
                "an earlier kernel failed or never ended; start setclash again",
            ));
        }
        // SAFETY: `map_host` gave this many words, no kernel is running, and `&mut self` excludes other borrows.
        let words = unsafe {
            std::slice::from_raw_parts_mut(
                self.exchange.host.as_ptr(),
                exchange_words(self.table_words),
            )
        };
        Ok(words.split_at_mut(self.table_words))
    }

    fn make_room(&mut self, table_words: usize) -> Result<()> {
        if table_words > self.exchange()?.0.len() {
            let table_words = table_words.next_power_of_two();
            let larger = self.runtime.map_host(4 * exchange_words(table_words))?;
            let old = std::mem::replace(&mut self.exchange, larger);
            self.table_words = table_words;
            // SAFETY: it came from `map_host`, `exchange` has shown that no kernel runs, and it is replaced.
            unsafe { self.runtime.free(old.device, Memory::Host) };
        }
        Ok(())
    }

    fn function(&mut self, entry: &Entry) -> Result<R::Function> {
        if !self.functions.contains_key(entry) {
            self.functions.insert(entry.clone(), self.runtime.load(entry)?);
        }
        Ok(self.functions[entry])
    }

    /// For a kernel whose table and `out` are those of the exchange, into which it copies the table.
    fn arguments(&mut self, buffer: u64, launch: &Launch) -> Result<Arguments> {
        self.exchange()?.0[..launch.table.len()].copy_from_slice(&launch.table);
        let table = self.exchange.device;
        let out = table + 4 * self.table_words as u64;
        let Launch { workgroups, shape, .. } = *launch;
        Ok(Arguments { buffer, table, out, values: launch.values.clone(), workgroups, shape })
    }

    /// Launches a kernel with each of `launches`, back to back. Returns the time from the first to
    /// the end of the last.
    ///
    /// # Safety
    ///
    /// The arguments must keep the kernel inside live allocations.
    unsafe fn dispatch(&mut self, entry: &Entry, launches: Vec<Arguments>) -> Result<Duration> {
        let is_timed_by_host =
            matches!(entry.kernel, Kernel::Stream(_) | Kernel::FillWords | Kernel::Generated);
        let spin_time = if is_timed_by_host { STREAM_SPIN_TIME } else { SPIN_TIME };
        let function = self.function(entry)?;
        let launched = Instant::now();
        for arguments in launches {
            // SAFETY: the caller vouches for the arguments, and `busy` keeps all memory alive until the kernel ends.
            unsafe { self.runtime.launch(entry, function, arguments)? };
            self.busy = true;
        }
        let start = Instant::now();
        while !self.runtime.idle()? {
            if start.elapsed() > self.time_limit {
                KERNEL_STUCK.store(true, Ordering::Relaxed);
                return Err(Error::device(format!(
                    "the kernel {} did not end within {:?}, so it has hung or another job holds the GPU; check `dmesg` for a GPU reset, or raise {TIME_LIMIT_VARIABLE} (seconds)",
                    entry.symbol(),
                    self.time_limit
                )));
            } else if start.elapsed() > spin_time {
                std::thread::sleep(Duration::from_micros(200));
            } else {
                std::thread::yield_now();
            }
        }
        self.busy = false;
        self.last_end = Instant::now();
        self.busy_time += self.last_end - launched;
        Ok(self.last_end - launched)
    }

    /// Runs either fill over the whole buffer.
    fn fill(&mut self, kernel: Kernel, variant: Variant) -> Result<()> {
        let Some(buffer) = &mut self.buffer else { return Ok(()) };
        buffer.has_every_word = kernel == Kernel::FillWords;
        let (start, launch) = (buffer.start(), Launch::fill(buffer.bytes));
        let arguments = self.arguments(start, &launch)?;
        // SAFETY: the launch covers the buffer's bytes, which lie inside the allocation from `start` on.
        unsafe { self.dispatch(&Entry::timed(kernel, variant), vec![arguments]) }.map(drop)
    }

    fn compute_units(&self) -> u32 {
        self.description.compute_units_or(self.target)
    }

    /// Puts a stream's table into device memory, unless it is there. Returns its address.
    fn upload(&mut self, table: &[u32], variant: Variant) -> Result<u64> {
        let address = match &self.stream_table {
            Some((address, held)) if held == table => return Ok(*address),
            Some((address, _)) => *address,
            None => {
                let bytes = 4 * TABLE_WORDS as u64;
                let address = self.runtime.allocate(bytes, Memory::Device)?;
                address.ok_or_else(|| self.out_of_memory(bytes, Memory::Device))?
            }
        };
        self.stream_table = Some((address, Vec::new()));
        let arguments =
            Arguments { out: address, ..self.arguments(0, &Launch::copy(table.into()))? };
        // SAFETY: the kernel does not touch the buffer, and a stream that fits has no more words than were allocated.
        unsafe { self.dispatch(&Entry::timed(Kernel::Copy, variant), vec![arguments])? };
        self.stream_table = Some((address, table.into()));
        Ok(address)
    }

    fn out_of_memory(&self, bytes: u64, memory: Memory) -> Error {
        Error::device(format!(
            "{} is out of memory: it cannot give {} of {memory} memory; ask for fewer lines or smaller strides, or free what other programs hold there",
            self.description.id,
            Bytes(bytes)
        ))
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
        // The extra page lets the buffer start on a page boundary, with the pin's claim before it.
        let allocation = loop {
            match self.runtime.allocate(bytes + PAGE, memory)? {
                Some(allocation) => break allocation,
                None if bytes > needed => bytes = (bytes / 2 / PAGE * PAGE).max(needed),
                None => return Err(self.out_of_memory(bytes, memory)),
            }
        };
        self.buffer = Some(Buffer { allocation, memory, bytes, has_every_word: false });
        self.fill(Kernel::Fill, Variant::PLAIN)?;
        Ok(bytes)
    }

    fn pin(&mut self, wanted: Position) -> Result<()> {
        self.choose_pin(wanted)
    }

    fn units(&self) -> Units {
        self.reached_units()
    }

    fn prepare(&mut self, program: &Program, variant: Variant, role: Role) -> Result<()> {
        self.function(&Entry::of(program, variant, role, self.target)).map(drop)
    }

    fn run(&mut self, program: &Program, variant: Variant, role: Role) -> Result<Vec<f64>> {
        let buffer = self.buffer.as_ref().filter(|buffer| program.fits(buffer.bytes));
        let buffer = buffer.ok_or_else(super::program_does_not_fit)?;
        let (start, is_stream) = (buffer.start(), matches!(program, Program::Stream { .. }));
        let laps = if let Program::Generated { laps, .. } = program { Some(*laps) } else { None };
        if (is_stream || laps.is_some()) && !buffer.has_every_word {
            self.fill(Kernel::FillWords, variant)?;
        }
        let mut launch = abi::encode(program, self.target, self.compute_units())?;
        self.make_room(launch.table.len())?;
        let has_list = is_stream && !launch.table.is_empty();
        let uploaded = has_list.then(|| self.upload(&launch.table, variant)).transpose()?;
        let entry = Entry::of(program, variant, role, self.target);
        let expected = program.checksum();
        let mut tries = 0;
        self.last_launches = 0;
        let elapsed = loop {
            (tries, self.last_launches) = (tries + 1, self.last_launches + 1);
            let is_pinned = self.pin_launch(&mut launch, program, role, tries)?;
            // A kernel that silently does nothing must not pass on the last one's result.
            let out = self.exchange()?.1;
            out[..abi::OUT_HEADER_WORDS + if is_stream { TABLE_WORDS } else { 0 }].fill(0);
            out[0] = !expected;
            let mut arguments = self.arguments(start, &launch)?;
            arguments.table = uploaded.unwrap_or(arguments.table);
            let mut launches =
                Vec::from_iter((1..laps.unwrap_or(1)).map(|_| arguments.unwitnessed()));
            launches.push(arguments);
            // SAFETY: `fits` and `encode` have checked every offset, the table's length and the grid.
            let elapsed = unsafe { self.dispatch(&entry, launches)? };
            if !is_pinned || self.exchange()?.1[abi::PLACE_WORD] != 0 {
                break elapsed;
            } else if tries == pinning::TRIES {
                self.loosen_pin(program)?;
                (launch, tries) = (abi::encode(program, self.target, self.compute_units())?, 0);
            }
        };
        let (checksum, mut times) = abi::decode(program, &launch, self.exchange()?.1);
        times.extend(program.fills_card().then_some(elapsed.as_secs_f64()));
        if checksum != expected {
            return Err(Error::device(format!(
                "the kernel {} returned the checksum {checksum:#010x} where {expected:#010x} was due, so it did not load what was asked and its timings are void; check the card's memory and HSA_OVERRIDE_GFX_VERSION, and report it with `setclash doctor --bundle FILE`",
                entry.symbol()
            )));
        }
        Ok(times)
    }

    fn launches(&self) -> usize {
        self.last_launches
    }

    fn busy(&self) -> Duration {
        self.busy_time
    }

    fn idle(&self) -> Option<Duration> {
        Some(self.last_end.elapsed())
    }

    fn used_by_others(&mut self) -> Option<u32> {
        if self.runtime.busy_percent()? > 0 {
            std::thread::sleep(DRIVER_MEMORY.saturating_sub(self.last_end.elapsed()));
        }
        self.runtime.busy_percent()
    }
}

impl<R: Runtime> Drop for Gpu<R> {
    fn drop(&mut self) {
        self.release_buffer();
        if !self.busy {
            // SAFETY: it came from `map_host`, no kernel is running, and this is its last use.
            unsafe { self.runtime.free(self.exchange.device, Memory::Host) };
            if let Some((address, _)) = self.stream_table.take() {
                // SAFETY: it came from `allocate`, no kernel is running, and `take` forgot it.
                unsafe { self.runtime.free(address, Memory::Device) };
            }
        }
    }
}

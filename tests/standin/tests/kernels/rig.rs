//! Launches the kernels of one file as its header says a host should.

use std::fmt;

use setclash_standin::{
    Access, AccessKind, CacheBits, Caches, CodeObject, Fault, Gpu, Kernel, Latency, Launch, Level,
    MemoryKind, Report, Target,
};

use crate::source::Source;

pub const GRANULE: u64 = 32;
/// Before the buffer, for the pin's claim.
const MARGIN: u64 = 1 << 20;
pub const BUFFER_SIZE: u64 = 12 << 30;
/// What `out` holds before a launch.
pub const UNWRITTEN: u32 = 0xdead_beef;

/// Why a file did not pass.
#[derive(Debug)]
pub enum Failure {
    Executor(Fault),
    /// It ran, and did not do what its header promises.
    Contract(String),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Executor(fault)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Executor(fault) => fault.fmt(f),
            Self::Contract(promise) => write!(f, "broken promise: {promise}"),
        }
    }
}

pub type Checked<T = ()> = Result<T, Failure>;

pub fn promise(is_kept: bool, what: impl fmt::Display) -> Checked {
    if is_kept { Ok(()) } else { Err(Failure::Contract(what.to_string())) }
}

/// What a launch left behind.
pub struct Run {
    /// Four words of header, then room for the table.
    pub out: Vec<u32>,
    /// The accesses to the buffer under test.
    pub buffer_accesses: Vec<Access>,
    /// All the others.
    pub other_accesses: Vec<Access>,
    /// The instructions run by each reading of the clock.
    pub clock_reads: Vec<u64>,
}

impl Run {
    pub fn check_undisturbed(&self, name: &str) -> Checked {
        let start = self.buffer_accesses.iter().map(|access| access.issued).min().unwrap_or(0);
        let end = self.buffer_accesses.iter().map(|access| access.completed).max().unwrap_or(0);
        let keeps_clear = |other: &Access| other.completed <= start || other.issued >= end;
        promise(
            self.other_accesses.iter().all(keeps_clear),
            format_args!("{name} touches no other memory while it measures"),
        )
    }
}

pub struct Rig {
    pub gpu: Gpu,
    pub target: &'static Target,
    pub buffer: u64,
    /// The pin that launches have, and their workgroups.
    pub pin: Option<(u32, u32)>,
    variant: String,
    symbol: String,
    code: CodeObject,
}

/// Unrelated words for related granules, so that a wrong address shows in the checksum.
pub fn content(granule: u32) -> u32 {
    (u64::from(granule + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 29) as u32
}

/// The cache bits in a name such as `glc+slc` or `store+glc`.
pub fn bits_of(name: &str) -> CacheBits {
    name.split('+').filter_map(CacheBits::named).fold(CacheBits::default(), CacheBits::with)
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Rig {
    pub fn new(source: &Source) -> Checked<Self> {
        let code = CodeObject::from_file(&source.assemble())?;
        let target = code.target()?;
        promise(target.name == source.target, "the code object is for the folder's target")?;
        let mut gpu = Gpu::new(target, Caches::of(target));
        gpu.records_accesses = true;
        gpu.instruction_limit = 1_000_000;
        let buffer =
            gpu.memory.allocate(MARGIN + BUFFER_SIZE, MemoryKind::Cached).unwrap() + MARGIN;
        Ok(Self {
            gpu,
            target,
            buffer,
            pin: None,
            variant: source.variant.clone(),
            symbol: source.symbol(),
            code,
        })
    }

    pub fn kernel(&self, name: &str) -> Checked<Kernel> {
        let suffix = if name == "mixed" { String::new() } else { format!("_{}", self.symbol) };
        Ok(self.code.kernel(&format!("setclash_{name}{suffix}"))?)
    }

    pub fn has_bit(&self, name: &str) -> bool {
        self.variant.split('+').any(|bit| bit == name)
    }

    pub fn address(&self, granule: u32) -> u64 {
        self.buffer + GRANULE * u64::from(granule)
    }

    pub fn words(&self, address: u64, count: usize) -> Checked<Vec<u32>> {
        let bytes = self.gpu.memory.read(address, 4 * count as u64)?;
        Ok(bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect())
    }

    /// What a kernel that is no ring leaves in words 2 and 3 of `out`.
    pub fn writes_nothing_else(&self, run: &Run) -> bool {
        run.out[2..4] == [UNWRITTEN; 2]
    }

    /// Runs `check` with every level taking almost as long as the clock can tell, which it is given.
    /// Nearly every reading then lies beyond a wrap from the one before.
    pub fn with_slowest_loads(&mut self, check: impl FnOnce(&mut Self, u64) -> Checked) -> Checked {
        let period = 1 << self.target.clock_bits.min(32);
        let slow = period - (period >> 10);
        self.gpu.latency = Latency { l1: slow, l2: slow, memory: slow, home: 0, queue: 0 };
        let outcome = check(self, slow);
        self.gpu.latency = Latency::default();
        outcome
    }

    /// Whether `cycles` is the planted time of `level`, with at most `overhead` more.
    pub fn took(&self, cycles: u64, level: Level, overhead: u64) -> bool {
        let latency = self.gpu.latency.of(level);
        (latency..=latency + overhead).contains(&cycles)
    }

    /// Table and `out` get not one byte more than the header promises, and L2 starts empty.
    pub fn launch(
        &mut self,
        name: &str,
        [workgroups, workgroup_size]: [u32; 2],
        table: &[u32],
        values: [u32; 2],
    ) -> Checked<Run> {
        self.launch_with(name, [workgroups, workgroup_size], table, values, &[], table.len())
    }

    /// With `more` arguments, and `results` words of `out` after its header.
    pub fn launch_with(
        &mut self,
        name: &str,
        [workgroups, workgroup_size]: [u32; 2],
        table: &[u32],
        [first, second]: [u32; 2],
        more: &[u32],
        results: usize,
    ) -> Checked<Run> {
        let mut host_memory = |words: &[u32]| {
            let address =
                self.gpu.memory.allocate(4 * words.len() as u64, MemoryKind::Uncached).unwrap();
            self.gpu.memory.write(address, &bytes_of(words)).map(|()| address)
        };
        let table_address = if table.is_empty() { 0 } else { host_memory(table)? };
        let out = host_memory(&vec![UNWRITTEN; 4 + results])?;
        let (pin, workgroups) = self.pin.unwrap_or((0, workgroups));
        let mut arguments = [self.buffer, table_address, out].map(u64::to_le_bytes).concat();
        arguments.extend(bytes_of(&[table.len() as u32, first, second, pin]));
        arguments.extend(bytes_of(more));
        let kernel = self.kernel(name)?;
        // An edit may have declared fewer bytes, and the runtime would then pass no more.
        arguments.truncate(kernel.metadata.kernarg_size as usize);

        self.gpu.flush_l2();
        let launch = Launch { arguments: &arguments, workgroups, workgroup_size, dynamic_lds: 0 };
        let Report { accesses, clock_reads, .. } = self.gpu.run(&kernel, launch)?;
        let buffer = self.buffer..self.buffer + BUFFER_SIZE;
        let (buffer_accesses, other_accesses) =
            accesses.into_iter().partition(|access| buffer.contains(&access.address));
        Ok(Run { out: self.words(out, 4 + results)?, buffer_accesses, other_accesses, clock_reads })
    }

    pub fn plant(&mut self, granules: &[u32]) -> Checked {
        for &granule in granules {
            self.gpu.memory.write(self.address(granule), &content(granule).to_le_bytes())?;
        }
        Ok(())
    }

    /// Launches one workgroup that should load `granules`, and checks what the three measuring
    /// kernels all promise. The order of the loads is left to the caller.
    pub fn measure(
        &mut self,
        name: &str,
        workgroup_size: u32,
        table: &[u32],
        values: [u32; 2],
        granules: &[u32],
    ) -> Checked<Run> {
        self.plant(granules)?;
        let run = self.launch(name, [1, workgroup_size], table, values)?;
        self.check_granules(name, &run, granules)?;
        run.check_undisturbed(name)?;
        Ok(run)
    }

    /// That `run` loaded `granules`, in any order, and added them up.
    pub fn check_granules(&self, name: &str, run: &Run, granules: &[u32]) -> Checked {
        let addresses = granules.iter().map(|&granule| self.address(granule)).collect();
        self.check_loads(name, run, addresses, "the table's granules")?;
        let sum = granules.iter().fold(0_u32, |sum, &granule| sum.wrapping_add(content(granule)));
        promise(run.out[0] == sum, format_args!("{name}'s checksum is the sum of the words loaded"))
    }

    pub fn check_loads(
        &self,
        name: &str,
        run: &Run,
        mut expected: Vec<u64>,
        what: &str,
    ) -> Checked {
        let loads = &run.buffer_accesses;
        let mut loaded: Vec<_> = loads.iter().map(|load| load.address).collect();
        loaded.sort_unstable();
        expected.sort_unstable();
        promise(loaded == expected, format_args!("{name} loads {what}"))?;

        let bits = bits_of(&self.variant);
        let as_intended =
            loads.iter().all(|load| load.kind == AccessKind::Load && load.bits == bits);
        promise(as_intended, format_args!("every load of {name} has the variant's cache bits"))
    }
}

//! The contract between the host and the kernels, the same for GCN and PTX.
//!
//! A table holds 32-bit words. It names an offset by its granule, offset / 32, which the kernel
//! widens to a 64-bit address.

use strum::IntoStaticStr;

use super::Variant;
use super::generated::{NO_WITNESS, Outline, WITNESS};
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::pattern::{
    self, Access, GRANULE, Operation, Program, Starts, Step, Stream, Survey, TABLE_WORDS,
};

/// The names of counted kernels, and of no others, contain this.
pub const COUNTED_PREFIX: &str = "setclash_counted";
/// Words at the start of `out`: the checksum, the place, and a ring's 64-bit time. Times of single
/// loads follow, or the checksum of each workgroup of a stream.
pub const OUT_HEADER_WORDS: usize = 4;
/// The word of `out` that gives the place where the kernel ran, plus 1. It stays 0 if it ran nowhere.
/// A place is an SM's number, or on AMD a die's above the hardware's id of a compute unit.
pub const PLACE_WORD: usize = 1;
/// In a pair, the word of `out` that takes the first compute unit's checksum. The second waits for it.
pub const RELAY_WORD: usize = 2;
/// How often it looks, each time across the bus: some milliseconds in all.
pub const POLLS: u32 = 2048;
pub const DIE_SHIFT: u32 = 13;
/// Bytes before the buffer, in which the first workgroup to reach its pin on an AMD card says so.
/// Host memory would not do: an MI100 or a Vega20 runs on PCIe links without atomics.
/// A pair has two claims.
pub const CLAIM_BYTES: u64 = 12;
const ANY_UNIT: u32 = 1 << 16;
const TICKET_SHIFT: u32 = 17;
const FILL_WORKGROUP: u32 = 256;
const FILL_WORKGROUPS: u32 = 256;
pub const STREAM_WORKGROUP: u32 = 256;
/// In the mixed kernel's table, marks a word that describes the next access: bits 0 to 7 are its
/// place in [`Operation::table`], and 8 to 12 its offset in the granule.
const PREFIX: u32 = 1 << 31;
/// In a prefix: what the access loads is left out of the checksum.
const UNCHECKED: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Kernel {
    Fill,
    Ring,
    Trace,
    Evict,
    Mixed,
    /// Gives every word of the buffer a known value, as a stream needs. Its laps give the rate of stores.
    FillWords,
    /// Takes a stream's table to device memory.
    Copy,
    /// Lists the places where its workgroups land. NVIDIA's SMs count from 0, so PTX has none.
    Locate,
    /// With loads of this many bytes.
    Stream(u8),
    Survey,
    Pair,
    /// A trace of atomics.
    Atomics,
    /// The accesses of a kernel file.
    Generated,
}

/// Kernels that are built and loaded together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Module {
    OfAVariant,
    Mixed,
    Streams,
    Survey,
    Groups,
}

/// The same code goes by two names, so that a profiler's filter can leave searches and calibration out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Timed,
    Counted,
}

impl Kernel {
    /// Those that are built for each variant. The mixed one has every operation in it.
    pub const OF_A_VARIANT: [Self; 4] = [Self::Fill, Self::Ring, Self::Trace, Self::Evict];
    pub const LOAD_BYTES: [u8; 5] = [1, 2, 4, 8, 16];

    /// A generated kernel is in none, as each has a text of its own.
    pub fn module(self) -> Option<Module> {
        Some(match self {
            Self::Generated => return None,
            Self::Fill | Self::Ring | Self::Trace | Self::Evict | Self::Locate => {
                Module::OfAVariant
            }
            Self::Mixed => Module::Mixed,
            Self::FillWords | Self::Copy | Self::Stream(_) => Module::Streams,
            Self::Survey => Module::Survey,
            Self::Pair | Self::Atomics => Module::Groups,
        })
    }

    pub fn of(program: &Program) -> Self {
        match program {
            Program::Ring { .. } => Self::Ring,
            Program::Trace { .. } => Self::Trace,
            Program::Evict { .. } => Self::Evict,
            Program::Mixed { .. } => Self::Mixed,
            Program::Stream { rows, .. } => Self::Stream(rows.load_bytes() as u8),
            Program::Survey(_) => Self::Survey,
            Program::Pair(_) => Self::Pair,
            Program::Atomics(_) => Self::Atomics,
            Program::Stores { .. } => Self::FillWords,
            Program::Generated { .. } => Self::Generated,
        }
    }

    /// RDNA would spread a workgroup over two compute units, each with its own L0.
    pub fn keeps_to_one_unit(self) -> bool {
        !matches!(
            self,
            Self::Fill | Self::FillWords | Self::Copy | Self::Stream(_) | Self::Generated
        )
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn symbol(self, variant: Variant, role: Role) -> String {
        let prefix = match role {
            Role::Timed => "setclash",
            Role::Counted => COUNTED_PREFIX,
        };
        match self {
            Self::Mixed | Self::Generated => format!("{prefix}_{}", self.name()),
            Self::Stream(bytes) => format!("{prefix}_{}{bytes}_{}", self.name(), variant.symbol()),
            _ => format!("{prefix}_{}_{}", self.name(), variant.symbol()),
        }
    }

    /// Work-items in a workgroup. Those without a barrier must be one wave on every target.
    pub fn gcn_workgroup(self) -> u32 {
        match self {
            Self::Ring | Self::Trace | Self::Mixed | Self::Locate | Self::Pair | Self::Atomics => {
                32
            }
            Self::Fill | Self::FillWords | Self::Copy | Self::Evict => FILL_WORKGROUP,
            Self::Survey => Survey::LANES,
            // The launch of a generated kernel has its own shape.
            Self::Stream(_) | Self::Generated => STREAM_WORKGROUP,
        }
    }

    pub fn ptx_workgroup(self) -> u32 {
        match self {
            Self::Evict => 1024,
            Self::Survey => Survey::LANES,
            Self::Stream(_) => STREAM_WORKGROUP,
            _ => FILL_WORKGROUP,
        }
    }
}

/// Every kernel takes these: three device pointers, then 32-bit values.
#[derive(Clone, Debug)]
pub struct Arguments {
    pub buffer: u64,
    pub table: u64,
    pub out: u64,
    /// The words in the table, two values whose meaning depends on the kernel, and a zero that the
    /// PTX compiler cannot see through. Only a stream takes the rest. A generated kernel has its own.
    pub values: Vec<u32>,
    /// The size of the grid, which is not passed to the kernel.
    pub workgroups: u32,
    /// A generated kernel's grid and block, in place of that.
    pub shape: Option<[[u32; 3]; 2]>,
}

impl Arguments {
    /// The grid and the block, for a kernel whose workgroups usually have `lanes`.
    pub fn shape(&self, lanes: u32) -> [[u32; 3]; 2] {
        self.shape.unwrap_or([[self.workgroups, 1, 1], [lanes, 1, 1]])
    }

    /// Those of a generated kernel's launch that gives no checksum, and so waits for no write to the host.
    pub fn unwitnessed(&self) -> Self {
        let mut silent = self.clone();
        silent.values[WITNESS] = NO_WITNESS;
        silent
    }

    /// The address of each argument, as both drivers' launch calls take them.
    pub fn pointers(&mut self) -> Vec<*mut std::ffi::c_void> {
        let addresses = [&raw mut self.buffer, &raw mut self.table, &raw mut self.out];
        let values = self.values.iter_mut().map(|value| std::ptr::from_mut(value).cast());
        addresses.into_iter().map(<*mut u64>::cast).chain(values).collect()
    }
}

/// Where a kernel of one workgroup has to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    Sm(u32),
    /// The AMD compute unit at this place.
    Unit(u32),
    /// Any compute unit of the die with this number.
    Die(u32),
}

impl Pin {
    /// As the kernels take it in the `nth` launch.
    fn word(self, nth: u32) -> u32 {
        let ticket = (nth % (u32::MAX >> TICKET_SHIFT) + 1) << TICKET_SHIFT;
        match self {
            Self::Sm(sm) => (sm + 1) << 16,
            Self::Unit(place) => ticket | place,
            Self::Die(die) => ticket | ANY_UNIT | die << DIE_SHIFT,
        }
    }
}

/// What a dispatch needs besides addresses.
pub struct Launch {
    pub table: Vec<u32>,
    pub values: Vec<u32>,
    pub workgroups: u32,
    pub shape: Option<[[u32; 3]; 2]>,
}

impl Launch {
    fn alone(table: Vec<u32>, [first, second]: [u32; 2]) -> Self {
        let values = vec![table.len() as u32, first, second, 0];
        Self { values, table, workgroups: 1, shape: None }
    }

    /// Makes either fill cover `bytes`.
    pub fn fill(bytes: u64) -> Self {
        Self::stores(bytes, 1, FILL_WORKGROUPS)
    }

    fn stores(bytes: u64, laps: u32, workgroups: u32) -> Self {
        let values = [(bytes / GRANULE) as u32, workgroups * FILL_WORKGROUP];
        let mut launch = Self { workgroups, ..Self::alone(Vec::new(), values) };
        launch.values[0] = laps - 1;
        launch
    }

    /// Of the kernel that copies `table`.
    pub fn copy(table: Vec<u32>) -> Self {
        let workgroups = (table.len() as u32).div_ceil(FILL_WORKGROUP);
        Self { workgroups, ..Self::alone(table, [0, 0]) }
    }

    pub fn locate(workgroups: u32) -> Self {
        Self { workgroups, ..Self::alone(Vec::new(), [0, 0]) }
    }

    /// Launches `workgroups`, of which the first to reach `pin` runs. `nth` counts the launches.
    pub fn pin(&mut self, pin: Pin, workgroups: u32, nth: u32) {
        (self.workgroups, self.values[3]) = (workgroups, pin.word(nth));
    }

    /// Names the compute unit that goes first in a pair.
    pub fn pin_first(&mut self, pin: Pin, nth: u32) {
        self.values[2] = pin.word(nth);
    }

    /// `resident` workgroups run at once. Any more would make their laps later, over fewer rows.
    fn stream(stream: &Stream, laps: u32, resident: u32) -> Self {
        let lanes = stream.lanes_a_row() as u32;
        let rows_a_group = STREAM_WORKGROUP / lanes;
        let (table, pitch, align, most_groups) = match &stream.starts {
            &Starts::Pitched { pitch, align } => (Vec::new(), pitch as u32, align as u32, resident),
            Starts::Listed(starts) => (starts.iter().map(granule).collect(), 0, 1, u32::MAX),
        };
        // Batches of equal size keep the whole card busy to the end.
        let groups = stream.rows.div_ceil(rows_a_group);
        let workgroups = groups.div_ceil(groups.div_ceil(most_groups));
        let (width, batch) = (stream.read_width() as u32, workgroups * rows_a_group);
        let words = table.len() as u32;
        let values =
            vec![words, pitch, width, 0, stream.rows, laps, lanes.ilog2(), !(align - 1), batch];
        Self { table, values, workgroups, shape: None }
    }
}

fn granule(offset: &u64) -> u32 {
    (offset / GRANULE) as u32
}

/// How many loads of `program` wait for each other, if it runs in one workgroup.
pub fn round_trips(program: &Program, target: &Target) -> u64 {
    match program {
        Program::Evict { steps, .. } => {
            let evict = Kernel::Evict;
            let lanes = target.gcn().map_or(evict.ptx_workgroup(), |_| evict.gcn_workgroup());
            steps.iter().map(|step| u64::from(step.span().1.div_ceil(lanes))).sum()
        }
        Program::Survey(survey) => {
            let batches = survey.untimed.len().div_ceil(survey.lanes() as usize);
            let turns = survey.timed.len().div_ceil(survey.timing_waves(target) as usize);
            (batches + 3 * turns) as u64
        }
        _ => program.loads(),
    }
}

/// For a program that [fits](Program::fits).
pub fn encode(program: &Program, target: &'static Target, compute_units: u32) -> Result<Launch> {
    let resident = compute_units * target.resident_lanes() / STREAM_WORKGROUP;
    let (table, values): (Vec<u32>, _) = match program {
        Program::Stores { bytes, laps } => return Ok(Launch::stores(*bytes, *laps, resident)),
        Program::Generated { workload, .. } => {
            let (outline, values) = Outline::of(workload, target);
            let (workgroups, shape) = (workload.blocks() as u32, Some(outline.shape(target)));
            return Ok(Launch { table: Vec::new(), values, workgroups, shape });
        }
        Program::Pair([first, second]) => {
            let table = first.offsets.iter().chain(&second.offsets).map(granule).collect();
            (table, [first.offsets.len() as u32, 0])
        }
        // A trace starts with an untimed access.
        Program::Atomics(turn) => {
            (turn.offsets[..1].iter().chain(&turn.offsets).map(granule).collect(), [1, 1])
        }
        Program::Stream { rows, laps } => {
            let launch = Launch::stream(rows, *laps, resident);
            return match launch.workgroups as usize {
                ..=TABLE_WORDS => Ok(launch),
                _ => Err(Error::system(
                    "a stream has too many workgroups; this is a bug in setclash",
                )),
            };
        }
        Program::Survey(survey) => {
            let halvings = (Survey::LANES / survey.lanes()).ilog2();
            let second = (survey.timing_waves(target) - 1) << 24 | halvings << 16 | survey.refill;
            let table = [&survey.untimed[..], &survey.timed].concat();
            (table, [survey.untimed.len() as u32, second])
        }
        Program::Ring { offsets, warm_laps, laps } => {
            let lap = offsets.len() as u32;
            (offsets.iter().map(granule).collect(), [warm_laps * lap, laps * lap])
        }
        Program::Trace { warm, warm_laps, timed } => {
            (warm.iter().chain(timed).map(granule).collect(), [warm.len() as u32, *warm_laps])
        }
        Program::Evict { steps, stride } => {
            let words = steps.iter().flat_map(|step| match step {
                Step::Read { start, lines } => [granule(start), *lines],
                Step::Time(offset) => [granule(offset), 0],
            });
            (words.collect(), [granule(stride), 0])
        }
        Program::Mixed { accesses, least_words, .. } => {
            let mut table = mixed_table(accesses, target)?;
            table.resize(table.len().max(TABLE_WORDS.min(*least_words)), PREFIX);
            (table, [0, 0])
        }
    };
    Ok(Launch::alone(table, values))
}

fn mixed_table(accesses: &[Access], target: &'static Target) -> Result<Vec<u32>> {
    let (operations, mut table) = (Operation::table(target), Vec::new());
    for (access, is_checked) in accesses.iter().zip(pattern::checked(accesses)) {
        let index =
            operations.iter().position(|&known| known == access.operation).ok_or_else(|| {
                Error::system(format!(
                    "{} has no `{}`; this is a bug in setclash",
                    target.name, access.operation
                ))
            })?;
        let prefix = index as u32
            | ((access.offset % GRANULE) as u32) << 8
            | if is_checked { 0 } else { UNCHECKED };
        table.extend((prefix != 0).then_some(PREFIX | prefix));
        table.push((access.offset / GRANULE) as u32);
    }
    if table.len() > TABLE_WORDS {
        return Err(Error::input(format!(
            "with the reset prefix, the sequence takes {} words of the kernel's table, which has {TABLE_WORDS}; shorten it, or give fewer accesses an operation or an offset",
            table.len()
        )));
    }
    Ok(table)
}

/// The checksum and the times in `out`, which after its header mirrors the table, with times written over offsets.
pub fn decode(program: &Program, launch: &Launch, out: &[u32]) -> (u32, Vec<f64>) {
    let mirror = &out[OUT_HEADER_WORDS..];
    let after = |untimed: usize| {
        Vec::from_iter(mirror[untimed..launch.table.len()].iter().map(|&ticks| f64::from(ticks)))
    };
    let times = match program {
        Program::Stores { .. } => return (0, Vec::new()),
        Program::Pair([first, _]) => {
            return (out[0].wrapping_add(out[RELAY_WORD]), after(first.offsets.len()));
        }
        Program::Atomics(_) => after(1),
        Program::Generated { .. } => Vec::new(),
        Program::Stream { .. } => {
            let sums = mirror[..launch.workgroups as usize].iter().copied();
            return (sums.fold(0, u32::wrapping_add), Vec::new());
        }
        // Its times come straight after the header, two in a word.
        Program::Survey(survey) => {
            let both = |word: &u32| [word & 0xffff, word >> 16].map(f64::from);
            Vec::from_iter(mirror[..survey.timed.len()].iter().map(both)).into_flattened()
        }
        Program::Ring { .. } => vec![(u64::from(out[3]) << 32 | u64::from(out[2])) as f64],
        Program::Trace { warm, .. } => after(warm.len()),
        Program::Evict { steps, .. } => {
            let timed = steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Time(_)));
            timed.map(|(place, _)| f64::from(mirror[2 * place])).collect()
        }
        Program::Mixed { accesses, .. } => {
            let times = mirror.iter().zip(&launch.table).filter(|(_, word)| *word & PREFIX == 0);
            times
                .zip(accesses)
                .filter(|(_, access)| access.timed)
                .map(|((&ticks, _), _)| f64::from(ticks))
                .collect()
        }
    };
    (out[0], times)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survey_packs_its_waves_its_batch_and_its_refill_in_one_word() {
        let mi100 = Target::find("gfx908").unwrap();
        for (target, batch, waves, second) in [
            (mi100, 1, u32::MAX, 0x000a_0007),
            (mi100, 300, 3, 0x0202_0007),
            (mi100, u32::MAX, u32::MAX, 0x0f00_0007),
            (Target::nvidia(), u32::MAX, u32::MAX, 0x1f00_0007),
        ] {
            let survey = Survey { untimed: vec![1, 2], timed: vec![3], refill: 7, batch, waves };
            let launch = encode(&Program::Survey(survey), target, 1).unwrap();
            assert_eq!(launch.values, [3, 2, second, 0]);
        }
    }
}

//! The contract between the host and the kernels, the same for GCN and PTX.
//!
//! A table holds 32-bit words. It names an offset by its granule, offset / 32, which the kernel
//! widens to a 64-bit address.

use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::Variant;
use crate::pattern::{GRANULE, Program, Step};

/// The names of counted kernels, and of no others, contain this.
pub const COUNTED_PREFIX: &str = "setclash_counted";
/// Words at the start of `out`: the checksum, one unused, and a ring's 64-bit time. Times of single loads follow.
pub const OUT_HEADER_WORDS: usize = 4;
const FILL_WORKGROUP: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Kernel {
    Fill,
    Ring,
    Trace,
    Evict,
}

/// The same code goes by two names, so that a profiler's filter can leave searches and calibration out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Timed,
    Counted,
}

impl Kernel {
    pub const ALL: [Self; Self::COUNT] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn of(program: &Program) -> Self {
        match program {
            Program::Ring { .. } => Self::Ring,
            Program::Trace { .. } => Self::Trace,
            Program::Evict { .. } => Self::Evict,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn symbol(self, variant: Variant, role: Role) -> String {
        let prefix = match role {
            Role::Timed => "setclash",
            Role::Counted => COUNTED_PREFIX,
        };
        format!("{prefix}_{}_{}", self.name(), variant.symbol())
    }

    /// All but the fill run as one workgroup, so on one compute unit and one die.
    pub fn workgroups(self) -> u32 {
        if self == Self::Fill { 256 } else { 1 }
    }

    /// Work-items in a workgroup. Ring and Trace have no barrier, so they must be one wave on every target.
    pub fn gcn_workgroup(self) -> u32 {
        match self {
            Self::Ring | Self::Trace => 32,
            Self::Fill | Self::Evict => FILL_WORKGROUP,
        }
    }

    pub fn ptx_workgroup(self) -> u32 {
        if self == Self::Evict { 1024 } else { FILL_WORKGROUP }
    }
}

/// Every kernel takes these: three device pointers, then four 32-bit values.
#[derive(Clone, Copy, Debug)]
pub struct Arguments {
    pub buffer: u64,
    pub table: u64,
    pub out: u64,
    /// The words in the table, then three values whose meaning depends on the kernel.
    pub values: [u32; 4],
}

impl Arguments {
    /// The address of each argument, as both drivers' launch calls take them.
    pub fn pointers(&mut self) -> [*mut std::ffi::c_void; 7] {
        let [words, first, second, zero] =
            self.values.each_mut().map(|value| std::ptr::from_mut(value).cast());
        [
            (&raw mut self.buffer).cast(),
            (&raw mut self.table).cast(),
            (&raw mut self.out).cast(),
            words,
            first,
            second,
            zero,
        ]
    }
}

/// The values that make the fill kernel cover `bytes`.
pub fn fill_values(bytes: u64) -> [u32; 4] {
    [0, (bytes / GRANULE) as u32, Kernel::Fill.workgroups() * FILL_WORKGROUP, 0]
}

/// The table and the values for a program that [fits](Program::fits).
pub fn encode(program: &Program) -> (Vec<u32>, [u32; 4]) {
    let granule = |offset: &u64| (offset / GRANULE) as u32;
    let (table, [first, second]): (Vec<u32>, _) = match program {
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
    };
    // The last value is a zero that the PTX compiler cannot see through.
    let values = [table.len() as u32, first, second, 0];
    (table, values)
}

/// The checksum and the times in `out`, which after its header mirrors the table, with times written over offsets.
pub fn decode(program: &Program, out: &[u32]) -> (u32, Vec<f64>) {
    let mirror = &out[OUT_HEADER_WORDS..];
    let times = match program {
        Program::Ring { .. } => vec![(u64::from(out[3]) << 32 | u64::from(out[2])) as f64],
        Program::Trace { warm, timed, .. } => {
            mirror[warm.len()..][..timed.len()].iter().map(|&ticks| f64::from(ticks)).collect()
        }
        Program::Evict { steps, .. } => {
            let timed = steps.iter().enumerate().filter(|(_, step)| matches!(step, Step::Time(_)));
            timed.map(|(place, _)| f64::from(mirror[2 * place])).collect()
        }
    };
    (out[0], times)
}

//! The contract between the host and the kernels, the same for GCN and PTX.
//!
//! A table holds 32-bit words. It names an offset by its granule, offset / 32, which the kernel
//! widens to a 64-bit address.

use strum::IntoStaticStr;

use super::Variant;
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::pattern::{self, Access, GRANULE, Operation, Program, Step, TABLE_WORDS};

/// The names of counted kernels, and of no others, contain this.
pub const COUNTED_PREFIX: &str = "setclash_counted";
/// Words at the start of `out`: the checksum, one unused, and a ring's 64-bit time. Times of single loads follow.
pub const OUT_HEADER_WORDS: usize = 4;
const FILL_WORKGROUP: u32 = 256;
/// In the mixed kernel's table, marks a word that describes the next access: bits 0 to 7 are its
/// place in [`Operation::table`], and 8 to 12 its offset in the granule.
const PREFIX: u32 = 1 << 31;
/// In a prefix: what the access loads is left out of the checksum.
const UNCHECKED: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kernel {
    Fill,
    Ring,
    Trace,
    Evict,
    Mixed,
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

    pub fn of(program: &Program) -> Self {
        match program {
            Program::Ring { .. } => Self::Ring,
            Program::Trace { .. } => Self::Trace,
            Program::Evict { .. } => Self::Evict,
            Program::Mixed { .. } => Self::Mixed,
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
        match self {
            Self::Mixed => format!("{prefix}_{}", self.name()),
            _ => format!("{prefix}_{}_{}", self.name(), variant.symbol()),
        }
    }

    /// All but the fill run as one workgroup, so on one compute unit and one die.
    pub fn workgroups(self) -> u32 {
        if self == Self::Fill { 256 } else { 1 }
    }

    /// Work-items in a workgroup. Those without a barrier must be one wave on every target.
    pub fn gcn_workgroup(self) -> u32 {
        match self {
            Self::Ring | Self::Trace | Self::Mixed => 32,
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
    /// The size of the grid, which is not passed to the kernel.
    pub workgroups: u32,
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
pub fn encode(program: &Program, target: &'static Target) -> Result<(Vec<u32>, [u32; 4])> {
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
        Program::Mixed { accesses, least_words, .. } => {
            let mut table = mixed_table(accesses, target)?;
            table.resize(table.len().max(TABLE_WORDS.min(*least_words)), PREFIX);
            (table, [0, 0])
        }
    };
    // The last value is a zero that the PTX compiler cannot see through.
    let values = [table.len() as u32, first, second, 0];
    Ok((table, values))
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
pub fn decode(program: &Program, table: &[u32], out: &[u32]) -> (u32, Vec<f64>) {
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
        Program::Mixed { accesses, .. } => {
            let times = mirror.iter().zip(table).filter(|(_, word)| *word & PREFIX == 0);
            times
                .zip(accesses)
                .filter(|(_, access)| access.timed)
                .map(|((&ticks, _), _)| f64::from(ticks))
                .collect()
        }
    };
    (out[0], times)
}

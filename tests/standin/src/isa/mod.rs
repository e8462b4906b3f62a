//! Instructions, decoded once from LLVM's text into a form that is quick to run.

mod control;
mod decode;
mod registers;
mod scalar;
mod vector;

pub(crate) use decode::decode;
pub(crate) use registers::{
    EXEC, FIRST_VGPR, Operand, REGISTER_COUNT, Registers, SCC, TTMP9, VCC, register_name,
};
pub(crate) use scalar::ScalarFunction;
pub(crate) use vector::{LaneFlag, Lanes, VectorFunction};

use crate::cache_bits::CacheBits;

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Always,
    /// When the instruction's first source is zero.
    Zero,
    NonZero,
}

/// How many operations of each kind a wait leaves in flight. `None` leaves all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub loads: Option<usize>,
    pub stores: Option<usize>,
    pub lds: Option<usize>,
    pub scalar: Option<usize>,
}

/// Whose SGPR writes `s_wait_alu` waits for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AluWrites {
    pub scalar: bool,
    pub vector_to_sgpr: bool,
    pub vector_to_vcc: bool,
}

/// A hardware register that `s_getreg_b32` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HardwareRegister {
    /// The low `bits` of the cycle counter.
    Cycles {
        bits: u32,
    },
    Die,
    /// Some bits of the id that says where a wave runs.
    Unit {
        lowest: u32,
        bits: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Scalar(ScalarFunction),
    /// Saves EXEC in the destination, then sets it to the function of the source and itself.
    SaveExec(ScalarFunction),
    Vector(VectorFunction),
    ReadFirstLane,
    /// Sources: base, offset.
    ScalarLoad,
    /// `s_memtime`.
    ReadClock,
    ReadRegister(HardwareRegister),
    /// Sources: the lanes' address or offset, the scalar base.
    GlobalLoad,
    /// Sources: as for a load, then the data.
    GlobalStore,
    /// Sources: as for a store. The old value goes to the destination, if there is one. The function
    /// gives the new value from the old one and the data.
    GlobalAtomic(fn(u32, u32) -> u32),
    /// Empties the vector cache at this depth, the nearest being 0.
    Invalidate(Option<usize>),
    /// Writes L2's dirty lines to memory, if its scope is the system.
    WriteBack,
    /// Source: the address.
    LdsRead,
    /// Sources: address, data.
    LdsWrite,
    LdsAdd,
    Wait(Counts),
    WaitForAlu(AluWrites),
    /// Idles for this many wait states.
    Nop(u64),
    /// Idles for this many cycles.
    Sleep(u64),
    Barrier,
    /// The two halves of gfx12's barrier.
    SignalBarrier,
    AwaitBarrier,
    /// Goes to `Instruction::branch_target`.
    Branch(Condition),
    End,
}

impl Operation {
    pub fn reads_clock(&self) -> bool {
        matches!(self, Self::ReadClock | Self::ReadRegister(HardwareRegister::Cycles { .. }))
    }

    pub fn uses_caches(&self) -> bool {
        matches!(
            self,
            Self::ScalarLoad
                | Self::GlobalLoad
                | Self::GlobalStore
                | Self::GlobalAtomic(_)
                | Self::Invalidate(_)
                | Self::WriteBack
        )
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub operation: Operation,
    pub destination: Operand,
    /// Receives one bit for each lane: a carry or the outcome of a comparison.
    pub mask_destination: Operand,
    pub sources: [Operand; 3],
    /// Added to the address.
    pub address_offset: i64,
    /// The bytes of an access that is narrower than a word. A load extends them with zeros.
    pub narrow_bytes: Option<u64>,
    pub cache_bits: CacheBits,
    /// Leaves out the EXEC that every vector instruction obeys.
    pub reads: Registers,
    pub writes: Registers,
    /// An index into the kernel's instructions.
    pub branch_target: usize,
    /// Bytes from the kernel's first instruction.
    pub offset: u64,
    pub text: String,
}

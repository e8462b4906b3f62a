//! Everything that differs between targets, in one table.
//!
//! Sources: the ISA manuals for Vega, Vega 7nm, CDNA 1 to 4 and RDNA 2 (sections "GPRs and LDS",
//! "Manually Inserted Wait States" and those on the cache bits), and the code that LLVM 22 emits.

use crate::model::Geometry;

/// The cache-control bits of a memory instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheBits(u8);

impl CacheBits {
    const NAMES: [&str; 6] = ["glc", "slc", "dlc", "sc0", "sc1", "nt"];
    const GLC: Self = Self(1);
    const DLC: Self = Self(1 << 2);
    pub(crate) const SC1: Self = Self(1 << 4);
    const NT: Self = Self(1 << 5);

    /// The bit that the assembler spells `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|index| Self(1 << index))
    }

    /// The bits of both.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn shares_a_bit_with(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A vector cache in front of L2.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NearCache {
    pub size: u64,
    pub line: u64,
    /// Any one of these bits makes a load miss it.
    pub bypassed_by: CacheBits,
    /// A store with none of those bits leaves its line in place ("Miss LRU" in CDNA 3's "Store
    /// Controls"). Elsewhere a store to part of a line drops it.
    pub keeps_stored_lines: bool,
}

/// Wait states that software owes between a vector ALU write and a later read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WaitStates {
    pub sgpr_to_vector_memory: u64,
    /// The CDNA 3 manual exempts a carry-in. LLVM does not, and the stricter reading holds here.
    pub sgpr_to_vector_alu: u64,
    pub vgpr_to_read_lane: u64,
    pub exec_to_read_lane: u64,
}

/// One GPU architecture.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Such as `gfx908`.
    pub name: &'static str,
    /// The L2 that one workgroup sees.
    pub l2: Geometry,
    /// `EF_AMDGPU_MACH` in the ELF header's flags.
    pub(crate) elf_machine: u8,
    pub(crate) near_caches: &'static [NearCache],
    pub(crate) wait_states: WaitStates,
    /// A descriptor may ask for waves of 32 lanes instead of 64.
    pub(crate) has_wave32: bool,
    /// VGPRs per unit of the descriptor's count. Wave32 has twice as many.
    pub(crate) vgpr_granule: u32,
    /// SGPRs at the top of the allocation that hold VCC, the XNACK mask and flat scratch.
    /// `None` where every wave gets all 106 and those registers lie apart.
    pub(crate) reserved_sgprs: Option<u32>,
    /// From CDNA 2 on, accumulators share the register file, and v0 holds all three work-item ids.
    /// VGPR tuples must also start at an even register there, which LLVM's disassembler checks.
    pub(crate) unified_vgprs: bool,
    /// Stores, and atomics that return nothing, count in `vscnt` instead of `vmcnt`.
    pub(crate) counts_stores_apart: bool,
    /// XNACK may replay a run of memory instructions, so none may overwrite a source of the run.
    pub(crate) replays_clauses: bool,
    /// Early gfx10 parts read a memory instruction's SGPRs late. They are held until its wait.
    pub(crate) holds_scalar_sources: bool,
    /// Bytes that instruction prefetch may read past the last instruction.
    pub(crate) prefetch_bytes: u64,
}

const fn l2(mebibytes: u64, line: u64, banks: u64) -> Geometry {
    Geometry { size: mebibytes << 20, line, ways: 16, banks, interleave: 256, hashed: false }
}

const GFX900: Target = Target {
    name: "gfx900",
    l2: l2(4, 64, 16),
    elf_machine: 0x2c,
    near_caches: &[NearCache {
        size: 16 << 10,
        line: 64,
        bypassed_by: CacheBits::GLC,
        keeps_stored_lines: false,
    }],
    wait_states: WaitStates {
        sgpr_to_vector_memory: 5,
        sgpr_to_vector_alu: 0,
        vgpr_to_read_lane: 0,
        exec_to_read_lane: 0,
    },
    has_wave32: false,
    vgpr_granule: 4,
    reserved_sgprs: Some(4),
    unified_vgprs: false,
    counts_stores_apart: false,
    replays_clauses: true,
    holds_scalar_sources: false,
    prefetch_bytes: 0,
};

const GFX90A: Target = Target {
    name: "gfx90a",
    l2: l2(8, 128, 32),
    elf_machine: 0x3f,
    vgpr_granule: 8,
    unified_vgprs: true,
    prefetch_bytes: 1024,
    ..GFX900
};

const GFX942: Target = Target {
    name: "gfx942",
    l2: l2(4, 128, 16),
    elf_machine: 0x4c,
    near_caches: &[NearCache {
        size: 32 << 10,
        line: 128,
        bypassed_by: CacheBits::SC1.with(CacheBits::NT),
        keeps_stored_lines: true,
    }],
    wait_states: WaitStates {
        sgpr_to_vector_memory: 5,
        sgpr_to_vector_alu: 2,
        vgpr_to_read_lane: 1,
        exec_to_read_lane: 4,
    },
    reserved_sgprs: Some(6),
    ..GFX90A
};

const GFX1030: Target = Target {
    name: "gfx1030",
    l2: l2(4, 128, 16),
    elf_machine: 0x36,
    near_caches: &[
        NearCache {
            size: 16 << 10,
            line: 128,
            bypassed_by: CacheBits::GLC,
            keeps_stored_lines: false,
        },
        NearCache {
            size: 128 << 10,
            line: 128,
            bypassed_by: CacheBits::DLC,
            keeps_stored_lines: false,
        },
    ],
    wait_states: WaitStates {
        sgpr_to_vector_memory: 0,
        sgpr_to_vector_alu: 0,
        vgpr_to_read_lane: 0,
        exec_to_read_lane: 0,
    },
    has_wave32: true,
    vgpr_granule: 4,
    reserved_sgprs: None,
    unified_vgprs: false,
    counts_stores_apart: true,
    replays_clauses: false,
    holds_scalar_sources: true,
    prefetch_bytes: 256,
};

/// The targets that the executor knows.
pub static TARGETS: [Target; 7] = [
    GFX900,
    Target { name: "gfx906", elf_machine: 0x2f, ..GFX900 },
    Target { name: "gfx908", elf_machine: 0x30, l2: l2(8, 64, 32), ..GFX900 },
    GFX90A,
    GFX942,
    Target { name: "gfx950", elf_machine: 0x4f, ..GFX942 },
    GFX1030,
];

impl Target {
    /// Looks a target up by its `gfx` name.
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }
}

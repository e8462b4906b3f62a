//! Everything that differs between targets, in one table.
//!
//! Sources: the ISA manuals for Vega, Vega 7nm, CDNA 1 to 4 and RDNA 2 to 4 (sections "GPRs and LDS",
//! "Manually Inserted Wait States", "Data Dependency Resolution", "Time", "SGPR Initialization" and
//! those on the cache bits), and the code that LLVM 22 emits.

use crate::cache_bits::CacheBits;
use crate::model::Geometry;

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

/// Wait states that software owes between a vector ALU write and a later read, or the other way round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WaitStates {
    pub sgpr_to_vector_memory: u64,
    /// The CDNA 3 manual exempts a carry-in. LLVM does not, and the stricter reading holds here.
    pub sgpr_to_vector_alu: u64,
    pub vgpr_to_read_lane: u64,
    pub exec_to_read_lane: u64,
    /// From a store of more than 64 bits to a write of its data.
    pub wide_store_to_vgpr: u64,
}

/// What the manual calls the counter of each kind of operation in flight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counters {
    pub loads: &'static str,
    /// Also of atomics that return nothing.
    pub stores: &'static str,
    pub lds: &'static str,
    pub scalar: &'static str,
    /// RDNA 2's manual puts an invalidation under vmcnt at S_WAITCNT_VMCNT, but keeps that counter
    /// for loads at S_WAITCNT, and RDNA 3's does not say. So the stores' wait is owed too.
    pub invalidation_is_unclear: bool,
}

/// One GPU architecture.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Such as `gfx908`.
    pub name: &'static str,
    /// The L2 that one workgroup sees.
    pub l2: Geometry,
    /// Dies that each have such an L2.
    pub dies: u32,
    /// Bits of the cycle counter that one instruction reads.
    pub clock_bits: u32,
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
    /// From CDNA 2 on, accumulators share the register file.
    /// VGPR tuples must also start at an even register there, which LLVM's disassembler checks.
    pub(crate) unified_vgprs: bool,
    /// v0 holds all three work-item ids.
    pub(crate) packs_work_item_ids: bool,
    /// The workgroup's number comes in ttmp9, and in no SGPR.
    pub(crate) has_ids_in_ttmps: bool,
    /// User and system SGPRs that a wave32 must start with: LLVM's `user-sgpr-init16-bug`.
    pub(crate) least_initial_sgprs: usize,
    pub(crate) counters: Counters,
    /// `s_waitcnt` ignores its operand, and waits for everything.
    pub(crate) has_split_waits: bool,
    /// Once the vector ALU has read a pair of SGPRs, new values in it need `s_wait_alu`.
    pub(crate) guards_sgpr_pairs: bool,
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
    dies: 1,
    clock_bits: 64,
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
        wide_store_to_vgpr: 1,
    },
    has_wave32: false,
    vgpr_granule: 4,
    reserved_sgprs: Some(4),
    unified_vgprs: false,
    packs_work_item_ids: false,
    has_ids_in_ttmps: false,
    least_initial_sgprs: 0,
    counters: Counters {
        loads: "vmcnt",
        stores: "vmcnt",
        lds: "lgkmcnt",
        scalar: "lgkmcnt",
        invalidation_is_unclear: false,
    },
    has_split_waits: false,
    guards_sgpr_pairs: false,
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
    packs_work_item_ids: true,
    prefetch_bytes: 1024,
    ..GFX900
};

const GFX942: Target = Target {
    name: "gfx942",
    l2: l2(4, 128, 16),
    dies: 8,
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
        wide_store_to_vgpr: 2,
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
        wide_store_to_vgpr: 0,
    },
    has_wave32: true,
    reserved_sgprs: None,
    counters: Counters { stores: "vscnt", invalidation_is_unclear: true, ..GFX900.counters },
    replays_clauses: false,
    holds_scalar_sources: true,
    prefetch_bytes: 256,
    ..GFX900
};

const RDNA3_L0: NearCache =
    NearCache { size: 32 << 10, line: 128, bypassed_by: CacheBits::GLC, keeps_stored_lines: false };

const GFX1151: Target = Target {
    name: "gfx1151",
    l2: l2(2, 128, 8),
    clock_bits: 20,
    elf_machine: 0x4a,
    near_caches: &[RDNA3_L0, NearCache { size: 256 << 10, ..RDNA3_L0 }],
    packs_work_item_ids: true,
    holds_scalar_sources: false,
    // The manuals ask for 256, and LLVM leaves this many.
    prefetch_bytes: 384,
    ..GFX1030
};

const GFX1100: Target = Target {
    name: "gfx1100",
    l2: l2(6, 128, 24),
    elf_machine: 0x41,
    least_initial_sgprs: 16,
    ..GFX1151
};

const GFX1201: Target = Target {
    name: "gfx1201",
    l2: l2(8, 256, 32),
    clock_bits: 32,
    elf_machine: 0x4e,
    near_caches: &[NearCache {
        bypassed_by: CacheBits::WIDER_THAN_CU,
        keeps_stored_lines: true,
        ..RDNA3_L0
    }],
    has_ids_in_ttmps: true,
    counters: Counters {
        loads: "loadcnt",
        stores: "storecnt",
        lds: "dscnt",
        scalar: "kmcnt",
        invalidation_is_unclear: false,
    },
    has_split_waits: true,
    guards_sgpr_pairs: true,
    ..GFX1151
};

/// The targets that the executor knows.
pub static TARGETS: [Target; 18] = [
    GFX900,
    Target { name: "gfx906", elf_machine: 0x2f, ..GFX900 },
    Target { name: "gfx908", elf_machine: 0x30, l2: l2(8, 64, 32), ..GFX900 },
    GFX90A,
    GFX942,
    Target { name: "gfx950", elf_machine: 0x4f, ..GFX942 },
    GFX1030,
    Target { name: "gfx1031", elf_machine: 0x37, l2: l2(3, 128, 12), ..GFX1030 },
    Target { name: "gfx1032", elf_machine: 0x38, l2: l2(2, 128, 8), ..GFX1030 },
    GFX1100,
    Target { name: "gfx1101", elf_machine: 0x46, l2: l2(4, 128, 16), ..GFX1151 },
    Target { name: "gfx1102", elf_machine: 0x47, l2: l2(2, 128, 8), ..GFX1100 },
    Target { name: "gfx1103", elf_machine: 0x44, ..GFX1151 },
    Target { name: "gfx1150", elf_machine: 0x43, ..GFX1151 },
    GFX1151,
    Target { name: "gfx1152", elf_machine: 0x55, l2: l2(1, 128, 4), ..GFX1151 },
    Target { name: "gfx1200", elf_machine: 0x48, l2: l2(4, 256, 16), ..GFX1201 },
    GFX1201,
];

impl Target {
    /// Looks a target up by its `gfx` name.
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }
}

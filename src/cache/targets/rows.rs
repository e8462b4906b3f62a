//! One row for each target.

use super::{Fact, Fields, Gcn, Generation, Grade, Isa, Target};
use crate::units::{KIB, MIB};

const fn documented(value: u64, source: &'static str) -> Fact {
    Fact { value, grade: Grade::Documented, source }
}

const fn inferred(value: u64, source: &'static str) -> Fact {
    Fact { value, grade: Grade::Inferred, source }
}

const fn assumed(value: u64) -> Fact {
    Fact { value, grade: Grade::Assumed, source: "no published figure" }
}

const SPECS: &str = "ROCm GPU specifications";
const DRIVERS: &str = "Mesa and Linux KFD sources";
const WHITEPAPER: &str = "AMD CDNA whitepaper";
const PROFILER_DOCS: &str = "rocprofiler-compute documentation";
const MESA: &str = "Mesa and PAL sources";
const LIKE_GFX1030: &str = "256 KiB a channel, as on gfx1030";
const LIKE_GFX1100: &str = "256 KiB a channel, as on gfx1100";

const GLC_SLC: Fields = &[&["glc"], &["slc"]];
const GLC_SLC_DLC: Fields = &[&["glc"], &["slc"], &["dlc"]];
const SC_NT: Fields = &[&["sc0"], &["sc1"], &["nt"]];
/// gfx12's `scope:`, which without a value is the compute unit.
const SCOPES: &[&str] = &["se", "dev", "sys"];

const GFX9: Gcn = Gcn {
    generation: Generation::Gfx9,
    loads: GLC_SLC,
    stores: GLC_SLC,
    atomics: GLC_SLC,
    refused: &[],
    user_sgprs: 2,
    unified_vgprs: false,
    valu_sgpr_wait: 0,
    first_llvm: 14,
};
const CDNA3: Gcn = Gcn {
    generation: Generation::Gfx94,
    loads: SC_NT,
    stores: SC_NT,
    atomics: SC_NT,
    unified_vgprs: true,
    valu_sgpr_wait: 2,
    first_llvm: 19,
    ..GFX9
};
const RDNA2: Gcn =
    Gcn { generation: Generation::Gfx10, loads: GLC_SLC_DLC, stores: GLC_SLC_DLC, ..GFX9 };
const RDNA3: Gcn =
    Gcn { generation: Generation::Gfx11, atomics: GLC_SLC_DLC, first_llvm: 19, ..RDNA2 };
/// In wave32, Navi 31 and 33 must start with 16 SGPRs set: LLVM's `user-sgpr-init16-bug`.
const RDNA3_WITH_16_SGPRS: Gcn = Gcn { user_sgprs: 15, ..RDNA3 };
const RDNA4: Gcn = Gcn {
    generation: Generation::Gfx12,
    loads: &[SCOPES, &["nt", "ht", "lu", "nt-rt", "rt-nt", "nt-ht"]],
    stores: &[SCOPES, &["nt", "ht", "wb", "nt-rt", "rt-nt", "nt-ht", "nt-wb"]],
    // A cascading atomic is complete only at some later release, so it cannot be timed.
    atomics: &[SCOPES, &["nt"], &["return"]],
    refused: &["atomic+sys+nt+return"],
    ..RDNA3
};

const GFX900: Target = Target {
    name: "gfx900",
    aliases: &["vega10", "mi25", "vega56", "vega64"],
    size: documented(4 * MIB, SPECS),
    line: documented(64, DRIVERS),
    banks: documented(16, MESA),
    ways: inferred(16, "gem5's default; AMD publishes no figure"),
    interleave: inferred(256, "the amdgpu driver's channel steering table"),
    dies: 1,
    cut_down: false,
    companion: false,
    l1: (16 * KIB, 64),
    gl1: None,
    l3: None,
    compute_units: 64,
    // No figures are published for Vega, so MI100's stand in.
    latency: [134.0, 265.0, 545.0],
    cache_bits: GLC_SLC,
    other_loads: &[],
    l1_bypass: &["glc"],
    counter_block: "TCC",
    isa: Isa::Gcn(GFX9),
};

const GFX908: Target = Target {
    name: "gfx908",
    aliases: &["mi100"],
    size: documented(8 * MIB, SPECS),
    banks: documented(32, WHITEPAPER),
    ways: documented(16, WHITEPAPER),
    interleave: documented(256, PROFILER_DOCS),
    compute_units: 120,
    ..GFX900
};

const GFX942: Target = Target {
    name: "gfx942",
    aliases: &["mi300x", "mi300", "mi300a", "mi325x"],
    size: documented(4 * MIB, SPECS),
    line: documented(128, DRIVERS),
    banks: documented(16, WHITEPAPER),
    interleave: assumed(256),
    dies: 8,
    l1: (32 * KIB, 128),
    l3: Some((documented(256 * MIB, SPECS), 880.0)),
    compute_units: 304,
    latency: [118.0, 213.0, 458.0],
    cache_bits: SC_NT,
    l1_bypass: &["sc1", "nt"],
    isa: Isa::Gcn(CDNA3),
    ..GFX908
};

const GFX1030: Target = Target {
    name: "gfx1030",
    aliases: &["navi21", "rx6950xt", "rx6900xt", "rx6800xt", "rx6800", "w6800", "v620"],
    line: documented(128, DRIVERS),
    ways: assumed(16),
    interleave: assumed(256),
    cut_down: true,
    l1: (16 * KIB, 128),
    gl1: Some((128 * KIB, 123.0)),
    // The one published figure for its memory is suspect, so MI300X's stands in.
    l3: Some((documented(128 * MIB, SPECS), 880.0)),
    compute_units: 80,
    latency: [73.0, 221.0, 423.0],
    cache_bits: GLC_SLC_DLC,
    l1_bypass: &["glc+dlc"],
    counter_block: "GL2C",
    isa: Isa::Gcn(RDNA2),
    ..GFX900
};

// We found no latencies for gfx11 or gfx12, so in every row below gfx1030's stand in.
const GFX1100: Target = Target {
    name: "gfx1100",
    aliases: &["navi31", "rx7900xtx", "rx7900xt", "rx7900gre", "rx7900", "w7900", "w7800"],
    size: documented(6 * MIB, SPECS),
    banks: documented(24, MESA),
    l1: (32 * KIB, 128),
    gl1: Some((256 * KIB, 123.0)),
    l3: Some((documented(96 * MIB, SPECS), 880.0)),
    compute_units: 96,
    // `glc` now passes GL1 by as well, and `dlc` is about the Infinity Cache.
    l1_bypass: &["glc"],
    isa: Isa::Gcn(RDNA3_WITH_16_SGPRS),
    ..GFX1030
};

const GFX1151: Target = Target {
    name: "gfx1151",
    aliases: &["strix-halo", "8060s"],
    size: documented(2 * MIB, SPECS),
    line: inferred(128, "as on gfx1100"),
    banks: assumed(8),
    l3: Some((documented(32 * MIB, SPECS), 880.0)),
    compute_units: 40,
    isa: Isa::Gcn(RDNA3),
    ..GFX1100
};

const GFX1150: Target = Target {
    name: "gfx1150",
    aliases: &["890m"],
    companion: true,
    l3: None,
    compute_units: 16,
    latency: [73.0, 221.0, 880.0],
    ..GFX1151
};

const GFX1201: Target = Target {
    name: "gfx1201",
    aliases: &["navi48", "rx9070xt", "rx9070", "r9700"],
    size: documented(8 * MIB, SPECS),
    line: documented(256, DRIVERS),
    banks: documented(32, MESA),
    // Its L0's line is unknown, so gfx1100's stands in. The specifications give it no GL1.
    gl1: None,
    l3: Some((documented(64 * MIB, SPECS), 880.0)),
    compute_units: 64,
    // The other scopes also pass L0 by, the split hints recombine these, and `lu` may drop data.
    cache_bits: &[&["dev"], &["nt", "ht"]],
    l1_bypass: &["dev", "se", "sys"],
    isa: Isa::Gcn(RDNA4),
    ..GFX1100
};

/// The supported AMD targets, then NVIDIA's.
pub static TARGETS: [Target; 19] = [
    GFX900,
    Target { name: "gfx906", aliases: &["vega20", "mi50", "mi60", "radeon-vii"], ..GFX900 },
    GFX908,
    Target {
        name: "gfx90a",
        aliases: &["mi210", "mi200", "mi250", "mi250x"],
        line: documented(128, DRIVERS),
        compute_units: 104,
        latency: [128.0, 250.0, 585.0],
        isa: Isa::Gcn(Gcn { unified_vgprs: true, ..GFX9 }),
        ..GFX908
    },
    GFX942,
    Target {
        name: "gfx950",
        aliases: &["mi355x", "mi350", "mi350x"],
        isa: Isa::Gcn(Gcn { first_llvm: 22, ..CDNA3 }),
        ..GFX942
    },
    GFX1030,
    GFX1100,
    GFX1151,
    GFX1201,
    Target {
        name: "gfx1031",
        aliases: &["navi22", "rx6750xt", "rx6700xt", "rx6700"],
        size: documented(3 * MIB, SPECS),
        banks: inferred(12, LIKE_GFX1030),
        l3: Some((documented(96 * MIB, SPECS), 880.0)),
        compute_units: 40,
        ..GFX1030
    },
    Target {
        name: "gfx1032",
        aliases: &["navi23", "rx6650xt", "rx6600xt", "rx6600", "w6600"],
        size: documented(2 * MIB, SPECS),
        banks: inferred(8, LIKE_GFX1030),
        l3: Some((documented(32 * MIB, SPECS), 880.0)),
        compute_units: 32,
        ..GFX1030
    },
    Target {
        name: "gfx1101",
        aliases: &["navi32", "rx7800xt", "rx7700xt", "w7700", "v710"],
        size: documented(4 * MIB, SPECS),
        banks: inferred(16, LIKE_GFX1100),
        l3: Some((documented(64 * MIB, SPECS), 880.0)),
        compute_units: 60,
        isa: Isa::Gcn(RDNA3),
        ..GFX1100
    },
    Target {
        name: "gfx1102",
        aliases: &["navi33", "rx7600", "rx7600xt"],
        size: documented(2 * MIB, SPECS),
        banks: inferred(8, LIKE_GFX1100),
        l3: Some((documented(32 * MIB, SPECS), 880.0)),
        compute_units: 32,
        ..GFX1100
    },
    Target { name: "gfx1103", aliases: &["780m"], compute_units: 12, ..GFX1150 },
    GFX1150,
    Target {
        name: "gfx1152",
        aliases: &["860m"],
        size: documented(MIB, SPECS),
        banks: assumed(4),
        compute_units: 8,
        ..GFX1150
    },
    Target {
        name: "gfx1200",
        aliases: &["navi44", "rx9060xt", "rx9060"],
        size: documented(4 * MIB, SPECS),
        banks: inferred(16, "256 KiB a channel, as on gfx1201"),
        l3: Some((documented(32 * MIB, SPECS), 880.0)),
        compute_units: 32,
        ..GFX1201
    },
    Target {
        name: "sm_90",
        aliases: &["h100", "h200", "gh200", "cuda", "ptx"],
        size: Fact {
            value: 50 * MIB,
            grade: Grade::Reported,
            source: "the CUDA driver on an H100",
        },
        line: inferred(128, "mt4g's measurements"),
        banks: assumed(1),
        ways: assumed(16),
        interleave: assumed(128),
        dies: 1,
        cut_down: false,
        companion: false,
        l1: (128 * KIB, 128),
        gl1: None,
        l3: None,
        compute_units: 132,
        latency: [38.0, 279.0, 520.0],
        cache_bits: &[&["ca", "cg", "cs", "lu", "cv"]],
        other_loads: &[
            "nc",
            "l1-no-allocate",
            "nc+l1-no-allocate",
            "evict-first",
            "evict-last",
            "evict-unchanged",
            "evict-normal",
        ],
        l1_bypass: &[
            "cg",
            "lu",
            "cv",
            "evict-first",
            "evict-last",
            "evict-unchanged",
            "evict-normal",
        ],
        counter_block: "lts",
        isa: Isa::Ptx,
    },
];

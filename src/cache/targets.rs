//! The table of targets: everything that differs between them. `docs/targets.md` gives the sources in full.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::units::{KIB, MIB};

/// How far a figure can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// Stated by the vendor's text or source code.
    Documented,
    /// Follows from other facts, and is stated nowhere.
    Inferred,
    /// Unknown, so a usual value stands in; or given by the user.
    Assumed,
    /// What the driver or the operating system claims.
    Reported,
}

#[derive(Clone, Copy, Debug)]
pub struct Fact {
    pub value: u64,
    pub grade: Grade,
    pub source: &'static str,
}

#[derive(Debug)]
pub struct Target {
    pub name: &'static str,
    /// Other names that select it, the best known first.
    pub aliases: &'static [&'static str],
    /// L2 bytes; per die where there are several.
    pub size: Fact,
    pub line: Fact,
    /// L2 channels; per die where there are several.
    pub banks: Fact,
    pub ways: Fact,
    pub interleave: Fact,
    /// The most dies that one device of this target has, each with its own L2.
    pub dies: u32,
    /// Bytes and line bytes of the first-level vector cache.
    pub l1: (u64, u64),
    /// RDNA's cache between that one and L2: its bytes, and its cycles in the simulator.
    pub gl1: Option<(u64, f64)>,
    /// The Infinity Cache: its bytes, and the simulator's cycles to the memory behind it.
    pub l3: Option<(Fact, f64)>,
    /// Those of its best-known card, for the simulator only.
    pub compute_units: u32,
    /// Cycles to L1, L2 and the level behind it, for the simulator only.
    pub latency: [f64; 3],
    /// The modifiers that a load takes.
    pub cache_bits: &'static [&'static str],
    /// Further forms of a load, which are used only when they are asked for.
    pub other_loads: &'static [&'static str],
    /// A load with all the bits of any one of these passes L1 by. The first is the variant `l2`.
    pub l1_bypass: &'static [&'static str],
    /// The L2's name in counters.
    pub counter_block: &'static str,
    pub isa: Isa,
}

#[derive(Debug)]
pub enum Isa {
    Gcn(Gcn),
    Ptx,
}

/// What the emitter has to know of an AMD target.
#[derive(Debug)]
pub struct Gcn {
    /// RDNA: other mnemonics for carries, a counter of its own for stores, wave32 unless told otherwise.
    pub rdna: bool,
    /// One file holds vector and accumulation registers: the descriptor needs `accum_offset`, and
    /// 64-bit operands start at an even register.
    pub unified_vgprs: bool,
    /// Wait states between a VALU write of an SGPR or VCC and a VALU read of it.
    pub valu_sgpr_wait: u32,
    /// The oldest LLVM known to assemble it.
    pub first_llvm: u32,
}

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
const GFX9: Gcn = Gcn { rdna: false, unified_vgprs: false, valu_sgpr_wait: 0, first_llvm: 14 };
const CDNA3: Gcn = Gcn { unified_vgprs: true, valu_sgpr_wait: 2, first_llvm: 19, ..GFX9 };

const GFX900: Target = Target {
    name: "gfx900",
    aliases: &["vega10", "mi25"],
    size: documented(4 * MIB, SPECS),
    line: documented(64, DRIVERS),
    banks: documented(16, "Mesa and PAL sources"),
    ways: inferred(16, "gem5's default; AMD publishes no figure"),
    interleave: inferred(256, "the amdgpu driver's channel steering table"),
    dies: 1,
    l1: (16 * KIB, 64),
    gl1: None,
    l3: None,
    compute_units: 64,
    // No figures are published for Vega, so MI100's stand in.
    latency: [134.0, 265.0, 545.0],
    cache_bits: &["glc", "slc"],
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
    cache_bits: &["sc0", "sc1", "nt"],
    l1_bypass: &["sc1", "nt"],
    isa: Isa::Gcn(CDNA3),
    ..GFX908
};

/// The supported AMD targets, then NVIDIA's.
pub static TARGETS: [Target; 8] = [
    GFX900,
    Target { name: "gfx906", aliases: &["vega20", "mi50", "mi60"], ..GFX900 },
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
    Target {
        name: "gfx1030",
        aliases: &["navi21"],
        line: documented(128, DRIVERS),
        ways: assumed(16),
        interleave: assumed(256),
        l1: (16 * KIB, 128),
        gl1: Some((128 * KIB, 123.0)),
        // The one published figure for its memory is suspect, so MI300X's stands in.
        l3: Some((documented(128 * MIB, SPECS), 880.0)),
        compute_units: 80,
        latency: [73.0, 221.0, 423.0],
        cache_bits: &["glc", "slc", "dlc"],
        l1_bypass: &["glc+dlc"],
        counter_block: "GL2C",
        isa: Isa::Gcn(Gcn { rdna: true, ..GFX9 }),
        ..GFX900
    },
    Target {
        name: "sm_90",
        aliases: &["h100", "cuda", "ptx"],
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
        l1: (128 * KIB, 128),
        gl1: None,
        l3: None,
        compute_units: 132,
        latency: [38.0, 279.0, 520.0],
        cache_bits: &["ca", "cg", "cs", "lu", "cv"],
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

impl Target {
    /// Looks a target up by name or alias. Feature suffixes such as `:xnack-` are ignored.
    pub fn find(name: &str) -> Result<&'static Self> {
        let bare = name.split(':').next().unwrap_or(name).trim().to_ascii_lowercase();
        let known =
            TARGETS.iter().find(|target| target.name == bare || target.aliases.contains(&&*bare));
        known.ok_or_else(|| {
            let names: Vec<String> = TARGETS
                .iter()
                .map(|target| format!("{} ({})", target.name, target.aliases[0]))
                .collect();
            Error::input(format!(
                "target `{name}` is not supported; use one of {}",
                names.join(", ")
            ))
        })
    }

    /// The row that serves every NVIDIA card, since the driver compiles PTX for each.
    pub fn nvidia() -> &'static Self {
        &TARGETS[TARGETS.len() - 1]
    }

    pub fn gcn(&self) -> Option<&Gcn> {
        match &self.isa {
            Isa::Gcn(gcn) => Some(gcn),
            Isa::Ptx => None,
        }
    }
}

/// Whose cache is under test.
#[derive(Clone, Copy, Debug)]
pub enum Processor {
    /// Its L2.
    Gpu(&'static Target),
    /// Its L1d, by a clock that cannot time one load.
    Cpu,
}

impl From<&'static Target> for Processor {
    fn from(target: &'static Target) -> Self {
        Self::Gpu(target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_size_follows_the_target_and_an_unknown_one_gets_none() {
        assert_eq!(Target::find("MI100").unwrap().line.value, 64);
        assert_eq!(Target::find("gfx90a:sramecc+:xnack-").unwrap().line.value, 128);
        let refusal = Target::find("gfx1100").unwrap_err().to_string();
        assert!(refusal.contains("gfx1100") && refusal.contains("gfx908 (mi100)"), "{refusal}");
    }
}

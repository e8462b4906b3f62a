//! The table of targets: everything that differs between them. `docs/targets.md` gives the sources in full.

mod rows;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
pub use rows::TARGETS;

/// How far a figure can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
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

/// The modifiers of an instruction, field by field. It takes at most one value from each field, so a
/// lone bit is a field with one value.
pub type Fields = &'static [&'static [&'static str]];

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
    /// Some of its cards have fewer L2 channels than the row says, the rest being fused off.
    pub cut_down: bool,
    /// A small integrated GPU, which often sits beside the card that the user means.
    pub companion: bool,
    /// Bytes and line bytes of the first-level vector cache.
    pub l1: (u64, u64),
    /// RDNA's cache between that one and L2: its bytes, and its cycles in the simulator.
    pub gl1: Option<(u64, f64)>,
    /// The Infinity Cache: its bytes, and the simulator's cycles to the memory behind it.
    pub l3: Option<(Fact, f64)>,
    /// Those of its best-known card, for the simulator and where no driver says.
    pub compute_units: u32,
    /// Cycles to L1, L2 and the level behind it, for the simulator only.
    pub latency: [f64; 3],
    /// The modifiers of a load that a sweep covers by default.
    pub cache_bits: Fields,
    /// Further forms of a PTX load, which are used only when they are asked for.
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

/// Which of the dialects in `kernel::gcn` an AMD target speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    Gfx9,
    Gfx94,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// What the emitter has to know of an AMD target.
#[derive(Debug)]
pub struct Gcn {
    pub generation: Generation,
    /// Every modifier that each kind of access takes.
    pub loads: Fields,
    pub stores: Fields,
    pub atomics: Fields,
    /// Operations that those allow, and that LLVM does not assemble.
    pub refused: &'static [&'static str],
    /// SGPRs that the descriptor claims for itself. Up to gfx11, the workgroup's number follows them.
    pub user_sgprs: u32,
    /// One file holds vector and accumulation registers: the descriptor needs `accum_offset`, and
    /// 64-bit operands start at an even register.
    pub unified_vgprs: bool,
    /// Wait states between a VALU write of an SGPR or VCC and a VALU read of it.
    pub valu_sgpr_wait: u32,
    /// The oldest LLVM known to assemble it.
    pub first_llvm: u32,
}

impl Target {
    /// Looks a target up by name or alias. Feature suffixes such as `:xnack-` are ignored.
    pub fn find(name: &str) -> Result<&'static Self> {
        let bare = name.split(':').next().unwrap_or(name).trim().to_ascii_lowercase();
        let known =
            TARGETS.iter().find(|target| target.name == bare || target.aliases.contains(&&*bare));
        known.ok_or_else(|| {
            let names: Vec<String> = TARGETS.iter().map(Self::title).collect();
            Error::input(format!(
                "target `{name}` is not supported; use one of {}",
                names.join(", ")
            ))
        })
    }

    /// Such as `gfx908 (mi100)`.
    pub fn title(&self) -> String {
        format!("{} ({})", self.name, self.aliases[0])
    }

    /// The row that serves every NVIDIA card, since the driver compiles PTX for each.
    pub fn nvidia() -> &'static Self {
        &TARGETS[TARGETS.len() - 1]
    }

    /// The work-items that a compute unit runs at once. RDNA's has two SIMDs, of 16 waves of 32.
    pub fn resident_lanes(&self) -> u32 {
        match self.gcn().map(|gcn| gcn.generation) {
            Some(Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12) => 1024,
            Some(Generation::Gfx9 | Generation::Gfx94) | None => 2048,
        }
    }

    /// The work-items in a wave of our kernels.
    pub fn wave_lanes(&self) -> u32 {
        match self.gcn().map(|gcn| gcn.generation) {
            Some(Generation::Gfx9 | Generation::Gfx94) => 64,
            Some(Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12) | None => 32,
        }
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
        let refusal = Target::find("gfx1010").unwrap_err().to_string();
        assert!(refusal.contains("gfx1010") && refusal.contains("gfx908 (mi100)"), "{refusal}");
    }
}

//! The table of targets: everything that differs between them. `docs/targets.md` gives the sources in full.

mod names;
mod rows;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use names::model;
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
    /// Other names that select it, the best known first. A card with less L2 than the row is left out.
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
    /// Looks a target up by its name or a card's, in any case and spacing.
    pub fn find(name: &str) -> Result<&'static Self> {
        let wanted = model(name);
        let known = TARGETS.iter().find(|target| {
            target.aliases.iter().chain([&target.name]).any(|own| model(own) == wanted)
        });
        known.ok_or_else(|| {
            let names: Vec<String> = TARGETS.iter().map(Self::title).collect();
            Error::input(format!(
                "target `{name:.80}` is not supported; use one of {}",
                names.join(", ")
            ))
        })
    }

    pub fn l1_ways(&self) -> Fact {
        let (value, grade, source) = match self.name {
            "gfx908" | "gfx942" => {
                (64, Grade::Inferred, "from timings that caps-tum/mt4g publishes")
            }
            _ if self.gcn().is_some() => (64, Grade::Assumed, "as on MI100 and MI300X"),
            _ => (4, Grade::Assumed, "as on Hopper"),
        };
        Fact { value, grade, source }
    }

    /// Such as `gfx908 (mi100)`.
    pub fn title(&self) -> String {
        format!("{} ({})", self.name, self.aliases[0])
    }

    /// What to call a model of it that was asked for as `given`. The row's figures are those of its
    /// best-known card, so under any other card's name it is only the target.
    pub fn model_name(&self, given: &str) -> String {
        match [self.name, self.aliases[0]].map(model).contains(&model(given)) {
            true => self.aliases[0].to_ascii_uppercase(),
            false => self.name.to_owned(),
        }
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

    /// The pairs are those of ROCm's GPU specifications and LLVM's table of processors.
    #[test]
    fn a_card_is_found_by_its_shop_name_in_any_case_and_spacing() {
        for (target, cards) in [
            ("gfx900", "Radeon RX Vega 64, Radeon Instinct MI25, Vega 10"),
            ("gfx906", "radeon-vii, AMD Radeon(TM) Pro VII, RadeonVII, MI50 (32GB), AMD Vega 20"),
            ("gfx908", "AMD Instinct\u{2122} MI100 Accelerator, mi-100, GFX 908"),
            ("gfx942", "AMD Instinct MI300X OAM, mi_300a"),
            ("gfx1030", "rx6800, Radeon RX 6950 XT, Radeon PRO W6800, V620"),
            ("gfx1031", "RX 6700 XT, 6750xt, Navi 22"),
            ("gfx1032", "Radeon RX 6600, 6650 XT, Radeon PRO W6600"),
            ("gfx1100", "7900xtx, RX\u{a0}7900\u{a0}GRE, Radeon PRO W7900 Dual Slot, W7800 48GB"),
            ("gfx1101", "7800 XT, Radeon PRO V710"),
            ("gfx1103", "AMD Radeon 780M Graphics"),
            ("gfx1151", "Strix Halo"),
            ("gfx1201", "r9700, AMD Radeon AI PRO R9700, 9070XT"),
            ("sm_90", "NVIDIA H100 80GB HBM3, sm90"),
        ] {
            for card in cards.split(", ") {
                assert_eq!(Target::find(card).unwrap().name, target, "{card}");
            }
        }
    }

    #[test]
    fn a_like_name_of_another_chip_or_cache_is_refused() {
        let cards = "RX 6800M, Radeon HD 7900, Radeon RX Vega 10, Radeon Pro Vega 20, RX 9070 GRE, Radeon, ";
        for card in cards.split(", ") {
            assert!(Target::find(card).is_err(), "{card}");
        }
    }

    #[test]
    fn no_two_targets_share_a_name() {
        for target in &TARGETS {
            for alias in target.aliases {
                assert_eq!(Target::find(alias).unwrap().name, target.name);
            }
        }
    }
}

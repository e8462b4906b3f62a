//! Load variants: which cache-control bits a load carries.

use std::fmt;

use crate::cache::{Isa, Processor, TARGETS, Target};
use crate::error::{Error, Result};

/// Every modifier of every target, in the order in which assemblers want them.
const BITS: [&str; 11] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "ca", "cg", "cs", "lu", "cv"];

/// A set of modifiers.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Variant(u16);

impl Variant {
    pub const PLAIN: Self = Self(0);

    /// Parses `plain`, `l2` or bits joined by `+`, whether or not `target` has them.
    fn parse(name: &str, target: Processor) -> Result<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "plain" => Ok(Self::PLAIN),
            "l2" => Ok(Self::l2(target)),
            bits => Self::from_bits(bits).ok_or_else(|| {
                Error::input(format!(
                    "unknown variant `{name}`; use l2 or one of {}",
                    names(&Self::all(target))
                ))
            }),
        }
    }

    /// Refuses a name that no target has any use for.
    pub fn check_name(name: &str) -> Result<()> {
        Self::parse(name, Processor::Cpu).map(drop).map_err(|_| {
            Error::input(format!(
                "unknown variant `{name}`; use plain, l2, or bits joined by `+`, from {}",
                BITS.join(", ")
            ))
        })
    }

    fn from_bits(bits: &str) -> Option<Self> {
        let add = |sum: u16, bit: &str| {
            Some(sum | 1 << BITS.iter().position(|&known| known == bit.trim())?)
        };
        bits.split('+').try_fold(0, add).map(Self)
    }

    /// Parses a variant that `target` must have.
    pub fn find(name: &str, target: impl Into<Processor>) -> Result<Self> {
        let target = target.into();
        let variant = Self::parse(name, target)?;
        variant.absence(target).map_or(Ok(variant), |note| Err(Error::input(note)))
    }

    /// The distinct variants among `list` that `target` has, and a note for each that it lacks.
    pub fn select(list: &[&str], target: impl Into<Processor>) -> Result<(Vec<Self>, Vec<String>)> {
        let target = target.into();
        let (mut variants, mut notes) = (Vec::new(), Vec::new());
        for name in list {
            let variant = Self::parse(name, target)?;
            match variant.absence(target) {
                Some(note) => notes.push(note),
                None if variants.contains(&variant) => {}
                None => variants.push(variant),
            }
        }
        if variants.is_empty() {
            return Err(Error::input(notes.join("\n")));
        }
        Ok((variants, notes.into_iter().map(|note| format!("skipped: {note}")).collect()))
    }

    fn absence(self, target: Processor) -> Option<String> {
        let own = Self::all(target);
        if own.contains(&self) {
            return None;
        }
        let here = match target {
            Processor::Gpu(target) => format!("{} ({})", target.name, target.aliases[0]),
            Processor::Cpu => "cpu".to_owned(),
        };
        let others: Vec<&str> = TARGETS
            .iter()
            .filter(|&other| Self::all(other).contains(&self))
            .map(|other| other.name)
            .collect();
        let elsewhere = if others.is_empty() {
            "nor on any other target".to_owned()
        } else {
            format!("only on {}", others.join(", "))
        };
        Some(format!(
            "the variant `{self}` does not exist on {here}, {elsewhere}; here use {}",
            names(&own)
        ))
    }

    /// The variant that reaches the cache under test.
    pub fn l2(target: impl Into<Processor>) -> Self {
        match target.into() {
            Processor::Gpu(target) => Self::from_bits(target.l1_bypass[0]).unwrap_or(Self::PLAIN),
            Processor::Cpu => Self::PLAIN,
        }
    }

    /// Every variant of `target`, plain first. AMD's bits combine; PTX takes one operator at a time.
    pub fn all(target: impl Into<Processor>) -> Vec<Self> {
        let mut all = vec![Self::PLAIN];
        let Processor::Gpu(target) = target.into() else { return all };
        for bit in target.cache_bits.iter().filter_map(|bit| Self::from_bits(bit)) {
            match target.isa {
                Isa::Gcn(_) => all.extend(all.clone().iter().map(|other| Self(other.0 | bit.0))),
                Isa::Ptx => all.push(bit),
            }
        }
        all
    }

    pub fn bypasses_l1(self, target: &Target) -> bool {
        target
            .l1_bypass
            .iter()
            .filter_map(|bits| Self::from_bits(bits))
            .any(|needed| self.0 & needed.0 == needed.0)
    }

    pub fn bits(self) -> impl Iterator<Item = &'static str> {
        BITS.into_iter()
            .enumerate()
            .filter(move |(place, _)| self.0 >> place & 1 == 1)
            .map(|(_, bit)| bit)
    }

    /// The name as part of a symbol or a file name: `glc_slc`.
    pub fn symbol(self) -> String {
        self.to_string().replace('+', "_")
    }
}

fn names(variants: &[Variant]) -> String {
    variants.iter().map(Variant::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::PLAIN => f.pad("plain"),
            _ => f.pad(&self.bits().collect::<Vec<_>>().join("+")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(name: &str) -> &'static Target {
        Target::find(name).unwrap()
    }

    #[test]
    fn each_target_has_its_own_variants() {
        assert_eq!(names(&Variant::all(target("mi100"))), "plain, glc, slc, glc+slc");
        assert_eq!(names(&Variant::all(target("h100"))), "plain, ca, cg, cs, lu, cv");
        assert_eq!(Variant::all(target("gfx1030")).len(), 8);
        for (name, l2) in
            [("vega20", "glc"), ("gfx942", "sc1"), ("gfx1030", "glc+dlc"), ("h100", "cg")]
        {
            assert_eq!(Variant::find("L2", target(name)).unwrap().to_string(), l2);
        }
    }

    #[test]
    fn dlc_on_mi100_is_skipped_or_refused_naming_gfx1030() {
        let (variants, notes) =
            Variant::select(&["slc + GLC", "dlc", "glc+slc"], target("mi100")).unwrap();
        assert_eq!(names(&variants), "glc+slc");
        assert!(notes[0].contains("only on gfx1030"), "{notes:?}");
        assert!(
            Variant::select(&["dlc"], target("mi100")).unwrap_err().to_string().contains("gfx1030")
        );
        assert!(Variant::select(&["glc", "gcl"], target("mi100")).is_err());
    }
}

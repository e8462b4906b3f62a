//! Load variants: which cache-control bits a load carries.

use std::fmt;

use crate::cache::{Fields, Processor, TARGETS, Target};
use crate::error::{Error, Result};

/// Every modifier of every target, in the order in which assemblers want them. From `se` to
/// `return` they are the values of gfx12's two fields.
const BITS: [&str; 28] = [
    "glc",
    "slc",
    "dlc",
    "sc0",
    "sc1",
    "se",
    "dev",
    "sys",
    "nt",
    "ht",
    "nt-rt",
    "rt-nt",
    "nt-ht",
    "wb",
    "nt-wb",
    "return",
    "ca",
    "cg",
    "cs",
    "lu",
    "cv",
    "wt",
    "nc",
    "l1-no-allocate",
    "evict-first",
    "evict-last",
    "evict-unchanged",
    "evict-normal",
];
/// Modifiers that ask for a line to leave soon, each target's first choice first.
const STREAMING: [&str; 7] = ["slc", "nt", "cs", "lu", "evict-first", "nt-rt", "nt-ht"];
/// Modifiers that ask for system memory. Older AMD targets leave that to the kind of memory.
const SYSTEM: [&str; 4] = ["sc0+sc1", "sys", "cv", "wt"];

/// A set of modifiers.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Variant(u32);

impl Variant {
    pub const PLAIN: Self = Self(0);

    /// Parses `plain` or bits, whether or not any target has them. `l2` gives `None`.
    pub fn named(name: &str) -> Result<Option<Self>> {
        match name.trim().to_ascii_lowercase().as_str() {
            "plain" => Ok(Some(Self::PLAIN)),
            "l2" => Ok(None),
            bits => Self::from_bits(bits).map(Some).ok_or_else(|| {
                Error::input(format!(
                    "unknown variant `{name}`; use plain, l2, or bits joined by `+`, from {}",
                    BITS.join(", ")
                ))
            }),
        }
    }

    fn parse(name: &str, target: Processor) -> Result<Self> {
        let unknown = |_| {
            Error::input(format!(
                "unknown variant `{name}`; use l2 or one of {}",
                names(&Self::valid(target))
            ))
        };
        Ok(Self::named(name).map_err(unknown)?.unwrap_or(Self::l2(target)))
    }

    /// Bits are joined by `+`, by blanks as in assembly, or by dots as in PTX and Triton.
    fn from_bits(bits: &str) -> Option<Self> {
        let parts = bits.split('+').map(|part| part.trim().trim_start_matches('.'));
        let mut words = parts.flat_map(|part| part.split('.')).flat_map(|part| {
            // An empty part stays, and is refused.
            part.split_whitespace().chain(part.is_empty().then_some(""))
        });
        words.try_fold(0, |sum, word| Some(sum | mask(word)?)).map(Self)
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
        let own = Self::valid(target);
        if own.contains(&self) {
            return None;
        }
        let others = TARGETS.iter().filter(|&other| Self::valid(other).contains(&self));
        let advice = match target {
            Processor::Gpu(target) => self.advice(target) + ", and ",
            Processor::Cpu => String::new(),
        };
        let place = lacking(target, others);
        Some(format!(
            "the variant `{self}` does not exist on {place}; {advice}here use {}",
            names(&own)
        ))
    }

    /// The one of `own` that has the first of `wanted` there is, and that streams if this one does.
    pub(super) fn among(self, own: &[Self], wanted: &[&str]) -> Self {
        let first = |spellings: &[&str]| {
            let mut known = spellings.iter().filter_map(|bits| Self::from_bits(bits));
            known.find(|bits| own.contains(bits)).unwrap_or(Self::PLAIN)
        };
        let streaming = first(if self.has_any(&STREAMING) { &STREAMING } else { &[] });
        let both = Self(first(wanted).0 | streaming.0);
        // PTX takes one modifier at a time, and has one that does both.
        if own.contains(&both) { both } else { first(&["evict-first"]) }
    }

    /// The one of `own` that goes as far as this one, where `past_l1` passes L1 by, and what else that takes.
    pub(super) fn nearest(self, own: &[Self], past_l1: &str) -> (Self, &'static str) {
        if self.has_any(&SYSTEM) {
            let nearest = self.among(own, &[&SYSTEM[..], &[past_l1]].concat());
            let has_scope = own.iter().any(|own| own.has_any(&SYSTEM));
            return (nearest, if has_scope { "" } else { ", on uncached memory" });
        }
        // `nt` and `lu` are asked for to stream, though on some targets they also pass L1 by.
        let rest = Self(self.0 & !Self::from_bits("nt+lu").map_or(0, |hints| hints.0));
        let passes_l1 = self.has("glc") || TARGETS.iter().any(|other| rest.bypasses_l1(other));
        (self.among(own, passes_l1.then_some(past_l1).as_slice()), "")
    }

    pub(super) fn advice(self, target: &'static Target) -> String {
        match self.nearest(&Self::valid(target), target.l1_bypass[0]) {
            (nearest, proviso) if nearest == Self::l2(target) => {
                format!("the nearest there is `l2` ({nearest}){proviso}")
            }
            (nearest, proviso) => format!("the nearest there is `{nearest}`{proviso}"),
        }
    }

    /// The variant that reaches the cache under test.
    pub fn l2(target: impl Into<Processor>) -> Self {
        match target.into() {
            Processor::Gpu(target) => Self::from_bits(target.l1_bypass[0]).unwrap_or(Self::PLAIN),
            Processor::Cpu => Self::PLAIN,
        }
    }

    /// The variants of `target` that are swept and emitted by default, plain first.
    pub fn all(target: impl Into<Processor>) -> Vec<Self> {
        match target.into() {
            Processor::Gpu(target) => Self::combinations(target.cache_bits),
            Processor::Cpu => vec![Self::PLAIN],
        }
    }

    /// Every way to take at most one value from each field, plain first.
    pub(super) fn combinations(fields: Fields) -> Vec<Self> {
        let mut all = vec![Self::PLAIN];
        for field in fields {
            let without = all.clone();
            for value in field.iter().filter_map(|value| Self::from_bits(value)) {
                all.extend(without.iter().map(|other| Self(other.0 | value.0)));
            }
        }
        all
    }

    /// Every variant that a load takes on `target`.
    pub fn valid(target: impl Into<Processor>) -> Vec<Self> {
        let target = target.into();
        let mut valid = Self::all(target);
        if let Processor::Gpu(target) = target {
            let mut others = Self::combinations(target.gcn().map_or(&[], |isa| isa.loads));
            others.retain(|other| !valid.contains(other));
            valid.extend(others);
            valid.extend(target.other_loads.iter().filter_map(|bits| Self::from_bits(bits)));
        }
        valid
    }

    pub fn has(self, bit: &str) -> bool {
        self.bits().any(|own| own == bit)
    }

    /// Whether it asks L2 to keep the line.
    pub fn protects(self) -> bool {
        self.has("evict-last")
    }

    pub fn bypasses_l1(self, target: &Target) -> bool {
        self.has_any(target.l1_bypass)
    }

    /// Whether it has all the bits of any one of `spellings`.
    pub(super) fn has_any(self, spellings: &[&str]) -> bool {
        let mut known = spellings.iter().filter_map(|bits| Self::from_bits(bits));
        known.any(|needed| self.0 & needed.0 == needed.0)
    }

    pub fn bits(self) -> impl Iterator<Item = &'static str> {
        BITS.into_iter()
            .enumerate()
            .filter(move |(place, _)| self.0 >> place & 1 == 1)
            .map(|(_, bit)| bit)
    }

    /// The name as part of a symbol or a file name: `glc_slc`.
    pub fn symbol(self) -> String {
        self.to_string().replace(['+', '-'], "_")
    }
}

/// The bits of one word: ours, a manual's `GLC=1`, or an assembler's `L2::evict_first` or `scope:SCOPE_DEV`.
fn mask(word: &str) -> Option<u32> {
    if let Some(place) = BITS.iter().position(|&bit| bit == word) {
        return Some(1 << place);
    } else if let Some((bit, value)) = word.split_once('=') {
        return mask(bit)
            .filter(|_| matches!(value, "0" | "1"))
            .map(|bits| if value == "1" { bits } else { 0 });
    }
    let word = word.replace("::", "-").replace('_', "-");
    let strip = |prefixes: &[&str], word| {
        prefixes.iter().fold(word, |rest, prefix| str::strip_prefix(rest, prefix).unwrap_or(rest))
    };
    let bits: &[&str] = match strip(&["scope:", "th:"], &word) {
        // The defaults of gfx12's fields.
        "scope-cu" | "th-load-rt" | "th-store-rt" | "th-atomic-rt" => &[],
        // LLVM has these names only at system scope.
        "th-load-bypass" => &["sys", "lu"],
        "th-store-bypass" => &["sys", "wb"],
        "th-atomic-nt-return" => &["nt", "return"],
        "no-allocate" => &["l1-no-allocate"],
        word => &[strip(&["l2-", "scope-", "th-load-", "th-store-", "th-atomic-"], word)],
    };
    bits.iter().map(|bit| Some(1 << BITS.iter().position(|known| known == bit)?)).sum()
}

/// `gfx908 (mi100), only on gfx1030`: where something is absent, and the `others` that have it.
pub(super) fn lacking<'a>(here: Processor, others: impl Iterator<Item = &'a Target>) -> String {
    let here = match here {
        Processor::Gpu(target) => target.title(),
        Processor::Cpu => "cpu".to_owned(),
    };
    match Vec::from_iter(others.map(|other| other.name)).join(", ") {
        others if others.is_empty() => format!("{here}, nor on any other target"),
        others => format!("{here}, only on {others}"),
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
        for (name, l2) in [
            ("vega20", "glc"),
            ("gfx942", "sc1"),
            ("gfx1030", "glc+dlc"),
            ("gfx1100", "glc"),
            ("gfx1201", "dev"),
            ("h100", "cg"),
        ] {
            assert_eq!(Variant::find("L2", target(name)).unwrap().to_string(), l2);
        }
    }

    #[test]
    fn gfx12_takes_one_scope_and_one_hint() {
        let find = |name| Variant::find(name, target("gfx1201")).map(|found| found.to_string());
        assert_eq!(Variant::valid(target("gfx1201")).len(), 4 * 7);
        assert_eq!(find("th:TH_LOAD_NT_RT+scope:SCOPE_SE").unwrap(), "se+nt-rt");
        for name in ["dev+sys", "nt+ht", "dev+wb", "dev+return"] {
            assert!(find(name).unwrap_err().to_string().contains("nor on any other"), "{name}");
        }
        assert!(find("glc+slc").unwrap_err().to_string().contains("nearest there is `dev+nt`"));
    }

    #[test]
    fn bits_are_taken_as_triton_and_the_manuals_spell_them() {
        let named = |name| Variant::named(name).ok().flatten().map(|found| found.to_string());
        for (written, ours) in [
            (".cg", "cg"),
            (" .CV ", "cv"),
            (".nc.L1::no_allocate", "nc+l1-no-allocate"),
            ("evict_last", "evict-last"),
            ("SC1  sc0", "sc0+sc1"),
            ("GLC=1 SLC=0 DLC=1", "glc+dlc"),
            ("th:TH_LOAD_NT scope:SCOPE_DEV", "dev+nt"),
            ("th:TH_LOAD_RT scope:SCOPE_CU", "plain"),
            ("th:TH_LOAD_BYPASS scope:SCOPE_SYS", "sys+lu"),
        ] {
            assert_eq!(named(written).as_deref(), Some(ours), "{written}");
        }
        for written in ["", ".", "glc+", "glc=2", "glc plain", "sc0 sc2"] {
            assert_eq!(named(written), None, "{written}");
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

//! What one access does: its kind, and its cache bits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Variant;
use crate::cache::{Isa, TARGETS, Target, Treatment};
use crate::error::{Error, Result};

/// PTX's forms besides loads. Each takes one cache operator or one L2 priority.
const PTX_OPERATIONS: [&str; 14] = [
    "store",
    "store+cg",
    "store+cs",
    "store+wt",
    "store+evict-first",
    "store+evict-last",
    "store+evict-unchanged",
    "store+evict-normal",
    "atomic",
    "atomic+evict-first",
    "atomic+evict-last",
    "prefetch",
    "prefetch+evict-last",
    "discard",
];
/// On an atomic these say nothing of caches, but ask for the old value.
const RETURNING: [&str; 3] = ["glc", "sc0", "return"];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Load,
    /// Writes back the word that is already there.
    Store,
    /// Adds zero.
    Atomic,
    Prefetch,
    Discard,
    /// Empties L1, and touches no line.
    InvalidateL1,
    /// Takes an evict-last mark off a line.
    Release,
}

impl Kind {
    /// What it does to a line, as long as nothing else has been measured.
    pub fn usual_treatment(self) -> Treatment {
        if self == Self::Discard { Treatment::DISCARD } else { Treatment::NORMAL }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Operation {
    pub kind: Kind,
    pub variant: Variant,
}

impl Operation {
    pub const fn plain(kind: Kind) -> Self {
        Self { kind, variant: Variant::PLAIN }
    }

    pub const fn load(variant: Variant) -> Self {
        Self { kind: Kind::Load, variant }
    }

    pub fn is_load(self) -> bool {
        self.kind == Kind::Load
    }

    pub fn may_hit_l1(self, target: &Target) -> bool {
        self.is_load() && !self.variant.bypasses_l1(target)
    }

    /// Whether it asks the hardware to keep its line, which then outlives the dispatch unless it is released.
    pub fn protects(self) -> bool {
        self.variant.protects()
    }

    /// Every operation on a line that `target` has, loads first.
    pub fn all(target: &'static Target) -> Vec<Self> {
        let mut all = Vec::from_iter(Variant::valid(target).into_iter().map(Self::load));
        let parse = |name: &&str| Some(name.parse::<OperationName>().ok()?.resolve(target));
        match &target.isa {
            Isa::Gcn(isa) => {
                for (kind, fields) in [(Kind::Store, isa.stores), (Kind::Atomic, isa.atomics)] {
                    let variants = Variant::combinations(fields).into_iter();
                    all.extend(variants.map(|variant| Self { kind, variant }));
                }
                let refused = Vec::from_iter(isa.refused.iter().filter_map(parse));
                all.retain(|operation| !refused.contains(operation));
            }
            Isa::Ptx => all.extend(PTX_OPERATIONS.iter().filter_map(parse)),
        }
        all
    }

    /// What the mixed kernel can do, by index: the `l2` load, the rest of [`all`](Self::all), and then the steps.
    pub fn table(target: &'static Target) -> Vec<Self> {
        // Every dispatch asks, and parsing the names takes longer than a launch.
        thread_local!(static TABLES: RefCell<BTreeMap<&'static str, Vec<Operation>>> = RefCell::default());
        TABLES.with_borrow_mut(|all| {
            all.entry(target.name).or_insert_with(|| Self::new_table(target)).clone()
        })
    }

    fn new_table(target: &'static Target) -> Vec<Self> {
        let mut table = Self::all(target);
        table.sort_by_key(|&operation| operation != Self::load(Variant::l2(target)));
        table.push(Self::plain(Kind::InvalidateL1));
        table.extend(
            table
                .iter()
                .any(|operation| operation.protects())
                .then_some(Self::plain(Kind::Release)),
        );
        table
    }

    /// Parses an operation that `target` must have.
    pub fn find(name: &str, target: &'static Target) -> Result<Self> {
        name.parse::<OperationName>()?.on(target)
    }

    /// What comes closest to it on `target`, which lacks it.
    fn nearest(self, target: &'static Target) -> String {
        let Self { kind, variant } = self;
        let of_its_kind = Self::all(target).into_iter().filter(|own| own.kind == kind);
        let own = Vec::from_iter(of_its_kind.map(|own| own.variant));
        let (variant, proviso) = match kind {
            Kind::Discard => {
                return "nothing there drops a line from L2, so push it out with other lines of its set"
                    .to_owned();
            }
            Kind::Load | Kind::Prefetch => return variant.advice(target),
            Kind::Atomic => (
                variant.among(&own, if variant.has_any(&RETURNING) { &RETURNING } else { &[] }),
                "",
            ),
            // On gfx10, `dlc` takes a store past L2 as well.
            _ => variant.nearest(&own, target.l1_bypass[0].trim_end_matches("+dlc")),
        };
        format!("the nearest there is `{}`{proviso}", Self { kind, variant })
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        OperationName { kind: self.kind, bits: Some(self.variant) }.fmt(f)
    }
}

/// An operation as it is written, before a target gives `l2` its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperationName {
    pub kind: Kind,
    /// Absent for `l2`.
    bits: Option<Variant>,
}

impl OperationName {
    pub const fn plain(kind: Kind) -> Self {
        Self { kind, bits: Some(Variant::PLAIN) }
    }

    fn resolve(self, target: &'static Target) -> Operation {
        Operation { kind: self.kind, variant: self.bits.unwrap_or(Variant::l2(target)) }
    }

    /// The operation, or a refusal that names the nearest one that `target` has.
    pub fn on(self, target: &'static Target) -> Result<Operation> {
        let operation = self.resolve(target);
        if Operation::table(target).contains(&operation) {
            return Ok(operation);
        }
        let others = TARGETS.iter().filter(|&other| Operation::all(other).contains(&operation));
        Err(Error::input(format!(
            "`{operation}` does not exist on {}; {}",
            super::variant::lacking(target.into(), others),
            operation.nearest(target)
        )))
    }
}

impl FromStr for OperationName {
    type Err = Error;

    /// A variant, or `store`, `atomic`, `prefetch` or `discard` with bits after it.
    fn from_str(text: &str) -> Result<Self> {
        let (first, rest) = text.trim().split_once(['+', '.', ' ']).unwrap_or((text, "plain"));
        let kinds = [Kind::Load, Kind::Store, Kind::Atomic, Kind::Prefetch, Kind::Discard];
        let named =
            kinds.into_iter().find(|kind| kind.to_string().eq_ignore_ascii_case(first.trim()));
        let bits = Variant::named(if named.is_some() { rest } else { text }).map_err(|_| {
            Error::input(format!(
                "unknown operation `{}`; use a variant such as l2 or glc+slc, or store, atomic, prefetch or discard, with bits as in store+glc",
                text.escape_debug()
            ))
        })?;
        Ok(Self { kind: named.unwrap_or(Kind::Load), bits })
    }
}

impl fmt::Display for OperationName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bits.map_or("l2".to_owned(), |variant| variant.to_string());
        f.pad(&match self.kind {
            Kind::Load => bits,
            kind if self.bits == Some(Variant::PLAIN) => kind.to_string(),
            kind => format!("{kind}+{bits}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_is_found_under_its_own_name() {
        for target in &TARGETS {
            for operation in Operation::all(target) {
                assert_eq!(
                    Operation::find(&operation.to_string().to_uppercase(), target).unwrap(),
                    operation
                );
            }
        }
        assert_eq!(Operation::all(Target::nvidia()).len(), 13 + PTX_OPERATIONS.len());
    }

    #[test]
    fn one_that_the_target_lacks_is_refused_with_its_nearest() {
        for (target, name, nearest) in [
            ("mi300", "cg", "`l2` (sc1)"),
            ("mi300", "glc+slc", "`sc1+nt`"),
            ("mi100", "evict-first", "`glc+slc`"),
            ("mi100", "prefetch", "`plain`"),
            ("mi100", "discard", "other lines of its set"),
            ("mi100", "store+cs", "`store+slc`"),
            ("gfx1201", "store+glc+slc", "`store+dev+nt`"),
            ("gfx1030", "store.cg", "`store+glc`"),
            ("mi100", "store sc0 sc1", "`store+glc`, on uncached memory"),
            ("mi300", "atomic+glc", "`atomic+sc0`"),
            ("mi100", "atomic th:TH_ATOMIC_NT_RETURN", "`atomic+glc+slc`"),
            ("gfx1201", "atomic+sc0", "`atomic+return`"),
            ("gfx1100", "dev", "`l2` (glc)"),
            ("h100", "slc", "`cs`"),
            ("h100", "store+glc", "`store+cg`"),
        ] {
            let refusal =
                Operation::find(name, Target::find(target).unwrap()).unwrap_err().to_string();
            assert!(refusal.contains(nearest), "{name} on {target}: {refusal}");
        }
    }
}

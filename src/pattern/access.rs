//! Traces in which each access has its own operation.

use std::collections::BTreeSet;

use super::{GRANULE, Kind, Operation, Program, TABLE_WORDS, Variant};

/// Offsets of accesses are multiples of this many bytes, which is what each reads or writes.
pub const ACCESS_ALIGNMENT: u64 = 4;
/// Bytes whose data a discard leaves undefined.
const DISCARDED_BYTES: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub offset: u64,
    pub operation: Operation,
    /// Whether its time is wanted. Only a load's can be.
    pub timed: bool,
}

impl Access {
    pub fn untimed(offset: u64, operation: Operation) -> Self {
        Self { offset, operation, timed: false }
    }

    /// Timed if it is a load.
    pub fn watched(offset: u64, operation: Operation) -> Self {
        Self { offset, operation, timed: operation.is_load() }
    }

    /// The start of its granule.
    pub fn granule(&self) -> u64 {
        self.offset / GRANULE * GRANULE
    }
}

/// For each access, whether it is a load whose word is known: the first of a granule that no discard has spoilt.
pub fn checked(accesses: &[Access]) -> impl Iterator<Item = bool> {
    let mut discarded = BTreeSet::new();
    accesses.iter().map(move |access| {
        let block = access.offset / DISCARDED_BYTES;
        discarded.extend((access.operation.kind == Kind::Discard).then_some(block));
        access.operation.is_load()
            && access.offset == access.granule()
            && !discarded.contains(&block)
    })
}

/// What comes before the accesses of a mixed program.
pub struct LeadIn {
    /// The variant of the `warm` loads.
    pub own: Variant,
    /// A line of another set, on which each operation runs once to fetch its code. That would
    /// otherwise go through L2 inside the timed stretch.
    pub scratch: u64,
    pub warm: Vec<u64>,
}

impl LeadIn {
    fn accesses(&self, following: &[Access]) -> Vec<Access> {
        let load = Operation::load(self.own);
        let operations =
            BTreeSet::from_iter(following.iter().map(|access| access.operation).chain([load]));
        let mut all = Vec::from_iter(
            operations.into_iter().map(|operation| Access::untimed(self.scratch, operation)),
        );
        all.extend(tidying(&all));
        all.extend(self.warm.iter().map(|&offset| Access::untimed(offset, load)));
        all
    }
}

impl Program {
    /// Runs the lead-in and then `accesses`, and leaves the buffer as it found it:
    /// no line protected, and no data undefined.
    pub fn mixed(lead: LeadIn, accesses: &[Access]) -> Self {
        let (own, mut all) = (lead.own, lead.accesses(accesses));
        all.extend(accesses.iter().copied().chain(tidying(accesses)));
        Self::Mixed { accesses: all, own, least_words: 0 }
    }

    /// The same in three: without `accesses`, with them, and what tidies up after that, if anything does.
    pub fn mixed_apart(lead: LeadIn, accesses: &[Access]) -> ([Self; 2], Option<Self>) {
        let (short, tidying) = (lead.accesses(accesses), tidying(accesses));
        let own = lead.own;
        // Counters see the copying of the table too, so both have one length.
        let least_words = TABLE_WORDS.min(2 * (short.len() + accesses.len()));
        let program = |accesses| Self::Mixed { accesses, own, least_words };
        (
            [short.clone(), [&short, accesses].concat()].map(program),
            (!tidying.is_empty()).then(|| program(tidying)),
        )
    }
}

fn tidying(accesses: &[Access]) -> Vec<Access> {
    let blocks = |wanted: fn(Operation) -> bool| {
        let touched = accesses.iter().filter(|access| wanted(access.operation));
        BTreeSet::from_iter(touched.map(|access| access.offset / DISCARDED_BYTES * DISCARDED_BYTES))
    };
    let releases = blocks(Operation::protects).into_iter().map(|block| (block, Kind::Release));
    let spoilt = blocks(|operation| operation.kind == Kind::Discard).into_iter();
    let stores =
        spoilt.flat_map(|block| (block..block + DISCARDED_BYTES).step_by(GRANULE as usize));
    let steps = releases.chain(stores.map(|granule| (granule, Kind::Store)));
    steps.map(|(offset, kind)| Access::untimed(offset, Operation::plain(kind))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Target;

    #[test]
    fn protected_lines_are_released_and_discarded_ones_rewritten() {
        let on = |offset, name| {
            Access::watched(offset, Operation::find(name, Target::nvidia()).unwrap())
        };
        let accesses = [on(1032, "evict-last"), on(256, "cg"), on(264, "discard"), on(288, "cg")];
        assert_eq!(Vec::from_iter(checked(&accesses)), [false, true, false, false]);
        let Program::Mixed { accesses: all, .. } =
            Program::mixed(LeadIn { own: Variant::PLAIN, scratch: 0, warm: Vec::new() }, &accesses)
        else {
            panic!()
        };
        let end = all[all.len() - 5..]
            .iter()
            .map(|access| format!("{} {}", access.operation, access.offset));
        assert_eq!(
            Vec::from_iter(end),
            ["release 1024", "store 256", "store 288", "store 320", "store 352"]
        );
    }
}

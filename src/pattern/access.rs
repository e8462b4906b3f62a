//! Traces in which each access has its own operation.

use std::collections::BTreeSet;

use super::{GRANULE, Kind, Operation, Program, TABLE_WORDS, Variant};
use crate::cache::PAGE;

/// Offsets of accesses are multiples of this many bytes.
pub const ACCESS_ALIGNMENT: u64 = 8;
/// Bytes whose data a discard leaves undefined.
const DISCARDED_BYTES: u64 = 128;
/// A line for accesses that only bring their code into the instruction cache.
const SCRATCH: u64 = PAGE - 4096;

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

impl Program {
    /// Loads `warm` by the variant `own`, then runs `accesses`, and leaves the buffer as it found it:
    /// no line protected, and no data undefined.
    pub fn mixed(own: Variant, warm: impl IntoIterator<Item = u64>, accesses: &[Access]) -> Self {
        let mut all = lead_in(own, warm, accesses);
        all.extend(accesses.iter().copied().chain(tidying(accesses)));
        Self::Mixed { accesses: all, own, least_words: 0 }
    }

    /// The same in three: without `accesses`, with them, and what tidies up after that, if anything does.
    pub fn mixed_apart(
        own: Variant,
        warm: impl IntoIterator<Item = u64>,
        accesses: &[Access],
    ) -> ([Self; 2], Option<Self>) {
        let (short, tidying) = (lead_in(own, warm, accesses), tidying(accesses));
        // Counters see the copying of the table too, so both have one length.
        let least_words = TABLE_WORDS.min(2 * (short.len() + accesses.len()));
        let program = |accesses| Self::Mixed { accesses, own, least_words };
        (
            [short.clone(), [&short, accesses].concat()].map(program),
            (!tidying.is_empty()).then(|| program(tidying)),
        )
    }
}

fn lead_in(own: Variant, warm: impl IntoIterator<Item = u64>, accesses: &[Access]) -> Vec<Access> {
    // An operation's first run fetches its code, through L2 and inside the timed stretch.
    let operations = BTreeSet::from_iter(
        accesses.iter().map(|access| access.operation).chain([Operation::load(own)]),
    );
    let mut all: Vec<Access> =
        operations.into_iter().map(|operation| Access::untimed(SCRATCH, operation)).collect();
    all.extend(tidying(&all));
    all.extend(warm.into_iter().map(|offset| Access::untimed(offset, Operation::load(own))));
    all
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
        let Program::Mixed { accesses: all, .. } = Program::mixed(Variant::PLAIN, [], &accesses)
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

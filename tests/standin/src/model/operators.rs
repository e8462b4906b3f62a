//! What each operation is planted to do to its line of L2.

use std::str::FromStr;

use crate::cache_bits::CacheBits;

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A vector load.
    Load,
    /// A vector store.
    Store,
    /// An atomic addition or swap, with or without a result.
    Atomic,
    /// A scalar load of anything but the arguments.
    ScalarLoad,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnMiss {
    #[default]
    Normal,
    EvictFirst,
    NoAllocate,
    Partial,
    Deferred,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnHit {
    #[default]
    Normal,
    EvictFirst,
    Unchanged,
    Drop,
    Deferred,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub on_miss: OnMiss,
    pub on_hit: OnHit,
}

/// The behaviour of one operation, written as `store+glc=no-allocate/drop`: on a miss, then on a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operator {
    kind: AccessKind,
    bits: CacheBits,
    behaviour: Behaviour,
}

impl Operator {
    /// The last of `planted` that has exactly this kind and these bits decides.
    pub(crate) fn behaviour(planted: &[Self], kind: AccessKind, bits: CacheBits) -> Behaviour {
        let own = planted.iter().rfind(|operator| (operator.kind, operator.bits) == (kind, bits));
        own.map(|operator| operator.behaviour).unwrap_or_default()
    }
}

impl FromStr for Operator {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (name, classes) = text.split_once('=').ok_or(())?;
        let (kind, bits) = match name.split_once('+').unwrap_or((name, "plain")) {
            ("store", bits) => (AccessKind::Store, bits),
            ("atomic", bits) => (AccessKind::Atomic, bits),
            _ => (AccessKind::Load, name),
        };
        let mut named = bits.split('+').filter(|_| bits != "plain").map(CacheBits::named);
        let bits = named.try_fold(CacheBits::default(), |all, bit| Some(all.with(bit?)));
        let (on_miss, on_hit) = classes.split_once('/').ok_or(())?;
        let on_miss = match on_miss {
            "normal" => OnMiss::Normal,
            "evict-first" => OnMiss::EvictFirst,
            "no-allocate" => OnMiss::NoAllocate,
            "partial" => OnMiss::Partial,
            "deferred" => OnMiss::Deferred,
            _ => return Err(()),
        };
        let on_hit = match on_hit {
            "normal" => OnHit::Normal,
            "evict-first" => OnHit::EvictFirst,
            "unchanged" => OnHit::Unchanged,
            "drop" => OnHit::Drop,
            "deferred" => OnHit::Deferred,
            _ => return Err(()),
        };
        Ok(Self { kind, bits: bits.ok_or(())?, behaviour: Behaviour { on_miss, on_hit } })
    }
}

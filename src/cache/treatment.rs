//! What an access does to its line of L2.

use serde::{Deserialize, Serialize};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    /// Filled or updated as the policy says. A hit clears an evict-first mark.
    #[default]
    Normal,
    /// Marked as the next victim.
    EvictFirst,
    /// Marked, and spared while no more than the protected ways are.
    EvictLast,
    /// Not filled.
    NoAllocate,
    /// Its state stays.
    Unchanged,
    /// It leaves the cache.
    Drop,
    /// Takes a way without the line's data, as a store may. The next load misses, and fetches it.
    Partial,
    /// As normal, but passed over the first time that it is the victim, as a dirty line may be.
    Deferred,
    /// Near and far lines each have a class of their own.
    ByHome,
    /// Seen, and none of the above. The model has no such class.
    Other,
}

impl Class {
    pub const ON_MISS: [Self; 6] = [
        Self::Normal,
        Self::EvictFirst,
        Self::EvictLast,
        Self::NoAllocate,
        Self::Partial,
        Self::Deferred,
    ];
    pub const ON_HIT: [Self; 6] = [
        Self::Normal,
        Self::EvictFirst,
        Self::EvictLast,
        Self::Unchanged,
        Self::Drop,
        Self::Deferred,
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Treatment {
    pub on_miss: Class,
    pub on_hit: Class,
}

impl Treatment {
    pub const NORMAL: Self = Self { on_miss: Class::Normal, on_hit: Class::Normal };
    pub const DISCARD: Self = Self { on_miss: Class::NoAllocate, on_hit: Class::Drop };

    #[inline(always)]
    pub fn is_normal(self) -> bool {
        matches!(self, Self::NORMAL)
    }
}

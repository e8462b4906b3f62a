//! Which level serves an access, and what that costs.

use super::cache::{Cache, Geometry};
use super::operators::{AccessKind, Behaviour};
use crate::cache_bits::CacheBits;
use crate::target::{NearCache, Target};

/// The level that served an access. Later levels are slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Any vector cache in front of L2.
    L1,
    /// An L2 hit.
    L2,
    /// An L2 miss, or uncached memory.
    Memory,
}

/// Cycles from a load's issue to its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latency {
    /// For [`Level::L1`].
    pub l1: u64,
    /// For [`Level::L2`].
    pub l2: u64,
    /// For [`Level::Memory`].
    pub memory: u64,
}

impl Default for Latency {
    /// MI100's, as published with RRZE-HPC/gpu-benches.
    fn default() -> Self {
        Self { l1: 134, l2: 265, memory: 545 }
    }
}

impl Latency {
    /// The cycles that `level` takes.
    pub fn of(&self, level: Level) -> u64 {
        match level {
            Level::L1 => self.l1,
            Level::L2 => self.l2,
            Level::Memory => self.memory,
        }
    }
}

/// Requests that reached one L2 channel, stores and atomics included. An uncached one counts as a miss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChannelCounts {
    /// Requests that found their line.
    pub hits: u64,
    /// Requests that did not.
    pub misses: u64,
}

/// No manual gives the ways of the vector caches. With this many, a ring that overflows an L2 set
/// still fits in L1, so a load that fails to bypass L1 hides the conflict and is found out.
const NEAR_WAYS: u64 = 64;

#[derive(Debug)]
pub(crate) struct Hierarchy {
    near: Vec<(Cache, NearCache)>,
    l2: Cache,
    counts: Vec<ChannelCounts>,
}

impl Hierarchy {
    pub fn new(target: &Target, l2: Geometry) -> Self {
        let near = target.near_caches.iter().map(|near| {
            let geometry = Geometry {
                size: near.size,
                line: near.line,
                ways: NEAR_WAYS,
                banks: 1,
                interleave: near.line,
                hashed: false,
            };
            (Cache::new(geometry), *near)
        });
        Self {
            near: near.collect(),
            l2: Cache::new(l2),
            counts: vec![ChannelCounts::default(); l2.banks as usize],
        }
    }

    pub fn l2_line_of(&self, physical: u64) -> u64 {
        self.l2.line_of(physical)
    }

    /// A vector access to cached memory. Stores write through, and atomics are done in L2.
    #[inline]
    pub fn access(
        &mut self,
        physical: u64,
        kind: AccessKind,
        bits: CacheBits,
        in_l2: Behaviour,
    ) -> Level {
        for (cache, near) in &mut self.near {
            let (line, bypasses) =
                (cache.line_of(physical), bits.shares_a_bit_with(near.bypassed_by));
            match kind {
                AccessKind::Load if !bypasses => {
                    if cache.touch(line) {
                        return Level::L1;
                    }
                }
                AccessKind::Store if !bypasses && near.keeps_stored_lines => {}
                _ => cache.evict(line),
            }
        }
        self.request(physical, true, in_l2)
    }

    /// A request that goes straight to L2: a scalar load, or anything uncached.
    #[inline]
    pub fn request(&mut self, physical: u64, cached: bool, behaviour: Behaviour) -> Level {
        let line = self.l2.line_of(physical);
        let counts = &mut self.counts[self.l2.bank(line)];
        if cached && self.l2.access(line, behaviour) {
            counts.hits += 1;
            Level::L2
        } else {
            counts.misses += 1;
            Level::Memory
        }
    }

    /// Empties one vector cache. The nearest is 0.
    pub fn invalidate(&mut self, depth: usize) {
        self.near[depth].0.clear();
    }

    pub fn clear_near_caches(&mut self) {
        self.near.iter_mut().for_each(|(cache, _)| cache.clear());
    }

    pub fn clear_l2(&mut self) {
        self.l2.clear();
    }

    /// Adds the counts since the last call to `totals`.
    pub fn move_counts_to(&mut self, totals: &mut Vec<ChannelCounts>) {
        totals.resize(self.counts.len(), ChannelCounts::default());
        for (total, own) in totals.iter_mut().zip(self.counts.iter_mut().map(std::mem::take)) {
            total.hits += own.hits;
            total.misses += own.misses;
        }
    }
}

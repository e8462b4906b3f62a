//! Which level serves an access, and what that costs.

use super::cache::Geometry;
use super::groups::Groups;
use super::l1::{L1, Policy};
use super::l2::{L2, Request, Writes};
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
    /// Extra for a request that goes on to its home in another group.
    pub home: u64,
    /// From one vector request that a bank of L2 serves to the next. Later ones wait.
    pub queue: u64,
}

impl Default for Latency {
    /// MI100's, as published with RRZE-HPC/gpu-benches. `home` is an H100's.
    fn default() -> Self {
        Self { l1: 134, l2: 265, memory: 545, home: 200, queue: 0 }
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

impl ChannelCounts {
    #[inline(always)]
    fn record(&mut self, is_hit: bool) -> Level {
        if is_hit {
            self.hits += 1;
            Level::L2
        } else {
            self.misses += 1;
            Level::Memory
        }
    }
}

/// No manual gives the ways of the vector caches. With this many, a ring that overflows an L2 set
/// still fits in L1, so a load that fails to bypass L1 hides the conflict and is found out.
const NEAR_WAYS: u64 = 64;

/// The caches to plant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caches {
    /// Each compute unit's nearest vector cache.
    pub l1: Geometry,
    /// How that one chooses its victim.
    pub l1_policy: Policy,
    /// Each group's L2.
    pub l2: Geometry,
    /// What L2 does with stores.
    pub writes: Writes,
    /// The L2s of a die.
    pub groups: Groups,
}

impl Caches {
    /// What `target` has unless something else is planted.
    pub fn of(target: &Target) -> Self {
        Self {
            l1: near_geometry(&target.near_caches[0]),
            l1_policy: Policy::default(),
            l2: target.l2,
            writes: Writes::default(),
            groups: Groups::default(),
        }
    }

    /// [`Request::words`] for accesses of `size` bytes, as far as they stay in the first one's line.
    #[inline(never)]
    pub(crate) fn words(&self, addresses: impl Iterator<Item = u64>, size: u64) -> u64 {
        if self.writes.sector == 0 {
            return 0;
        }
        let (line, mut first) = (self.l2.line, None);
        let neighbours =
            addresses.take_while(|address| *first.get_or_insert(address / line) == address / line);
        let words_of_one = (1 << size.div_ceil(4)) - 1;
        let words =
            neighbours.fold(0, |words, address| words | words_of_one << (address % line / 4));
        words & u64::MAX >> (64 - line / 4)
    }
}

fn near_geometry(&NearCache { size, line, .. }: &NearCache) -> Geometry {
    Geometry { size, line, ways: NEAR_WAYS, banks: 1, interleave: line, hashed: false }
}

/// Where a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Served {
    pub level: Level,
    /// It went to another group's L2.
    pub is_far: bool,
}

impl Served {
    pub const BY_L1: Self = Self { level: Level::L1, is_far: false };

    /// The cycles on top of its level's.
    pub fn detour(self, latency: &Latency) -> u64 {
        if self.is_far { latency.home } else { 0 }
    }
}

#[derive(Debug)]
struct Unit {
    /// The nearest comes first.
    near: Vec<L1>,
    group: usize,
}

/// The caches of one die.
#[derive(Debug)]
pub(crate) struct Hierarchy {
    caches: Caches,
    near_caches: &'static [NearCache],
    units: Vec<Unit>,
    /// One for each group.
    l2s: Vec<L2>,
    counts: Vec<ChannelCounts>,
}

impl Hierarchy {
    pub fn new(target: &Target, caches: Caches) -> Self {
        Self {
            caches,
            near_caches: target.near_caches,
            units: Vec::new(),
            l2s: (0..caches.groups.count).map(|_| L2::new(caches.l2, caches.writes)).collect(),
            counts: vec![ChannelCounts::default(); caches.l2.banks as usize],
        }
    }

    pub fn unit_count(&self) -> usize {
        self.units.len()
    }

    /// Makes a compute unit for each of `ranks`, which say where it comes in the order of hardware ids.
    pub fn plant_units(&mut self, ranks: &[usize]) {
        let near = |(depth, near)| match depth {
            0 => L1::new(self.caches.l1, self.caches.l1_policy),
            _ => L1::new(near_geometry(near), Policy::Lru),
        };
        let unit = |&rank| Unit {
            near: self.near_caches.iter().enumerate().map(near).collect(),
            group: self.caches.groups.of_unit(rank),
        };
        self.units = ranks.iter().map(unit).collect();
    }

    pub fn caches(&self) -> &Caches {
        &self.caches
    }

    /// The bank of L2 that serves an address.
    pub fn bank(&self, physical: u64) -> usize {
        self.l2s[0].bank(physical)
    }

    /// Whether such an access can find or change anything in a unit's own caches. Asking once for
    /// all lanes saves most kernels the look.
    pub fn concerns_near(&self, unit: usize, kind: AccessKind, bits: CacheBits) -> bool {
        self.units[unit].near.iter().zip(self.near_caches).any(|(cache, near)| {
            !cache.is_empty()
                || kind == AccessKind::Load && !bits.shares_a_bit_with(near.bypassed_by)
        })
    }

    /// Passes a vector access to cached memory through a unit's own caches, and says whether one
    /// served it. Stores write through, and atomics are done in L2.
    #[inline(always)]
    pub fn hits_near(
        &mut self,
        unit: usize,
        physical: u64,
        kind: AccessKind,
        bits: CacheBits,
    ) -> bool {
        for (cache, near) in self.units[unit].near.iter_mut().zip(self.near_caches) {
            let bypasses = bits.shares_a_bit_with(near.bypassed_by);
            match kind {
                AccessKind::Load if !bypasses => {
                    if cache.load(physical) {
                        return true;
                    }
                }
                AccessKind::Store if !bypasses && near.keeps_stored_lines => {}
                _ => cache.evict(physical),
            }
        }
        false
    }

    /// The group of a unit, if nothing planted bears on its requests with this behaviour.
    pub fn plain_group(&self, unit: usize, behaviour: Behaviour) -> Option<usize> {
        let is_plain = |&group: &usize| self.l2s[group].is_plain_for(behaviour);
        Some(self.units[unit].group).filter(is_plain).filter(|_| !self.caches.groups.is_mirrored)
    }

    /// A faster [`Self::request`] for cached memory and a [`Self::plain_group`]. Nearly all are such.
    #[inline(always)]
    pub fn request_plainly(&mut self, group: usize, physical: u64, kind: AccessKind) -> Served {
        let l2 = &mut self.l2s[group];
        let bank = l2.bank(physical);
        Served { level: self.counts[bank].record(l2.access_plainly(physical, kind)), is_far: false }
    }

    /// A unit's request to L2. It counts once, however many groups it visits.
    pub fn request(
        &mut self,
        unit: usize,
        physical: u64,
        cached: bool,
        request: Request,
    ) -> Served {
        let (is_hit, is_far) = match cached {
            true => {
                self.caches.groups.serve(&mut self.l2s, self.units[unit].group, physical, request)
            }
            false => (false, false),
        };
        let bank = self.bank(physical);
        Served { level: self.counts[bank].record(is_hit), is_far }
    }

    /// Empties one of a unit's vector caches. The nearest is 0.
    pub fn invalidate(&mut self, unit: usize, depth: usize) {
        self.units[unit].near[depth].clear();
    }

    pub fn clear_near_caches(&mut self) {
        self.units.iter_mut().flat_map(|unit| &mut unit.near).for_each(L1::clear);
    }

    pub fn clear_l2(&mut self) {
        self.l2s.iter_mut().for_each(L2::clear);
    }

    /// Cleans the L2 of a unit's group, or all of them if they mirror each other.
    pub fn write_back(&mut self, unit: usize) {
        match self.caches.groups.is_mirrored {
            true => self.l2s.iter_mut().for_each(L2::write_back),
            false => self.l2s[self.units[unit].group].write_back(),
        }
    }

    /// The writes to memory since the last call.
    pub fn take_writes(&mut self) -> u64 {
        self.l2s.iter_mut().map(L2::take_writes).sum()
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

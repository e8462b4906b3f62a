//! One L2: LRU, but for what operators plant, with dirty and partly written lines.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use super::cache::{Cache, EMPTY, Geometry, LINE, push_front, renew, way_of};
use super::operators::{AccessKind, Behaviour, OnHit, OnMiss};

/// What L2 does with stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Writes {
    /// Every store and atomic goes on to memory, so no line is dirty.
    pub through: bool,
    /// A store that misses takes a way.
    pub allocates: bool,
    /// With 0, a store that misses fetches its line. Otherwise it fetches nothing, and loads hit
    /// only in the aligned pieces of this many bytes that are wholly written.
    pub sector: u64,
    /// The most dirty lines that a set may hold.
    pub dirty_ways: Option<usize>,
}

impl Default for Writes {
    fn default() -> Self {
        Self { through: false, allocates: true, sector: 0, dirty_ways: None }
    }
}

impl Writes {
    /// Says what makes these figures impossible in `l2`, if anything does.
    pub fn check(&self, l2: Geometry) -> Result<(), &'static str> {
        let fits = self.sector.is_power_of_two() && (4..=l2.line).contains(&self.sector);
        if self.sector != 0 && !(fits && l2.line <= 256) {
            Err("sector must be a power of two from 4 to line, and line at most 256")
        } else if self.dirty_ways == Some(0) {
            Err("dirty-ways must be at least 1")
        } else {
            Ok(())
        }
    }
}

/// An access to one line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub kind: AccessKind,
    /// If L2 has sectors, one bit for each word of the line that is touched. No store is narrower.
    pub words: u64,
    pub behaviour: Behaviour,
}

// The marks that a way may have beside its line.
const DIRTY: u64 = 1 << 63;
/// It has not been fetched.
const PARTIAL: u64 = 1 << 62;
/// It will be passed over once as the victim.
const DEFERRED: u64 = 1 << 61;

#[derive(Debug)]
pub(super) struct L2 {
    cache: Cache,
    writes: Writes,
    /// `writes` is the default, and no line has had any mark but `DIRTY`.
    is_plain: bool,
    /// The words that stores have put in each partial line, if there are sectors.
    written: HashMap<u64, u64>,
    /// Orders the dirty lines by when they became so, if their number is limited.
    dirty_since: HashMap<u64, u64>,
    lines_dirtied: u64,
    memory_writes: u64,
}

impl L2 {
    pub fn new(geometry: Geometry, writes: Writes) -> Self {
        Self {
            cache: Cache::new(geometry),
            writes,
            is_plain: writes == Writes::default(),
            written: HashMap::new(),
            dirty_since: HashMap::new(),
            lines_dirtied: 0,
            memory_writes: 0,
        }
    }

    #[inline(always)]
    pub fn bank(&self, address: u64) -> usize {
        self.cache.bank(self.cache.line_of(address))
    }

    /// Says whether the request hit. `is_copy` means that another L2 answers for the line's writes.
    pub fn access(&mut self, address: u64, request: Request, is_copy: bool) -> bool {
        match self.is_plain_for(request.behaviour) && !is_copy {
            true => self.access_plainly(address, request.kind),
            false => self.access_in_general(self.cache.line_of(address), request, is_copy),
        }
    }

    /// Whether [`Self::access_plainly`] will do. Using it keeps that so.
    pub fn is_plain_for(&self, behaviour: Behaviour) -> bool {
        self.is_plain && behaviour == Behaviour::default()
    }

    #[inline(always)]
    pub fn access_plainly(&mut self, address: u64, kind: AccessKind) -> bool {
        let line = self.cache.line_of(address);
        let is_write = matches!(kind, AccessKind::Store | AccessKind::Atomic);
        let set = self.cache.set(line);
        let displaced = renew(set, line, LINE);
        let is_hit = displaced & LINE == line;
        set[0] = if is_hit { displaced } else { line } | if is_write { DIRTY } else { 0 };
        self.memory_writes += u64::from(!is_hit && displaced & DIRTY != 0);
        is_hit
    }

    fn access_in_general(&mut self, line: u64, request: Request, is_copy: bool) -> bool {
        let set = self.cache.set(line);
        let held = way_of(set, line).map(|way| set[way]);
        let Request { kind, words, behaviour: Behaviour { on_miss, on_hit } } = request;
        let is_store = kind == AccessKind::Store;
        let must_write = !is_copy && (is_store || kind == AccessKind::Atomic);
        let is_hit = held
            .is_some_and(|held| is_store || held & PARTIAL == 0 || self.has_sectors(line, words));
        if held.is_none() && (on_miss == OnMiss::NoAllocate || is_store && !self.writes.allocates) {
            self.memory_writes += u64::from(must_write);
            return false;
        }

        self.is_plain &=
            !matches!(on_miss, OnMiss::Partial | OnMiss::Deferred) && on_hit != OnHit::Deferred;
        let mut entry = held.unwrap_or(line);
        let starts_unreadable = held.is_none() && on_miss == OnMiss::Partial;
        if starts_unreadable || held.is_none() && is_store && self.writes.sector != 0 {
            entry |= PARTIAL;
        } else if !is_hit && entry & PARTIAL != 0 {
            entry &= !PARTIAL;
            self.written.remove(&line);
        }
        if is_store && entry & PARTIAL != 0 && words != 0 && !starts_unreadable {
            *self.written.entry(line).or_default() |= words;
        }
        if must_write && self.writes.through {
            self.memory_writes += 1;
        } else if must_write && entry & DIRTY == 0 {
            entry |= DIRTY;
            self.make_room_for_dirty(line);
        }

        match (is_hit, on_miss, on_hit) {
            (false, OnMiss::Normal | OnMiss::Partial, _) | (true, _, OnHit::Normal) => {
                self.put_first(entry)
            }
            (false, OnMiss::Deferred, _) | (true, _, OnHit::Deferred) => {
                self.put_first(entry | DEFERRED)
            }
            (false, OnMiss::EvictFirst, _) | (true, _, OnHit::EvictFirst) => self.put_last(entry),
            (false, OnMiss::NoAllocate, _) | (true, _, OnHit::Unchanged) => {
                let way = self.way_for(line);
                self.cache.set(line)[way] = entry;
            }
            (true, _, OnHit::Drop) => {
                self.cache.remove(line);
                self.retire(entry);
            }
        }
        is_hit
    }

    /// Whether stores have filled every sector of a partial line that holds one of `words`.
    fn has_sectors(&self, line: u64, words: u64) -> bool {
        self.written.get(&line).is_some_and(|written| {
            let length = self.writes.sector as usize / 4;
            let mut sectors =
                (0..64).step_by(length).map(|first| u64::MAX >> (64 - length) << first);
            sectors.all(|sector| words & sector == 0 || written & sector == sector)
        })
    }

    /// The line's own way, or else an empty one, or else that of a victim, which is retired.
    fn way_for(&mut self, line: u64) -> usize {
        let set = self.cache.set(line);
        if let Some(way) = set.iter().position(|&held| held & LINE == line || held == EMPTY) {
            return way;
        }
        let is_due = |held: &mut u64| std::mem::replace(held, *held & !DEFERRED) & DEFERRED == 0;
        // If every line is passed over, the turn comes back to the last.
        let way = set.iter_mut().rposition(is_due).unwrap_or(set.len() - 1);
        let victim = set[way];
        self.retire(victim);
        way
    }

    fn put_first(&mut self, entry: u64) {
        let way = self.way_for(entry & LINE);
        push_front(&mut self.cache.set(entry & LINE)[..=way], entry);
    }

    /// Makes the line the next victim of its set, once the empty ways are used up.
    fn put_last(&mut self, entry: u64) {
        let way = self.way_for(entry & LINE);
        let set = self.cache.set(entry & LINE);
        set[way] = entry;
        let end = set.partition_point(|&held| held != EMPTY);
        set[way..end].rotate_left(1);
    }

    /// Before `line` becomes dirty: at the limit, the line of its set that has been so longest goes.
    fn make_room_for_dirty(&mut self, line: u64) {
        let Some(limit) = self.writes.dirty_ways else { return };
        let dirty = self.cache.set(line).iter().copied().filter(|held| held & DIRTY != 0);
        let oldest = dirty.clone().min_by_key(|held| self.dirty_since[&(held & LINE)]);
        if let Some(oldest) = oldest.filter(|_| dirty.count() >= limit) {
            self.cache.remove(oldest & LINE);
            self.retire(oldest);
        }
        self.lines_dirtied += 1;
        self.dirty_since.insert(line, self.lines_dirtied);
    }

    /// Accounts for an entry that has left the cache.
    #[inline]
    fn retire(&mut self, entry: u64) {
        if entry & DIRTY != 0 {
            self.memory_writes += 1;
            if self.writes.dirty_ways.is_some() {
                self.dirty_since.remove(&(entry & LINE));
            }
        }
        if entry & PARTIAL != 0 {
            self.written.remove(&(entry & LINE));
        }
    }

    pub fn evict(&mut self, address: u64) {
        if let Some(entry) = self.cache.remove(self.cache.line_of(address)) {
            self.retire(entry);
        }
    }

    /// Writes the dirty lines to memory, and keeps them.
    pub fn write_back(&mut self) {
        for held in self.cache.all_ways() {
            self.memory_writes += u64::from(*held & DIRTY != 0);
            *held &= !DIRTY;
        }
        self.dirty_since.clear();
    }

    /// This happens between dispatches, so its writes count for none.
    pub fn clear(&mut self) {
        self.cache.clear();
        self.written.clear();
        self.dirty_since.clear();
    }

    /// The writes to memory since the last call.
    pub fn take_writes(&mut self) -> u64 {
        std::mem::take(&mut self.memory_writes)
    }
}

//! One group's L2: its tags, what has been fetched or written of each line, and which lines are dirty.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand_pcg::Pcg64Mcg;

use super::planted::Planted;
use super::writes::Writes;
use crate::cache::{Cache, Class, Treatment};
use crate::pattern::{ACCESS_ALIGNMENT, Kind};
use crate::record::WritePolicy;

/// Line numbers from here on belong to other programs.
const FOREIGN_LINES: u64 = 1 << 60;

#[derive(Clone, Copy)]
pub struct Request {
    /// Over all banks.
    pub set: u64,
    pub address: u64,
    pub kind: Kind,
    pub treatment: Treatment,
    /// A mirror's copy is never dirty.
    pub is_at_home: bool,
}

pub struct L2 {
    tags: Cache,
    /// The parts of each way's line that have been fetched. Empty if a miss fetches all.
    fetched: Box<[u128]>,
    /// The ways that were taken without a fetch, each with the words that have been written.
    unfetched: BTreeMap<usize, BTreeSet<u64>>,
    /// The ways that are dirty, each with when it became so, and its line.
    dirty: BTreeMap<usize, (u64, u64)>,
    stores: u64,
    /// To memory, in this dispatch.
    pub writes: u64,
    /// The dispatch in which each set was started. A set gets its foreign lines, or is emptied, only on
    /// use, so that a large cache costs nothing to open.
    started: Box<[u32]>,
    dispatch: u32,
    /// A set that was started before this dispatch starts again.
    kept_since: u32,
}

impl L2 {
    pub fn new(planted: &Planted, seed: u64) -> Self {
        let geometry = planted.geometry;
        let mut tags = Cache::new(geometry.sets(), geometry.ways, planted.policy, seed);
        tags.protected_ways = planted.protected_ways as usize;
        let parted_lines =
            if planted.fetch < geometry.line { geometry.size / geometry.line } else { 0 };
        Self {
            tags,
            fetched: vec![0; parted_lines as usize].into(),
            unfetched: BTreeMap::new(),
            dirty: BTreeMap::new(),
            stores: 0,
            writes: 0,
            started: vec![0; geometry.sets() as usize].into(),
            dispatch: 0,
            kept_since: 1,
        }
    }

    /// A dispatch starts with no line marked.
    pub fn start_dispatch(&mut self, planted: &Planted) {
        (self.dispatch, self.writes) = (self.dispatch + 1, 0);
        self.kept_since = if planted.emptied_between_dispatches { self.dispatch } else { 1 };
        self.tags.clear_marks();
    }

    /// Brings a line that is not the buffer's into any set.
    pub fn intrude(&mut self, random: &mut Pcg64Mcg) {
        let set = random.random_range(0..self.started.len() as u64);
        let line = FOREIGN_LINES + u64::from(random.random::<u32>());
        if let (false, Some(slot)) = self.tags.treat(set, line, Treatment::NORMAL) {
            self.vacate(slot);
        }
    }

    /// Says whether it hit.
    #[inline(always)]
    pub fn access(&mut self, request: Request, planted: &Planted, random: &mut Pcg64Mcg) -> bool {
        let Request { set, address, kind, treatment, .. } = request;
        if self.started[set as usize] < self.kept_since {
            self.start_set(set, planted, random);
        }
        let is_plain = matches!(kind, Kind::Load) && treatment.is_normal();
        if !(is_plain && self.dirty.is_empty() && self.unfetched.is_empty()) {
            return self.access_in_full(request, planted);
        }
        match self.tags.treat(set, planted.geometry.line_of(address), Treatment::NORMAL) {
            (has_tag, Some(slot)) if planted.fetch < planted.geometry.line => {
                let (held, part) =
                    (if has_tag { self.fetched[slot] } else { 0 }, part(address, planted));
                self.fetched[slot] = held | part;
                held & part != 0
            }
            (has_tag, _) => has_tag,
        }
    }

    /// Any access, in any state. A plain load among clean lines needs little of this.
    fn access_in_full(&mut self, request: Request, planted: &Planted) -> bool {
        let Request { set, address, kind, mut treatment, .. } = request;
        let (writes, line) = (planted.writes, planted.geometry.line_of(address));
        let is_store = kind == Kind::Store;
        let fetches = treatment.on_miss != Class::Partial && !(is_store && writes.sector > 0);
        if is_store && !writes.allocates {
            treatment.on_miss = Class::NoAllocate;
        } else if !fetches && !request.is_at_home && treatment.on_miss != Class::NoAllocate {
            // As on an H200, a copy that holds nothing is the next victim.
            treatment.on_miss = Class::EvictFirst;
        } else if treatment.on_miss == Class::Partial {
            treatment.on_miss = Class::Normal;
        }
        let (has_tag, mut slot) = self.tags.treat(set, line, treatment);
        while let Some(taken) = slot.filter(|_| !has_tag && writes.fetches_victim)
            && let Some(&(_, victim)) = self.dirty.get(&taken)
            && self.unfetched.remove(&taken).is_some()
        {
            self.tags.treat(set, line, Treatment::DISCARD);
            self.tags.treat(set, victim, Treatment::NORMAL);
            self.fetched.get_mut(taken).into_iter().for_each(|parts| *parts = u128::MAX);
            slot = self.tags.treat(set, line, treatment).1;
        }
        let has_data = slot.is_some_and(|slot| {
            if !has_tag {
                self.vacate(slot);
                self.unfetched.extend((!fetches).then(|| (slot, BTreeSet::new())));
            }
            self.has_data(slot, request, fetches, planted)
        });
        let is_dropped = has_tag && treatment.on_hit == Class::Drop;
        slot.filter(|_| is_dropped).inspect(|&slot| self.vacate(slot));
        if request.is_at_home && matches!(kind, Kind::Store | Kind::Atomic) {
            match slot.filter(|_| !is_dropped && writes.policy == WritePolicy::Back) {
                Some(slot) => self.make_dirty(set, slot, line, writes),
                None => self.writes += 1,
            }
        }
        has_tag && (has_data || is_store)
    }

    #[cold]
    fn start_set(&mut self, set: u64, planted: &Planted, random: &mut Pcg64Mcg) {
        self.started[set as usize] = self.dispatch;
        if planted.emptied_between_dispatches {
            self.tags.empty(set);
            // They were written back when the last dispatch ended.
            self.tags.slots(set).for_each(|slot| _ = self.dirty.remove(&slot));
        } else {
            let ways = u64::from(planted.geometry.ways);
            for foreign in 0..ways {
                self.tags.access(set, FOREIGN_LINES + foreign);
            }
            for _ in 0..ways {
                self.tags.access(set, FOREIGN_LINES + random.random_range(0..=ways + ways / 2));
            }
        }
    }

    /// Forgets the line that was in `slot`, and writes it back if it is dirty.
    fn vacate(&mut self, slot: usize) {
        self.writes += u64::from(self.dirty.remove(&slot).is_some());
        self.unfetched.remove(&slot);
        self.fetched.get_mut(slot).into_iter().for_each(|parts| *parts = 0);
    }

    /// Whether the line in `slot` has the request's bytes. Afterwards it does, if the request `fetches`.
    fn has_data(
        &mut self,
        slot: usize,
        request: Request,
        fetches: bool,
        planted: &Planted,
    ) -> bool {
        let offset = request.address & (planted.geometry.line - 1);
        let Some(words) = self.unfetched.get_mut(&slot) else {
            let Some(parts) = self.fetched.get_mut(slot) else { return true };
            let (held, part) = (*parts, part(offset, planted));
            *parts |= if fetches { part } else { 0 };
            return held & part != 0;
        };
        if request.kind == Kind::Store {
            words.insert(offset);
            return true;
        }
        let sector =
            if planted.writes.sector > 0 { planted.writes.sector } else { planted.geometry.line };
        let start = offset / sector * sector;
        let is_written =
            words.range(start..start + sector).count() as u64 == sector / ACCESS_ALIGNMENT;
        if fetches && !is_written {
            self.unfetched.remove(&slot);
            self.has_data(slot, request, fetches, planted);
        }
        is_written
    }

    /// One dirty line more than a set may have writes its oldest back.
    fn make_dirty(&mut self, set: u64, slot: usize, line: u64, writes: Writes) {
        self.stores += 1;
        self.dirty.entry(slot).or_insert((self.stores, line));
        let of_set = self.dirty.range(self.tags.slots(set));
        if of_set.clone().count() > writes.dirty_ways as usize
            && let Some((&slot, &(_, line))) = of_set.min_by_key(|dirty| dirty.1)
        {
            if writes.cleaned_stays {
                self.dirty.remove(&slot);
                self.writes += 1;
            } else {
                self.tags.treat(set, line, Treatment::DISCARD);
                self.vacate(slot);
            }
        }
    }
}

/// The bit for the part of its line that a miss on `address` fetches.
#[inline(always)]
fn part(address: u64, planted: &Planted) -> u128 {
    1 << ((address & (planted.geometry.line - 1)) >> planted.fetch.trailing_zeros())
}

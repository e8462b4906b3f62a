//! One group's L2: its tags, what has been fetched or written of each line, and which lines are dirty.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand_pcg::Pcg64Mcg;

use super::fetched::Fetched;
use super::load::Load;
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
    fetched: Fetched,
    /// The ways that were taken without a fetch, each with the words that have been written.
    unfetched: BTreeMap<usize, BTreeSet<u64>>,
    /// The ways that are dirty, each with when it became so, and its line.
    dirty: BTreeMap<usize, (u64, u64)>,
    /// The sets that may have a way in either of these.
    written: Box<[bool]>,
    stores: u64,
    /// To memory, in this dispatch.
    pub writes: u64,
    /// The dispatch in which each set was started. A set gets its foreign lines, or is emptied, only on
    /// use, so that a large cache costs nothing to open.
    started: Box<[u32]>,
    dispatch: u32,
    /// Whether each dispatch starts every set anew.
    is_emptied: bool,
    /// Sets that are yet to get their foreign lines, which takes random numbers.
    pub unfilled: u64,
}

impl L2 {
    pub fn new(planted: &Planted, seed: u64) -> Self {
        let geometry = planted.geometry;
        let mut tags = Cache::new(geometry.sets(), geometry.ways, planted.policy, seed);
        tags.protected_ways = planted.protected_ways as usize;
        Self {
            tags,
            fetched: Fetched::new(planted),
            unfetched: BTreeMap::new(),
            dirty: BTreeMap::new(),
            written: vec![false; geometry.sets() as usize].into(),
            stores: 0,
            writes: 0,
            started: vec![0; geometry.sets() as usize].into(),
            dispatch: 0,
            is_emptied: planted.emptied_between_dispatches,
            unfilled: if planted.emptied_between_dispatches { 0 } else { geometry.sets() },
        }
    }

    /// A dispatch starts with no line marked.
    pub fn start_dispatch(&mut self) {
        (self.dispatch, self.writes) = (self.dispatch + 1, 0);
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

    /// Whether no line is dirty or partly written, as in nearly every experiment.
    #[inline(always)]
    fn is_clean(&self) -> bool {
        self.dirty.is_empty() && self.unfetched.is_empty()
    }

    /// Whether the sets of all `loads` have started, and are clean.
    #[inline(always)]
    pub fn is_ready_for(&self, loads: &[Load]) -> bool {
        let is_ready = |set: u32| self.has_started(u64::from(set)) && !self.written[set as usize];
        self.is_clean() && self.unfilled == 0 && !self.is_emptied
            || loads.iter().all(|load| is_ready(load.set))
    }

    /// [`Self::access`] for the plain `loads` that `is_asked` picks, if it is ready for them. `note` is
    /// told whether each hit.
    #[inline(never)]
    pub fn load_all(
        &mut self,
        loads: &mut [Load],
        planted: &Planted,
        is_asked: impl Fn(&Load) -> bool,
        mut note: impl FnMut(&mut Load, bool),
    ) {
        let place = |load: &Load| match is_asked(load) {
            true => Some((load.set as usize, planted.geometry.line_of(load.address))),
            false => None,
        };
        if planted.fetch == planted.geometry.line {
            return self.tags.load_all(loads, place, |load, hits, _| note(load, hits));
        }
        self.tags.load_all(loads, place, |load, has_tag, slot| {
            if !has_tag {
                self.fetched.set_all(slot, false);
            }
            note(load, self.fetched.has(slot, load.address, true));
        });
    }

    /// Says whether it hit.
    pub fn access(&mut self, request: Request, planted: &Planted, random: &mut Pcg64Mcg) -> bool {
        let Request { set, address, kind, mut treatment, .. } = request;
        if !self.has_started(set) {
            self.start_set(set, planted, random);
        }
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
            self.fetched.set_all(taken, true);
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
        if kind != Kind::Load || !fetches || self.written[set as usize] {
            let slots = self.tags.slots(set);
            self.written[set as usize] = self.dirty.range(slots.clone()).next().is_some()
                || self.unfetched.range(slots).next().is_some();
        }
        has_tag && (has_data || is_store)
    }

    #[inline(always)]
    fn has_started(&self, set: u64) -> bool {
        self.started[set as usize] >= if self.is_emptied { self.dispatch } else { 1 }
    }

    fn start_set(&mut self, set: u64, planted: &Planted, random: &mut Pcg64Mcg) {
        self.started[set as usize] = self.dispatch;
        if self.is_emptied {
            self.tags.empty(set);
            // They were written back when the last dispatch ended.
            self.tags.slots(set).for_each(|slot| _ = self.dirty.remove(&slot));
        } else {
            self.unfilled -= 1;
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
        if !self.is_clean() {
            self.writes += u64::from(self.dirty.remove(&slot).is_some());
            self.unfetched.remove(&slot);
        }
        self.fetched.set_all(slot, false);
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
            return self.fetched.has(slot, offset, fetches);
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

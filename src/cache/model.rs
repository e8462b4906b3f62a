//! A set-associative cache that holds line numbers and no data.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::policy::{Context, Policy};
use super::recency::Recency;
use super::tags::Tags;
use super::{Class, Treatment};

#[derive(Clone, Debug)]
pub struct Cache {
    ways: usize,
    policy: Policy,
    tags: Tags,
    state: State,
    context: Context,
    /// The slots that are marked evict-first, evict-last, partial or deferred.
    marks: BTreeMap<usize, Class>,
    /// Lines marked evict-last are spared while a set has no more than this many.
    pub protected_ways: usize,
    /// Until a line is dropped, ways fill from the lowest, so the last tells whether a set is full.
    has_holes: bool,
}

/// What the policy remembers.
#[derive(Clone, Debug)]
enum State {
    /// One for each way.
    Words(Box<[u64]>),
    /// Faster, for LRU alone. A set's empty ways are its oldest, the lowest first.
    Lru(Recency),
}

impl Cache {
    /// An empty cache. `seed` drives the randomised policies.
    pub fn new(sets: u64, ways: u32, policy: Policy, seed: u64) -> Self {
        let (sets, ways) = (sets as usize, ways as usize);
        Self {
            ways,
            policy,
            tags: Tags::new(sets, ways),
            state: match (policy == Policy::Lru).then(|| Recency::new(sets, ways)).flatten() {
                Some(recency) => State::Lru(recency),
                None => State::Words(vec![0; sets * ways].into()),
            },
            context: Context { now: 0, random: Pcg64Mcg::seed_from_u64(seed) },
            marks: BTreeMap::new(),
            protected_ways: 0,
            has_holes: false,
        }
    }

    /// Loads `line` through `set`, and says whether it hit.
    #[inline(always)]
    pub fn access(&mut self, set: u64, line: u64) -> bool {
        self.load(set as usize, line).0
    }

    /// The same, with the slot that it was found in or put in.
    #[inline(always)]
    pub fn load(&mut self, set: usize, line: u64) -> (bool, usize) {
        match &mut self.state {
            State::Lru(recency) if self.marks.is_empty() => {
                let (hits, way) = load_under_lru(&mut self.tags, recency, set, line);
                (hits, set * self.ways + way)
            }
            _ => match self.tags.find(set, line) {
                Some(way) => (self.hit(set, way, Treatment::NORMAL), set * self.ways + way),
                None => (false, self.insert(set, line, Class::Normal)),
            },
        }
    }

    /// [`Self::load`] for each of `items` that `place` gives a set and a line, and `note` gets the
    /// outcome. The simulator spends most of its time here, so LRU has a loop that asks nothing else.
    #[inline(always)]
    pub fn load_all<T>(
        &mut self,
        items: &mut [T],
        place: impl Fn(&T) -> Option<(usize, u64)>,
        mut note: impl FnMut(&mut T, bool, usize),
    ) {
        if let State::Lru(recency) = &mut self.state
            && self.marks.is_empty()
        {
            for item in items {
                if let Some((set, line)) = place(item) {
                    let (hits, way) = load_under_lru(&mut self.tags, recency, set, line);
                    note(item, hits, set * self.ways + way);
                }
            }
            return;
        }
        for item in items {
            if let Some((set, line)) = place(item) {
                let (hits, slot) = self.load(set, line);
                note(item, hits, slot);
            }
        }
    }

    pub fn empty(&mut self, set: u64) {
        let slots = self.slots(set);
        (0..self.ways).for_each(|way| self.tags.empty(set as usize, way));
        match &mut self.state {
            State::Words(words) => words[slots].fill(0),
            State::Lru(recency) => recency.reset(set as usize),
        }
    }

    pub fn clear_marks(&mut self) {
        self.marks.clear();
    }

    #[inline(always)]
    pub fn slots(&self, set: u64) -> Range<usize> {
        set as usize * self.ways..(set as usize + 1) * self.ways
    }

    /// Whether `line` hit, and the slot that it was found in or put in.
    pub fn treat(&mut self, set: u64, line: u64, treatment: Treatment) -> (bool, Option<usize>) {
        let set = set as usize;
        if treatment.is_normal() {
            let (hits, slot) = self.load(set, line);
            return (hits, Some(slot));
        }
        match (self.tags.find(set, line), treatment.on_miss) {
            (Some(way), _) => (self.hit(set, way, treatment), Some(set * self.ways + way)),
            (None, Class::NoAllocate) => (false, None),
            (None, class) => (false, Some(self.insert(set, line, class))),
        }
    }

    /// Says whether the way has its line's data.
    fn hit(&mut self, set: usize, way: usize, treatment: Treatment) -> bool {
        let (slots, slot) = (self.slots(set as u64), set * self.ways + way);
        let (fetches, is_cleared) = match self.marks.get(&slot) {
            Some(Class::Partial) => (treatment.on_miss != Class::Partial, false),
            Some(Class::EvictFirst) => (false, treatment.on_hit == Class::Normal),
            _ => (false, false),
        };
        if fetches || is_cleared {
            self.marks.remove(&slot);
        }
        match treatment.on_hit {
            Class::Unchanged => {}
            Class::Drop => self.discard(set, slot),
            class => {
                match &mut self.state {
                    State::Words(words) => {
                        self.policy.hit(&mut words[slots], way, &mut self.context)
                    }
                    State::Lru(recency) => recency.make_newest(set, way),
                }
                self.mark(slot, class);
            }
        }
        !fetches
    }

    /// Empties `slot`, which is one of `set`.
    pub fn discard(&mut self, set: usize, slot: usize) {
        self.tags.empty(set, slot - set * self.ways);
        self.has_holes = true;
        if !self.marks.is_empty() {
            self.marks.remove(&slot);
        }
        if let State::Lru(recency) = &mut self.state {
            let empty = (0..self.ways).rev().filter(|&way| self.tags.is_empty(set, way));
            empty.for_each(|way| recency.make_oldest(set, way));
        }
    }

    /// Returns the slot that `line` takes.
    fn insert(&mut self, set: usize, line: u64, class: Class) -> usize {
        let may_have_room = self.has_holes || self.tags.is_empty(set, self.ways - 1);
        let room = may_have_room.then(|| (0..self.ways).find(|&way| self.tags.is_empty(set, way)));
        let way = room.flatten().unwrap_or_else(|| self.evict(set));
        let (slots, slot) = (self.slots(set as u64), set * self.ways + way);
        self.tags.fill(set, way, line);
        match &mut self.state {
            State::Words(words) => self.policy.insert(&mut words[slots], way, &mut self.context),
            State::Lru(recency) => recency.make_newest(set, way),
        }
        self.mark(slot, class);
        slot
    }

    /// As on Hopper, a mark that keeps a line longer outlasts one that keeps it less long.
    #[inline(always)]
    fn mark(&mut self, slot: usize, class: Class) {
        let strength = |class| match class {
            Class::EvictLast => 3,
            Class::Deferred => 2,
            Class::EvictFirst | Class::Partial => 1,
            _ => 0,
        };
        if strength(class) > 0
            && self.marks.get(&slot).is_none_or(|&old| strength(old) <= strength(class))
        {
            self.marks.insert(slot, class);
        }
    }

    /// The way to replace in a full set: the policy's choice, among those marked evict-first if any are.
    fn evict(&mut self, set: usize) -> usize {
        let slots = self.slots(set as u64);
        if self.marks.is_empty() || self.marks.range(slots.clone()).next().is_none() {
            return self.victim(set, &[]);
        }
        let marked = |class| {
            let marks = self.marks.range(slots.clone()).filter(move |mark| *mark.1 == class);
            marks.map(|mark| mark.0 - slots.start)
        };
        let [first, mut spared] =
            [Class::EvictFirst, Class::EvictLast].map(|class| Vec::from_iter(marked(class)));
        if !first.is_empty() {
            spared = (0..self.ways).filter(|way| !first.contains(way)).collect();
        } else if spared.len() > self.protected_ways.min(self.ways - 1) {
            spared.clear();
        }
        loop {
            let way = match first[..] {
                [only] => only,
                _ => self.victim(set, &spared),
            };
            let is_deferred = self.marks.remove(&(slots.start + way)) == Some(Class::Deferred);
            if !is_deferred || spared.len() + 1 == self.ways {
                return way;
            }
            spared.push(way);
        }
    }

    #[inline(always)]
    fn victim(&mut self, set: usize, spared: &[usize]) -> usize {
        let slots = self.slots(set as u64);
        match &mut self.state {
            State::Words(words) => self.policy.victim(&mut words[slots], spared, &mut self.context),
            State::Lru(recency) => recency.victim(set, spared),
        }
    }
}

/// Whether `line` hit, and its way. No line may be marked.
#[inline(always)]
fn load_under_lru(tags: &mut Tags, recency: &mut Recency, set: usize, line: u64) -> (bool, usize) {
    if let Some(way) = tags.find(set, line) {
        recency.make_newest(set, way);
        return (true, way);
    }
    let way = recency.turn(set);
    tags.fill(set, way, line);
    (false, way)
}

/// One set on its own.
#[derive(Clone, Debug)]
pub struct OneSet(Cache);

impl OneSet {
    pub fn new(ways: u32, policy: Policy, seed: u64) -> Self {
        Self(Cache::new(1, ways, policy, seed))
    }

    pub fn protecting(mut self, ways: usize) -> Self {
        self.0.protected_ways = ways;
        self
    }

    /// Says whether `line` hit.
    pub fn treat(&mut self, line: usize, treatment: Treatment) -> bool {
        self.0.treat(0, line as u64, treatment).0
    }

    /// Loads each line in turn, and says which hit.
    pub fn run(&mut self, lines: impl IntoIterator<Item = usize>) -> Vec<bool> {
        lines.into_iter().map(|line| self.treat(line, Treatment::NORMAL)).collect()
    }
}

#[cfg(test)]
mod tests;

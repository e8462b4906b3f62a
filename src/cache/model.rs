//! A set-associative cache that holds line numbers and no data.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::policy::{Context, Policy};
use super::{Class, Treatment};

const EMPTY: u64 = 0;

#[derive(Clone, Debug)]
pub struct Cache {
    ways: usize,
    policy: Policy,
    /// Line numbers plus one, so that untouched sets stay zero pages.
    tags: Vec<u64>,
    state: Vec<u64>,
    context: Context,
    /// The slots that are marked evict-first, evict-last, partial or deferred.
    marks: BTreeMap<usize, Class>,
    /// Lines marked evict-last are spared while a set has no more than this many.
    pub protected_ways: usize,
    /// Until a line is dropped, ways fill from the lowest, so the last tells whether a set is full.
    has_holes: bool,
}

impl Cache {
    /// An empty cache. `seed` drives the randomised policies.
    pub fn new(sets: u64, ways: u32, policy: Policy, seed: u64) -> Self {
        let ways = ways as usize;
        let slots = sets as usize * ways;
        Self {
            ways,
            policy,
            tags: vec![EMPTY; slots],
            state: vec![0; slots],
            context: Context { now: 0, random: Pcg64Mcg::seed_from_u64(seed) },
            marks: BTreeMap::new(),
            protected_ways: 0,
            has_holes: false,
        }
    }

    /// Loads `line` through `set`, and says whether it hit.
    pub fn access(&mut self, set: u64, line: u64) -> bool {
        self.treat(set, line, Treatment::NORMAL).0
    }

    pub fn empty(&mut self, set: u64) {
        let slots = self.slots(set);
        self.tags[slots.clone()].fill(EMPTY);
        self.state[slots].fill(0);
    }

    pub fn clear_marks(&mut self) {
        self.marks.clear();
    }

    pub fn slots(&self, set: u64) -> Range<usize> {
        set as usize * self.ways..(set as usize + 1) * self.ways
    }

    /// Whether `line` hit, and the slot that it was found in or put in.
    pub fn treat(&mut self, set: u64, line: u64, treatment: Treatment) -> (bool, Option<usize>) {
        let slots = self.slots(set);
        let find = |wanted| self.tags[slots.clone()].iter().position(|&tag| tag == wanted);
        if let Some(way) = find(line + 1) {
            let slot = slots.start + way;
            let mark = self.marks.get(&slot).copied();
            let fetches = mark == Some(Class::Partial) && treatment.on_miss != Class::Partial;
            if fetches || mark == Some(Class::EvictFirst) && treatment.on_hit == Class::Normal {
                self.marks.remove(&slot);
            }
            match treatment.on_hit {
                Class::Unchanged => {}
                Class::Drop => {
                    (self.tags[slot], self.has_holes) = (EMPTY, true);
                    self.marks.remove(&slot);
                }
                class => {
                    self.policy.hit(&mut self.state[slots], way, &mut self.context);
                    self.mark(slot, class);
                }
            }
            return (!fetches, Some(slot));
        } else if treatment.on_miss == Class::NoAllocate {
            return (false, None);
        }
        let may_have_room = self.has_holes || self.tags[slots.end - 1] == EMPTY;
        let way = may_have_room
            .then(|| find(EMPTY))
            .flatten()
            .unwrap_or_else(|| self.evict(slots.clone()));
        let slot = slots.start + way;
        self.tags[slot] = line + 1;
        self.policy.insert(&mut self.state[slots], way, &mut self.context);
        self.mark(slot, treatment.on_miss);
        (false, Some(slot))
    }

    /// As on Hopper, a mark that keeps a line longer outlasts one that keeps it less long.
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
    fn evict(&mut self, slots: Range<usize>) -> usize {
        if self.marks.is_empty() {
            return self.policy.victim(&mut self.state[slots], &[], &mut self.context);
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
                _ => self.policy.victim(&mut self.state[slots.clone()], &spared, &mut self.context),
            };
            let is_deferred = self.marks.remove(&(slots.start + way)) == Some(Class::Deferred);
            if !is_deferred || spared.len() + 1 == self.ways {
                return way;
            }
            spared.push(way);
        }
    }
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

//! A set-associative cache that holds line numbers and no data.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::policy::{Context, Policy};

const EMPTY: u64 = 0;

#[derive(Clone, Debug)]
pub struct Cache {
    ways: usize,
    policy: Policy,
    /// Line numbers plus one, so that untouched sets stay zero pages.
    tags: Vec<u64>,
    state: Vec<u64>,
    context: Context,
}

impl Cache {
    /// An empty cache. `seed` drives the randomised policies.
    pub fn new(sets: u64, ways: u32, policy: Policy, seed: u64) -> Self {
        let ways = ways as usize;
        let slots = sets as usize * ways;
        let context = Context { now: 0, random: Pcg64Mcg::seed_from_u64(seed) };
        Self { ways, policy, tags: vec![EMPTY; slots], state: vec![0; slots], context }
    }

    /// Loads `line` through `set`, and says whether it hit.
    pub fn access(&mut self, set: u64, line: u64) -> bool {
        self.place(set, line).0
    }

    pub fn empty(&mut self, set: u64) {
        let slots = self.slots(set);
        self.tags[slots.clone()].fill(EMPTY);
        self.state[slots].fill(0);
    }

    fn slots(&self, set: u64) -> std::ops::Range<usize> {
        set as usize * self.ways..(set as usize + 1) * self.ways
    }

    /// As [`access`](Self::access), with the way that now holds the line.
    pub fn place(&mut self, set: u64, line: u64) -> (bool, usize) {
        let slots = self.slots(set);
        let (tags, state) = (&mut self.tags[slots.clone()], &mut self.state[slots]);
        if let Some(way) = tags.iter().position(|&tag| tag == line + 1) {
            self.policy.hit(state, way, &mut self.context);
            return (true, way);
        }
        // Ways fill from the lowest and never empty, so the last tells whether the set is full.
        let way = match tags[self.ways - 1] {
            EMPTY => tags.partition_point(|&tag| tag != EMPTY),
            _ => self.policy.victim(state, &mut self.context),
        };
        tags[way] = line + 1;
        self.policy.insert(state, way, &mut self.context);
        (false, way)
    }
}

/// One set on its own.
#[derive(Clone, Debug)]
pub struct OneSet(Cache);

impl OneSet {
    pub fn new(ways: u32, policy: Policy, seed: u64) -> Self {
        Self(Cache::new(1, ways, policy, seed))
    }

    /// Loads each line in turn, and says which hit.
    pub fn run(&mut self, lines: impl IntoIterator<Item = usize>) -> Vec<bool> {
        lines.into_iter().map(|line| self.0.access(0, line as u64)).collect()
    }
}

#[cfg(test)]
mod tests;

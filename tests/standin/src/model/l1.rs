//! A vector cache in front of L2. Only loads fill it.

use super::cache::{Cache, Geometry, push_front, renew, way_of};

/// How a vector cache chooses its victim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// The least recently used line.
    #[default]
    Lru,
    /// The line that came first.
    Fifo,
    /// The least recently used line that is not protected. A hit protects a line, and beyond half
    /// the ways that takes the protection of the least recently used.
    SegmentedLru,
}

/// Protected lines come first in their set, so one that loses the mark is the newest of the rest.
const PROTECTED: u64 = 1 << 63;

#[derive(Debug)]
pub(super) struct L1 {
    cache: Cache,
    policy: Policy,
}

impl L1 {
    pub fn new(geometry: Geometry, policy: Policy) -> Self {
        Self { cache: Cache::new(geometry), policy }
    }

    /// Says whether the line was there, and fills it if not.
    #[inline(always)]
    pub fn load(&mut self, address: u64) -> bool {
        let line = self.cache.line_of(address);
        let set = self.cache.set(line);
        if self.policy == Policy::Lru {
            return renew(set, line, u64::MAX) == line;
        }
        Self::load_by_other_policy(self.policy, set, line)
    }

    #[inline(never)]
    fn load_by_other_policy(policy: Policy, set: &mut [u64], line: u64) -> bool {
        let found = way_of(set, line);
        match found {
            Some(_) if policy == Policy::Fifo => {}
            Some(way) => {
                push_front(&mut set[..=way], line | PROTECTED);
                set[set.len() / 2] &= !PROTECTED;
            }
            None => {
                let protected = set.partition_point(|held| held & PROTECTED != 0);
                push_front(&mut set[protected..], line);
            }
        }
        found.is_some()
    }

    #[inline]
    pub fn evict(&mut self, address: u64) {
        self.cache.remove(self.cache.line_of(address));
    }

    pub fn is_empty(&self) -> bool {
        self.cache.is_empty()
    }

    pub fn clear(&mut self) {
        self.cache.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter loads a line of one set of four ways. It becomes a capital if that hits.
    fn run(policy: Policy, loads: &str) -> String {
        let one_set =
            Geometry { size: 256, line: 64, ways: 4, banks: 1, interleave: 64, hashed: false };
        let mut l1 = L1::new(one_set, policy);
        let load =
            |name: char| if l1.load(64 * name as u64) { name.to_ascii_uppercase() } else { name };
        loads.to_lowercase().chars().map(load).collect()
    }

    #[test]
    fn each_policy_has_its_own_victim() {
        for (policy, loads) in [
            (Policy::Lru, "abcdAeACb"),
            (Policy::Fifo, "abcdAeaCb"),
            // A line that was read twice outlives any number that are read once.
            (Policy::SegmentedLru, "aAbcdefghijA"),
            // Two protected lines leave the others two ways.
            (Policy::SegmentedLru, "aAbBcdecAB"),
            // C demotes a, which outlives d as the newer of the two, but not two new lines.
            (Policy::SegmentedLru, "abcdABCeAd"),
            (Policy::SegmentedLru, "abcdABCefaBC"),
            // A second hit renews a's protection, so b is demoted instead.
            (Policy::SegmentedLru, "abcdABACefbAC"),
        ] {
            assert_eq!(run(policy, loads), loads, "{policy:?}");
        }
    }
}

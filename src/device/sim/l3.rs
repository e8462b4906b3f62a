//! The cache between L2 and memory. It is always LRU.

use crate::cache::{Cache, Policy};

const WAYS: u32 = 16;

pub struct L3 {
    sets: u64,
    cache: Cache,
}

impl L3 {
    pub fn new(lines: u64) -> Self {
        let sets = lines.div_ceil(WAYS.into());
        Self { sets, cache: Cache::new(sets, WAYS, Policy::Lru, 0) }
    }

    /// Loads `line`, and says whether it hit.
    pub fn access(&mut self, line: u64) -> bool {
        // Hashed, so that lines of one L2 set do not share a set here too.
        let hash = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.cache.access((hash * self.sets) >> 32, line)
    }
}

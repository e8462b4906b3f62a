//! A set-associative LRU cache.

use super::operators::{Behaviour, OnHit, OnMiss};

/// The shape of a cache. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// Over all banks.
    pub size: u64,
    /// Bytes of one line.
    pub line: u64,
    /// Lines of one set.
    pub ways: u64,
    /// Banks, which AMD calls channels.
    pub banks: u64,
    /// Bytes that go to one bank before the next has its turn.
    pub interleave: u64,
    /// Whether the address bits above the index are XORed into bank and set, so that lines at the
    /// textbook stride no longer collide.
    pub hashed: bool,
}

impl Geometry {
    /// The distance between neighbouring lines of one set, if the mapping is not hashed.
    pub fn set_stride(&self) -> u64 {
        self.size / self.ways
    }

    /// Says what makes these figures impossible, if anything does.
    pub fn check(&self) -> Result<(), &'static str> {
        let row = self.ways.saturating_mul(self.banks).saturating_mul(self.interleave);
        if !self.line.is_power_of_two()
            || self.line < 16
            || !self.interleave.is_multiple_of(self.line)
        {
            Err("line must be a power of two, at least 16, that divides interleave")
        } else if self.size == 0 || self.size > 1 << 30 || !self.size.is_multiple_of(row) {
            Err("size must be a multiple of ways * banks * interleave, and at most 1G")
        } else if self.hashed
            && !(self.set_stride().is_power_of_two() && self.set_stride() > self.line)
        {
            Err("a hashed cache needs several sets, and size / ways must be a power of two")
        } else {
            Ok(())
        }
    }
}

/// Divides by shifting where it can: division would dominate a search.
#[derive(Clone, Copy, Debug)]
enum Divisor {
    PowerOfTwo { shift: u32, mask: u64 },
    Other(u64),
}

impl Divisor {
    fn new(divisor: u64) -> Self {
        if divisor.is_power_of_two() {
            Self::PowerOfTwo { shift: divisor.ilog2(), mask: divisor - 1 }
        } else {
            Self::Other(divisor)
        }
    }

    /// The quotient and the remainder.
    fn split(self, value: u64) -> (u64, u64) {
        match self {
            Self::PowerOfTwo { shift, mask } => (value >> shift, value & mask),
            Self::Other(divisor) => (value / divisor, value % divisor),
        }
    }
}

const EMPTY: u64 = u64::MAX;

#[derive(Debug)]
pub(super) struct Cache {
    geometry: Geometry,
    /// Over all banks.
    sets: Divisor,
    lines_per_interleave: Divisor,
    banks: Divisor,
    /// The lines of each set, most recently used first.
    lines: Vec<u64>,
    is_empty: bool,
}

impl Cache {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            geometry,
            sets: Divisor::new(geometry.set_stride() / geometry.line),
            lines_per_interleave: Divisor::new(geometry.interleave / geometry.line),
            banks: Divisor::new(geometry.banks),
            lines: vec![EMPTY; (geometry.size / geometry.line) as usize],
            is_empty: true,
        }
    }

    pub fn line_of(&self, address: u64) -> u64 {
        address >> self.geometry.line.trailing_zeros()
    }

    /// Numbers the sets of all banks together. In the textbook mapping two lines share bank and
    /// set exactly when they are a multiple of the set stride apart, which is what this tests.
    fn index(&self, line: u64) -> u64 {
        let (mut upper, mut index) = self.sets.split(line);
        while self.geometry.hashed && upper != 0 {
            let (rest, digit) = self.sets.split(upper);
            index ^= digit;
            upper = rest;
        }
        index
    }

    pub fn bank(&self, line: u64) -> usize {
        let (chunk, _) = self.lines_per_interleave.split(self.index(line));
        self.banks.split(chunk).1 as usize
    }

    fn set(&mut self, line: u64) -> &mut [u64] {
        let ways = self.geometry.ways as usize;
        let start = self.index(line) as usize * ways;
        &mut self.lines[start..start + ways]
    }

    /// Makes the line the most recently used of its set, and says whether it was there.
    #[inline]
    pub fn touch(&mut self, line: u64) -> bool {
        self.is_empty = false;
        let mut displaced = line;
        self.set(line).iter_mut().any(|way| {
            displaced = std::mem::replace(way, displaced);
            displaced == line
        })
    }

    /// As [`Self::touch`], for an operation that may treat its line otherwise.
    #[inline]
    pub fn access(&mut self, line: u64, behaviour: Behaviour) -> bool {
        if behaviour == Behaviour::default() {
            return self.touch(line);
        }
        let is_hit = self.set(line).contains(&line);
        match (is_hit, behaviour.on_miss, behaviour.on_hit) {
            (false, OnMiss::Normal, _) | (true, _, OnHit::Normal) => _ = self.touch(line),
            (false, OnMiss::EvictFirst, _) | (true, _, OnHit::EvictFirst) => self.put_last(line),
            (false, OnMiss::NoAllocate, _) | (true, _, OnHit::Unchanged) => {}
            (true, _, OnHit::Drop) => self.evict(line),
        }
        is_hit
    }

    /// Makes the line the next victim of its set, once the empty ways are used up.
    fn put_last(&mut self, line: u64) {
        self.evict(line);
        self.is_empty = false;
        let set = self.set(line);
        let way = set.iter().position(|&held| held == EMPTY).unwrap_or(set.len() - 1);
        set[way] = line;
    }

    pub fn evict(&mut self, line: u64) {
        if self.is_empty {
            return;
        }
        let set = self.set(line);
        if let Some(way) = set.iter().position(|&held| held == line) {
            set[way] = EMPTY;
            set[way..].rotate_left(1);
        }
    }

    pub fn clear(&mut self) {
        if !std::mem::replace(&mut self.is_empty, true) {
            self.lines.fill(EMPTY);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};

    use super::*;

    const SMALL: Geometry =
        Geometry { size: 64 << 10, line: 64, ways: 4, banks: 8, interleave: 256, hashed: false };

    #[test]
    fn sets_and_banks_follow_the_textbook_formula() {
        for geometry in [SMALL, Geometry { size: 90 << 10, ways: 5, banks: 3, ..SMALL }] {
            let Geometry { size, line, ways, banks, interleave, .. } = geometry;
            assert_eq!(geometry.check(), Ok(()));
            let cache = Cache::new(geometry);
            let mut indices = HashMap::new();
            for address in (0..4 * size).step_by(line as usize) {
                let bank = address / interleave % banks;
                let local = address / (interleave * banks) * interleave + address % interleave;
                let set = local / line % (size / (line * ways * banks));
                let index = cache.index(cache.line_of(address));
                assert_eq!(cache.bank(cache.line_of(address)) as u64, bank);
                assert_eq!(*indices.entry((bank, set)).or_insert(index), index);
            }
            assert_eq!(indices.values().collect::<HashSet<_>>().len(), indices.len());
        }
    }

    #[test]
    fn the_least_recently_used_line_goes() {
        let mut cache = Cache::new(SMALL);
        let lines_apart = SMALL.set_stride() / SMALL.line;
        let hits = [0, 1, 2, 3, 0, 4, 0, 2, 1].map(|line| cache.touch(line * lines_apart));
        assert_eq!(hits, [false, false, false, false, true, false, true, true, false]);
    }

    #[test]
    fn each_class_leaves_its_own_order() {
        let miss = |on_miss| Behaviour { on_miss, on_hit: OnHit::Drop };
        let hit = |on_hit| Behaviour { on_miss: OnMiss::NoAllocate, on_hit };
        for (held, line, behaviour, order) in [
            (4, 9, miss(OnMiss::Normal), [9, 3, 2, 1]),
            (4, 9, miss(OnMiss::EvictFirst), [3, 2, 1, 9]),
            (2, 9, miss(OnMiss::EvictFirst), [1, 0, 9, EMPTY]),
            (4, 9, miss(OnMiss::NoAllocate), [3, 2, 1, 0]),
            (4, 2, hit(OnHit::Normal), [2, 3, 1, 0]),
            (4, 2, hit(OnHit::EvictFirst), [3, 1, 0, 2]),
            (4, 2, hit(OnHit::Unchanged), [3, 2, 1, 0]),
            (4, 2, hit(OnHit::Drop), [3, 1, 0, EMPTY]),
        ] {
            let mut cache = Cache::new(Geometry { size: 256, banks: 1, interleave: 64, ..SMALL });
            (0..held).for_each(|line| _ = cache.touch(line));
            assert_eq!(cache.access(line, behaviour), line < held);
            assert_eq!(cache.lines, order, "{behaviour:?}");
        }
    }

    #[test]
    fn a_hash_spreads_the_textbook_stride_and_keeps_the_capacity() {
        let mut cache = Cache::new(Geometry { hashed: true, ..SMALL });
        let lines_apart = SMALL.set_stride() / SMALL.line;
        assert_eq!(
            (0..32).map(|line| cache.index(line * lines_apart)).collect::<HashSet<_>>().len(),
            32
        );
        let mut hits_of_a_lap =
            || (0..SMALL.size / SMALL.line).filter(|&line| cache.touch(line)).count();
        assert_eq!([hits_of_a_lap(), hits_of_a_lap()], [0, 1024]);
    }
}

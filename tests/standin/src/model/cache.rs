//! The sets of a cache, and which of them a line belongs to. L1 and L2 each bring their own replacement.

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

/// A way holds a line's number in these bits. A line has at least 16 bytes, which leaves four for marks.
pub(super) const LINE: u64 = u64::MAX >> 4;
pub(super) const EMPTY: u64 = LINE;

/// Which way of `set` holds `line`.
#[inline]
pub(super) fn way_of(set: &[u64], line: u64) -> Option<usize> {
    set.iter().position(|&held| held & LINE == line)
}

/// Puts `entry` first, and moves the others back. The last one drops out.
#[inline]
pub(super) fn push_front(ways: &mut [u64], entry: u64) {
    ways.iter_mut().fold(entry, |displaced, way| std::mem::replace(way, displaced));
}

/// LRU's step, in one pass: puts `line` first, and returns its old entry or else the victim.
/// Entries are compared under `mask`.
#[inline(always)]
pub(super) fn renew(set: &mut [u64], line: u64, mask: u64) -> u64 {
    let mut displaced = line;
    for way in set {
        displaced = std::mem::replace(way, displaced);
        if displaced & mask == line {
            break;
        }
    }
    displaced
}

#[derive(Debug)]
pub(super) struct Cache {
    geometry: Geometry,
    /// Over all banks.
    sets: Divisor,
    lines_per_interleave: Divisor,
    banks: Divisor,
    /// The ways of each set. The next victim comes last, but for the empty ones.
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
    #[inline(always)]
    fn index(&self, line: u64) -> u64 {
        let (mut upper, mut index) = self.sets.split(line);
        while self.geometry.hashed && upper != 0 {
            let (rest, digit) = self.sets.split(upper);
            index ^= digit;
            upper = rest;
        }
        index
    }

    #[inline(always)]
    pub fn bank(&self, line: u64) -> usize {
        let (chunk, _) = self.lines_per_interleave.split(self.index(line));
        self.banks.split(chunk).1 as usize
    }

    #[inline(always)]
    pub fn set(&mut self, line: u64) -> &mut [u64] {
        self.is_empty = false;
        let ways = self.geometry.ways as usize;
        let start = self.index(line) as usize * ways;
        &mut self.lines[start..start + ways]
    }

    pub fn all_ways(&mut self) -> &mut [u64] {
        &mut self.lines
    }

    /// Takes the line out, and returns it with its marks.
    #[inline]
    pub fn remove(&mut self, line: u64) -> Option<u64> {
        if self.is_empty {
            return None;
        }
        let set = self.set(line);
        let way = way_of(set, line)?;
        let entry = std::mem::replace(&mut set[way], EMPTY);
        set[way..].rotate_left(1);
        Some(entry)
    }

    /// True only if no set was used since the last clearing.
    pub fn is_empty(&self) -> bool {
        self.is_empty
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
    fn a_hash_spreads_the_textbook_stride_and_keeps_the_capacity() {
        let cache = Cache::new(Geometry { hashed: true, ..SMALL });
        let lines_apart = SMALL.set_stride() / SMALL.line;
        assert_eq!(
            (0..32).map(|line| cache.index(line * lines_apart)).collect::<HashSet<_>>().len(),
            32
        );
        let mut lines_of_sets = [0; 256];
        (0..1024).for_each(|line| lines_of_sets[cache.index(line) as usize] += 1);
        assert_eq!(lines_of_sets, [4; 256]);
    }
}

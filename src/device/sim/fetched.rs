//! Which parts of each line have been fetched, in an L2 whose misses bring in less than a line.

use super::planted::Planted;

pub struct Fetched {
    line: u64,
    part_bits: u32,
    slots: usize,
    /// A byte for the first eight parts of each slot's line, then one for the next eight of each, and
    /// so on. Empty if a miss fetches all.
    bits: Box<[u8]>,
}

impl Fetched {
    pub fn new(planted: &Planted) -> Self {
        let line = planted.geometry.line;
        let (slots, parts) = (planted.geometry.size / line, line / planted.fetch);
        let bytes = if parts > 1 { slots * parts.div_ceil(8) } else { 0 };
        let bits = vec![0; bytes as usize].into();
        Self { line, part_bits: planted.fetch.ilog2(), slots: slots as usize, bits }
    }

    /// Makes all of the line in `slot` fetched, or none of it.
    #[inline(always)]
    pub fn set_all(&mut self, slot: usize, is_fetched: bool) {
        let mut byte = slot;
        while byte < self.bits.len() {
            self.bits[byte] = if is_fetched { u8::MAX } else { 0 };
            byte += self.slots;
        }
    }

    /// Whether the line in `slot` has the part at `address`. Afterwards it does, if the access `fetches`.
    #[inline(always)]
    pub fn has(&mut self, slot: usize, address: u64, fetches: bool) -> bool {
        if self.bits.is_empty() {
            return true;
        }
        let part = ((address & (self.line - 1)) >> self.part_bits) as usize;
        let (byte, bit) = (&mut self.bits[part / 8 * self.slots + slot], 1 << (part % 8));
        let had = *byte & bit != 0;
        *byte |= if fetches { bit } else { 0 };
        had
    }
}

//! The accesses of a generated kernel, with every size filled in.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::granule::word_at;
use super::{Kind, Operation};
use crate::cache::Target;
use crate::limits;

/// What an address may depend on: the thread's three indices, the block's three, and the step.
pub const AXES: usize = 7;
pub const THREAD: Range<usize> = 0..3;
pub const BLOCK: Range<usize> = 3..6;
pub const STEP: usize = 6;
/// No compute unit runs more blocks at once, however small they are.
const BLOCKS_A_UNIT: u32 = 32;

/// At each step, every thread makes its loads and then its stores.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Workload {
    /// How many values each axis takes.
    pub counts: [u32; AXES],
    pub accesses: Vec<Strided>,
}

/// A load or a store whose offset is linear in every axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Strided {
    pub operation: Operation,
    pub bytes: u64,
    /// The offset where every axis is 0.
    pub origin: i64,
    /// In bytes. An axis that has one value has none.
    pub strides: [i64; AXES],
}

impl Strided {
    /// From its lowest byte to just beyond its highest. A linear offset has its extremes where each
    /// axis is at one of its ends.
    pub fn reach(&self, counts: &[u32; AXES]) -> Range<i128> {
        let mut reach = i128::from(self.origin)..i128::from(self.origin) + i128::from(self.bytes);
        for (&stride, &count) in self.strides.iter().zip(counts) {
            let way = i128::from(stride) * (i128::from(count) - 1);
            *(if way < 0 { &mut reach.start } else { &mut reach.end }) += way;
        }
        reach
    }

    /// The same, `bytes` further on.
    pub fn shifted(self, bytes: i64) -> Self {
        Self { origin: self.origin + bytes, ..self }
    }
}

impl Workload {
    fn count(&self, axes: Range<usize>) -> u64 {
        self.counts[axes].iter().fold(1, |all, &count| all.saturating_mul(count.into()))
    }

    /// In one block.
    pub fn threads(&self) -> u64 {
        self.count(THREAD)
    }

    pub fn blocks(&self) -> u64 {
        self.count(BLOCK)
    }

    pub fn steps(&self) -> u64 {
        self.counts[STEP].into()
    }

    /// The accesses of all threads in one launch.
    pub fn work(&self) -> u64 {
        self.count(0..AXES).saturating_mul(self.accesses.len() as u64)
    }

    /// The bytes that those name.
    pub fn bytes(&self) -> u64 {
        self.count(0..AXES) * self.accesses.iter().map(|access| access.bytes).sum::<u64>()
    }

    /// How many of its blocks run at once.
    pub fn resident_blocks(&self, target: &Target, compute_units: u32) -> u64 {
        let lanes = (self.threads() as u32).next_multiple_of(target.wave_lanes());
        let on_each = (target.resident_lanes() / lanes).clamp(1, BLOCKS_A_UNIT);
        self.blocks().min(u64::from(on_each) * u64::from(compute_units))
    }

    /// The same accesses, with `count` values of `axis`.
    pub fn with_count(mut self, axis: usize, count: u32) -> Self {
        self.counts[axis] = count;
        if count == 1 {
            self.accesses.iter_mut().for_each(|access| access.strides[axis] = 0);
        }
        self
    }

    /// What the `nth` thread or block adds to an offset. The first of its `axes` counts fastest.
    fn part(&self, access: &Strided, axes: Range<usize>, mut nth: u64) -> i64 {
        axes.fold(0, |sum, axis| {
            let index = nth % u64::from(self.counts[axis]);
            nth /= u64::from(self.counts[axis]);
            sum + index as i64 * access.strides[axis]
        })
    }

    /// The offset of a block's first thread.
    pub fn start(&self, access: &Strided, block: u64, step: u64) -> i64 {
        access.origin + self.part(access, BLOCK, block) + step as i64 * access.strides[STEP]
    }

    /// What each thread of a block adds to that.
    pub fn thread_offsets(&self, access: &Strided) -> Vec<i64> {
        (0..self.threads()).map(|thread| self.part(access, THREAD, thread)).collect()
    }

    /// Whether every target can launch it, and no access leaves a buffer of `buffer` bytes.
    pub(super) fn fits(&self, buffer: u64) -> bool {
        let is_inside = |access: &Strided| {
            let reach = access.reach(&self.counts);
            let is_aligned = |offset: &i64| offset % access.bytes as i64 == 0;
            matches!(access.operation.kind, Kind::Load | Kind::Store)
                && limits::ELEMENTS.contains(&access.bytes)
                && access.strides.iter().chain([&access.origin]).all(is_aligned)
                && reach.start >= 0
                && reach.end <= buffer.into()
        };
        self.counts.iter().zip(limits::AXES).all(|(count, most)| (1..=most).contains(count))
            && self.threads() <= limits::BLOCK_THREADS
            && self.threads() * self.blocks() <= limits::GRID_THREADS
            && (1..=limits::KERNEL_ACCESSES).contains(&self.accesses.len())
            && self.accesses.iter().all(is_inside)
    }

    /// The wrapping sum of what the last thread of the last block loads, and of the first word of
    /// each of its stores. No index of that thread is 0, so every stride counts.
    pub(super) fn checksum(&self) -> u32 {
        let of_access = |access: &Strided| {
            let first = self.start(access, self.blocks() - 1, 0)
                + self.part(access, THREAD, self.threads() - 1);
            let of_step = |step: u64| {
                let offset = (first + step as i64 * access.strides[STEP]) as u64;
                let word = word_at(offset) >> (offset % 4 * 8);
                match (access.operation.kind, access.bytes) {
                    (Kind::Store, _) => word,
                    (_, bytes @ ..4) => word & ((1 << (8 * bytes)) - 1),
                    (_, bytes) => word.wrapping_mul(bytes as u32 / 4),
                }
            };
            (0..self.steps()).map(of_step).fold(0, u32::wrapping_add)
        };
        self.accesses.iter().map(of_access).fold(0, u32::wrapping_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_fits_only_if_its_lowest_and_its_highest_byte_do() {
        let fits = |origin, buffer| {
            let (operation, strides) = (Operation::plain(Kind::Store), [4, 0, 0, -400, 0, 0, 40]);
            let accesses = vec![Strided { operation, bytes: 4, origin, strides }];
            Workload { counts: [10, 1, 1, 3, 1, 1, 2], accesses }.fits(buffer)
        };
        // From origin - 2 × 400 to origin + 9 × 4 + 40 + 4.
        assert!(fits(800, 880));
        assert!(!fits(796, 880) && !fits(800, 879) && !fits(802, 1000));
    }
}

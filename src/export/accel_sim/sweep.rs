//! The kernels of a sweep, and their names, by which a log is read back.
//!
//! L2 keeps its lines from one kernel to the next, and L1 does not. A load's cycles are the
//! difference of a short and a long kernel, which leaves the launch out.

use super::kernel::{Kernel, Step};
use crate::cache::Geometry;

/// A long kernel makes at least so many loads more than a short one.
const TIMED_LOADS: u32 = 16;

/// What a ring's kernels do, in their order.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Laps {
    Warm,
    Short,
    Long,
}

/// What the kernels that test L2's size do, in their order.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Pass {
    First,
    /// It hits, if L2 holds that size.
    Second,
    /// One more line of every set.
    Beyond,
    /// The first line of every set. It misses, unless L2 holds more.
    Again,
}

const RING: &str = "setclash_ring_";
const SIZE: &str = "setclash_size_";

pub fn ring_name(lines: u64, laps: Laps) -> String {
    format!("{RING}{lines}_{laps}")
}

pub fn l1_name(laps: Laps) -> String {
    format!("setclash_l1_{laps}")
}

pub fn pass_name(size: u64, pass: Pass) -> String {
    format!("{SIZE}{size}_{pass}")
}

/// The lines of the ring that the kernel of this `name` is of.
pub fn lines_of(name: &str) -> Option<u32> {
    name.strip_prefix(RING)?.split_once('_')?.0.parse().ok().filter(|&lines| lines > 0)
}

pub fn is_ring(name: &str) -> bool {
    lines_of(name).is_some()
}

pub fn size_of(name: &str) -> Option<u64> {
    name.strip_prefix(SIZE)?.split_once('_')?.0.parse().ok()
}

/// The loads that a ring's long kernel makes more than its short one: whole laps.
pub fn timed_loads(lines: u32) -> u64 {
    u64::from(TIMED_LOADS).next_multiple_of(lines.into())
}

/// Lengths around the ways.
pub fn usual_lines(ways: u32) -> Vec<u32> {
    let mut all = vec![1, ways / 2, ways - 1, ways, ways + 1, ways + 2, ways + ways / 2, 2 * ways];
    all.retain(|&lines| lines > 0);
    all.sort_unstable();
    all.dedup();
    all
}

pub fn ring(addresses: &[u64]) -> [Kernel; 3] {
    let lines = addresses.len() as u64;
    let kernel = |laps, loads: u64| Kernel {
        name: ring_name(lines, laps),
        steps: addresses.iter().copied().map(Step::L2Load).cycle().take(loads as usize).collect(),
    };
    let long = lines + timed_loads(lines as u32);
    [kernel(Laps::Warm, lines), kernel(Laps::Short, lines), kernel(Laps::Long, long)]
}

/// A ring of one line, which L1 serves after a kernel's first load.
pub fn l1_ring(address: u64) -> [Kernel; 3] {
    let kernel = |laps, loads: u64| Kernel {
        name: l1_name(laps),
        steps: vec![Step::Load(address); loads as usize],
    };
    [kernel(Laps::Warm, 1), kernel(Laps::Short, 1), kernel(Laps::Long, 1 + timed_loads(1))]
}

/// They read L2's size and one way more, from `start`.
pub fn passes(start: u64, geometry: &Geometry) -> [Kernel; 4] {
    let (Geometry { size, line, .. }, way) = (*geometry, geometry.way_size());
    let flood = |first, bytes: u64| Step::Flood { first, line, lines: bytes / line };
    // The first line of each set has a flood of its own, so that it is the oldest.
    let whole = [flood(start, way), flood(start + way, size - way)];
    let kernel = |pass, steps: &[Step]| Kernel { name: pass_name(size, pass), steps: steps.into() };
    [
        kernel(Pass::First, &whole),
        kernel(Pass::Second, &whole),
        kernel(Pass::Beyond, &[flood(start + size, way)]),
        kernel(Pass::Again, &whole[..1]),
    ]
}

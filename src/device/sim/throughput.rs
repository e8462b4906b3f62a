//! What a stream costs. A step takes as long as its busiest bank or as its misses, whichever is
//! longer. Whatever the planted policy, a set that has too many lines misses on all, as under LRU.

use fnv::{FnvHashMap, FnvHashSet};
use serde::{Deserialize, Serialize};

use super::hierarchy::{Hierarchy, Route};
use crate::error::{Error, Result};
use crate::pattern::{PIECE, Starts, Stream, Walk};

/// A longer row is judged by this many of its steps.
const SAMPLED_STEPS: u64 = 8;
/// A pattern this many times the cache's size overflows every set that it uses.
const HOPELESS: u64 = 4;
const WAVE: u32 = 32;

/// The `[throughput]` table: bytes a cycle, paid by whole lines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rates {
    bank: f64,
    memory: f64,
    /// Of one compute unit, for a pattern that L1 holds.
    l1: f64,
    /// With these, lanes of a wave take turns for words that are this many apart.
    l1_banks: Option<u32>,
    /// The standard deviation of a dispatch's time, as a share of it.
    pub jitter: f64,
}

impl Default for Rates {
    fn default() -> Self {
        Self { bank: 64.0, memory: 800.0, l1: 64.0, l1_banks: None, jitter: 0.002 }
    }
}

impl Rates {
    pub fn checked(self) -> Result<Self> {
        let (rate, banks) = (0.001..=1e9, self.l1_banks.map_or(1.0, f64::from));
        let figures = [
            ("bank", self.bank, rate.clone()),
            ("memory", self.memory, rate.clone()),
            ("l1", self.l1, rate),
            ("l1_banks", banks, 1.0..=1024.0),
            ("jitter", self.jitter, 0.0..=1.0),
        ];
        match figures.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => Err(Error::input(format!(
                "throughput.{name} = {value} is out of range; give {} to {}",
                range.start(),
                range.end()
            ))),
            None => Ok(self),
        }
    }
}

/// Cycles for one lap in the steady state.
pub fn lap_cycles(hierarchy: &Hierarchy, stream: &Stream, route: Route) -> f64 {
    let planted = &hierarchy.planted;
    let distinct = match &stream.starts {
        Starts::Pitched { .. } => stream.rows,
        Starts::Listed(starts) => stream.rows.min(starts.len() as u32),
    };
    let through_l1 =
        stream.bytes() as f64 / planted.rates.l1 / f64::from(planted.target.compute_units);
    let in_turns = planted.rates.l1_banks.filter(|_| route.l1 && stream.walk == Walk::Lane);
    let in_turns = in_turns.map_or(0.0, |banks| through_l1 * sharing_lanes(stream, banks.into()));
    if route.l1 && u64::from(distinct) * stream.width <= planted.l1_size {
        return through_l1.max(in_turns);
    }
    l2_cycles(hierarchy, stream, distinct, route).max(in_turns)
}

/// The most lanes of the first wave that want one bank of L1.
fn sharing_lanes(stream: &Stream, banks: u64) -> f64 {
    let mut lanes = vec![0; banks as usize];
    (0..stream.rows.min(WAVE)).for_each(|row| lanes[(stream.start(row) / 4 % banks) as usize] += 1);
    lanes.into_iter().max().map_or(1.0, f64::from)
}

fn l2_cycles(hierarchy: &Hierarchy, stream: &Stream, distinct: u32, route: Route) -> f64 {
    let planted = &hierarchy.planted;
    let (geometry, width) = (planted.geometry, stream.read_width());
    let shift = geometry.line.ilog2();
    let set_of = |line: u64| planted.set(line << shift, hierarchy.physical(line << shift)) as usize;
    let lines_of = |from: u64, to: u64| from >> shift..=(to - 1) >> shift;

    let all_miss = !route.l2 || u64::from(distinct) * width > HOPELESS * geometry.size;
    let mut occupants = FnvHashMap::<usize, u32>::default();
    if !all_miss {
        let starts = (0..distinct).map(|row| stream.start(row));
        let lines = FnvHashSet::from_iter(starts.flat_map(|start| lines_of(start, start + width)));
        lines.into_iter().for_each(|line| *occupants.entry(set_of(line)).or_default() += 1);
    }

    // L1 keeps a line while a lane walks through it. Without L1, every element costs a line.
    let (step, visits) = match stream.walk {
        Walk::Tile => (PIECE, 1),
        Walk::Lane if route.l1 => (geometry.line, 1),
        Walk::Lane => (geometry.line, geometry.line / stream.load_bytes()),
    };
    let copies = f64::from(stream.rows) / f64::from(distinct);
    let steps = width.div_ceil(step);
    let sampled = steps.min(SAMPLED_STEPS);
    let step_cycles = |nth: u64| {
        let column = step * (nth * (steps / sampled) + nth % (steps / sampled));
        let mut banks = vec![0u64; geometry.banks as usize];
        // For each set: the lines of this step, and those among them that are new to their row.
        let mut sets = FnvHashMap::<usize, (u32, u32)>::default();
        for start in (0..distinct).map(|row| stream.start(row)) {
            for line in lines_of(start + column, start + width.min(column + step)) {
                let is_new = column == 0 || line << shift >= start + column;
                if is_new || stream.walk == Walk::Tile {
                    let set = set_of(line);
                    banks[planted.bank(set as u64)] += visits;
                    let counts = sets.entry(set).or_default();
                    *counts = (counts.0 + 1, counts.1 + u32::from(is_new));
                }
            }
        }
        let missing = |(set, &(lines, new)): (&usize, &(u32, u32))| match () {
            () if !all_miss && occupants[set] <= geometry.ways => 0,
            () if lines > geometry.ways => lines,
            () => new,
        };
        let misses: u32 = sets.iter().map(missing).sum();
        let busiest = banks.into_iter().max().unwrap_or(0) as f64;
        let lines = (busiest / planted.rates.bank).max(f64::from(misses) / planted.rates.memory);
        lines * copies * geometry.line as f64
    };
    (0..sampled).map(step_cycles).sum::<f64>() * steps as f64 / sampled as f64
}

//! What a stream costs. A step takes as long as its busiest bank or as its misses, whichever is
//! longer. Whatever the planted policy, its lines are replaced as under LRU.

use super::hierarchy::{Hierarchy, Route};
use super::planted::Planted;
use crate::cache::{Cache, Geometry, Policy};
use crate::error::Result;
use crate::interrupt;
use crate::pattern::{PIECE, Starts, Stream, Walk};

/// Of a pattern this many times the cache's size, no line is left when the next lap comes.
const HOPELESS: u64 = 8;
/// Such a pattern is judged by as many of its inner steps as have this many rows in all.
const SAMPLED_ROWS: u64 = 1 << 16;
const FEWEST_SAMPLED_STEPS: u64 = 4;
const WAVE: u32 = 32;

/// Cycles for one lap in the steady state. Adds each bank's hits and misses to `traffic`, unless
/// that is empty.
pub fn lap_cycles(
    hierarchy: &Hierarchy,
    stream: &Stream,
    route: Route,
    traffic: &mut [[f64; 2]],
) -> Result<f64> {
    let planted = &hierarchy.planted;
    let distinct = match &stream.starts {
        Starts::Pitched { .. } => stream.rows,
        Starts::Listed(starts) => stream.rows.min(starts.len() as u32),
    };
    let through_l1 = stream.bytes() as f64 / planted.rates.l1 / f64::from(planted.compute_units);
    let in_turns = planted.rates.l1_banks.filter(|_| route.l1 && stream.walk == Walk::Lane);
    let in_turns = in_turns.map_or(0.0, |banks| through_l1 * sharing_lanes(stream, banks.into()));
    let served = match route.l1 && u64::from(distinct) * stream.width <= planted.l1_size() {
        true => through_l1,
        false => l2_cycles(hierarchy, stream, distinct, route, traffic)?,
    };
    let of_one_row = planted.rates.row.map_or(0.0, |rate| stream.width as f64 / rate);
    let of_lanes = planted.rates.lanes.filter(|_| stream.walk == Walk::Lane);
    let of_lanes = of_lanes.map_or(0.0, |rate| stream.bytes() as f64 / rate);
    Ok(served.max(in_turns).max(of_one_row).max(of_lanes))
}

/// Cycles for one lap of stores over `bytes`, which keep all banks and groups equally busy.
pub fn store_cycles(planted: &Planted, bytes: u64) -> f64 {
    let (rates, in_each) = (planted.rates, bytes / planted.groups.count as u64);
    let in_l2 = 1.0 / rates.stores.unwrap_or(rates.bank * f64::from(planted.geometry.banks));
    let to_memory = planted.writes.traffic(&planted.geometry, in_each) / rates.memory;
    bytes as f64 * in_l2.max(to_memory)
}

/// The most lanes of the first wave that want one bank of L1.
fn sharing_lanes(stream: &Stream, banks: u64) -> f64 {
    let mut lanes = vec![0; banks as usize];
    (0..stream.rows.min(WAVE)).for_each(|row| lanes[(stream.start(row) / 4 % banks) as usize] += 1);
    lanes.into_iter().max().map_or(1.0, f64::from)
}

fn l2_cycles(
    hierarchy: &Hierarchy,
    stream: &Stream,
    distinct: u32,
    route: Route,
    traffic: &mut [[f64; 2]],
) -> Result<f64> {
    let planted = &hierarchy.planted;
    let (geometry, width) = (planted.geometry, stream.read_width());
    let shift = geometry.line.ilog2();
    let set_of = |line: u64| planted.set(line << shift, hierarchy.physical(line << shift)) as usize;

    // L1 keeps a line while a lane walks through it. Without L1, every element costs a line.
    let (step, visits) = match stream.walk {
        Walk::Tile => (PIECE, 1),
        Walk::Lane if route.l1 => (geometry.line, 1),
        Walk::Lane => (geometry.line, geometry.line / stream.load_bytes()),
    };
    let copies = f64::from(stream.rows) / f64::from(distinct);
    let steps = width.div_ceil(step);
    let asked = |row: u32, nth: u64| {
        let (start, column) = (stream.start(row), step * nth);
        let (from, to) = (start + column, start + width.min(column + step));
        let has_first = stream.walk == Walk::Lane && nth > 0;
        let next_line = |offset: u64| (offset + geometry.line - 1) >> shift;
        (if has_first { next_line(from) } else { from >> shift })..next_line(to)
    };
    let splits_lines = step < geometry.line
        || (0..distinct).any(|row| !stream.start(row).is_multiple_of(geometry.line));
    let is_hopeless = !route.l2 || u64::from(distinct) * width > HOPELESS * geometry.size;
    let may_hit = route.l2 && (splits_lines || !is_hopeless);
    let most_lines = u64::from(distinct) * (width / geometry.line + 2);
    let mut cache = may_hit.then(|| UsedSets::new(geometry, most_lines));
    // The requests and the misses of each bank. Lines of another `era` count as other lines.
    let mut play = |nth: u64, era: u64| -> Result<_> {
        interrupt::check()?;
        let mut banks = vec![[0u64; 2]; geometry.banks as usize];
        for line in (0..distinct).flat_map(|row| asked(row, nth)) {
            let set = set_of(line);
            let hits = cache.as_mut().is_some_and(|cache| cache.access(set, line | era << 40));
            let bank = &mut banks[planted.bank(set as u64)];
            (bank[0], bank[1]) = (bank[0] + visits, bank[1] + u64::from(!hits));
        }
        Ok(banks)
    };
    let mut cycles = |banks: Vec<[u64; 2]>, weight: f64| {
        let times = copies * weight;
        for (counts, &[requests, misses]) in traffic.iter_mut().zip(&banks) {
            counts[0] += times * (requests - misses) as f64;
            counts[1] += times * misses as f64;
        }
        let busiest = banks.iter().map(|bank| bank[0]).max().unwrap_or(0) as f64;
        let misses = banks.iter().map(|bank| bank[1]).sum::<u64>() as f64;
        let requests = banks.iter().map(|bank| bank[0]).sum::<u64>() as f64;
        let in_l2 =
            (busiest / planted.rates.bank).max(planted.rates.l2.map_or(0.0, |all| requests / all));
        times * geometry.line as f64 * in_l2.max(misses / planted.rates.memory)
    };
    if !is_hopeless {
        (0..steps).try_for_each(|nth| play(nth, 0).map(drop))?;
        return (0..steps).map(|nth| Ok(cycles(play(nth, 0)?, 1.0))).sum();
    }
    let sampled = sampled_steps(steps, distinct).map(|(nth, weight)| {
        // Only the step before can have left a line that this one wants.
        if may_hit && steps > 1 {
            play((nth + steps - 1) % steps, nth)?;
        }
        Ok(cycles(play(nth, nth)?, weight))
    });
    sampled.sum()
}

/// Each with the number of steps that it stands for. The first and the last are like no other.
fn sampled_steps(steps: u64, rows: u32) -> impl Iterator<Item = (u64, f64)> {
    let inner = steps.saturating_sub(2);
    let sampled = inner.min((SAMPLED_ROWS / u64::from(rows)).max(FEWEST_SAMPLED_STEPS));
    // An odd gap visits every place within a bank's run of lines.
    let gap = ((inner / sampled.max(1)).max(1) - 1) | 1;
    let ends = [0].into_iter().chain((steps > 1).then_some(steps - 1)).map(|nth| (nth, 1.0));
    ends.chain((0..sampled).map(move |nth| (1 + nth * gap, inner as f64 / sampled as f64)))
}

/// An L2 that has room only for the sets that are used, as the bank test times thousands of short lists.
struct UsedSets {
    /// For each set its place in `lines`, plus one; 0 until it is used.
    places: Box<[u32]>,
    used: u32,
    lines: Cache,
}

impl UsedSets {
    fn new(geometry: Geometry, most_lines: u64) -> Self {
        let lines = Cache::new(geometry.sets().min(most_lines), geometry.ways, Policy::Lru, 0);
        Self { places: vec![0; geometry.sets() as usize].into(), used: 0, lines }
    }

    #[inline(always)]
    fn access(&mut self, set: usize, line: u64) -> bool {
        if self.places[set] == 0 {
            self.used += 1;
            self.places[set] = self.used;
        }
        self.lines.access(u64::from(self.places[set] - 1), line)
    }
}

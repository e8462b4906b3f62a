//! What a stream costs. A step takes as long as its busiest bank or as its misses, whichever is
//! longer. Whatever the planted policy, its lines are replaced as under LRU.

use super::hierarchy::Hierarchy;
use super::load::Route;
use super::planted::Planted;
use super::rows::{Asked, Rows};
use crate::cache::{Cache, Geometry, Policy};
use crate::error::Result;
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
    // L1 keeps a line while a lane walks through it. Without L1, every element costs a line.
    let (step, visits) = match stream.walk {
        Walk::Tile => (PIECE, 1),
        Walk::Lane if route.l1 => (geometry.line, 1),
        Walk::Lane => (geometry.line, geometry.line / stream.load_bytes()),
    };
    let copies = f64::from(stream.rows) / f64::from(distinct);
    let is_timed = traffic.is_empty();
    let mut cycles = |Asked { banks, channels }, weight: f64| {
        let times = copies * weight;
        for (counts, &[lines, misses]) in traffic.iter_mut().zip(&banks) {
            counts[0] += times * (lines * visits - misses) as f64;
            counts[1] += times * misses as f64;
        }
        let busiest = (visits * banks.iter().map(|bank| bank[0]).max().unwrap_or(0)) as f64;
        let misses = match channels.iter().max() {
            Some(busiest) => busiest * channels.len() as u64,
            None => banks.iter().map(|bank| bank[1]).sum(),
        } as f64;
        let requests = (visits * banks.iter().map(|bank| bank[0]).sum::<u64>()) as f64;
        let in_l2 =
            (busiest / planted.rates.bank).max(planted.rates.l2.map_or(0.0, |all| requests / all));
        times * geometry.line as f64 * in_l2.max(misses / planted.rates.memory)
    };
    let rows = Rows { hierarchy, stream, distinct, step };
    let steps = rows.steps();
    let most_lines = u64::from(distinct) * (width / geometry.line + 2);
    if route.l2 && u64::from(distinct) * width <= HOPELESS * geometry.size {
        // Counting may give up halfway, which would leave some traffic behind.
        if is_timed && let Some(lap) = rows.count_lap(|banks| cycles(banks, 1.0))? {
            return Ok(lap);
        }
        let mut cache = UsedSets::new(geometry, most_lines);
        let mut play = |nth| rows.play(nth, |_, set, line| cache.access(set, line));
        (0..steps).try_for_each(|nth| play(nth).map(drop))?;
        return (0..steps).map(|nth| Ok(cycles(play(nth)?, 1.0))).sum();
    }
    // Only the step before can have left a line that a step wants, and only if they split lines.
    let may_hit = route.l2
        && (step < geometry.line
            || (0..distinct).any(|row| !stream.start(row).is_multiple_of(geometry.line)));
    let mut cache = None;
    let sampled = sampled_steps(steps, distinct).map(|(nth, weight)| {
        if !may_hit {
            return Ok(cycles(rows.play(nth, |_, _, _| false)?, weight));
        } else if let Some(banks) = rows.count_step(nth)? {
            return Ok(cycles(banks, weight));
        }
        let cache = cache.get_or_insert_with(|| UsedSets::new(geometry, most_lines));
        // What earlier samples left counts as other lines.
        let mut play = |own| rows.play(own, |_, set, line| cache.access(set, line | nth << 40));
        if steps > 1 {
            play((nth + steps - 1) % steps)?;
        }
        Ok(cycles(play(nth)?, weight))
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

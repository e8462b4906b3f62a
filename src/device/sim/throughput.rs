//! What a stream costs. A step takes as long as its busiest bank or as its misses, whichever is
//! longer. Whatever the planted policy, a set that has too many lines misses on all, as under LRU.

use fnv::FnvHashSet;

use super::hierarchy::{Hierarchy, Route};
use crate::pattern::{PIECE, Starts, Stream, Walk};

/// A longer row is judged by this many of its inner steps.
const SAMPLED_STEPS: u64 = 8;
/// A pattern this many times the cache's size overflows every set that it uses.
const HOPELESS: u64 = 8;
const WAVE: u32 = 32;

/// Cycles for one lap in the steady state. Adds each bank's hits and misses to `traffic`, unless
/// that is empty.
pub fn lap_cycles(
    hierarchy: &Hierarchy,
    stream: &Stream,
    route: Route,
    traffic: &mut [[f64; 2]],
) -> f64 {
    let planted = &hierarchy.planted;
    let distinct = match &stream.starts {
        Starts::Pitched { .. } => stream.rows,
        Starts::Listed(starts) => stream.rows.min(starts.len() as u32),
    };
    let through_l1 = stream.bytes() as f64 / planted.rates.l1 / f64::from(planted.compute_units);
    let in_turns = planted.rates.l1_banks.filter(|_| route.l1 && stream.walk == Walk::Lane);
    let in_turns = in_turns.map_or(0.0, |banks| through_l1 * sharing_lanes(stream, banks.into()));
    if route.l1 && u64::from(distinct) * stream.width <= planted.l1_size {
        return through_l1.max(in_turns);
    }
    l2_cycles(hierarchy, stream, distinct, route, traffic).max(in_turns)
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
) -> f64 {
    let planted = &hierarchy.planted;
    let (geometry, width) = (planted.geometry, stream.read_width());
    let shift = geometry.line.ilog2();
    let set_of = |line: u64| planted.set(line << shift, hierarchy.physical(line << shift)) as usize;
    let lines_of = |from: u64, to: u64| from >> shift..=(to - 1) >> shift;

    let all_miss = !route.l2 || u64::from(distinct) * width > HOPELESS * geometry.size;
    let mut occupants = vec![0u32; if all_miss { 0 } else { geometry.sets() as usize }];
    if !all_miss {
        let starts = (0..distinct).map(|row| stream.start(row));
        let lines = FnvHashSet::from_iter(starts.flat_map(|start| lines_of(start, start + width)));
        lines.into_iter().for_each(|line| occupants[set_of(line)] += 1);
    }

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
    let may_stay = splits_lines && route.l2;
    let step_cycles = |(nth, weight): (u64, f64)| {
        // For each line of the step before, row by row, the turn of its set up to which it stays.
        let last = (nth + steps - 1) % steps;
        let mut turns = vec![0u32; if may_stay { geometry.sets() as usize } else { 0 }];
        let (mut untils, mut starts) = (Vec::new(), vec![0]);
        for row in 0..if may_stay { distinct } else { 0 } {
            for line in asked(row, last) {
                let turn = &mut turns[set_of(line)];
                *turn += 1;
                untils.push((line, *turn + geometry.ways));
            }
            starts.push(untils.len());
        }
        // The requests and the misses of each.
        let mut banks = vec![[0u64; 2]; geometry.banks as usize];
        for row in 0..distinct {
            for line in asked(row, nth) {
                let set = set_of(line);
                let stays = may_stay && {
                    turns[set] += 1;
                    // A row shares lines only with its own last step, and with that of the row above.
                    let shared = starts[row.saturating_sub(1) as usize]..starts[row as usize + 1];
                    untils[shared]
                        .iter()
                        .any(|&(known, until)| known == line && turns[set] <= until)
                };
                let bank = &mut banks[planted.bank(set as u64)];
                bank[0] += visits;
                bank[1] += u64::from(!stays && (all_miss || occupants[set] > geometry.ways));
            }
        }
        let times = copies * weight;
        for (counts, &[requests, misses]) in traffic.iter_mut().zip(&banks) {
            counts[0] += times * (requests - misses) as f64;
            counts[1] += times * misses as f64;
        }
        let busiest = banks.iter().map(|bank| bank[0]).max().unwrap_or(0) as f64;
        let misses = banks.iter().map(|bank| bank[1]).sum::<u64>() as f64;
        times
            * geometry.line as f64
            * (busiest / planted.rates.bank).max(misses / planted.rates.memory)
    };
    sampled_steps(steps).map(step_cycles).sum()
}

/// Each with the number of steps that it stands for. The first and the last are like no other.
fn sampled_steps(steps: u64) -> impl Iterator<Item = (u64, f64)> {
    let inner = steps.saturating_sub(2);
    let sampled = inner.min(SAMPLED_STEPS);
    // An odd gap visits every place within a bank's run of lines.
    let gap = ((inner / sampled.max(1)).max(1) - 1) | 1;
    let ends = [0].into_iter().chain((steps > 1).then_some(steps - 1)).map(|nth| (nth, 1.0));
    ends.chain((0..sampled).map(move |nth| (1 + nth * gap, inner as f64 / sampled as f64)))
}

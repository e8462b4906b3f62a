//! A ring over a working set of any size. The lanes of one workgroup share the reading, and one load
//! of each stretch is timed alone, in its turn.

use std::ops::Range;

use rand::Rng;
use rand::seq::{SliceRandom, index};

use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::stats;
use crate::pattern::{Program, Step, Variant};
use crate::units::KIB;

/// Loads timed in one dispatch.
const TIMED_LOADS: usize = 384;
/// The first line of each such block refills the TLB for the rest, even where pages are this small.
const REFILLED_BLOCK: u64 = 64 * KIB;
/// Stretches start at multiples of this, so that a timed load is the first to touch its line.
const WIDEST_LINE: u64 = 256;
/// A set of up to this many lines gets more warming laps and more dispatches.
const CHEAP_LINES: u64 = 1 << 17;
/// Where hit times wander, a working set's latency is wanted to within this share.
const PRECISION: f64 = 0.01;
const MOST_DISPATCHES: usize = 1024;
/// A scattered working set has up to this many pieces, of at least so many grains. The first grain of
/// each refills the TLB, and is not timed.
const PIECES: u64 = 64;
const PIECE_GRAINS: u64 = 4;

/// The single loads of one working set, with the timer's cost.
#[derive(Clone, Debug)]
pub struct Sample {
    pub bytes: u64,
    pub times: Vec<f64>,
    pub typical: f64,
}

impl Sample {
    pub fn new(bytes: u64, times: Vec<f64>) -> Self {
        Self { bytes, typical: stats::middle_mean(&times), times }
    }
}

/// A working set is a multiple of this.
pub fn grain(oracle: &Oracle) -> u64 {
    WIDEST_LINE.max(oracle.subject().geometry.line)
}

/// The shortest line that the card is known to have.
pub fn stride(oracle: &Oracle) -> u64 {
    oracle.target().l1.1.min(oracle.subject().geometry.line)
}

/// How many dispatches average the wander out to a standard error of `cycles`.
pub fn dispatches_for(oracle: &Oracle, cycles: f64) -> usize {
    // The wander is a range, of about four standard deviations.
    ((oracle.wander() / 4.0 / cycles).powi(2).ceil() as usize).clamp(1, MOST_DISPATCHES)
}

/// `bytes` in pieces, each at a random place in its own part of the buffer.
pub fn scattered(oracle: &mut Oracle, bytes: u64) -> Vec<Range<u64>> {
    let grain = grain(oracle);
    let (grains, spare) = (bytes / grain, (oracle.buffer() - bytes) / grain);
    let pieces = (grains / PIECE_GRAINS).clamp(1, PIECES);
    let piece = |nth| {
        let gaps = oracle.random.random_range(nth * spare / pieces..=(nth + 1) * spare / pieces);
        let [start, end] = [nth, nth + 1].map(|nth| (gaps + nth * grains / pieces) * grain);
        start..end
    };
    (0..pieces).map(piece).collect()
}

/// A ring with a load every `stride` bytes of `pieces`, which ascend.
pub fn measure(
    oracle: &mut Oracle,
    pieces: &[Range<u64>],
    stride: u64,
    variant: Variant,
) -> Result<Sample> {
    let bytes: u64 = pieces.iter().map(|piece| piece.end - piece.start).sum();
    let is_cheap = bytes / stride <= CHEAP_LINES;
    let (mut dispatches, warm_laps) = if is_cheap { (2, 4) } else { (1, 1) };
    let (mut times, mut done) = (Vec::new(), 0);
    while done < dispatches {
        let (program, rehearsed) = program(oracle, pieces, stride, warm_laps);
        times.extend(&oracle.rig().time(&program, variant)?[rehearsed..]);
        if done == 0 {
            dispatches = dispatches.max(dispatches_for(oracle, PRECISION * stats::median(&times)));
        }
        done += 1;
    }
    Ok(Sample::new(bytes, times))
}

/// Waves run ahead of each other until a timed load holds them up, which would make the timed lines
/// younger than a lap. So the last warming lap is timed too. Also returns how many times it gives.
fn program(
    oracle: &mut Oracle,
    pieces: &[Range<u64>],
    stride: u64,
    warm_laps: usize,
) -> (Program, usize) {
    // Each further piece starts a stretch too, and the table has room for no more.
    let (grain, timed_loads) = (grain(oracle), (TIMED_LOADS + 1 - pieces.len()) / pieces.len());
    // Each with the start of its piece.
    let mut stretches = Vec::new();
    for &Range { start, end } in pieces {
        let grains = ((end - start) / grain) as usize;
        let drawn = index::sample(&mut oracle.random, grains, grains.min(timed_loads));
        let mut bounds = Vec::from_iter(drawn.iter().map(|nth| start + nth as u64 * grain));
        bounds.extend([start, end]);
        bounds.sort_unstable();
        bounds.dedup();
        stretches.extend(bounds.windows(2).map(|pair| (start, pair[0], pair[1])));
    }
    stretches.shuffle(&mut oracle.random);

    let read = |start: u64, end: u64| Step::Read { start, lines: ((end - start) / stride) as u32 };
    let needs_refills = pieces[pieces.len() - 1].end - pieces[0].start > REFILLED_BLOCK;
    let in_turn = |&(start, from, to): &(u64, u64, u64)| {
        let block = start.max(from / REFILLED_BLOCK * REFILLED_BLOCK);
        if from == block {
            return vec![read(from, to)];
        }
        let refill = needs_refills.then(|| read(block, block + stride));
        let rest = (from + stride < to).then(|| read(from + stride, to));
        refill.into_iter().chain([Step::Time(from)]).chain(rest).collect()
    };
    let warm = Vec::from_iter(stretches.iter().map(|&(_, from, to)| read(from, to)));
    let timed = Vec::from_iter(stretches.iter().flat_map(in_turn));
    let timed_laps = (TIMED_LOADS / stretches.len()).max(1);
    let rehearsed = timed.iter().filter(|step| matches!(step, Step::Time(_))).count();
    let steps = [warm.repeat(warm_laps), timed.repeat(1 + timed_laps)].concat();
    (Program::Evict { steps, stride }, rehearsed)
}

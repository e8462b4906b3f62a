//! A ring over a working set of any size. The lanes of one workgroup share the reading, and one load
//! of each stretch is timed alone, in its turn.

use std::ops::Range;
use std::slice;

use rand::Rng;
use rand::seq::{SliceRandom, index};
use statrs::statistics::Statistics;

use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::stats;
use crate::pattern::{GRANULE, Program, Step, Variant};
use crate::units::KIB;

/// Loads timed in one dispatch.
const TIMED_LOADS: usize = 384;
/// The first line of each such block refills the TLB for the rest, even where pages are this small.
const REFILLED_BLOCK: u64 = 64 * KIB;
/// Of any target.
const WIDEST_LINE: u64 = 256;
/// A set of up to this many lines that may fit L2 gets more warming laps, for policies that are slow
/// to admit it, and more dispatches.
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
    /// The standard error that comes of dispatches landing on different compute units.
    pub wander: f64,
}

impl Sample {
    pub fn new(bytes: u64, times: Vec<f64>) -> Self {
        Self { bytes, typical: stats::middle_mean(&times), times, wander: 0.0 }
    }

    /// The times of several dispatches together.
    pub fn pooled(oracle: &Oracle, bytes: u64, dispatches: &[Vec<f64>]) -> Self {
        let each = Vec::from_iter(dispatches.iter().map(|times| stats::middle_mean(times)));
        let wanders = oracle.wander() > 0.0 && each.len() > 1;
        let wander = if wanders { (&each).std_dev() / (each.len() as f64).sqrt() } else { 0.0 };
        Self { wander, ..Self::new(bytes, dispatches.concat()) }
    }

    /// Those of its loads whose time is `wanted`, of which there must be one.
    pub fn only(&self, wanted: impl Fn(f64) -> bool) -> Self {
        let times = self.times.iter().copied().filter(|&time| wanted(time)).collect();
        Self { wander: self.wander, ..Self::new(self.bytes, times) }
    }

    pub fn share_below(&self, bound: f64) -> f64 {
        self.times.iter().filter(|&&time| time < bound).count() as f64 / self.times.len() as f64
    }

    /// The standard error of its typical time.
    pub fn error(&self) -> f64 {
        error_of_middle_mean(&self.times).hypot(self.wander)
    }
}

/// After Tukey and McLaughlin: the deviation of the winsorised values, over the share that is kept.
pub fn error_of_middle_mean(values: &[f64]) -> f64 {
    let [low, high] = [0.2, 0.8].map(|share| stats::quantile(values, share));
    let winsorised = values.iter().map(|value| value.clamp(low, high));
    winsorised.population_std_dev() / 0.6 / (values.len() as f64).sqrt()
}

/// How a ring reads its working set.
#[derive(Clone, Copy)]
pub struct Reading {
    pub variant: Variant,
    /// From one load to the next.
    pub stride: u64,
    /// Working sets and their stretches are multiples of this, so that a timed load is the first to
    /// touch a line that is no longer.
    pub grain: u64,
    /// Each stretch is read twice running. Policies that admit a line only once it is hit then admit all.
    pub rereads: bool,
}

impl Reading {
    /// A load for each of the shortest lines that the card is known to have.
    pub fn usual(oracle: &Oracle, variant: Variant) -> Self {
        let line = oracle.subject().geometry.line;
        let (stride, grain) = (oracle.target().l1.1.min(line), WIDEST_LINE.max(line));
        Self { variant, stride, grain, rereads: false }
    }

    /// Every granule, past L1. It skips no line of L2, however short.
    pub fn dense(oracle: &Oracle) -> Self {
        Self { stride: GRANULE, ..Self::usual(oracle, oracle.subject().variant) }
    }
}

/// How many dispatches average the wander out to a standard error of `cycles`.
pub fn dispatches_for(oracle: &Oracle, cycles: f64) -> usize {
    // The wander is a range, of about four standard deviations.
    ((oracle.wander() / 4.0 / cycles).powi(2).ceil() as usize).clamp(1, MOST_DISPATCHES)
}

/// `bytes` in pieces, each at a random place in its own part of the buffer.
pub fn scattered(oracle: &mut Oracle, bytes: u64, grain: u64) -> Vec<Range<u64>> {
    let (grains, spare) = (bytes / grain, (oracle.buffer() - bytes) / grain);
    let pieces = (grains / PIECE_GRAINS).clamp(1, PIECES);
    let piece = |nth| {
        let gaps = oracle.random.random_range(nth * spare / pieces..=(nth + 1) * spare / pieces);
        let [start, end] = [nth, nth + 1].map(|nth| (gaps + nth * grains / pieces) * grain);
        start..end
    };
    (0..pieces).map(piece).collect()
}

/// A ring over `bytes` from `start` on.
pub fn stretch(oracle: &mut Oracle, start: u64, bytes: u64, reading: Reading) -> Result<Sample> {
    measure(oracle, slice::from_ref(&(start..start + bytes)), reading)
}

/// A ring over the whole grains of the buffer's first `bytes`.
pub fn from_start(oracle: &mut Oracle, bytes: u64, reading: Reading) -> Result<Sample> {
    stretch(oracle, 0, bytes / reading.grain * reading.grain, reading)
}

/// The start of a page with room for `bytes`, in the half of the buffer that the curve leaves alone if they fit there.
pub fn elsewhere(oracle: &mut Oracle, bytes: u64) -> u64 {
    let last_page = (oracle.buffer() - bytes) / PAGE;
    PAGE * oracle.random.random_range(last_page.min(oracle.buffer() / 2 / PAGE)..=last_page)
}

/// A ring over `pieces`, which ascend.
pub fn measure(oracle: &mut Oracle, pieces: &[Range<u64>], reading: Reading) -> Result<Sample> {
    let bytes: u64 = pieces.iter().map(|piece| piece.end - piece.start).sum();
    let may_fit = bytes <= 2 * oracle.subject().geometry.size;
    let is_cheap = may_fit && bytes / reading.stride <= CHEAP_LINES;
    let mut wanted = if is_cheap { 2 } else { 1 };
    let mut dispatches = Vec::new();
    while dispatches.len() < wanted {
        let warm_laps = if is_cheap && dispatches.is_empty() && !reading.rereads { 4 } else { 1 };
        let (program, rehearsed) = program(oracle, pieces, reading, warm_laps);
        let times = oracle.rig().time(&program, reading.variant)?.split_off(rehearsed);
        if dispatches.is_empty() {
            wanted = wanted.max(dispatches_for(oracle, PRECISION * stats::median(&times)));
        }
        dispatches.push(times);
    }
    Ok(Sample::pooled(oracle, bytes, &dispatches))
}

/// Waves run ahead of each other until a timed load holds them up, which would make the timed lines
/// younger than a lap. So the last warming lap is timed too. Also returns how many times it gives.
fn program(
    oracle: &mut Oracle,
    pieces: &[Range<u64>],
    Reading { stride, grain, rereads, .. }: Reading,
    warm_laps: usize,
) -> (Program, usize) {
    // Each further piece starts a stretch too, and the table has room for no more.
    let timed_loads = (TIMED_LOADS + 1 - pieces.len()) / pieces.len();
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
    let (mut warm, mut timed) = (Vec::new(), Vec::new());
    for stretch @ &(_, from, to) in &stretches {
        let again = rereads.then(|| read(from, to));
        warm.extend([read(from, to)].into_iter().chain(again));
        timed.extend(in_turn(stretch).into_iter().chain(again));
    }
    let timed_laps = (TIMED_LOADS / stretches.len()).max(1);
    let rehearsed = timed.iter().filter(|step| matches!(step, Step::Time(_))).count();
    let steps = [warm.repeat(warm_laps), timed.repeat(1 + timed_laps)].concat();
    (Program::Evict { steps, stride }, rehearsed)
}

//! Every level of a card's memory, from latency against working set.

use std::ops::Range;
use std::slice;

use rand::Rng;

use super::lap::Sample;
use super::plateaus::{FLAT, LEAST_STEP, Plateau, differ};
use super::{lap, names, plateaus, tlb};
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::evidence::Tally;
use crate::instrument::oracle::Oracle;
use crate::instrument::throughput::{self, Arm};
use crate::instrument::{sampling, stats};
use crate::pattern::{GRANULE, PIECE, Program, Ring, Starts, Step, Stream, Variant};
use crate::record::{
    Backend, CacheLevel, CacheLevels, Description, LevelName, SizeInterval, WorkingSet,
};
use crate::units::{Bytes, KIB};

pub const SMALLEST: u64 = KIB;
/// Each round halves the gaps around a step that are wider than this factor.
const REFINED_GAPS: [f64; 3] = [1.6, 1.0, 1.0];
const TRIES: usize = 3;
/// Scatterings of a working set that together must show it too large for L2.
const SCATTERINGS: usize = 4;
const TIMER_LINES: u32 = 8;
/// Samples behind the timer's cost, where hit times hold still. Rare delays make each vary by several cycles.
const TIMER_SAMPLES: usize = 100;
/// Bytes in a row of the stream that measures bandwidth.
const ROW: u64 = 512;

pub fn largest_known_cache(device: &Description) -> u64 {
    device.l2.size.value.max(device.l3.as_ref().map_or(0, |l3| l3.value))
}

struct Curve<'a> {
    oracle: &'a mut Oracle,
    variant: Variant,
    /// By ascending size.
    samples: Vec<Sample>,
    plateaus: Vec<Plateau>,
    /// They stand only if the plateaus hold.
    warnings: Vec<String>,
}

pub fn run(oracle: &mut Oracle, largest: u64, variant: Variant) -> Result<CacheLevels> {
    let mut tries = 0;
    let (curve, levels, timer) = loop {
        let mut curve = Curve::draw(oracle, largest, variant)?;
        let timer = disturbance(curve.oracle)? + timer_cost(curve.oracle)?;
        let levels = curve.levels(timer)?;
        tries += 1;
        // This comes last, so that it catches drift in all that the levels rest on.
        if curve.holds_afresh()? {
            break (curve, levels, timer);
        } else if tries == TRIES {
            curve.warnings = vec![format!(
                "the plateaus moved when they were measured again, in each of {TRIES} tries, so no level is named; {}",
                curve.oracle.rig().remedy_for_noise()
            )];
            break (curve, Vec::new(), timer);
        }
    };
    let point = |sample: &Sample| {
        let [low, high] = [0.25, 0.75].map(|share| stats::quantile(&sample.times, share) - timer);
        WorkingSet {
            bytes: sample.bytes,
            latency: rounded(sample.typical - timer),
            quartiles: (rounded(low), rounded(high)),
        }
    };
    let points = curve.samples.iter().map(point).collect();
    curve.warnings.into_iter().for_each(|warning| oracle.warn(warning));
    Ok(CacheLevels {
        levels,
        tlb: tlb::reach(oracle)?,
        variant: variant.to_string(),
        curve: points,
    })
}

fn rounded(cycles: f64) -> f64 {
    (10.0 * cycles).round() / 10.0
}

/// What timing a load alone adds to it: the same few lines, timed singly and as a ring. They come
/// from L2, as an L1 may answer faster than the ring's loop goes round.
fn timer_cost(oracle: &mut Oracle) -> Result<f64> {
    let (grain, own) = (lap::grain(oracle), oracle.subject().variant);
    let steps = Vec::from_iter((0..TIMER_LINES).map(|line| Step::Time(u64::from(line) * grain)));
    let program = Program::Evict { steps: steps.repeat(64), stride: grain };
    let singly = |oracle: &mut Oracle| {
        let times = oracle.rig().time(&program, own)?;
        let of_line = |line: usize| {
            stats::middle_mean(&Vec::from_iter(times[line..].iter().copied().step_by(steps.len())))
        };
        Ok((0..steps.len()).map(of_line).sum::<f64>() / steps.len() as f64)
    };
    let ring = Ring::strided(grain, TIMER_LINES, 0);
    let as_ring = |oracle: &mut Oracle| sampling::sample(oracle.rig(), own, &ring, own, 0);
    // Every latency rests on this, L1's too, so it is wanted to within a cycle.
    let pairs = TIMER_SAMPLES.max(lap::dispatches_for(oracle, 0.7));
    let difference = |_| {
        // Compute units may take turns, so the order is left to chance.
        Ok(match oracle.random.random() {
            true => singly(oracle)? - as_ring(oracle)?,
            false => -as_ring(oracle)? + singly(oracle)?,
        })
    };
    Ok(stats::middle_mean(&(0..pairs).map(difference).collect::<Result<Vec<_>>>()?))
}

/// With the timer's cost. A second load hits however small the cache, and lines differ by their bank.
fn l2_hit_time(oracle: &mut Oracle) -> Result<f64> {
    let (stride, own) = (lap::grain(oracle), oracle.subject().variant);
    let twice = (0..512).flat_map(|line| [Step::Time(line * 37 * stride % PAGE); 2]);
    let (program, mut hits) = (Program::Evict { steps: twice.collect(), stride }, Vec::new());
    for _ in 0..lap::dispatches_for(oracle, 2.0) {
        hits.extend(oracle.rig().time(&program, own)?.into_iter().skip(1).step_by(2));
    }
    Ok(stats::middle_mean(&hits))
}

/// What rare delays add to the average load of a ring. No latency here includes them. Its many hits
/// also win each of the timer's lines a way, whatever the policy.
fn disturbance(oracle: &mut Oracle) -> Result<f64> {
    let lines = Vec::from_iter((0..TIMER_LINES).map(|line| u64::from(line) * lap::grain(oracle)));
    let timed = lines.iter().flat_map(|&line| [line; 64]).collect();
    // They are loaded first, as L2 may have been emptied since the last dispatch.
    let (hits, own) = (Program::trace(lines, timed), oracle.subject().variant);
    let mut means = Vec::new();
    for _ in 0..TIMER_SAMPLES {
        let times = oracle.rig().time(&hits, own)?;
        let usual = stats::median(&times);
        let delays = times.iter().filter(|&&time| time > 2.0 * usual).map(|time| time - usual);
        means.push(delays.sum::<f64>() / times.len() as f64);
    }
    Ok(stats::median(&means))
}

impl<'a> Curve<'a> {
    fn measure(&mut self, pieces: &[Range<u64>]) -> Result<Sample> {
        let stride = lap::stride(self.oracle);
        lap::measure(self.oracle, pieces, stride, self.variant)
    }

    fn measure_stretch(&mut self, start: u64, bytes: u64) -> Result<Sample> {
        self.measure(slice::from_ref(&(start..start + bytes)))
    }

    fn add(&mut self, sizes: impl Iterator<Item = f64>) -> Result<()> {
        let grain = lap::grain(self.oracle);
        for bytes in sizes.map(|size| (size / grain as f64).round().max(2.0) as u64 * grain) {
            if let Err(place) = self.samples.binary_search_by_key(&bytes, |sample| sample.bytes) {
                let sample = self.measure_stretch(0, bytes)?;
                self.samples.insert(place, sample);
            }
        }
        Ok(())
    }

    fn draw(oracle: &'a mut Oracle, largest: u64, variant: Variant) -> Result<Self> {
        let mut curve =
            Self { oracle, variant, samples: vec![], plateaus: vec![], warnings: vec![] };
        // Large sets take nearly all the time, so far beyond every known cache they double.
        let far = 4 * largest_known_cache(curve.oracle.rig().describe());
        let size = |half: u32| SMALLEST as f64 * 2f64.powf(f64::from(half) / 2.0);
        let sizes = (0..).filter(|&half| half % 2 == 0 || size(half) < far as f64).map(size);
        curve.add(sizes.take_while(|&size| 1.1 * size < largest as f64).chain([largest as f64]))?;
        for least_gap in REFINED_GAPS {
            let steps = curve
                .samples
                .windows(2)
                .filter(|pair| pair[1].bytes as f64 > least_gap * pair[0].bytes as f64)
                .filter(|pair| differ(pair[0].typical, pair[1].typical, FLAT));
            let middles = Vec::from_iter(
                steps.map(|pair| (pair[0].bytes as f64 * pair[1].bytes as f64).sqrt()),
            );
            curve.add(middles.into_iter())?;
        }
        curve.plateaus = plateaus::find(&curve.samples);
        Ok(curve)
    }

    /// Drift makes steps too, but they do not stay where they were.
    fn holds_afresh(&mut self) -> Result<bool> {
        for plateau in self.plateaus.clone() {
            let on_it = |sample: &&Sample| !differ(sample.typical, plateau.typical, FLAT / 2.0);
            let sample = plateau.samples.iter().find(on_it).unwrap_or(plateau.middle());
            if differ(
                self.measure_stretch(0, sample.bytes)?.typical,
                sample.typical,
                LEAST_STEP / 2.0,
            ) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn levels(&mut self, timer: f64) -> Result<Vec<CacheLevel>> {
        let plateaus = self.plateaus.clone();
        let Some(last) = plateaus.last() else { return Ok(Vec::new()) };
        let device = self.oracle.rig().describe().clone();
        let known = names::Known {
            l2_hit: l2_hit_time(self.oracle)?,
            split_l2: (device.backend == Backend::Cuda).then_some(device.l2.size.value),
            reaches_memory: last.last_bytes() >= 2 * largest_known_cache(&device),
            last_by_controls: self.oracle.level_behind(last.typical - timer),
        };
        let names = names::of(&plateaus, &known);
        let has_l0 = names.contains(&Some(LevelName::L0));
        let mut levels: Vec<CacheLevel> = Vec::new();
        // The share of a working set whose lines were surely read.
        let mut read = 1.0;
        for (place, (plateau, name)) in plateaus.iter().zip(names).enumerate() {
            let Some(name) = name else {
                self.warnings.push(format!(
                    "latency is flat at {:.0} cycles from {} to {}, but nothing shows which level that is; a larger --max may",
                    plateau.typical - timer,
                    Bytes(plateau.first_bytes()).roughly(),
                    Bytes(plateau.last_bytes()).roughly()
                ));
                continue;
            };
            let (nearer, further) = (plateaus[..place].last(), plateaus.get(place + 1));
            if name == LevelName::L2
                && self.has_shorter_lines(plateau.least_size(nearer, further))?
            {
                read = GRANULE as f64 / lap::stride(self.oracle) as f64;
            }
            let size = match name {
                LevelName::Memory => None,
                _ => Some(SizeInterval {
                    low: (read * plateau.least_size(nearer, further) as f64) as u64,
                    high: further
                        .map(|further| self.most_size(name, plateau, further))
                        .transpose()?
                        .flatten(),
                }),
            };
            let target = self.oracle.target();
            let reported = match name {
                LevelName::L1 if has_l0 => target.gl1.map(|gl1| gl1.0),
                // NVIDIA's L1 is what shared memory leaves of their common store.
                LevelName::L0 | LevelName::L1 => target.gcn().map(|_| target.l1.0),
                LevelName::L2 | LevelName::L2Far => Some(device.l2.size.value),
                LevelName::L3 => device.l3.as_ref().map(|l3| l3.value),
                LevelName::Memory => None,
            };
            let bandwidth = self.bandwidth(name, plateau)?;
            // L2 may still serve part of L3's working sets, as may any cache with no upper bound.
            let is_mixed = name == LevelName::L3
                || levels.last().and_then(|last| last.size).is_some_and(|size| size.high.is_none());
            let typical = match (nearer.filter(|_| is_mixed), name) {
                (None, LevelName::L2) => plateau.without_misses(),
                (Some(nearer), _) => plateau.without(nearer),
                // Their times are skewed.
                (None, LevelName::L2Far | LevelName::Memory) => plateau.mean(known.l2_hit),
                (None, _) => plateau.typical,
            };
            levels.push(CacheLevel {
                name,
                size,
                latency: rounded(typical - timer),
                bandwidth,
                reported,
            });
        }
        Ok(levels)
    }

    /// Whether L2, which seems to hold `size`, overflows well before that if no granule is skipped.
    fn has_shorter_lines(&mut self, size: u64) -> Result<bool> {
        let (stride, own) = (lap::stride(self.oracle), self.oracle.subject().variant);
        let bytes = (size / 4 * 3).max(1).next_multiple_of(2 * lap::grain(self.oracle));
        let mut typical = |stride| {
            lap::measure(self.oracle, slice::from_ref(&(0..bytes)), stride, own)
                .map(|sample| sample.typical)
        };
        let is_shorter = typical(GRANULE)? > (1.0 + LEAST_STEP) * typical(stride)?;
        if is_shorter {
            self.warnings.push(format!(
                "L2 seems to have lines shorter than {stride} B, so the sizes from L2 on are loose; `setclash probe` measures the line, and --line sets it"
            ));
        }
        Ok(is_shorter)
    }

    /// The least working set that has left `plateau`, elsewhere in the buffer too.
    fn most_size(
        &mut self,
        name: LevelName,
        plateau: &Plateau,
        further: &Plateau,
    ) -> Result<Option<u64>> {
        let beyond = self.samples.iter().filter(|sample| sample.bytes > plateau.last_bytes());
        let comes_back = |after: &Sample| {
            let mut larger = self
                .samples
                .iter()
                .filter(|sample| (after.bytes..4 * after.bytes).contains(&sample.bytes));
            larger.any(|sample| plateau.still_serves(sample, further))
        };
        let left =
            beyond.filter(|sample| plateau.is_left_by(sample, further) && !comes_back(sample));
        for bytes in Vec::from_iter(left.map(|sample| sample.bytes)) {
            if !self.is_left_elsewhere(name, bytes, plateau, further)? {
                continue;
            } else if name == LevelName::L2 && keeps_old_lines(self.oracle, bytes)? {
                self.warnings.push(
                    "L2 keeps old lines in the face of new ones, so a working set may not get all of it, and its size has no upper bound".to_owned(),
                );
                break;
            }
            return Ok(Some(bytes));
        }
        Ok(None)
    }

    /// From L2 on, a stretch of addresses may crowd a few sets, and so may every other stretch of its
    /// length. Pieces from all over the buffer reach every set that the buffer does.
    fn is_left_elsewhere(
        &mut self,
        name: LevelName,
        bytes: u64,
        plateau: &Plateau,
        further: &Plateau,
    ) -> Result<bool> {
        if matches!(name, LevelName::L0 | LevelName::L1) {
            let last_page = (self.oracle.buffer() - bytes) / PAGE;
            let start = PAGE * self.oracle.random.random_range(0..=last_page);
            return Ok(plateau.is_left_by(&self.measure_stretch(start, bytes)?, further));
        }
        let mut times = Vec::new();
        for _ in 0..if name == LevelName::L2 { SCATTERINGS } else { 1 } {
            let pieces = lap::scattered(self.oracle, bytes);
            times.extend(self.measure(&pieces)?.times);
        }
        Ok(plateau.is_left_by_scattered(&Sample::new(bytes, times), further))
    }

    fn bandwidth(&mut self, name: LevelName, plateau: &Plateau) -> Result<Option<f64>> {
        let units = self.oracle.rig().describe().compute_units;
        let filling = throughput::filling_rows(units.unwrap_or(self.oracle.target().compute_units));
        let buffer = self.oracle.buffer();
        // An odd number of pieces from row to row, lest a step crowd a few banks.
        let spread = |bytes: u64| {
            let width = (bytes / u64::from(filling) / ROW).max(1) * ROW;
            let rows = (bytes / width).clamp(1, buffer / (width + PIECE));
            Stream::tiles(Starts::Pitched { pitch: width + PIECE, align: 1 }, rows as u32, width)
        };
        let (half, own) = (plateau.last_bytes() / 2, self.oracle.subject().variant);
        let arm = match name {
            // Each compute unit has its own, so all read the same rows.
            LevelName::L0 | LevelName::L1
                if plateau.first_bytes() < half.min(self.oracle.target().l1.0) =>
            {
                let rows = (half / ROW).clamp(1, 32);
                let starts = Starts::Listed((0..rows).map(|row| row * ROW).collect());
                Arm::new(Stream::tiles(starts, filling, ROW), self.variant)
            }
            LevelName::L2 => Arm::new(spread(half), own),
            // With several dies, the working set must be beyond all their L2s together.
            LevelName::L3 => {
                let dies = self.oracle.rig().describe().dies.unwrap_or(1);
                let bytes = half.max(plateau.first_bytes() * u64::from(dies));
                if bytes > plateau.last_bytes() {
                    return Ok(None);
                }
                Arm::new(spread(bytes), own)
            }
            LevelName::Memory => Arm::new(spread(plateau.last_bytes()), own),
            // Which compute units share a GL1, or are far from a line, is not known.
            LevelName::L0 | LevelName::L1 | LevelName::L2Far => return Ok(None),
        };
        let mut arms = [arm];
        throughput::race(self.oracle, &mut arms, 7)?;
        Ok(Some(arms[0].rate().median.round()).filter(|&rate| rate > 0.0))
    }
}

/// Whether lines that were hit outlive a read of many times `size`.
fn keeps_old_lines(oracle: &mut Oracle, size: u64) -> Result<bool> {
    const LINES: u64 = 64;
    let (stride, span) = (oracle.subject().geometry.line, (oracle.buffer() - PAGE).min(8 * size));
    let lines = Vec::from_iter((0..LINES).map(|line| Step::Time(line * 31 * stride % PAGE)));
    let flood = Step::Read { start: PAGE, lines: (span / stride) as u32 };
    let floods = vec![flood; (8 * size).div_ceil(span) as usize];
    let hitting = lines.iter().flat_map(|&line| [line; 4]).collect();
    let seen =
        oracle.observe(&Program::Evict { steps: [hitting, floods, lines].concat(), stride })?;
    Ok(4 * Tally::of(&seen[seen.len() - LINES as usize..]).misses < 3 * LINES)
}

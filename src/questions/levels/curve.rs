//! Latency against working set, and the rings that tell what its plateaus are.

use rand::Rng;

use super::flat::find_plateaus;
use super::lap::{self, Reading, Sample};
use super::plateau::{CLEAR_STEP, FLAT, LEAST_STEP, Plateau, differ};
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::stats;
use crate::pattern::{Access, GRANULE, LeadIn, Operation, Program, Step, Variant};
use crate::record::Description;
use crate::units::KIB;

const SMALLEST: u64 = KIB;
/// Each round halves the gaps around a step that are wider than this factor.
const REFINED_GAPS: [f64; 3] = [1.6, 1.0, 1.0];
/// The lines and the dispatches behind the time of a hit in L2.
const HIT_LINES: usize = 512;
const HIT_DISPATCHES: usize = 4;
/// Of two rings that are compared.
const MOST_TURNS: usize = 24;

pub fn largest_known_cache(device: &Description) -> u64 {
    device.l2.size.value.max(device.l3.as_ref().map_or(0, |l3| l3.value))
}

pub struct Curve {
    pub reading: Reading,
    /// By ascending size.
    pub samples: Vec<Sample>,
    /// On lines from all over the buffer.
    pub l2_hits: Plateau,
    pub plateaus: Vec<Plateau>,
}

/// Hits in L2 on lines of the buffer's first `bytes`. A second load hits however small the cache.
pub fn l2_hits(oracle: &mut Oracle, bytes: u64) -> Result<Sample> {
    let (own, mut dispatches) = (oracle.subject().variant, Vec::new());
    for _ in 0..lap::dispatches_for(oracle, 1.0).max(HIT_DISPATCHES) {
        let lines = (0..HIT_LINES).map(|_| oracle.random.random_range(0..bytes / GRANULE));
        let steps = lines.flat_map(|granule| [Step::Time(granule * GRANULE); 2]).collect();
        let times = oracle.rig().time(&Program::Evict { steps, stride: GRANULE }, own)?;
        dispatches.push(times.into_iter().skip(1).step_by(2).collect());
    }
    Ok(Sample::pooled(oracle, bytes, &dispatches))
}

/// Whether a line that a load of `variant` has brought in then hits in L2.
pub fn fills_l2(oracle: &mut Oracle, variant: Variant) -> Result<bool> {
    let (Reading { variant: own, grain, .. }, start) =
        (Reading::dense(oracle), lap::elsewhere(oracle, PAGE));
    let thrice = |nth: u64| {
        let line = start + nth * 31 * grain % PAGE;
        [variant, own, own].map(|variant| Access::watched(line, Operation::load(variant)))
    };
    let lead = LeadIn { own, scratch: start, warm: Vec::new() };
    let program = Program::mixed(lead, &Vec::from_iter((1..=64).flat_map(thrice)));
    let times = oracle.rig().time(&program, own)?;
    let [first, second, hit] = [0, 1, 2]
        .map(|nth| stats::median(&Vec::from_iter(times[nth..].iter().copied().step_by(3))));
    Ok(differ(first, hit, CLEAR_STEP) && !differ(second, hit, CLEAR_STEP / 2.0))
}

impl Curve {
    pub fn draw(oracle: &mut Oracle, largest: u64, variant: Variant) -> Result<Self> {
        let (reading, mut samples) = (Reading::usual(oracle, variant), Vec::<Sample>::new());
        let buffer = oracle.buffer();
        let l2_hits = Plateau::of(&[l2_hits(oracle, buffer)?]);
        // Large sets take nearly all the time, so far beyond every known cache they double.
        let far = 4 * largest_known_cache(oracle.rig().describe());
        let size = |half: u32| SMALLEST as f64 * 2f64.powf(f64::from(half) / 2.0);
        let sizes = (0..).filter(|&half| half % 2 == 0 || size(half) < far as f64).map(size);
        let mut add = |samples: &mut Vec<Sample>, size: f64| {
            let bytes = (size / reading.grain as f64).round().max(2.0) as u64 * reading.grain;
            if let Err(place) = samples.binary_search_by_key(&bytes, |sample| sample.bytes) {
                samples.insert(place, lap::from_start(oracle, bytes, reading)?);
            }
            Result::Ok(())
        };
        for size in sizes.take_while(|&size| 1.1 * size < largest as f64).chain([largest as f64]) {
            add(&mut samples, size)?;
        }
        for least_gap in REFINED_GAPS {
            let steps = samples
                .windows(2)
                .filter(|pair| pair[1].bytes as f64 > least_gap * pair[0].bytes as f64)
                .filter(|pair| {
                    differ(pair[0].typical, pair[1].typical, FLAT)
                        || Plateau::of(&pair[..1]).rises_to(&Plateau::of(&pair[1..]))
                });
            let middle = |pair: &[Sample]| (pair[0].bytes as f64 * pair[1].bytes as f64).sqrt();
            for size in Vec::from_iter(steps.map(middle)) {
                add(&mut samples, size)?;
            }
        }
        let plateaus = find_plateaus(&samples, &l2_hits);
        Ok(Self { reading, samples, l2_hits, plateaus })
    }

    /// A fresh ring, without the loads of the levels before the plateau at `place`.
    pub fn again(&self, oracle: &mut Oracle, place: usize, bytes: u64) -> Result<Sample> {
        Ok(self.behind(place, &lap::stretch(oracle, 0, bytes, self.reading)?))
    }

    /// `sample` without the loads of the levels before the plateau at `place`.
    pub fn behind(&self, place: usize, sample: &Sample) -> Sample {
        let sample = self.l2_hits.unmixed(sample);
        self.plateaus[..place].iter().fold(sample, |sample, nearer| nearer.unmixed(&sample))
    }

    /// Whether `plateau` lies in front of L2: its lines are slower under loads that pass L1 by.
    pub fn is_in_front(&self, oracle: &mut Oracle, plateau: &Plateau) -> Result<bool> {
        if self.reading.variant.bypasses_l1(oracle.target()) {
            return Ok(false);
        }
        let (bytes, typical) = (plateau.inner_bytes(), plateau.typical);
        let hit = l2_hits(oracle, bytes)?.typical;
        let past_l1 = Reading { variant: oracle.subject().variant, ..self.reading };
        let rings = [(bytes, past_l1), (bytes, self.reading)];
        Ok(typical < hit
            && (differ(typical, hit, CLEAR_STEP)
                || differ(typical, hit, LEAST_STEP) && self.is_slower(oracle, rings)?))
    }

    /// Whether the first of two rings, each a size and its reading, is the slower. They take turns
    /// until a small step would show.
    pub fn is_slower(&self, oracle: &mut Oracle, rings: [(u64, Reading); 2]) -> Result<bool> {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..MOST_TURNS {
            for (samples, (bytes, reading)) in samples.iter_mut().zip(rings) {
                let ring = lap::from_start(oracle, bytes, reading)?;
                samples.push(self.l2_hits.unmixed(&ring));
            }
            let [slow, fast] = samples.each_ref().map(|samples| Plateau::of(samples));
            if fast.rises_to(&slow) || fast.noise_beside(&slow) < FLAT / 2.0 * fast.typical {
                return Ok(fast.rises_to(&slow));
            }
        }
        Ok(false)
    }

    /// Drift makes steps too, but they do not stay where they were. This checks the first `count`
    /// plateaus, of which L2's is at the place `l2`.
    pub fn holds_afresh(
        &self,
        oracle: &mut Oracle,
        count: usize,
        l2: Option<usize>,
    ) -> Result<bool> {
        for (place, plateau) in self.plateaus.iter().enumerate().take(count) {
            let (old, new) = match l2 == Some(place) {
                // Some policies would take many laps to admit a working set again.
                true => (&self.l2_hits, l2_hits(oracle, self.l2_hits.last_bytes)?),
                false => (plateau, self.again(oracle, place, plateau.inner_bytes())?),
            };
            let new = Plateau::of(&[new]);
            // A third of the way to a neighbour would spoil the sizes.
            let steps =
                self.plateaus.iter().map(|other| (other.typical - plateau.typical).abs() / 3.0);
            let allowed = steps.filter(|&step| step > 0.0).fold(FLAT * old.typical, f64::min);
            if (new.typical - old.typical).abs() > allowed.max(old.noise_beside(&new)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

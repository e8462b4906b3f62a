//! Measuring one ring: its latency, its timed miss rate, and the point that they make.

use serde::{Deserialize, Serialize};

use super::{Rig, cpu, stats};
use crate::cache::Policy;
use crate::error::Result;
use crate::kernel::Variant;
use crate::pattern::{self, Ring};
use crate::record::{Addresses, ControlRing, FoundSet, Latency, Level, Point, Verdict};
use crate::units::Bytes;

const LEAST_SAMPLES: usize = 10;
const MOST_SAMPLES: usize = 60;
/// Sampling stops once the 95% interval is within this share of the median.
const PRECISION: f64 = 0.01;
const TRACED_LOADS: u32 = 1024;
/// Stray traffic evicts a line now and then, so a conflict must miss more often than this.
const STRAY_MISSES: f64 = 0.01;
/// The risk, on each side, of an interval around a timed miss rate.
const RISK: f64 = 0.001;

/// One point of a sweep, before it is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RingSpec {
    pub addresses: Addresses,
    pub stride: Option<u64>,
    pub lines: u32,
    pub variant: Variant,
}

impl RingSpec {
    /// The id without the lines.
    pub fn family(&self) -> String {
        match (self.addresses, self.stride) {
            (Addresses::Stride, Some(stride)) => {
                format!("stride-{}-{}", Bytes(stride).to_string().replace(' ', ""), self.variant)
            }
            (addresses, _) => format!("{addresses}-{}", self.variant),
        }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.family(), self.lines)
    }
}

/// What served the singly timed loads of a ring. Unclear ones are left out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub l1: u64,
    pub l2: u64,
    pub memory: u64,
}

impl Tally {
    fn loads(&self) -> u64 {
        self.l1 + self.l2 + self.memory
    }

    pub fn miss_rate(&self) -> f64 {
        self.memory as f64 / self.loads().max(1) as f64
    }

    pub fn miss_interval(&self) -> (f64, f64) {
        stats::share_interval(self.memory, self.loads(), RISK)
    }

    pub fn served_by(&self) -> Level {
        let shares = [(self.memory, Level::Memory), (self.l1, Level::L1), (self.l2, Level::L2)];
        shares.into_iter().max_by_key(|share| share.0).map_or(Level::L2, |share| share.1)
    }
}

impl Rig {
    /// The ring of `spec`, unless the found set or the buffer is too small for it.
    pub fn ring(&self, spec: &RingSpec, found: Option<&FoundSet>) -> Option<Ring> {
        let ring = match spec.addresses {
            Addresses::Stride => Ring::strided(spec.stride?, spec.lines, self.seed),
            Addresses::Computed => {
                Ring::shuffled(self.geometry.colliding(0, 0, spec.lines).ok()?, self.seed)
            }
            Addresses::Found => {
                Ring::shuffled(found?.offsets.get(..spec.lines as usize)?.to_vec(), self.seed)
            }
        };
        ring.offsets().iter().all(|&offset| offset < self.buffer).then_some(ring)
    }

    /// Loads in one sample: enough that the timer's cost is a small fraction of a percent.
    pub(super) fn sample_loads(&self) -> u32 {
        if self.target.is_some() { 512 } else { 8192 }
    }

    /// The time per load of one dispatch of at least `loads` loads.
    pub fn sample(&mut self, ring: &Ring, variant: Variant, loads: u32) -> Result<f64> {
        let laps = ring.laps_for(loads.max(self.sample_loads()));
        Ok(self.time(&ring.program(laps), variant)?[0] / f64::from(laps * ring.lines()))
    }

    /// Samples until the interval is tight. `taken` holds the samples that Criterion already has,
    /// each with the loads that it asked for; if there are enough, they alone are used.
    pub fn latency(
        &mut self,
        ring: &Ring,
        variant: Variant,
        taken: &[(u32, f64)],
    ) -> Result<Latency> {
        let (unit, least) = (self.describe().unit, self.sample_loads());
        let timed_loads = |asked: u32| u64::from(ring.laps_for(asked.max(least)) * ring.lines());
        let mut loads = taken.iter().map(|sample| timed_loads(sample.0)).sum();
        let mut times: Vec<f64> = taken.iter().map(|sample| sample.1).collect();
        loop {
            if times.len() >= LEAST_SAMPLES {
                let latency =
                    stats::latency(&times, unit, loads).ok_or_else(|| self.still_clock())?;
                let tight = (latency.high - latency.median).max(latency.median - latency.low)
                    <= PRECISION * latency.median;
                if tight || !taken.is_empty() || times.len() >= MOST_SAMPLES {
                    return Ok(latency);
                }
            }
            times.push(self.sample(ring, variant, least)?);
            loads += timed_loads(least);
        }
    }

    /// Times the ring's loads singly, in its steady state.
    pub(super) fn tally(&mut self, ring: &Ring, variant: Variant) -> Result<Tally> {
        let loads = if ring.lines() < TRACED_LOADS {
            TRACED_LOADS / ring.lines() * ring.lines()
        } else {
            TRACED_LOADS
        };
        let timed: Vec<u64> = ring.offsets().iter().copied().cycle().take(loads as usize).collect();
        let levels = self.trace(ring.offsets().to_vec(), ring.warm_laps(), &timed, variant)?;
        let count = |level| levels.iter().filter(|&&seen| seen == Some(level)).count() as u64;
        Ok(Tally { l1: count(Level::L1), l2: count(Level::L2), memory: count(Level::Memory) })
    }

    /// Measures a point, all but its counters.
    pub fn point(
        &mut self,
        spec: &RingSpec,
        ring: &Ring,
        policy: Policy,
        taken: &[(u32, f64)],
    ) -> Result<Point> {
        let latency = self.latency(ring, spec.variant, taken)?;
        let tally = self.target.map(|_| self.tally(ring, spec.variant)).transpose()?;
        let (served_by, missing) = match tally {
            Some(tally) => {
                (tally.served_by(), tally.miss_interval().0 > self.false_misses + STRAY_MISSES)
            }
            None if cpu::misses(self, latency.median)? => (Level::L2, true),
            None => (Level::L1, false),
        };
        // L1's ways are not published, so the model takes it to hold any lines up to its size.
        let fits_l1 = self.target.is_some_and(|target| {
            !spec.variant.bypasses_l1(target) && u64::from(spec.lines) <= target.l1.0 / target.l1.1
        });
        let one_set = spec.addresses == Addresses::Found;
        Ok(Point {
            id: spec.id(),
            addresses: spec.addresses,
            stride: spec.stride,
            lines: spec.lines,
            variant: spec.variant.to_string(),
            latency,
            served_by,
            conflict: missing && !self.unallocating.contains(&spec.variant),
            predicted_miss_rate: if fits_l1 {
                0.0
            } else {
                ring.predicted_miss_rate(self.geometry, policy, one_set)
            },
            timed_miss_rate: tally.map(|tally| tally.miss_rate()),
            counters: None,
            verdict: Verdict::Unchecked,
            reason: Some("the run ended before the counters were read".to_owned()),
            set: None,
            criterion: None,
        })
    }

    /// The control for `ring`. The CPU has none, as its pages are not the GPU's.
    pub fn control_ring(&mut self, spec: &RingSpec, ring: &Ring) -> Result<Option<ControlRing>> {
        if self.target.is_none() {
            return Ok(None);
        }
        let latency = self.latency(&ring.scattered(self.geometry.line), spec.variant, &[])?;
        let pages = pattern::pages(ring.offsets().iter().copied()) as u32;
        Ok(Some(ControlRing { point: spec.id(), lines: spec.lines, pages, latency }))
    }
}

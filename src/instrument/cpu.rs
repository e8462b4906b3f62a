//! The oracle of a CPU's L1d, which knows whole rings only.
//!
//! In some visiting orders a prefetcher brings further lines into the set, and a ring that fits
//! misses. No order makes an overfull set hit. So a ring is judged by its fastest order.

use std::time::Instant;

use super::evidence::TestResult;
use super::rig::Rig;
use super::sampling;
use super::stats::{self, median};
use super::subject::{Subject, controls_record};
use crate::error::{Error, Result};
use crate::pattern::Ring;
use crate::record::{CliffStep, ControlTimes, Controls, Diagnosis, FoundSet};
use crate::units::KIB;

/// L1d is indexed by the low address bits, so lines this far apart, or a power of two further, share a set.
const STRIDES: [u64; 4] = [4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB];
/// More lines than any L1d has ways, and fewer pages than a first-level TLB holds.
const MOST_LINES: u32 = 26;
const VOTES: u64 = 7;
/// Orders that must all miss before a ring is taken to overflow.
const ORDERS: u64 = 24;
/// The least ratio of latencies that counts as a step.
const LEAST_STEP: f64 = 1.25;
const ATTEMPTS: u32 = 5;

pub struct CpuOracle {
    rig: Rig,
    subject: Subject,
    times: ControlTimes,
    was_shared: bool,
}

impl CpuOracle {
    pub(super) fn calibrate(mut rig: Rig, subject: Subject) -> Result<(Self, Controls)> {
        let empty = sampling::empty_time(&mut rig, subject.variant)?;
        let mut oracle = Self { rig, subject, times: ControlTimes::default(), was_shared: false };
        let hits = oracle.over_orders(64, 4)?;
        let must_hit = median(&hits);
        let mut must_miss = 0.0;
        // The smallest stride that misses has the least of the TLB in it.
        for stride in STRIDES {
            if must_miss <= LEAST_STEP * must_hit {
                must_miss = median(&oracle.over_orders(stride, MOST_LINES)?);
            }
        }
        // In some orders, one line too many misses only about once a lap.
        let (margin, noise) = (0.08 * (must_miss - must_hit), stats::spread(&hits));
        oracle.times = ControlTimes {
            l3_hit: None,
            empty,
            l1_hit: must_hit,
            must_hit,
            must_miss,
            noise,
            wander: 0.0,
            timers: 0.0,
            margin,
            ceiling: 0.0,
        };
        let failure = (must_miss <= LEAST_STEP * must_hit).then_some(Diagnosis::Noisy);
        let record = controls_record(&subject, &mut oracle.rig, oracle.times, None, failure);
        Ok((oracle, record))
    }

    pub fn subject(&self) -> Subject {
        self.subject
    }

    pub fn rig(&mut self) -> &mut Rig {
        &mut self.rig
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        let warning = "another thread kept sharing this core's L1d, so rings that were slow then are left unclear; run again on an idle machine";
        self.take_shared();
        Vec::from_iter(std::mem::take(&mut self.was_shared).then(|| warning.to_owned()))
    }

    fn take_shared(&mut self) -> bool {
        let is_shared = self.rig.take_shared();
        self.was_shared |= is_shared;
        is_shared
    }

    fn latency(&mut self, ring: &Ring) -> Result<f64> {
        sampling::sample(&mut self.rig, self.subject.variant, ring, self.subject.variant, 0)
    }

    fn strided_latency(&mut self, stride: u64, lines: u32, order: u64) -> Result<f64> {
        self.latency(&Ring::strided(stride, lines, self.subject.seed.wrapping_add(order)))
    }

    fn over_orders(&mut self, stride: u64, lines: u32) -> Result<Vec<f64>> {
        (0..VOTES).map(|order| self.strided_latency(stride, lines, order)).collect()
    }

    /// A ring's latency in hits. The clock rate drifts, so a hit is timed on both sides of it.
    fn slowdown(&mut self, ring: &Ring) -> Result<f64> {
        let (before, time) = (self.strided_latency(64, 4, 0)?, self.latency(ring)?);
        Ok(time / before.min(self.strided_latency(64, 4, 0)?))
    }

    fn is_miss(&self, slowdown: f64) -> bool {
        slowdown > 1.0 + self.times.margin / self.times.must_hit
    }

    /// The first order of `ring`'s lines in which they hit, or else the ring as it is.
    pub fn best_order(&mut self, ring: Ring) -> Result<Ring> {
        for order in 0..ORDERS {
            let other =
                Ring::shuffled(ring.offsets().to_vec(), self.subject.seed.wrapping_add(order));
            let slowdown = self.slowdown(&other)?;
            if !self.is_miss(slowdown) {
                return Ok(other);
            }
        }
        Ok(ring)
    }

    /// Whether `ring`, in its [best order](Self::best_order), misses.
    pub fn conflicts(&mut self, ring: &Ring) -> Result<TestResult> {
        self.take_shared();
        let slowdowns = (0..VOTES).map(|_| self.slowdown(ring)).collect::<Result<Vec<_>>>()?;
        let missing =
            slowdowns.into_iter().filter(|&slowdown| self.is_miss(slowdown)).count() as u64;
        Ok(match missing {
            _ if 2 * missing < VOTES => TestResult::No,
            VOTES if !self.take_shared() => TestResult::Yes,
            _ => TestResult::Unknown,
        })
    }

    fn overflows(&mut self, stride: u64, lines: u32) -> Result<TestResult> {
        let ring = self.best_order(Ring::strided(stride, lines, self.subject.seed))?;
        self.conflicts(&ring)
    }

    pub(super) fn still_sees_misses(&mut self) -> Result<TestResult> {
        let slowdown = self.slowdown(&Ring::strided(STRIDES[3], MOST_LINES, 0))?;
        Ok(if self.is_miss(slowdown) { TestResult::Yes } else { TestResult::No })
    }

    /// The lines before the largest step, if most visiting orders agree; and the median curve.
    fn step(&mut self, stride: u64) -> Result<(Option<u32>, Vec<CliffStep>)> {
        let mut curves = Vec::new();
        for order in 0..VOTES {
            let curve = (1..=MOST_LINES).map(|lines| self.strided_latency(stride, lines, order));
            curves.push(curve.collect::<Result<Vec<_>>>()?);
        }
        let largest_step = |curve: &Vec<f64>| {
            let rises = curve.windows(2).map(|pair| pair[1] / pair[0]).zip(1u32..);
            rises
                .filter(|rise| rise.0 > LEAST_STEP)
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|rise| rise.1)
        };
        let votes: Vec<u32> = curves.iter().filter_map(largest_step).collect();
        let has_majority =
            |ways: &u32| votes.iter().filter(|&vote| vote == ways).count() as u64 > VOTES / 2;
        let at = |lines: u32| {
            let latency =
                median(&Vec::from_iter(curves.iter().map(|curve| curve[lines as usize - 1])));
            CliffStep { lines, latency, miss_rate: None }
        };
        Ok((votes.iter().copied().find(has_majority), (1..=MOST_LINES).map(at).collect()))
    }

    /// Lines `stride` apart share one set if the step stays where it is at twice the stride.
    fn is_minimal(&mut self, stride: u64, ways: u32) -> Result<bool> {
        Ok(ways > 1
            && self.step(2 * stride)?.0 == Some(ways)
            && self.overflows(stride, ways)?.is_no()
            && self.overflows(stride, ways + 1)?.is_yes()
            && self.overflows(2 * stride, ways + 1)?.is_yes())
    }

    /// A verified set of `lines(ways)` lines, and the curve that shows its step.
    pub fn find_set(
        &mut self,
        lines: impl FnOnce(u32) -> u32,
    ) -> Result<(FoundSet, Vec<CliffStep>)> {
        let (clock, mut tests) = (Instant::now(), 0);
        for attempts in 1..=ATTEMPTS {
            for &stride in &STRIDES[..3] {
                tests += VOTES * u64::from(MOST_LINES);
                let (Some(ways), curve) = self.step(stride)? else { continue };
                if self.is_minimal(stride, ways)? {
                    let offsets =
                        (0..u64::from(lines(ways).max(ways + 1))).map(|line| line * stride);
                    let offsets =
                        offsets.take_while(|&offset| offset < self.rig.buffer()).collect();
                    let seconds = Some(clock.elapsed().as_secs_f64());
                    return Ok((FoundSet { ways, offsets, tests, attempts, seconds }, curve));
                }
            }
        }
        Err(Error::inconclusive(
            "no step in latency repeats at two strides on this CPU; run again on an idle machine",
        ))
    }
}

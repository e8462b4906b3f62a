//! The timing controls: empty, must-hit and must-miss. They calibrate the rig, or name the likely cause.

use std::time::Duration;

use super::stats::{self, median, quantile};
use super::{Rig, cpu};
use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::kernel::Variant;
use crate::pattern::{Program, Ring, Step};
use crate::record::{Controls, Diagnosis, HistogramBin, Level, Levels, VariantControl};

const WARM_UP: Duration = Duration::from_millis(100);
const CONTROL_LINES: u64 = 128;
/// An odd number of 256 B blocks, so that the control lines spread over banks and sets.
const CONTROL_SPACING: u64 = 31 * 256;
/// The share of control loads that may fall on the wrong side of the threshold.
const TOLERATED_ERRORS: f64 = 0.02;
const HISTOGRAM_BINS: usize = 60;

/// Single loads, each as its excess over its own line's hit time.
struct Excess {
    hits: Vec<f64>,
    /// First loads, which miss under any policy.
    cold: Vec<f64>,
    /// Reloads after a flood. These find the nearest level behind L2, as conflict misses do.
    evicted: Vec<f64>,
}

impl Rig {
    /// Runs the controls, and notes what serves a reload under each of `variants`.
    pub fn run_controls(&mut self, variants: &[Variant]) -> Result<Controls> {
        let empty = self.empty_control()?;
        if self.target.is_none() {
            return cpu::controls(self, empty);
        }
        let lines: Vec<u64> = (1..=CONTROL_LINES).map(|line| line * CONTROL_SPACING).collect();
        let cold = self.after_flood(&lines)?;
        let hit_times = self.hit_times(&lines)?;
        let evicted = self.after_flood(&lines)?;
        let reloads = self.reloads(&lines, 4, self.l2)?;
        let over_own =
            |times: &[f64]| times.iter().zip(&hit_times).map(|(time, own)| time - own).collect();
        let excess = Excess {
            hits: reloads
                .iter()
                .zip(&hit_times)
                .flat_map(|(times, own)| times.iter().map(move |time| time - own))
                .collect(),
            cold: over_own(&cold),
            evicted: over_own(&evicted),
        };
        self.levels = Levels {
            empty,
            l1_hit: self.reload_time(&lines, Variant::PLAIN)?,
            must_hit: median(&hit_times),
            must_miss: median(&cold),
            noise: stats::spread(&excess.hits),
            ..Levels::default()
        };
        self.histogram = histogram(&reloads.concat(), &[cold, evicted].concat());
        let failure = self.calibrate(&excess).or(self.l1_serves_l2_variant(&lines)?);

        let mut checked = Vec::new();
        for &variant in variants.iter().filter(|_| failure.is_none()) {
            let reload = self.reload_time(&lines, variant)?;
            let served_by = self.classify(reload, self.levels.must_hit).unwrap_or(Level::Memory);
            if served_by == Level::Memory {
                self.unallocating.push(variant);
            }
            checked.push(VariantControl { variant: variant.to_string(), reload, served_by });
        }
        Ok(self.verdict(failure, checked))
    }

    fn empty_control(&mut self) -> Result<f64> {
        let ring = Ring::strided(self.geometry.line, 8, self.seed);
        self.warm_up(WARM_UP)?;
        if self.time(&ring.program(64), self.l2)?[0] <= 0.0 {
            return Err(self.still_clock());
        }
        let times = (0..5)
            .map(|_| Ok(self.time(&ring.program(0), self.l2)?[0]))
            .collect::<Result<Vec<_>>>()?;
        Ok(median(&times))
    }

    pub(super) fn still_clock(&self) -> Error {
        Error::device(format!(
            "the clock of {} stands still: loads took no time, so nothing can be measured; a virtual GPU or an emulator may hide the cycle counter, so run on the card itself",
            self.describe().id
        ))
    }

    /// A read of four times the nominal size, clear of the first page, where the control lines are.
    pub(super) fn flood(&self) -> Step {
        Step::Read { start: PAGE, lines: (4 * self.geometry.size / self.geometry.line) as u32 }
    }

    fn after_flood(&mut self, lines: &[u64]) -> Result<Vec<f64>> {
        // The first timed load refills the TLB and fetches the timing code.
        let steps =
            [self.flood(), Step::Time(0)].into_iter().chain(lines.iter().copied().map(Step::Time));
        let program = Program::Evict { steps: steps.collect(), stride: self.geometry.line };
        Ok(self.time(&program, self.l2)?.split_off(1))
    }

    fn reload_time(&mut self, lines: &[u64], variant: Variant) -> Result<f64> {
        Ok(median(&self.reloads(lines, 2, variant)?.concat()))
    }

    /// Sets the threshold halfway to the cheapest kind of miss.
    fn calibrate(&mut self, excess: &Excess) -> Option<Diagnosis> {
        let levels = &mut self.levels;
        if !levels.separates(levels.must_hit, levels.must_hit + median(&excess.cold)) {
            let steady = levels.noise < 0.1 * levels.must_hit
                && median(&excess.cold) < 0.1 * levels.must_hit;
            return Some(if steady { Diagnosis::Uncached } else { Diagnosis::Noisy });
        }
        // A policy that resists floods leaves hits among the reloads.
        let missed = |excess: &&f64| levels.separates(levels.must_hit, levels.must_hit + **excess);
        let misses: Vec<f64> =
            excess.cold.iter().chain(excess.evicted.iter().filter(missed)).copied().collect();
        levels.margin = quantile(&misses, 0.15) / 2.0;
        levels.ceiling = quantile(&excess.cold, 0.8) + 2.0 * levels.margin;

        let share = |all: &[f64], wrong: &dyn Fn(f64) -> bool| {
            all.iter().filter(|&&excess| wrong(excess)).count() as f64 / all.len() as f64
        };
        self.false_misses =
            share(&excess.hits, &|excess| excess > levels.margin && excess <= levels.ceiling);
        let false_hits = share(&excess.cold, &|excess| excess <= levels.margin);
        let disturbed = share(&excess.hits, &|excess| excess > levels.ceiling);
        (self.false_misses.max(false_hits / 2.0).max(disturbed / 8.0) > TOLERATED_ERRORS)
            .then_some(Diagnosis::Noisy)
    }

    /// If plain loads are no faster than `l2` ones, either both reach L2 or neither does. Lines
    /// pushed out of L1 alone tell which: they get slower only if L1 had been serving them.
    fn l1_serves_l2_variant(&mut self, lines: &[u64]) -> Result<Option<Diagnosis>> {
        let Levels { l1_hit, must_hit, .. } = self.levels;
        let Some((l1_size, l1_line)) = self
            .target
            .map(|target| target.l1)
            .filter(|_| !self.levels.separates(l1_hit, must_hit))
        else {
            return Ok(None);
        };
        let past_l1 = Step::Read {
            start: PAGE,
            lines: ((4 * l1_size).min(self.geometry.size / 2) / l1_line).max(1) as u32,
        };
        let timed = lines.iter().copied().map(Step::Time);
        let steps = timed.clone().chain([past_l1]).chain(timed).collect();
        let again =
            self.time(&Program::Evict { steps, stride: l1_line }, self.l2)?.split_off(lines.len());
        Ok(self.levels.separates(must_hit, median(&again)).then_some(Diagnosis::ServedByL1))
    }

    pub(super) fn verdict(
        &self,
        failure: Option<Diagnosis>,
        variants: Vec<VariantControl>,
    ) -> Controls {
        let Levels { must_hit, must_miss, noise, .. } = self.levels;
        let (unit, l2) = (self.describe().unit, self.l2);
        let digits = usize::from(must_hit < 20.0);
        let seen = format!(
            "A line just loaded takes {must_hit:.digits$} {unit}, and one that must miss {must_miss:.digits$}"
        );
        let message = match failure {
            None => format!("{seen}: hits and misses are told apart."),
            Some(Diagnosis::Uncached) => format!(
                "{seen}, so the buffer is probably uncached and nothing can hit L2. Managed and host memory often are: use device memory (hipMalloc, `--memory device`). `setclash doctor` compares the allocators."
            ),
            Some(Diagnosis::ServedByL1) => format!(
                "{seen}, but `{l2}` loads are served by L1 and never reach L2. Check that the target is right (HSA_OVERRIDE_GFX_VERSION), and report it with `setclash doctor --bundle FILE`."
            ),
            Some(_) => format!(
                "{seen}, with noise of {noise:.digits$}: too many loads fall on the wrong side. End other jobs on the device and run again."
            ),
        };
        Controls {
            passed: failure.is_none(),
            diagnosis: failure,
            message,
            levels: self.levels,
            variants,
        }
    }
}

/// Equal bins up to a little beyond nearly all misses; the last takes the rest.
fn histogram(hits: &[f64], misses: &[f64]) -> Vec<HistogramBin> {
    let width = (1.15 * quantile(misses, 0.95) / HISTOGRAM_BINS as f64).ceil().max(1.0);
    let count = |times: &[f64], bin: usize| {
        times
            .iter()
            .filter(|&time| ((time / width) as usize).min(HISTOGRAM_BINS - 1) == bin)
            .count() as u32
    };
    let bin = |bin: usize| HistogramBin {
        from: bin as f64 * width,
        to: (bin + 1) as f64 * width,
        must_hit: count(hits, bin),
        must_miss: count(misses, bin),
    };
    (0..HISTOGRAM_BINS).map(bin).collect()
}

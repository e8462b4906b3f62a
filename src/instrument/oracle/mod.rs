//! A GPU's rig that has passed the controls. It alone turns cycles into what was seen, refills the
//! TLB, and runs the controls again when its loads stop making sense.

mod conflict;
mod controls;
mod scale;
mod survey;
mod timing;
mod wander;
mod watchdog;

use std::mem::replace;

use fnv::FnvHashMap;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::evidence::{Lookup, Tally, TestResult};
use super::jitter::Jitter;
use super::rig::Rig;
use super::subject::{Subject, coarse_clock, controls_record};
use super::{Progress, stats};
use crate::cache::{PAGE, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::Variant;
use crate::pattern::{Access, LeadIn, Operation, Program, Step};
use crate::record::{Backend, ControlTimes, Controls, HistogramBin, L2, Level, LevelName, Tested};
pub use conflict::RingEvidence;
pub(super) use scale::LEAST_PENALTY;
use scale::{Load, Scale};
use timing::Refill;
pub use timing::{SCRIPT_STEPS, Tlb};
use watchdog::Watchdog;

/// Runs in which odd loads must recur before they are taken for misses.
const CONFIRMING_RUNS: usize = 5;
/// A change of the controls' medians by this share is worth a warning. Other lines alone move an
/// H100's median miss by a tenth.
const NOTABLE_DRIFT: f64 = 0.2;
const REPEATS: usize = 7;
/// To the meter, all work on L1 is one stage.
const L1_STAGE: &str = "probing L1";
/// Repeated runs agree if at most one in this many contradicts the rest.
const DISSENT: u64 = 5;

pub struct Oracle {
    rig: Rig,
    subject: Subject,
    target: &'static Target,
    gauge: Gauge,
    warnings: Vec<String>,
    /// Whether the subject's variant stands in for the one that was wanted.
    pub is_substituted: bool,
    pub tlb: Tlb,
    pub(super) jitter: Jitter,
    pub progress: Progress,
    /// Every random choice of the experiments, from the run's seed.
    pub random: Pcg64Mcg,
}

/// What the controls have given.
struct Gauge {
    scale: Scale,
    /// Of the first controls. Later ones may find their lines in the Infinity Cache.
    first: ControlTimes,
    has_drifted: bool,
    /// Measured on a line's first use.
    hit_times: FnvHashMap<u64, f64>,
    watchdog: Watchdog,
    /// How often the controls have run.
    rounds: u64,
    /// How many other variants have had their misses timed.
    cold_rounds: u64,
    histogram: Vec<HistogramBin>,
    /// Variants under which a line just loaded misses all the same.
    uncached: Vec<Variant>,
}

impl Gauge {
    fn calibrate(
        rig: &mut Rig,
        subject: &mut Subject,
        target: &'static Target,
    ) -> Result<(Self, Controls)> {
        let controls::Outcome { scale, failure, histogram, loads, round } =
            controls::first(rig, subject, target)?;
        let record = controls_record(subject, rig, scale.times, Some(loads), failure);
        let gauge = Self {
            first: scale.times,
            has_drifted: false,
            scale,
            hit_times: FnvHashMap::default(),
            watchdog: Watchdog::default(),
            rounds: round + 1,
            cold_rounds: 0,
            histogram,
            uncached: Vec::new(),
        };
        Ok((gauge, record))
    }
}

impl Oracle {
    /// Returns the record of the controls too, and what they warn of.
    pub(super) fn calibrate(
        mut rig: Rig,
        mut subject: Subject,
        target: &'static Target,
        variants: &[Variant],
    ) -> Result<(Self, Controls, Vec<String>)> {
        let l2 = subject.variant;
        let (mut gauge, mut record) = Gauge::calibrate(&mut rig, &mut subject, target)?;
        if record.passed {
            record.variants = controls::of_variants(&mut rig, &gauge.scale, &subject, variants)?;
        }
        let checked = variants.iter().zip(&record.variants);
        gauge.uncached = checked
            .filter(|pair| pair.1.served_by == subject.recorded(Level::Memory))
            .map(|pair| *pair.0)
            .collect();
        let no_evidence = |variant| {
            format!(
                "even a line just loaded misses under `{variant}`, so its misses are no evidence of a conflict"
            )
        };
        let mut warnings: Vec<String> = gauge.uncached.iter().map(no_evidence).collect();
        if subject.variant != l2 {
            let substitute = record.substitute.insert(subject.variant.to_string());
            warnings.push(format!(
                "`{l2}` loads leave no line in L2 on this device, so `{substitute}` stands in for them; the results hold for `{substitute}` loads"
            ));
        }
        let (random, tlb) = (Pcg64Mcg::seed_from_u64(subject.seed), Tlb::default());
        let oracle = Self {
            rig,
            is_substituted: subject.variant != l2,
            subject,
            target,
            gauge,
            warnings: Vec::new(),
            tlb,
            jitter: Jitter::default(),
            progress: Progress::default(),
            random,
        };
        Ok((oracle, record, warnings))
    }

    /// Does `work` with L1 as the cache under test, once the controls have passed for that.
    pub fn on_l1<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.rig.meter.begin(L1_STAGE);
        let (level, geometry) = (Tested::L1, L2::of_l1(self.target).geometry());
        let mut subject = Subject { level, geometry, variant: Variant::PLAIN, ..self.subject };
        let (gauge, controls) = Gauge::calibrate(&mut self.rig, &mut subject, self.target)?;
        controls.check()?;
        let own = (
            replace(&mut self.subject, subject),
            replace(&mut self.gauge, gauge),
            replace(&mut self.is_substituted, false),
        );
        let outcome = work(self);
        (self.subject, self.gauge, self.is_substituted) = own;
        outcome
    }

    /// Starts a stage of the work, for the progress bar and the meter. `steps` is 0 if they are not known.
    pub fn begin(&mut self, doing: &'static str, steps: usize) {
        self.progress.begin(doing, steps);
        self.rig.meter.begin(if self.subject.is_l1() { L1_STAGE } else { doing });
    }

    pub fn subject(&self) -> Subject {
        self.subject
    }

    pub fn target(&self) -> &'static Target {
        self.target
    }

    /// As the driver states them, or else the target.
    pub fn compute_units(&self) -> u32 {
        self.rig.describe().compute_units_or(self.target())
    }

    pub fn rig(&mut self) -> &mut Rig {
        &mut self.rig
    }

    /// Bytes in the buffer under test.
    pub fn buffer(&self) -> u64 {
        self.rig.buffer()
    }

    /// Single loads of the first controls.
    pub fn histogram(&self) -> &[HistogramBin] {
        &self.gauge.histogram
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// What the controls last gave.
    pub fn times(&self) -> ControlTimes {
        self.gauge.scale.times
    }

    /// How far a line's hit time moves between dispatches.
    pub fn wander(&self) -> f64 {
        self.gauge.scale.times.wander
    }

    /// The share of sure hits that pass for misses.
    pub fn false_misses(&self) -> f64 {
        self.gauge.scale.false_misses(self.subject.variant)
    }

    /// A read that evicts all that floods can evict.
    pub fn flood(&self) -> Step {
        controls::flood(&self.subject.geometry)
    }

    /// What serves each timed load of `program`, under the subject's variant.
    ///
    /// A [`Program::Evict`] starts its timed loads with one that is left out. It has at most
    /// [`SCRIPT_STEPS`] steps, a timed one counting twice, to leave room for refills.
    pub fn observe(&mut self, program: &Program) -> Result<Vec<Lookup>> {
        let variant = self.subject.variant;
        let loads = self.watched_loads(program, variant, Refill::for_program(program))?;
        Ok(self.gauge.scale.classify_all(&loads, variant))
    }

    /// Runs `program` several times, and gives for each timed load what the runs agree on.
    pub fn observe_repeatedly(
        &mut self,
        program: &Program,
        variant: Variant,
    ) -> Result<Vec<Lookup>> {
        self.meet(variant)?;
        let runs = (0..REPEATS)
            .map(|_| self.watched_loads(program, variant, Refill::for_program(program)));
        let (runs, scale) = (runs.collect::<Result<Vec<_>>>()?, &self.gauge.scale);
        let agreed = |place: usize| {
            let loads: Vec<Load> = runs.iter().map(|run| run[place]).collect();
            let tally = Tally::of(&scale.classify_all(&loads, variant));
            let slow = loads.iter().filter(|load| scale.is_slow(load.excess(), variant)).count();
            match tally.clear() - tally.misses {
                // A load that is always slow is a miss.
                _ if tally.misses as usize + slow == REPEATS => Lookup::Miss,
                _ if tally.miss_rate().is_none() => Lookup::Unclear,
                _ if tally.misses * DISSENT <= tally.clear() && tally.nearer > tally.hits => {
                    Lookup::Nearer
                }
                _ if tally.misses * DISSENT <= tally.clear() => Lookup::Hit,
                hits if hits * DISSENT <= tally.clear() => Lookup::Miss,
                _ => Lookup::Unclear,
            }
        };
        Ok((0..runs[0].len()).map(agreed).collect())
    }

    /// The median time of a `load` of a line that the same load has just read, and what serves it, if that is clear.
    pub fn reload(&mut self, load: Operation) -> Result<(f64, Option<Level>)> {
        // They must be new to L2, so they lie where no search has been of late, and their hit times come last.
        let pages = self.buffer() / PAGE;
        let page = PAGE * self.random.random_range(pages * 3 / 4..pages);
        let (own, lines) = (
            self.subject.variant,
            Vec::from_iter(self.fresh_control_lines().iter().map(|line| page + line)),
        );
        controls::first_loads(&mut self.rig, &self.subject, &[])?;
        let lead = LeadIn { own, scratch: page, warm: Vec::new() };
        let twice = lines
            .iter()
            .flat_map(|&line| [Access::untimed(line, load), Access::watched(line, load)]);
        let time =
            stats::median(&self.rig.time(&Program::mixed(lead, &Vec::from_iter(twice)), own)?);
        let hit_time = stats::median(&self.hit_times(&lines)?);
        Ok((time, self.gauge.scale.level(Load { time, hit_time })))
    }

    /// Whether loads of `line` that took `time` each, timed as a whole, missed.
    pub fn missed_on_average(&mut self, line: u64, time: f64) -> Result<bool> {
        Ok(time - self.hit_times(&[line])?[0] > self.gauge.scale.times.margin)
    }

    /// What answers misses that take `time` each when timed as a whole, if the controls can tell.
    pub fn level_behind(&self, time: f64) -> Option<LevelName> {
        let (device, times) = (self.rig.describe(), self.gauge.first);
        let Some(l3_hit) = times.l3_hit else {
            // The other half of an NVIDIA card's L2 answers some of a set's misses, and memory the rest.
            return (!self.subject.is_l1()
                && device.l3.is_none()
                && device.backend != Backend::Cuda)
                .then_some(LevelName::Memory);
        };
        let is_near =
            |control: f64| (time + times.empty - control).abs() < (times.must_miss - l3_hit) / 3.0;
        let known = [(l3_hit, LevelName::L3), (times.must_miss, LevelName::Memory)];
        known
            .into_iter()
            .find(|level| is_near(level.0) && !self.gauge.has_drifted)
            .map(|level| level.1)
    }

    /// The same for a ring whose loads take `time` on average, and miss at `miss_rate`.
    pub fn level_of_misses(&self, time: f64, miss_rate: f64) -> Option<LevelName> {
        let hit = self.gauge.first.must_hit - self.gauge.first.empty;
        self.level_behind(hit + (time - hit) / miss_rate)
    }

    pub(super) fn still_sees_misses(&mut self) -> Result<TestResult> {
        let lines = self.fresh_control_lines();
        let loads = controls::first_loads(&mut self.rig, &self.subject, &lines)?;
        let loads = loads
            .into_iter()
            .zip(self.hit_times(&lines)?)
            .map(|(load, hit_time)| Load { hit_time, ..load });
        let tally =
            Tally::of(&self.gauge.scale.classify_all(&Vec::from_iter(loads), self.subject.variant));
        Ok(if 4 * (tally.hits + tally.nearer) <= lines.len() as u64 {
            TestResult::Yes
        } else {
            TestResult::No
        })
    }

    /// Times the misses of `variant` on its first use, as the controls have timed only their own.
    fn meet(&mut self, variant: Variant) -> Result<()> {
        if self.gauge.scale.knows_misses(variant) {
            return Ok(());
        }
        self.gauge.cold_rounds += 1;
        let excess =
            controls::cold_excess(&mut self.rig, &self.subject, variant, self.gauge.cold_rounds)?;
        self.gauge.scale.learn_cold_miss(variant, excess);
        if self.gauge.scale.hides_misses(variant) {
            let (unit, own) = (self.rig.describe().unit, self.subject.variant);
            self.warn(format!(
                "a `{variant}` load that must miss takes only {:.0} {unit} longer than a hit, unlike a `{own}` load; hits vary too much to tell the two apart, so its hits are left unclear",
                excess.max(0.0)
            ));
        }
        Ok(())
    }

    /// The timed loads of `program`. If the watchdog objects to them, the controls run again, and
    /// loads that stay odd with the TLB ruled out are a kind of miss that the controls did not meet.
    fn watched_loads(
        &mut self,
        program: &Program,
        variant: Variant,
        refill: Refill,
    ) -> Result<Vec<Load>> {
        let loads = self.steady_loads(program, variant, refill)?;
        if !self.gauge.watchdog.is_alarmed(&self.gauge.scale, &loads, variant) {
            return Ok(loads);
        }
        self.recalibrate()?;
        let runs = (0..CONFIRMING_RUNS).map(|_| self.steady_loads(program, variant, Refill::Each));
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        let scale = &mut self.gauge.scale;
        let cheap = scale.learn_cheap_miss(&runs, variant);
        let learnt = scale.learn_slow_miss(&runs, variant).or(cheap);
        self.gauge.watchdog.reset(learnt.is_some());
        self.warnings.extend(learnt.map(|excess| {
            let unit = self.rig.describe().unit;
            format!(
                "some `{variant}` loads take {excess:.0} {unit} longer than a hit run after run, unlike any miss of the controls; they are counted as misses"
            )
        }));
        Ok(runs.swap_remove(0))
    }

    fn fresh_control_lines(&mut self) -> Vec<u64> {
        self.gauge.rounds += 1;
        controls::lines(self.gauge.rounds - 1)
    }

    pub(super) fn recalibrate(&mut self) -> Result<()> {
        let controls::Outcome { mut scale, failure, loads, round, .. } =
            controls::run(&mut self.rig, &self.subject, self.gauge.rounds)?;
        self.gauge.rounds = round + 1;
        if failure.is_some() {
            let ControlTimes { empty, must_hit, must_miss, noise, .. } = scale.times;
            let (unit, first) = (self.rig.describe().unit, self.gauge.first);
            // The first controls missed to memory. Later ones find their lines in L3.
            let is_l3_near = self.rig.describe().l3.is_some()
                && (must_hit - first.must_hit).abs() < NOTABLE_DRIFT * first.must_hit
                && must_miss < first.must_hit.midpoint(first.must_miss);
            let remedy = match loads.coarse_step(empty) {
                Some(step) => coarse_clock(step, unit),
                None if is_l3_near => "L3 seems to answer so soon after L2 that single loads cannot tell them apart, though `setclash levels` may".to_owned(),
                None => self.rig.remedy_for_noise(),
            };
            return Err(Error::new(
                ErrorKind::Controls,
                format!(
                    "the timing controls passed at first and no longer do: a line just loaded now takes {must_hit:.0} {unit}, and one that must miss {must_miss:.0}, with noise of {noise:.0}; {remedy}"
                ),
            ));
        }
        scale.inherit(&self.gauge.scale);
        let (old, new) = (self.gauge.scale.times, scale.times);
        let wander = old.wander.max(new.wander);
        let moved = |old: f64, new: f64| (new - old).abs() > (NOTABLE_DRIFT * old).max(wander);
        let first_l3 = self.gauge.first.l3_hit;
        let miss_moved = [old.must_miss, self.gauge.first.must_miss]
            .into_iter()
            .chain(first_l3)
            .all(|old| moved(old, new.must_miss));
        let l3_moved = first_l3.zip(new.l3_hit).is_some_and(|(old, new)| moved(old, new));
        if moved(old.must_hit, new.must_hit) || miss_moved || l3_moved {
            self.gauge.has_drifted = true;
            self.warnings.push(
                "latencies drifted during the run; the controls ran again, so hits and misses are still told apart, but earlier and later latencies do not compare".to_owned(),
            );
        }
        self.gauge.scale = scale;
        self.gauge.hit_times.clear();
        Ok(())
    }
}

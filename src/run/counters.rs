//! The counter stage: choose a profiler, run the worker under it, and join what it read.
//! Whatever goes wrong here, the timings stay, marked unchecked.

use std::ffi::OsString;
use std::fs;
use std::time::Duration;

use super::recorder::Recorder;
use super::worker::{self, Manifest};
use crate::cache::Processor;
use crate::error::{Error, Result};
use crate::instrument::Needs;
use crate::instrument::counted::{Log, Work};
use crate::instrument::join::{self, Distrust, Joined};
use crate::profiler::{self, Choice, Job, Pass, Profiler};
use crate::record::{CounterRun, Description, Reading};
use crate::{device, interrupt, units};

const TIMEOUT_VARIABLE: &str = "SETCLASH_PROFILER_TIMEOUT";
/// Start-up and a search that runs to its own limit.
const BASE_TIMEOUT: Duration = Duration::from_secs(120);
const TIMEOUT_PER_ITEM: Duration = Duration::from_secs(2);

/// Counts `work` on one device.
pub struct Stage {
    device: Description,
    processor: Processor,
    manifest: Manifest,
    timeout: Option<Duration>,
    /// The one that passed its controls.
    profiler: Option<Profiler>,
}

/// The user's time limit for one profiled process.
pub fn given_timeout() -> Result<Option<Duration>> {
    units::time_limit(TIMEOUT_VARIABLE)
}

impl Stage {
    pub fn new(device: &Description, seed: u64, needs: Needs, work: Work) -> Result<Self> {
        let manifest = Manifest { device: device.id.clone(), seed, needs, work };
        let (processor, timeout) = (device::processor(device)?, given_timeout()?);
        Ok(Self { device: device.clone(), processor, manifest, timeout, profiler: None })
    }

    /// The L2 channels that a whole reading has.
    pub fn channels(&self) -> u32 {
        let all = self.all_channels();
        self.profiler.as_ref().map_or(all, |profiler| profiler.channels_of(all))
    }

    /// Over all dies.
    fn all_channels(&self) -> u32 {
        let Processor::Gpu(target) = self.processor else { return 1 };
        (target.banks.value as u32).saturating_mul(self.device.dies.unwrap_or(target.dies))
    }

    /// The readings of the first profiler that works. `warn` hears of those passed over.
    pub fn count(
        &mut self,
        choice: Choice,
        mut warn: impl FnMut(String),
    ) -> Result<Result<Joined, Distrust>> {
        let target = match (choice, self.processor) {
            (Choice::Off, _) => return Ok(Err("counters are off".to_owned().into())),
            (_, Processor::Cpu) => {
                return Ok(Err("setclash reads no counters on cpu".to_owned().into()));
            }
            (_, Processor::Gpu(target)) => target,
        };
        if self.device.simulated {
            if choice != Choice::Auto {
                warn(format!("{choice} is not run, as a simulated device counts for itself"));
            }
            let (log, readings) = self.manifest.execute()?;
            return Ok(Joined::new(log, readings, "simulated"));
        }
        let mut profilers = match profiler::installed(choice, target) {
            Ok(profilers) => profilers.into_iter().peekable(),
            Err(reason) => return Ok(Err(reason.into())),
        };
        let mut failures: Vec<Distrust> = Vec::new();
        while let Some(profiler) = profilers.next() {
            // While there is another to fall back on, the controls alone find out quickly.
            let trial =
                profilers.peek().map(|_| self.join(&profiler, &self.controls_only())).transpose();
            let outcome = trial.and_then(|_| self.join(&profiler, &self.manifest));
            interrupt::check()?;
            match outcome {
                Ok(joined) => {
                    failures
                        .into_iter()
                        .for_each(|failure| warn(format!("passed over: {}", failure.message)));
                    self.profiler = Some(profiler);
                    return Ok(Ok(joined));
                }
                Err(failure)
                    if failures.iter().any(|earlier| earlier.message == failure.message) => {}
                Err(failure) => failures.push(failure),
            }
        }
        let messages: Vec<&str> = failures.iter().map(|failure| failure.message.as_str()).collect();
        Ok(Err(Distrust {
            diagnosis: failures.iter().find_map(|failure| failure.diagnosis),
            message: messages.join("\n"),
        }))
    }

    fn controls_only(&self) -> Manifest {
        let Manifest { device, seed, needs, .. } = &self.manifest;
        Manifest {
            device: device.clone(),
            seed: *seed,
            needs: Needs { span: 0, found_lines: 0, ..*needs },
            work: Work::default(),
        }
    }

    fn join(&self, profiler: &Profiler, manifest: &Manifest) -> Result<Joined, Distrust> {
        let pass =
            self.manifest.work.stores.as_ref().map_or(Pass::HitMiss, |_| Pass::HitMissWrites);
        let (log, readings) = self.profile(profiler, manifest, &pass)?;
        Joined::new(log, readings, profiler.name())
    }

    /// One profiled process.
    fn profile(
        &self,
        profiler: &Profiler,
        manifest: &Manifest,
        pass: &Pass,
    ) -> Result<(Log, Vec<Reading>), String> {
        let unprepared = |cause: std::io::Error| {
            format!("cannot prepare the profiled process: {cause}; check TMPDIR")
        };
        let scratch = tempfile::tempdir().map_err(unprepared)?;
        let path = std::path::absolute(scratch.path().join("manifest.json")).map_err(unprepared)?;
        fs::write(&path, serde_json::json!(manifest).to_string()).map_err(unprepared)?;
        let items = manifest.work.pairs() as u32;
        let job = Job {
            program: &std::env::current_exe().map_err(unprepared)?,
            env: &[(OsString::from(worker::MANIFEST_VARIABLE), path.clone().into())],
            channels: self.all_channels(),
            timeout: self.timeout.unwrap_or(BASE_TIMEOUT + items * TIMEOUT_PER_ITEM),
            cancelled: &interrupt::requested,
        };
        let readings = profiler.collect(&job, pass);
        let outcome = fs::read_to_string(worker::outcome_path(&path))
            .ok()
            .and_then(|text| serde_json::from_str::<Result<Log, String>>(&text).ok());
        match (outcome, readings) {
            (Some(Err(cause)), _) => {
                Err(format!("the process under {} failed: {cause}", profiler.name()))
            }
            // Failed controls end the worker before it counts anything.
            (Some(Ok(log)), _) if !log.controls.passed => Ok((log, Vec::new())),
            (Some(Ok(log)), readings) => Ok((log, readings?)),
            (None, readings) => Err(readings.err().unwrap_or_else(|| {
                format!(
                    "{} did not run setclash to its end; try another with --counters",
                    profiler.name()
                )
            })),
        }
    }

    /// Adds the user's own counters to points that have counters. Where a pass fails, each of its
    /// counters is tried alone, and one that fails again is left out.
    pub fn add_extra(&self, recorder: &mut Recorder) -> Result<()> {
        let names = recorder.run.config.extra_counters.clone();
        let Some(profiler) = &self.profiler else {
            if !names.is_empty() {
                recorder.warn(format!(
                    "{} cannot be read without a working profiler",
                    names.join(", ")
                ));
            }
            return Ok(());
        };
        let mut passes = profiler::plan_extra(&names);
        while let Some(names) = passes.pop() {
            let outcome = self.profile(profiler, &self.manifest, &Pass::Extra(names.clone()));
            interrupt::check()?;
            match outcome.and_then(|(log, readings)| {
                join::check_order(&log, &readings).map(|()| join::extra_counts(&log, &readings))
            }) {
                Ok(counts) => {
                    for (point, counts) in recorder.run.points.iter_mut().zip(counts) {
                        point
                            .counters
                            .iter_mut()
                            .for_each(|counters| counters.extra.extend(counts.clone()));
                    }
                }
                Err(_) if names.len() > 1 => {
                    passes.extend(names.into_iter().map(|name| vec![name]))
                }
                Err(cause) => {
                    recorder.warn(format!("the counter {} is left out: {cause}", names.concat()))
                }
            }
        }
        Ok(())
    }
}

/// Runs the stage for a recorded run, and notes how it went.
pub fn record(stage: &mut Stage, recorder: &mut Recorder) -> Result<Result<Joined, String>, Error> {
    let choice = recorder.run.config.counters.parse()?;
    let outcome = stage.count(choice, |warning| recorder.warn(warning))?;
    recorder.run.counters = Some(match &outcome {
        Ok(joined) => CounterRun {
            source: Some(joined.source.clone()),
            reason: None,
            counts_per_miss: Some(joined.counts_per_miss),
            background: Some(joined.background),
        },
        Err(Distrust { diagnosis, message }) => {
            if let Some(controls) = recorder.run.controls.as_mut().filter(|_| diagnosis.is_some()) {
                controls.diagnosis = *diagnosis;
                controls.message += &format!(" But {message}.");
            }
            CounterRun { reason: Some(message.clone()), ..CounterRun::default() }
        }
    });
    Ok(outcome.map_err(|distrust| distrust.message))
}

//! A device from its opening to its release, with the record of what was measured on it.

use std::path::Path;
use std::time::Duration;

use super::counters::{self, Stage};
use super::logs;
use super::options::RunOptions;
use super::question::Request;
use super::recorder::Recorder;
use super::resume::{self, Stored};
use crate::deadline::Deadline;
use crate::device::{self, Device, Position};
use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{self, AnyOracle, Needs, Progress};
use crate::kernel::Variant;
use crate::record::{self, Cost, Description, Place, Run};
use crate::store::Folder;

/// Where a run is written.
#[derive(Default)]
enum Keep {
    #[default]
    Nowhere,
    /// In a new folder beside the other runs.
    AmongRuns,
    In(Folder),
}

pub struct Session {
    pub recorder: Recorder,
    question: &'static str,
    /// Until it is started: nothing is allocated for `--list`, or for a filter that matches nothing.
    unstarted: Option<Box<dyn Device>>,
    keep: Keep,
    oracle: Option<AnyOracle>,
    progress: Progress,
    deadline: Deadline,
    has_given_limit: bool,
}

impl Session {
    /// Opens the device, and holds the options against it.
    pub fn open(request: &Request, options: &RunOptions) -> Result<Self> {
        let deadline = request.deadline.min(Deadline::within(options.device.time_limit));
        let seed = options.device.seed();
        let device = device::open(options.device.name(), seed)?;
        let mut description = device.describe().clone();
        let config = options.config(&mut description)?;
        let command = request.sources.command(request.name, &description.id, seed);
        Ok(Self {
            recorder: Recorder::new(
                request.questions,
                Run::new(command, seed, description, config),
            ),
            question: request.name,
            unstarted: Some(device),
            keep: Keep::Nowhere,
            oracle: None,
            progress: request.progress.clone(),
            deadline,
            has_given_limit: options.device.time_limit.is_some(),
        })
    }

    /// Goes on with a stored run, in a new allocation.
    pub fn resume(request: &Request, options: &RunOptions, stored: Stored) -> Result<Self> {
        let (Stored { folder, mut run }, mut options) = (stored, options.clone());
        options.device.seed = Some(run.seed.wrapping_add(run.resumed.len() as u64 + 1));
        let mut session = Self::open(request, &options)?;
        resume::check_device(&session.recorder.run.device, &run.device)?;
        run.resumed.push(record::now());
        run.error = None;
        (session.recorder.run, session.keep) = (run, Keep::In(folder));
        Ok(session)
    }

    pub fn deadline(&self) -> Deadline {
        self.deadline
    }

    /// The end of `usual_time` from now, unless the user has given a limit.
    pub fn usual_limit(&self, usual_time: Option<Duration>) -> Deadline {
        Deadline::within(usual_time.filter(|_| !self.has_given_limit))
    }

    /// Takes the folder that `--out` names. Without that flag, a run that `is_kept` gets a new one.
    pub fn keep(&mut self, options: &RunOptions, is_kept: bool) -> Result<()> {
        self.keep = match &options.device.out {
            Some(out) => Keep::In(self.recorder.vacant_folder(Path::new(out))?),
            None if is_kept => Keep::AmongRuns,
            None => Keep::Nowhere,
        };
        Ok(())
    }

    pub fn is_started(&self) -> bool {
        self.unstarted.is_none()
    }

    /// Makes the run folder, allocates and runs the controls, which must pass.
    pub fn start(&mut self, needs: &Needs, variants: &[Variant]) -> Result<()> {
        let Some(device) = self.unstarted.take() else { return Ok(()) };
        device.describe().warnings.iter().for_each(|own| self.recorder.warn(own.clone()));
        match std::mem::take(&mut self.keep) {
            Keep::Nowhere => {}
            Keep::AmongRuns => self.recorder.keep_among_runs()?,
            Keep::In(folder) => self.recorder.keep_in(folder)?,
        }
        let Run { config, device: earlier, seed, .. } = &self.recorder.run;
        // A resumed run goes on where it began, so that its latencies compare.
        let position = Position { die: config.die, unit: config.cu.or(earlier.compute_unit) };
        let needs = Needs { position, level: earlier.level(), ..*needs };
        let calibration =
            self.deadline.during(|| instrument::calibrate(device, &needs, *seed, variants))?;
        self.recorder.note_pin(&calibration.device);
        calibration.warnings.into_iter().for_each(|warning| self.recorder.warn(warning));
        // What an earlier allocation measured still rests on the controls that it passed.
        let controls = &mut self.recorder.run.controls;
        if calibration.controls.passed || controls.as_ref().is_none_or(|earlier| !earlier.passed) {
            *controls = Some(calibration.controls);
        }
        if let Ok(oracle) = self.oracle.insert(calibration.oracle?).gpu() {
            oracle.progress = self.progress.clone();
        }
        Ok(())
    }

    /// Does `work`, and records the warnings that it gave rise to.
    pub fn on_device<T>(
        &mut self,
        work: impl FnOnce(&mut AnyOracle, &mut Run) -> Result<T>,
    ) -> Result<T> {
        let oracle =
            self.oracle.as_mut().ok_or_else(|| Error::system("the run has not started"))?;
        let result = self.deadline.during(|| work(oracle, &mut self.recorder.run));
        oracle.take_warnings().into_iter().for_each(|warning| self.recorder.warn(warning));
        self.recorder.note_pin(oracle.rig().describe());
        result
    }

    /// Records the dispatches since the last call as those of `question`.
    pub fn log(&mut self, question: &str) {
        if let Some(oracle) = &mut self.oracle {
            logs::add(&mut self.recorder.run, question, oracle.rig().take_log());
        }
    }

    /// What the dispatches since the last call have cost.
    pub fn take_costs(&mut self) -> Vec<Cost> {
        self.oracle.as_mut().map(|oracle| oracle.rig().meter.take()).unwrap_or_default()
    }

    /// Gives the device back.
    pub fn release(&mut self) {
        self.log(self.question);
        if let Some(seconds) = self.oracle.take().and_then(|mut own| own.rig().simulated_seconds())
        {
            *self.recorder.run.simulated_seconds.get_or_insert(0.0) += seconds;
        }
    }

    /// Counts `work` in a profiled process. Returns the readings, or why there are none.
    pub fn count(&mut self, needs: Needs, work: Work) -> Result<(Stage, Result<Joined, String>)> {
        // That process needs the memory, and a device to itself.
        self.release();
        self.recorder.save()?;
        let Run { device, seed, .. } = &self.recorder.run;
        let Description { pinned, compute_unit: unit, .. } = *device;
        let needs = Needs { position: Position { die: pinned.map(Place::number), unit }, ..needs };
        let mut stage = Stage::new(device, *seed, needs, work)?;
        let joined = self.deadline.during(|| counters::record(&mut stage, &mut self.recorder))?;
        Ok((stage, joined))
    }
}

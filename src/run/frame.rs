//! What every command needs around its experiment: the device, the run folder, the controls, the
//! counters and the report.

use std::path::Path;

use super::counters::{self, Stage};
use super::recorder::{self, Finished, Recorder};
use super::{Settings, plan};
use crate::device::{Device, Position};
use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{self, AnyOracle, Needs};
use crate::interrupt;
use crate::kernel::Variant;
use crate::record::{Config, Description, Place, Run};
use crate::store::Folder;

/// A command's own part, for [`conduct`].
pub trait Experiment {
    fn command(&self) -> &'static str;

    /// Reads its own settings. Nothing is allocated or written before this has passed.
    fn plan(
        &mut self,
        settings: &Settings,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan>;

    /// Puts its results into `run`. Returns what a profiler should count, if anything.
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>>;

    fn join(&self, _counters: &Joined, _run: &mut Run) {}

    /// The failure, if any, of a run that did all its work.
    fn failure(&self, run: &Run) -> Option<Error>;
}

pub struct Plan {
    pub needs: Needs,
    /// The controls note what serves a reload under each.
    pub variants: Vec<Variant>,
    pub keep: Keep,
    /// What the command line held besides flags.
    pub operands: Vec<String>,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(needs: Needs, keep: Keep) -> Self {
        Self { needs, variants: Vec::new(), keep, operands: Vec::new(), warnings: Vec::new() }
    }
}

/// When a run folder is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Always,
    IfOutIsGiven,
    Never,
}

/// Runs an experiment from its settings to its report.
pub fn conduct(settings: &Settings, mut experiment: impl Experiment) -> Result<Finished> {
    let seed = settings.seed()?;
    let device = plan::open_device(settings, seed)?;
    let mut description = device.describe().clone();
    let mut config = plan::without_axes(settings, &mut description)?;
    let plan = experiment.plan(settings, &description, &mut config)?;
    plan::check_buffer(&plan.needs)?;
    let mut recorder = Recorder::new(experiment.command(), settings, description, config, seed);
    recorder.run.command.extend(plan.operands);
    plan.warnings.into_iter().for_each(|warning| recorder.warn(warning));
    let mut frame = Frame::new(device, recorder, out_folder(settings)?, plan.keep);

    let mut all = || {
        frame.start(&plan.needs, &plan.variants)?;
        let (oracle, run) = frame.parts()?;
        if let Some(work) = experiment.measure(oracle, run)?
            && let Ok(joined) = frame.count(plan.needs, work)?.1
        {
            experiment.join(&joined, &mut frame.recorder.run);
        }
        Ok(())
    };
    let outcome = all();
    frame.release();
    Ok(match outcome {
        Ok(()) => frame.recorder.finish_with(experiment.failure(&frame.recorder.run)),
        failed => frame.recorder.finish(failed),
    })
}

/// Takes the folder that `--out` names, if it is given.
pub fn out_folder(settings: &Settings) -> Result<Option<Folder>> {
    settings.text("out").map(|out| recorder::vacant_folder(Path::new(out))).transpose()
}

/// The steps of [`conduct`], for a sweep too, which Criterion drives point by point.
pub struct Frame {
    pub recorder: Recorder,
    /// Until it is started: nothing is allocated for `--list`, or for a filter that matches nothing.
    unstarted: Option<(Box<dyn Device>, Option<Folder>)>,
    keep: Keep,
    oracle: Option<AnyOracle>,
}

impl Frame {
    pub fn new(
        device: Box<dyn Device>,
        recorder: Recorder,
        folder: Option<Folder>,
        keep: Keep,
    ) -> Self {
        Self { recorder, unstarted: Some((device, folder)), keep, oracle: None }
    }

    pub fn is_started(&self) -> bool {
        self.unstarted.is_none()
    }

    pub fn device(&self) -> &Description {
        &self.recorder.run.device
    }

    /// Makes the run folder, allocates and runs the controls, which must pass.
    pub fn start(&mut self, needs: &Needs, variants: &[Variant]) -> Result<()> {
        let Some((device, folder)) = self.unstarted.take() else { return Ok(()) };
        interrupt::catch();
        if self.keep == Keep::Always || self.keep == Keep::IfOutIsGiven && folder.is_some() {
            self.recorder.keep_in(folder)?;
        }
        let Run { config, device: earlier, .. } = &self.recorder.run;
        // A resumed run goes on where it began, so that its latencies compare.
        let position = Position { die: config.die, unit: config.cu.or(earlier.compute_unit) };
        let needs = Needs { position, ..*needs };
        let calibration = instrument::calibrate(device, &needs, self.recorder.run.seed, variants)?;
        self.recorder.note_pin(&calibration.device);
        calibration.warnings.into_iter().for_each(|warning| self.recorder.warn(warning));
        self.recorder.run.controls = Some(calibration.controls);
        self.oracle = Some(calibration.oracle?);
        Ok(())
    }

    pub fn parts(&mut self) -> Result<(&mut AnyOracle, &mut Run)> {
        let oracle =
            self.oracle.as_mut().ok_or_else(|| Error::system("the run has not started"))?;
        Ok((oracle, &mut self.recorder.run))
    }

    /// Records the oracle's warnings.
    pub fn collect_warnings(&mut self) {
        let Some(oracle) = &mut self.oracle else { return };
        oracle.take_warnings().into_iter().for_each(|warning| self.recorder.warn(warning));
        self.recorder.note_pin(oracle.rig().describe());
    }

    /// Gives the device back.
    pub fn release(&mut self) {
        self.collect_warnings();
        if let Some(mut oracle) = self.oracle.take() {
            self.recorder.run.simulated_seconds = oracle.rig().simulated_seconds();
        }
    }

    /// Counts `work` in a profiled process. Returns the readings, or why there are none.
    pub fn count(&mut self, needs: Needs, work: Work) -> Result<(Stage, Result<Joined, String>)> {
        // That process needs the memory, and a device to itself.
        self.release();
        self.recorder.save()?;
        let Description { pinned, compute_unit: unit, .. } = *self.device();
        let needs = Needs { position: Position { die: pinned.map(Place::number), unit }, ..needs };
        let mut stage = Stage::new(self.device(), self.recorder.run.seed, needs, work)?;
        let joined = counters::record(&mut stage, &mut self.recorder)?;
        Ok((stage, joined))
    }
}

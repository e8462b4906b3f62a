//! A device from its opening to its release, with the record of what was measured on it.

use std::path::Path;

use super::counters::{self, Stage};
use super::options::RunOptions;
use super::question::Request;
use super::recorder::Recorder;
use crate::device::{self, Device, Position};
use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{self, AnyOracle, Needs, Progress};
use crate::kernel::Variant;
use crate::record::{Description, Place, Run};
use crate::store::Folder;

/// Where a run is written.
#[derive(Default)]
pub enum Keep {
    #[default]
    Nowhere,
    /// In a new folder beside the other runs.
    AmongRuns,
    In(Folder),
}

pub struct Session {
    pub recorder: Recorder,
    /// Until it is started: nothing is allocated for `--list`, or for a filter that matches nothing.
    unstarted: Option<Box<dyn Device>>,
    keep: Keep,
    oracle: Option<AnyOracle>,
    progress: Progress,
}

impl Session {
    /// Opens the device, and holds the options against it.
    pub fn open(request: &Request, options: &RunOptions) -> Result<Self> {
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
            unstarted: Some(device),
            keep: Keep::Nowhere,
            oracle: None,
            progress: request.progress.clone(),
        })
    }

    /// Takes the folder that `--out` names. Without that flag the run is kept as `otherwise` says.
    pub fn keep(&mut self, options: &RunOptions, otherwise: Keep) -> Result<()> {
        self.keep = match (otherwise, &options.device.out) {
            (taken @ Keep::In(_), _) | (taken, None) => taken,
            (_, Some(out)) => Keep::In(self.recorder.vacant_folder(Path::new(out))?),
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
        let calibration =
            instrument::calibrate(device, &Needs { position, ..*needs }, *seed, variants)?;
        self.recorder.note_pin(&calibration.device);
        calibration.warnings.into_iter().for_each(|warning| self.recorder.warn(warning));
        self.recorder.run.controls = Some(calibration.controls);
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
        let result = work(oracle, &mut self.recorder.run);
        oracle.take_warnings().into_iter().for_each(|warning| self.recorder.warn(warning));
        self.recorder.note_pin(oracle.rig().describe());
        result
    }

    /// Gives the device back.
    pub fn release(&mut self) {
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
        let joined = counters::record(&mut stage, &mut self.recorder)?;
        Ok((stage, joined))
    }
}

//! `probe` as an experiment.

mod mapping;
pub mod measure;
mod page_scan;
mod policy;
mod sets;

use strum::VariantArray;

use super::map;
use crate::device;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs, Progress};
use crate::profiler::Choice;
use crate::record::{Config, Description, Run, Status};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings, plan};
use crate::units;
use measure::Property;

/// Sets are counted among those that the buffer reaches, so a large one misses fewer.
const ROOM: u64 = units::GIB;

pub fn run(settings: &Settings, progress: Progress) -> Result<Finished> {
    let questions = settings.words("only")?.unwrap_or(Property::VARIANTS.into());
    frame::conduct(settings, Probing { questions, maps: false, progress })
}

pub struct Probing {
    pub questions: Vec<Property>,
    /// Whether it makes a map as well.
    pub maps: bool,
    pub progress: Progress,
}

impl Experiment for Probing {
    fn command(&self) -> &'static str {
        "probe"
    }

    fn plan(
        &mut self,
        settings: &Settings,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan> {
        let variant = plan::variant(settings, device::processor(device)?)?;
        config.variants.extend(variant.map(|variant| variant.to_string()));
        config.counters = Choice::Off.to_string();
        // The policy needs six times the ways in one set.
        let found_lines = 6 * config.geometry.ways;
        let least = Needs::least(config.geometry, config.memory);
        Ok(Plan::new(Needs { variant, found_lines, room: ROOM, ..least }, Keep::Always))
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let (probe, sets) = measure::run(oracle, &self.questions)?;
        run.sets = sets;
        let probe = run.probe.insert(probe);
        let AnyOracle::Gpu(oracle) = oracle else { return Ok(None) };
        oracle.progress = self.progress.clone();
        let span = if self.maps { map::default_span(&run.config.geometry) } else { 0 };
        run.map = measure::count(oracle, &self.questions, probe, span)?;
        Ok(None)
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let probe = run.probe.as_ref()?;
        let answer = |question: &Property| match question {
            Property::Ways => (probe.ways.status, &probe.ways.reason),
            Property::Line => (probe.line.status, &probe.line.reason),
            Property::Sets => (probe.sets.status, &probe.sets.reason),
            Property::Banks => (probe.banks.status, &probe.banks.reason),
            Property::Policy => (probe.policy.status, &probe.policy.reason),
            Property::Mapping => (probe.mapping.status, &probe.mapping.reason),
        };
        let first = self.questions.first().filter(|_| {
            self.questions.iter().all(|question| answer(question).0 != Status::Measured)
        })?;
        let message = format!("the probe concluded nothing; {first}: {}", answer(first).1);
        Some(Error::new(ErrorKind::Inconclusive, message))
    }
}

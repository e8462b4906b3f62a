//! `probe --all`: every experiment on one device, one allocation and one set of controls.

use strum::VariantArray;

use super::probe::Probing;
use super::probe::measure::Property;
use super::{levels, operators, pad};
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs, Progress};
use crate::record::{Config, Description, Run};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings};

pub fn run(settings: &Settings, progress: Progress) -> Result<Finished> {
    let questions = Property::VARIANTS.into();
    let parts: Vec<Box<dyn Experiment>> = vec![
        Box::new(Probing { questions, maps: true, progress: progress.clone() }),
        Box::new(operators::experiment(settings)?),
        Box::new(levels::experiment(settings)?),
        Box::new(pad::experiment(settings)?),
    ];
    frame::conduct(settings, Sheet { parts, planned: Vec::new(), progress, failure: None })
}

struct Sheet {
    parts: Vec<Box<dyn Experiment>>,
    /// For each part, what it needs or why it cannot run.
    planned: Vec<Result<Needs>>,
    progress: Progress,
    /// The first.
    failure: Option<Error>,
}

impl Experiment for Sheet {
    fn command(&self) -> &'static str {
        "probe"
    }

    fn plan(
        &mut self,
        settings: &Settings,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan> {
        let mut all = Plan::new(Needs::least(config.geometry, config.memory), Keep::Always);
        for part in &mut self.parts {
            self.planned.push(part.plan(settings, device, config).map(|plan| {
                all.needs = all.needs.with(&plan.needs);
                all.warnings.extend(plan.warnings);
                plan.needs
            }));
        }
        // Each part has its own.
        config.variants.clear();
        Ok(Plan { operands: vec!["--all".to_owned()], ..all })
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let count = self.parts.len();
        for (nth, (part, needs)) in self.parts.iter_mut().zip(&self.planned).enumerate() {
            self.progress.part(nth, count, part.command());
            let outcome = needs.clone().and_then(|needs| {
                oracle.rig().narrow(&needs);
                part.measure(oracle, run)
            });
            match outcome.err().or_else(|| part.failure(run)) {
                Some(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Some(error) => {
                    let error = error.within(part.command());
                    run.warnings.push(error.to_string());
                    self.failure.get_or_insert(error);
                }
                None => {}
            }
        }
        Ok(None)
    }

    fn failure(&self, _: &Run) -> Option<Error> {
        self.failure.clone()
    }
}

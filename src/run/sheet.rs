//! A data sheet: the part of every question that has one, on one allocation and one set of controls.

use super::conduct::conduct;
use super::options::RunOptions;
use super::plan::{Experiment, Plan};
use super::question::Request;
use super::reply::Finished;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs, Progress};
use crate::record::Run;

pub fn run(request: &Request, options: &RunOptions) -> Result<Finished> {
    conduct(request, options, |device, config| {
        let plans =
            request.questions.iter().filter_map(|own| Some((own.name, own.sheet?(device, config))));
        let parts = Vec::from_iter(plans);
        let plans = || parts.iter().filter_map(|(_, plan)| plan.as_ref().ok());
        let least = Needs::least(config.geometry, config.memory);
        let needs = plans().fold(least, |needs, plan| needs.with(&plan.needs));
        let warnings = plans().flat_map(|plan| plan.warnings.clone()).collect();
        // Each part has its own.
        config.variants.clear();
        let sheet = Sheet { parts, progress: request.progress.clone(), failure: None };
        Ok(Plan { warnings, ..Plan::new(sheet, needs) })
    })
}

struct Sheet {
    /// Each with its name, and its plan or why it cannot run.
    parts: Vec<(&'static str, Result<Plan>)>,
    progress: Progress,
    /// The first.
    failure: Option<Error>,
}

impl Experiment for Sheet {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let count = self.parts.len();
        for (nth, (name, plan)) in std::mem::take(&mut self.parts).into_iter().enumerate() {
            self.progress.part(nth, count, name);
            let outcome = plan.and_then(|Plan { mut experiment, needs, .. }| {
                oracle.rig().narrow(&needs);
                experiment.measure(oracle, run)?;
                experiment.failure(run).map_or(Ok(()), Err)
            });
            match outcome {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err(error) => {
                    let error = error.within(name);
                    run.warnings.push(error.to_string());
                    self.failure.get_or_insert(error);
                }
                Ok(()) => {}
            }
        }
        Ok(None)
    }

    fn failure(&self, _: &Run) -> Option<Error> {
        self.failure.clone()
    }
}

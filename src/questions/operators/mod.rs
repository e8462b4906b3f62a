//! `operators` as an experiment.

mod classes;
mod counts;
mod measure;
mod protection;
mod trial;

use crate::cache::Processor;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::{Operation, OperationName};
use crate::profiler::Choice;
use crate::record::{Config, Description, Run};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings};
use crate::{device, units};

pub fn run(settings: &Settings) -> Result<Finished> {
    frame::conduct(settings, experiment(settings)?)
}

pub fn experiment(settings: &Settings) -> Result<impl Experiment + use<>> {
    let names =
        settings.parse("ops", |list| units::items(list)?.into_iter().map(str::parse).collect())?;
    Ok(Operating { names, operations: Vec::new() })
}

struct Operating {
    names: Option<Vec<OperationName>>,
    operations: Vec<Operation>,
}

impl Experiment for Operating {
    fn command(&self) -> &'static str {
        "operators"
    }

    fn plan(&mut self, _: &Settings, device: &Description, config: &mut Config) -> Result<Plan> {
        let Processor::Gpu(target) = device::processor(device)? else {
            return Err(device::no_single_loads());
        };
        match &self.names {
            None => self.operations = Operation::all(target),
            Some(names) => {
                for name in names {
                    let operation = name.on(target).map_err(|error| error.within("--ops"))?;
                    self.operations
                        .extend((!self.operations.contains(&operation)).then_some(operation));
                }
            }
        }
        config.counters = Choice::Off.to_string();
        let found_lines = measure::lines_needed(config.geometry.ways);
        Ok(Plan::new(
            Needs { found_lines, ..Needs::least(config.geometry, config.memory) },
            Keep::Always,
        ))
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let (operators, sets) = measure::run(oracle, &self.operations)?;
        (run.operators, run.sets) = (Some(operators), sets);
        Ok(None)
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let all = &run.operators.as_ref()?.operators;
        let first = all
            .first()
            .filter(|_| all.iter().all(|operator| operator.on_miss.known().is_none()))?;
        let message =
            format!("no operation could be classed; {}: {}", first.op, first.on_miss.reason);
        Some(Error::new(ErrorKind::Inconclusive, message))
    }
}

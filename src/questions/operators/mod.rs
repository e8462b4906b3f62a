//! `operators`: what each load variant and each other access does to a line of L2.

mod classes;
mod counts;
mod measure;
mod protection;
mod section;
mod trial;

use clap::Args;

use crate::error::{Error, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::{Operation, OperationName};
use crate::record::{Answer, Config, Description, Operators, Run};
use crate::run::{self, Experiment, Plan, Question, Reply, Request, RunOptions, checks, options};

pub const QUESTION: Question = Question {
    name: "operators",
    flags: Options::augment_args,
    ask,
    sheet: Some(|device, config| Options::default().plan(device, config)),
    section: section::of,
    files: &[section::FILE],
};

/// Measure what each load variant, store, atomic, prefetch and discard does to a line of L2
#[derive(Args, Default)]
#[command(after_help = "Examples:
  setclash operators --out results/operators
  setclash operators --device sim:vega20 --ops glc+slc,store --json")]
struct Options {
    /// Such as slc,glc+slc,store,atomic+slc [default: all that the target has]
    #[arg(long, value_name = "LIST", value_parser = options::list::<OperationName>)]
    ops: Option<options::List<OperationName>>,
    #[command(flatten)]
    run: RunOptions,
}

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    request.progress.begin("finding sets and trying each operation", 0);
    let finished =
        run::conduct(request, &options.run, |device, config| options.plan(device, config))?;
    Reply::of_answers(
        finished,
        |run| &run.operators,
        |cause, _| Operators {
            operators: Vec::new(),
            protected_ways: Answer::inconclusive(cause),
            ways: Answer::inconclusive(cause),
            policy: Answer::inconclusive(cause),
        },
    )
}

impl Options {
    fn plan(&self, device: &Description, config: &mut Config) -> Result<Plan> {
        let target = checks::gpu(device)?;
        let mut operations = if self.ops.is_none() { Operation::all(target) } else { Vec::new() };
        for name in self.ops.iter().flatten() {
            let operation = name.on(target).map_err(|error| error.within("--ops"))?;
            operations.extend((!operations.contains(&operation)).then_some(operation));
        }
        let found_lines = measure::lines_needed(config.geometry.ways);
        let needs = Needs { found_lines, ..Needs::least(config.geometry, config.memory) };
        Ok(Plan::new(Trials { operations }, needs))
    }
}

struct Trials {
    operations: Vec<Operation>,
}

impl Experiment for Trials {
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
        Some(Error::inconclusive(message))
    }
}

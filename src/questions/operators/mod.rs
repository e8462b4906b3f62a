//! `operators`: what each load variant and each other access does to a line of L2.

mod classes;
mod counts;
mod measure;
mod protection;
mod section;
mod trial;
mod writes;

use clap::Args;

use crate::error::{Error, Result, or_reason};
use crate::instrument::AnyOracle;
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::stores::StoreWork;
use crate::pattern::{Operation, OperationName};
use crate::profiler::Choice;
use crate::record::{Answer, Config, Description, Operators, Run, Writes};
use crate::run::{self, Experiment, Plan, Question, Reply, Request, RunOptions, checks, options};

pub const QUESTION: Question = Question {
    name: "operators",
    flags: Options::augment_args,
    ask,
    sheet: Some(plan_for_sheet),
    section: section::of,
    files: &[section::FILE],
};

/// Measure what each load variant, store, atomic, prefetch and discard does to a line of L2, and when stores reach memory
#[derive(Args, Default)]
#[command(after_help = "Examples:
  setclash operators --out results/operators
  setclash operators --device sim:vega20 --ops glc+slc,store --json")]
struct Options {
    /// Such as slc,glc+slc,store,atomic+slc [default: all that the target has]
    #[arg(long, value_name = "LIST", value_parser = options::list::<OperationName>)]
    ops: Option<options::List<OperationName>>,
    /// The profiler that counts writes to memory: auto, off, rocprofv3, rocprofv2, rocprof or ncu [default: auto]
    #[arg(long, value_name = "NAME")]
    counters: Option<Choice>,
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
            writes: Some(Writes::inconclusive(cause)),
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
        config.counters = checks::counters(self.counters, device)?;
        Ok(Plan::new(Trials { operations, stores: None }, measure::needs(config)))
    }
}

fn plan_for_sheet(device: &Description, config: &mut Config) -> Result<Plan> {
    let plan = Options::default().plan(device, config)?;
    Ok(Plan { needs: measure::needs_in_sheet(config), ..plan })
}

struct Trials {
    operations: Vec<Operation>,
    /// What the clock has seen, for the counters to add to.
    stores: Option<writes::Seen>,
}

impl Experiment for Trials {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let setting = measure::Setting::of(oracle, run)?;
        let oracle = oracle.gpu()?;
        let operators = run.operators.insert(measure::run(oracle, &setting, &self.operations)?);
        run.sets.clone_from(&setting.sets);
        let measured = match setting.for_stores() {
            Ok((line, sharing)) => {
                or_reason(writes::measure(oracle, &setting.sets, line, sharing))?
                    .map(|seen| (seen, sharing.clone(), line))
            }
            Err(reason) => Err(reason),
        };
        operators.writes = Some(match &measured {
            Ok((seen, ..)) => seen.answers("no profiler has counted writes to memory"),
            Err(reason) => Writes::inconclusive(reason),
        });
        let is_counted = run.config.is_counted();
        Ok(measured.ok().filter(|_| is_counted).map(|(seen, sharing, line)| {
            let written = seen.checks.iter().map(|check| check.0).collect();
            let stores = Some(StoreWork { sharing, line, written });
            self.stores = Some(seen);
            Work { stores, ..Work::default() }
        }))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        let Some((seen, operators)) = self.stores.as_ref().zip(run.operators.as_mut()) else {
            return;
        };
        let source = if run.device.simulated { "the simulator" } else { &counters.source };
        operators.writes =
            Some(seen.with_counts(source, counters.write_shares(), &counters.written_miss_rates()));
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

//! `map`: the set and the bank of every line.

mod channels;
mod section;

use clap::Args;

use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::instrument::census::{LEAST_SPAN, default_span};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{AnyOracle, Needs, Oracle, census, structure};
use crate::limits;
use crate::profiler::Choice;
use crate::record::{Backend, Config, Description, Map, Run};
use crate::run::{self, Experiment, Plan, Question, Reply, Request, RunOptions, checks, options};

/// A data sheet gets its map from the probe, whose census it shares.
pub const QUESTION: Question = Question {
    name: "map",
    flags: Options::augment_args,
    ask,
    sheet: None,
    section: section::of,
    files: &[],
};

/// Label each line with its set and bank, whatever the hash, and count both
#[derive(Args)]
#[command(after_help = "Examples:
  setclash map --out results/map
  setclash map --device sim:mi100-hashed --span 16M --json")]
struct Options {
    /// Bytes to label, from the start of the buffer [default: eight times the L2, up to 64M]
    #[arg(long, value_name = "SIZE", value_parser = options::size_in(LEAST_SPAN..=limits::MAP_SPAN))]
    span: Option<u64>,
    /// The profiler whose channels check the banks: auto, off, rocprofv3, rocprofv2 or rocprof [default: auto]
    #[arg(long)]
    counters: Option<Choice>,
    #[command(flatten)]
    run: RunOptions,
}

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    request.progress.begin("finding the ways and the line", 0);
    let finished =
        run::conduct(request, &options.run, |device, config| options.plan(device, config))?;
    Reply::of_answers(finished, |run| &run.map, |cause, _| Map::inconclusive(0, cause))
}

impl Options {
    fn plan(&self, device: &Description, config: &mut Config) -> Result<Plan> {
        checks::gpu(device)?;
        let span = self.span.unwrap_or(default_span(&config.geometry)).next_multiple_of(LEAST_SPAN);
        let pages = span.next_multiple_of(PAGE);
        checks::memory(device, pages, "the span", "give a smaller --span")?;
        // ncu counts no single slice.
        if device.backend != Backend::Cuda {
            config.counters = self.counters.unwrap_or(Choice::Auto).to_string();
        }
        let least = Needs::least(config.geometry, config.memory);
        let needs = Needs { span: pages, found_lines: 2 * config.geometry.ways, ..least };
        Ok(Plan::new(Labelling { span }, needs))
    }
}

/// Measures the ways and the line, and then maps the first `span` bytes of the buffer.
pub fn measure(oracle: &mut Oracle, span: u64) -> Result<Map> {
    let structure = structure::ways_and_line(oracle)?;
    let wanted = census::Wanted { span, ..Default::default() };
    Ok(census::of(oracle, &structure, wanted)?.map)
}

struct Labelling {
    span: u64,
}

impl Experiment for Labelling {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let map = run.map.insert(measure(oracle.gpu()?, self.span)?);
        let is_counted = run.config.counters != Choice::Off.to_string();
        let line = map.banks.known().and(map.line.value).filter(|_| is_counted);
        Ok(line.map(|line| Work { banks: Some(line), ..Work::default() }))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        let (lit, counted) = counters.channels_of_banks();
        let Some(map) = &mut run.map else { return };
        channels::cross_examine(
            &mut map.banks,
            &lit,
            counted as usize >= lit.len(),
            &counters.source,
        );
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let map = run.map.as_ref().filter(|map| map.sets.known().is_none())?;
        let message = format!("the sets could not be counted: {}", map.sets.reason);
        Some(Error::inconclusive(message))
    }
}

//! `map`: the set and the bank of every line.

mod channels;
mod homes;
mod section;

use clap::Args;
use strum::VariantArray;

use super::probe::{self, measure::Property};
use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::instrument::census::{LEAST_SPAN, default_span};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{AnyOracle, Needs, Oracle, census, structure};
use crate::profiler::Choice;
use crate::record::{Backend, Config, Description, Map, Run};
use crate::run::{self, Experiment, Plan, Question, Reply, Request, RunOptions, checks, options};
use crate::units::MIB;
use crate::{interrupt, limits};

pub const QUESTION: Question = Question {
    name: "map",
    flags: Options::augment_args,
    ask,
    sheet: Some(plan_census),
    section: section::of,
    files: &[],
};

/// A longer one gets as much more time.
const SPAN_IN_USUAL_TIME: u64 = 256 * MIB;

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
        let usual_time = Some(limits::SEARCH_TIME * span.div_ceil(SPAN_IN_USUAL_TIME) as u32);
        Ok(Plan { usual_time, ..Plan::new(Labelling { span }, needs) })
    }
}

fn plan_census(device: &Description, config: &mut Config) -> Result<Plan> {
    checks::gpu(device)?;
    Ok(Plan::new(Census(Labelling { span: default_span(&config.geometry) }), probe::needs(config)))
}

/// A data sheet's map. It builds on the sheet's probe, and gives that its sets and banks.
struct Census(Labelling);

impl Experiment for Census {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let has_ended = run.done_part(probe::QUESTION.name).is_some();
        let found = probe::sets_of_sheet(run).to_vec();
        match run.probe.as_mut().filter(|own| has_ended || own.line.known().is_some()) {
            Some(own) => {
                probe::measure::count(
                    oracle.gpu()?,
                    Property::VARIANTS,
                    own,
                    &found,
                    self.0.span,
                    &mut run.map,
                )?;
                add_homes(oracle.gpu()?, run)?;
            }
            None => _ = self.0.measure(oracle, run)?,
        }
        Ok(None)
    }

    /// Its answers stand among the probe's, which fails only if it has none.
    fn failure(&self, _: &Run) -> Option<Error> {
        None
    }
}

/// Measures the ways and the line, and then maps the first `span` bytes of the buffer. The first two
/// stay in `run` if the census is cut short.
pub fn measure<'a>(oracle: &mut Oracle, span: u64, run: &'a mut Run) -> Result<&'a Map> {
    let structure = structure::ways_and_line(oracle)?;
    let (ways, line) = (structure.ways.clone(), structure.line.clone());
    match census::of(oracle, &structure, census::Wanted { span, ..Default::default() }) {
        Ok(mapped) => {
            let map = run.map.insert(mapped.map);
            interrupt::check().map(|()| &*map)
        }
        Err(error) => {
            let known = Map { ways, line, ..Map::inconclusive(span, &error.to_string()) };
            run.map = error.kind().is_stop().then_some(known);
            Err(error)
        }
    }
}

pub fn add_homes(oracle: &mut Oracle, run: &mut Run) -> Result<()> {
    let known = run.sharing();
    run.map.as_mut().map_or(Ok(()), |map| homes::add(oracle, map, known))
}

struct Labelling {
    span: u64,
}

impl Experiment for Labelling {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let is_counted = run.config.is_counted();
        let map = measure(oracle.gpu()?, self.span, run)?;
        let line = map.banks.known().and(map.line.value).filter(|_| is_counted);
        add_homes(oracle.gpu()?, run)?;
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

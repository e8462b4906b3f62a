//! `map` as an experiment.

mod channels;
pub mod shape;

use crate::cache::{Geometry, PAGE, Processor};
use crate::device;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::{AnyOracle, Needs, Oracle, Progress, census, structure};
use crate::profiler::Choice;
use crate::record::{Backend, Config, Description, Map, Run};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings, plan};
use crate::units::{Bytes, GIB, KIB, MIB};

/// The longest line there can be.
const LEAST_SPAN: u64 = 4 * KIB;
/// Its labels take 256 MiB of the host's memory, at 64 B a line.
const MOST_SPAN: u64 = 4 * GIB;

pub fn run(settings: &Settings, progress: Progress) -> Result<Finished> {
    let span = settings.parse("span", |size| match size.parse()? {
        Bytes(bytes @ LEAST_SPAN..=MOST_SPAN) => Ok(bytes.next_multiple_of(LEAST_SPAN)),
        size => Err(Error::input(format!(
            "{size} is out of range; give {} to the limit of {}",
            Bytes(LEAST_SPAN),
            Bytes(MOST_SPAN)
        ))),
    })?;
    frame::conduct(settings, Mapping { span, progress })
}

/// Measures the ways and the line, and then maps the first `span` bytes of the buffer.
pub fn measure(oracle: &mut Oracle, span: u64) -> Result<Map> {
    let structure = structure::ways_and_line(oracle)?;
    let wanted = census::Wanted { span, ..Default::default() };
    Ok(with_shape(census::of(oracle, &structure, wanted)?.map))
}

/// Adds what can be read off its labels.
pub fn with_shape(map: Map) -> Map {
    Map { shape: map.lines.as_deref().filter(|_| map.span > 0).map(shape::of), ..map }
}

pub fn default_span(geometry: &Geometry) -> u64 {
    (8 * geometry.size).min(64 * MIB).next_multiple_of(LEAST_SPAN)
}

struct Mapping {
    /// Absent until it is known.
    span: Option<u64>,
    progress: Progress,
}

impl Experiment for Mapping {
    fn command(&self) -> &'static str {
        "map"
    }

    fn plan(&mut self, _: &Settings, device: &Description, config: &mut Config) -> Result<Plan> {
        let Processor::Gpu(_) = device::processor(device)? else {
            return Err(device::no_single_loads());
        };
        let span = self.span.get_or_insert(default_span(&config.geometry)).next_multiple_of(PAGE);
        plan::check_memory(device, span, "the span", "give a smaller --span")?;
        // ncu counts no single slice.
        if device.backend == Backend::Cuda {
            config.counters = Choice::Off.to_string();
        }
        let least = Needs::least(config.geometry, config.memory);
        Ok(Plan::new(Needs { span, found_lines: 2 * config.geometry.ways, ..least }, Keep::Always))
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let oracle = oracle.gpu()?;
        oracle.progress = self.progress.clone();
        let map = run.map.insert(measure(oracle, self.span.unwrap_or(0))?);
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
        Some(Error::new(ErrorKind::Inconclusive, message))
    }
}

//! `probe`: a cache's ways, line, sets, banks, replacement policy and address mapping, and who shares it.

mod mapping;
pub mod measure;
mod page_scan;
mod policy;
mod section;
mod sets;

use clap::Args;
use strum::VariantArray;

use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::{AnyOracle, Needs};
use crate::profiler::Choice;
use crate::record::{Backend, Config, Description, FoundSet, Probe, Run, Status};
use crate::run::options::LevelOption;
use crate::run::sheet::{self, Watcher};
use crate::run::{
    self, Experiment, Finished, Plan, Question, Reply, Request, RunOptions, checks, options, resume,
};
use crate::{device, units};
use measure::Property;

pub const QUESTION: Question = Question {
    name: "probe",
    flags: Options::augment_args,
    ask,
    sheet: Some(|device, config| Options { all: true, ..Options::default() }.plan(device, config)),
    section: section::of,
    files: &section::FILES,
};

/// Sets are counted among those that the buffer reaches, so a large one misses fewer.
const ROOM: u64 = units::GIB;

/// Infer the cache's ways, line, sets, banks, replacement policy and address mapping, and who shares it
#[derive(Args, Default)]
#[command(after_help = "Examples:
  setclash probe --out results/probe
  setclash probe --all --out results/card
  setclash probe --device sim:mi100-hashed --only ways,mapping --json
  setclash probe --level l1
  setclash probe --device cpu --only ways")]
pub struct Options {
    /// Probe L1, and run operators, levels, map and pad's rule too, for one page about the whole card
    #[arg(long, conflicts_with_all = ["only", "variant", "level"])]
    all: bool,
    /// Finish the data sheet in --out, or start it if there is none
    #[arg(long, requires = "all")]
    resume: bool,
    /// Any of ways,line,sets,banks,policy,mapping,groups; what they rest on is measured too [default: all]
    #[arg(long, value_name = "LIST", value_parser = options::words::<Property>)]
    only: Option<options::List<Property>>,
    /// The loads' cache bits [default: l2; plain for L1]
    #[arg(long, value_parser = options::variant_name)]
    variant: Option<String>,
    /// With --all, the profiler that counts writes to memory: auto, off or its name [default: auto]
    #[arg(long, value_name = "NAME", requires = "all")]
    counters: Option<Choice>,
    #[command(flatten)]
    level: LevelOption,
    #[command(flatten)]
    run: RunOptions,
}

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    request.progress.begin("probing", 0);
    let finished = match options.all {
        true => data_sheet(request.clone(), &options, &mut |_| Ok(()))?,
        false => run::conduct(request, &options.level.of(&options.run), |device, config| {
            options.plan(device, config)
        })?,
    };
    Reply::of_answers(finished, |run| &run.probe, |cause, _| Probe::inconclusive(cause))
}

/// Starts or resumes a data sheet.
pub fn data_sheet(mut request: Request, options: &Options, watcher: Watcher) -> Result<Finished> {
    if !options.resume {
        return sheet::run(&request, &options.run, options.counters, None, watcher);
    }
    let out = options.run.device.out.as_deref();
    let stored = resume::stored::<Options>(&mut request, out, &sheet::WORDS)?;
    let options: Options = request.sources.parse()?;
    sheet::run(&request, &options.run, options.counters, stored, watcher)
}

/// The sets of a data sheet's probe. A resumed sheet has other pages, in which they are sets no longer.
pub fn sets_of_sheet(run: &Run) -> &[FoundSet] {
    match run.done_part(QUESTION.name) {
        Some(part) if part.allocation == run.resumed.len() => &run.sets,
        _ => &[],
    }
}

/// What a probe asks of the buffer.
pub fn needs(config: &Config) -> Needs {
    // The policy needs six times the ways in one set.
    let found_lines = 6 * config.geometry.ways;
    Needs { found_lines, room: ROOM, ..Needs::least(config.geometry, config.memory) }
}

impl Options {
    fn plan(&self, device: &Description, config: &mut Config) -> Result<Plan> {
        let variant = checks::variant(self.variant.as_deref(), device::processor(device)?)?;
        config.variants.extend(variant.map(|variant| variant.to_string()));
        for property in self.only.iter().flatten().filter(|own| !measure::OF_L1.contains(own)) {
            checks::l2(device, &format!("--only {property}"))?;
        }
        let properties = self.only.clone().unwrap_or_else(|| all_properties(device));
        let room = if device.l1.is_some() { 0 } else { ROOM };
        Ok(Plan::new(
            Probing { properties, is_of_sheet: self.all },
            Needs { variant, room, ..needs(config) },
        ))
    }
}

fn all_properties(device: &Description) -> Vec<Property> {
    let mut all = Property::VARIANTS.to_vec();
    all.retain(|own| device.l1.is_none() || measure::OF_L1.contains(own));
    all.retain(|&own| device.backend != Backend::Cpu || own != Property::Groups);
    all
}

/// Puts a probe of every property into `run`, and returns it.
pub fn everything(oracle: &mut AnyOracle, run: &mut Run) -> Result<Probe> {
    Probing { properties: all_properties(&run.device), is_of_sheet: false }.probe(oracle, run)
}

struct Probing {
    properties: Vec<Property>,
    /// Then the census is a part of its own.
    is_of_sheet: bool,
}

impl Probing {
    fn probe(&self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Probe> {
        let probe = run.probe.insert(measure::blank(oracle.subject().geometry, &self.properties));
        let found = measure::run(oracle, &self.properties, probe);
        run.sets = found.inspect_err(|error| {
            // They stopped holding at an unknown time, so no answer of before can stand.
            if error.kind() == ErrorKind::Controls {
                *probe = Probe::inconclusive(&error.to_string());
            }
        })?;
        match oracle {
            _ if self.is_of_sheet => {
                // A resumed sheet may have had its census already.
                run.map.iter_mut().for_each(|map| measure::adopt(probe, map));
                oracle.gpu().map_or(Ok(()), |oracle| measure::add_l1(oracle, probe))?;
            }
            AnyOracle::Gpu(oracle) => {
                measure::count(oracle, &self.properties, probe, &run.sets, 0, &mut run.map)?
            }
            AnyOracle::Cpu(_) => {}
        }
        Ok(probe.clone())
    }
}

impl Experiment for Probing {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        self.probe(oracle, run).map(|_| None)
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let probe = run.probe.as_ref()?;
        let answer = |property: &Property| match property {
            Property::Ways => (probe.ways.status, &probe.ways.reason),
            Property::Line => (probe.line.status, &probe.line.reason),
            Property::Sets => (probe.sets.status, &probe.sets.reason),
            Property::Banks => (probe.banks.status, &probe.banks.reason),
            Property::Policy => (probe.policy.status, &probe.policy.reason),
            Property::Mapping => (probe.mapping.status, &probe.mapping.reason),
            Property::Groups => probe
                .groups
                .as_ref()
                .map_or((probe.ways.status, &probe.ways.reason), |own| (own.status, &own.reason)),
        };
        // The groups need no set, so they would hide that the search failed.
        let counts =
            |property: &&Property| **property != Property::Groups || self.properties.len() == 1;
        let mut asked = self.properties.iter().filter(counts);
        let first =
            asked.clone().next().filter(|_| asked.all(|own| answer(own).0 != Status::Measured))?;
        let message = format!("the probe concluded nothing; {first}: {}", answer(first).1);
        Some(Error::inconclusive(message))
    }
}

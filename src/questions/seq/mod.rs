//! `seq`: predicted alone, or as an experiment.

mod gem5;
pub mod scoring;

use std::path::Path;

use crate::cache::{Policy, Processor};
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::sequences::{self, Batch, Lines};
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::{self, Item, Sequences, Variant};
use crate::record::{Addresses, Config, Description, Diagnosis, Level, Run, SequenceResult};
use crate::run::frame::{self, Experiment, Keep, Plan};
use crate::run::{Finished, Settings, plan};
use crate::{device, export, limits, units};
use scoring::Predictor;

const DEFAULT_WAYS: u32 = 16;

/// The state that a prediction starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
enum Init {
    Empty,
    Full,
}

/// What `seq` was asked, as far as that can be read without a device.
pub struct Request {
    sequences: Sequences,
    policies: Vec<Policy>,
    ways: Option<u32>,
    init: Option<Init>,
    gem5_hits: Vec<Option<u64>>,
}

impl Request {
    pub fn new(settings: &Settings, mut sequences: Sequences) -> Result<Self> {
        let policies = settings
            .parse("policy", |list| units::items(list)?.into_iter().map(str::parse).collect())?;
        let (mut policies, ways): (Vec<Policy>, _) =
            (policies.unwrap_or_default(), settings.number("ways")?);
        let mut seen = std::collections::HashSet::new();
        policies.retain(|policy| seen.insert(policy.name()));
        if let Some(ways) = ways.filter(|ways| !(1..=limits::WAYS).contains(ways)) {
            return Err(Error::input(format!(
                "--ways {ways} is out of range; give 1 to the limit of {}",
                limits::WAYS
            )));
        }
        policies
            .iter()
            .try_for_each(|policy| ways.map_or(Ok(()), |ways| policy.check_ways(ways)))?;
        sequences.warnings.extend(policies.contains(&Policy::Mru).then(|| {
            "`mru` evicts the newest line, as in gem5; what nanoBench calls MRU is `bit-plru`"
                .to_owned()
        }));
        let gem5_hits =
            settings.parse("gem5", |folder| gem5::hits(Path::new(folder), sequences.all.len()))?;
        let beside_gem5 = policies.iter().filter(|_| gem5_hits.is_some());
        sequences.warnings.extend(beside_gem5.filter_map(|&policy| export::touch_on_fill(policy)));
        Ok(Self {
            sequences,
            policies,
            ways,
            init: settings.word("init")?,
            gem5_hits: gem5_hits.unwrap_or_default(),
        })
    }

    pub fn warnings(&self) -> &[String] {
        &self.sequences.warnings
    }

    fn predictor(&self, ways: u32, init: Init, seed: u64) -> Result<Predictor> {
        let ways = self.ways.unwrap_or(ways);
        self.policies.iter().try_for_each(|policy| policy.check_ways(ways))?;
        Ok(Predictor {
            policies: self.policies.clone(),
            ways,
            full: self.init.unwrap_or(init) == Init::Full,
            seed,
        })
    }

    fn with_gem5(&self, place: usize, result: SequenceResult) -> SequenceResult {
        SequenceResult { gem5_hits: self.gem5_hits.get(place).copied().flatten(), ..result }
    }

    /// Predicts, with no device.
    pub fn predict(&self, seed: u64) -> Result<Vec<SequenceResult>> {
        let predictor = self.predictor(DEFAULT_WAYS, Init::Empty, seed)?;
        let all = self.sequences.all.iter().enumerate();
        Ok(all
            .map(|(place, sequence)| self.with_gem5(place, predictor.result(sequence, None)))
            .collect())
    }

    /// Runs them in one set. `given` is how the command line named them. A folder is written only for `--out`.
    pub fn measure(self, settings: &Settings, given: Vec<String>) -> Result<Finished> {
        let stride = settings.get::<units::Bytes>("stride")?.map(|stride| stride.0);
        let is_computed = match (settings.word("addresses")?, stride) {
            (Some(Addresses::Found), Some(_)) => {
                return Err(Error::input(
                    "--stride places the lines, and --addresses found searches for them; leave one out",
                ));
            }
            (Some(Addresses::Mapped), _) => {
                return Err(Error::input(
                    "a sequence needs one set, not a map; use --addresses found",
                ));
            }
            (Some(Addresses::Stride), None) => {
                return Err(Error::input("--addresses stride needs --stride SIZE"));
            }
            (kind, stride) => stride.is_some() || kind == Some(Addresses::Computed),
        };
        // These two are for the prediction, and must not reshape the device's geometry or the config.
        let own = ["policy", "ways"]
            .into_iter()
            .filter_map(|key| Some([format!("--{key}"), settings.text(key)?.to_owned()]));
        let operands = own.flatten().chain(given).collect();
        let lines = if is_computed { Lines::Computed { stride, ways: 0 } } else { Lines::Found };
        let batch = Batch { all: self.sequences.all.clone(), variant: Variant::PLAIN, lines };
        frame::conduct(
            &settings.without("ways").without("policy"),
            OnDevice { request: self, batch, operands },
        )
    }
}

/// The error for `# N hits` comments that the results contradict.
pub fn failed_checks(results: &[SequenceResult]) -> Option<Error> {
    let failed = results.iter().zip(1..).filter_map(|(result, nth)| {
        let note = result.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        Some(format!("sequence {nth} has {}{note}", result.contradiction()?))
    });
    let failed: Vec<String> = failed.collect();
    (!failed.is_empty()).then(|| {
        Error::new(
            ErrorKind::Inconclusive,
            format!("a `# N hits` check failed: {}", failed.join("; ")),
        )
    })
}

struct OnDevice {
    request: Request,
    batch: Batch,
    operands: Vec<String>,
}

impl OnDevice {
    /// Names the reasons for which no hit can be seen.
    fn check_controls(&self, run: &mut Run, l2: Variant) -> Result<()> {
        let Some(controls) = &mut run.controls else { return Ok(()) };
        let (variant, all) = (self.batch.variant, &self.batch.all);
        let is_bare_load =
            |item: &Item| matches!(item, Item::Access(access) if access.operation.is_none());
        let only_loads = all.iter().flat_map(|sequence| &sequence.items).all(is_bare_load);
        if only_loads && controls.variants.iter().any(|control| control.served_by == Level::L1) {
            (controls.passed, controls.diagnosis) = (false, Some(Diagnosis::ServedByL1));
            controls.message = format!(
                "`{variant}` loads of a line just loaded are served by L1, so L2 never sees the reuse and counts no hit. Use `--variant l2`, which is `{l2}` here, or put `<invalidate-l1>` between the loads."
            );
        } else if !all.iter().any(|sequence| sequence.reuses_a_line()) {
            controls.diagnosis = Some(Diagnosis::NoReuse);
            controls.message += " But no line is loaded twice, so nothing can hit; try `A A?`.";
        }
        controls.check()
    }
}

impl Experiment for OnDevice {
    fn command(&self) -> &'static str {
        "seq"
    }

    fn plan(
        &mut self,
        settings: &Settings,
        device: &Description,
        config: &mut Config,
    ) -> Result<Plan> {
        let Processor::Gpu(target) = device::processor(device)? else {
            return Err(device::no_single_loads());
        };
        let (batch, geometry) = (&mut self.batch, config.geometry);
        batch.variant = settings
            .parse("variant", |name| Variant::find(name, target))?
            .unwrap_or(Variant::l2(target));
        for (sequence, nth) in batch.all.iter().zip(1..) {
            let accesses = sequence.on(target, geometry.line, batch.variant, |_| 0);
            accesses.map_err(|error| error.within(format_args!("sequence {nth}")))?;
        }
        config.variants = vec![batch.variant.to_string()];
        config.policy = self.request.policies.first().copied().unwrap_or_default();
        let mut needs = Needs::least(geometry, config.memory);
        if let Lines::Computed { stride, ways } = &mut batch.lines {
            *ways = self.request.ways.unwrap_or(geometry.ways);
            config.addresses = vec![Addresses::Computed];
            config.strides.extend(*stride);
            config.strides.iter().try_for_each(|&stride| plan::check_stride(stride, &geometry))?;
        }
        match batch.lines.computed(&geometry, batch.names())? {
            Some(set) => needs.span = set.offsets.last().unwrap_or(&0) + geometry.line,
            None => {
                needs.found_lines = (pattern::reset_lines(geometry.ways) + batch.names()) as u32
            }
        }
        Ok(Plan {
            // The controls' loads are not released.
            variants: Vec::from_iter(Some(batch.variant).filter(|variant| !variant.protects())),
            operands: std::mem::take(&mut self.operands),
            warnings: self.request.warnings().into(),
            ..Plan::new(needs, Keep::IfOutIsGiven)
        })
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let oracle = oracle.gpu()?;
        let l2 = oracle.subject().variant;
        if self.batch.variant == Variant::l2(oracle.target()) {
            self.batch.variant = l2;
        }
        self.check_controls(run, l2)?;
        let set = self.batch.set(oracle).map_err(|error| match error.kind() {
            ErrorKind::Inconclusive => {
                Error::new(error.kind(), format!("{error}; `--addresses computed` needs no search"))
            }
            _ => error,
        })?;
        match self.batch.lines {
            Lines::Found => run.sets.push(set.clone()),
            Lines::Computed { ways, .. } if sequences::refutes(oracle, &set)? => oracle.warn(format!(
                "{} of the computed lines fit at once, so they are not of one {ways}-way set, and the outcomes say nothing of its policy; use `--addresses found`",
                ways + 1
            )),
            Lines::Computed { .. } => {}
        }
        let predictor = self.request.predictor(set.ways, Init::Full, run.seed)?;
        for (place, sequence) in self.batch.all.iter().enumerate() {
            let observed = self.batch.run(oracle, &set, sequence)?;
            run.sequences
                .push(self.request.with_gem5(place, predictor.result(sequence, Some(observed))));
        }
        Ok(Some(Work { sequences: Some(self.batch.clone()), ..Work::default() }))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        for (place, result) in run.sequences.iter_mut().enumerate() {
            (result.counted_hits, result.counted_misses) = counters.sequence_counts(place).unzip();
        }
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        failed_checks(&run.sequences)
    }
}

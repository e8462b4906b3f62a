//! Sequences on a device, in one set.

use super::asked::{Asked, failed_checks};
use super::options::{Init, Options};
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::sequences::{self, Batch, Lines};
use crate::instrument::{AnyOracle, Needs};
use crate::pattern::{self, Item, Variant};
use crate::record::{Addresses, Config, Description, Diagnosis, Level, Run};
use crate::run::{self, Experiment, Finished, Plan, Request, RunOptions, checks};

/// A folder is written only for `--out`.
pub fn measure(request: &Request, options: &Options, asked: Asked) -> Result<Finished> {
    let stride = options.stride.map(|stride| stride.0);
    let is_computed = match (options.addresses, stride) {
        (Some(Addresses::Found), Some(_)) => {
            return Err(Error::input(
                "--stride places the lines, and --addresses found searches for them; leave one out",
            ));
        }
        (Some(Addresses::Mapped), _) => {
            return Err(Error::input("a sequence needs one set, not a map; use --addresses found"));
        }
        (Some(Addresses::Stride), None) => {
            return Err(Error::input("--addresses stride needs --stride SIZE"));
        }
        (kind, stride) => stride.is_some() || kind == Some(Addresses::Computed),
    };
    let run = RunOptions { device: options.device.clone(), ..RunOptions::default() };
    run::conduct(request, &options.level.of(&run), |device, config| {
        let ways = asked.ways.unwrap_or(config.geometry.ways);
        let lines = if is_computed { Lines::Computed { stride, ways } } else { Lines::Found };
        plan(options, asked, lines, device, config)
    })
}

fn plan(
    options: &Options,
    asked: Asked,
    lines: Lines,
    device: &Description,
    config: &mut Config,
) -> Result<Plan> {
    let (target, geometry) = (checks::gpu(device)?, config.geometry);
    let variant = Variant::find(options.variant.as_deref().unwrap_or(device.own_variant()), target)
        .map_err(|error| error.within("--variant"))?;
    let batch = Batch { all: asked.sequences.all.clone(), variant, lines };
    config.counters = checks::counters(options.counters, device)?;
    for (sequence, nth) in batch.all.iter().zip(1..) {
        let accesses = sequence.on(target, geometry.line, batch.variant, |_| 0);
        accesses.map_err(|error| error.within(format_args!("sequence {nth}")))?;
    }
    config.variants = vec![batch.variant.to_string()];
    config.policy = asked.policies.first().copied().unwrap_or_default();
    let mut needs = Needs::least(geometry, config.memory);
    if let Lines::Computed { stride, .. } = lines {
        config.addresses = vec![Addresses::Computed];
        config.strides.extend(stride);
        config.strides.iter().try_for_each(|&stride| checks::stride(stride, &geometry))?;
    }
    match batch.lines.computed(&geometry, batch.names())? {
        Some(set) => needs.span = set.offsets.last().unwrap_or(&0) + geometry.line,
        None => needs.found_lines = (pattern::reset_lines(geometry.ways) + batch.names()) as u32,
    }
    Ok(Plan {
        // The controls' loads are not released.
        variants: Vec::from_iter(Some(variant).filter(|variant| !variant.protects())),
        is_kept: false,
        warnings: asked.sequences.warnings.clone(),
        usual_time: None,
        ..Plan::new(OnDevice { asked, batch }, needs)
    })
}

struct OnDevice {
    asked: Asked,
    batch: Batch,
}

impl OnDevice {
    /// Names the reasons for which no hit can be seen.
    fn check_controls(&self, run: &mut Run, l2: Variant) -> Result<()> {
        let Some(controls) = &mut run.controls else { return Ok(()) };
        let (variant, all) = (self.batch.variant, &self.batch.all);
        let is_bare_load =
            |item: &Item| matches!(item, Item::Access(access) if access.operation.is_none());
        let only_loads = all.iter().flat_map(|sequence| &sequence.items).all(is_bare_load);
        if only_loads
            && !run.device.tests_l1()
            && controls.variants.iter().any(|control| control.served_by == Level::L1)
        {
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
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let oracle = oracle.gpu()?;
        let l2 = oracle.subject().variant;
        if self.batch.variant == run.device.level().variant(oracle.target()) {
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
        let predictor = self.asked.predictor(set.ways, Init::Full, run.seed)?;
        for (place, sequence) in self.batch.all.iter().enumerate() {
            let observed = self.batch.run(oracle, &set, sequence)?;
            run.sequences.push(
                self.asked.with_simulators(place, predictor.result(sequence, Some(observed))),
            );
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

//! Sequences, predicted or run on a device, from settings to results.

use super::frame::{self, Experiment, Keep, Plan};
use super::{Finished, Settings};
use crate::cache::{Policy, Processor};
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::counted::Work;
use crate::experiment::join::Joined;
use crate::experiment::{AnyOracle, Needs, Search, sequences};
use crate::kernel::Variant;
use crate::pattern::{self, Sequence};
use crate::record::{Config, Diagnosis, Level, Run, SequenceResult};
use crate::{device, limits};

const DEFAULT_WAYS: u32 = 16;

/// The state that a prediction starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Init {
    Empty,
    Full,
}

/// Predicts under `policy`, with no device.
pub fn predict(
    settings: &Settings,
    policy: Policy,
    all: &[Sequence],
) -> Result<Vec<SequenceResult>> {
    let ways = settings.number("ways")?.unwrap_or(DEFAULT_WAYS);
    if !(1..=limits::WAYS).contains(&ways) {
        return Err(Error::input(format!(
            "--ways {ways} is out of range; give 1 to the limit of {}",
            limits::WAYS
        )));
    }
    policy.check_ways(ways)?;
    let (full, seed) = (settings.word("init")? == Some(Init::Full), settings.seed()?);
    let predict = |sequence| {
        sequences::result(
            sequence,
            &sequences::predict(sequence, ways, policy, full, seed),
            Some(policy),
            None,
        )
    };
    Ok(all.iter().map(predict).collect())
}

/// The error for `# N hits` comments that the results contradict.
pub fn failed_checks(results: &[SequenceResult]) -> Option<Error> {
    let failed = results.iter().zip(1..).filter(|(result, _)| result.fails_check());
    let failed: Vec<String> = failed
        .map(|(result, nth)| {
            format!(
                "sequence {nth} has {} hits, not {}",
                result.hits,
                result.expected_hits.unwrap_or(0)
            )
        })
        .collect();
    (!failed.is_empty()).then(|| {
        Error::new(
            ErrorKind::Inconclusive,
            format!("a `# N hits` check failed: {}", failed.join("; ")),
        )
    })
}

/// Runs them in a verified set. `given` is how the command line named them. A folder is written only for `--out`.
pub fn measure(settings: &Settings, all: &[Sequence], given: &[String]) -> Result<Finished> {
    settings.word::<Init>("init")?;
    let policy = settings.get("policy")?.filter(|_| settings.text("ways").is_some());
    predict(settings, policy.unwrap_or_default(), &[])?;
    // Here `--ways` is for the prediction, and must not reshape the device's geometry.
    let ways = settings.text("ways").map(|ways| ["--ways", ways].map(str::to_owned));
    let operands = ways.into_iter().flatten().chain(given.iter().cloned()).collect();
    let names = all.iter().map(|sequence| sequence.names.len()).max().unwrap_or(0);
    frame::conduct(
        &settings.without("ways"),
        Sequences { settings, all, operands, names, variant: None },
    )
}

struct Sequences<'a> {
    settings: &'a Settings,
    all: &'a [Sequence],
    operands: Vec<String>,
    /// The most in one sequence.
    names: usize,
    /// The one that was asked for, unless that is `l2`, which the controls may replace.
    variant: Option<Variant>,
}

impl Sequences<'_> {
    /// Names the reasons for which no hit can be seen.
    fn check_controls(&self, run: &mut Run, variant: Variant, l2: Variant) -> Result<()> {
        let Some(controls) = &mut run.controls else { return Ok(()) };
        if controls.variants.iter().any(|control| control.served_by == Level::L1) {
            (controls.passed, controls.diagnosis) = (false, Some(Diagnosis::ServedByL1));
            controls.message = format!(
                "`{variant}` loads of a line just loaded are served by L1, so L2 never sees the reuse and counts no hit. Use `--variant l2`, which is `{l2}` here."
            );
        } else if self.all.iter().all(|sequence| sequence.names.len() == sequence.accesses.len()) {
            controls.diagnosis = Some(Diagnosis::NoReuse);
            controls.message += " But no line is loaded twice, so nothing can hit; try `A A?`.";
        }
        controls.check()
    }
}

impl Experiment for Sequences<'_> {
    const COMMAND: &'static str = "seq";

    fn plan(
        &mut self,
        settings: &Settings,
        processor: Processor,
        config: &mut Config,
    ) -> Result<Plan> {
        let Processor::Gpu(target) = processor else { return Err(device::no_single_loads()) };
        let asked = settings.parse("variant", |name| Variant::find(name, target))?;
        let variant = asked.unwrap_or(Variant::l2(target));
        self.variant = asked.filter(|&asked| asked != Variant::l2(target));
        config.variants = vec![variant.to_string()];
        let found_lines = (pattern::reset_lines(config.geometry.ways) + self.names) as u32;
        Ok(Plan {
            needs: Needs { found_lines, ..Needs::least(config.geometry, config.memory) },
            variants: vec![variant],
            keep: Keep::IfOutIsGiven,
            operands: std::mem::take(&mut self.operands),
        })
    }

    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let (settings, l2) = (self.settings, oracle.subject().variant);
        let variant = self.variant.unwrap_or(l2);
        self.check_controls(run, variant, l2)?;
        let search = &mut Search::new(oracle.gpu()?);
        let mut set = search.find_set(|_| 0)?;
        sequences::make_room(search, &mut set, self.names)?;
        run.sets.push(set.clone());
        let (policy, ways) =
            (settings.get::<Policy>("policy")?, settings.number("ways")?.unwrap_or(set.ways));
        policy.map(|policy| policy.check_ways(ways)).transpose()?;
        let full = settings.word("init")? != Some(Init::Empty);
        for sequence in self.all {
            let outcomes = sequences::run(search, &set, sequence, variant)?;
            let predicted =
                policy.map(|policy| sequences::predict(sequence, ways, policy, full, run.seed));
            run.sequences.push(sequences::result(
                sequence,
                &outcomes,
                policy,
                predicted.as_deref(),
            ));
        }
        let sequences =
            self.all.iter().map(|sequence| (sequence.accesses.clone(), variant)).collect();
        Ok(Some(Work { rings: Vec::new(), sequences }))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        for (place, result) in run.sequences.iter_mut().enumerate() {
            result.counted_hits = counters.sequence_hits(place);
        }
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        failed_checks(&run.sequences)
    }
}

//! Sequences, predicted or run on a device, from settings to results.

use std::path::Path;

use super::counters::{self, Stage};
use super::recorder::{self, Finished, Recorder};
use super::{Settings, plan};
use crate::cache::Policy;
use crate::device::{self, Device};
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::counted::Work;
use crate::experiment::{Needs, sequences};
use crate::kernel::Variant;
use crate::pattern::{self, Sequence};
use crate::record::{Diagnosis, Level, SequenceResult, words};
use crate::{interrupt, limits};

const DEFAULT_WAYS: u32 = 16;

words! {
    /// The state that a prediction starts from.
    Init {
        Empty = "empty",
        Full = "full",
    }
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
    let (full, seed) = (settings.get("init")? == Some(Init::Full), settings.seed()?);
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
    let seed = settings.seed()?;
    let device = plan::open_device(settings, seed)?;
    let mut description = device.describe().clone();
    let Some(target) = device::target_of(&description) else {
        return Err(Error::input("cpu cannot time single loads; use a GPU, or --device sim:mi100"));
    };
    let variant = settings
        .parse("variant", |name| Variant::find(name, Some(target)))?
        .unwrap_or(Variant::l2(Some(target)));
    // Here `--ways` is for the prediction, and must not reshape the device's geometry.
    let mut config = plan::without_axes(&settings.without("ways"), &mut description)?;
    config.variants = vec![variant.to_string()];
    settings.get::<Init>("init")?;
    predict(
        settings,
        if settings.text("ways").is_some() { config.policy } else { Policy::Lru },
        &[],
    )?;
    let names = all.iter().map(|sequence| sequence.names.len()).max().unwrap_or(0);
    let found_lines = (pattern::reset_lines(config.geometry.ways) + names) as u32;
    let needs =
        Needs { geometry: config.geometry, memory: config.memory, span: 0, found_lines, room: 0 };
    plan::check_buffer(&needs)?;

    interrupt::catch();
    let mut recorder = Recorder::new("seq", settings, description, config, seed);
    recorder.run.command.extend_from_slice(given);
    if let Some(out) = settings.text("out") {
        recorder.keep_in(Some(recorder::vacant_folder(Path::new(out))?))?;
    }
    let job = Job { settings, all, variant, needs, names };
    Ok(match job.time(device, &mut recorder).and_then(|()| job.count(&mut recorder)) {
        Ok(()) => recorder.finish_with(failed_checks(&recorder.run.sequences)),
        failed => recorder.finish(failed),
    })
}

struct Job<'a> {
    settings: &'a Settings,
    all: &'a [Sequence],
    variant: Variant,
    needs: Needs,
    names: usize,
}

impl Job<'_> {
    fn time(&self, device: Box<dyn Device>, recorder: &mut Recorder) -> Result<()> {
        let Self { settings, variant, .. } = *self;
        let mut rig = recorder.calibrated_rig(device, &self.needs, &[variant])?;
        if let Some(controls) = &mut recorder.run.controls {
            if controls.variants.iter().any(|control| control.served_by == Level::L1) {
                (controls.passed, controls.diagnosis) = (false, Some(Diagnosis::ServedByL1));
                controls.message = format!(
                    "`{variant}` loads of a line just loaded are served by L1, so L2 never sees the reuse and counts no hit. Use `--variant l2`, which is `{}` here.",
                    rig.l2
                );
            } else if self
                .all
                .iter()
                .all(|sequence| sequence.names.len() == sequence.accesses.len())
            {
                controls.diagnosis = Some(Diagnosis::NoReuse);
                controls.message += " But no line is loaded twice, so nothing can hit; try `A A?`.";
            }
            controls.check()?;
        }

        let mut set = rig.find_set(|_| 0)?;
        rig.grow_for_sequences(&mut set, self.names)?;
        recorder.run.sets.push(set.clone());
        let (policy, ways) =
            (settings.get::<Policy>("policy")?, settings.number("ways")?.unwrap_or(set.ways));
        policy.map(|policy| policy.check_ways(ways)).transpose()?;
        let full = settings.get("init")? != Some(Init::Empty);
        for sequence in self.all {
            let outcomes = rig.run_sequence(&set, sequence, variant)?;
            let predicted =
                policy.map(|policy| sequences::predict(sequence, ways, policy, full, rig.seed));
            recorder.run.sequences.push(sequences::result(
                sequence,
                &outcomes,
                policy,
                predicted.as_deref(),
            ));
        }
        recorder.save()
    }

    fn count(&self, recorder: &mut Recorder) -> Result<()> {
        let work = Work {
            rings: Vec::new(),
            sequences: self
                .all
                .iter()
                .map(|sequence| (sequence.accesses.clone(), self.variant))
                .collect(),
        };
        let device = recorder.run.device.clone();
        if let Ok(joined) = counters::record(
            &mut Stage::new(&device, recorder.run.seed, self.needs, work)?,
            recorder,
        )? {
            for (place, result) in recorder.run.sequences.iter_mut().enumerate() {
                result.counted_hits = joined.sequence_hits(place);
            }
        }
        Ok(())
    }
}

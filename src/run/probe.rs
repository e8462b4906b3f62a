//! A probe, from settings to report.

use std::path::Path;

use super::recorder::{self, Finished, Recorder};
use super::{Settings, plan};
use crate::error::{Error, ErrorKind, Result};
use crate::experiment::Needs;
use crate::experiment::probe::{self, Question};
use crate::profiler::Choice;
use crate::record::{Probe, Status};
use crate::{interrupt, units};

/// Sets are counted across pages, and 512 of them tell one in two from one in four.
const ROOM: u64 = units::GIB;

pub fn run(settings: &Settings) -> Result<Finished> {
    let questions =
        settings.parse("only", |list| units::items(list)?.into_iter().map(str::parse).collect())?;
    let questions: Vec<Question> = questions.unwrap_or(Question::ALL.into());
    let seed = settings.seed()?;
    let device = plan::open_device(settings, seed)?;
    let mut description = device.describe().clone();
    let mut config = plan::without_axes(settings, &mut description)?;
    config.counters = Choice::Off.to_string();
    // The policy needs six times the ways in one set.
    let needs = Needs {
        geometry: config.geometry,
        memory: config.memory,
        span: 0,
        found_lines: 6 * config.geometry.ways,
        room: ROOM,
    };
    plan::check_buffer(&needs)?;

    interrupt::catch();
    let mut recorder = Recorder::new("probe", settings, description, config, seed);
    recorder.keep_in(
        settings.text("out").map(|out| recorder::vacant_folder(Path::new(out))).transpose()?,
    )?;
    let outcome = recorder
        .calibrated_rig(device, &needs, &[])
        .and_then(|mut rig| probe::run(&mut rig, &questions));
    Ok(match outcome {
        Ok((probe, sets)) => {
            let failure = concluded_nothing(&probe, &questions);
            (recorder.run.probe, recorder.run.sets) = (Some(probe), sets);
            recorder.finish_with(failure)
        }
        Err(error) => recorder.finish(Err(error)),
    })
}

fn concluded_nothing(probe: &Probe, questions: &[Question]) -> Option<Error> {
    let answer = |question: &Question| match question {
        Question::Ways => (probe.ways.status, &probe.ways.reason),
        Question::Line => (probe.line.status, &probe.line.reason),
        Question::Sets => (probe.sets.status, &probe.sets.reason),
        Question::Policy => (probe.policy.status, &probe.policy.reason),
        Question::Mapping => (probe.mapping.status, &probe.mapping.reason),
    };
    let first = questions
        .first()
        .filter(|_| questions.iter().all(|question| answer(question).0 != Status::Measured))?;
    Some(Error::new(
        ErrorKind::Inconclusive,
        format!("the probe concluded nothing; {first}: {}", answer(first).1),
    ))
}

//! `sweep`: the latency of rings over stride × lines × variant, held against the model and the counters.

pub mod conclusion;
mod measure;
mod options;
pub mod plan;
mod section;

use clap::Args;

use crate::error::Result;
use crate::instrument::Progress;
use crate::run::resume::{self, Stored};
use crate::run::{Finished, Question, Reply, Request};
pub use measure::Sweep;
use measure::WORDS;
pub use options::Options;

pub const QUESTION: Question = Question {
    name: "sweep",
    flags: Options::augment_args,
    ask,
    sheet: None,
    section: section::of,
    files: &[],
};

fn ask(request: &Request) -> Result<Reply> {
    let (file, mut request) = (request.options::<Options>()?.config, request.clone());
    Options::gather(&mut request.sources, file.as_deref(), "")?;
    Reply::of_run(run(request)?)
}

/// Starts or resumes the sweep that the sources of `request` ask for.
pub fn run(mut request: Request) -> Result<Finished> {
    let options: Options = request.sources.parse()?;
    let stored = match options.resume {
        true => resume::stored::<Options>(&mut request, options.run.device.out.as_deref(), &WORDS)?,
        false => None,
    };
    let Some(Stored { folder, run }) = stored else {
        return Ok(measure(Sweep::new(&request, &options, true)?, &request.progress));
    };
    let (options, run): (Options, _) = (request.sources.parse()?, conclusion::concluded(run));
    resume::check_options(&options.level.of(&options.run), &run, |device, config| {
        plan::add_axes(&options, &request.sources, device, config).map(drop)
    })?;
    let stored = Stored { folder, run };
    Ok(match stored.run.complete {
        true => stored.finished(request.questions),
        false => measure(Sweep::resume(&request, &options, stored)?, &request.progress),
    })
}

fn measure(mut sweep: Sweep, progress: &Progress) -> Finished {
    progress.begin("controls and search", 0);
    let mut points = || {
        sweep.start()?;
        progress.begin("", sweep.points_left());
        while let Some(spec) = sweep.next_point() {
            progress.say(spec.id());
            if let Some(ring) = sweep.ring(&spec)? {
                sweep.measure(&spec, &ring, &[], None)?;
            }
            progress.advance(1);
        }
        Ok(())
    };
    let outcome = points();
    progress.say("counters and report".to_owned());
    sweep.finish(outcome)
}

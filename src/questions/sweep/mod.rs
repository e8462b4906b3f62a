//! `sweep`: the latency of rings over stride × lines × variant, held against the model and the counters.

pub mod conclusion;
mod measure;
mod options;
pub mod plan;
mod resume;
mod section;

use std::path::Path;

use clap::Args;

use crate::error::{Error, Result};
use crate::instrument::Progress;
use crate::run::{Finished, PAGE_FILE, Question, Recorder, Reply, Request};
use crate::store::{self, Folder};
pub use measure::Sweep;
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
    let options = Options::of(&mut request.sources, file.as_deref(), "")?;
    let out = options.run.device.out.as_deref().map(Path::new);
    let path = match out {
        None if options.resume => {
            return Err(Error::input("--resume needs the run to finish; add --out DIR"));
        }
        Some(path) if options.resume && store::holds_run(path) => path,
        _ => {
            return Reply::of_run(measure(
                Sweep::new(&request, &options, true)?,
                &request.progress,
            ));
        }
    };
    let (folder, run) = (Folder::lock(path)?, conclusion::concluded(store::load(path)?));
    resume::check_is_sweep(&run)?;
    request.sources = request.sources.with_command::<Options>(&run.command);
    let options = request.sources.parse()?;
    resume::check_options(&options, &request.sources, &run)?;
    Reply::of_run(match run.complete {
        true => Recorder::new(request.questions, run).finished(Some(path.join(PAGE_FILE)), None),
        false => measure(Sweep::resume(&request, options, folder, run)?, &request.progress),
    })
}

fn measure(mut sweep: Sweep, progress: &Progress) -> Finished {
    progress.begin("controls and search", 0);
    let mut points = || {
        sweep.start()?;
        progress.begin("", sweep.points_left());
        while let Some(spec) = sweep.next_point() {
            progress.0.set_message(spec.id());
            if let Some(ring) = sweep.ring(&spec)? {
                sweep.measure(&spec, &ring, &[], None)?;
            }
            progress.advance(1);
        }
        Ok(())
    };
    let outcome = points();
    progress.0.set_message("counters and report");
    sweep.finish(outcome)
}

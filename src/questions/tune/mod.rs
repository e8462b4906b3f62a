//! `tune`: which pad and which cache bits make a kernel's accesses fastest, and why.

mod advice;
mod cause;
mod choices;
mod counts;
mod culprit;
pub mod kernels;
mod options;
mod section;

use clap::Args;
use serde_json::json;

use crate::error::{Error, Result};
use crate::instrument::AnyOracle;
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::record::{Answer, Run, Tune};
use crate::run::{self, Experiment, Question, Reply, Request};
use choices::Choices;
use options::Options;

pub const QUESTION: Question = Question {
    name: "tune",
    flags: Options::augment_args,
    ask,
    sheet: None,
    section: section::of,
    files: &[section::FILE],
};

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    // A bad file is bad input on any machine, with a device or without.
    let file = kernels::open_with(&options.kernel, &options.set)?;
    if options.show {
        return Reply::new(&json!({ "kernel": file.name, "text": file.text }), file.text.clone());
    }
    let (vary, _) = choices::varied(&file, options.vary.as_deref())?;
    let finished =
        run::conduct(request, &options.run, |device, config| options.plan(&file, device, config))?;
    let absent = |cause: &str, _: &Run| {
        let open = Answer::<()>::inconclusive(cause);
        json!({
            "kernel": file.name, "vary": vary, "points": [],
            "slow": open, "cause": open, "access": open, "advice": null,
        })
    };
    Reply::of_answers(finished, |run| &run.tune, absent)
}

/// Works out every pad of `file`, with no device.
#[cfg(fuzzing)]
pub fn check_pads(file: &crate::pattern::KernelFile) -> Result<()> {
    let ((vary, value), memory) = (choices::varied(file, None)?, crate::limits::BUFFER);
    let choices = Choices::new(file, (&vary, value), 48, crate::cache::Target::nvidia(), memory)?;
    for workload in choices.all().into_iter().map(|choice| choices.workload(choice)) {
        assert!(
            crate::pattern::Program::Generated { workload, laps: 1 }.fits(choices.layout.bytes)
        );
    }
    Ok(())
}

struct Tuning {
    choices: Choices,
    /// With nothing measured yet.
    record: Tune,
}

impl Experiment for Tuning {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let (oracle, choices, mut record) = (oracle.gpu()?, &self.choices, self.record.clone());
        oracle.begin("racing pads", 0);
        let cure = advice::advise(oracle, choices, &mut record)?;
        // A run that is cut short from here on keeps its advice.
        let record = run.tune.insert(record);
        if let Some((cure, gain)) = cure {
            oracle.begin("finding the culprit", 0);
            record.access = culprit::find(oracle, choices, cure)?;
            oracle.begin("finding the cause", 0);
            record.cause = cause::find(oracle, choices, cure, gain)?;
        }
        let cure = cure.map(|cure| cure.0);
        Ok(run.config.is_counted().then(|| counts::work(oracle, choices, cure)))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        run.tune.iter_mut().for_each(|record| counts::join(counters, record));
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let slow = Some(&run.tune.as_ref()?.slow).filter(|slow| slow.known().is_none())?;
        Some(Error::inconclusive(format!("there is no advice: {}", slow.reason)))
    }
}

//! `pad`: whether a row pitch is slow, why, and which pad cures it.

mod advice;
mod cause;
mod counts;
mod matrix;
mod options;
mod rule;
mod section;
mod shapes;

use clap::Args;
use serde_json::json;

use crate::error::{Error, Result};
use crate::instrument::AnyOracle;
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::record::{Answer, Run, Status};
use crate::run::{self, Experiment, Question, Reply, Request};
use matrix::Matrix;
use options::Options;

pub const QUESTION: Question = Question {
    name: "pad",
    flags: Options::augment_args,
    ask,
    sheet: Some(|device, config| Options::default().plan(device, config)),
    section: section::of,
    files: &[section::FILE],
};

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    // Flags that contradict each other are bad input on any machine, with a device or without.
    options.pitches()?;
    let finished =
        run::conduct(request, &options.run, |device, config| options.plan(device, config))?;
    let absent = |cause: &str, _: &Run| {
        let open = Answer::<()>::inconclusive(cause);
        json!({ "slow": open, "cause": open, "advice": null, "cases": [], "rule": null })
    };
    Reply::of_answers(finished, |run| &run.pad, absent)
}

struct Padding {
    /// Each pitch with each of its shapes; for the rule, the shapes alone. Never empty.
    cases: Vec<(Option<u64>, Matrix)>,
}

impl Experiment for Padding {
    fn measure(&mut self, oracle: &mut AnyOracle, run: &mut Run) -> Result<Option<Work>> {
        let (oracle, (_, last)) = (oracle.gpu()?, self.cases[self.cases.len() - 1]);
        let mut record = last.record();
        oracle.begin("racing pitches", self.cases.len());
        for (pitch, matrix) in &self.cases {
            let Some(pitch) = *pitch else {
                rule::run(
                    oracle,
                    &Vec::from_iter(self.cases.iter().map(|case| case.1)),
                    &mut record,
                )?;
                break;
            };
            advice::add(&mut record, advice::advise(oracle, matrix, pitch)?);
            // A list that is cut short keeps the cases that it has.
            run.pad = Some(record.clone());
            oracle.progress.advance(1);
        }
        let record = run.pad.insert(record);
        let counted = record.pitch.filter(|_| run.config.is_counted());
        Ok(counted.map(|pitch| counts::work(oracle, &last, pitch, record)))
    }

    fn join(&self, counters: &Joined, run: &mut Run) {
        run.pad.iter_mut().for_each(|record| counts::join(counters, record));
    }

    fn failure(&self, run: &Run) -> Option<Error> {
        let pad = run.pad.as_ref()?;
        let rule = pad
            .rules
            .iter()
            .find(|rule| rule.access == pad.access && rule.rule.status != Status::Measured);
        let no_advice =
            pad.slow.as_ref().filter(|slow| slow.known().is_none()).map(|slow| &slow.reason);
        let reason = no_advice.or(rule.map(|rule| &rule.rule.reason))?;
        Some(Error::inconclusive(format!("there is no advice: {reason}")))
    }
}

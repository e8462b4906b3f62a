//! A data sheet: the part of every question that has one, on one allocation and one set of controls.
//! Each part is saved as it ends, so that a sheet that was cut short can be finished.

use std::time::Instant;

use super::options::RunOptions;
use super::plan::Plan;
use super::question::{self, Request};
use super::reply::Finished;
use super::resume::{self, Stored};
use super::session::Session;
use super::{checks, logs};
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};
use crate::instrument::Needs;
use crate::instrument::counted::Work;
use crate::interrupt;
use crate::profiler::Choice;
use crate::record::{Config, Description, Part, PartState, Run};

/// Of the command that makes one.
pub const WORDS: [&str; 2] = ["probe", "--all"];

/// Hears of the run each time that it has been saved.
pub type Watcher<'a> = &'a mut dyn FnMut(&Run) -> Result<()>;

/// Makes a sheet, or finishes the `stored` one.
pub fn run(
    request: &Request,
    options: &RunOptions,
    counters: Option<Choice>,
    stored: Option<Stored>,
    watcher: Watcher,
) -> Result<Finished> {
    let mut session = match stored {
        Some(stored) => {
            resume::check_options(options, &stored.run, |device, config| {
                plans(request, counters, device, config);
                Ok(())
            })?;
            if stored.run.complete {
                return Ok(stored.finished(request.questions));
            }
            Session::resume(request, options, stored)?
        }
        None => Session::open(request, options)?,
    };
    let run = &mut session.recorder.run;
    let (names, plans): (Vec<_>, Vec<_>) =
        plans(request, counters, &run.device, &mut run.config).into_iter().unzip();
    let part = |name: &str| {
        let stored = run.parts.iter().find(|part| part.name == name).cloned();
        stored.unwrap_or(Part { name: name.to_owned(), ..Part::default() })
    };
    run.parts = names.into_iter().map(part).collect();
    let least = Needs::least(run.config.geometry, run.config.memory);
    let needs = plans.iter().flatten().fold(least, |needs, plan| needs.with(&plan.needs));
    checks::buffer(&needs)?;
    // A part that needs more memory than is free must not keep the others from running.
    let needs = Needs { span: 0, room: needs.room.max(needs.span), ..needs };
    if run.resumed.is_empty() {
        session.keep(options, true)?;
    }
    let warnings = plans.iter().flatten().flat_map(|plan| &plan.warnings);
    warnings.for_each(|warning| session.recorder.warn(warning.clone()));

    interrupt::catch();
    let errors = vec![None; plans.len()];
    let mut sheet = Sheet { request, session, plans, errors, to_count: Vec::new(), watcher };
    let outcome = sheet
        .session
        .start(&needs, &[])
        .and_then(|()| sheet.measure())
        .and_then(|()| sheet.count());
    Ok(sheet.finish(outcome))
}

/// Each part's name, with its plan or why it cannot run.
fn plans(
    request: &Request,
    counters: Option<Choice>,
    device: &Description,
    config: &mut Config,
) -> Vec<(&'static str, Result<Plan>)> {
    let plans =
        request.questions.iter().filter_map(|own| Some((own.name, own.sheet?(device, config))));
    let plans = Vec::from_iter(plans);
    // Each part has its own.
    config.variants.clear();
    config.counters = counters.unwrap_or(Choice::Auto).to_string();
    plans
}

/// The places of the parts that are left, in the order in which to try them. One that may have
/// brought the device or the process down goes last. After a fault all that follow fail, so of those
/// the first is to blame.
fn turns(parts: &[Part]) -> Vec<usize> {
    let with = |states: &'static [PartState]| {
        (0..parts.len()).filter(move |&nth| states.contains(&parts[nth].state))
    };
    let mut suspects = Vec::from_iter(with(&[PartState::Failed, PartState::Running]).rev());
    // Or two that abort would take turns at keeping each other from running.
    suspects.sort_by_key(|&nth| parts[nth].allocation);
    with(&[PartState::Waiting, PartState::Stopped]).chain(suspects).collect()
}

/// That of a part whose try ended with `error`, or without one.
fn state_after(error: Option<&Error>) -> PartState {
    match error.map(Error::kind) {
        None | Some(ErrorKind::Input | ErrorKind::Inconclusive) => PartState::Done,
        Some(kind) if kind.is_stop() => PartState::Stopped,
        Some(_) => PartState::Failed,
    }
}

struct Sheet<'a> {
    request: &'a Request,
    session: Session,
    /// These two go with the run's parts.
    plans: Vec<Result<Plan>>,
    errors: Vec<Option<Error>>,
    /// What parts want a profiler to count, each with its place.
    to_count: Vec<(usize, Work)>,
    watcher: Watcher<'a>,
}

impl Sheet<'_> {
    fn run(&mut self) -> &mut Run {
        &mut self.session.recorder.run
    }

    /// Each part may take half of the time that is left, so that none starves those after it. One for
    /// which that was too little gets what remains at the end, if that is more.
    fn measure(&mut self) -> Result<()> {
        let (turns, deadline) = (turns(&self.run().parts), self.session.deadline());
        for &nth in &turns {
            self.try_part(nth, deadline.share(if turns.last() == Some(&nth) { 1 } else { 2 }))?;
        }
        for nth in turns {
            let Part { state, seconds, .. } = self.run().parts[nth];
            let has_more = deadline.time_left().is_some_and(|left| left.as_secs_f64() > seconds);
            let has_had_its_usual_time = (self.plans[nth].iter())
                .filter_map(|plan| self.session.usual_limit(plan.usual_time).time_left())
                .any(|usual| seconds > usual.as_secs_f64() / 2.0);
            if state == PartState::Stopped && has_more && !has_had_its_usual_time {
                self.try_part(nth, deadline)?;
            }
        }
        Ok(())
    }

    /// Only a signal and a failure to save are errors.
    fn try_part(&mut self, nth: usize, deadline: Deadline) -> Result<()> {
        let part = self.begin_part(nth)?;
        let (before, start) = (self.run().clone(), Instant::now());
        let measured = deadline.during(|| self.measure_part(nth));
        // A map whose labels could not be written is not done.
        let error = measured.and(self.session.recorder.write_labels()).err();
        self.session.log(&part.name);
        let state = state_after(error.as_ref());
        if state != PartState::Done
            && self.measured(&self.session.recorder.run) < self.measured(&before)
        {
            // An earlier try got further.
            *self.run() = before;
        }
        let seconds = (start.elapsed().as_secs_f64() * 1e3).round() / 1e3;
        let costs = self.session.take_costs();
        self.run().parts[nth] =
            Part { state, seconds, error: error.as_ref().map(Into::into), costs, ..part };
        logs::prune(&mut self.session.recorder.run, self.request.questions);
        self.errors[nth] = error.clone();
        self.session.recorder.save()?;
        error.filter(|error| error.kind() == ErrorKind::Interrupted).map_or(Ok(()), Err)
    }

    /// Saves the part as running, so that a resumed run knows which one brought the process down.
    fn begin_part(&mut self, nth: usize) -> Result<Part> {
        let (count, allocation) = (self.plans.len(), self.run().resumed.len());
        let name = self.run().parts[nth].name.clone();
        self.request.progress.part(nth, count, &name);
        let part = Part { name, state: PartState::Running, allocation, ..Part::default() };
        self.run().parts[nth] = part.clone();
        self.session.recorder.checkpoint()?;
        (self.watcher)(&self.session.recorder.run)?;
        Ok(part)
    }

    fn measure_part(&mut self, nth: usize) -> Result<()> {
        let Plan { experiment, needs, usual_time, .. } =
            self.plans[nth].as_mut().map_err(|error| error.clone())?;
        let work = self.session.usual_limit(*usual_time).during(|| {
            self.session.on_device(|oracle, run| {
                oracle.rig().narrow(needs)?;
                experiment.measure(oracle, run)
            })
        })?;
        self.to_count.extend(work.map(|work| (nth, work)));
        Ok(())
    }

    /// A profiled process needs the device to itself, so it comes last. Until it has ended, its part is not done.
    fn count(&mut self) -> Result<()> {
        for (nth, work) in std::mem::take(&mut self.to_count) {
            let Ok(Plan { experiment, needs, .. }) = &self.plans[nth] else { continue };
            let state = std::mem::replace(
                &mut self.session.recorder.run.parts[nth].state,
                PartState::Stopped,
            );
            if let (_, Ok(joined)) = self.session.count(*needs, work)? {
                experiment.join(&joined, &mut self.session.recorder.run);
            }
            self.run().parts[nth].state = state;
        }
        Ok(())
    }

    /// How many answers of `run` are measured.
    fn measured(&self, run: &Run) -> usize {
        question::report(self.request.questions, run)
            .answers()
            .filter(|fact| fact.is_measured())
            .count()
    }

    /// The first reason why a part lacks answers. One that is not done goes before one that is.
    fn failure(&self) -> Option<Error> {
        let run = &self.session.recorder.run;
        let mut places = Vec::from_iter(0..run.parts.len());
        places.sort_by_key(|&nth| run.parts[nth].state == PartState::Done);
        places.into_iter().find_map(|nth| {
            let of_earlier_try =
                run.parts[nth].error.as_ref().map(|own| Error::inconclusive(&own.message));
            let of_answers = || self.plans[nth].as_ref().ok()?.experiment.failure(run);
            let error = self.errors[nth].clone().or(of_earlier_try).or_else(of_answers)?;
            Some(error.within(&run.parts[nth].name))
        })
    }

    fn finish(mut self, outcome: Result<()>) -> Finished {
        self.session.release();
        let is_whole = self.run().parts.iter().all(|part| part.state == PartState::Done);
        let has_begun = self.run().parts.iter().any(|part| part.state != PartState::Waiting);
        let (failure, recorder) = (outcome.err().or(self.failure()), &mut self.session.recorder);
        match (failure, recorder.path()) {
            (failure, _) if is_whole => recorder.finish_with(failure),
            (Some(error), Some(folder)) if has_begun || error.kind().is_stop() => {
                let error = resume::advised(error, "The finished parts are", &WORDS, folder);
                recorder.finish(Err(error))
            }
            (failure, _) => recorder.finish(failure.map_or(Ok(()), Err)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use PartState::*;

    #[test]
    fn the_part_that_brought_the_run_down_is_tried_last() {
        let order = |parts: &[(PartState, usize)]| {
            let part = |&(state, allocation)| Part { state, allocation, ..Part::default() };
            turns(&Vec::from_iter(parts.iter().map(part)))
        };
        assert_eq!(order(&[(Done, 0), (Running, 0), (Waiting, 0), (Stopped, 0)]), [2, 3, 1]);
        assert_eq!(order(&[(Failed, 0), (Failed, 0), (Failed, 0)]), [2, 1, 0]);
        assert_eq!(order(&[(Running, 0), (Running, 1), (Waiting, 0)]), [2, 0, 1]);
    }
}

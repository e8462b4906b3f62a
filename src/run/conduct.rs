//! An experiment from its options to its report.

use super::checks;
use super::options::RunOptions;
use super::plan::Plan;
use super::question::Request;
use super::reply::Finished;
use super::session::Session;
use crate::error::Result;
use crate::interrupt;
use crate::record::{Config, Description};

/// Nothing is allocated or written before `plan` has passed.
pub fn conduct(
    request: &Request,
    options: &RunOptions,
    plan: impl FnOnce(&Description, &mut Config) -> Result<Plan>,
) -> Result<Finished> {
    let mut session = Session::open(request, options)?;
    let run = &mut session.recorder.run;
    let Plan { mut experiment, needs, variants, is_kept, warnings, usual_time } =
        plan(&run.device, &mut run.config)?;
    checks::buffer(&needs)?;
    warnings.into_iter().for_each(|warning| session.recorder.warn(warning));
    session.keep(options, is_kept)?;
    interrupt::catch();

    let mut all = || {
        session.start(&needs, &variants)?;
        let limit = session.usual_limit(usual_time);
        if let Some(work) =
            limit.during(|| session.on_device(|oracle, run| experiment.measure(oracle, run)))?
            && let Ok(joined) = session.count(needs, work)?.1
        {
            experiment.join(&joined, &mut session.recorder.run);
        }
        Ok(())
    };
    let outcome = all();
    session.release();
    Ok(match outcome {
        Ok(()) => session.recorder.finish_with(experiment.failure(&session.recorder.run)),
        failed => session.recorder.finish(failed),
    })
}

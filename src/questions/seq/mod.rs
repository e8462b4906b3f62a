//! `seq`: a sequence of accesses in one set, predicted, run on a device, or both.

mod asked;
mod gem5;
mod on_device;
mod options;
pub mod scoring;
pub mod section;

use clap::Args;
use serde_json::json;

use crate::error::{Error, Result};
use crate::report;
use crate::run::{Question, Reply, Request};
use asked::Asked;
pub use asked::read;
use options::Options;

pub const QUESTION: Question = Question {
    name: "seq",
    flags: Options::augment_args,
    ask,
    sheet: None,
    section: section::of,
    files: &[section::FILE],
};

fn ask(request: &Request) -> Result<Reply> {
    let options: Options = request.options()?;
    let asked = Asked::new(&options)?;
    if options.policy.is_some() && options.device.device.is_none() {
        return predict(request, &asked, options.device.seed());
    }
    request.progress.begin("finding a set and running the sequences", 0);
    let finished = on_device::measure(request, &options, asked)?;
    let mut fields = json!({ "checked": section::checked(&finished.run.sequences) });
    // A run's record has them, unless there are none.
    if finished.run.sequences.is_empty() {
        fields["sequences"] = json!([]);
    }
    Reply::of_run(finished)?.with_fields(&fields)
}

fn predict(request: &Request, asked: &Asked, seed: u64) -> Result<Reply> {
    let for_devices =
        ["variant", "addresses", "stride", "memory", "die", "cu", "counters", "level", "out"];
    if let Some(flag) = for_devices.into_iter().find(|flag| request.sources.has(flag)) {
        return Err(Error::input(format!(
            "--{flag} has no effect on a prediction; add --device, or leave it out"
        )));
    }
    let warnings = &asked.sequences.warnings;
    warnings.iter().for_each(crate::warn);
    let results = asked.predict(seed)?;
    let fields = json!({ "checked": section::checked(&results), "warnings": warnings });
    let reply = Reply::new(&fields, report::blocks_text(&section::blocks(&results, None)))?;
    let failure = asked::failed_checks(&results);
    Ok(reply.with_long_list("sequences", results.into_iter()).failing(failure))
}

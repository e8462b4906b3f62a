//! Whether a stored sweep may be resumed: its points must not mix with those of another device or config.

use super::options::Options;
use super::plan;
use crate::error::{Error, Result};
use crate::record::{Description, Run};
use crate::run::Sources;

fn other_run(difference: std::fmt::Arguments) -> Error {
    Error::input(format!(
        "cannot resume: {difference}; leave the flags out to go on as it began, or choose another --out"
    ))
}

pub fn check_is_sweep(run: &Run) -> Result<()> {
    if run.command.get(1).is_none_or(|command| command != "sweep") {
        return Err(Error::input(
            "cannot resume: the folder holds a run that is not a sweep; choose another --out",
        ));
    }
    Ok(())
}

/// Refuses options that ask for something else than `run` did. This opens no device.
pub fn check_options(options: &Options, sources: &Sources, run: &Run) -> Result<()> {
    let device = options.run.device.name().trim();
    let is_gpu = run.device.backend.is_gpu();
    if device != run.device.id
        && !(is_gpu && (device == "auto" || run.device.id == format!("{device}:0")))
    {
        return Err(other_run(format_args!(
            "the run began on the device {}, not {device}",
            run.device.id
        )));
    }
    if options.run.device.seed != Some(run.seed) {
        return Err(other_run(format_args!("the run began with the seed {}", run.seed)));
    }
    let mut description = run.device.clone();
    let mut asked = options.run.config(&mut description)?;
    plan::add_axes(options, sources, &description, &mut asked)?;
    let (asked, began) = (serde_json::json!(asked), serde_json::json!(run.config));
    match began.as_object().into_iter().flatten().find(|&(key, value)| asked[key] != *value) {
        Some((key, value)) => Err(other_run(format_args!(
            "the run began with another config, whose {key} was {value}, not {}",
            asked[key]
        ))),
        None => Ok(()),
    }
}

/// Another card of the same model will do, as a scheduler may move a job.
pub fn check_device(now: &Description, began: &Description) -> Result<()> {
    let model = |device: &Description| {
        (device.name.clone(), device.target.clone(), device.l2.geometry(), device.digest.clone())
    };
    if model(now) != model(began) {
        return Err(other_run(format_args!(
            "{} is no longer the device on which the run began, {}",
            now.id, began.name
        )));
    }
    Ok(())
}

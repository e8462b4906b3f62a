//! Going on with a stored run. What it has measured must not mix with another device's or config's.

use std::path::Path;

use clap::Args;

use super::options::RunOptions;
use super::question::{Question, Request};
use super::recorder::Recorder;
use super::reply::Finished;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Config, Description, Run};
use crate::report::wording;
use crate::store::{self, Folder, PAGE_FILE};

const KEPT: &str = " kept. To go on: ";

/// A run, with its folder taken.
pub struct Stored {
    pub folder: Folder,
    pub run: Run,
}

impl Stored {
    /// For one that is complete already.
    pub fn finished(self, questions: &'static [Question]) -> Finished {
        Recorder::new(questions, self.run).finished(Some(self.folder.path().join(PAGE_FILE)), None)
    }
}

fn other_run(difference: std::fmt::Arguments) -> Error {
    Error::input(format!(
        "cannot resume: {difference}; leave the flags out to go on as it began, or choose another --out"
    ))
}

/// The run that `--resume` finishes, if `out` holds one. It must be of the command `words`. The flags
/// that it began with, which are `T`'s, are added to `request`.
pub fn stored<T: Args>(
    request: &mut Request,
    out: Option<&str>,
    words: &[&str],
) -> Result<Option<Stored>> {
    let path = out.map(Path::new);
    let path =
        path.ok_or_else(|| Error::input("--resume needs the run to finish; add --out DIR"))?;
    if !store::holds_run(path) {
        return Ok(None);
    }
    let (folder, run) = (Folder::lock(path)?, store::load(path)?);
    let has = |word: &&str| run.command.iter().any(|own| own == word);
    if run.command.get(1).is_none_or(|name| name != request.name) || !words.iter().all(has) {
        return Err(Error::input(format!(
            "cannot resume: the folder holds a run that is not a {}; choose another --out",
            words.join(" ")
        )));
    }
    request.sources = request.sources.clone().with_command::<T>(&run.command);
    Ok(Some(Stored { folder, run }))
}

/// Refuses options that ask for something else than `run` did. `plan` adds the question's own to the
/// config. This opens no device.
pub fn check_options(
    options: &RunOptions,
    run: &Run,
    plan: impl FnOnce(&Description, &mut Config) -> Result<()>,
) -> Result<()> {
    let device = options.device.name().trim();
    let is_gpu = run.device.backend.is_gpu();
    if device != run.device.id
        && !(is_gpu && (device == "auto" || run.device.id == format!("{device}:0")))
    {
        return Err(other_run(format_args!(
            "the run began on the device {}, not {device}",
            run.device.id
        )));
    }
    if options.device.seed != Some(run.seed) {
        return Err(other_run(format_args!("the run began with the seed {}", run.seed)));
    }
    let mut description = run.device.clone();
    let mut asked = options.config(&mut description)?;
    plan(&description, &mut asked)?;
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

/// Adds a line to `error`, which says that `what` is kept in `folder`, and how the command `words`
/// goes on with it.
pub fn advised(error: Error, what: &str, words: &[&str], folder: &Path) -> Error {
    if error.kind() == ErrorKind::Inconclusive {
        return error;
    }
    let folder = folder.to_string_lossy();
    let command = [&["setclash"], words, &["--resume", "--out", &folder]].concat();
    Error::new(error.kind(), format!("{error}\n{what}{KEPT}{}", wording::shell_command(command)))
}

/// The `message` of a live or a stored error, without the line that [`advised`] has added.
pub fn without_advice(message: &str) -> &str {
    let parts = message.rsplit_once(KEPT).and_then(|(start, _)| start.rsplit_once('\n'));
    parts.map_or(message, |(cause, _)| cause)
}

//! Options as they were typed, each with its origin. A flag beats the environment, which beats the file.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::path::{Path, PathBuf};

use clap::error::ContextKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command};

use crate::error::{Error, Result};
use crate::text;
use crate::units::{Typed, variable};

/// These say where a run goes or where its options are, so a command that repeats it has none of them.
/// Nor does the environment: `SETCLASH_OUT` is the folder of all runs, which is not what `--out` names.
const PLACES: [&str; 3] = ["out", "resume", "config"];

/// By key, which is a field's name.
#[derive(Clone, Debug, Default)]
pub struct Sources(BTreeMap<String, Source>);

#[derive(Clone, Debug)]
struct Source {
    text: String,
    origin: String,
    form: Form,
}

/// How an option stands on a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    FlagAndValue,
    FlagAlone,
    ValueAlone,
}

fn flag(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}

fn command_of<T: Args>() -> Command {
    T::augment_args(Command::new("setclash").no_binary_name(true))
}

fn flag_at_fault(misuse: &clap::Error) -> Option<String> {
    Some(misuse.get(ContextKind::InvalidArg)?.to_string().split(' ').next()?.to_owned())
}

/// The error of a value that its parser refused, led by the flag.
pub fn invalid_value(misuse: &clap::Error) -> Option<Error> {
    let cause = misuse.source()?.downcast_ref::<Error>()?;
    Some(cause.clone().within(flag_at_fault(misuse)?))
}

impl Sources {
    /// Those of `command`'s flags that were given. What is set stays, through the next three too.
    pub fn of_flags(command: &Command, given: &ArgMatches) -> Self {
        let mut sources = Self::default();
        for arg in command.get_arguments() {
            let key = arg.get_id().as_str();
            if given.value_source(key) == Some(ValueSource::CommandLine) {
                let words =
                    given.get_raw(key).into_iter().flatten().map(|word| word.to_string_lossy());
                sources.offer(arg, Some(Vec::from_iter(words).join(" ")), flag(key));
            }
        }
        sources
    }

    /// The same, of `T`'s flags.
    pub fn of<T: Args>(given: &ArgMatches) -> Self {
        Self::of_flags(&command_of::<T>(), given)
    }

    pub fn with_environment<T: Args>(mut self) -> Self {
        for arg in command_of::<T>().get_arguments() {
            let key = arg.get_id().as_str();
            let name = format!("SETCLASH_{}", key.to_ascii_uppercase());
            self.offer(arg, variable(&name).filter(|_| !PLACES.contains(&key)), name);
        }
        self
    }

    /// Adds the file that `--config` names, else `SETCLASH_CONFIG`, else the TOML text `built_in`.
    pub fn with_file<T: Args>(mut self, given: Option<&Path>, built_in: &str) -> Result<Self> {
        let named = variable("SETCLASH_CONFIG").map(PathBuf::from);
        let (place, text) = match given.or(named.as_deref()) {
            Some(path) => (path.display().to_string(), text::read(path)?),
            None => ("the bench's config".to_owned(), built_in.to_owned()),
        };
        let values: BTreeMap<String, Typed> =
            text::parse_toml(&text).map_err(|error| error.within(&place))?;
        let command = command_of::<T>();
        let args = || command.get_arguments().filter(|arg| arg.get_id() != "config");
        for (key, Typed(text)) in values {
            let Some(arg) = args().find(|arg| *arg.get_id() == key) else {
                let keys = Vec::from_iter(args().map(|arg| arg.get_id().as_str())).join(", ");
                return Err(Error::input(format!(
                    "{place}: unknown key `{key}`; the keys are {keys}"
                )));
            };
            self.offer(arg, Some(text), format!("`{key}` in {place}"));
        }
        Ok(self)
    }

    /// Adds the flags of a stored [`command`](Self::command).
    pub fn with_command<T: Args>(mut self, command: &[String]) -> Self {
        for arg in command_of::<T>().get_arguments() {
            let flag = flag(arg.get_id().as_str());
            let value = command.chunks_exact(2).find(|pair| pair[0] == flag);
            self.offer(arg, value.map(|pair| pair[1].clone()), format!("{flag} of the stored run"));
        }
        self
    }

    /// Keeps those that `T` has a flag for.
    pub fn only<T: Args>(mut self) -> Self {
        let command = command_of::<T>();
        self.0.retain(|key, _| command.get_arguments().any(|arg| arg.get_id() == key));
        self
    }

    /// Sets one of `T`'s flags, whatever it was. A flag that takes no value is `true` or `false`.
    pub fn with<T: Args>(mut self, key: &str, value: impl ToString) -> Self {
        self.0.remove(key);
        for arg in command_of::<T>().get_arguments().filter(|arg| arg.get_id() == key) {
            self.offer(arg, Some(value.to_string()), flag(key));
        }
        self
    }

    fn offer(&mut self, arg: &Arg, text: Option<String>, origin: String) {
        let form = match arg.get_action().takes_values() {
            true if arg.is_positional() => Form::ValueAlone,
            true => Form::FlagAndValue,
            false => Form::FlagAlone,
        };
        if let Some(text) = text {
            self.0.entry(arg.get_id().to_string()).or_insert(Source { text, origin, form });
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Fills the options, by the parsers of their flags. An error says where its value came from.
    pub fn parse<T: Args>(&self) -> Result<T> {
        let mut words = Vec::new();
        for (key, Source { text, origin, form }) in &self.0 {
            match (form, text.parse()) {
                (Form::FlagAlone, Ok(is_set)) => words.extend(bool::then(is_set, || flag(key))),
                (Form::FlagAlone, _) => {
                    return Err(Error::input(format!(
                        "{origin}: `{text}` is neither true nor false"
                    )));
                }
                _ => words.push(format!("{}={text}", flag(key))),
            }
        }
        let all = command_of::<T>().try_get_matches_from(words);
        all.and_then(|all| T::from_arg_matches(&all)).map_err(|misuse| {
            let error = Error::input(misuse.source().unwrap_or(&misuse).to_string());
            match self.0.keys().find(|key| Some(flag(key)) == flag_at_fault(&misuse)) {
                Some(key) => self.blame(key, error),
                None => error,
            }
        })
    }

    /// Leads an error by the origin of the value that caused it.
    pub fn blame(&self, key: &str, error: Error) -> Error {
        error.within(self.0.get(key).map_or(flag(key), |source| source.origin.clone()))
    }

    /// A command that repeats the run, with the device and the seed that it had.
    pub fn command(&self, name: &str, device: &str, seed: u64) -> Vec<String> {
        let start = ["setclash", name, "--device", device, "--seed", &seed.to_string()];
        // Each try at a run has a time limit of its own.
        let is_repeated =
            |key: &str| !PLACES.contains(&key) && !["device", "seed", "time_limit"].contains(&key);
        let mut given = Vec::from_iter(self.0.iter().filter(|(key, _)| is_repeated(key)));
        given.sort_by_key(|(_, source)| source.form != Form::FlagAndValue);
        let words = given.into_iter().flat_map(|(key, Source { text, form, .. })| {
            let flag = (*form != Form::ValueAlone).then(|| flag(key));
            flag.into_iter().chain((*form != Form::FlagAlone).then(|| text.clone()))
        });
        start.map(str::to_owned).into_iter().chain(words).collect()
    }
}

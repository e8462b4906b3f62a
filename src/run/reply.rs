//! What a command has to say. The command line prints it.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::record::Run;

/// A run that has ended, well or not.
pub struct Finished {
    pub run: Run,
    /// For the terminal, with the way to the report if that was written.
    pub summary: String,
    pub has_report: bool,
    pub failure: Option<Error>,
}

impl Finished {
    /// Why answers are missing, if they are.
    pub fn cause(&self) -> String {
        self.failure.as_ref().map(Error::to_string).unwrap_or_default()
    }
}

/// What a command has to say, in both forms.
#[derive(Default)]
pub struct Reply {
    pub json: Map<String, Value>,
    pub text: String,
    pub failure: Option<Error>,
    /// A field of the JSON whose items are made as they are printed.
    pub long_list: Option<(&'static str, Items)>,
}

pub type Items = Box<dyn Iterator<Item = serde_json::Result<String>>>;

impl Reply {
    /// `json` must serialise as an object; `format` and `error` are added here.
    pub fn new(json: &impl Serialize, text: String) -> Result<Self> {
        match serde_json::to_value(json) {
            Ok(Value::Object(json)) => Ok(Self { json, text, ..Self::default() }),
            other => Err(Error::system(format!("cannot write the result as JSON: {other:?}"))),
        }
    }

    /// A run's record, its summary and the way to its report.
    pub fn of_run(finished: Finished) -> Result<Self> {
        Ok(Self::new(&finished.run, finished.summary)?.failing(finished.failure))
    }

    /// The same, with the fields of its `answers` at the top. Where the run ended before it had them,
    /// `absent` makes them from the cause.
    pub fn of_answers<T: Serialize, A: Serialize>(
        finished: Finished,
        answers: fn(&Run) -> &Option<T>,
        absent: impl FnOnce(&str, &Run) -> A,
    ) -> Result<Self> {
        let answers = match answers(&finished.run) {
            Some(answers) => Self::new(answers, String::new())?,
            None => Self::new(&absent(&finished.cause(), &finished.run), String::new())?,
        };
        Self::of_run(finished)?.with_fields(&answers.json)
    }

    /// Adds the fields of `more` to the JSON.
    pub fn with_fields(mut self, more: &impl Serialize) -> Result<Self> {
        self.json.extend(Self::new(more, String::new())?.json);
        Ok(self)
    }

    /// Adds a list that would not fit in memory as JSON.
    pub fn with_long_list(
        self,
        name: &'static str,
        items: impl Iterator<Item: Serialize> + 'static,
    ) -> Self {
        Self {
            long_list: Some((name, Box::new(items.map(|item| serde_json::to_string(&item))))),
            ..self
        }
    }

    /// For a command that has results to show and fails all the same.
    pub fn failing(self, failure: Option<Error>) -> Self {
        Self { failure, ..self }
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Self::default().failing(Some(error))
    }
}

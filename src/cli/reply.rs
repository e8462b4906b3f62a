//! The one place that prints a command's result or error, and picks the exit status.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::record::{FORMAT, Failure};
use crate::report;
use crate::run::Finished;

/// What a command has to say, in both forms.
#[derive(Default)]
pub struct Reply {
    json: Map<String, Value>,
    text: String,
    failure: Option<Error>,
    /// A field of the JSON whose items are made as they are printed.
    long_list: Option<(&'static str, Items)>,
}

type Items = Box<dyn Iterator<Item = serde_json::Result<String>>>;

impl Reply {
    /// `json` must serialise as an object; `format` and `error` are added here.
    pub fn new(json: &impl Serialize, text: String) -> Result<Self> {
        match serde_json::to_value(json) {
            Ok(Value::Object(json)) => Ok(Self { json, text, ..Self::default() }),
            other => Err(Error::system(format!("cannot write the result as JSON: {other:?}"))),
        }
    }

    /// A run's record, its summary and the way to its report.
    pub fn of_run(Finished { run, report, failure }: Finished) -> Result<Self> {
        let mut text =
            report::sequences_text(&run.sequences, Some(&run.device)) + &report::summary(&run);
        if let Some(page) = report {
            text = format!("{}\nReport: {}", text.trim_end(), page.display());
        }
        Ok(Self::new(&run, text)?.failing(failure))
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

    /// Prints it, and returns the exit status.
    pub fn print(mut self, as_json: bool) -> u8 {
        if as_json {
            self.json.insert("format".to_owned(), FORMAT.into());
            if let Some(error) = &self.failure {
                self.json.insert("error".to_owned(), serde_json::json!(Failure::from(error)));
            }
            self.text = Value::Object(self.json).to_string();
        }
        let mut out = io::BufWriter::new(io::stdout().lock());
        let text = self.text.trim_end();
        let written = if text.is_empty() {
            Ok(())
        } else if let Some((name, items)) = self.long_list.filter(|_| as_json) {
            write_with_list(&mut out, name, items, text)
        } else {
            writeln!(out, "{text}").and_then(|()| out.flush())
        };
        // A closed pipe means that the reader has seen enough.
        let unwritten = written.err().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe);
        let unwritten = unwritten
            .map(|cause| Error::system(format!("cannot write to standard output: {cause}")));
        self.failure.or(unwritten).map_or(0, |error| error.print())
    }
}

/// `object` is JSON with at least one field, before which the list goes.
fn write_with_list(out: &mut impl Write, name: &str, items: Items, object: &str) -> io::Result<()> {
    write!(out, "{{\"{name}\":[")?;
    for (nth, item) in items.enumerate() {
        write!(out, "{}{}", if nth > 0 { "," } else { "" }, item?)?;
    }
    writeln!(out, "],{}", &object[1..])?;
    out.flush()
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Self::default().failing(Some(error))
    }
}

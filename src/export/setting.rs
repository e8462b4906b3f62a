//! One option of a simulator, with how far its value can be trusted.

use std::fmt::Display;

use serde::Serialize;

use super::graded::{Graded, Standing};
use crate::report::wording::columns;

#[derive(Clone, Serialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
    pub status: Standing,
    pub source: String,
}

impl Setting {
    pub fn new(name: &str, figure: &Graded<impl Display>) -> Self {
        let Graded { value, status, source } = figure.map(ToString::to_string);
        Self { name: name.to_owned(), value, status, source }
    }

    /// The status, and after it the source.
    pub fn standing(&self) -> String {
        format!("{} ({})", self.status, self.source)
    }
}

/// Each name with its value and its standing, in columns.
pub fn table(settings: &[Setting]) -> Vec<String> {
    let row = |own: &Setting| vec![own.name.clone(), own.value.clone(), own.standing()];
    columns(&Vec::from_iter(settings.iter().map(row)))
}

/// A `title` with its `lines` indented below it.
pub fn paragraph(title: &str, lines: &[String]) -> Vec<String> {
    [title.to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

/// As a shell and Accel-Sim both take them. The text must still be made printable.
pub fn comments(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("# {line}")).collect()
}

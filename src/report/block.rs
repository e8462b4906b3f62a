//! The pieces of a section's evidence. In their sentences, backticks mark code.

use super::plot::Plot;
use super::table::Table;

pub enum Block {
    Heading(String),
    Paragraph(String),
    /// In small print.
    Note(String),
    /// What a reader must not overlook: its first sentence, and the rest.
    Notice(String, String),
    /// Words, each with its meaning.
    Terms(Vec<(&'static str, String)>),
    Table(Table),
    Code(String),
    /// Lines of code. One that has a remark is marked.
    Marked(Vec<(String, Option<String>)>),
    /// A sentence that ends in a command, which is given apart so that it can be copied.
    Command(&'static str, String),
    Plots(Vec<Plot>),
    /// Folded away under a line that says what they are.
    Folded(String, Vec<Block>),
    /// Accesses in a row, each above its outcome.
    Accesses(Vec<Access>),
}

pub struct Access {
    pub name: String,
    pub outcome: char,
    pub predicted: Option<char>,
    pub differs: bool,
}

impl Block {
    pub fn terms(terms: &[(&'static str, &str)]) -> Self {
        Self::Terms(terms.iter().map(|&(term, meaning)| (term, meaning.to_owned())).collect())
    }
}

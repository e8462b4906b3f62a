//! A table that reads the same in the terminal, on the page and as CSV.

use maud::{Markup, html};

use super::markup::{Tone, prose, tag};
use super::wording::{ABSENT, columns};

/// A default run's points fit on a page. The CSV files have the rest of a larger one.
pub const MOST_ROWS: usize = 300;
/// The letters that fit across a phone. A wider table is stacked there, and a wider cell wraps.
const NARROW: usize = 44;

#[derive(Clone, Default)]
pub struct Table {
    pub headings: Vec<String>,
    /// The first cell of each names its row.
    pub rows: Vec<Vec<Cell>>,
}

/// Only the page shows more of it than its text.
#[derive(Clone, Default)]
pub struct Cell {
    /// Empty for an absent figure.
    pub text: String,
    pub link: Option<String>,
    pub tags: Vec<(Tone, String)>,
    /// A sentence in small print below the text.
    pub note: String,
    is_sentence: bool,
}

impl<T: ToString> From<&T> for Cell {
    fn from(text: &T) -> Self {
        text.to_string().into()
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Cell {
    /// In it, backticks mark code.
    pub fn sentence(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_sentence: true, ..Self::default() }
    }

    pub fn optional(value: Option<impl ToString>) -> Self {
        value.as_ref().map(Self::from).unwrap_or_default()
    }

    pub fn tagged(mut self, tone: Tone, word: impl ToString) -> Self {
        self.tags.push((tone, word.to_string()));
        self
    }

    pub fn tagged_if(self, applies: bool, tone: Tone, word: &str) -> Self {
        if applies { self.tagged(tone, word) } else { self }
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub fn linked(self, link: Option<String>) -> Self {
        Self { link, ..self }
    }

    fn shown(&self) -> &str {
        let is_absent = self.text.is_empty() && self.tags.is_empty() && !self.is_sentence;
        if is_absent { ABSENT } else { &self.text }
    }

    fn letters(&self) -> usize {
        let tags: usize = self.tags.iter().map(|(_, word)| word.len() + 2).sum();
        (self.shown().chars().count() + tags).max(self.note.chars().count())
    }

    fn markup(&self) -> Markup {
        html! {
            @if self.is_sentence { (prose(&self.text)) }
            @else if let Some(link) = &self.link { a href=(link) { (self.shown()) } }
            @else { (self.shown()) }
            @for (tone, word) in &self.tags { " " (tag(*tone, word)) }
            @if !self.note.is_empty() { small { (prose(&self.note)) } }
        }
    }
}

impl Table {
    pub fn new(
        headings: impl IntoIterator<Item: ToString>,
        rows: impl IntoIterator<Item: IntoIterator<Item: Into<Cell>>>,
    ) -> Self {
        Self {
            headings: headings.into_iter().map(|heading| heading.to_string()).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()).collect(),
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let text = |row: &Vec<Cell>| row.iter().map(|cell| cell.shown().to_owned()).collect();
        let rows = [self.headings.clone()].into_iter().chain(self.rows.iter().map(text));
        columns(&Vec::from_iter(rows))
    }

    /// Where it is stacked, each cell carries its heading, so no column is out of view.
    pub(super) fn markup(&self) -> Markup {
        let rows = &self.rows[..self.rows.len().min(MOST_ROWS)];
        let widths = Vec::from_iter(self.headings.iter().enumerate().map(|(column, heading)| {
            let cells = rows.iter().filter_map(|row| row.get(column)).map(Cell::letters);
            cells.chain(heading.split(' ').map(str::len)).max().unwrap_or(0)
        }));
        let is_stacked = widths.iter().map(|width| width + 2).sum::<usize>() > NARROW;
        html! {
            div.scroll {
                table.stacked[is_stacked] {
                    thead { tr { @for heading in &self.headings { th { (heading) } } } }
                    tbody {
                        @for row in rows {
                            tr {
                                @for ((cell, heading), width) in row.iter().zip(&self.headings).zip(&widths) {
                                    td.wraps[*width > NARROW / 2].long[*width > NARROW]
                                        data-label=[is_stacked.then_some(heading)] { (cell.markup()) }
                                }
                            }
                        }
                    }
                }
            }
            @if self.rows.len() > MOST_ROWS {
                p.faint { "These are the first " (MOST_ROWS) " of " (self.rows.len()) " rows." }
            }
        }
    }
}

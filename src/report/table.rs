//! A table that reads the same in the terminal, on the page and as CSV.

use maud::{Markup, html};

use super::wording::{ABSENT, columns};
use super::{csv, markup};
use crate::record::Description;

pub struct Table {
    pub headings: Vec<String>,
    /// An absent figure is an empty cell.
    pub rows: Vec<Vec<String>>,
}

fn shown(cell: &str) -> &str {
    if cell.is_empty() { ABSENT } else { cell }
}

impl Table {
    pub fn new<const N: usize>(
        headings: [&str; N],
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        Self { headings: headings.map(str::to_owned).into(), rows: rows.collect() }
    }

    pub fn lines(&self) -> Vec<String> {
        let rows =
            self.rows.iter().map(|row| row.iter().map(|cell| shown(cell).to_owned()).collect());
        columns(&Vec::from_iter([self.headings.clone()].into_iter().chain(rows)))
    }

    pub fn markup(&self, most_rows: usize) -> Markup {
        let rows = html! {
            @for row in self.rows.iter().take(most_rows) { tr { @for cell in row { td { (shown(cell)) } } } }
        };
        html! {
            (markup::table(&Vec::from_iter(self.headings.iter().map(String::as_str)), rows))
            @if self.rows.len() > most_rows {
                p.faint { "These are the first " (most_rows) " of " (self.rows.len()) " rows." }
            }
        }
    }

    /// Each row says on what it was measured.
    pub fn csv(&self, device: &Description) -> String {
        let headings =
            self.headings.iter().map(|heading| heading.to_ascii_lowercase().replace(' ', "_"));
        let origin = [device.id.clone(), device.simulated.to_string()];
        let rows = self
            .rows
            .iter()
            .map(|row| row.iter().chain(&origin).map(|cell| csv::text(cell)).collect());
        csv::write(headings.chain(["device", "simulated"].map(str::to_owned)).collect(), rows)
    }
}

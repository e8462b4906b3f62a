//! The keys of a device file, each with its standing.

use std::fmt::Display;

use serde::Serialize;

use crate::export::graded::Graded;
use crate::export::setting::Setting;
use crate::report::wording::printable;

/// The column at which comments start.
const COMMENTS: usize = 28;

/// Each is named with its table, as `l2.ways`, and has its value as TOML spells it.
#[derive(Default, Serialize)]
pub struct Keys(Vec<Setting>);

impl Keys {
    pub fn add(&mut self, name: &str, figure: &Graded<impl Display>) {
        self.0.push(Setting::new(name, figure));
    }

    /// For one of setclash's own words, which need no escapes.
    pub fn add_word(&mut self, name: &str, word: &Graded<impl Display>) {
        self.add(name, &word.map(|word| format!("\"{word}\"")));
    }

    pub fn add_masks(&mut self, name: &str, masks: &Graded<Vec<u64>>) {
        let spelt =
            |masks: &Vec<u64>| Vec::from_iter(masks.iter().map(|mask| format!("{mask:#x}")));
        self.add(name, &masks.map(|masks| format!("[{}]", spelt(masks).join(", "))));
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn text(&self) -> String {
        let mut tables = vec![("", String::new())];
        for Setting { name, value, status, source } in &self.0 {
            let (table, name) = name.rsplit_once('.').unwrap_or(("", name));
            let place = tables.iter().position(|own| own.0 == table).unwrap_or_else(|| {
                tables.push((table, format!("\n[{table}]\n")));
                tables.len() - 1
            });
            let setting = format!("{name} = {value}");
            tables[place].1 += &format!("{setting:COMMENTS$} # {status}: {}\n", printable(source));
        }
        tables.into_iter().map(|table| table.1).collect()
    }
}

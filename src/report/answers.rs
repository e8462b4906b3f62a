//! A probe's five answers in one shape, for the terminal and the page alike.

use super::wording::{ABSENT, count, series};
use crate::record::{Answer, Probe, Status};
use crate::units::Bytes;

pub struct AnswerRow<'a> {
    pub name: &'static str,
    pub value: String,
    pub status: Status,
    pub reason: &'a str,
}

pub fn answers(probe: &Probe) -> [AnswerRow<'_>; 5] {
    let line = |&line: &u64| match probe.fetch.filter(|&fetch| fetch < line) {
        Some(fetch) => format!("{}, fetched {} at a time", Bytes(line), Bytes(fetch)),
        None => Bytes(line).to_string(),
    };
    [
        row("ways", &probe.ways, u32::to_string),
        row("line", &probe.line, line),
        row("sets", &probe.sets, u64::to_string),
        row("policy", &probe.policy, |names| series(names, "or")),
        row("mapping", &probe.mapping, |mapping| count(mapping.masks.len(), "XOR mask")),
    ]
}

fn row<'a, T>(
    name: &'static str,
    answer: &'a Answer<T>,
    spell: impl Fn(&T) -> String,
) -> AnswerRow<'a> {
    let value = answer.value.as_ref().filter(|_| answer.status != Status::Inconclusive);
    let value = value.map_or_else(|| ABSENT.to_owned(), spell);
    AnswerRow { name, value, status: answer.status, reason: &answer.reason }
}

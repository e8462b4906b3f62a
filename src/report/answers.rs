//! Answers in one shape, for the terminal and the page alike.

use std::fmt::Debug;

use maud::{Markup, html};

use super::map;
use super::markup::{Tone, origin_tag, table, tag};
use super::pad::readers;
use super::wording::{ABSENT, count, series};
use crate::cache::Policy;
use crate::record::{Answer, CacheLevels, Cause, Description, Map, Operators, Pad, Probe, Status};
use crate::units::Bytes;

pub struct AnswerRow<'a> {
    pub name: String,
    pub value: String,
    pub reason: &'a str,
    pub status: Status,
    /// What it may be, to hold against another run's. Empty if that is not known, or not exact.
    pub candidates: Vec<String>,
    simulated: bool,
}

impl AnswerRow<'_> {
    /// For a result that is no [`Answer`], and whose evidence stands elsewhere.
    pub fn bare(device: &Description, name: String, value: String, status: Status) -> Self {
        Self {
            name,
            value,
            reason: "",
            status,
            candidates: Vec::new(),
            simulated: device.simulated,
        }
    }

    /// The record says `measured` of a simulated device too, which would mislead a reader.
    pub fn status(&self) -> String {
        match self.status {
            Status::Measured if self.simulated => "measured in simulation".to_owned(),
            status => status.to_string(),
        }
    }

    /// For a narrow column.
    pub fn short_tag(&self) -> Markup {
        match self.status {
            Status::Measured => origin_tag(self.simulated),
            _ => self.tag(),
        }
    }

    pub fn tag(&self) -> Markup {
        let tone = match self.status {
            Status::Measured if self.simulated => Tone::Simulated,
            Status::Measured => Tone::Good,
            Status::Assumed => Tone::Neutral,
            Status::Inconclusive => Tone::Bad,
        };
        tag(tone, &self.status())
    }
}

pub fn answer_table(answers: &[AnswerRow]) -> Markup {
    let rows = html! {
        @for answer in answers {
            tr { td { (answer.name) } td { strong { (answer.value) } } td { (answer.tag()) } td.prose { (answer.reason) } }
        }
    };
    table(&["Property", "Value", "Status", "Evidence"], rows)
}

pub fn of_operators<'a>(device: &Description, all: &'a Operators) -> [AnswerRow<'a>; 3] {
    [
        row(device, "ways", &all.ways, u32::to_string),
        policy(device, &all.policy),
        row(device, "protected ways", &all.protected_ways, u32::to_string),
    ]
}

pub fn of_levels<'a>(device: &Description, all: &'a CacheLevels) -> [AnswerRow<'a>; 1] {
    let reach = row(device, "TLB reach", &all.tlb, |&bytes| Bytes(bytes).to_string());
    [AnswerRow { candidates: Vec::new(), ..reach }]
}

pub fn of_map<'a>(device: &Description, map: &'a Map) -> Vec<AnswerRow<'a>> {
    let size = |&bytes: &u64| Bytes(bytes).to_string();
    let mut rows = vec![
        row(device, "ways", &map.ways, u32::to_string),
        row(device, "line", &map.line, size),
        row(device, "sets", &map.sets, u64::to_string),
        row(device, "banks", &map.banks, u32::to_string),
        row(device, "interleave", &map.interleave, size),
    ];
    if let Some(shape) = &map.shape {
        rows.push(row(device, "set form", &shape.set_form, map::form));
        rows.extend(shape.bank_form.iter().map(|form| row(device, "bank form", form, map::form)));
    }
    rows
}

pub fn of_pad<'a>(device: &Description, pad: &'a Pad) -> Vec<AnswerRow<'a>> {
    let spell = |causes: &Vec<Cause>| {
        if causes.is_empty() { "none".to_owned() } else { series(causes, "and") }
    };
    let cause = pad.cause.iter().map(|cause| row(device, "cause", cause, spell));
    let rules = pad.rules.iter().map(|rule| {
        let mut row = row(device, readers(rule.access), &rule.rule, |rule| {
            format!("add {} to multiples of {}", Bytes(rule.pad), Bytes(rule.multiple_of))
        });
        if row.status == Status::Measured && rule.rule.value.is_none() {
            row.value = "no pad is needed".to_owned();
            row.candidates.push(row.value.clone());
        }
        row
    });
    cause.chain(rules).collect()
}

pub fn answers<'a>(device: &Description, probe: &'a Probe) -> [AnswerRow<'a>; 6] {
    let line = |&line: &u64| match probe.fetch.filter(|&fetch| fetch < line) {
        Some(fetch) => format!("{}, fetched {} at a time", Bytes(line), Bytes(fetch)),
        None => Bytes(line).to_string(),
    };
    [
        row(device, "ways", &probe.ways, u32::to_string),
        row(device, "line", &probe.line, line),
        row(device, "sets", &probe.sets, u64::to_string),
        row(device, "banks", &probe.banks, u32::to_string),
        policy(device, &probe.policy),
        row(device, "mapping", &probe.mapping, |mapping| count(mapping.masks.len(), "XOR mask")),
    ]
}

fn policy<'a>(device: &Description, answer: &'a Answer<Vec<Policy>>) -> AnswerRow<'a> {
    let candidates = answer.known().into_iter().flatten().map(Policy::to_string).collect();
    AnswerRow { candidates, ..row(device, "policy", answer, |names| series(names, "or")) }
}

fn row<'a, T: Debug>(
    device: &Description,
    name: &'static str,
    answer: &'a Answer<T>,
    spell: impl Fn(&T) -> String,
) -> AnswerRow<'a> {
    let value = answer.value.as_ref().filter(|_| answer.status != Status::Inconclusive);
    let value = value.map_or_else(|| ABSENT.to_owned(), spell);
    AnswerRow {
        name: name.to_owned(),
        value,
        candidates: answer.known().iter().map(|value| format!("{value:?}")).collect(),
        status: answer.status,
        reason: &answer.reason,
        simulated: device.simulated,
    }
}

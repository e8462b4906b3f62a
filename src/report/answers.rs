//! Answers in one shape, for the terminal and the page alike.

use maud::{Markup, html};

use super::markup::{Tone, table, tag};
use super::pad::readers;
use super::wording::{ABSENT, count, series};
use crate::record::{Answer, CacheLevels, Cause, Description, Operators, Pad, Probe, Status};
use crate::units::Bytes;

pub struct AnswerRow<'a> {
    pub name: &'static str,
    pub value: String,
    pub reason: &'a str,
    status: Status,
    simulated: bool,
}

impl AnswerRow<'_> {
    /// The record says `measured` of a simulated device too, which would mislead a reader.
    pub fn status(&self) -> String {
        match self.status {
            Status::Measured if self.simulated => "measured in simulation".to_owned(),
            status => status.to_string(),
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
        row(device, "policy", &all.policy, |names| series(names, "or")),
        row(device, "protected ways", &all.protected_ways, u32::to_string),
    ]
}

pub fn of_levels<'a>(device: &Description, all: &'a CacheLevels) -> [AnswerRow<'a>; 1] {
    [row(device, "TLB reach", &all.tlb, |&bytes| Bytes(bytes).to_string())]
}

pub fn of_pad<'a>(device: &Description, pad: &'a Pad) -> Vec<AnswerRow<'a>> {
    let spell = |causes: &Vec<Cause>| {
        if causes.is_empty() { "none".to_owned() } else { series(causes, "and") }
    };
    let cause = pad.cause.iter().map(|cause| row(device, "cause", cause, spell));
    let rules = pad.rules.iter().map(|rule| {
        row(device, readers(rule.access), &rule.rule, |rule| {
            format!("multiples of {}", Bytes(rule.multiple_of))
        })
    });
    cause.chain(rules).collect()
}

pub fn answers<'a>(device: &Description, probe: &'a Probe) -> [AnswerRow<'a>; 5] {
    let line = |&line: &u64| match probe.fetch.filter(|&fetch| fetch < line) {
        Some(fetch) => format!("{}, fetched {} at a time", Bytes(line), Bytes(fetch)),
        None => Bytes(line).to_string(),
    };
    [
        row(device, "ways", &probe.ways, u32::to_string),
        row(device, "line", &probe.line, line),
        row(device, "sets", &probe.sets, u64::to_string),
        row(device, "policy", &probe.policy, |names| series(names, "or")),
        row(device, "mapping", &probe.mapping, |mapping| count(mapping.masks.len(), "XOR mask")),
    ]
}

fn row<'a, T>(
    device: &Description,
    name: &'static str,
    answer: &'a Answer<T>,
    spell: impl Fn(&T) -> String,
) -> AnswerRow<'a> {
    let value = answer.value.as_ref().filter(|_| answer.status != Status::Inconclusive);
    let value = value.map_or_else(|| ABSENT.to_owned(), spell);
    AnswerRow {
        name,
        value,
        status: answer.status,
        reason: &answer.reason,
        simulated: device.simulated,
    }
}

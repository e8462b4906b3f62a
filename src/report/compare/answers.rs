//! The answers of several runs, matched by their keys.

use std::collections::{HashMap, HashSet};

use crate::report::fact::{Fact, Listing, Relation};
use crate::report::section::{Report, Section};
use crate::report::wording::{abridged, abridged_to, list};

/// One answer in every run.
pub struct Row<'a> {
    pub key: &'a str,
    /// Of the first run that has it.
    pub section: &'a Section,
    pub first: &'a Fact,
    pub facts: Vec<Option<&'a Fact>>,
    /// How each stands to the baseline's. Absent for that itself, and where the two are not compared.
    pub relations: Vec<Option<Relation>>,
}

/// Section by section, whichever run has them.
pub fn rows<'a>(reports: &[&'a Report]) -> Vec<Row<'a>> {
    let by_key = |report: &&'a Report| report.answers().map(|fact| (&*fact.key, fact)).collect();
    let by_key: Vec<HashMap<&str, &Fact>> = reports.iter().map(by_key).collect();
    let sections = Vec::from_iter(reports.iter().flat_map(|report| &report.sections));
    let (mut rows, mut keys) = (Vec::new(), HashSet::new());
    for &section in &sections {
        let is_alike = Vec::from_iter(reports.iter().map(|report| {
            let theirs = report.sections.iter().find(|theirs| theirs.anchor == section.anchor);
            theirs.is_none_or(|theirs| differences(reports[0], theirs).is_empty())
        }));
        for first in section.answers.iter().filter(|fact| keys.insert(&fact.key)) {
            let facts = Vec::from_iter(by_key.iter().map(|facts| facts.get(&*first.key).copied()));
            let relation = |(nth, fact): (usize, &Option<&Fact>)| {
                let holds = is_alike[nth] || first.listing != Listing::Detail;
                (nth > 0 && holds && facts[0].or(*fact).is_some())
                    .then(|| Relation::of(facts[0], *fact))
            };
            let relations = Vec::from_iter(facts.iter().enumerate().map(relation));
            if relations.iter().any(Option::is_some) {
                rows.push(Row { key: &first.key, section, first, facts, relations });
            }
        }
    }
    rows.sort_by_key(|row| sections.iter().position(|own| own.anchor == row.section.anchor));
    rows
}

/// Such as `rows: 30720 against 64`, for the sections that both have.
pub fn other_workload(baseline: &Report, report: &Report) -> Vec<String> {
    let all = report.sections.iter().flat_map(|section| differences(baseline, section));
    let mut known = HashSet::new();
    all.filter(|difference| known.insert(difference.clone())).collect()
}

fn differences(baseline: &Report, section: &Section) -> Vec<String> {
    let same_section = baseline.sections.iter().filter(|first| first.anchor == section.anchor);
    let pairs = same_section.flat_map(|first| first.workload.iter().zip(&section.workload));
    let spell =
        |value: &str| if value.is_empty() { "none".to_owned() } else { abridged_to(200, value) };
    let difference = |((name, first), (_, second)): (&(&str, String), &(&str, String))| {
        let name = name.to_ascii_lowercase();
        (first != second).then(|| format!("{name}: {} against {}", spell(first), spell(second)))
    };
    pairs.filter_map(difference).collect()
}

impl Row<'_> {
    /// Where runs call it otherwise, as they do the variant that passes L1 by, its key.
    pub fn name(&self) -> String {
        let is_shared = self.facts.iter().flatten().all(|fact| fact.name == self.first.name);
        abridged(if is_shared { &self.first.name } else { self.key })
    }

    /// What sets the answer of the run `nth` apart, where its words alone do not show that.
    pub fn distinction(&self, nth: usize) -> String {
        let others = if nth == 0 { &self.facts[1..] } else { &self.facts[..1] };
        let Some(own) = self.facts[nth] else { return String::new() };
        let mut parts = others.iter().flatten().map(|other| own.contradicted_by(other));
        let parts = parts.find(|parts| !parts.is_empty()).unwrap_or_default();
        list(parts.iter().filter(|part| !part.is_empty()))
    }

    /// The word that marks the answer of the run `nth`, if any does.
    pub fn mark(&self, nth: usize) -> Option<&'static str> {
        match self.relations[nth] {
            Some(Relation::Differs) => Some("differs"),
            Some(Relation::OnlyOne) => Some("only one run has it"),
            Some(Relation::Unknown) => Some("not compared"),
            Some(Relation::Same) | None => None,
        }
    }
}

//! A run's result in one sentence.

use super::fact::{Fact, Listing};
use super::section::Report;
use super::wording::{cache_name, count, printable, series};

/// The result in one sentence, such as `17 lines conflict: 16 ways in L2.`
pub fn finding(report: &Report) -> String {
    let (run, cache) = (report.run, cache_name(&report.run.device));
    if let Some(controls) = run.failed_controls() {
        let cause = controls.diagnosis.map(|word| format!(" ({word})")).unwrap_or_default();
        return format!("No result for {cache}: the timing controls failed{cause}.");
    }
    let mut clauses = match report.sections.first() {
        Some(_) if report.is_sheet() => of_sheet(report, &cache),
        Some(first) => vec![first.finding.clone()],
        None => vec![format!("No result for {cache}")],
    };
    if !report.disputed.is_empty() {
        clauses.push(format!("its parts disagree on the {}", series(&report.disputed, "and")));
    }
    clauses.extend((!run.complete).then(|| "the run is incomplete".to_owned()));
    printable(&(clauses.join("; ") + "."))
}

/// `L2 has 16 ways and 32 banks`. Only measured answers are named: an assumed one is no finding.
pub fn what_it_has<'a>(cache: &str, facts: impl IntoIterator<Item = &'a Fact>) -> Option<String> {
    let phrases = series(facts.into_iter().filter_map(|fact| fact.phrase.as_ref()), "and");
    (!phrases.is_empty()).then(|| format!("{} has {phrases}", cache.replacen("the", "The", 1)))
}

/// A few words on each part.
fn of_sheet(report: &Report, cache: &str) -> Vec<String> {
    let listed = || report.answers().filter(|fact| fact.listing != Listing::Detail);
    let structure = what_it_has(cache, listed());
    let mut clauses =
        vec![structure.unwrap_or_else(|| format!("The structure of {cache} is not determined"))];
    clauses.extend(report.sections.iter().filter_map(|section| section.brief.clone()).flatten());
    match listed().filter(|fact| !fact.is_measured()).count() {
        0 => {}
        open => {
            clauses.push(format!("{open} of {} not determined", count(listed().count(), "answer")))
        }
    }
    clauses
}

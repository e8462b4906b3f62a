//! What a question has to say of a run, as plain data.

use super::block::Block;
use super::fact::{Fact, Listing, Relation};
use super::plot::Mark;
use super::table::Table;
use crate::record::{Point, Run};

/// The [`Section::method`] of whatever times single loads on a GPU.
pub const ONE_LANE: &str = "One workgroup, by the device's own clock and without a profiler. Ring \
    and Trace use one lane, with one load at a time; Evict, which drives the search and the working \
    sets, reads with every lane.";

#[derive(Default)]
pub struct Section {
    /// Of its place on the page.
    pub anchor: &'static str,
    pub title: &'static str,
    /// The result in a sentence with no full stop, for a run that asked nothing else.
    pub finding: String,
    /// Its clauses in the finding of a data sheet. Absent if it is no part of one.
    pub brief: Option<Vec<String>>,
    /// What was done, with the words that its answers use.
    pub introduction: String,
    pub answers: Vec<Fact>,
    /// For the terminal, which has no room for the evidence.
    pub overview: Option<Table>,
    /// After the answers, on the page and in the terminal.
    pub remarks: Vec<Block>,
    /// After those, on the page.
    pub evidence: Vec<Block>,
    pub curves: Vec<Curve>,
    /// CSV files, by name. Rows for one name from several sections go into one file.
    pub files: Vec<(&'static str, Table)>,
    /// What the answers hold for. A comparison warns where two runs differ in it.
    pub workload: Vec<(&'static str, String)>,
    /// What else it takes to repeat them.
    pub parameters: Vec<(&'static str, String)>,
    /// The launch shape and the clock, on a real device.
    pub method: &'static str,
}

/// Figures that a comparison lays over those of the same name from other runs.
#[derive(Default)]
pub struct Curve {
    pub name: String,
    pub title: String,
    /// The label of an axis of bytes. Without it, the axis is the length of a ring.
    pub bytes_axis: Option<&'static str>,
    pub quantity: &'static str,
    pub marks: Vec<Mark>,
    /// The ring behind each mark, if there are rings. Their samples are tested.
    pub points: Vec<Point>,
}

/// A run with its sections, in which each answer stands once.
pub struct Report<'a> {
    pub run: &'a Run,
    pub sections: Vec<Section>,
    /// The names of the answers on which two sections disagree.
    pub disputed: Vec<String>,
}

impl<'a> Report<'a> {
    /// Where sections measured the same thing, they confirm each other or the answer is inconclusive.
    pub fn new(run: &'a Run, sections: Vec<Section>) -> Self {
        let mut report = Self { run, sections: Vec::new(), disputed: Vec::new() };
        for mut section in sections {
            section.answers.retain(|fact| !report.absorb(fact, section.title));
            section.workload.push(("Memory", run.config.memory.to_string()));
            report.sections.push(section);
        }
        for fact in report.sections.iter_mut().flat_map(|section| &mut section.answers) {
            if let Some(key) = report.disputed.iter().find(|key| fact.rests_on.contains(&&***key)) {
                fact.doubt(format!("needs the {key}, on which two parts of the run disagree"));
            }
        }
        report
    }

    /// Joins `fact` to an earlier section's of the same key, if there is one.
    fn absorb(&mut self, fact: &Fact, title: &str) -> bool {
        if fact.listing != Listing::OwnRow {
            return false;
        }
        let shared = self.sections.iter_mut().find_map(|section| {
            let earlier = section.answers.iter_mut().find(|earlier| earlier.key == fact.key)?;
            // A section that is no part of a sheet gives the run's finding, so its doubts stand.
            Some((earlier, section.brief.is_some() && !self.disputed.contains(&fact.key)))
        });
        let Some((earlier, gives_way)) = shared else { return false };
        if Relation::of(Some(earlier), Some(fact)) == Relation::Differs {
            earlier.doubt(format!(
                "two parts of the run disagree: one measured {}, and that under {title} {}",
                earlier.shown, fact.shown
            ));
            self.disputed.push(fact.key.clone());
        } else if gives_way && !earlier.is_measured() && fact.is_measured() {
            *earlier = fact.clone();
        }
        true
    }

    /// Whether the run asked several of the questions that describe a card.
    pub fn is_sheet(&self) -> bool {
        !self.run.parts.is_empty()
            || self.sections.iter().filter(|section| section.brief.is_some()).count() > 1
    }

    pub fn answers(&self) -> impl Iterator<Item = &Fact> {
        self.sections.iter().flat_map(|section| &section.answers)
    }
}

impl Section {
    /// Its answers as a list shows them: without the details, and with each group in one row.
    pub(super) fn rows(&self) -> Vec<Fact> {
        let mut rows: Vec<Fact> = Vec::new();
        for fact in self.answers.iter().filter(|fact| fact.listing != Listing::Detail) {
            let reads_the_same = |row: &&mut Fact| {
                [row.listing, fact.listing] == [Listing::Grouped; 2]
                    && (&row.shown, row.status, &row.reason)
                        == (&fact.shown, fact.status, &fact.reason)
            };
            match rows.iter_mut().find(reads_the_same) {
                Some(row) => row.name += &format!(", {}", fact.name),
                None => rows.push(fact.clone()),
            }
        }
        rows
    }
}

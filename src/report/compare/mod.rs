//! Several runs held against the first, answer by answer and point by point.

mod answers;
mod page;
mod plots;
mod points;
mod significance;
mod text;

pub use page::comparison_page;
pub use text::comparison_text;

use serde_json::json;

use super::fact::Relation;
use super::finding::finding;
use super::section::Report;
use answers::Row;
use points::{FALSE_DISCOVERY_RATE, Pair};

pub struct NamedRun<'a> {
    /// As the user named it.
    pub path: String,
    /// From the comparison's page to the run's.
    pub link: Option<String>,
    pub report: Report<'a>,
}

pub struct Comparison<'a> {
    /// The first is the baseline. Never empty.
    runs: Vec<Entrant<'a>>,
    /// Every answer that any run has.
    rows: Vec<Row<'a>>,
    /// The least change of a median that counts, as a share of the baseline's.
    smallest_effect: f64,
}

struct Entrant<'a> {
    /// Its place among the runs.
    nth: usize,
    /// `A`, `B` and so on.
    letter: String,
    named: &'a NamedRun<'a>,
    /// Its points that the baseline has too; none for the baseline itself.
    pairs: Vec<Pair<'a>>,
    /// How its workload differs from the baseline's.
    other_workload: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// Holds each of the other `runs` against the first, which there must be.
    pub fn new(runs: &'a [NamedRun<'a>], smallest_effect: f64) -> Self {
        let baseline = &runs[0].report;
        let entrant = |(nth, named): (usize, &'a NamedRun<'a>)| Entrant {
            nth,
            letter: letter(nth),
            named,
            pairs: match nth {
                0 => Vec::new(),
                _ => points::pairs(baseline, &named.report, smallest_effect),
            },
            other_workload: answers::other_workload(baseline, &named.report),
        };
        let rows = answers::rows(&Vec::from_iter(runs.iter().map(|named| &named.report)));
        Self { runs: runs.iter().enumerate().map(entrant).collect(), rows, smallest_effect }
    }

    /// The key of each answer in which `entrant` is held against the baseline, with the result.
    fn relations(&self, entrant: &Entrant) -> Vec<(&str, Relation)> {
        self.rows.iter().filter_map(|row| Some((row.key, row.relations[entrant.nth]?))).collect()
    }

    /// What `--json` prints.
    pub fn record(&self) -> serde_json::Value {
        json!({
            "finding": text::conclusion(self),
            "smallest_effect": self.smallest_effect,
            "false_discovery_rate": FALSE_DISCOVERY_RATE,
            "runs": Vec::from_iter(self.runs.iter().map(|entrant| self.record_of(entrant))),
        })
    }

    fn record_of(&self, entrant: &Entrant) -> serde_json::Value {
        let relations = self.relations(entrant);
        let names = |wanted| {
            Vec::from_iter(relations.iter().filter(|item| item.1 == wanted).map(|item| item.0))
        };
        let known = relations.iter().filter(|item| item.1 != Relation::Unknown);
        let items =
            known.map(|item| json!({ "name": item.0, "differs": item.1 != Relation::Same }));
        let differences = names(Relation::Differs).len()
            + names(Relation::OnlyOne).len()
            + entrant.pairs.iter().filter(|pair| pair.significant).count();
        let NamedRun { path, report, .. } = entrant.named;
        let device = &report.run.device;
        json!({
            "label": entrant.letter,
            "path": path,
            "device": { "id": device.id, "name": device.name, "simulated": device.simulated },
            "complete": report.run.complete,
            "finding": finding(report),
            "differences": differences,
            "items": Vec::from_iter(items),
            "only_one": names(Relation::OnlyOne),
            "undetermined": names(Relation::Unknown),
            "other_workload": entrant.other_workload,
            "points": Vec::from_iter(entrant.pairs.iter().map(Pair::record)),
        })
    }
}

/// `A` to `Z`, then `A2` and on.
fn letter(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.to_string() } else { format!("{letter}{}", index / 26 + 1) }
}

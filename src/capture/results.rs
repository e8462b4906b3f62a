//! What a capture has so far: as its page, its bundle and its last words.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::doctor::bundle::Bundle;
use crate::doctor::{CUT_SHORT, Checkup};
use crate::error::{Error, Result};
use crate::questions;
use crate::record::{Check, CheckStatus as Status, Description, Run};
use crate::report::wording::{device_name, terminal_text};
use crate::report::{self, Block, Cell, Chapter, Listing, Table};
use crate::run::{Finished, Reply, resume, sheet};
use crate::store::{self, Folder, PAGE_FILE};

pub const BUNDLE_FILE: &str = "bundle.json";
const TITLES: [&str; 2] = ["Sweep", "Data sheet"];
const CONTRIBUTE: &str =
    "and attach it to an issue in setclash's repository. It holds no names and no paths.";

/// The sweep or the data sheet.
pub struct Stage {
    pub run: Run,
    pub folder: PathBuf,
    pub failure: Option<Error>,
}

impl Stage {
    pub fn of(Finished { run, failure, .. }: Finished, folder: PathBuf) -> Self {
        Self { run, folder, failure }
    }
}

pub struct Results {
    pub folder: Folder,
    pub checkup: Checkup,
    pub bundle: Bundle,
    pub sweep: Option<Stage>,
    pub card: Option<Stage>,
}

impl Results {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn device(&self) -> Option<&Description> {
        self.checkup.device.as_ref()
    }

    fn stages(&self) -> impl Iterator<Item = (&'static str, Option<&Stage>)> {
        TITLES.into_iter().zip([self.sweep.as_ref(), self.card.as_ref()])
    }

    fn chapters(&self) -> Vec<Chapter<'_>> {
        let chapters = self.stages().filter_map(|(title, stage)| {
            let link = store::link(self.path(), &stage?.folder.join(PAGE_FILE));
            Some(Chapter { title, link, report: questions::report(&stage?.run) })
        });
        chapters.collect()
    }

    /// Each thing that is missing, and why.
    fn missing(&self, chapters: &[Chapter]) -> Vec<[String; 2]> {
        let is_fault = |check: &&Check| matches!(check.status, Status::Failed | Status::Warning);
        let faults = self.checkup.checks.iter().filter(is_fault);
        let mut missing =
            Vec::from_iter(faults.map(|check| [check.name.clone(), check.message.clone()]));
        for (title, stage) in self.stages() {
            let why = match stage.map(|stage| &stage.run) {
                None if self.device().is_none() => Some("it needs a device"),
                None => Some("the capture ended before its turn"),
                // Its parts have their own reasons.
                Some(run)
                    if !run.parts.is_empty()
                        && run.controls.as_ref().is_some_and(|own| own.passed) =>
                {
                    None
                }
                Some(Run { error: Some(error), .. }) => {
                    Some(resume::without_advice(&error.message))
                }
                Some(run) => (!run.complete).then_some(CUT_SHORT),
            };
            missing.extend(why.map(|why| [title.to_owned(), why.to_owned()]));
        }
        for Chapter { report, .. } in chapters {
            let open = report
                .answers()
                .filter(|fact| fact.listing != Listing::Detail && !fact.is_measured());

            missing.extend(open.map(|fact| [fact.name.clone(), fact.reason.clone()]));
            missing
                .extend(report.run.why_uncounted().map(|why| ["counters", why].map(str::to_owned)));
        }
        // One cause often accounts for several.
        let mut grouped: Vec<[String; 2]> = Vec::new();
        for [name, why] in missing {
            match grouped.iter_mut().find(|earlier| earlier[1].starts_with(&why)) {
                Some(earlier) if earlier[0].split(", ").any(|own| own == name) => {}
                Some(earlier) => earlier[0] += &format!(", {name}"),
                None => grouped.push([name, why]),
            }
        }
        grouped
    }

    /// Writes the bundle and the page.
    pub fn write(&self) -> Result<()> {
        let runs = Vec::from_iter(self.card.iter().chain(&self.sweep).map(|stage| &stage.run));
        self.bundle.write(&self.checkup, &runs, &self.path().join(BUNDLE_FILE))?;

        let chapters = self.chapters();
        let sentences = |[name, text]: [String; 2]| [Cell::from(name), Cell::sentence(text)];
        let missing = self.missing(&chapters);
        let mut closing = Vec::new();
        if !missing.is_empty() {
            let table = Table::new(["What", "Why"], missing.into_iter().map(sentences));
            closing.push(("What is missing", vec![Block::Table(table)]));
        }
        closing.push(("Set-up", vec![report::checks_table(&self.checkup.checks)]));
        let contribute = format!("Read `{BUNDLE_FILE}`, which lies beside this page, {CONTRIBUTE}");
        closing.push(("Contribute it", vec![Block::Paragraph(contribute)]));
        self.folder.write(PAGE_FILE, &report::front_page(self.device(), &chapters, &closing))
    }

    /// `failure` is what ended the capture early, if anything did.
    pub fn reply(&self, failure: Option<Error>) -> Result<Reply> {
        let chapters = self.chapters();
        let found = Vec::from_iter(
            chapters.iter().map(|own| format!("{}: {}", own.title, report::finding(&own.report))),
        );
        let missing = self.missing(&chapters);
        let [page, bundle] = [PAGE_FILE, BUNDLE_FILE].map(|name| {
            store::place_for(&self.path().join(name)).ok().filter(|path| path.is_file())
        });
        let mut lines = Vec::from_iter(self.device().map(device_name));
        lines.extend(found.iter().cloned());
        lines.extend((!missing.is_empty()).then(|| "Missing:".to_owned()));
        lines.extend(missing.iter().map(|[name, why]| format!("  {name}: {why}")));
        lines.extend(
            bundle
                .iter()
                .map(|path| format!("To contribute it, read {} {CONTRIBUTE}", path.display())),
        );
        lines.extend(page.iter().map(|path| format!("Report: {}", path.display())));

        let shown = |path: &PathBuf| path.display().to_string();
        let [sweep, card] =
            [&self.sweep, &self.card].map(|stage| stage.as_ref().map(|own| shown(&own.folder)));
        let is_complete = self.stages().all(|(_, stage)| stage.is_some_and(|own| own.run.complete));
        let json = json!({
            "device": self.device(),
            "complete": is_complete,
            "finding": if found.is_empty() { "Nothing was measured.".to_owned() } else { found.join(" ") },
            "missing": Vec::from_iter(missing.iter().map(|[name, why]| json!({ "name": name, "reason": why }))),
            "sweep": sweep,
            "card": card,
            "bundle": bundle.as_ref().map(shown),
            "report": page.as_ref().map(shown),
        });
        Ok(Reply::new(&json, terminal_text(lines))?.failing(self.failure(failure, is_complete)))
    }

    fn failure(&self, early: Option<Error>, is_complete: bool) -> Option<Error> {
        let of_stage = |(title, stage): (&str, Option<&Stage>)| match stage {
            Some(Stage { failure: Some(error), .. }) => {
                let cause = Error::new(error.kind(), resume::without_advice(&error.to_string()));
                Some(cause.within(title.to_lowercase()))
            }
            Some(Stage { run, .. }) if run.complete => None,
            None if self.device().is_none() => self.checkup.failure.clone(),
            _ => Some(Error::timeout().within(title.to_lowercase())),
        };
        let error = early.or_else(|| self.stages().find_map(of_stage))?;
        // A sweep of `cargo bench` lies elsewhere, and only the data sheet can be resumed here.
        let (words, folder) = match (&self.sweep, &self.card) {
            (Some(sweep), Some(card)) if !sweep.folder.starts_with(self.path()) => {
                (&sheet::WORDS[..], &*card.folder)
            }
            _ => (&["capture"][..], self.path()),
        };
        Some(match is_complete || self.device().is_none() {
            true => error,
            false => resume::advised(error, "What was measured is", words, folder),
        })
    }
}

//! A run's record and its folder, from the first save to the report.

use std::path::{Path, PathBuf};

use super::logs;
use super::question::{self, Question};
use super::reply::Finished;
use crate::error::{Error, Result};
use crate::record::{Description, Run};
use crate::report;
use crate::store::{self, Batch, Entry, Folder, Kind, PAGE_FILE};
use crate::units::variable;

pub struct Recorder {
    pub run: Run,
    questions: &'static [Question],
    folder: Option<Folder>,
    /// The folder of all runs, if this one is in it.
    library: Option<PathBuf>,
    /// `run.json` is rewritten each time the points have doubled, which keeps its cost linear.
    next_checkpoint: usize,
}

/// The folder of all runs.
pub fn library() -> PathBuf {
    variable("SETCLASH_OUT").unwrap_or("results/runs".to_owned()).into()
}

/// Rewrites the list of the runs and captures in the folder `library`.
pub fn update_list(library: &Path) -> Result<()> {
    store::update_index(library, report::run_index)
}

/// A device's name for folders and benchmark ids: two devices never share one.
pub fn label(device: &Description) -> String {
    let words = match &device.digest {
        Some(digest) => {
            let file =
                Path::new(device.id.trim_start_matches("sim:")).file_stem().unwrap_or_default();
            format!("sim {:.32} {digest}", file.to_string_lossy())
        }
        None if device.simulated => device.id.clone(),
        None => format!("{} {:.40}", device.id.replace(':', ""), device.name),
    };
    let words: Vec<&str> =
        words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").to_ascii_lowercase()
}

impl Recorder {
    /// A record that is kept in memory until it is given a folder.
    pub fn new(questions: &'static [Question], run: Run) -> Self {
        Self { run, questions, folder: None, library: None, next_checkpoint: 0 }
    }

    /// Takes the folder that `--out` names, which must hold no run.
    pub fn vacant_folder(&self, path: &Path) -> Result<Folder> {
        let folder = Folder::lock(path)?;
        if store::holds_run(path) {
            return Err(Error::input(format!(
                "{} already holds a run; choose another --out, or finish a sweep or a data sheet there with --resume",
                path.display()
            )));
        }
        let files = self.questions.iter().flat_map(|question| question.files).copied();
        if let Some(name) = files
            .chain([report::POINTS_FILE, PAGE_FILE, store::JOURNAL_FILE, store::MAP_FILE])
            .find(|name| path.join(name).exists())
        {
            return Err(Error::input(format!(
                "{} would be overwritten; choose another --out",
                path.join(name).display()
            )));
        }
        Ok(folder)
    }

    pub fn keep_in(&mut self, folder: Folder) -> Result<()> {
        self.folder = Some(folder);
        self.save()
    }

    pub fn keep_among_runs(&mut self) -> Result<()> {
        let path = store::new_folder(self.library.insert(library()), &label(&self.run.device))?;
        self.keep_in(Folder::lock(&path)?)
    }

    pub fn path(&self) -> Option<&Path> {
        self.folder.as_ref().map(Folder::path)
    }

    pub fn warn(&mut self, warning: String) {
        if !self.run.warnings.contains(&warning) {
            crate::warn(&warning);
            self.run.warnings.push(warning);
            // The journal holds no warnings.
            self.next_checkpoint = 0;
        }
    }

    /// Records where `device` runs its timed loads, and what it has warned of on the way there.
    pub fn note_pin(&mut self, device: &Description) {
        self.run.device.pinned = device.pinned;
        self.run.device.compute_unit = device.compute_unit;
        device.warnings.iter().for_each(|warning| self.warn(warning.clone()));
    }

    pub fn save(&mut self) -> Result<()> {
        self.next_checkpoint = (2 * self.run.points.len()).max(16);
        let Some(folder) = &mut self.folder else { return Ok(()) };
        folder.save(&self.run).or_else(|_| {
            // On a disk that is nearly full, the raw times give way to the results.
            self.run.logs.clear();
            self.run.controls.iter_mut().for_each(|controls| controls.loads = None);
            folder.save(&self.run)
        })
    }

    /// Writes all that a reader needs of a run that goes on, since the process may not live to.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.save()?;
        self.write_pages().map(drop)
    }

    pub fn add(&mut self, entry: Entry) -> Result<()> {
        let appended = self.folder.as_mut().map_or(Ok(()), |folder| folder.append(&entry));
        entry.add_to(&mut self.run);
        appended.and_then(|()| {
            if self.run.points.len() >= self.next_checkpoint { self.save() } else { Ok(()) }
        })
    }

    /// Ends the run and writes its files. It is complete if `outcome` is not an error.
    pub fn finish(&mut self, outcome: Result<()>) -> Finished {
        self.run.complete = outcome.is_ok();
        self.close(outcome.err())
    }

    /// As [`finish`](Self::finish), for a run that did all its work, and may have `failure` as its result.
    pub fn finish_with(&mut self, failure: Option<Error>) -> Finished {
        self.run.complete = true;
        self.close(failure)
    }

    fn close(&mut self, failure: Option<Error>) -> Finished {
        self.run.error = failure.as_ref().map(Into::into);
        logs::prune(&mut self.run, self.questions);
        self.run.finding = Some(report::finding(&question::report(self.questions, &self.run)));
        // The pages come first, so that a run marked complete always has them.
        let pages = self.write_labels().and_then(|()| self.write_pages());
        self.run.complete &= pages.is_ok();
        let saved = self.save();
        self.run.complete &= saved.is_ok();
        let listed = self.write_library_index();
        let page = pages.clone().unwrap_or_default();
        self.finished(page, failure.or(pages.and(saved).and(listed).err()))
    }

    /// The run as it stands, with the `page` that it has.
    pub fn finished(&self, page: Option<PathBuf>, failure: Option<Error>) -> Finished {
        let mut summary = report::summary(&question::report(self.questions, &self.run));
        summary.extend(page.iter().map(|page| format!("Report: {}\n", page.display())));
        Finished { run: self.run.clone(), summary, has_report: page.is_some(), failure }
    }

    pub fn write_labels(&mut self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        store::write_labels(folder.path(), &mut self.run)
    }

    /// Returns the path of the page.
    fn write_pages(&self) -> Result<Option<PathBuf>> {
        let Some(folder) = self.path() else { return Ok(None) };
        let report = question::report(self.questions, &self.run);
        let mut batch = Batch::new(folder, Kind::Report);
        let tables = batch.add_all(&report::csv_files(&report))?;
        let mut names =
            Vec::from_iter(store::has_labels(folder, &self.run).then_some(store::MAP_FILE));
        names.extend(tables.iter().filter_map(|name| name.to_str()));
        let page = batch.add(PAGE_FILE, report::page(&report, &names).html)?;
        batch.commit().map(|()| Some(folder.join(page)))
    }

    fn write_library_index(&self) -> Result<()> {
        self.library.as_deref().map_or(Ok(()), update_list)
    }
}

//! A run's record and its folder, from the first save to the report.

use std::path::{Path, PathBuf};

use super::Settings;
use crate::error::{Error, Result};
use crate::record::{Config, Description, FORMAT, Run};
use crate::report;
use crate::store::{self, Entry, Folder};
use crate::units::variable;

pub const PAGE_FILE: &str = "index.html";

/// A run that has ended, well or not.
pub struct Finished {
    pub run: Run,
    /// Its `index.html`, if that was written.
    pub report: Option<PathBuf>,
    pub failure: Option<Error>,
}

impl Finished {
    /// Why answers are missing, if they are.
    pub fn cause(&self) -> String {
        self.failure.as_ref().map(Error::to_string).unwrap_or_default()
    }
}

pub struct Recorder {
    pub run: Run,
    folder: Option<Folder>,
    /// The folder of all runs, if this one is in it.
    library: Option<PathBuf>,
    /// `run.json` is rewritten each time the points have doubled, which keeps its cost linear.
    next_checkpoint: usize,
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

pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Takes the folder that `--out` names, which must hold no run.
pub fn vacant_folder(path: &Path) -> Result<Folder> {
    let folder = Folder::lock(path)?;
    if store::holds_run(path) {
        return Err(Error::input(format!(
            "{} already holds a run; choose another --out, or finish a sweep there with --resume",
            path.display()
        )));
    }
    if let Some(name) = report::CSV_FILES
        .into_iter()
        .chain([PAGE_FILE, store::JOURNAL_FILE, store::MAP_FILE])
        .find(|name| path.join(name).exists())
    {
        return Err(Error::input(format!(
            "{} would be overwritten; choose another --out",
            path.join(name).display()
        )));
    }
    Ok(folder)
}

impl Recorder {
    /// A record that is kept in memory until it is given a folder.
    pub fn new(
        command: &str,
        settings: &Settings,
        device: Description,
        config: Config,
        seed: u64,
    ) -> Self {
        let warnings = device.warnings.clone();
        let mut recorder = Self::of(Run {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started: now(),
            command: settings.command(command, &device.id, seed),
            complete: false,
            seed,
            device,
            config,
            finding: None,
            ways: None,
            trends: Vec::new(),
            controls: None,
            sets: Vec::new(),
            strided_set: None,
            points: Vec::new(),
            control_rings: Vec::new(),
            counters: None,
            probe: None,
            operators: None,
            levels: None,
            pad: None,
            map: None,
            sequences: Vec::new(),
            simulated_seconds: None,
            resumed: Vec::new(),
            warnings: Vec::new(),
            error: None,
        });
        warnings.into_iter().for_each(|warning| recorder.warn(warning));
        recorder
    }

    pub fn of(run: Run) -> Self {
        Self { run, folder: None, library: None, next_checkpoint: 0 }
    }

    /// Starts to keep the record in `folder`, or in a new one among the other runs.
    pub fn keep_in(&mut self, folder: Option<Folder>) -> Result<()> {
        self.folder = Some(match folder {
            Some(folder) => folder,
            None => {
                let library = self
                    .library
                    .insert(variable("SETCLASH_OUT").unwrap_or("results/runs".to_owned()).into());
                Folder::lock(&store::new_folder(library, &label(&self.run.device))?)?
            }
        });
        self.save()
    }

    pub fn path(&self) -> Option<&Path> {
        self.folder.as_ref().map(Folder::path)
    }

    pub fn warn(&mut self, warning: String) {
        if !self.run.warnings.contains(&warning) {
            crate::warn(format_args!("{warning}"));
            self.run.warnings.push(warning);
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
        self.folder.as_mut().map_or(Ok(()), |folder| folder.save(&self.run))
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
        self.run.finding = Some(report::finding(&self.run));
        // The pages come first, so that a run marked complete always has them.
        let pages = self.write_pages();
        let report = self.path().filter(|_| pages.is_ok()).map(|path| path.join(PAGE_FILE));
        self.run.complete &= pages.is_ok();
        let saved = self.save();
        self.run.complete &= saved.is_ok();
        let listed = self.write_library_index();
        let failure = failure.or(pages.and(saved).and(listed).err());
        Finished { run: self.run.clone(), report, failure }
    }

    fn write_pages(&self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        if let Some(lines) = self.run.map.as_ref().and_then(|map| map.lines.as_ref()) {
            store::write_map(&folder.path().join(store::MAP_FILE), lines)?;
        }
        report::csv_files(&self.run)
            .iter()
            .try_for_each(|(name, text)| folder.write(name, text))?;
        folder.write(PAGE_FILE, &report::html(&self.run))
    }

    fn write_library_index(&self) -> Result<()> {
        let Some(library) = &self.library else { return Ok(()) };
        store::update_index(&library.join(PAGE_FILE), report::run_index)
    }
}

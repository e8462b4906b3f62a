//! Run folders. `run.json` is replaced whole or not at all, and each point is appended to a journal
//! as it ends, so that a run opens with all its finished points however the process died.

mod folder;
mod library;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

pub use folder::Folder;
pub use library::{headings, new_folder};

use crate::error::{Error, Result};
use crate::experiment::conclusion;
use crate::record::{ControlRing, FORMAT, Point, Run};
use crate::text;
use crate::units::{Bytes, GIB};

const RUN_FILE: &str = "run.json";
const JOURNAL_FILE: &str = "journal.jsonl";
const LARGEST_RUN_FILE: u64 = GIB;

/// One line of the journal.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub point: Point,
    pub control: Option<ControlRing>,
}

impl Entry {
    pub fn add_to(self, run: &mut Run) {
        run.points.push(self.point);
        run.control_rings.extend(self.control);
    }
}

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(".part");
    let write = || {
        let mut file = File::create(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_data()?;
        fs::rename(&draft, path)
    };
    write().map_err(|cause| {
        let _ = fs::remove_file(&draft);
        Error::unwritable(path, &cause)
    })
}

/// Whether `folder` holds a run, finished or not.
pub fn holds_run(folder: &Path) -> bool {
    folder.join(RUN_FILE).exists()
}

/// Opens a run folder or its `run.json`, with the points of its journal.
pub fn load(path: &Path) -> Result<Run> {
    let file: PathBuf = if path.is_dir() { path.join(RUN_FILE) } else { path.into() };
    let mut text = String::new();
    File::open(&file)
        .and_then(|opened| match opened.metadata()?.len() {
            0..=LARGEST_RUN_FILE => text::decode(BufReader::new(opened)),
            _ => Err(io::Error::other(format!(
                "it is over the limit of {}",
                Bytes(LARGEST_RUN_FILE)
            ))),
        })
        .and_then(|decoded| decoded.take(LARGEST_RUN_FILE).read_to_string(&mut text))
        .map_err(|cause| Error::unreadable(&file, &cause))?;
    let mut run = parse(&text).map_err(|error| error.within(file.display()))?;
    if !run.complete && file.ends_with(RUN_FILE) {
        merge_journal(&mut run, &file.with_file_name(JOURNAL_FILE))?;
    }
    // A sweep that was killed has no conclusion yet, and those of the first release have none at all.
    if run.ways.is_none() && !run.config.lines.is_empty() {
        conclusion::conclude(&mut run, None);
    }
    Ok(run)
}

/// Parses the text of a `run.json`.
pub fn parse(text: &str) -> Result<Run> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u64,
    }
    let not_a_run = |cause| {
        Error::input(format!(
            "this is not a setclash run ({cause}); give a run folder or its run.json"
        ))
    };
    match serde_json::from_str::<Versioned>(text).map_err(not_a_run)?.format {
        format if format > u64::from(FORMAT) => Err(Error::input(format!(
            "the run has format {format}, and this setclash reads up to format {FORMAT}; upgrade setclash"
        ))),
        _ => serde_json::from_str(text).map_err(not_a_run),
    }
}

fn merge_journal(run: &mut Run, path: &Path) -> Result<()> {
    let journal = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => other.map_err(|cause| Error::unreadable(path, &cause))?,
    };
    let mut known: HashSet<String> = run.points.iter().map(|point| point.id.clone()).collect();
    for (line, number) in BufReader::new(journal).split(b'\n').zip(1..) {
        match serde_json::from_slice::<Entry>(&line.map_err(|cause| Error::unreadable(path, &cause))?) {
            Ok(entry) if known.insert(entry.point.id.clone()) => entry.add_to(run),
            Ok(_) => {}
            // The process died while it wrote this line, so the point had not ended.
            Err(cause) if cause.is_eof() => {}
            Err(_) => run.warnings.push(format!("line {number} of the journal is damaged, so its point is missing; --resume measures it again")),
        }
    }
    Ok(())
}

//! Run folders. `run.json` is replaced whole or not at all, and each point is appended to a journal
//! as it ends, so that a run opens with all its finished points however the process died.

mod batch;
mod draft;
mod earlier;
mod folder;
mod ledger;
mod library;
mod map_file;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde::de::IgnoredAny;

pub use batch::Batch;
pub use draft::clear_drafts;
pub use folder::Folder;
pub use ledger::Kind;
pub use library::{Listed, update_index};
pub use map_file::{copy_labels, has_labels, write_labels};

use crate::error::{Error, Result};
use crate::record::{Bundle, ControlRing, FORMAT, Point, Run};
use crate::text;
use crate::units::{Bytes, GIB};

pub const RUN_FILE: &str = "run.json";
pub const JOURNAL_FILE: &str = "journal.jsonl";
pub const MAP_FILE: &str = "map.csv";
pub const PAGE_FILE: &str = "index.html";
pub const PLOTS_FOLDER: &str = "plots";
/// The run folders of a capture.
pub const SWEEP_FOLDER: &str = "sweep";
pub const CARD_FOLDER: &str = "card";
const LOCK_FILE: &str = ".lock";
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

/// Writes one file, and the folders for it. One in the way that setclash did not write is refused.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    let (mut batch, name) = batch_for(path);
    batch.add(name, text)?;
    batch.commit()
}

/// Where [`write_file`] would put `path`, which is elsewhere if the file there has been edited.
pub fn place_for(path: &Path) -> Result<PathBuf> {
    let (mut batch, name) = batch_for(path);
    batch.name_for(name).map(|name| path.with_file_name(name))
}

fn batch_for(path: &Path) -> (Batch, &Path) {
    let (folder, name) =
        path.parent().zip(path.file_name()).unwrap_or(("".as_ref(), path.as_ref()));
    let folder = if folder.as_os_str().is_empty() { ".".as_ref() } else { folder };
    (Batch::wary(folder, Kind::Other), name.as_ref())
}

/// Makes a folder that nothing else has, named for the time and for `label`.
pub fn new_folder(root: &Path, label: &str) -> Result<PathBuf> {
    fs::create_dir_all(root).map_err(|cause| Error::unwritable(root, &cause))?;
    let name = format!("{}-{label}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    let mut path = root.join(&name);
    for copy in 2.. {
        match fs::create_dir(&path) {
            Ok(()) => break,
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                path = root.join(format!("{name}-{copy}"))
            }
            Err(cause) => return Err(Error::unwritable(&path, &cause)),
        }
    }
    Ok(path)
}

/// Empty if `folder` cannot be read.
fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|own| own.file_name().into_string())
}

/// A link from a page in `folder` to `page`, if both exist on one drive.
pub fn link(folder: &Path, page: &Path) -> Option<String> {
    let way = pathdiff::diff_paths(page.canonicalize().ok()?, folder.canonicalize().ok()?)?;
    way.is_relative().then_some(way.to_str()?.replace(MAIN_SEPARATOR, "/"))
}

/// Whether `folder` holds a run, finished or not.
pub fn holds_run(folder: &Path) -> bool {
    folder.join(RUN_FILE).exists()
}

/// The file that `path` stands for. A capture's folder stands for its data sheet, or else its sweep.
pub fn run_file(path: &Path) -> PathBuf {
    if !path.is_dir() {
        return path.into();
    }
    let mut folders = ["", CARD_FOLDER, SWEEP_FOLDER].into_iter().map(|name| path.join(name));
    folders.find(|folder| holds_run(folder)).unwrap_or(path.into()).join(RUN_FILE)
}

/// The folder that `path` stands for, unless it is a bundle or a copy under another name.
pub fn run_folder(path: &Path) -> Option<PathBuf> {
    let file = run_file(path).canonicalize().ok().filter(|file| file.ends_with(RUN_FILE))?;
    file.parent().map(Path::to_owned)
}

/// Opens a run folder or its `run.json`, with the points of its journal.
pub fn load(path: &Path) -> Result<Run> {
    let file = run_file(path);
    let mut run = parse(&read(&file)?).map_err(|error| error.within(file.display()))?;
    if !run.complete && file.ends_with(RUN_FILE) {
        merge_journal(&mut run, &file.with_file_name(JOURNAL_FILE))?;
    }
    Ok(run)
}

/// Opens `path` if it is a bundle.
pub fn load_bundle(path: &Path) -> Result<Option<Bundle>> {
    if !path.is_file() {
        return Ok(None);
    }
    let text = read(path)?;
    // What is no bundle, or has a run all the same, is left to `load`.
    let Ok(Outline { linked_hip: Some(_), run, .. }) = outline(&text) else { return Ok(None) };
    match serde_json::from_str(&text) {
        Err(cause) if run.is_none() => {
            let message = format!("this bundle cannot be read ({cause}); write it again");
            Err(Error::input(message).caused_by(cause).within(path.display()))
        }
        bundle => Ok(bundle.ok()),
    }
}

fn read(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| match opened.metadata()?.len() {
            0..=LARGEST_RUN_FILE => Ok(text::decoded(opened)),
            _ => Err(io::Error::other(format!(
                "it is over the limit of {}",
                Bytes(LARGEST_RUN_FILE)
            ))),
        })
        .and_then(|decoded| decoded.take(LARGEST_RUN_FILE).read_to_end(&mut bytes))
        .map_err(|cause| Error::unreadable(file, &cause))?;
    text::refuse_zeros(&bytes).map_err(|error| error.within(file.display()))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|other| String::from_utf8_lossy(other.as_bytes()).into_owned()))
}

/// What tells a run from a bundle, with or without one.
#[derive(serde::Deserialize)]
struct Outline {
    format: u64,
    run: Option<IgnoredAny>,
    /// Every bundle has it.
    linked_hip: Option<IgnoredAny>,
}

fn outline(text: &str) -> Result<Outline> {
    match serde_json::from_str(text).map_err(not_a_run)? {
        Outline { format, .. } if format > u64::from(FORMAT) => Err(Error::input(format!(
            "the run has format {format}, and this setclash reads up to format {FORMAT}; upgrade setclash"
        ))),
        outline => Ok(outline),
    }
}

fn not_a_run(cause: serde_json::Error) -> Error {
    Error::input(format!("this is not a setclash run ({cause}); give a run folder or its run.json"))
        .caused_by(cause)
}

/// Parses the text of a `run.json`, or of a bundle that holds one.
pub fn parse(text: &str) -> Result<Run> {
    #[derive(serde::Deserialize)]
    struct Holder {
        run: Run,
    }
    match outline(text)? {
        Outline { run: Some(_), .. } => {
            serde_json::from_str(text).map(|Holder { run }| run).map_err(not_a_run)
        }
        Outline { linked_hip: Some(_), .. } => Err(Error::input(
            "this bundle holds checks and no run; give it alone to `setclash report`, which draws them",
        )),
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
        let line = line.map_err(|cause| Error::unreadable(path, &cause))?;
        match serde_json::from_str::<Entry>(&String::from_utf8_lossy(&line)) {
            Ok(entry) if known.insert(entry.point.id.clone()) => entry.add_to(run),
            Ok(_) => {}
            // The process died while it wrote this line, so the point had not ended.
            Err(cause) if cause.is_eof() => {}
            Err(_) => run.warnings.push(format!("line {number} of the journal is damaged, so its point is missing; --resume measures it again")),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_opens_as_an_editor_saved_it() {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
        let mut folders = stored.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let mut run = load(&folders.find(|folder| holds_run(folder)).unwrap()).unwrap();
        run.device.name = "Jürgen’s card".to_owned();
        let text = serde_json::to_string(&run).unwrap();
        let marked = format!("\u{feff}{text}");
        let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let open = |bytes: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, bytes).unwrap();
            load(file.path())
        };
        let western = encoding_rs::WINDOWS_1252.encode(&text).0;
        for form in [text.as_bytes(), marked.as_bytes(), &wide] {
            assert_eq!(open(form).unwrap().device.name, run.device.name);
        }
        assert_eq!(open(&western).unwrap().device.name, "J\u{fffd}rgen\u{fffd}s card");
        assert!(open(&wide[2..]).err().unwrap().to_string().contains("UTF-16"));
    }
}

//! Run folders. `run.json` is replaced whole or not at all, and each point is appended to a journal
//! as it ends, so that a run opens with all its finished points however the process died.

mod batch;
mod draft;
mod earlier;
mod folder;
mod ledger;
mod library;
mod map_file;
mod read;

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::{fs, io};

pub use batch::Batch;
pub use draft::clear_drafts;
pub use folder::Folder;
pub use ledger::Kind;
pub use library::{Listed, update_index};
pub use map_file::{copy_labels, has_labels, write_labels};
pub use read::{load, load_bundle};

use crate::error::{Error, Result};
use crate::record::{ControlRing, Point, Run};

pub const RUN_FILE: &str = "run.json";
pub const JOURNAL_FILE: &str = "journal.jsonl";
pub const MAP_FILE: &str = "map.csv";
pub const PAGE_FILE: &str = "index.html";
pub const PLOTS_FOLDER: &str = "plots";
/// The run folders of a capture.
pub const SWEEP_FOLDER: &str = "sweep";
pub const CARD_FOLDER: &str = "card";
const LOCK_FILE: &str = ".lock";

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

//! A folder of run folders, such as `results/runs`.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::{RUN_FILE, guard, write_atomically};
use crate::error::{Error, Result};

/// Makes a folder that no other run has, named for the time and for `label`.
pub fn new_folder(root: &Path, label: &str) -> Result<PathBuf> {
    fs::create_dir_all(root).map_err(|cause| Error::unwritable(root, &cause))?;
    let name = format!("{}-{label}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    let mut path = root.join(&name);
    for copy in 2.. {
        match fs::create_dir(&path) {
            Ok(()) => break,
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                path = root.join(format!("{name}-{copy}"))
            }
            Err(cause) => return Err(Error::unwritable(&path, &cause)),
        }
    }
    Ok(path)
}

/// Rewrites the page at `index`, titled "Runs", that lists the runs beside it.
pub fn update_index<T: DeserializeOwned>(
    index: &Path,
    render: fn(&[(String, T)]) -> String,
) -> Result<()> {
    if !guard::is_free_for_page(index, "Runs") {
        crate::warn(format_args!(
            "{} is not setclash's list of runs, so it stays as it is",
            index.display()
        ));
        return Ok(());
    }
    // Without turns, a list that was read earlier could be written later. Some file systems have no locks.
    let turn = File::options().create(true).append(true).open(index.with_file_name(".index.lock"));
    let _ = turn.as_ref().map(File::lock);
    write_atomically(index, render(&headings(index.parent().unwrap_or(index))))
}

/// Each run folder's name, with as much of its run as `T` asks for. Newest first.
fn headings<T: DeserializeOwned>(root: &Path) -> Vec<(String, T)> {
    let heading = |entry: fs::DirEntry| {
        let text = fs::read_to_string(entry.path().join(RUN_FILE)).ok()?;
        Some((entry.file_name().into_string().ok()?, serde_json::from_str(&text).ok()?))
    };
    let mut headings: Vec<(String, T)> =
        fs::read_dir(root).into_iter().flatten().flatten().filter_map(heading).collect();
    headings.sort_by(|a, b| b.0.cmp(&a.0));
    headings
}

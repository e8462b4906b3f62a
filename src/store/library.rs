//! A folder of run folders, such as `results/runs`.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::RUN_FILE;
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

/// Each run folder's name, with as much of its run as `T` asks for. Newest first.
pub fn headings<T: DeserializeOwned>(root: &Path) -> Vec<(String, T)> {
    let heading = |entry: fs::DirEntry| {
        let file = File::open(entry.path().join(RUN_FILE)).ok()?;
        Some((
            entry.file_name().into_string().ok()?,
            serde_json::from_reader(BufReader::new(file)).ok()?,
        ))
    };
    let mut headings: Vec<(String, T)> =
        fs::read_dir(root).into_iter().flatten().flatten().filter_map(heading).collect();
    headings.sort_by(|a, b| b.0.cmp(&a.0));
    headings
}

//! The hits that gem5 counted for each sequence, from a folder of its statistics.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::profiler::{self, Format};

/// For each of `count` sequences, its L2 hits, if the folder has a file or a folder with its number.
pub fn hits(folder: &Path, count: usize) -> Result<Vec<Option<u64>>> {
    let mut files: BTreeMap<usize, PathBuf> = BTreeMap::new();
    for entry in folder.read_dir().map_err(|cause| Error::unreadable(folder, &cause))? {
        let path = entry.map_err(|cause| Error::unreadable(folder, &cause))?.path();
        let Some((number, file)) = number(&path).zip(statistics(&path)) else { continue };
        if !(1..=count).contains(&number) {
            return Err(Error::input(format!(
                "{} is numbered {number}, but the sequences count from 1 to {count}; rename or move it",
                path.display()
            )));
        } else if let Some(other) = files.insert(number, file.clone()) {
            return Err(Error::input(format!(
                "{} and {} are both numbered {number}; keep one for each sequence",
                other.display(),
                file.display()
            )));
        }
    }
    if files.is_empty() {
        return Err(Error::input(format!(
            "{} holds no numbered statistics; give each sequence a folder such as sequence_1, with gem5's stats.txt in it",
            folder.display()
        )));
    }
    (1..=count).map(|number| files.get(&number).map_or(Ok(None), |file| read(file))).collect()
}

/// The last number in a name.
fn number(path: &Path) -> Option<usize> {
    let name = path.file_name()?.to_str()?;
    name.split(|c: char| !c.is_ascii_digit()).rfind(|digits| !digits.is_empty())?.parse().ok()
}

fn statistics(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let own = (name.ends_with(".txt") || name.ends_with(".txt.gz")).then(|| path.to_owned());
    own.into_iter()
        .chain(["stats.txt", "m5out/stats.txt"].map(|inner| path.join(inner)))
        .find(|file| file.is_file())
}

/// A file may hold several dumps. Whether they add up or start afresh, the kernel's has the most hits.
fn read(file: &Path) -> Result<Option<u64>> {
    let profile = profiler::read::read(file, &[])?;
    if profile.format != Format::Gem5 {
        return Err(Error::input(format!(
            "{} holds a profiler's counters; --gem5 takes gem5's stats.txt",
            file.display()
        )));
    }
    Ok(profile.dispatches.iter().filter_map(|dump| dump.hits().total()).max())
}

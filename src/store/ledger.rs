//! A folder's record of the files that setclash wrote there: a digest, a kind and a name on each line.
//!
//! A file is noted before it takes its name, and no line is ever removed. So whenever a process
//! dies, the file that it leaves is in the ledger, be it the old one or the new.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const FILE: &str = ".setclash-ledger";

/// What a file is for. It gives way only to another of its kind.
#[derive(Clone, Copy, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    /// `run.json`.
    Record,
    /// The `map.csv` of a run, which cannot be had again.
    Labels,
    /// What is drawn or copied from a run.
    Report,
    /// The list of runs.
    List,
    Other,
}

/// What the ledger says of a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Noted {
    Unchanged,
    Edited,
    AsAnotherKind,
    Never,
}

pub struct Ledger {
    folder: PathBuf,
    kind: Kind,
    /// Its length when it was last read.
    bytes: u64,
    /// These two are of `kind`. They are not paired, as a user may rename `x.new.csv` to `x.csv`.
    names: HashSet<String>,
    digests: HashSet<String>,
    other_names: HashSet<String>,
}

/// It tells an edit from none, and is no defence against forgery.
pub fn digest(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher) = (File::open(path)?, fnv::FnvHasher::default());
    let mut block = vec![0; 1 << 16];
    loop {
        match file.read(&mut block)? {
            0 => return Ok(format!("{:016x}", hasher.finish())),
            length => hasher.write(&block[..length]),
        }
    }
}

impl Ledger {
    pub fn of(folder: &Path, kind: Kind) -> Self {
        let [names, digests, other_names] = Default::default();
        Self { folder: folder.to_owned(), kind, bytes: 0, names, digests, other_names }
    }

    /// In a folder of several users, one who may not add to a file goes on in the next.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let more = (2..).map(|nth| format!("{FILE}-{nth}"));
        std::iter::once(FILE.to_owned()).chain(more).map(|name| self.folder.join(name))
    }

    /// Takes in what any process has added.
    fn catch_up(&mut self) {
        let files = Vec::from_iter(self.files().take_while(|file| file.exists()));
        let bytes = files.iter().flat_map(fs::metadata).map(|about| about.len()).sum();
        if std::mem::replace(&mut self.bytes, bytes) == bytes {
            return;
        }
        for text in files.iter().flat_map(fs::read) {
            for line in String::from_utf8_lossy(&text).lines() {
                let [digest, kind, name] = Vec::from_iter(line.splitn(3, ' '))[..] else {
                    continue;
                };
                if kind == self.kind.as_ref() {
                    self.digests.insert(digest.to_owned());
                    self.names.insert(name.to_owned());
                } else {
                    self.other_names.insert(name.to_owned());
                }
            }
        }
    }

    /// Take the `digest` first: what another process has put in place by then, it has noted too.
    pub fn look_up(&mut self, name: &Path, digest: Option<&str>) -> Noted {
        self.catch_up();
        let name = &*name.to_string_lossy();
        match self.names.contains(name) {
            true if digest.is_some_and(|own| self.digests.contains(own)) => Noted::Unchanged,
            true => Noted::Edited,
            false if self.other_names.contains(name) => Noted::AsAnotherKind,
            false => Noted::Never,
        }
    }

    /// Adds these names with their digests, and returns once they are on disk.
    pub fn note<'a>(&mut self, files: impl Iterator<Item = (&'a Path, &'a str)>) -> io::Result<()> {
        let mut lines = String::new();
        for (name, digest) in files {
            if self.look_up(name, Some(digest)) != Noted::Unchanged {
                // The break comes first, to end a line that a full disk has cut short.
                lines += &format!("\n{digest} {} {}", self.kind.as_ref(), name.display());
            }
        }
        for path in self.files().take_while(|_| !lines.is_empty()) {
            match File::options().create(true).append(true).open(&path) {
                Err(_) if path.exists() => {}
                opened => {
                    let mut file = opened?;
                    // NFS appends safely only under a lock.
                    let _ = file.lock();
                    return file.write_all(lines.as_bytes()).and_then(|()| file.sync_data());
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ledger_goes_on_after_a_cut_line_and_beside_a_file_that_it_may_not_write() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, name) = (folder.path(), Path::new("a b.csv"));
        fs::create_dir(folder.join(FILE)).unwrap();
        fs::write(folder.join(format!("{FILE}-2")), "\n01 report a b.csv\n02 rep").unwrap();
        let mut reader = Ledger::of(folder, Kind::Report);
        assert!(reader.look_up(name, Some("02")) == Noted::Edited);
        Ledger::of(folder, Kind::Report).note([(name, "02")].into_iter()).unwrap();
        for digest in ["01", "02"] {
            assert!(reader.look_up(name, Some(digest)) == Noted::Unchanged);
        }
        assert!(Ledger::of(folder, Kind::List).look_up(name, Some("02")) == Noted::AsAnotherKind);
    }
}

//! A run folder that this process alone may write.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::batch::Batch;
use super::draft::clear_drafts;
use super::ledger::Kind;
use super::{Entry, JOURNAL_FILE, LOCK_FILE, RUN_FILE};
use crate::error::{Error, Result};
use crate::record::Run;

pub struct Folder {
    path: PathBuf,
    journal: Option<File>,
    /// The system lets go of it when the process ends, however it ends.
    _lock: File,
}

impl Folder {
    /// Creates the folder if need be, and takes it.
    pub fn lock(path: &Path) -> Result<Self> {
        if path.is_file() {
            return Err(Error::input(format!("--out {} is a file; give a folder", path.display())));
        }
        clear_drafts(path);
        let lock = fs::create_dir_all(path)
            .and_then(|()| File::options().create(true).append(true).open(path.join(LOCK_FILE)))
            .map_err(|cause| Error::unwritable(path, &cause))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::input(format!(
                    "another setclash is writing {}; wait for it, or choose another --out",
                    path.display()
                )));
            }
            // Some cluster file systems are mounted without locks.
            Err(TryLockError::Error(cause)) => crate::warn(format_args!(
                "{} cannot be locked ({cause}); let no other run write it",
                path.display()
            )),
            Ok(()) => {}
        }
        Ok(Self { path: path.to_owned(), journal: None, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes `run.json`, after which the journal has nothing to add and starts afresh.
    pub fn save(&mut self, run: &Run) -> Result<()> {
        let text = serde_json::to_string(run).map_err(|cause| Error::system(cause.to_string()))?;
        self.write_as(Kind::Record, RUN_FILE, &text)?;
        self.journal = None;
        let journal = self.path.join(JOURNAL_FILE);
        match fs::remove_file(&journal) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                Err(Error::unwritable(&journal, &cause))
            }
            _ => Ok(()),
        }
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let path = self.path.join(JOURNAL_FILE);
        let mut append = || {
            let journal = match &mut self.journal {
                Some(journal) => journal,
                none => none.insert(File::options().create(true).append(true).open(&path)?),
            };
            journal.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
        };
        append().map_err(|cause| Error::unwritable(&path, &cause))
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        self.write_as(Kind::Other, name, text)
    }

    fn write_as(&self, kind: Kind, name: &str, text: &str) -> Result<()> {
        let mut batch = Batch::new(&self.path, kind);
        batch.add(name, text)?;
        batch.commit()
    }
}

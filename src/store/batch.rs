//! The one way to write into a user's folder. It replaces or removes only a file that is byte for
//! byte what setclash wrote.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::NamedTempFile;

use super::draft::{self, clear_drafts};
use super::earlier::looks_ours;
use super::ledger::{self, Kind, Ledger, Noted};
use super::{MAP_FILE, PAGE_FILE, PLOTS_FOLDER, holds_run, names_in, new_folder};
use crate::error::{Error, Result};

/// What lies under a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Nothing,
    Ours,
    /// It stays, and a new one goes beside it.
    Edited,
    /// It seems to be ours, but no ledger has it. It is set aside.
    Unvouched,
    Foreign,
}

/// A file that is about to take a name, or with no draft to lose it.
struct Change {
    name: PathBuf,
    old: Standing,
    /// With its digest.
    draft: Option<(NamedTempFile, String)>,
}

/// Files for one folder. Nothing there changes before all are drafted, so a refusal or a full disk
/// leaves it as it was.
pub struct Batch {
    folder: PathBuf,
    kind: Kind,
    ledger: Ledger,
    refuses: bool,
    changes: Vec<Change>,
    /// Made when the first file is set aside.
    aside: Option<PathBuf>,
}

impl Batch {
    /// No file in the way makes it fail, as a measurement needs.
    pub fn new(folder: &Path, kind: Kind) -> Self {
        clear_drafts(folder);
        let (ledger, folder) = (Ledger::of(folder, kind), folder.to_owned());
        Self { folder, kind, ledger, refuses: false, changes: Vec::new(), aside: None }
    }

    /// Outside a run's folder it refuses a foreign file in the way, which suggests a wrong `--out`.
    pub fn wary(folder: &Path, kind: Kind) -> Self {
        Self { refuses: !holds_run(folder), ..Self::new(folder, kind) }
    }

    pub fn is_in(&self, folder: &Path) -> bool {
        self.folder.canonicalize().is_ok_and(|own| folder.canonicalize().is_ok_and(|it| it == own))
    }

    /// Drafts a file, and returns the name that it will have.
    pub fn add(&mut self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        self.stream(name.as_ref(), |file| file.write_all(content.as_ref()))
    }

    /// As [`add`](Self::add), for each of `files`.
    pub fn add_all(
        &mut self,
        files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
    ) -> Result<Vec<PathBuf>> {
        files.iter().map(|(name, content)| self.add(name, content)).collect()
    }

    /// As [`add`](Self::add), for a file that is too large to be held.
    pub fn stream(
        &mut self,
        name: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let unwritable = |cause| Error::unwritable(&path, &cause);
        let draft = draft::write(path.parent().unwrap_or(&path), fill).map_err(unwritable)?;
        let digest = ledger::digest(draft.path()).map_err(unwritable)?;
        let (name, old) = self.place(name, Some(&digest))?;
        self.changes.push(Change { name: name.clone(), old, draft: Some((draft, digest)) });
        Ok(name)
    }

    /// The name that a file with this `digest` gets in place of `name`, and what is there now.
    fn place(&mut self, name: &Path, digest: Option<&str>) -> Result<(PathBuf, Standing)> {
        let path = self.folder.join(name);
        let old = self.standing(name, digest);
        let why = match old {
            Standing::Nothing | Standing::Ours | Standing::Unvouched => {
                return Ok((name.to_owned(), old));
            }
            // A run is found by this file's name, so it can take no other.
            _ if self.kind == Kind::Record => return Ok((name.to_owned(), Standing::Unvouched)),
            Standing::Foreign if self.refuses => {
                return Err(Error::input(format!(
                    "{} would be overwritten, and this command did not write it; move it, or write somewhere else",
                    path.display()
                )));
            }
            Standing::Foreign => "was not written by this command",
            Standing::Edited => "has been edited",
        };
        let mut beside = name.with_extension("").into_os_string();
        beside.push(".new");
        beside.extend(name.extension().into_iter().flat_map(|own| [".".as_ref(), own]));
        let (beside, old) = self.place(beside.as_ref(), digest)?;
        let new = self.folder.join(&beside);
        tell(&path, format_args!("{why}, so it is kept; the new one is {}", new.display()));
        Ok((beside, old))
    }

    /// The name that [`add`](Self::add) would give, or its refusal.
    pub fn name_for(&mut self, name: &Path) -> Result<PathBuf> {
        self.place(name, None).map(|(name, _)| name)
    }

    /// `new` is the digest of what is to replace it, if anything is.
    fn standing(&mut self, name: &Path, new: Option<&str>) -> Standing {
        let path = self.folder.join(name);
        match path.symlink_metadata() {
            Err(_) => return Standing::Nothing,
            Ok(about) if !about.is_file() => return Standing::Foreign,
            // As `mktemp` leaves it.
            Ok(about) if about.len() == 0 => return Standing::Nothing,
            Ok(_) => {}
        }
        let old = ledger::digest(&path).ok();
        match self.ledger.look_up(name, old.as_deref()) {
            _ if new.is_some() && old.as_deref() == new => Standing::Ours,
            Noted::Unchanged => Standing::Ours,
            Noted::Edited => Standing::Edited,
            // A map with no such page may be a user's own, which a device file names.
            Noted::Never if name == Path::new(MAP_FILE) && !self.has_earlier_page() => {
                Standing::Foreign
            }
            Noted::Never if looks_ours(&path) => Standing::Unvouched,
            Noted::Never | Noted::AsAnotherKind => Standing::Foreign,
        }
    }

    fn has_earlier_page(&mut self) -> bool {
        self.ledger.look_up(PAGE_FILE.as_ref(), None) == Noted::Never
            && looks_ours(&self.folder.join(PAGE_FILE))
    }

    /// Lets go of the files of an earlier report that this one does not replace. `tables` are the
    /// names that its tables can have, for a report that no ledger lists.
    pub fn clear_earlier_report(&mut self, tables: &[&str]) {
        let plots = self.folder.join(PLOTS_FOLDER);
        clear_drafts(&plots);
        let plots = names_in(&plots).map(|name| Path::new(PLOTS_FOLDER).join(name));
        let has_earlier_page = self.has_earlier_page();
        for name in names_in(&self.folder).map(PathBuf::from).chain(plots) {
            let is_plot =
                name.starts_with(PLOTS_FOLDER) && name.extension() == Some("svg".as_ref());
            let is_of_a_report = match self.ledger.look_up(&name, None) {
                // The map in a run's folder is that run's.
                _ if name == Path::new(MAP_FILE) && holds_run(&self.folder) => false,
                Noted::Never => {
                    has_earlier_page && (is_plot || tables.iter().any(|own| name == Path::new(own)))
                }
                noted => noted != Noted::AsAnotherKind,
            };
            if !is_of_a_report || self.changes.iter().any(|change| change.name == name) {
                continue;
            }
            match self.standing(&name, None) {
                old @ (Standing::Ours | Standing::Unvouched) => {
                    self.changes.push(Change { name, old, draft: None })
                }
                Standing::Edited => tell(
                    &self.folder.join(name),
                    format_args!("has been edited, so it is kept; it is no part of this report"),
                ),
                _ => {}
            }
        }
    }

    /// Puts the drafts in place.
    pub fn commit(&mut self) -> Result<()> {
        let mut changes = std::mem::take(&mut self.changes);
        // A page tells whose the files beside it are, so it is the last to go and the last to come.
        changes.sort_by_key(|change| change.name == Path::new(PAGE_FILE));
        for Change { name, .. } in changes.iter().filter(|own| own.old == Standing::Unvouched) {
            self.set_aside(name)?;
        }
        let drafts = changes.iter().filter_map(|own| Some((&*own.name, &*own.draft.as_ref()?.1)));
        self.ledger.note(drafts).map_err(|cause| Error::unwritable(&self.folder, &cause))?;
        // Outside a run's folder an old report may be another run's, so it all goes before any comes.
        let is_report = self.kind == Kind::Report && !holds_run(&self.folder);
        for Change { name, draft, .. } in changes.iter().filter(|own| own.old == Standing::Ours) {
            if draft.is_none() || is_report {
                let path = self.folder.join(name);
                fs::remove_file(&path).map_err(|cause| Error::unwritable(&path, &cause))?;
            }
        }
        for Change { name, draft, .. } in changes {
            let Some((draft, _)) = draft else { continue };
            let path = self.folder.join(name);
            draft.persist(&path).map_err(|cause| Error::unwritable(&path, &cause.error))?;
        }
        Ok(())
    }

    fn set_aside(&mut self, name: &Path) -> Result<()> {
        let aside = match &mut self.aside {
            Some(aside) => aside,
            none => none.insert(new_folder(&self.folder, "set-aside")?),
        };
        let (from, to) = (self.folder.join(name), aside.join(name));
        fs::create_dir_all(to.parent().unwrap_or(aside))
            .and_then(|()| match self.kind {
                // A run is never without it.
                Kind::Record => fs::copy(&from, &to).map(drop),
                _ => fs::rename(&from, &to),
            })
            .map_err(|cause| Error::unwritable(&to, &cause))?;
        tell(
            aside,
            format_args!("holds the old files, which were set aside as they may have been edited"),
        );
        Ok(())
    }
}

/// Warns once of each `path`, as a run writes its files again and again.
fn tell(path: &Path, what: std::fmt::Arguments) {
    static TOLD: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().is_ok_and(|mut told| told.insert(path.to_owned())) {
        crate::warn(format_args!("{} {what}", path.display()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_of_one_file_take_none_of_each_others_for_edited() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, texts) = (folder.path(), &["a", "b", "c"].map(|letter| letter.repeat(50_000)));
        std::thread::scope(|scope| {
            for text in texts {
                scope.spawn(move || {
                    for round in 0..10 {
                        let mut batch = Batch::wary(folder, Kind::Other);
                        assert_eq!(
                            batch.add("f", format!("{text}{round}")).unwrap(),
                            Path::new("f")
                        );
                        batch.commit().unwrap();
                        let read = fs::read_to_string(folder.join("f")).unwrap();
                        assert!(texts.iter().any(|text| *text == read[..read.len() - 1]));
                    }
                });
            }
        });
        assert_eq!(names_in(folder).count(), 2);
    }
}

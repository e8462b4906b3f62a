//! A file is written under another name and then renamed, so that readers never see a part of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::{LOCK_FILE, holds_run};

const PREFIX: &str = ".setclash-";
const PREFIX_OF_EARLIER_RELEASES: &str = ".tmp";
const RANDOM_LETTERS: usize = 6;
const SUFFIX: &str = ".part";

/// A draft in `folder`. It goes when it is dropped, and is locked until then.
pub fn write(
    folder: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let create = |path: &Path| {
        // This follows the umask, where tempfile's own files are private.
        let file = File::create_new(path)?;
        let _ = file.lock();
        // `clear_drafts` may have come before the lock. On this error tempfile tries another name.
        if path.exists() { Ok(file) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    };
    fs::create_dir_all(folder)?;
    let mut names = tempfile::Builder::new();
    let draft =
        names.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).suffix(SUFFIX).make_in(folder, create)?;
    let mut file = BufWriter::with_capacity(1 << 16, draft.as_file());
    fill(&mut file)?;
    file.into_inner()?.sync_data()?;
    Ok(draft)
}

/// Removes the drafts of processes that died. Where locks do not work, none is known to be dead.
pub fn clear_drafts(folder: &Path) {
    for name in super::names_in(folder) {
        let has = |prefix: &str| {
            let random = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(SUFFIX));
            random.is_some_and(|letters| letters.len() == RANDOM_LETTERS)
        };
        // Other programs use that prefix too. Those releases locked a run's folder, and no draft.
        let is_earlier = has(PREFIX_OF_EARLIER_RELEASES) && holds_run(folder);
        if is_earlier || has(PREFIX) {
            let draft = folder.join(&name);
            let of_folder = Some(folder.join(LOCK_FILE)).filter(|lock| is_earlier && lock.exists());
            let lock = File::options().append(true).open(of_folder.as_ref().unwrap_or(&draft));
            if lock.as_ref().is_ok_and(|lock| lock.try_lock().is_ok()) {
                let _ = fs::remove_file(draft);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_draft_stays_and_is_an_ordinary_file_and_a_failed_one_goes() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        assert!(write(folder, |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert_eq!(folder.read_dir().unwrap().count(), 0);

        let draft = write(folder, |file| file.write_all(b"text")).unwrap();
        clear_drafts(folder);
        assert_eq!(fs::read_to_string(&draft).unwrap(), "text");
        let ordinary = File::create(folder.join("ordinary")).unwrap().metadata().unwrap();
        assert_eq!(draft.path().metadata().unwrap().permissions(), ordinary.permissions());
    }
}

//! The one check that keeps a writer from replacing a file of the user's.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::cache::LineMap;
use crate::error::{Error, Result};

/// Every mark below lies within this much of a file, but for a bundle's and a code object's.
const HEAD: usize = 1024;
const MOST_READ: u64 = 16 << 20;

/// Refuses to let `content` replace a file that setclash did not write.
pub fn check_replaceable(path: &Path, content: &[u8]) -> Result<()> {
    match existing(path)? {
        old if old.is_empty()
            || old == content
            || is_ours(path, &String::from_utf8_lossy(&old)) =>
        {
            Ok(())
        }
        _ => Err(Error::input(format!(
            "{} would be overwritten, and setclash did not write it; move it, or write somewhere else",
            path.display()
        ))),
    }
}

/// Whether `path` is free, or is a page of ours with this title.
pub fn is_free_for_page(path: &Path, title: &str) -> bool {
    let mark = format!("<title>{title} · setclash</title>");
    existing(path).is_ok_and(|old| old.is_empty() || String::from_utf8_lossy(&old).contains(&mark))
}

fn existing(path: &Path) -> Result<Vec<u8>> {
    let mut old = Vec::new();
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(MOST_READ).read_to_end(&mut old))
            .map_err(|cause| Error::unreadable(path, &cause))?;
    }
    Ok(old)
}

/// By what each kind of file has held since the first release.
fn is_ours(path: &Path, text: &str) -> bool {
    let head: String = text.chars().take(HEAD).collect();
    let first_line = head.lines().next().unwrap_or_default();
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if head.starts_with("{\n  \"checks\": [") => text.contains("\"linked_hip\""),
        Some("html") => head.contains(" · setclash</title>"),
        Some("csv") => {
            first_line.starts_with("id,device,simulated,")
                || first_line.ends_with(",device,simulated")
                || first_line == LineMap::COLUMNS.join(",")
        }
        Some("svg") => {
            head.starts_with("<svg xmlns=") && head.contains(" role=\"group\" aria-label=")
        }
        Some("hsaco") => text.contains("setclash_"),
        _ => head.contains("Written by") && head.contains("`setclash emit"),
    }
}

//! Files of the releases that kept no ledger. Their looks cannot tell whether they were edited, so
//! this only decides what may be set aside, and never what may be removed.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Whether `path` has the mark that those releases left in each kind of file.
pub fn looks_ours(path: &Path) -> bool {
    let (marks, within): (&[&str], u64) = match path.extension().and_then(|own| own.to_str()) {
        Some("html") => (&[" · setclash</title>"], 1024),
        Some("csv") => (&[",device,simulated", "offset,set,bank"], 1024),
        Some("svg") => (&[" role=\"group\" aria-label="], 1024),
        Some("hsaco") => (&["setclash_"], 1 << 20),
        _ => (&["`setclash emit", "{\n  \"checks\": ["], 1024),
    };
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(within).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    marks.iter().any(|mark| head.contains(mark))
}

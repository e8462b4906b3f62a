//! Opening what was stored: a run with its journal, or a bundle.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::de::IgnoredAny;

use super::{Entry, JOURNAL_FILE, RUN_FILE, run_file};
use crate::error::{Error, Result};
use crate::record::{Bundle, FORMAT, Run};
use crate::text;
use crate::units::{Bytes, GIB};

const LARGEST_RUN_FILE: u64 = GIB;

/// Opens a run folder or its `run.json`, with the points of its journal.
pub fn load(path: &Path) -> Result<Run> {
    let file = run_file(path);
    let mut run = parse(&read(&file)?).map_err(|error| error.within(file.display()))?;
    if !run.complete && file.ends_with(RUN_FILE) {
        merge_journal(&mut run, &file.with_file_name(JOURNAL_FILE))?;
    }
    Ok(run)
}

/// Opens `path` if it is a bundle.
pub fn load_bundle(path: &Path) -> Result<Option<Bundle>> {
    if !path.is_file() {
        return Ok(None);
    }
    let text = read(path)?;
    // What is no bundle, or has a run all the same, is left to `load`.
    let Ok(Outline { linked_hip: Some(_), run, .. }) = outline(&text) else { return Ok(None) };
    match serde_json::from_str(&text) {
        Err(cause) if run.is_none() => {
            let message = format!("this bundle cannot be read ({cause}); write it again");
            Err(Error::input(message).caused_by(cause).within(path.display()))
        }
        bundle => Ok(bundle.ok()),
    }
}

fn read(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|opened| match opened.metadata()?.len() {
            0..=LARGEST_RUN_FILE => Ok(text::decoded(opened)),
            _ => Err(io::Error::other(format!(
                "it is over the limit of {}",
                Bytes(LARGEST_RUN_FILE)
            ))),
        })
        .and_then(|decoded| decoded.take(LARGEST_RUN_FILE).read_to_end(&mut bytes))
        .map_err(|cause| Error::unreadable(file, &cause))?;
    text::refuse_zeros(&bytes).map_err(|error| error.within(file.display()))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|other| String::from_utf8_lossy(other.as_bytes()).into_owned()))
}

/// What tells a run from a bundle, with or without one.
#[derive(serde::Deserialize)]
struct Outline {
    format: u64,
    run: Option<IgnoredAny>,
    /// Every bundle has it.
    linked_hip: Option<IgnoredAny>,
}

fn outline(text: &str) -> Result<Outline> {
    match serde_json::from_str(text).map_err(not_a_run)? {
        Outline { format, .. } if format > u64::from(FORMAT) => Err(Error::input(format!(
            "the run has format {format}, and this setclash reads up to format {FORMAT}; upgrade setclash"
        ))),
        outline => Ok(outline),
    }
}

fn not_a_run(cause: serde_json::Error) -> Error {
    Error::input(format!("this is not a setclash run ({cause}); give a run folder or its run.json"))
        .caused_by(cause)
}

/// Parses the text of a `run.json`, or of a bundle that holds one.
fn parse(text: &str) -> Result<Run> {
    #[derive(serde::Deserialize)]
    struct Holder {
        run: Run,
    }
    match outline(text)? {
        Outline { run: Some(_), .. } => {
            serde_json::from_str(text).map(|Holder { run }| run).map_err(not_a_run)
        }
        Outline { linked_hip: Some(_), .. } => Err(Error::input(
            "this bundle holds checks and no run; give it alone to `setclash report`, which draws them",
        )),
        _ => serde_json::from_str(text).map_err(not_a_run),
    }
}

fn merge_journal(run: &mut Run, path: &Path) -> Result<()> {
    let journal = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => other.map_err(|cause| Error::unreadable(path, &cause))?,
    };
    let mut known: HashSet<String> = run.points.iter().map(|point| point.id.clone()).collect();
    for (line, number) in BufReader::new(journal).split(b'\n').zip(1..) {
        let line = line.map_err(|cause| Error::unreadable(path, &cause))?;
        match serde_json::from_str::<Entry>(&String::from_utf8_lossy(&line)) {
            Ok(entry) if known.insert(entry.point.id.clone()) => entry.add_to(run),
            Ok(_) => {}
            // The process died while it wrote this line, so the point had not ended.
            Err(cause) if cause.is_eof() => {}
            Err(_) => run.warnings.push(format!("line {number} of the journal is damaged, so its point is missing; --resume measures it again")),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::store::holds_run;

    #[test]
    fn a_run_opens_as_an_editor_saved_it() {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
        let mut folders = stored.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let mut run = load(&folders.find(|folder| holds_run(folder)).unwrap()).unwrap();
        run.device.name = "Jürgen’s card".to_owned();
        let text = serde_json::to_string(&run).unwrap();
        let marked = format!("\u{feff}{text}");
        let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let open = |bytes: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, bytes).unwrap();
            load(file.path())
        };
        let western = encoding_rs::WINDOWS_1252.encode(&text).0;
        for form in [text.as_bytes(), marked.as_bytes(), &wide] {
            assert_eq!(open(form).unwrap().device.name, run.device.name);
        }
        assert_eq!(open(&western).unwrap().device.name, "J\u{fffd}rgen\u{fffd}s card");
        assert!(open(&wide[2..]).err().unwrap().to_string().contains("UTF-16"));
    }
}

//! `map.csv`, which is too large to be held as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use super::{check_replaceable, stream_atomically};
use crate::cache::LineMap;
use crate::error::{Error, Result};
use crate::record::Run;

pub const MAP_FILE: &str = "map.csv";

/// Writes the labels that `run` has measured, if any, and returns the name of their file.
pub fn write_labels(folder: &Path, run: &Run) -> Result<Option<&'static str>> {
    let lines = run.map.as_ref().and_then(|map| map.lines.as_ref());
    lines.map(|lines| write_map(&folder.join(MAP_FILE), lines).map(|()| MAP_FILE)).transpose()
}

/// Copies the labels of `run`, if its folder has them, and returns the name of their file.
pub fn copy_labels(run: &Run, from: &Path, to: &Path) -> Result<Option<&'static str>> {
    let has_labels = run.map.is_some() && from.join(MAP_FILE).is_file();
    has_labels.then(|| copy_map(from, to).map(|()| MAP_FILE)).transpose()
}

fn write_map(path: &Path, map: &LineMap) -> Result<()> {
    // Each set's cells are spelled once.
    let cells = |(set, bank): (usize, &Option<u32>)| match bank {
        Some(bank) => format!(",{set},{bank}\n"),
        None => format!(",{set},\n"),
    };
    let cells: Vec<String> = map.banks.iter().enumerate().map(cells).collect();
    check_replaceable(path, &[])?;
    stream_atomically(path, |file| {
        let mut file = BufWriter::with_capacity(1 << 16, file);
        writeln!(file, "{}", LineMap::COLUMNS.join(","))?;
        for (nth, &set) in map.sets.iter().enumerate() {
            write!(file, "{}", nth as u64 * map.line)?;
            file.write_all(cells.get(set as usize).map_or(",,\n", String::as_str).as_bytes())?;
        }
        file.flush()
    })
}

/// A different map in `to` stays: it may be a user's own, or the last copy of a measurement.
fn copy_map(from: &Path, to: &Path) -> Result<()> {
    let (from, to) = (from.join(MAP_FILE), to.join(MAP_FILE));
    if !to.exists() {
        let mut source = File::open(&from).map_err(|cause| Error::unreadable(&from, &cause))?;
        return stream_atomically(&to, |file| io::copy(&mut source, file).map(drop));
    }
    match are_alike(&from, &to).map_err(|cause| Error::unreadable(&to, &cause))? {
        true => Ok(()),
        false => Err(Error::input(format!(
            "{} would be overwritten by another map; move it, or write somewhere else",
            to.display()
        ))),
    }
}

fn are_alike(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) =
        (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (own, others) = (one.fill_buf()?, other.fill_buf()?);
        let length = own.len().min(others.len());
        if length == 0 || own[..length] != others[..length] {
            return Ok(own.is_empty() && others.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::cache::UNPLACED;

    #[test]
    fn a_map_is_written_and_copied_and_replaces_nothing_else() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [run, out] = folders.each_ref().map(|folder| folder.path());
        let mut map = LineMap { line: 64, sets: vec![1, UNPLACED, 0], banks: vec![None, Some(7)] };
        write_map(&run.join(MAP_FILE), &map).unwrap();
        for to in [run, out, out] {
            copy_map(run, to).unwrap();
            let text = fs::read_to_string(to.join(MAP_FILE)).unwrap();
            assert_eq!(text, "offset,set,bank\n0,1,7\n64,,\n128,0,\n");
        }
        map.sets.push(0);
        write_map(&run.join(MAP_FILE), &map).unwrap();
        assert!(copy_map(run, out).unwrap_err().to_string().contains("another map"));
        fs::write(run.join(MAP_FILE), "town,lat,long\n").unwrap();
        let refusal = write_map(&run.join(MAP_FILE), &map).unwrap_err().to_string();
        assert!(refusal.contains("did not write it"));
    }
}

//! `map.csv`, which is too large to be held as text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::MAP_FILE;
use super::batch::Batch;
use super::ledger::Kind;
use crate::cache::LineMap;
use crate::error::{Error, Result};
use crate::record::Run;

/// How the headings and each row end in a simulated map, and in a measured one.
const SIMULATED_ENDS: [&str; 2] = [",simulated\n", ",true\n"];
const MEASURED_ENDS: [&str; 2] = ["\n", "\n"];

pub fn has_labels(folder: &Path, run: &Run) -> bool {
    run.map.is_some() && folder.join(MAP_FILE).is_file()
}

/// Writes the labels that `run` has measured, if any. They are large, so it then lets go of them.
pub fn write_labels(folder: &Path, run: &mut Run) -> Result<()> {
    let taken = run.map.as_mut().and_then(|map| Some((map.lines.take()?, map.homes.take())));
    let Some((lines, homes)) = taken else { return Ok(()) };
    let ends = if run.device.simulated { SIMULATED_ENDS } else { MEASURED_ENDS };
    let mut batch = Batch::new(folder, Kind::Labels);
    batch.stream(MAP_FILE.as_ref(), |file| write_map(file, &lines, homes.as_deref(), ends))?;
    batch.commit()
}

/// Adds the labels of `run` to `batch`, if the folder `from` has them and is not the batch's own.
/// Returns the name that they have there.
pub fn copy_labels(run: &Run, from: &Path, batch: &mut Batch) -> Result<Option<PathBuf>> {
    let path = from.join(MAP_FILE);
    if !has_labels(from, run) {
        return Ok(None);
    }
    if batch.is_in(from) {
        return Ok(Some(MAP_FILE.into()));
    }
    let source = File::open(&path).map_err(|cause| Error::unreadable(&path, &cause))?;
    let copy = |file: &mut dyn Write| copy_map(BufReader::new(source), file, run.device.simulated);
    batch.stream(MAP_FILE.as_ref(), copy).map(Some)
}

fn write_map(
    file: &mut dyn Write,
    map: &LineMap,
    homes: Option<&LineMap>,
    [headings, end]: [&str; 2],
) -> io::Result<()> {
    // Each set's cells are spelled once.
    let cells = |(set, bank): (usize, &Option<u32>)| match bank {
        Some(bank) => format!(",{set},{bank}"),
        None => format!(",{set},"),
    };
    let cells: Vec<String> = map.banks.iter().enumerate().map(cells).collect();
    let columns = LineMap::COLUMNS.len() - usize::from(homes.is_none());
    write!(file, "{}{headings}", LineMap::COLUMNS[..columns].join(","))?;
    for (nth, &set) in map.sets.iter().enumerate() {
        let offset = nth as u64 * map.line;
        write!(file, "{offset}")?;
        file.write_all(cells.get(set as usize).map_or(",,", String::as_str).as_bytes())?;
        match homes.map(|homes| homes.set_at(offset)) {
            Some(Some(home)) => write!(file, ",{home}")?,
            Some(None) => file.write_all(b",")?,
            None => {}
        }
        file.write_all(end.as_bytes())?;
    }
    Ok(())
}

/// Earlier releases did not mark a simulated map, and its copy has no `run.json` to say so.
fn copy_map(mut source: impl BufRead, file: &mut dyn Write, simulated: bool) -> io::Result<()> {
    if !(simulated && source.fill_buf()?.starts_with(b"offset,set,bank\n")) {
        return io::copy(&mut source, file).map(drop);
    }
    source.split(b'\n').enumerate().try_for_each(|(nth, row)| {
        file.write_all(&row?)?;
        file.write_all(SIMULATED_ENDS[nth.min(1)].as_bytes())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::UNPLACED;

    #[test]
    fn only_a_simulated_map_says_so_and_its_copy_says_so_once() {
        let map = LineMap { line: 64, sets: vec![1, UNPLACED, 0], banks: vec![None, Some(7)] };
        let plain = "offset,set,bank\n0,1,7\n64,,\n128,0,\n";
        let marked = "offset,set,bank,simulated\n0,1,7,true\n64,,,true\n128,0,,true\n";
        for (ends, text) in [(MEASURED_ENDS, plain), (SIMULATED_ENDS, marked)] {
            let mut file = Vec::new();
            write_map(&mut file, &map, None, ends).unwrap();
            assert_eq!(file, text.as_bytes());
        }
        for (source, simulated, copy) in
            [(plain, false, plain), (plain, true, marked), (marked, true, marked)]
        {
            let mut file = Vec::new();
            copy_map(source.as_bytes(), &mut file, simulated).unwrap();
            assert_eq!(file, copy.as_bytes());
        }
    }
}

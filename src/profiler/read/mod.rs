//! Reads the files of every profiler, told apart by content.

mod fields;
mod header;
mod ledger;
mod lines;
mod number;
mod profile;
mod table;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

pub use profile::{Dispatch, Profile};

use crate::error::{Error, Result};
use crate::text;

/// Reads the L2 counters of every dispatch, and the `wanted` ones besides.
pub fn read(path: &Path, wanted: &[String]) -> Result<Profile> {
    let source = File::open(path)
        .and_then(|file| text::decode(BufReader::new(file)))
        .map_err(|cause| Error::unreadable(path, &cause))?;
    table::read(&mut lines::Lines::new(BufReader::new(source)), ledger::Ledger::new(wanted))
        .map_err(|error| error.within(path.display()))
}

fn damaged(cause: &std::io::Error) -> Error {
    Error::input(format!("the file is damaged or cut short ({cause}); copy it again"))
}

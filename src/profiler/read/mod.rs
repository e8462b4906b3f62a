//! Reads the files of every profiler, told apart by content.

mod analysis;
mod builder;
mod candidate;
mod cells;
mod gem5;
mod gpgpu_sim;
mod header;
mod json;
mod metric;
mod printed;
mod profile;
mod rocpd;
mod table;
mod terminal;
#[cfg(test)]
mod tests;
mod unpack;
mod unread;

use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;

pub use gpgpu_sim::CYCLES;
pub use profile::{Dispatch, Format, Profile, Rate};

use crate::error::{Error, Result};
use crate::text::{self, damaged, lines::Lines};
use builder::Builder;

/// How much of a file is looked at to tell its format.
const HEAD: u64 = 64 * 1024;

/// Reads the L2 hits and misses of every dispatch, and the `wanted` counters besides.
pub fn read(path: &Path, wanted: &[String]) -> Result<Profile> {
    read_beside(path, wanted, 0)
}

/// For a caller that holds on to earlier profiles: `kept` is that of the last.
pub fn read_beside(path: &Path, wanted: &[String], kept: usize) -> Result<Profile> {
    let builder = Builder::new(wanted, kept);
    let unreadable = |cause| Error::unreadable(path, &cause);
    let file = File::open(path).map_err(unreadable)?;
    let about = file.metadata().map_err(unreadable)?;
    let profile = match about.is_dir() {
        true => Err(Error::input("this is a folder; name the profiler's files in it")),
        false => read_from(file, about.is_file().then_some((path, about.len())), builder),
    };
    profile.map_err(|error| error.within(path.display()))
}

/// `file` is the path and size of the source, unless that is a pipe.
fn read_from(source: impl Read, file: Option<(&Path, u64)>, builder: Builder) -> Result<Profile> {
    let (source, was_packed) = unpack::unpacked(source, file.map(|(_, size)| size))?;
    let (head, source) = peek(source)?;
    if head.starts_with(rocpd::MAGIC) {
        return match file {
            Some((path, _)) if !was_packed => rocpd::read(path, builder),
            _ => rocpd::read_copy(source, builder),
        };
    }
    unpack::refuse_other_packing(&head)?;
    let (head, source) = peek(text::decoded(source))?;
    // A stray zero further on is dropped with the other control characters.
    text::refuse_zeros(&head[..head.len().min(2)])?;
    let source = BufReader::new(source);
    if let Some(start) = json::start(&head) {
        json::read(source, start, builder)
    } else if head.trim_ascii().is_empty() && (head.len() as u64) < HEAD {
        Err(Error::input("the file is empty; check the profiler's log, and run it again"))
    } else {
        printed::read(&mut Lines::new(source), builder)
    }
}

/// The first bytes of `source`, and all of it again.
fn peek<R: Read>(mut source: R) -> Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    source.by_ref().take(HEAD).read_to_end(&mut head).map_err(|cause| damaged(&cause))?;
    Ok((head.clone(), Cursor::new(head).chain(source)))
}

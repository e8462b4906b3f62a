//! Unpacks gzip on the fly, within a limit.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use super::{damaged, peek};
use crate::error::{Error, Result};
use crate::limits;
use crate::units::{Bytes, MIB};

/// Counter files pack about 30 to 1, and nothing but padding comes near gzip's 1,032 to 1.
const MAX_RATIO: u64 = 800;
const ALWAYS_ALLOWED: u64 = 16 * MIB;

/// The content of `source`, and whether it was packed.
pub fn unpacked<'a>(source: impl Read + 'a, size: Option<u64>) -> Result<(impl Read + 'a, bool)> {
    let mut limit = limits::COUNTER_FILE;
    if size.is_some_and(|size| size > limit) {
        return Err(damaged(&too_large(limit)));
    }
    let (head, source) = peek(source)?;
    let is_packed = head.starts_with(&[0x1f, 0x8b]);
    let source: Box<dyn Read> =
        if is_packed { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    if let Some(size) = size.filter(|_| is_packed) {
        limit = (size * MAX_RATIO).next_multiple_of(MIB).clamp(ALWAYS_ALLOWED, limit);
    }
    Ok((Limited { source, limit, count: 0 }, is_packed))
}

/// Names what a file is, where that is not something to read.
pub fn refuse_other_packing(head: &[u8]) -> Result<()> {
    const OTHERS: [(&[u8], &str); 7] = [
        (b"PK\x03\x04", "a zip archive or a workbook; unpack it, or save the sheet as CSV"),
        (b"\xd0\xcf\x11\xe0", "a workbook; save the sheet as CSV"),
        (b"\x1f\x8b", "packed twice; unpack it first"),
        (b"\xfd7zXZ", "packed with xz; unpack it first"),
        (b"\x28\xb5\x2f\xfd", "packed with zstd; unpack it first"),
        (b"BZh", "packed with bzip2; unpack it first"),
        (b"NVR\0", "an ncu report; export it with `ncu --import FILE --csv`"),
    ];
    let is_tar = head.get(257..).is_some_and(|rest| rest.starts_with(b"ustar"));
    match OTHERS.iter().find(|(magic, _)| head.starts_with(magic)) {
        Some((_, what)) => Err(Error::input(format!("this is {what}"))),
        None if is_tar => Err(Error::input("this is a tar archive; unpack it first")),
        None => Ok(()),
    }
}

struct Limited<R> {
    source: R,
    limit: u64,
    count: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.count += length as u64;
        if self.count > self.limit { Err(too_large(self.limit)) } else { Ok(length) }
    }
}

fn too_large(limit: u64) -> io::Error {
    let message = format!(
        "the content is over the limit of {}; check that it is the right file, then unpack or split it",
        Bytes(limit)
    );
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}

//! The little of 64-bit ELF that a code object needs.

use crate::fault::{Fault, Result, Rule, require};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

const EM_AMDGPU: u64 = 224;
const ET_DYN: u64 = 3;
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const PT_NOTE: u64 = 4;
const PF_X: u64 = 1;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const NT_AMDGPU_METADATA: u64 = 32;

struct Segment {
    kind: u64,
    flags: u64,
    offset: u64,
    address: u64,
    file_size: u64,
    memory_size: u64,
}

fn lacks(what: &str) -> Fault {
    Fault::new(Rule::BadCodeObject, format!("it has no {what}"))
}

fn slice(bytes: &[u8], start: u64, size: u64) -> Result<&[u8]> {
    let part = bytes.get(start as usize..).and_then(|rest| rest.get(..size as usize));
    part.ok_or_else(|| lacks(&format!("{size} bytes at {start:#x}")))
}

/// The little-endian number in `size` bytes at `start`.
pub(super) fn number(bytes: &[u8], start: u64, size: u64) -> Result<u64> {
    Ok(slice(bytes, start, size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn segments(bytes: &[u8]) -> Result<Vec<Segment>> {
    require!(
        bytes.starts_with(MAGIC) && number(bytes, 18, 2)? == EM_AMDGPU,
        BadCodeObject,
        "it is no AMDGPU ELF file"
    );
    require!(number(bytes, 16, 2)? == ET_DYN, BadCodeObject, "it is not linked");
    let headers = slice(bytes, number(bytes, 32, 8)?, 56 * number(bytes, 56, 2)?)?;
    headers
        .chunks(56)
        .map(|header| {
            Ok(Segment {
                kind: number(header, 0, 4)?,
                flags: number(header, 4, 4)?,
                offset: number(header, 8, 8)?,
                address: number(header, 16, 8)?,
                file_size: number(header, 32, 8)?,
                memory_size: number(header, 40, 8)?,
            })
        })
        .collect()
}

/// The size in memory of the code object that starts with `header`.
pub(crate) fn image_size(header: &[u8]) -> Result<u64> {
    let loaded = segments(header)?.into_iter().filter(|segment| segment.kind == PT_LOAD);
    let ends = loaded
        .map(|segment| segment.address.saturating_add(segment.memory_size.max(segment.file_size)));
    ends.max().ok_or_else(|| lacks("loadable segment"))
}

/// Lays a file's segments out as they lie in memory.
pub(super) fn load(file: &[u8]) -> Result<Vec<u8>> {
    let size = image_size(file)?;
    require!(size < 1 << 30, BadCodeObject, "it claims {size} bytes of memory");
    let mut image = vec![0; size as usize];
    for segment in segments(file)?.iter().filter(|segment| segment.kind == PT_LOAD) {
        let content = slice(file, segment.offset, segment.file_size)?;
        image[segment.address as usize..][..content.len()].copy_from_slice(content);
    }
    Ok(image)
}

pub(super) fn machine(image: &[u8]) -> Result<u8> {
    Ok(number(image, 48, 1)? as u8)
}

fn find<'a>(
    image: &'a [u8],
    what: &str,
    wanted: impl Fn(&Segment) -> bool,
) -> Result<(u64, &'a [u8])> {
    let segment = segments(image)?.into_iter().find(wanted).ok_or_else(|| lacks(what))?;
    Ok((segment.address, slice(image, segment.address, segment.file_size)?))
}

/// The address and the bytes of the executable segment.
pub(super) fn code(image: &[u8]) -> Result<(u64, &[u8])> {
    find(image, "code", |segment| segment.kind == PT_LOAD && segment.flags & PF_X != 0)
}

pub(super) fn metadata_note(image: &[u8]) -> Result<&[u8]> {
    let (_, notes) = find(image, "metadata", |segment| segment.kind == PT_NOTE)?;
    let mut start = 0;
    while start < notes.len() as u64 {
        let content = start + 12 + number(notes, start, 4)?.next_multiple_of(4);
        let size = number(notes, start + 4, 4)?;
        if number(notes, start + 8, 4)? == NT_AMDGPU_METADATA {
            return slice(notes, content, size);
        }
        start = content + size.next_multiple_of(4);
    }
    Err(lacks("metadata"))
}

/// Names and addresses of the dynamic symbols.
pub(super) fn symbols(image: &[u8]) -> Result<Vec<(String, u64)>> {
    let (_, dynamic) = find(image, "dynamic segment", |segment| segment.kind == PT_DYNAMIC)?;
    let table = |tag, what| {
        let entry = dynamic.chunks(16).find(|entry| number(entry, 0, 8) == Ok(tag));
        number(entry.ok_or_else(|| lacks(what))?, 8, 8)
    };
    let names = table(DT_STRTAB, "string table")?;
    // The hash table's second word is the only place that counts the symbols.
    let count = number(image, table(DT_HASH, "hash table")?.saturating_add(4), 4)?;
    slice(image, table(DT_SYMTAB, "symbol table")?, 24 * count)?
        .chunks(24)
        .map(|symbol| {
            let rest = image
                .get(names.saturating_add(number(symbol, 0, 4)?) as usize..)
                .unwrap_or_default();
            let name = rest.split(|&byte| byte == 0).next().unwrap_or_default();
            Ok((String::from_utf8_lossy(name).into_owned(), number(symbol, 8, 8)?))
        })
        .collect()
}

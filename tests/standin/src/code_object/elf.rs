//! The little of 64-bit ELF that a code object needs.

use object::elf::{self, Dyn64, FileHeader64, NoteType, ProgramHeader64, Sym64};
use object::read::elf::{Dyn, FileHeader, NoteIterator, ProgramHeader, Sym};
use object::{LittleEndian as LE, ReadRef, StringTable};

use crate::fault::{Fault, Result, Rule, require};

pub(crate) const MAGIC: &[u8] = &elf::ELFMAG;
const NT_AMDGPU_METADATA: NoteType = NoteType(32);

type Header = FileHeader64<LE>;
type Segment = ProgramHeader64<LE>;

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

fn header(bytes: &[u8]) -> Result<&Header> {
    let header = Header::parse(bytes).ok().filter(|header| header.e_machine(LE) == elf::EM_AMDGPU);
    let header =
        header.ok_or_else(|| Fault::new(Rule::BadCodeObject, "it is no AMDGPU ELF file"))?;
    require!(header.e_type(LE) == elf::ET_DYN, BadCodeObject, "it is not linked");
    Ok(header)
}

fn segments(bytes: &[u8], kind: elf::ProgramType) -> Result<impl Iterator<Item = &Segment>> {
    let all = header(bytes)?.program_headers(LE, bytes).map_err(|_| lacks("program headers"))?;
    Ok(all.iter().filter(move |segment| segment.p_type(LE) == kind))
}

/// The size in memory of the code object that starts with `header`.
pub(crate) fn image_size(header: &[u8]) -> Result<u64> {
    let end =
        |part: &Segment| part.p_vaddr(LE).saturating_add(part.p_memsz(LE).max(part.p_filesz(LE)));
    segments(header, elf::PT_LOAD)?.map(end).max().ok_or_else(|| lacks("loadable segment"))
}

/// Lays a file's segments out as they lie in memory.
pub(super) fn load(file: &[u8]) -> Result<Vec<u8>> {
    let size = image_size(file)?;
    require!(size < 1 << 30, BadCodeObject, "it claims {size} bytes of memory");
    let mut image = vec![0; size as usize];
    for segment in segments(file, elf::PT_LOAD)? {
        let content = slice(file, segment.p_offset(LE), segment.p_filesz(LE))?;
        image[segment.p_vaddr(LE) as usize..][..content.len()].copy_from_slice(content);
    }
    Ok(image)
}

pub(super) fn machine(image: &[u8]) -> Result<u8> {
    Ok(header(image)?.e_flags(LE).0 as u8)
}

/// In an image, a segment lies at its address and not at its offset in the file.
fn content<'a>(image: &'a [u8], segment: Option<&Segment>, what: &str) -> Result<(u64, &'a [u8])> {
    let segment = segment.ok_or_else(|| lacks(what))?;
    Ok((segment.p_vaddr(LE), slice(image, segment.p_vaddr(LE), segment.p_filesz(LE))?))
}

/// The address and the bytes of the executable segment.
pub(super) fn code(image: &[u8]) -> Result<(u64, &[u8])> {
    let runs = |segment: &&Segment| segment.p_flags(LE).contains(elf::PF_X);
    content(image, segments(image, elf::PT_LOAD)?.find(runs), "code")
}

pub(super) fn metadata_note(image: &[u8]) -> Result<&[u8]> {
    let (_, notes) = content(image, segments(image, elf::PT_NOTE)?.next(), "metadata")?;
    let notes = NoteIterator::<Header>::new(LE, 4, notes).into_iter().flatten();
    let note = notes.map_while(|note| note.ok()).find(|note| note.n_type(LE) == NT_AMDGPU_METADATA);
    Ok(note.ok_or_else(|| lacks("metadata"))?.desc())
}

/// Names and addresses of the dynamic symbols.
pub(super) fn symbols(image: &[u8]) -> Result<Vec<(String, u64)>> {
    let (_, dynamic) = content(image, segments(image, elf::PT_DYNAMIC)?.next(), "dynamic segment")?;
    let entries: &[Dyn64<LE>] = object::pod::slice_from_all_bytes(dynamic).unwrap_or_default();
    let table = |tag, what| {
        let entry = entries.iter().find(|entry| entry.d_tag(LE) == tag);
        entry.map(|entry| entry.d_val(LE)).ok_or_else(|| lacks(what))
    };
    let names = image.get(table(elf::DT_STRTAB, "string table")? as usize..);
    let names = StringTable::<&[u8]>::new(names.unwrap_or_default());
    // The hash table's second word is the only place that counts the symbols.
    let count = number(image, table(elf::DT_HASH, "hash table")?.saturating_add(4), 4)?;
    let symbols = image.read_slice_at(table(elf::DT_SYMTAB, "symbol table")?, count as usize);
    let name =
        |symbol: &Sym64<LE>| String::from_utf8_lossy(symbol.name(LE, names).unwrap_or_default());
    let symbols = symbols.map_err(|()| lacks("symbol table"))?.iter();
    Ok(symbols.map(|symbol| (name(symbol).into_owned(), symbol.st_value(LE))).collect())
}

//! Says what is wrong with a code object, since HIP has one status code for every fault.
//!
//! The header's fields are those of LLVM's AMDGPUUsage, under "ELF Code Object".

use object::elf::{EM_AMDGPU, ET_DYN, FileHeader64, NoteType, OsAbi};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol};

const ELFOSABI_AMDGPU_HSA: OsAbi = OsAbi(64);
const NT_AMDGPU_METADATA: NoteType = NoteType(32);
/// `EI_ABIVERSION` counts code object versions from this one.
const FIRST_VERSION: u32 = 2;
const TARGET_PREFIX: &str = "amdgcn-amd-amdhsa--";

/// Why `object` may not load on `device`, a target id such as `gfx906:sramecc+:xnack-`.
pub fn fault(object: &[u8], device: &str) -> Option<String> {
    let Ok(header) = FileHeader64::<LittleEndian>::parse(object) else {
        return Some("the code object is not an ELF file".to_owned());
    };
    if header.e_machine(LittleEndian) != EM_AMDGPU || header.e_ident.os_abi != ELFOSABI_AMDGPU_HSA {
        return Some("the code object is not built for an AMD GPU under HSA".to_owned());
    }
    if header.e_type(LittleEndian) != ET_DYN {
        return Some("the code object is not linked".to_owned());
    }
    let version = u32::from(header.e_ident.abi_version) + FIRST_VERSION;
    if version != 4 {
        return Some(format!(
            "the code object has version {version}, and only 4 loads in every HIP"
        ));
    }
    let Some(built_for) = target_id(object) else {
        return Some("the code object has no metadata".to_owned());
    };
    (!suits(&built_for, device))
        .then(|| format!("the code object is built for {built_for}, and the device is {device}"))
}

/// A feature that the object leaves out may be on or off.
fn suits(built_for: &str, device: &str) -> bool {
    built_for.split(':').all(|part| device.split(':').any(|own| own == part))
}

/// Whether the metadata's `.symbol` and the symbol table both name the kernel's descriptor.
pub fn has_kernel(object: &[u8], symbol: &str) -> bool {
    let descriptor = format!("{symbol}.kd");
    ElfFile64::<LittleEndian>::parse(object)
        .is_ok_and(|file| file.dynamic_symbols().any(|entry| entry.name() == Ok(&descriptor)))
        && metadata(object).is_some_and(|text| text.contains(&descriptor))
}

/// The metadata's `amdhsa.target`.
fn target_id(object: &[u8]) -> Option<String> {
    let text = metadata(object)?;
    let (_, rest) = text.split_once(TARGET_PREFIX)?;
    Some(rest.chars().take_while(|&c| c.is_ascii_alphanumeric() || ":+-".contains(c)).collect())
}

/// The metadata note as text, in which MessagePack's strings stand unchanged.
fn metadata(object: &[u8]) -> Option<String> {
    let header = FileHeader64::<LittleEndian>::parse(object).ok()?;
    let segments = header.program_headers(LittleEndian, object).ok()?;
    let notes = segments.iter().filter_map(|segment| segment.notes(LittleEndian, object).ok()?);
    let mut notes = notes.flatten().map_while(Result::ok);
    let note = notes.find(|note| note.n_type(LittleEndian) == NT_AMDGPU_METADATA)?;
    Some(String::from_utf8_lossy(note.desc()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEVICE: &str = "gfx906:sramecc+:xnack-";
    /// From `setclash emit --target gfx906 --variant glc --assemble`.
    const OBJECT: &[u8] = include_bytes!("../../tests/emit/gfx906-glc.hsaco");

    fn patched(place: usize, byte: u8) -> Vec<u8> {
        let mut object = OBJECT.to_vec();
        object[place] = byte;
        object
    }

    #[test]
    fn a_bare_or_matching_target_is_sound() {
        assert_eq!(fault(OBJECT, DEVICE), None);
        assert!(suits("gfx906:xnack-", DEVICE) && !suits("gfx906:xnack+", DEVICE));
    }

    #[test]
    fn each_fault_has_its_own_words() {
        for (object, words) in [
            (b"\x7fELF".to_vec(), "not an ELF file"),
            (patched(18, 62), "not built for an AMD GPU"),
            (patched(16, 1), "not linked"),
            (patched(8, 4), "version 6"),
            (OBJECT[..64].to_vec(), "no metadata"),
            (OBJECT.to_vec(), "built for gfx906, and the device is gfx908"),
        ] {
            let fault = fault(&object, "gfx908").unwrap();
            assert!(fault.contains(words), "{fault}");
        }
    }

    #[test]
    fn a_kernel_needs_its_metadata_and_its_symbol() {
        assert!(
            has_kernel(OBJECT, "setclash_ring_glc") && !has_kernel(OBJECT, "setclash_ring_slc")
        );
        let name = b"setclash_ring_glc.kd";
        let mut places = (0..OBJECT.len()).filter(|&place| OBJECT[place..].starts_with(name));
        // The note comes first in the file, and then the dynamic symbols' names.
        for place in [places.next().unwrap(), places.next().unwrap()] {
            assert!(!has_kernel(&patched(place, b'x'), "setclash_ring_glc"));
        }
    }
}

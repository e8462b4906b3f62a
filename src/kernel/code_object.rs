//! Says what is wrong with a code object, since HIP has one status code for every fault.
//!
//! The header's fields are those of LLVM's AMDGPUUsage, under "ELF Code Object".

const ET_DYN: u16 = 3;
const EM_AMDGPU: u16 = 224;
const ELFOSABI_AMDGPU_HSA: u8 = 64;
/// `EI_ABIVERSION` counts code object versions from this one.
const FIRST_VERSION: u32 = 2;
const TARGET_PREFIX: &[u8] = b"amdgcn-amd-amdhsa--";

/// Why `object` may not load on `device`, a target id such as `gfx906:sramecc+:xnack-`.
pub fn fault(object: &[u8], device: &str) -> Option<String> {
    let Some(header) = object.first_chunk::<20>().filter(|header| header.starts_with(b"\x7fELF"))
    else {
        return Some("the code object is not an ELF file".to_owned());
    };
    let half_word = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
    if half_word(18) != EM_AMDGPU || header[7] != ELFOSABI_AMDGPU_HSA {
        return Some("the code object is not built for an AMD GPU under HSA".to_owned());
    }
    if half_word(16) != ET_DYN {
        return Some("the code object is not linked".to_owned());
    }
    let version = u32::from(header[8]) + FIRST_VERSION;
    if version != 4 {
        return Some(format!(
            "the code object has version {version}, and only 4 loads in every HIP"
        ));
    }
    let Some(built_for) = target_id(object) else {
        return Some("the code object has no metadata".to_owned());
    };
    // A feature that the object leaves out may be on or off.
    let matches = built_for.split(':').all(|part| device.split(':').any(|own| own == part));
    (!matches)
        .then(|| format!("the code object is built for {built_for}, and the device is {device}"))
}

/// Whether the metadata's `.symbol` and the symbol table both name the kernel's descriptor.
pub fn has_kernel(object: &[u8], symbol: &str) -> bool {
    let descriptor = format!("{symbol}.kd");
    let after = |place: usize| object.get(place + descriptor.len()).copied();
    // A string table ends a name with a zero; in the metadata, MessagePack's next item follows.
    let ends: Vec<bool> =
        places(object, descriptor.as_bytes()).map(|place| after(place) == Some(0)).collect();
    ends.contains(&true) && ends.contains(&false)
}

/// The metadata's `amdhsa.target`.
fn target_id(object: &[u8]) -> Option<String> {
    let rest = &object[places(object, TARGET_PREFIX).next()? + TARGET_PREFIX.len()..];
    let id = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b":+-".contains(byte));
    Some(id.copied().map(char::from).collect())
}

fn places(bytes: &[u8], needle: &[u8]) -> impl Iterator<Item = usize> {
    let windows = bytes.windows(needle.len()).enumerate();
    windows.filter(move |(_, window)| *window == needle).map(|(place, _)| place)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEVICE: &str = "gfx906:sramecc+:xnack-";

    fn object(target: &str) -> Vec<u8> {
        let header = b"\x7fELF\x02\x01\x01\x40\x02\0\0\0\0\0\0\0\x03\0\xe0\0";
        [
            &header[..],
            b"\xa7ring.kd\xad",
            TARGET_PREFIX,
            target.as_bytes(),
            b"\xae\0ring.kd\0lost.kd\0",
        ]
        .concat()
    }

    #[test]
    fn a_bare_or_matching_target_is_sound() {
        assert_eq!(fault(&object("gfx906"), DEVICE), None);
        assert_eq!(fault(&object("gfx906:xnack-"), DEVICE), None);
        assert!(has_kernel(&object("gfx906"), "ring"));
    }

    #[test]
    fn each_fault_has_its_own_words() {
        let patched = |place: usize, byte: u8| {
            let mut object = object("gfx906");
            object[place] = byte;
            object
        };
        for (object, words) in [
            (b"\x7fELF".to_vec(), "not an ELF file"),
            (patched(18, 62), "not built for an AMD GPU"),
            (patched(16, 1), "not linked"),
            (patched(8, 4), "version 6"),
            (object("gfx906")[..20].to_vec(), "no metadata"),
            (object("gfx908"), "built for gfx908, and the device is gfx906"),
            (object("gfx906:xnack+"), "built for gfx906:xnack+"),
        ] {
            let fault = fault(&object, DEVICE).unwrap();
            assert!(fault.contains(words), "{fault}");
        }
        assert!(!has_kernel(&object("gfx906"), "lost") && !has_kernel(&object("gfx906"), "trace"));
    }
}

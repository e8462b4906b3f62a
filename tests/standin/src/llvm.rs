//! Finds LLVM's tools and asks `llvm-objdump` what a stretch of machine code means.

use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::fault::{Fault, Result, Rule, require};
use crate::target::Target;

/// The newest installed version of an LLVM tool, such as `llvm-mc` or `ld.lld`.
pub fn find_tool(name: &str) -> Option<PathBuf> {
    // The system's folder comes last, for tests that empty PATH to hide the product's assembler.
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&path).chain(["/usr/bin".into()]).collect();
    let versioned = (14..=30).rev().map(|version| format!("{name}-{version}"));
    versioned.chain([name.to_owned()]).find_map(|file| {
        folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())
    })
}

/// One disassembled instruction.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// Bytes from the start of the code.
    pub offset: u64,
    pub size: u64,
    pub first_word: u32,
    pub text: String,
}

/// The wave size decides whether a lane mask is one SGPR or a pair.
pub(crate) fn disassemble(code: &[u8], target: &Target, wave_size: u32) -> Result<Vec<Line>> {
    let failed = |error: std::io::Error| Fault::new(Rule::NoDisassembly, error.to_string());
    let tool = find_tool("llvm-objdump")
        .ok_or_else(|| Fault::new(Rule::NoDisassembly, "llvm-objdump is not installed"))?;
    let mut file = tempfile::NamedTempFile::new().map_err(failed)?;
    file.write_all(&wrap_in_elf(code, target)).map_err(failed)?;
    let output = Command::new(&tool)
        .args(["--disassemble", "--disassemble-zeroes"])
        .arg(format!("--mattr=+wavefrontsize{wave_size}"))
        .arg(format!("--mcpu={}", target.name))
        .arg(file.path())
        .env_remove("LD_PRELOAD")
        .stdin(Stdio::null())
        .output()
        .map_err(failed)?;
    let lines: Vec<_> =
        String::from_utf8_lossy(&output.stdout).lines().filter_map(parse_line).collect();
    require!(
        output.status.success() && !lines.is_empty(),
        NoDisassembly,
        "{} cannot read {} code: {}",
        tool.display(),
        target.name,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(lines)
}

/// Reads `s_nop 4 // 000000000028: BF800004`.
fn parse_line(line: &str) -> Option<Line> {
    let (text, comment) = line.split_once("//")?;
    let (offset, encoding) = comment.split_once(':')?;
    let words: Vec<_> =
        encoding.split_whitespace().map_while(|word| u32::from_str_radix(word, 16).ok()).collect();
    Some(Line {
        offset: u64::from_str_radix(offset.trim(), 16).ok()?,
        size: 4 * words.len() as u64,
        first_word: *words.first()?,
        text: text.trim().to_owned(),
    })
}

/// An object file whose only content is `code`. A loaded image has lost its section headers,
/// without which older versions of `llvm-objdump` print nothing.
fn wrap_in_elf(code: &[u8], target: &Target) -> Vec<u8> {
    const NAMES: &[u8; 24] = b"\0.text\0.shstrtab\0\0\0\0\0\0\0\0";
    const NAMES_AT: u64 = 4 * 64;
    const CODE_AT: u64 = NAMES_AT + NAMES.len() as u64;
    let mut file = b"\x7fELF\x02\x01\x01\x40\x02\0\0\0\0\0\0\0".to_vec();
    let mut append = |fields: &[(u64, usize)]| {
        for &(value, size) in fields {
            file.extend_from_slice(&value.to_le_bytes()[..size]);
        }
    };
    // Relocatable, EM_AMDGPU, version 1, no entry, no segments, and sections right after the header.
    append(&[(1, 2), (224, 2), (1, 4), (0, 8), (0, 8), (64, 8), (target.elf_machine.into(), 4)]);
    // Sizes and counts: three sections, of which the last holds the names.
    append(&[(64, 2), (0, 2), (0, 2), (64, 2), (3, 2), (2, 2)]);
    let null = (0, 0, 0, 0, 0);
    let text = (1, 1, 6, CODE_AT, code.len() as u64);
    let names = (7, 3, 0, NAMES_AT, NAMES.len() as u64);
    for (name, kind, flags, offset, size) in [null, text, names] {
        append(&[
            (name, 4),
            (kind, 4),
            (flags, 8),
            (0, 8),
            (offset, 8),
            (size, 8),
            (0, 8),
            (0, 8),
            (0, 8),
        ]);
    }
    [&file, NAMES.as_slice(), code].concat()
}

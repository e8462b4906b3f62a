//! Runs setclash and LLVM 22, and reads its disassembly.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};

use crate::targets::{bits_of, gfx9_name};

pub fn emit_command(out: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_setclash"));
    command.arg("emit").args(arguments).arg("--out").arg(out).env_remove("SETCLASH_ASSEMBLER");
    command
}

pub fn emit(out: &Path, arguments: &[&str]) -> Assert {
    emit_command(out, arguments).assert()
}

pub fn stderr(assert: &Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stderr).into_owned()
}

pub fn file_names(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

pub fn beside_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emit").join(name)
}

/// Compiles HIP for host and device, with no ROCm.
pub fn clang(target: &str, source: &Path) -> Command {
    let mut command = Command::new("clang++-22");
    command.args(["-x", "hip", "-std=c++11", "-nogpuinc", "-nogpulib", "-O2", "-Wall", "-Werror"]);
    command.arg(format!("--offload-arch={target}")).arg("-I").arg(beside_tests("include"));
    command.arg("-I").arg(source.parent().unwrap()).arg(source);
    command
}

/// The loads of what `clang` builds for the device.
pub fn compiled_loads(clang: &mut Command) -> Functions {
    only_loads(compiled(clang))
}

/// The instructions of what `clang` builds for the device.
pub fn compiled(clang: &mut Command) -> Functions {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("device.o");
    clang
        .args(["--cuda-device-only", "--no-gpu-bundle-output", "-c", "-o"])
        .arg(&object)
        .assert()
        .success();
    instructions(&object)
}

pub type Functions = BTreeMap<String, Vec<Instruction>>;

#[derive(Debug)]
pub struct Instruction {
    /// As gfx9 spells it.
    pub mnemonic: String,
    /// Its first operand, if it has any.
    pub destination: String,
    pub reads_clock: bool,
    /// Its cache modifiers by setclash's names, joined by blanks.
    pub bits: String,
}

impl Instruction {
    pub fn is_vector_memory(&self) -> bool {
        ["global_", "flat_", "buffer_"].iter().any(|kind| self.mnemonic.starts_with(kind))
    }

    /// The mnemonic, then the modifiers in alphabetical order.
    pub fn spelling(&self) -> String {
        spelling(&self.mnemonic, self.bits.split_whitespace())
    }
}

pub fn spelling<'a>(mnemonic: &'a str, bits: impl IntoIterator<Item = &'a str>) -> String {
    let mut words = Vec::from_iter([mnemonic].into_iter().chain(bits));
    words[1..].sort_unstable();
    words.join(" ")
}

/// The vector-memory loads of each function.
pub fn loads(object: &Path) -> Functions {
    only_loads(instructions(object))
}

fn only_loads(mut functions: Functions) -> Functions {
    for code in functions.values_mut() {
        code.retain(|instruction| {
            instruction.is_vector_memory() && instruction.mnemonic.contains("_load")
        });
    }
    functions
}

pub fn instructions(object: &Path) -> Functions {
    let dump = Command::new("llvm-objdump-22").arg("-d").arg(object).assert().success();
    let mut functions: Vec<(String, Vec<Instruction>)> = Vec::new();
    for line in String::from_utf8_lossy(&dump.get_output().stdout).lines() {
        let code = line.split("//").next().unwrap();
        let words: Vec<&str> =
            code.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
            functions.push((name.to_owned(), Vec::new()));
        } else if let ([mnemonic, operands @ ..], Some((_, code))) =
            (&words[..], functions.last_mut())
        {
            let bits = Vec::from_iter(operands.iter().filter_map(|word| bits_of(word)));
            code.push(Instruction {
                mnemonic: gfx9_name(mnemonic),
                reads_clock: *mnemonic == "s_memtime" || line.contains("SHADER_CYCLES"),
                destination: operands.first().unwrap_or(&"").to_string(),
                bits: bits.join(" "),
            });
        }
    }
    functions.into_iter().collect()
}

//! Runs setclash and LLVM 22, and reads loads out of a disassembly.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};

/// Each AMD target with its modifiers and those that pass L1 by, written apart from the product's table.
pub const TARGETS: [(&str, &[&str], &str); 7] = [
    ("gfx900", &["glc", "slc"], "glc"),
    ("gfx906", &["glc", "slc"], "glc"),
    ("gfx908", &["glc", "slc"], "glc"),
    ("gfx90a", &["glc", "slc"], "glc"),
    ("gfx942", &["sc0", "sc1", "nt"], "sc1"),
    ("gfx950", &["sc0", "sc1", "nt"], "sc1"),
    ("gfx1030", &["glc", "slc", "dlc"], "glc dlc"),
];
const MODIFIERS: [&str; 7] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt"];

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
pub fn compiled_loads(clang: &mut Command) -> BTreeMap<String, Vec<Load>> {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("device.o");
    clang
        .args(["--cuda-device-only", "--no-gpu-bundle-output", "-c", "-o"])
        .arg(&object)
        .assert()
        .success();
    loads(&object)
}

#[derive(Debug)]
pub struct Load {
    pub mnemonic: String,
    pub destination: String,
    /// Its cache modifiers, joined by blanks.
    pub bits: String,
}

/// The vector-memory loads of each function.
pub fn loads(object: &Path) -> BTreeMap<String, Vec<Load>> {
    let dump = Command::new("llvm-objdump-22").arg("-d").arg(object).assert().success();
    let mut functions: Vec<(String, Vec<Load>)> = Vec::new();
    for line in String::from_utf8_lossy(&dump.get_output().stdout).lines() {
        let code = line.split("//").next().unwrap();
        let words: Vec<&str> =
            code.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
        if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
            functions.push((name.to_owned(), Vec::new()));
        } else if let [mnemonic, destination, rest @ ..] = &words[..]
            && ["global_load", "flat_load", "buffer_load"]
                .iter()
                .any(|kind| mnemonic.starts_with(kind))
        {
            let bits: Vec<&str> =
                rest.iter().copied().filter(|word| MODIFIERS.contains(word)).collect();
            let load = Load {
                mnemonic: mnemonic.to_string(),
                destination: destination.to_string(),
                bits: bits.join(" "),
            };
            functions.last_mut().unwrap().1.push(load);
        }
    }
    functions.into_iter().collect()
}

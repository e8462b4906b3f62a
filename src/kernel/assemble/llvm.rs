//! LLVM's `llvm-mc` and `ld.lld`, as child processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{TRIPLE, Tool, first_complaint};
use crate::rocm;

struct Llvm {
    assembler: PathBuf,
    linker: PathBuf,
    version: String,
}

/// Each `llvm-mc` on the machine, in the order to try them, or why it cannot be used.
pub fn find() -> Box<dyn Iterator<Item = Result<Box<dyn Tool>, String>>> {
    let failure = |fault: &str| Box::new(std::iter::once(Err(fault.to_owned())));
    let assemblers = programs("llvm-mc");
    if assemblers.is_empty() {
        return failure("llvm-mc is not on PATH or in ROCm's llvm folder");
    }
    let Some(linker) = programs("ld.lld").into_iter().next().or_else(rust_lld) else {
        return failure("llvm-mc was found, but neither ld.lld nor rust-lld");
    };
    Box::new(assemblers.into_iter().map(move |assembler| {
        let banner = output(Command::new(&assembler).arg("--version"))?;
        let number =
            banner.split_once("version ").and_then(|(_, rest)| rest.split_whitespace().next());
        let version = format!("llvm-mc {}", number.unwrap_or("of unknown version"));
        Ok(Box::new(Llvm { assembler, linker: linker.clone(), version }) as Box<dyn Tool>)
    }))
}

/// In ROCm's folders and then on PATH; in each, Debian's versioned names from the newest down, then the plain one.
fn programs(name: &str) -> Vec<PathBuf> {
    let bundled = rocm::roots()
        .into_iter()
        .flat_map(|root| [root.join("llvm/bin"), root.join("lib/llvm/bin")]);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut found = Vec::new();
    let mut files = Vec::new();
    for folder in bundled.chain(std::env::split_paths(&path).filter(|folder| folder.is_absolute()))
    {
        let plain = folder.join(executable(name));
        for program in rocm::newest_first(&folder, &format!("{name}-")).into_iter().chain([plain]) {
            if let Some(file) = program.canonicalize().ok().filter(|file| !files.contains(file)) {
                files.push(file);
                found.push(program);
            }
        }
    }
    found
}

/// The linker that comes with Rust's own toolchain.
fn rust_lld() -> Option<PathBuf> {
    let libraries = output(Command::new("rustc").args(["--print", "target-libdir"])).ok()?;
    let linker = Path::new(libraries.trim()).with_file_name("bin").join(executable("rust-lld"));
    linker.is_file().then_some(linker)
}

fn executable(name: &str) -> String {
    format!("{name}{}", std::env::consts::EXE_SUFFIX)
}

fn output(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().to_string_lossy().into_owned();
    // A profiler's tool library would otherwise start in the child, and write over the parent's files.
    command.env_remove("LD_PRELOAD").stdin(Stdio::null());
    let output = command.output().map_err(|cause| format!("cannot start {program}: {cause}"))?;
    if !output.status.success() {
        let complaint = first_complaint(&String::from_utf8_lossy(&output.stderr));
        return Err(complaint.unwrap_or(format!("{program} ended with {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Tool for Llvm {
    fn version(&self) -> String {
        self.version.clone()
    }

    fn build(&self, target: &str, text: &str) -> Result<Vec<u8>, String> {
        let no_room = |cause| format!("cannot use the temporary folder, TMPDIR: {cause}");
        let folder = tempfile::tempdir().map_err(no_room)?;
        let [source, object, linked] =
            ["k.s", "k.o", "k.hsaco"].map(|name| folder.path().join(name));
        fs::write(&source, text).map_err(no_room)?;
        output(
            Command::new(&self.assembler)
                .args([format!("-triple={TRIPLE}"), format!("-mcpu={target}")])
                .args(["--amdhsa-code-object-version=4", "-filetype=obj", "-o"])
                .args([&object, &source]),
        )?;
        output(
            Command::new(&self.linker)
                .args(["-flavor", "gnu", "-shared", "-o"])
                .args([&linked, &object]),
        )?;
        fs::read(&linked).map_err(no_room)
    }
}

//! The files under `asm/`, and what becomes of them in LLVM's hands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use setclash_standin::find_tool;

/// The text of one `asm/<target>/<variant>.s`.
#[derive(Clone)]
pub struct Source {
    pub target: String,
    /// As in file and kernel names: `glc_dlc`.
    pub variant: String,
    pub text: String,
}

pub fn asm_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../asm")
}

fn run(tool: &str, folder: &Path, arguments: &[&str]) {
    let program = find_tool(tool).unwrap_or_else(|| panic!("{tool} is not installed"));
    let output = Command::new(program).args(arguments).current_dir(folder).output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{tool}: {complaints}");
}

impl Source {
    /// Reads the file called `name`, such as `gfx908/glc`.
    pub fn read(name: &str) -> Self {
        let (target, variant) = name.split_once('/').unwrap();
        let text = fs::read_to_string(asm_folder().join(format!("{name}.s"))).unwrap();
        Self { target: target.to_owned(), variant: variant.to_owned(), text }
    }

    /// Replaces the first `old` that follows the first `landmark`.
    pub fn edit(mut self, landmark: &str, old: &str, new: &str) -> Self {
        let from = self.text.find(landmark).unwrap_or_else(|| panic!("no `{landmark}`"));
        let found = self.text[from..].find(old);
        let start = from + found.unwrap_or_else(|| panic!("no `{old}` after `{landmark}`"));
        self.text.replace_range(start..start + old.len(), new);
        self
    }

    /// The linked code object, made by the commands that the file's header gives.
    pub fn assemble(&self) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("k.s"), &self.text).unwrap();
        let cpu = format!("-mcpu={}", self.target);
        let format =
            ["-triple=amdgcn-amd-amdhsa", "--amdhsa-code-object-version=4", "-filetype=obj"];
        run("llvm-mc", folder, &[&format[..], &[&cpu, "k.s", "-o", "k.o"]].concat());
        run("ld.lld", folder, &["-shared", "k.o", "-o", "k.hsaco"]);
        fs::read(folder.join("k.hsaco")).unwrap()
    }
}

//! The files that `setclash emit` writes, and what becomes of them in LLVM's hands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use setclash_standin::find_tool;
use tempfile::TempDir;

/// Built by way of a test, so that `cargo test` has usually built it already.
pub static SETCLASH: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut build = Command::new(env!("CARGO"));
    build.args([
        "test",
        "--locked",
        "--no-run",
        "-p",
        "setclash",
        "--test",
        "emit",
        "--target-dir",
    ]);
    let output = build.arg(target).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    target.join("debug/setclash")
});

/// The file that holds the mixed kernel, and belongs to no variant.
pub const OPERATIONS: &str = "operations";
/// The flags of `emit` that write further files for a variant, and begin their names.
pub const STREAMS: &str = "streams";
pub const SURVEY: &str = "survey";

/// The text of one emitted file.
#[derive(Clone)]
pub struct Source {
    pub target: String,
    /// As on the command line: `glc+dlc`. Or [`OPERATIONS`].
    pub variant: String,
    /// [`STREAMS`] or [`SURVEY`], if it is such a file.
    #[allow(dead_code, reason = "tests/hip.rs shares this file")]
    pub module: Option<&'static str>,
    pub text: String,
}

/// A folder with a file for each variant of `target`, unless `flags` ask for others.
pub fn emit(target: &str, flags: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut emit = Command::new(&*SETCLASH);
    emit.args(["emit", "--target", target]).args(flags);
    let output = emit.arg("--out").arg(folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder
}

fn run(tool: &str, folder: &Path, arguments: &[&str]) {
    let program = find_tool(tool).unwrap_or_else(|| panic!("{tool} is not installed"));
    let output = Command::new(program).args(arguments).current_dir(folder).output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{tool}: {complaints}");
}

impl Source {
    /// Reads the file called `name`, such as `gfx908/glc`, `gfx908/survey_glc` or `gfx1201/dev_nt-rt`.
    pub fn read(name: &str) -> Self {
        let (target, file) = name.split_once('/').unwrap();
        let module = [STREAMS, SURVEY].into_iter().find(|module| file.starts_with(module));
        let variant = file[module.map_or(0, |module| module.len() + 1)..].replace('_', "+");
        let module_flag = module.map(|module| format!("--{module}"));
        let mut flags = match file {
            OPERATIONS => vec!["--operations"],
            _ => vec!["--variant", &variant],
        };
        flags.extend(module_flag.as_deref());
        let folder = emit(target, &flags);
        let text = fs::read_to_string(folder.path().join(file.replace('-', "_") + ".s")).unwrap();
        Self { target: target.to_owned(), variant, module, text }
    }

    /// The variant as in file and kernel names: `glc_dlc`.
    pub fn symbol(&self) -> String {
        self.variant.replace(['+', '-'], "_")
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

//! Every emitted kernel keeps the contract in its header, and broken ones are found out.

mod broken;
mod contract;
mod mixed;
mod pinning;
mod rewritten;
mod rig;
#[path = "../support/source.rs"]
mod source;

use std::fs;
use std::path::Path;
use std::process::Command;

use setclash_standin::TARGETS;
use source::{OPERATIONS, SETCLASH, Source, emit};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let stems = entries.map(|entry| entry.unwrap().path().file_stem().unwrap().to_owned());
    stems.map(|stem| stem.into_string().unwrap()).collect()
}

/// `all` stands for the variants that `emit` writes by default, and the file of operations.
fn check(target: &str, files: &[&str]) {
    let mut files = Vec::from_iter(files.iter().map(|&file| file.to_owned()));
    if files[0] == "all" {
        files[0] = OPERATIONS.to_owned();
        files.extend(names_in(emit(target, &[]).path()));
        assert!(files.len() >= 5, "{files:?}");
    }
    for name in files.iter().map(|file| format!("{target}/{file}")) {
        contract::check(&Source::read(&name)).unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}

macro_rules! files_keep_the_contract {
    ($($target:ident: $($file:literal),+;)*) => {
        const TESTED: &[&str] = &[$(stringify!($target)),*];
        $(
            #[test]
            #[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
            fn $target() {
                check(stringify!($target), &[$($file),+]);
            }
        )*
    };
}

// A sibling's instructions are those of a target above it, so one file checks its id and descriptor.
files_keep_the_contract! {
    gfx900: "all";
    gfx906: "all";
    gfx908: "all";
    gfx90a: "all";
    gfx942: "all";
    gfx950: "all";
    gfx1030: "all";
    gfx1100: "all";
    gfx1151: "plain", "glc", "operations";
    gfx1201: "all", "se_nt-rt", "sys_lu";
    gfx1101: "glc";
    gfx1102: "glc";
    gfx1103: "glc";
    gfx1150: "glc";
    gfx1152: "glc";
    gfx1200: "dev";
}

#[test]
fn no_target_goes_untested() {
    let refusal = Command::new(&*SETCLASH).args(["emit", "--target", "?", "--out", "."]).output();
    let refusal = String::from_utf8(refusal.unwrap().stderr).unwrap();
    let offered = Vec::from_iter(refusal.split(' ').filter(|word| word.starts_with("gfx")));
    assert_eq!(offered, TESTED);
    assert_eq!(TARGETS.len(), TESTED.len());
}

//! Every emitted kernel keeps the contract in its header, and broken ones are found out.

mod broken;
mod contract;
mod mixed;
mod rewritten;
mod rig;
#[path = "../support/source.rs"]
mod source;

use std::fs;
use std::path::Path;

use setclash_standin::TARGETS;
use source::{OPERATIONS, Source, emit};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let stems = entries.map(|entry| entry.unwrap().path().file_stem().unwrap().to_owned());
    let mut names: Vec<_> = stems.map(|stem| stem.into_string().unwrap()).collect();
    names.sort();
    names
}

macro_rules! every_variant_keeps_the_contract {
    ($($target:ident),*) => {
        const TESTED: &[&str] = &[$(stringify!($target)),*];
        $(
            #[test]
            #[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
            fn $target() {
                let variants = names_in(emit(stringify!($target), &[]).path());
                assert!(variants.len() >= 4, "{variants:?}");
                for variant in variants.iter().map(String::as_str).chain([OPERATIONS]) {
                    let name = format!("{}/{variant}", stringify!($target));
                    if let Err(failure) = contract::check(&Source::read(&name)) {
                        panic!("{name}: {failure}");
                    }
                }
            }
        )*
    };
}

every_variant_keeps_the_contract!(gfx1030, gfx900, gfx906, gfx908, gfx90a, gfx942, gfx950);

#[test]
fn no_target_goes_untested() {
    let mut emitted = names_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../asm"));
    emitted.retain(|name| name.starts_with("gfx"));
    assert_eq!(emitted, TESTED);
    assert_eq!(TARGETS.len(), TESTED.len());
}

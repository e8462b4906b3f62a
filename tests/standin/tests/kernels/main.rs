//! Every emitted kernel keeps the contract in its header, and broken ones are found out.

mod broken;
mod contention;
mod contract;
mod generated;
mod interleaving;
mod mixed;
mod pinning;
mod planted;
mod rewritten;
mod rig;
mod snippet;
#[path = "../support/source.rs"]
mod source;
mod streams;
mod survey;

use std::fs;
use std::path::Path;
use std::process::Command;

use setclash_standin::TARGETS;
use source::{OPERATIONS, SETCLASH, STREAMS, SURVEY, Source, emit};

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let stems = entries.map(|entry| entry.unwrap().path().file_stem().unwrap().to_owned());
    stems.map(|stem| stem.into_string().unwrap()).filter(|stem| !stem.starts_with('.')).collect()
}

/// The variants that `emit` writes by default, the file of operations, and `more`. The streams and
/// the survey are run with `variant` alone.
fn whole(target: &str, (variant, more): (&str, &[&str])) {
    for module in [STREAMS, SURVEY] {
        check(target, &format!("{module}_{variant}"));
    }
    let variants = names_in(emit(target, &[]).path());
    assert!(variants.len() >= 4, "{variants:?}");
    for file in variants.iter().map(String::as_str).chain([OPERATIONS]).chain(more.iter().copied())
    {
        check(target, file);
    }
}

/// Its files are another target's but for the id, so running one of them and its survey is enough.
fn like(target: &str, [model, file]: [&str; 2]) {
    for flags in [&[][..], &["--operations"], &["--streams", "--survey", "--variant", "l2"]] {
        let [own, models] = [target, model].map(|target| emit(target, flags));
        for name in names_in(own.path()) {
            let read =
                |folder: &Path| fs::read_to_string(folder.join(&name).with_extension("s")).unwrap();
            assert!(read(own.path()).replace(target, model) == read(models.path()), "{name}");
        }
    }
    check(target, file);
    check(target, &format!("{SURVEY}_{file}"));
}

fn check(target: &str, file: &str) {
    let name = format!("{target}/{file}");
    contract::check(&Source::read(&name)).unwrap_or_else(|failure| panic!("{name}: {failure}"));
}

macro_rules! files_keep_the_contract {
    ($($target:ident: $check:ident($argument:expr);)*) => {
        const TESTED: &[&str] = &[$(stringify!($target)),*];
        $(
            #[test]
            #[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
            fn $target() {
                $check(stringify!($target), $argument);
            }
        )*
    };
}

files_keep_the_contract! {
    gfx900: like(["gfx908", "glc"]);
    gfx906: like(["gfx908", "glc"]);
    gfx908: whole(("glc", &[]));
    gfx90a: whole(("plain", &[]));
    gfx942: whole(("sc1_nt", &[]));
    gfx950: like(["gfx942", "sc1"]);
    gfx1030: whole(("glc_dlc", &[]));
    gfx1100: whole(("glc", &[]));
    gfx1151: whole(("plain", &[]));
    gfx1201: whole(("dev_nt", &["se_nt-rt", "sys_lu"]));
    gfx1031: like(["gfx1030", "glc_dlc"]);
    gfx1032: like(["gfx1030", "glc_dlc"]);
    gfx1101: like(["gfx1151", "glc"]);
    gfx1102: like(["gfx1100", "glc"]);
    gfx1103: like(["gfx1151", "glc"]);
    gfx1150: like(["gfx1151", "glc"]);
    gfx1152: like(["gfx1151", "glc"]);
    gfx1200: like(["gfx1201", "dev"]);
}

#[test]
fn no_target_goes_untested() {
    let refusal = Command::new(&*SETCLASH).args(["emit", "--target", "?", "--out", "."]).output();
    let refusal = String::from_utf8(refusal.unwrap().stderr).unwrap();
    let offered = Vec::from_iter(refusal.split(' ').filter(|word| word.starts_with("gfx")));
    assert_eq!(offered, TESTED);
    assert_eq!(TARGETS.len(), TESTED.len());
}

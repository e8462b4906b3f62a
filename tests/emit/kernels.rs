use std::path::Path;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use tempfile::tempdir;

use crate::targets::{TARGETS, Target};
use crate::tools::{emit, emit_command, file_names, loads, stderr};

/// Loads into v6 are those of the buffer under test; the only other one reads the table.
fn assert_bits(object: &Path, variant: &str) {
    let mut intended: Vec<&str> = variant.split('_').filter(|&bit| bit != "plain").collect();
    intended.sort();
    let functions = loads(object);
    for (kernel, loads_under_test) in [("ring", 1), ("trace", 1), ("evict", 2)] {
        let loads = &functions[&format!("setclash_{kernel}_{variant}")];
        let (under_test, table): (Vec<_>, Vec<_>) =
            loads.iter().partition(|load| load.destination == "v6");
        assert_eq!((under_test.len(), table.len()), (loads_under_test, 1), "{object:?}: {loads:?}");
        for load in under_test {
            let mut bits: Vec<&str> = load.bits.split_whitespace().collect();
            bits.sort();
            assert_eq!(bits, intended, "{object:?}: {kernel}");
        }
    }
}

#[test]
#[ignore = "needs llvm-22 and lld-22"]
fn every_target_and_variant_assembles_with_its_bits_on_every_load() {
    for Target { name: target, variants, .. } in TARGETS {
        let out = tempdir().unwrap();
        emit(out.path(), &["--target", target]).success();
        let sources = file_names(out.path());
        assert_eq!(sources.len(), variants, "{target}: {sources:?}");
        for source in sources {
            Command::new("llvm-mc-22")
                .args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={target}"), "--fatal-warnings"])
                .args(["--amdhsa-code-object-version=4", "-filetype=obj", &source, "-o", "k.o"])
                .current_dir(&out)
                .assert()
                .success();
            assert_bits(&out.path().join("k.o"), source.strip_suffix(".s").unwrap());
        }
    }
}

/// The executor's tests run these files; here `emit` itself assembles them, for every target.
#[test]
#[ignore = "needs llvm-22 and lld-22"]
fn streams_and_the_survey_have_their_bits_on_every_load_of_the_buffer() {
    for Target { name: target, bypass, .. } in TARGETS {
        let (out, variant) = (tempdir().unwrap(), bypass.replace(' ', "_"));
        let flags = ["--target", target, "--variant", "l2", "--streams", "--survey", "--assemble"];
        emit(out.path(), &flags).success();
        let object = |module: &str| out.path().join(format!("{module}_{variant}.hsaco"));
        let mut functions = loads(&object("streams"));
        functions.extend(loads(&object("survey")));
        // Both walks of a stream have a loop that fills 16 registers, and one of single loads.
        for (kernel, of_the_buffer, of_the_table) in
            [("stream1", 34, 1), ("stream8", 18, 1), ("stream16", 10, 1), ("survey", 4, 2)]
        {
            let loads = &functions[&format!("setclash_{kernel}_{variant}")];
            let with = |bits: &str| loads.iter().filter(|load| load.bits == bits).count();
            assert_eq!(
                [with(bypass), with("")],
                [of_the_buffer, of_the_table],
                "{target}: {kernel}"
            );
        }
    }
}

/// An old comgr does not know the later targets, which then fall to LLVM.
#[test]
#[ignore = "needs llvm-22 and lld-22"]
fn assemble_finds_a_tool_for_every_target() {
    for Target { name: target, bypass, .. } in TARGETS {
        let (out, variant) = (tempdir().unwrap(), bypass.replace(' ', "_"));
        emit(out.path(), &["--target", target, "--variant", "l2", "--assemble"]).success();
        assert_eq!(file_names(out.path()), [format!("{variant}.hsaco"), format!("{variant}.s")]);
        assert_bits(&out.path().join(format!("{variant}.hsaco")), &variant);
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs llvm-22, and rustup's rust-lld"]
fn rust_lld_links_where_lld_is_missing() {
    let (tools, out) = (tempdir().unwrap(), tempdir().unwrap());
    let path = std::env::var_os("PATH").unwrap();
    for name in ["llvm-mc-22", "rustc"] {
        let program =
            std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.exists());
        std::os::unix::fs::symlink(program.unwrap(), tools.path().join(name)).unwrap();
    }
    emit_command(out.path(), &["--target", "mi100", "--variant", "slc", "--assemble"])
        .env("PATH", tools.path())
        .env("SETCLASH_ASSEMBLER", "llvm")
        .assert()
        .success();
    assert_bits(&out.path().join("slc.hsaco"), "slc");
}

#[test]
#[ignore = "needs a machine with no LLVM under /opt/rocm"]
fn a_missing_assembler_exits_1_and_says_what_to_install() {
    let out = tempdir().unwrap();
    let mut command = emit_command(out.path(), &["--target", "mi100", "--assemble"]);
    let message = stderr(&command.env_clear().env("SETCLASH_ASSEMBLER", "llvm").assert().code(1));
    assert!(message.contains("comgr") && message.contains("apt install llvm lld"), "{message}");
    assert_eq!(file_names(out.path()), [""; 0]);
}

#[test]
fn a_variant_that_the_target_lacks_is_skipped_or_refused() {
    let out = tempdir().unwrap();
    let note =
        stderr(&emit(out.path(), &["--target", "mi100", "--variant", "glc+slc,dlc"]).success());
    assert!(note.contains("only on gfx1030"), "{note}");
    assert_eq!(file_names(out.path()), ["glc_slc.s"]);
    let refusal = stderr(&emit(out.path(), &["--target", "vega20", "--variant", "dlc"]).code(2));
    assert!(refusal.contains("only on gfx1030"), "{refusal}");
}

#[test]
fn json_lists_the_files() {
    let out = tempdir().unwrap();
    let done = emit(out.path(), &["--target", "h100", "--variant", "l2", "--json"]).success();
    let reply: serde_json::Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
    assert_eq!(reply, serde_json::json!({ "format": 1, "files": [out.path().join("cg.ptx")] }));
}

#[test]
fn bad_input_exits_2_names_the_fault_and_writes_nothing() {
    let out = tempdir().unwrap();
    for (arguments, words) in [
        ("--target gfx1010", "gfx908 (mi100)"),
        ("--assemble", "--target"),
        ("--target h100 --assemble", "leave out --assemble"),
        ("--target mi100 --standalone", "SEQ"),
        ("--target mi100 --streams --operations", "--operations"),
        ("--target mi100 A", "--standalone"),
        ("--target h100 --standalone A", "AMD"),
        ("--target mi100 --standalone A!", "`discard` does not exist on gfx908"),
        ("--target mi300 --standalone A:cg", "`l2` (sc1)"),
        ("--target gfx1201 --variant dev+sys", "nor on any other target"),
        ("--target gfx1201 --variant glc", "`l2` (dev)"),
        ("--target gfx1201 --standalone A:store+lu", "`store+lu` does not exist"),
        ("--target mi100 --standalone A+64", "beyond the 64 B line"),
        ("--target mi100 --standalone A --addresses found", "one allocation"),
        ("--target mi100 --standalone A --addresses near", "--addresses: `near`"),
        ("--target mi100 --standalone A --addresses stride", "needs --stride"),
        ("--target mi100 --standalone A --stride 0", "give a multiple"),
        ("--target mi100 --standalone A --stride 96", "give a multiple"),
        ("--target mi100 --standalone A --stride far", "--stride: `far`"),
        ("--target mi100 --standalone c0..c64 --stride 1G", "a smaller --stride"),
        ("--target mi100 --stride 4K", "--standalone"),
        ("--target mi100 --standalone A --variant glc,slc", "one variant"),
        ("--target mi100 --standalone A --bank 32", "0 to 31"),
        ("--target mi100 --standalone A --line 48", "line 48"),
        ("--target mi100 --standalone --file absent.txt", "absent.txt"),
    ] {
        let message = stderr(&emit(out.path(), &arguments.split(' ').collect::<Vec<_>>()).code(2));
        assert!(message.contains(words), "{arguments}: {message}");
    }
    assert_eq!(file_names(out.path()), [""; 0]);
}

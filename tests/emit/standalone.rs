use std::fs;

use assert_cmd::assert::OutputAssertExt;
use tempfile::tempdir;

use crate::tools::{TARGETS, clang, compiled_loads, emit, file_names};

#[test]
fn each_sequence_of_a_file_becomes_a_program_with_its_offsets() {
    let (input, out) = (tempdir().unwrap(), tempdir().unwrap());
    let file = input.path().join("sequences.txt");
    fs::write(&file, "\u{feff}# two of them\r\nA B A? # 1 hit\r\n\r\nc_0, c_1, c_2\r\n").unwrap();
    let flags = ["--target", "vega20", "--size", "2M", "--bank", "1", "--standalone", "--file"];
    emit(out.path(), &[&flags[..], &[file.to_str().unwrap()]].concat()).success();
    assert_eq!(file_names(out.path()), ["sequence_1.hip", "sequence_2.hip"]);
    let offsets = |name: &str| -> Vec<u64> {
        let program = fs::read_to_string(out.path().join(name)).unwrap();
        let digits =
            program.split("load(buffer + 0x").skip(1).map(|rest| rest.split(',').next().unwrap());
        digits.map(|digits| u64::from_str_radix(digits, 16).unwrap()).collect()
    };
    assert_eq!(offsets("sequence_1.hip"), [0x100, 0x20100, 0x100]);
    assert_eq!(offsets("sequence_2.hip"), [0x100, 0x20100, 0x40100]);
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn a_program_compiles_to_one_load_for_each_access() {
    let bypasses = TARGETS.map(|(target, _, bits)| (target, "l2", bits, "-DTIMED"));
    let others =
        [("gfx908", "plain", "", "-DTIMED"), ("gfx906", "glc+slc", "glc slc", "-DUNTIMED")];
    for (target, variant, bits, define) in bypasses.into_iter().chain(others) {
        let out = tempdir().unwrap();
        emit(out.path(), &["--target", target, "--variant", variant, "--standalone", "A A B A?"])
            .success();
        let source = out.path().join("sequence_1.hip");
        clang(target, &source)
            .args([define, "-fsyntax-only", "--cuda-host-only"])
            .assert()
            .success();
        let kernels = compiled_loads(clang(target, &source).arg(define));
        let loads: Vec<&str> =
            kernels["setclash_sequence"].iter().map(|load| &*load.bits).collect();
        assert_eq!(loads, [bits; 4], "{target}");
    }
}

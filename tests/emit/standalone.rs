use std::fs;

use assert_cmd::assert::OutputAssertExt;
use tempfile::tempdir;

use crate::targets::{TARGETS, Target, combinations};
use crate::tools::{clang, compiled, compiled_loads, emit, file_names, spelling};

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
    let bypasses = TARGETS.map(|target| (target.name, "l2", target.bypass, "-DTIMED"));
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

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn a_short_clock_is_masked_and_gfx12_waits_for_its_reading() {
    let code = |target: &str| {
        let out = tempdir().unwrap();
        emit(out.path(), &["--target", target, "--standalone", "A"]).success();
        let mut clang = clang(target, &out.path().join("sequence_1.hip"));
        let done = clang.args(["--cuda-device-only", "-S", "-o", "-"]).assert().success();
        let text = String::from_utf8_lossy(&done.get_output().stdout).into_owned();
        text.rsplit_once("SHADER_CYCLES").unwrap().1.to_owned()
    };
    assert!(code("gfx1100").contains(", 0xfffff"));
    assert_eq!(code("gfx1201").lines().nth(1).unwrap().trim(), "s_wait_alu 0xfffe");
}

#[test]
fn a_stride_and_offsets_place_each_access_and_a_step_gets_no_time() {
    let out = tempdir().unwrap();
    let flags = "--target vega20 --addresses computed --stride 96K --bank 1 --standalone";
    let sequence = "A B+8:store+glc <wbinvl1> C+56:plain A:l2?";
    emit(out.path(), &Vec::from_iter(flags.split(' ').chain([sequence]))).success();
    let program = fs::read_to_string(out.path().join("sequence_1.hip")).unwrap();
    let calls = "
    load(buffer + 0x00000100, &cycles[0]);  // A
    store_glc(buffer + 0x00018108, &cycles[1]);  // B+8:store+glc
    invalidate_l1();
    load_plain(buffer + 0x00030138, &cycles[2]);  // C+56:plain
    load(buffer + 0x00000100, &cycles[3]);  // A:l2?
";
    assert!(program.contains(calls) && program.contains("#define ACCESSES 4\n"), "{program}");
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn each_operation_compiles_to_its_own_instruction() {
    for (Target { name: target, bypass, loads, returning, invalidation, .. }, define) in
        TARGETS.into_iter().zip(["-DTIMED", "-DUNTIMED"].into_iter().cycle())
    {
        let (out, all) = (tempdir().unwrap(), combinations(loads).pop().unwrap().join("+"));
        let sequence =
            format!("A B+8:store+{all} <wbinvl1> A:atomic A:atomic+{returning} B:{all}?");
        emit(out.path(), &["--target", target, "--standalone", &sequence]).success();
        let mut expected = vec![
            spelling("global_load_dword", bypass.split(' ')),
            spelling("global_store_dword", all.split('+')),
        ];
        expected.extend(invalidation.iter().map(|&text| text.to_owned()));
        expected.extend([
            spelling("global_atomic_add", []),
            spelling("global_atomic_add", [returning]),
            spelling("global_load_dword", all.split('+')),
        ]);
        let kernels = compiled(clang(target, &out.path().join("sequence_1.hip")).arg(define));
        let code = &kernels["setclash_sequence"];
        // The times are stored after the clock's last reading.
        let end = code.iter().rposition(|instruction| instruction.reads_clock);
        let accesses = code[..end.unwrap_or(code.len())]
            .iter()
            .filter(|instruction| instruction.is_vector_memory());
        assert_eq!(Vec::from_iter(accesses.map(|access| access.spelling())), expected, "{target}");
    }
}

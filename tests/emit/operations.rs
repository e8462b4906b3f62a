use tempfile::tempdir;

use crate::targets::{TARGETS, Target, combinations};
use crate::tools::{Instruction, emit, file_names, instructions, spelling};

#[test]
#[ignore = "needs llvm-22 and lld-22"]
fn every_operation_is_timed_alone_and_with_its_bits() {
    for Target { name: target, bypass, loads, stores, atomics, invalidation, .. } in TARGETS {
        let out = tempdir().unwrap();
        emit(out.path(), &["--target", target, "--operations", "--assemble"]).success();
        assert_eq!(file_names(out.path()), ["operations.hsaco", "operations.s"]);
        let code = &instructions(&out.path().join("operations.hsaco"))["setclash_mixed"];
        let stretches = code.split(|instruction| instruction.reads_clock).skip(1).step_by(2);
        let besides_waits = |stretch: &[Instruction]| {
            let rest =
                stretch.iter().filter(|instruction| !instruction.mnemonic.starts_with("s_wait"));
            Vec::from_iter(rest.map(Instruction::spelling)).join("; ")
        };
        let mut timed = Vec::from_iter(stretches.map(besides_waits));
        assert_eq!(timed[0], spelling("global_load_dword", bypass.split(' ')), "{target}");

        let mut expected = vec![invalidation.join("; ")];
        for (mnemonic, fields) in [
            ("global_load_dword", loads),
            ("global_store_dword", stores),
            ("global_atomic_add", atomics),
        ] {
            expected.extend(combinations(fields).into_iter().map(|bits| spelling(mnemonic, bits)));
        }
        // LLVM does not assemble this one.
        expected.retain(|text| text != "global_atomic_add nt return sys");
        timed.sort();
        expected.sort();
        assert_eq!(timed, expected, "{target}");
    }
}

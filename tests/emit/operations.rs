use tempfile::tempdir;

use crate::tools::{Instruction, TARGETS, emit, file_names, instructions, invalidation, spelling};

#[test]
#[ignore = "needs llvm-22 and lld-22"]
fn every_operation_is_timed_alone_and_with_its_bits() {
    for (target, modifiers, bypass) in TARGETS {
        let out = tempdir().unwrap();
        emit(out.path(), &["--target", target, "--operations", "--assemble"]).success();
        assert_eq!(file_names(out.path()), ["operations.hsaco", "operations.s"]);
        let code = &instructions(&out.path().join("operations.hsaco"))["setclash_mixed"];
        let stretches =
            code.split(|instruction| instruction.mnemonic == "s_memtime").skip(1).step_by(2);
        let besides_waits = |stretch: &[Instruction]| {
            let rest =
                stretch.iter().filter(|instruction| !instruction.mnemonic.starts_with("s_waitcnt"));
            Vec::from_iter(rest.map(Instruction::spelling)).join("; ")
        };
        let mut timed = Vec::from_iter(stretches.map(besides_waits));
        assert_eq!(timed[0], spelling("global_load_dword", bypass.split(' ')), "{target}");

        let mut expected = vec![invalidation(target).join("; ")];
        for chosen in 0..1 << modifiers.len() {
            let places = (0..modifiers.len()).filter(|place| chosen >> place & 1 == 1);
            let bits = Vec::from_iter(places.map(|place| modifiers[place]));
            let atomic = (!bits.contains(&"dlc")).then_some("global_atomic_add");
            let mnemonics = ["global_load_dword", "global_store_dword"].into_iter().chain(atomic);
            expected.extend(mnemonics.map(|mnemonic| spelling(mnemonic, bits.clone())));
        }
        timed.sort();
        expected.sort();
        assert_eq!(timed, expected, "{target}");
    }
}

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use tempfile::tempdir;

use crate::targets::{SIBLINGS, TARGETS, Target};
use crate::tools::{beside_tests, clang, compiled_loads, emit};

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn every_load_of_the_header_passes_l1_by_on_every_target() {
    let (out, user) = (tempdir().unwrap(), beside_tests("ldcg_user.hip"));
    emit(out.path(), &["--header"]).success();
    clang("gfx908", &user)
        .arg("-I")
        .arg(out.path())
        .args(["-fsyntax-only", "--cuda-host-only"])
        .assert()
        .success();
    for Target { name: target, bypass, .. } in TARGETS {
        let kernels = compiled_loads(clang(target, &user).arg("-I").arg(out.path()));
        for (kernel, mnemonic, count) in [
            ("atomic_char", "global_load_ubyte", 1),
            ("atomic_short", "global_load_ushort", 1),
            ("atomic_float", "global_load_dword", 1),
            ("atomic_double", "global_load_dwordx2", 1),
            ("atomic_pixel", "global_load_ubyte", 3),
            ("atomic_quad", "global_load_dwordx2", 2),
            ("asm_global", "global_load_dword", 1),
            ("asm_flat", "flat_load_dword", 1),
            ("intrinsic", "buffer_load_dword", 1),
        ] {
            let loads: Vec<_> =
                kernels[kernel].iter().map(|load| (&*load.mnemonic, &*load.bits)).collect();
            assert_eq!(loads, vec![(mnemonic, bypass); count], "{target}: {kernel}");
        }
    }
    // A target that the header left out would have no `ldcg_global`.
    let mut siblings = clang(SIBLINGS[0], &user);
    siblings.args(SIBLINGS[1..].iter().map(|target| format!("--offload-arch={target}")));
    siblings
        .arg("-I")
        .arg(out.path())
        .args(["-fsyntax-only", "--cuda-device-only"])
        .assert()
        .success();
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn the_examples_in_the_docs_give_glc_on_mi100() {
    let page = include_str!("../../docs/cache-operators.md");
    let examples: String =
        page.split("```cpp").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let out = tempdir().unwrap();
    emit(out.path(), &["--header"]).success();
    let source = out.path().join("examples.hip");
    fs::write(&source, examples).unwrap();
    let kernels = compiled_loads(clang("gfx908", &source).args(["-include", "hip/hip_runtime.h"]));
    let mut loads: Vec<_> =
        kernels.values().flatten().map(|load| format!("{} {}", load.mnemonic, load.bits)).collect();
    loads.sort();
    let global = "global_load_dword glc";
    assert_eq!(loads, ["buffer_load_dword glc", "flat_load_dword glc", global, global, global]);
}

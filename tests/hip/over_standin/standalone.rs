//! An exported program, built with HIP's real headers and run on the real runtime.
#![cfg(not(feature = "linked-hip"))]

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use super::machine::{Hip, Machine};

/// The L2 hits and misses of each dispatch.
fn build_and_run(machine: &Machine) -> Vec<(u64, u64)> {
    // HIP 5.2 is older than clang 22: it expects this macro, and code objects of version 4.
    Command::new("/usr/lib/llvm-22/bin/clang++")
        .args(["-O2", "--offload-arch=gfx906", "-nogpulib", "--rocm-path=/usr", "-DUNTIMED"])
        .args(["-D__AMDGCN_WAVEFRONT_SIZE=64", "-mcode-object-version=4"])
        .args(["sequence_1.hip", "-lamdhip64", "-o", "sequence"])
        .current_dir(machine.path(""))
        .assert()
        .success();
    machine.command(machine.path("sequence")).assert().success();
    machine.dispatches().iter().map(|dispatch| (dispatch.hits, dispatch.misses)).collect()
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn its_offsets_share_one_set_of_the_planted_cache() {
    for (lines, hits) in [(16, 1), (17, 0)] {
        let machine = Machine::new(Hip::V5, "gfx906");
        let sequence: String = (0..lines).chain([0]).map(|line| format!("c_{line},")).collect();
        machine.setclash(&format!("emit --target vega20 --standalone {sequence} --out .")).exits(0);
        assert_eq!(build_and_run(&machine), [(hits, lines + 1 - hits)]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn its_stores_atomics_and_invalidations_reach_the_planted_cache() {
    let machine = Machine::new(Hip::V5, "gfx906");
    // Only the second load stays in L1.
    let sequence = "A,A+8,<wbinvl1>,A,B:store,B:atomic+glc,B";
    machine
        .setclash(&format!("emit --target vega20 --variant plain --standalone {sequence} --out ."))
        .exits(0);
    assert_eq!(build_and_run(&machine), [(3, 2)]);
}

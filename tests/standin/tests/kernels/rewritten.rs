//! Kernels rewritten in other, correct ways. They must pass, or the executor's strictness would
//! prove little. They also cover instructions that the kernels do not use today.

use crate::contract;
use crate::source::Source;

const ADDRESS: &str = "v_mad_u64_u32 v[4:5], s[22:23], v3, 32, s[4:5]";

fn assert_passes(source: &Source) {
    contract::check(source).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn addresses_by_shift_and_carry() {
    let by_hand = "v_mov_b32 v4, v3
        v_mov_b32 v5, 0
        v_mov_b32 v10, s5
        v_lshlrev_b64 v[4:5], 5, v[4:5]
        v_add_co_u32 v4, vcc, s4, v4
        s_nop 1
        v_addc_co_u32 v5, vcc, v10, v5, vcc";
    assert_passes(&Source::read("gfx942/sc1").edit(".Ltrace_step:", ADDRESS, by_hand));
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn hazards_with_exactly_their_wait_states() {
    let copied_base = "v_mov_b32 v10, s6
        s_nop 0
        v_readfirstlane_b32 s6, v10
        s_nop 4
        global_load_dword";
    assert_passes(&Source::read("gfx950/sc1").edit(
        ".Lring_copy_in:",
        "global_load_dword",
        copied_base,
    ));
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn saved_exec_and_a_branch_on_vcc() {
    let source = Source::read("gfx906/glc")
        .edit(".Lfill_next:", "s_and_b64 exec, exec, vcc", "s_and_saveexec_b64 s[16:17], vcc")
        .edit(".Lfill_next:", "s_cbranch_execz", "s_cbranch_vccz")
        .edit(
            ".Lfill_next:",
            "v_add_u32 v1, s14, v1",
            "s_mov_b64 exec, s[16:17]\n v_add_u32 v1, s14, v1",
        );
    assert_passes(&source);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn wide_and_counted_lds_reads() {
    let wide = "ds_read_b64 v[10:11], v2
        ds_read_b32 v9, v2
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v10
        v_mov_b32 v7, v11";
    let source = Source::read("gfx908/glc").edit(".Levict_step:", "ds_read_b32 v3, v2", "").edit(
        ".Levict_step:",
        "ds_read_b32 v7, v2 offset:4",
        wide,
    );
    assert_passes(&source);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn a_zero_that_went_through_lds_in_four_words() {
    let round_trip = "v_mov_b32 v8, 1
        v_mov_b32 v9, 2
        v_mov_b32 v10, 0
        v_mov_b32 v11, 4
        v_lshlrev_b32 v2, 4, v0
        ds_write_b128 v2, v[8:11]
        ds_read_b128 v[4:7], v2
        s_waitcnt lgkmcnt(0)";
    let source = Source::read("gfx908/glc")
        .edit("setclash_trace_glc:", "s_waitcnt lgkmcnt(0)", round_trip)
        .edit(".Ltrace_copied_in:", "v_mov_b32 v1, 0", "v_mov_b32 v1, v6");
    assert_passes(&source);
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn the_first_granule_by_a_scalar_load() {
    let scalar = "s_load_dword s20, s[6:7], 0
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v3, s20";
    assert_passes(&Source::read("gfx1030/glc_dlc").edit(
        ".Lring_copied_in:",
        "ds_read_b32 v3, v2",
        scalar,
    ));
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn l1_emptied_as_by_an_acquire_fence() {
    assert_passes(&Source::read("gfx906/operations").edit(
        "; invalidate-l1",
        "buffer_wbinvl1",
        "buffer_wbinvl1_vol",
    ));
}

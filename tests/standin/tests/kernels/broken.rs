//! Kernels with one planted mistake each. Every one must be caught, and for its own reason.

use setclash_standin::Rule::{self, *};

use crate::contract;
use crate::rig::Failure;
use crate::source::Source;

/// Who should object: the executor under a rule, or the contract.
#[derive(Debug, PartialEq)]
enum By {
    Executor(Rule),
    Contract,
}
use By::{Contract, Executor};

fn assert_caught(source: &Source, expected: By, words: &str) {
    let failure = contract::check(source).expect_err("the mistake went unnoticed");
    let by = match &failure {
        Failure::Executor(fault) => Executor(fault.rule),
        Failure::Contract(_) => Contract,
    };
    assert!(
        by == expected && failure.to_string().contains(words),
        "caught for another reason: {failure}"
    );
}

/// Each case names a file, its edits as (landmark, old, new), who objects, and in which words.
macro_rules! caught {
    ($($name:ident: $file:literal, $(($landmark:literal, $old:literal, $new:literal)),+ => $by:expr, $words:literal;)*) => {$(
        #[test]
        #[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
        fn $name() {
            assert_caught(&Source::read($file)$(.edit($landmark, $old, $new))+, $by, $words);
        }
    )*};
}

// Waits.
caught! {
    arguments_not_waited_for: "gfx908/glc",
        ("setclash_ring_glc:", "s_waitcnt lgkmcnt(0)", "")
        => Executor(MissingWait), "`s_cmp_eq_u32 s15, 0`: result touched before its wait: s15 is read";
    scalar_loads_taken_to_return_in_order: "gfx908/glc",
        ("setclash_fill_glc:", "s_waitcnt lgkmcnt(0)", "s_waitcnt lgkmcnt(0)\n s_load_dword s13, s[0:1], 28\n s_load_dword s15, s[0:1], 36\n s_waitcnt lgkmcnt(1)")
        => Executor(MissingWait), "s13 is read";
    ring_load_not_waited_for: "gfx906/glc",
        (".Lring_load:", "vmcnt(0) lgkmcnt(0)", "lgkmcnt(0)")
        => Executor(MissingWait), "v6 is read before a wait on vmcnt";
    wait_leaves_the_load_in_flight: "gfx906/glc",
        (".Lring_load:", "vmcnt(0)", "vmcnt(1)")
        => Executor(MissingWait), "v6 is read before a wait on vmcnt";
    lds_read_not_waited_for: "gfx90a/glc",
        (".Lring_load:", "vmcnt(0) lgkmcnt(0)", "vmcnt(0)")
        => Executor(MissingWait), "v3 is read before a wait on lgkmcnt";
    clock_not_waited_for: "gfx908/glc",
        (".Ltrace_step:", "s[26:27]\n    s_waitcnt lgkmcnt(0)", "s[26:27]")
        => Executor(MissingWait), "s26 is read";
    result_overwritten_in_flight: "gfx908/glc",
        (".Levict_read:", "off glc", "off glc\n v_mov_b32 v6, 0")
        => Executor(MissingWait), "v6 is overwritten";
    store_counter_waited_on_for_a_load: "gfx1030/glc_dlc",
        (".Levict_read:", "s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0")
        => Executor(MissingWait), "v6 is read";
    clock_read_before_the_load_is_done: "gfx908/glc",
        (".Ltrace_step:", "s_waitcnt vmcnt(0)\n    s_memtime s[26:27]", "s_memtime s[26:27]\n s_waitcnt vmcnt(0)")
        => Executor(TimerDuringLoad), "`s_memtime s[26:27]`";
}

// Barriers.
caught! {
    no_barrier_after_the_table_is_copied: "gfx908/glc",
        (".Levict_copied_in:", "s_barrier", "")
        => Executor(NeverWritten), "LDS byte 4 holds no defined value";
    no_barrier_before_the_timed_load: "gfx908/glc",
        (".Levict_time:", "s_barrier", "")
        => Executor(LdsRace), "waves 1 and 0";
    no_barrier_after_the_timed_load: "gfx908/glc",
        (".Levict_timed:", "s_barrier", "")
        => Executor(TimerDuringLoad), "no barrier parts this load from wave 0's timing";
    no_barrier_before_the_checksum_is_read: "gfx1030/glc_dlc",
        ("ds_add_u32", "s_barrier", "")
        => Executor(LdsRace), "LDS byte 32768";
    lds_addition_in_flight_at_the_barrier: "gfx942/sc1",
        ("ds_add_u32", "s_waitcnt lgkmcnt(0)", "")
        => Executor(LdsRace), "still in flight at the barrier";
}

// Hazards.
caught! {
    lane_read_too_close_to_its_use: "gfx942/sc1",
        (".Levict_read:", "v_cmp_gt_u32", "v_mov_b32 v10, s20\n s_nop 0\n v_readfirstlane_b32 s20, v10\n s_nop 0\n v_cmp_gt_u32")
        => Executor(Hazard), "wrote s20 1 wait states ago, and this read needs 2";
    lane_read_right_after_the_write: "gfx950/sc1",
        (".Levict_step:", "v_readfirstlane_b32", "v_mov_b32 v7, v7\n v_readfirstlane_b32")
        => Executor(Hazard), "wrote v7 0 wait states ago";
    base_from_the_vector_alu_one_nop_short: "gfx906/glc",
        (".Lring_copy_in:", "global_load_dword", "v_mov_b32 v10, s6\n v_readfirstlane_b32 s6, v10\n s_nop 3\n global_load_dword")
        => Executor(Hazard), "wrote s6 4 wait states ago, and this read needs 5";
    scalar_clause_overwrites_its_base: "gfx900/glc",
        ("setclash_fill_glc:", "s[8:9], s[0:1], 0x10", "s[8:9], s[0:1], 0x10\n s_load_dwordx2 s[0:1], s[0:1], 0x10")
        => Executor(Hazard), "XNACK";
    base_rewritten_under_a_load: "gfx1030/glc_dlc",
        (".Lring_copy_in:", "s_waitcnt vmcnt(0)", "s_mov_b32 s6, s6\n s_waitcnt vmcnt(0)")
        => Executor(Hazard), "s6 is rewritten";
}

// Declarations.
caught! {
    too_few_vgprs: "gfx908/glc",
        (".amdhsa_kernel setclash_evict", "next_free_vgpr 12", "next_free_vgpr 8")
        => Executor(UndeclaredRegister), "v8 lies outside";
    accumulators_start_too_early: "gfx90a/glc",
        (".amdhsa_kernel setclash_evict", "accum_offset 12", "accum_offset 8")
        => Executor(UndeclaredRegister), "v8 lies outside";
    too_few_vgprs_for_wave32: "gfx1030/glc_dlc",
        (".amdhsa_kernel setclash_evict", "next_free_vgpr 12", "next_free_vgpr 8")
        => Executor(UndeclaredRegister), "v8 lies outside";
    too_few_sgprs: "gfx906/glc",
        (".amdhsa_kernel setclash_ring", "next_free_sgpr 30", "next_free_sgpr 16")
        => Executor(UndeclaredRegister), "s20 lies outside";
    too_little_lds: "gfx908/glc",
        (".amdhsa_kernel setclash_evict", "32772", "32768"),
        (".name: setclash_evict", "32772", "32768")
        => Executor(UndeclaredLds), "byte 32768";
    metadata_and_descriptor_disagree: "gfx908/glc",
        (".name: setclash_ring", "32768", "16384")
        => Executor(BadCodeObject), "LDS size is 16384 in the metadata";
    wrong_wave_size: "gfx1030/glc_dlc",
        (".name: setclash_fill", "wavefront_size: 32", "wavefront_size: 64")
        => Executor(BadCodeObject), "wave size";
    wrong_descriptor_symbol: "gfx908/glc",
        (".name: setclash_trace", "glc.kd", "slc.kd")
        => Executor(BadCodeObject), "no symbol";
    no_padding_for_the_prefetcher: "gfx1030/glc_dlc",
        ("prefetcher", ".rept 64", ".rept 8")
        => Executor(BadCodeObject), "instruction prefetch";
    workgroup_limit_too_low: "gfx908/glc",
        (".name: setclash_evict", "workgroup_size: 256", "workgroup_size: 64")
        => Executor(BadLaunch), "at most 64";
    workgroup_id_not_asked_for: "gfx908/glc",
        (".amdhsa_kernel setclash_fill", "workgroup_id_x 1", "workgroup_id_x 0")
        => Executor(NeverWritten), "s2 holds no defined value";
    argument_pointer_in_other_sgprs: "gfx908/glc",
        (".amdhsa_kernel setclash_fill", ".amdhsa_kernarg_size", ".amdhsa_user_sgpr_dispatch_ptr 1\n .amdhsa_kernarg_size")
        => Executor(NeverWritten), "s0 holds no defined value";
}

// Arguments, addresses and control flow.
caught! {
    arguments_read_past_their_end: "gfx908/glc",
        ("setclash_ring_glc:", "0x18", "0x1c")
        => Executor(UndeclaredArgument), "beyond the 40 declared";
    out_read_from_the_wrong_argument: "gfx908/glc",
        ("setclash_ring_glc:", "0x10", "0x18")
        => Executor(StrayAddress), "global_store_dword";
    metadata_swaps_two_arguments: "gfx908/glc",
        (".name: setclash_ring", "name: first", "name: second"),
        (".name: setclash_ring", "name: second, .offset: 32", "name: first, .offset: 32")
        => Contract, "ring declares the header's arguments";
    table_read_one_word_too_far: "gfx908/glc",
        (".Lring_copy_in:", "v_cmp_gt_u32", "v_cmp_ge_u32")
        => Executor(StrayAddress), "global_load_dword v3";
    carry_lost_in_an_address: "gfx908/glc",
        (".Lfill_next:", "v_mad_u64_u32 v[4:5], s[22:23], v1, 32, s[4:5]", "v_lshlrev_b32 v4, 5, v1\n v_add_u32 v4, s4, v4\n v_mov_b32 v5, s5")
        => Executor(StrayAddress), "setclash_fill_glc";
    offset_cut_to_32_bits: "gfx908/glc",
        (".Ltrace_step:", "v_mad_u64_u32", "v_and_b32 v3, 0x7ffffff, v3\n v_mad_u64_u32")
        => Contract, "trace loads the table's granules";
    misaligned_lds_read: "gfx908/glc",
        (".Levict_step:", "offset:4", "offset:2")
        => Executor(Misaligned), "LDS byte 2";
    // The assembler refuses `ds_read_b64 v[9:10], v2` here, so it is spelt in numbers.
    odd_register_pair: "gfx90a/glc",
        (".Levict_step:", "ds_read_b32 v3, v2", ".long 0xd8ec0000, 0x09000002\n ds_read_b32 v3, v2")
        => Executor(UnknownInstruction), "v[9:10]/*Invalid register";
    checksum_never_cleared: "gfx908/glc",
        (".Ltrace_copied_in:", "v_mov_b32 v1, 0", "")
        => Executor(NeverWritten), "lane 0 of v1";
    lds_sum_never_cleared: "gfx908/glc",
        (".Levict_copied_in:", "ds_write_b32 v8, v1", "")
        => Executor(NeverWritten), "LDS byte 32768";
    endless_loop: "gfx908/glc",
        (".Lring_load:", "s_sub_u32 s20, s20, 1", "")
        => Executor(DoesNotEnd), "still running";
    no_end_of_program: "gfx1030/glc_dlc",
        (".Levict_end:", "s_endpgm", "")
        => Executor(DoesNotEnd), "control leaves the kernel's code";
    unknown_instruction: "gfx908/glc",
        (".Lring_round:", "s_memtime", "s_memrealtime")
        => Executor(UnknownInstruction), "s_memrealtime";
    unknown_modifier: "gfx908/glc",
        (".Lring_load:", "v1, v1, v6", "v1, v1, v6 clamp")
        => Executor(UnknownInstruction), "clamp";
}

// What runs cleanly, and measures the wrong thing.
caught! {
    missing_glc: "gfx908/glc",
        (".Lring_load:", "off glc", "off")
        => Contract, "every load of ring has the variant's cache bits";
    missing_dlc: "gfx1030/glc_dlc",
        (".Levict_time:", "off glc dlc", "off glc")
        => Contract, "every load of evict has the variant's cache bits";
    sc0_for_sc1: "gfx942/sc1",
        (".Ltrace_step:", "off sc1", "off sc0")
        => Contract, "every load of trace has the variant's cache bits";
    last_word_left_out_of_the_checksum: "gfx908/glc",
        (".Lring_round_end:", "v_add_u32 v1, v1, v6", "")
        => Contract, "ring's checksum";
    borrow_lost_in_the_time: "gfx908/glc",
        (".Lring_round_end:", "s_subb_u32", "s_sub_u32")
        => Contract, "a ring's time has 64 bits";
    time_stored_while_measuring: "gfx908/glc",
        (".Ltrace_step:", "ds_write_b32 v2, v3", "ds_write_b32 v2, v3\n global_store_dword v2, v3, s[8:9] offset:16\n s_waitcnt vmcnt(0)")
        => Contract, "trace touches no other memory";
}

// Each access with its own operation.
caught! {
    load_without_one_of_its_bits: "gfx908/operations",
        ("; glc+slc\n", "off glc slc", "off glc")
        => Contract, "`glc+slc` has its own instruction and cache bits";
    store_without_one_of_its_bits: "gfx942/operations",
        ("; store+sc1+nt\n", "off sc1 nt", "off sc1")
        => Contract, "`store+sc1+nt` has its own instruction and cache bits";
    store_not_waited_for: "gfx906/operations",
        ("; store\n", "s_waitcnt vmcnt(0)", "")
        => Executor(TimerDuringWrite), "a store or atomic needs a wait on vmcnt";
    load_counter_waited_on_for_a_store: "gfx1030/operations",
        ("; store\n", "s_waitcnt_vscnt null, 0", "s_waitcnt vmcnt(0)")
        => Executor(TimerDuringWrite), "a store or atomic needs a wait on vscnt";
    load_counter_waited_on_for_an_atomic_with_no_result: "gfx1030/operations",
        ("; atomic+slc\n", "s_waitcnt_vscnt null, 0", "s_waitcnt vmcnt(0)")
        => Executor(TimerDuringWrite), "a store or atomic needs a wait on vscnt";
    store_counter_waited_on_for_an_atomic_with_a_result: "gfx1030/operations",
        ("; atomic+glc\n", "s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0")
        => Executor(TimerDuringLoad), "`s_memtime s[26:27]`";
    invalidation_not_waited_for: "gfx90a/operations",
        ("; invalidate-l1\n", "s_waitcnt vmcnt(0)", "")
        => Executor(TimerDuringWrite), "an invalidation needs a wait on vmcnt";
    invalidation_of_too_narrow_a_scope: "gfx950/operations",
        ("; invalidate-l1\n", "buffer_inv sc1", "buffer_inv sc0")
        => Contract, "after `invalidate-l1`, a plain load is served by L2";
    one_of_two_caches_left_valid: "gfx1030/operations",
        ("; invalidate-l1\n", "buffer_gl1_inv", "buffer_gl0_inv")
        => Contract, "after `invalidate-l1`, a plain load is served by L2";
    atomic_result_in_the_checksum: "gfx908/operations",
        ("; atomic+glc\n", "global_atomic_add v9", "global_atomic_add v6")
        => Contract, "mixed's checksum";
    atomic_that_changes_its_word: "gfx908/operations",
        (".Lmixed_copied_in:", "v_mov_b32 v8, 0", "v_mov_b32 v8, 1")
        => Contract, "nothing else changes a word";
    prefix_kept_for_later_accesses: "gfx908/operations",
        (".Lmixed_timed:", "s_mov_b32 s21, 0", "")
        => Contract, "mixed makes the table's accesses in order";
}

// gfx11 and gfx12.
caught! {
    fewer_than_16_initial_sgprs: "gfx1100/glc",
        (".amdhsa_kernel setclash_ring", "user_sgpr_count 15", "user_sgpr_count 14")
        => Executor(BadCodeObject), "15 SGPRs set, and gfx1100 needs 16";
    workgroup_id_left_in_s15: "gfx1100/glc",
        ("setclash_fill_glc:", "s_mov_b32 s2, s15", ""),
        ("setclash_fill_glc:", "s18, s2,", "s18, s15,")
        => Contract, "fill stores once to each granule";
    workgroup_id_not_taken_from_ttmp9: "gfx1201/dev",
        ("setclash_fill_dev:", "s_mov_b32 s2, ttmp9", "")
        => Executor(NeverWritten), "s2 holds no defined value";
    ring_timed_by_two_readings_of_20_bits: "gfx1151/glc",
        (".Lring_load:", "s_getreg_b32 s27, hwreg(HW_REG_SHADER_CYCLES, 0, 20)", "s_mov_b32 s27, s26")
        => Contract, "a long ring is timed as a short one is";
    carry_lost_between_laps: "gfx1201/dev",
        (".Lring_load:", "s_addc_u32 s25, s25, 0", "")
        => Contract, "a ring's time has 64 bits";
    difference_not_cut_to_20_bits: "gfx1100/glc",
        (".Ltrace_step:", "s_and_b32 s28, s28, 0xfffff", "")
        => Contract, "trace puts each load's own time in its place";
    short_clock_read_before_the_load_is_done: "gfx1100/glc",
        (".Ltrace_step:", "s_waitcnt vmcnt(0)", ""),
        (".Ltrace_step:", "v_add_nc_u32 v1", "s_waitcnt vmcnt(0)\n v_add_nc_u32 v1")
        => Executor(TimerDuringLoad), "taken under a load";
    dlc_for_glc: "gfx1100/glc",
        (".Lring_load:", "off glc", "off glc dlc")
        => Contract, "every load of ring has the variant's cache bits";
    lds_counter_waited_on_for_the_arguments: "gfx1201/dev",
        ("setclash_ring_dev:", "s_wait_kmcnt 0", "s_wait_dscnt 0")
        => Executor(MissingWait), "s15 is read before a wait on kmcnt";
    scalar_counter_waited_on_for_lds: "gfx1201/dev",
        (".Ltrace_step:", "s_wait_dscnt 0", "s_wait_kmcnt 0")
        => Executor(MissingWait), "v3 is read before a wait on dscnt";
    loadcnt_waited_on_for_a_store: "gfx1201/operations",
        ("; store\n", "s_wait_storecnt 0", "s_wait_loadcnt 0")
        => Executor(TimerDuringWrite), "needs a wait on storecnt";
    old_wait_that_waits_for_everything: "gfx1201/dev",
        (".Lring_load:", "s_add_u32 s18", "s_waitcnt lgkmcnt(0)\n s_add_u32 s18")
        => Contract, "a ring of 1 is served by L2";
    barrier_not_signalled: "gfx1201/dev",
        (".Levict_time:", "s_barrier_signal -1", "")
        => Executor(DoesNotEnd), "has not signalled";
    barrier_not_waited_for: "gfx1201/dev",
        (".Levict_timed:", "s_barrier_wait -1", "")
        => Executor(LdsRace), "goes on without waiting";
    scalar_write_not_guarded: "gfx1201/dev",
        (".Lring_load:", "s_wait_alu 0xfffe", "")
        => Executor(Hazard), "s18's pair";
    vector_write_guarded_as_a_scalar_one: "gfx1201/dev",
        (".Levict_step:", "s_wait_alu 0xf1fd", "s_wait_alu 0xfffe")
        => Executor(Hazard), "s20's pair";
    hint_for_another_cache: "gfx1201/dev_nt",
        (".Ltrace_step:", "TH_LOAD_NT", "TH_LOAD_NT_RT")
        => Contract, "every load of trace has the variant's cache bits";
    invalidation_within_the_compute_unit: "gfx1201/operations",
        ("; invalidate-l1\n", "global_inv scope:SCOPE_DEV", "global_inv")
        => Contract, "after `invalidate-l1`, a plain load is served by L2";
    fill_not_written_back: "gfx1201/dev",
        (".Lfill_end:", "SCOPE_SYS", "SCOPE_DEV")
        => Contract, "fill leaves no dirty line";
}

// The fill of every word and the streams.
caught! {
    half_a_granule_filled: "gfx908/streams_glc",
        ("setclash_fill_words_glc:", "v_and_b32 v3, 1, v2", "v_and_b32 v3, 0, v2")
        => Contract, "fill_words gives every word";
    data_rewritten_under_a_wide_store: "gfx942/streams_sc1",
        (".Lfill_words_next:", "v[8:11], off", "v[8:11], off\n s_nop 0\n v_mov_b32 v9, 0")
        => Executor(Hazard), "a wide store may still read v9";
    stream_load_not_waited_for: "gfx1201/streams_dev",
        (".Lstream1_tile_many:", "s_wait_loadcnt 0", "s_wait_loadcnt 1")
        => Executor(MissingWait), "v31 is read before a wait on loadcnt";
    one_stream_load_without_its_bit: "gfx1030/streams_glc_dlc",
        (".Lstream16_lane_many:", "offset:48 glc dlc", "offset:48 glc")
        => Contract, "every load of stream16 has the variant's cache bits";
    stream_loads_made_one_at_a_time: "gfx908/streams_glc",
        (".Lstream1_tile_many:", "offset:0 glc", "offset:0 glc\n s_waitcnt vmcnt(0)")
        => Contract, "stream1 has 16 loads in flight, not 1";
    two_bytes_loaded_for_one: "gfx1100/streams_glc",
        (".Lstream1_tile_one:", "global_load_u8", "global_load_u16")
        => Contract, "stream1 gives each workgroup's checksum";
    short_load_at_an_odd_address: "gfx908/streams_glc",
        (".Lstream2_tile_one:", "offset:0", "offset:1")
        => Executor(Misaligned), "global_load_ushort";
    byte_not_weighed_by_its_place: "gfx908/streams_glc",
        (".Lstream1_lane_many:", "v4, 3, 8", "v4, 3, 0")
        => Contract, "stream1 gives each workgroup's checksum";
    row_offset_cut_to_32_bits: "gfx90a/streams_glc",
        (".Lstream1_row:", "v_add_u32 v13, v13, v3", "")
        => Contract, "stream1 loads each row once a lap";
    stream_sum_read_before_every_wave_has_added: "gfx908/streams_glc",
        ("ds_add_u32", "s_barrier", "")
        => Executor(LdsRace), "LDS byte 0";
}

// The survey.
caught! {
    refill_not_waited_for: "gfx908/survey_glc",
        ("; the refill", "s_waitcnt vmcnt(0)", "")
        => Executor(MissingWait), "v6 is read";
    refill_without_its_bit: "gfx942/survey_sc1",
        (".Lsurvey_time:", "off sc1", "off")
        => Contract, "every load of survey has the variant's cache bits";
    batches_that_overlap: "gfx908/survey_glc",
        (".Lsurvey_read_end:", "s_barrier", "s_cmp_gt_u32 s18, s20\n s_cbranch_scc1 .Lon\n s_barrier\n.Lon:")
        => Contract, "a batch, or times a load, at a time";
    batch_not_halved: "gfx908/survey_glc",
        ("setclash_survey_glc:", "s_lshr_b32 s20, s14, 16", "s_mov_b32 s20, 0")
        => Contract, "a batch, or times a load, at a time";
    shares_that_overlap: "gfx908/survey_glc",
        ("this wave's share", "s_add_u32 s12, s12, s2", "s_mov_b32 s12, s3")
        => Executor(LdsRace), "with no barrier between";
    shares_found_as_for_wave64: "gfx1100/survey_glc",
        ("bytes in a timed batch", "s_lshr_b32 s2, s2, 5", "s_lshr_b32 s2, s2, 6")
        => Executor(LdsRace), "waves 0 and 1";
    share_not_cut_at_the_end_of_the_table: "gfx906/survey_glc",
        (".Lsurvey_batch:", "s_min_u32 s21, s12, s15", "s_mov_b32 s21, s12")
        => Executor(NeverWritten), "LDS byte 1024";
    long_shares_for_many_waves: "gfx942/survey_sc1",
        (".Lsurvey_read_end:", "s12, 256, 32", "s12, 256, 64")
        => Contract, "the waves take their shares in turn";
    wave_ends_before_it_has_timed: "gfx908/survey_glc",
        ("; the waves that time", "s_lshl_b32 s21, s3, 6", "s_lshl_b32 s21, s3, 5")
        => Contract, "survey loads the table's granules";
    every_lane_times: "gfx1201/survey_dev",
        (".Lsurvey_batch:", "s_mov_b32 exec_lo, 1", "s_mov_b32 exec_lo, -1")
        => Contract, "survey loads the table's granules";
    times_read_before_every_wave_has_ended: "gfx908/survey_glc",
        (".Lsurvey_timed:", "s_barrier", "")
        => Executor(LdsRace), "with no barrier between";
    long_time_spills_into_the_other: "gfx1030/survey_glc_dlc",
        (".Lsurvey_time:", "s_min_u32 s29, s28, 0xffff", "s_mov_b32 s29, s28")
        => Contract, "a granule's two times";
    survey_time_not_cut_to_20_bits: "gfx1100/survey_glc",
        (".Lsurvey_time:", "s_and_b32 s28, s28, 0xfffff", "")
        => Contract, "a granule's two times";
}

// Dies and compute units.
caught! {
    place_not_compared: "gfx908/operations",
        ("setclash_mixed:", "s_xor_b32 s21, s20, s15", "s_xor_b32 s21, s15, s15")
        => Contract, "one workgroup runs, where the pin says";
    die_not_read: "gfx942/operations",
        ("setclash_mixed:", "s_or_b32 s20, s20, s21", "")
        => Contract, "a lone workgroup reports its place";
    engine_cut_to_two_bits: "gfx908/glc",
        ("setclash_locate_glc:", "hwreg(HW_REG_HW_ID, 8, 8)", "hwreg(HW_REG_HW_ID, 8, 7)")
        => Contract, "each compute unit has one place of its own";
    workgroup_spread_over_two_units: "gfx1100/glc",
        (".amdhsa_kernel setclash_evict_glc", ".amdhsa_workgroup_processor_mode 0", "")
        => Contract, "a lone workgroup stays on one compute unit";
    second_arrival_runs_too: "gfx942/operations",
        ("setclash_mixed:", "s_cmp_eq_u32 s21, s15", "s_cmp_lg_u32 s21, s21")
        => Contract, "one workgroup runs, where the pin says";
    claim_overwritten_before_every_wave_has_read_it: "gfx950/sc1",
        (".Levict_told:", "s_waitcnt lgkmcnt(0)\n    s_barrier", "s_waitcnt lgkmcnt(0)")
        => Executor(LdsRace), "LDS byte 0";
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn operation_chosen_inside_the_timed_stretch() {
    let first_reading = "s_memtime s[24:25]\n    s_waitcnt lgkmcnt(0)\n";
    let mut source = Source::read("gfx908/operations");
    source.text = source
        .text
        .replace(first_reading, "")
        .replace(".Lmixed_0:", &format!("{first_reading}.Lmixed_0:"));
    assert_caught(&source, Contract, "`glc` is timed alone, in 3 instructions and not 5");
}

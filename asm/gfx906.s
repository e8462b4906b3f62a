; setclash kernels for gfx906, variant glc. Written by `setclash emit`.
;
;   llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx906 --amdhsa-code-object-version=4 -filetype=obj k.s -o k.o
;   ld.lld -shared k.o -o k.hsaco
;
; Every kernel takes these 40 bytes of arguments, and uses them so unless its own comment differs:
;    0  buffer  s[4:5]  the buffer under test; a granule g stands for the address buffer + 32 g
;    8  table   s[6:7]  32-bit words, copied to LDS first so that reading them disturbs no cache
;   16  out     s[8:9]  word 0: the sum of every word loaded from the buffer; word 1: see `zero`;
;                       words 2-3: a ring's time; from word 4: the table again, with times
;                       written over granules
;   24  words   s12     words in the table, at most 8192
;   28  first   s13     see each kernel
;   32  second  s14     see each kernel
;   36  zero    s15     0, or the pin of a kernel that measures with one workgroup
;
; A place is the die's number << 13, with the bits of the hardware's id that name the compute unit.
; With no pin, a measuring kernel runs wherever it lands. A pin holds a place in bits 0-15; bit 16 if
; any compute unit of that die will do; and from bit 17 on a ticket, unlike the last launch's. Each
; workgroup that lands there swaps the pin into the word before the buffer, and runs unless it was
; there already. The one that runs puts its place, plus 1, in word 1 of out.
;
; Loads of the buffer under test are those into v6. No timer waits for a load, so each is waited
; for before the reading that ends its time.

    .amdgcn_target "amdgcn-amd-amdhsa--gfx906"

; Locate: workgroup w puts its place, plus 1, in word 4 + w of out. It takes as much LDS as a
; measuring kernel, so that a grid spreads over the compute units as theirs do.
    .text
    .globl setclash_locate_glc
    .p2align 8
    .type setclash_locate_glc,@function
setclash_locate_glc:
    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_load_dwordx4 s[12:15], s[0:1], 0x18
    s_waitcnt lgkmcnt(0)
    s_getreg_b32 s20, hwreg(HW_REG_HW_ID, 8, 8)
    s_mov_b64 exec, 1
    s_add_u32 s20, s20, 1
    v_mov_b32 v3, s20
    v_lshlrev_b32 v2, 2, s2                          ; s2 is the workgroup's number
    global_store_dword v2, v3, s[8:9] offset:16
    s_waitcnt vmcnt(0)
    s_endpgm
    .size setclash_locate_glc, .-setclash_locate_glc

    .rodata
    .p2align 6
    .amdhsa_kernel setclash_locate_glc
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_kernarg_size 40
        .amdhsa_group_segment_fixed_size 32768
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 30
    .end_amdhsa_kernel

; Fill: starts each granule g below `first` with the word g + 0x5e7c1a54. `second` is the number of
; work-items in the grid, in workgroups of 256.
    .text
    .globl setclash_fill_glc
    .p2align 8
    .type setclash_fill_glc,@function
setclash_fill_glc:
    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_load_dwordx4 s[12:15], s[0:1], 0x18
    s_waitcnt lgkmcnt(0)
    s_mul_i32 s18, s2, 256                           ; s2 is the workgroup's number
    v_add_u32 v1, s18, v0
.Lfill_next:
    v_cmp_gt_u32 vcc, s13, v1
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Lfill_end
    v_mad_u64_u32 v[4:5], s[22:23], v1, 32, s[4:5]
    v_add_u32 v3, 0x5e7c1a54, v1
    global_store_dword v[4:5], v3, off
    s_waitcnt vmcnt(0)
    v_add_u32 v1, s14, v1
    s_branch .Lfill_next
.Lfill_end:
    s_endpgm
    .size setclash_fill_glc, .-setclash_fill_glc

    .rodata
    .p2align 6
    .amdhsa_kernel setclash_fill_glc
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_kernarg_size 40
        .amdhsa_group_segment_fixed_size 0
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 30
    .end_amdhsa_kernel

; Ring: one lane goes round the table's granules, one load at a time: `first` loads to warm up,
; then `second` loads timed as a whole. All other work is done while a load is in flight, so
; it costs no time. One workgroup of 32.
    .text
    .globl setclash_ring_glc
    .p2align 8
    .type setclash_ring_glc,@function
setclash_ring_glc:
    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_load_dwordx4 s[12:15], s[0:1], 0x18
    s_waitcnt lgkmcnt(0)

; Each die has its own L2, and each compute unit its own way to it. The first lane decides whether
; this workgroup runs, and tells the others through LDS.
    s_getreg_b32 s20, hwreg(HW_REG_HW_ID, 8, 8)
    v_mov_b32 v2, 0
    v_mov_b32 v4, 0                                  ; 1 if it runs
    v_cmp_eq_u32 vcc, 0, v0
    s_and_saveexec_b64 s[16:17], vcc
    s_cbranch_execz .Lring_told
    s_cmp_eq_u32 s15, 0
    s_cbranch_scc1 .Lring_chosen
    s_xor_b32 s21, s20, s15
    s_and_b32 s21, s21, 0xffff
    s_and_b32 s22, s15, 0x10000
    s_cselect_b32 s22, 13, 0
    s_lshr_b32 s21, s21, s22                         ; the bits of the place that differ, and count
    s_cbranch_scc1 .Lring_tell
    v_mov_b32 v3, s15
    global_atomic_swap v5, v2, v3, s[4:5] offset:-4 glc ; the claim
    s_waitcnt vmcnt(0)
    v_readfirstlane_b32 s21, v5
    s_cmp_eq_u32 s21, s15
    s_cbranch_scc1 .Lring_tell
.Lring_chosen:
    s_add_u32 s20, s20, 1
    v_mov_b32 v3, s20
    global_store_dword v2, v3, s[8:9] offset:4
    s_waitcnt vmcnt(0)
    v_mov_b32 v4, 1
.Lring_tell:
    ds_write_b32 v2, v4
    s_waitcnt lgkmcnt(0)
.Lring_told:
    s_mov_b64 exec, s[16:17]
    s_barrier
    ds_read_b32 v4, v2
    s_waitcnt lgkmcnt(0)
    s_barrier                                        ; the table is about to take that word
    v_readfirstlane_b32 s20, v4
    s_cmp_eq_u32 s20, 1
    s_cbranch_scc1 .Lring_runs
    s_endpgm
.Lring_runs:

    s_mov_b64 s[16:17], exec                         ; the lanes that were launched
    s_lshl_b32 s19, s12, 2                           ; bytes in the table
    v_lshlrev_b32 v2, 2, v0
.Lring_copy_in:
    v_cmp_gt_u32 vcc, s19, v2
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Lring_copied_in
    global_load_dword v3, v2, s[6:7]
    s_waitcnt vmcnt(0)
    ds_write_b32 v2, v3
    s_waitcnt lgkmcnt(0)
    v_add_u32 v2, 128, v2
    s_branch .Lring_copy_in
.Lring_copied_in:
    s_mov_b64 exec, s[16:17]
    v_mov_b32 v1, 0                                  ; the checksum
    s_mov_b32 s18, 0                                 ; the place in the table, in bytes

    s_mov_b64 exec, 1
    v_mov_b32 v6, 0
    v_mov_b32 v2, 0
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0)
    v_mad_u64_u32 v[4:5], s[22:23], v3, 32, s[4:5]   ; the first address
    s_cmp_eq_u32 s19, 4
    s_cselect_b32 s18, 0, 4
    v_mov_b32 v2, s18
    ds_read_b32 v3, v2                               ; the second granule
    s_mov_b32 s20, s13                               ; loads left in this round
    s_mov_b32 s21, 2                                 ; rounds left; both run the same code, so the timed one fetches none
.Lring_round:
    s_memtime s[24:25]
    s_waitcnt lgkmcnt(0)
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 .Lring_round_end
.Lring_load:
    s_waitcnt vmcnt(0) lgkmcnt(0)                    ; the previous load, and the granule after this one
    v_add_u32 v1, v1, v6
    global_load_dword v6, v[4:5], off glc
    s_add_u32 s18, s18, 4
    v_mad_u64_u32 v[4:5], s[22:23], v3, 32, s[4:5]
    s_cmp_eq_u32 s18, s19
    s_cselect_b32 s18, 0, s18
    v_mov_b32 v2, s18
    ds_read_b32 v3, v2
    s_sub_u32 s20, s20, 1
    s_cmp_lg_u32 s20, 0
    s_cbranch_scc1 .Lring_load
.Lring_round_end:
    s_waitcnt vmcnt(0) lgkmcnt(0)
    s_memtime s[26:27]
    s_waitcnt lgkmcnt(0)
    s_mov_b32 s20, s14
    s_sub_u32 s21, s21, 1
    s_cmp_lg_u32 s21, 0
    s_cbranch_scc1 .Lring_round

    v_add_u32 v1, v1, v6
    s_sub_u32 s28, s26, s24
    s_subb_u32 s29, s27, s25
    v_mov_b32 v2, 0
    v_mov_b32 v4, s28
    v_mov_b32 v5, s29
    global_store_dword v2, v1, s[8:9]
    global_store_dword v2, v4, s[8:9] offset:8
    global_store_dword v2, v5, s[8:9] offset:12
    s_waitcnt vmcnt(0)
    s_endpgm
    .size setclash_ring_glc, .-setclash_ring_glc

    .rodata
    .p2align 6
    .amdhsa_kernel setclash_ring_glc
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_kernarg_size 40
        .amdhsa_group_segment_fixed_size 32768
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 30
    .end_amdhsa_kernel

; Trace: one lane makes `second` laps (at least one) over the table's first `first` granules (at
; least one), then loads each later granule once and puts that load's time in its place.
; One workgroup of 32.
    .text
    .globl setclash_trace_glc
    .p2align 8
    .type setclash_trace_glc,@function
setclash_trace_glc:
    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_load_dwordx4 s[12:15], s[0:1], 0x18
    s_waitcnt lgkmcnt(0)

; Each die has its own L2, and each compute unit its own way to it. The first lane decides whether
; this workgroup runs, and tells the others through LDS.
    s_getreg_b32 s20, hwreg(HW_REG_HW_ID, 8, 8)
    v_mov_b32 v2, 0
    v_mov_b32 v4, 0                                  ; 1 if it runs
    v_cmp_eq_u32 vcc, 0, v0
    s_and_saveexec_b64 s[16:17], vcc
    s_cbranch_execz .Ltrace_told
    s_cmp_eq_u32 s15, 0
    s_cbranch_scc1 .Ltrace_chosen
    s_xor_b32 s21, s20, s15
    s_and_b32 s21, s21, 0xffff
    s_and_b32 s22, s15, 0x10000
    s_cselect_b32 s22, 13, 0
    s_lshr_b32 s21, s21, s22                         ; the bits of the place that differ, and count
    s_cbranch_scc1 .Ltrace_tell
    v_mov_b32 v3, s15
    global_atomic_swap v5, v2, v3, s[4:5] offset:-4 glc ; the claim
    s_waitcnt vmcnt(0)
    v_readfirstlane_b32 s21, v5
    s_cmp_eq_u32 s21, s15
    s_cbranch_scc1 .Ltrace_tell
.Ltrace_chosen:
    s_add_u32 s20, s20, 1
    v_mov_b32 v3, s20
    global_store_dword v2, v3, s[8:9] offset:4
    s_waitcnt vmcnt(0)
    v_mov_b32 v4, 1
.Ltrace_tell:
    ds_write_b32 v2, v4
    s_waitcnt lgkmcnt(0)
.Ltrace_told:
    s_mov_b64 exec, s[16:17]
    s_barrier
    ds_read_b32 v4, v2
    s_waitcnt lgkmcnt(0)
    s_barrier                                        ; the table is about to take that word
    v_readfirstlane_b32 s20, v4
    s_cmp_eq_u32 s20, 1
    s_cbranch_scc1 .Ltrace_runs
    s_endpgm
.Ltrace_runs:

    s_mov_b64 s[16:17], exec                         ; the lanes that were launched
    s_lshl_b32 s19, s12, 2                           ; bytes in the table
    v_lshlrev_b32 v2, 2, v0
.Ltrace_copy_in:
    v_cmp_gt_u32 vcc, s19, v2
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Ltrace_copied_in
    global_load_dword v3, v2, s[6:7]
    s_waitcnt vmcnt(0)
    ds_write_b32 v2, v3
    s_waitcnt lgkmcnt(0)
    v_add_u32 v2, 128, v2
    s_branch .Ltrace_copy_in
.Ltrace_copied_in:
    s_mov_b64 exec, s[16:17]
    v_mov_b32 v1, 0                                  ; the checksum
    s_mov_b32 s18, 0                                 ; the place in the table, in bytes

    s_mov_b64 exec, 1
    s_lshl_b32 s20, s13, 2                           ; bytes in the untimed part
.Ltrace_step:
    v_mov_b32 v2, s18
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0)
    v_mad_u64_u32 v[4:5], s[22:23], v3, 32, s[4:5]
    s_memtime s[24:25]
    s_waitcnt lgkmcnt(0)
    global_load_dword v6, v[4:5], off glc
    s_waitcnt vmcnt(0)
    s_memtime s[26:27]
    s_waitcnt lgkmcnt(0)
    v_add_u32 v1, v1, v6
    s_sub_u32 s28, s26, s24
    v_mov_b32 v3, s28                                ; the time replaces the granule
    s_cmp_lt_u32 s18, s20
    s_cbranch_scc1 .Ltrace_advance
    ds_write_b32 v2, v3
    s_waitcnt lgkmcnt(0)
.Ltrace_advance:
    s_add_u32 s18, s18, 4
    s_cmp_lg_u32 s18, s20
    s_cbranch_scc1 .Ltrace_more
    s_sub_u32 s14, s14, 1                            ; a lap has ended
    s_cmp_lg_u32 s14, 0
    s_cselect_b32 s18, 0, s18
.Ltrace_more:
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc1 .Ltrace_step

    v_mov_b32 v2, 0
    global_store_dword v2, v1, s[8:9]
    s_waitcnt vmcnt(0)

    s_mov_b64 exec, s[16:17]
    v_lshlrev_b32 v2, 2, v0
.Ltrace_copy_out:
    v_cmp_gt_u32 vcc, s19, v2
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Ltrace_end
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0)
    global_store_dword v2, v3, s[8:9] offset:16
    s_waitcnt vmcnt(0)
    v_add_u32 v2, 128, v2
    s_branch .Ltrace_copy_out
.Ltrace_end:
    s_endpgm
    .size setclash_trace_glc, .-setclash_trace_glc

    .rodata
    .p2align 6
    .amdhsa_kernel setclash_trace_glc
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_kernarg_size 40
        .amdhsa_group_segment_fixed_size 32768
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 30
    .end_amdhsa_kernel

; Evict: the table holds pairs of a granule and a count. With a count, all lanes share the reading
; of that many lines, `first` granules apart. With a count of 0, one lane times a load of the
; granule, between two barriers, and puts the time in its place. One workgroup of 256.
    .text
    .globl setclash_evict_glc
    .p2align 8
    .type setclash_evict_glc,@function
setclash_evict_glc:
    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_load_dwordx4 s[12:15], s[0:1], 0x18
    s_waitcnt lgkmcnt(0)

; Each die has its own L2, and each compute unit its own way to it. The first lane decides whether
; this workgroup runs, and tells the others through LDS.
    s_getreg_b32 s20, hwreg(HW_REG_HW_ID, 8, 8)
    v_mov_b32 v2, 0
    v_mov_b32 v4, 0                                  ; 1 if it runs
    v_cmp_eq_u32 vcc, 0, v0
    s_and_saveexec_b64 s[16:17], vcc
    s_cbranch_execz .Levict_told
    s_cmp_eq_u32 s15, 0
    s_cbranch_scc1 .Levict_chosen
    s_xor_b32 s21, s20, s15
    s_and_b32 s21, s21, 0xffff
    s_and_b32 s22, s15, 0x10000
    s_cselect_b32 s22, 13, 0
    s_lshr_b32 s21, s21, s22                         ; the bits of the place that differ, and count
    s_cbranch_scc1 .Levict_tell
    v_mov_b32 v3, s15
    global_atomic_swap v5, v2, v3, s[4:5] offset:-4 glc ; the claim
    s_waitcnt vmcnt(0)
    v_readfirstlane_b32 s21, v5
    s_cmp_eq_u32 s21, s15
    s_cbranch_scc1 .Levict_tell
.Levict_chosen:
    s_add_u32 s20, s20, 1
    v_mov_b32 v3, s20
    global_store_dword v2, v3, s[8:9] offset:4
    s_waitcnt vmcnt(0)
    v_mov_b32 v4, 1
.Levict_tell:
    ds_write_b32 v2, v4
    s_waitcnt lgkmcnt(0)
.Levict_told:
    s_mov_b64 exec, s[16:17]
    s_barrier
    ds_read_b32 v4, v2
    s_waitcnt lgkmcnt(0)
    s_barrier                                        ; the table is about to take that word
    v_readfirstlane_b32 s20, v4
    s_cmp_eq_u32 s20, 1
    s_cbranch_scc1 .Levict_runs
    s_endpgm
.Levict_runs:

    s_mov_b64 s[16:17], exec                         ; the lanes that were launched
    s_lshl_b32 s19, s12, 2                           ; bytes in the table
    v_lshlrev_b32 v2, 2, v0
.Levict_copy_in:
    v_cmp_gt_u32 vcc, s19, v2
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Levict_copied_in
    global_load_dword v3, v2, s[6:7]
    s_waitcnt vmcnt(0)
    ds_write_b32 v2, v3
    s_waitcnt lgkmcnt(0)
    v_add_u32 v2, 1024, v2
    s_branch .Levict_copy_in
.Levict_copied_in:
    s_mov_b64 exec, s[16:17]
    v_mov_b32 v1, 0                                  ; the checksum
    s_mov_b32 s18, 0                                 ; the place in the table, in bytes

    v_cmp_eq_u32 vcc, 0, v0
    s_and_b64 s[10:11], exec, vcc                    ; empty in every wave but the first
    v_mov_b32 v8, 32768                              ; the lanes' checksums meet here, behind the table
    s_mov_b64 exec, s[10:11]
    ds_write_b32 v8, v1
    s_waitcnt lgkmcnt(0)
    s_barrier
.Levict_step:
    s_mov_b64 exec, s[16:17]
    v_mov_b32 v2, s18
    ds_read_b32 v3, v2
    ds_read_b32 v7, v2 offset:4
    s_waitcnt lgkmcnt(0)
    v_readfirstlane_b32 s20, v7
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 .Levict_time
    v_mov_b32 v7, v0                                 ; this lane's line
.Levict_read:
    v_cmp_gt_u32 vcc, s20, v7
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Levict_advance
    v_mul_lo_u32 v9, v7, s13
    v_add_u32 v9, v9, v3
    v_mad_u64_u32 v[4:5], s[22:23], v9, 32, s[4:5]
    global_load_dword v6, v[4:5], off glc
    s_waitcnt vmcnt(0)
    v_add_u32 v1, v1, v6
    v_add_u32 v7, 256, v7
    s_branch .Levict_read
.Levict_time:
    s_barrier
    s_mov_b64 exec, s[10:11]
    s_cbranch_execz .Levict_timed
    v_mad_u64_u32 v[4:5], s[22:23], v3, 32, s[4:5]
    s_memtime s[24:25]
    s_waitcnt lgkmcnt(0)
    global_load_dword v6, v[4:5], off glc
    s_waitcnt vmcnt(0)
    s_memtime s[26:27]
    s_waitcnt lgkmcnt(0)
    v_add_u32 v1, v1, v6
    s_sub_u32 s28, s26, s24
    v_mov_b32 v3, s28                                ; the time replaces the granule
    ds_write_b32 v2, v3
    s_waitcnt lgkmcnt(0)
.Levict_timed:
    s_barrier
.Levict_advance:
    s_add_u32 s18, s18, 8
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc1 .Levict_step

    s_mov_b64 exec, s[16:17]
    ds_add_u32 v8, v1
    s_waitcnt lgkmcnt(0)
    s_barrier
    s_mov_b64 exec, s[10:11]
    ds_read_b32 v1, v8
    v_mov_b32 v2, 0
    s_waitcnt lgkmcnt(0)
    global_store_dword v2, v1, s[8:9]
    s_waitcnt vmcnt(0)

    s_mov_b64 exec, s[16:17]
    v_lshlrev_b32 v2, 2, v0
.Levict_copy_out:
    v_cmp_gt_u32 vcc, s19, v2
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Levict_end
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0)
    global_store_dword v2, v3, s[8:9] offset:16
    s_waitcnt vmcnt(0)
    v_add_u32 v2, 1024, v2
    s_branch .Levict_copy_out
.Levict_end:
    s_endpgm
    .size setclash_evict_glc, .-setclash_evict_glc

    .rodata
    .p2align 6
    .amdhsa_kernel setclash_evict_glc
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_kernarg_size 40
        .amdhsa_group_segment_fixed_size 32772
        .amdhsa_next_free_vgpr 12
        .amdhsa_next_free_sgpr 30
    .end_amdhsa_kernel

; The instruction prefetcher reads past the last kernel.
    .text
    .rept 256
    s_nop 0
    .endr

    .amdgpu_metadata
---
amdhsa.version: [1, 1]
amdhsa.target: amdgcn-amd-amdhsa--gfx906
amdhsa.kernels:
  - .name: setclash_locate_glc
    .symbol: setclash_locate_glc.kd
    .kernarg_segment_size: 40
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 32768
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 32
    .wavefront_size: 64
    .vgpr_count: 12
    .sgpr_count: 36
    .args:
      - { .name: buffer, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: table, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: words, .offset: 24, .size: 4, .value_kind: by_value }
      - { .name: first, .offset: 28, .size: 4, .value_kind: by_value }
      - { .name: second, .offset: 32, .size: 4, .value_kind: by_value }
      - { .name: zero, .offset: 36, .size: 4, .value_kind: by_value }
  - .name: setclash_fill_glc
    .symbol: setclash_fill_glc.kd
    .kernarg_segment_size: 40
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .wavefront_size: 64
    .vgpr_count: 12
    .sgpr_count: 36
    .args:
      - { .name: buffer, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: table, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: words, .offset: 24, .size: 4, .value_kind: by_value }
      - { .name: first, .offset: 28, .size: 4, .value_kind: by_value }
      - { .name: second, .offset: 32, .size: 4, .value_kind: by_value }
      - { .name: zero, .offset: 36, .size: 4, .value_kind: by_value }
  - .name: setclash_ring_glc
    .symbol: setclash_ring_glc.kd
    .kernarg_segment_size: 40
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 32768
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 32
    .wavefront_size: 64
    .vgpr_count: 12
    .sgpr_count: 36
    .args:
      - { .name: buffer, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: table, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: words, .offset: 24, .size: 4, .value_kind: by_value }
      - { .name: first, .offset: 28, .size: 4, .value_kind: by_value }
      - { .name: second, .offset: 32, .size: 4, .value_kind: by_value }
      - { .name: zero, .offset: 36, .size: 4, .value_kind: by_value }
  - .name: setclash_trace_glc
    .symbol: setclash_trace_glc.kd
    .kernarg_segment_size: 40
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 32768
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 32
    .wavefront_size: 64
    .vgpr_count: 12
    .sgpr_count: 36
    .args:
      - { .name: buffer, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: table, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: words, .offset: 24, .size: 4, .value_kind: by_value }
      - { .name: first, .offset: 28, .size: 4, .value_kind: by_value }
      - { .name: second, .offset: 32, .size: 4, .value_kind: by_value }
      - { .name: zero, .offset: 36, .size: 4, .value_kind: by_value }
  - .name: setclash_evict_glc
    .symbol: setclash_evict_glc.kd
    .kernarg_segment_size: 40
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 32772
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .wavefront_size: 64
    .vgpr_count: 12
    .sgpr_count: 36
    .args:
      - { .name: buffer, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: table, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: words, .offset: 24, .size: 4, .value_kind: by_value }
      - { .name: first, .offset: 28, .size: 4, .value_kind: by_value }
      - { .name: second, .offset: 32, .size: 4, .value_kind: by_value }
      - { .name: zero, .offset: 36, .size: 4, .value_kind: by_value }
...
    .end_amdgpu_metadata

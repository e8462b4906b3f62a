; Mixed: one lane walks the table once. A word below 2^31 is a granule to access, and the time of
; that access takes its place. Any other word stays, and describes the next access:
;   bits 0-7   its operation, N for the one at .Lmixed_N
;   bits 8-12  its offset in the granule, in bytes
;   bit 16     if it is a load, its word is left out of the sum
; Without such a word, all three are 0. A store writes g + {bias}, an atomic adds 0, and
; neither counts in the sum. Each access is complete before the next. One workgroup of {workgroup}.
{entry}
{arguments}
{pin}
{copy_in}
    s_mov_{mask} {exec}, 1
    v_mov_b32 v8, 0  ; what an atomic adds
    s_mov_b32 s21, 0  ; describes the next access
.Lmixed_word:
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc0 .Lmixed_walked
    v_mov_b32 v2, s18
    {lds_read} v3, v2
    s_add_u32 s18, s18, 4
    {lds_done}
    v_readfirstlane_b32 s20, v3
    s_cmp_lt_i32 s20, 0
    s_cselect_b32 s21, s20, s21
    s_cbranch_scc1 .Lmixed_word
    s_lshr_b32 s20, s21, 8
    s_and_b32 s20, s20, 31
    {multiply_add} v[4:5], {carry}, v3, 32, s[4:5]
    v_or_b32 v4, s20, v4  ; the buffer starts on a granule, so nothing carries
    v_mov_b32 v6, 0  ; only a load replaces it
    {add} v7, {bias}, v3  ; what a store writes
    s_and_b32 s20, s21, 0xff

; Each operation reads the clock for itself, so that choosing it is never timed.
{operations}
.Lmixed_{operation_count}:  ; no such operation, so no results
    s_endpgm

.Lmixed_timed:
    s_and_b32 s20, s21, 0x10000
    s_cselect_b32 s20, 0, -1
    v_and_b32 v6, s20, v6
    {add} v1, v1, v6
    {elapsed}
    v_mov_b32 v3, s28
    {lds_write} v2, v3
    {lds_done}
    s_mov_b32 s21, 0
    s_branch .Lmixed_word

.Lmixed_walked:
    v_mov_b32 v2, 0
    {store} v2, v1, s[8:9]
{copy_out}

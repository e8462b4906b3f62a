
; Each die has its own L2, and each compute unit its own way to it. The first lane decides whether
; this workgroup runs, and tells the others through LDS.
{place}
    v_mov_b32 v2, 0
    v_mov_b32 v4, 0  ; 1 if it runs
    v_cmp_eq_u32 {vcc}, 0, v0
    s_and_saveexec_{mask} {all_lanes}, {vcc}
    s_cbranch_execz .L{kernel}_told
    s_cmp_eq_u32 s15, 0
    s_cbranch_scc1 .L{kernel}_chosen
    s_xor_b32 s21, s20, s15
    s_and_b32 s21, s21, 0xffff
    s_and_b32 s22, s15, 0x10000
    s_cselect_b32 s22, {die_shift}, 0
    s_lshr_b32 s21, s21, s22  ; the bits of the place that differ, and count
    s_cbranch_scc1 .L{kernel}_tell
    v_mov_b32 v3, s15
    {atomic_swap} v5, v2, v3, {claim} offset:-4 {returning}  ; the claim
    {loads_done}
    v_readfirstlane_b32 s21, v5
    s_cmp_eq_u32 s21, s15
    s_cbranch_scc1 .L{kernel}_tell
.L{kernel}_chosen:
    s_add_u32 s20, s20, 1
    v_mov_b32 v3, s20
    {store} v2, v3, s[8:9] offset:4
    {stores_done}
    v_mov_b32 v4, 1
.L{kernel}_tell:
    {lds_write} v2, v4
    {lds_done}
.L{kernel}_told:
    s_mov_{mask} {exec}, {all_lanes}
    {barrier}
    {lds_read} v4, v2
    {lds_done}
    {barrier}  ; the table is about to take that word
    v_readfirstlane_b32 s20, v4
    s_cmp_eq_u32 s20, 1
    s_cbranch_scc1 .L{kernel}_runs
    s_endpgm
.L{kernel}_runs:

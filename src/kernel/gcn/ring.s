; Ring: one lane goes round the table's granules, one load at a time: `first` loads to warm up,
; then `second` loads timed as a whole. The next address is made while a load is in flight, so
; it costs no time. One workgroup of {workgroup}.
{entry}
{arguments}
{copy_in}
    s_mov_{mask} {exec}, 1
    v_mov_b32 v6, 0
    v_mov_b32 v2, 0
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0)
    v_mad_u64_u32 v[4:5], {carry}, v3, 32, s[4:5]  ; the first address
    s_cmp_eq_u32 s19, 4
    s_cselect_b32 s18, 0, 4
    v_mov_b32 v2, s18
    ds_read_b32 v3, v2  ; the second granule
    s_mov_b32 s20, s13  ; loads left in this round
    s_mov_b32 s21, 2  ; rounds left; both run the same code, so the timed one fetches none
.Lring_round:
    s_memtime s[24:25]
    s_waitcnt lgkmcnt(0)
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 .Lring_round_end
.Lring_load:
    s_waitcnt vmcnt(0) lgkmcnt(0)  ; the previous load, and the granule after this one
    {add} v1, v1, v6
    {access}
    s_add_u32 s18, s18, 4
    v_mad_u64_u32 v[4:5], {carry}, v3, 32, s[4:5]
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

    {add} v1, v1, v6
    s_sub_u32 s24, s26, s24
    s_subb_u32 s25, s27, s25
    v_mov_b32 v2, 0
    v_mov_b32 v4, s24
    v_mov_b32 v5, s25
    global_store_dword v2, v1, s[8:9]
    global_store_dword v2, v4, s[8:9] offset:8
    global_store_dword v2, v5, s[8:9] offset:12
    {stores_done}
    s_endpgm

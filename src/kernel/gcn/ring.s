; Ring: one lane goes round the table's granules, one load at a time: `first` loads to warm up,
; then `second` loads timed as a whole. All other work is done while a load is in flight, so
; it costs no time. One workgroup of {workgroup}.
{entry}
{arguments}
{pin}
{copy_in}
    s_mov_{mask} {exec}, 1
    v_mov_b32 v6, 0
    v_mov_b32 v2, 0
    {lds_read} v3, v2
    {lds_done}
    {multiply_add} v[4:5], {carry}, v3, 32, s[4:5]  ; the first address
    s_cmp_eq_u32 s19, 4
    s_cselect_b32 s18, 0, 4
    v_mov_b32 v2, s18
    {lds_read} v3, v2  ; the second granule
    s_mov_b32 s20, s13  ; loads left in this round
    s_mov_b32 s21, 2  ; rounds left; both run the same code, so the timed one fetches none
.Lring_round:
    {ring_start}
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 .Lring_round_end
.Lring_load:
    {loads_and_lds_done}  ; the previous load, and the granule after this one
    {add} v1, v1, v6
    {access}
    s_add_u32 s18, s18, 4
    {multiply_add} v[4:5], {carry}, v3, 32, s[4:5]
    s_cmp_eq_u32 s18, s19
    s_cselect_b32 s18, 0, s18
    v_mov_b32 v2, s18
    {lds_read} v3, v2
    {ring_lap}
    s_sub_u32 s20, s20, 1
    s_cmp_lg_u32 s20, 0
    s_cbranch_scc1 .Lring_load
.Lring_round_end:
    {loads_and_lds_done}
    {ring_end}
    s_mov_b32 s20, s14
    s_sub_u32 s21, s21, 1
    s_cmp_lg_u32 s21, 0
    s_cbranch_scc1 .Lring_round

    {add} v1, v1, v6
    {ring_elapsed}
    v_mov_b32 v2, 0
    v_mov_b32 v4, s28
    v_mov_b32 v5, s29
    {store} v2, v1, s[8:9]
    {store} v2, v4, s[8:9] offset:8
    {store} v2, v5, s[8:9] offset:12
    {stores_done}
    s_endpgm

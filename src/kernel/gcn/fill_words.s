; Fill words: two lanes give all eight words of each granule g below `first` the value g + {bias}, and
; the grid does so `words` more times. `second` is the number of its work-items, in workgroups of {workgroup}.
{entry}
{arguments}
    s_mov_{mask} {all_lanes}, {exec}
    s_mul_i32 s18, s2, {workgroup}  ; s2 is the workgroup's number
    s_lshr_b32 s14, s14, 1
    {add} v2, s18, v0
    v_and_b32 v3, 1, v2
    v_lshrrev_b32 v2, 1, v2  ; this lane's first granule
    {multiply_add} v[6:7], {carry}, v3, 16, s[4:5]
.Lfill_words_lap:
    s_mov_{mask} {exec}, {all_lanes}
    v_mov_b32 v1, v2
.Lfill_words_next:
    v_cmp_gt_u32 {vcc}, s13, v1
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Lfill_words_lap_end
    {multiply_add} v[4:5], {carry}, v1, 32, v[6:7]
    {add} v8, {bias}, v1
    v_mov_b32 v9, v8
    v_mov_b32 v10, v8
    v_mov_b32 v11, v8
    {store_16} v[4:5], v[8:11], off
    {stores_done}
    {add} v1, s14, v1
    s_branch .Lfill_words_next
.Lfill_words_lap_end:
    s_sub_u32 s12, s12, 1
    s_cbranch_scc0 .Lfill_words_lap  ; until that borrows
    {write_back}
    s_endpgm

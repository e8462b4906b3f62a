; Fill words: gives all eight words of each granule g below `first` the value g + {bias}. `second` is
; the number of work-items in the grid, in workgroups of {workgroup}.
{entry}
{arguments}
    s_mul_i32 s18, s2, {workgroup}  ; s2 is the workgroup's number
    {add} v1, s18, v0
.Lfill_words_next:
    v_cmp_gt_u32 {vcc}, s13, v1
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Lfill_words_end
    {multiply_add} v[4:5], {carry}, v1, 32, s[4:5]
    {add} v8, {bias}, v1
    v_mov_b32 v9, v8
    v_mov_b32 v10, v8
    v_mov_b32 v11, v8
    {store_16} v[4:5], v[8:11], off
    {store_16} v[4:5], v[8:11], off offset:16
    {stores_done}
    {add} v1, s14, v1
    s_branch .Lfill_words_next
.Lfill_words_end:
    {write_back}
    s_endpgm

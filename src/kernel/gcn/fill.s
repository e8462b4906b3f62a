; Fill: starts each granule g below `first` with the word g + {bias}. `second` is the number of
; work-items in the grid, in workgroups of {workgroup}.
{entry}
{arguments}
    s_mul_i32 s18, s2, {workgroup}  ; s2 is the workgroup's number
    {add} v1, s18, v0
.Lfill_next:
    v_cmp_gt_u32 {vcc}, s13, v1
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Lfill_end
    {multiply_add} v[4:5], {carry}, v1, 32, s[4:5]
    {add} v3, {bias}, v1
    {store} v[4:5], v3, off
    {stores_done}
    {add} v1, s14, v1
    s_branch .Lfill_next
.Lfill_end:
    {write_back}
    s_endpgm

; Copy: puts the table's words at the start of out, one for each work-item, in workgroups of {workgroup}.
{entry}
{arguments}
    s_mul_i32 s18, s2, {workgroup}  ; s2 is the workgroup's number
    {add} v1, s18, v0
    v_cmp_gt_u32 {vcc}, s12, v1
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Lcopy_end
    v_lshlrev_b32 v2, 2, v1
    {load} v3, v2, s[6:7]
    {loads_done}
    {store} v2, v3, s[8:9]
    {stores_done}
.Lcopy_end:
    s_endpgm

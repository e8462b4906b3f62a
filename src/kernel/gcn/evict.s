; Evict: the table holds pairs of a granule and a count. With a count, all lanes share the reading
; of that many lines, `first` granules apart. With a count of 0, one lane times a load of the
; granule, between two barriers, and puts the time in its place. One workgroup of {workgroup}.
{entry}
{arguments}
{pin}
{copy_in}
    v_cmp_eq_u32 {vcc}, 0, v0
    s_and_{mask} {first_lane}, {exec}, {vcc}  ; empty in every wave but the first
    v_mov_b32 v8, {sum_address}  ; the lanes' checksums meet here, behind the table
    s_mov_{mask} {exec}, {first_lane}
    {lds_write} v8, v1
    {lds_done}
    {barrier}
.Levict_step:
    s_mov_{mask} {exec}, {all_lanes}
    v_mov_b32 v2, s18
    {lds_read} v3, v2
    {lds_read} v7, v2 offset:4
    {lds_done}
    v_readfirstlane_b32 s20, v7
    {valu_sgpr_wait}
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc1 .Levict_time
    v_mov_b32 v7, v0  ; this lane's line
.Levict_read:
    v_cmp_gt_u32 {vcc}, s20, v7
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Levict_advance
    v_mul_lo_u32 v9, v7, s13
    {add} v9, v9, v3
    {multiply_add} v[4:5], {carry}, v9, 32, s[4:5]
    {access}
    {loads_done}
    {add} v1, v1, v6
    {add} v7, {workgroup}, v7
    s_branch .Levict_read
.Levict_time:
    {barrier}
    s_mov_{mask} {exec}, {first_lane}
    s_cbranch_execz .Levict_timed
{timed_load}
    {lds_write} v2, v3
    {lds_done}
.Levict_timed:
    {barrier}
.Levict_advance:
    s_add_u32 s18, s18, 8
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc1 .Levict_step

    s_mov_{mask} {exec}, {all_lanes}
    ds_add_u32 v8, v1
    {lds_done}
    {barrier}
    s_mov_{mask} {exec}, {first_lane}
    {lds_read} v1, v8
    v_mov_b32 v2, 0
    {lds_done}
    {store} v2, v1, s[8:9]
{copy_out}

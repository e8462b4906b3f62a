; v8 to v10 are the thread's indices, s10 to s12 the block's, and s13 is the step. v1 is the checksum.
{entry}
    {keep_workgroup_id}
    {scalar_load_2} s[4:5], s[0:1], 0x0
    {scalar_load_2} s[8:9], s[0:1], 0x10
{held_values}
{indices}
    {scalar_loads_done}
    s_lshr_b64 s[14:15], s[4:5], 5
    s_sub_u32 s14, {bias}, s14  ; an address / 32, plus this, is the word there
    v_mov_b32 v1, 0
    s_mov_b32 s13, 0
{walks}
.Lgenerated_step:
{step}
    s_add_u32 s13, s13, 1
    s_cmp_lt_u32 s13, {steps}
    s_cbranch_scc1 .Lgenerated_step

    s_add_u32 s18, s10, s11
    s_add_u32 s18, s18, s12
    {add} v2, v8, v9
    {add} v2, v2, v10
    {add} v2, s18, v2
    v_cmp_eq_u32 {vcc}, s24, v2
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Lgenerated_end
    v_mov_b32 v2, 0
    {store} v2, v1, s[8:9]
    {stores_done}
.Lgenerated_end:
    s_endpgm

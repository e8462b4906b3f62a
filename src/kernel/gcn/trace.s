; Trace: one lane makes `second` laps (at least one) over the table's first `first` granules (at
; least one), then loads each later granule once and puts that load's time in its place.
; One workgroup of {workgroup}.
{entry}
{arguments}
{pin}
{copy_in}
    s_mov_{mask} {exec}, 1
    s_lshl_b32 s20, s13, 2  ; bytes in the untimed part
.Ltrace_step:
    v_mov_b32 v2, s18
    {lds_read} v3, v2
    {lds_done}
{timed_load}
    s_cmp_lt_u32 s18, s20
    s_cbranch_scc1 .Ltrace_advance
    {lds_write} v2, v3
    {lds_done}
.Ltrace_advance:
    s_add_u32 s18, s18, 4
    s_cmp_lg_u32 s18, s20
    s_cbranch_scc1 .Ltrace_more
    s_sub_u32 s14, s14, 1  ; a lap has ended
    s_cmp_lg_u32 s14, 0
    s_cselect_b32 s18, 0, s18
.Ltrace_more:
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc1 .Ltrace_step

    v_mov_b32 v2, 0
    {store} v2, v1, s[8:9]
{copy_out}

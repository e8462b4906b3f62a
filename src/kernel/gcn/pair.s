; Pair: one lane on each of two compute units. `second` pins the first as `zero` pins the other. The first
; loads the table's first `first` granules. Its claim lies 8 bytes lower, and it has words 2 and 3 of
; out for its words 0 and 1. The other waits until word 2 is not 0, and then times the rest as a trace
; does. After {polls} looks it gives up, and clears word 1. Workgroups of {workgroup}.
{entry}
{arguments}
{place}
    s_xor_b32 s21, s20, s14
    s_and_b32 s21, s21, 0xffff
    s_cselect_b32 s15, s15, s14
    s_cselect_b32 s3, 0, 8  ; 8 on the first compute unit
    s_add_u32 s8, s8, s3
    s_addc_u32 s9, s9, 0
    s_sub_u32 s10, s4, s3
    s_subb_u32 s11, s5, 0
{pin}
{copy_in}
    s_mov_{mask} {exec}, 1
    s_lshl_b32 s20, s13, 2  ; bytes in the first's part
    s_cmp_eq_u32 s3, 0
    s_cselect_b32 s18, s20, 0
    s_cselect_b32 s20, s19, s20  ; the end of this unit's part
    s_cbranch_scc0 .Lpair_step
    s_mov_b32 s14, {polls}
    v_mov_b32 v2, 0
.Lpair_wait:
    {load} v3, v2, s[8:9] offset:8{bits}
    {loads_done}
    v_readfirstlane_b32 s21, v3
    s_cmp_lg_u32 s21, 0
    s_cbranch_scc1 .Lpair_step
    s_sub_u32 s14, s14, 1
    s_cmp_lg_u32 s14, 0
    s_cbranch_scc1 .Lpair_wait
    {store} v2, v2, s[8:9] offset:4
    {stores_done}
    s_endpgm
.Lpair_step:
    v_mov_b32 v2, s18
    {lds_read} v3, v2
    {lds_done}
{timed_load}
    {lds_write} v2, v3
    {lds_done}
    s_add_u32 s18, s18, 4
    s_cmp_lt_u32 s18, s20
    s_cbranch_scc1 .Lpair_step

    s_cmp_eq_u32 s3, 0
    s_cselect_b32 s19, s19, 0  ; the first copies no times
    v_mov_b32 v2, 0
    {store} v2, v1, s[8:9]
{copy_out}

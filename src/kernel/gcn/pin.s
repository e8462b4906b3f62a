
; Each die has its own L2. With no die asked for, report this one and run. Otherwise only the first
; workgroup to arrive on that die runs.
    s_getreg_b32 s20, hwreg(HW_REG_XCC_ID, 0, 4)
    s_add_u32 s20, s20, 1
    s_lshr_b32 s21, s15, 16
    s_cmp_eq_u32 s21, 0
    s_cbranch_scc1 .L{kernel}_arrived
    s_cmp_eq_u32 s21, s20
    s_cbranch_scc1 .L{kernel}_arrived
.L{kernel}_not_chosen:
    s_endpgm
.L{kernel}_arrived:
    v_mov_b32 v2, 0
    v_mov_b32 v3, s20
    v_mov_b32 v4, 0  ; what earlier arrivals have added
    v_cmp_eq_u32 {vcc}, 0, v0
    s_and_saveexec_{mask} {all_lanes}, {vcc}
    s_cbranch_execz .L{kernel}_told
    s_cmp_eq_u32 s21, 0
    s_cbranch_scc1 .L{kernel}_report
    {atomic_add} v4, v2, v3, s[8:9] offset:4 sc0 sc1  ; at system scope, with the old value
    s_branch .L{kernel}_tell
.L{kernel}_report:
    {store} v2, v3, s[8:9] offset:4
.L{kernel}_tell:
    {loads_done}
    {lds_write} v2, v4  ; every wave must come to the same decision
    {lds_done}
.L{kernel}_told:
    s_mov_{mask} {exec}, {all_lanes}
    {barrier}
    {lds_read} v4, v2
    {lds_done}
    {barrier}  ; the table is about to take that word
    v_readfirstlane_b32 s20, v4
    s_cmp_lg_u32 s20, 0
    s_cbranch_scc1 .L{kernel}_not_chosen

    {stores_done}

    s_mov_{mask} {exec}, {all_lanes}
    v_lshlrev_b32 v2, 2, v0
.L{kernel}_copy_out:
    v_cmp_gt_u32 {vcc}, s19, v2
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .L{kernel}_end
    {lds_read} v3, v2
    {lds_done}
    {store} v2, v3, s[8:9] offset:16
    {stores_done}
    {add} v2, {row_bytes}, v2
    s_branch .L{kernel}_copy_out
.L{kernel}_end:
    s_endpgm

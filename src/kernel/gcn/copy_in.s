
    s_mov_{mask} {all_lanes}, {exec}  ; the lanes that were launched
    s_lshl_b32 s19, s12, 2  ; bytes in the table
    v_lshlrev_b32 v2, 2, v0
.L{kernel}_copy_in:
    v_cmp_gt_u32 {vcc}, s19, v2
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .L{kernel}_copied_in
    {load} v3, v2, s[6:7]
    {loads_done}
    {lds_write} v2, v3
    {lds_done}
    {add} v2, {row_bytes}, v2
    s_branch .L{kernel}_copy_in
.L{kernel}_copied_in:
    s_mov_{mask} {exec}, {all_lanes}
    v_mov_b32 v1, 0  ; the checksum
    s_mov_b32 s18, 0  ; the place in the table, in bytes


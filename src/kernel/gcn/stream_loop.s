.L{kernel}_{label}:
    s_mov_{mask} {exec}, {row_lanes}
.L{kernel}_{label}_next:
    {add} v9, {last}, v8
    v_cmp_gt_u32 {vcc}, s14, v9
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .L{kernel}_{after}
    {multiply_add} v[4:5], {carry}, v8, 1, v[12:13]
{loads}
    {add} v8, {advance}, v8
    {loads_done}
{sums}
    s_branch .L{kernel}_{label}_next

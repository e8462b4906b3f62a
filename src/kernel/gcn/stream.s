; Stream of {bytes} B loads, into v16 and up. It runs on every die, and has 20 more bytes of arguments:
;   40  rows   s24  row r starts at r * `first` & `mask`, or if there is a table, at the granule in
;                   its word r % `words`. `second` bytes of it are read
;   44  laps   s25  over all the rows; at least one
;   48  shift  s26  2^shift lanes share a row, and read {piece} B of it side by side. With 0, each lane
;                   walks its own
;   52  mask   s27  for the low word of that product
;   56  batch  s28  the rows that the grid reads at once; with a table, no fewer than `rows`
; Workgroup w, of {workgroup}, puts its sum in word 4 + w of out. A byte counts as it does in its word.
{entry}
    {scalar_load_4} s[24:27], s[0:1], 0x28
    {scalar_load_1} s28, s[0:1], 0x38
{arguments}
    s_mov_{mask} {all_lanes}, {exec}
    s_mul_i32 s18, s2, {workgroup}  ; s2 is the workgroup's number
    {add} v2, s18, v0
    v_lshrrev_b32 v6, s26, v2  ; this lane's first row
    v_lshlrev_b32 v3, s26, v6
    v_xor_b32 v2, v2, v3
    v_mul_lo_u32 v14, v2, {bytes}  ; where it starts in a row
    v_mov_b32 v3, 0  ; the granule that its rows count from
    s_cmp_eq_u32 s12, 0
    s_cbranch_scc1 .L{kernel}_placed
    v_mov_b32 v2, v6  ; no instruction divides, so take multiples of `words` off
    s_mov_b32 s18, s12
.L{kernel}_double:
    s_lshl_b32 s18, s18, 1
    s_cmp_lt_u32 s18, s28
    s_cbranch_scc1 .L{kernel}_double
.L{kernel}_halve:
    s_lshr_b32 s18, s18, 1
    s_sub_u32 s19, 0, s18
    {add} v3, s19, v2
    v_min_u32 v2, v2, v3  ; a difference that has wrapped is the larger
    s_cmp_lg_u32 s18, s12
    s_cbranch_scc1 .L{kernel}_halve
    v_lshlrev_b32 v2, 2, v2
    {load} v3, v2, s[6:7]
    {loads_done}
.L{kernel}_placed:
    {multiply_add} v[10:11], {carry}, v3, 32, s[4:5]
    v_mov_b32 v1, 0  ; the checksum
    v_mov_b32 v15, 0  ; where the lanes' checksums meet in LDS
    v_cmp_eq_u32 {vcc}, 0, v0
    s_and_{mask} {first_lane}, {exec}, {vcc}  ; empty in every wave but the first
    s_mov_{mask} {exec}, {first_lane}
    {lds_write} v15, v1
    {lds_done}
    {barrier}
.L{kernel}_lap:
    s_mov_{mask} {exec}, {all_lanes}
    v_mov_b32 v7, v6
.L{kernel}_row:
    v_cmp_gt_u32 {vcc}, s24, v7
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .L{kernel}_lap_end
    s_mov_{mask} {row_lanes}, {exec}
    {multiply_add} v[2:3], {carry}, v7, s13, 0
    v_and_b32 v2, s27, v2
    {multiply_add} v[12:13], {carry}, v2, 1, v[10:11]
    {add} v13, v13, v3  ; v[12:13] is the row's address
    v_mov_b32 v8, v14  ; the place in the row
    s_cmp_eq_u32 s26, 0
    s_cbranch_scc1 .L{kernel}_lane_many
{walks}
.L{kernel}_row_end:
    s_mov_{mask} {exec}, {row_lanes}
    {add} v7, s28, v7
    s_branch .L{kernel}_row
.L{kernel}_lap_end:
    s_sub_u32 s25, s25, 1
    s_cmp_lg_u32 s25, 0
    s_cbranch_scc1 .L{kernel}_lap

    s_mov_{mask} {exec}, {all_lanes}
    ds_add_u32 v15, v1
    {lds_done}
    {barrier}
    s_mov_{mask} {exec}, {first_lane}
    {lds_read} v1, v15
    v_lshlrev_b32 v2, 2, s2
    {lds_done}
    {store} v2, v1, s[8:9] offset:16
    {stores_done}
    s_endpgm

; Survey: the table may have 2^26 words, so it is read in place, a word a lane. `second` holds a
; granule r in bits 0-15, a shift h in bits 16-23, and from bit 24 on the waves that time, w, less 1.
; The lanes read the table's first `first` granules, in batches of {workgroup} >> h. The later ones are
; dealt to the w waves in turn, {share} at a time, and no wave starts a share before all have ended
; the last. For each such granule g, in the 2 MiB page p, the wave's first lane loads granule
; (r + {refill_step} p) % 2^16 of that page to refill the TLB, and then times two loads of g. Both times,
; at most 65535 each, go to one word of out, from word 4 on. A compute unit may return a hit only
; after other waves' misses, so only w = 1 is sure to time each load alone.
; One workgroup of {workgroup}, which must have w waves or more.
{entry}
{arguments}
{pin}
    s_lshr_b32 s20, s14, 16
    s_and_b32 s20, s20, 0xff
    s_lshr_b32 s20, {workgroup}, s20  ; granules in an untimed batch
    s_lshr_b32 s3, s14, 24
    s_add_u32 s3, s3, 1  ; the waves that time
    s_lshl_b32 s21, s3, {wave_shift}
    s_max_u32 s21, s21, s20
    s_max_u32 s21, s21, {lone_share}  ; the lanes that have work
    v_readfirstlane_b32 s2, v0
    s_cmp_lt_u32 s2, s21
    s_cbranch_scc0 .Lsurvey_end  ; no barrier waits for a wave that has ended
    s_mov_{mask} {all_lanes}, {exec}
    v_cmp_eq_u32 {vcc}, 0, v0
    s_and_{mask} {first_lane}, {exec}, {vcc}  ; empty in every wave but the first
    v_mov_b32 v1, 0  ; the checksum
    v_mov_b32 v8, {row_bytes}  ; the lanes' checksums meet here, behind the batch
    v_lshlrev_b32 v9, 2, v0  ; this lane's word of a batch
    s_mov_{mask} {exec}, {first_lane}
    {lds_write} v8, v1
    {lds_done}
    s_mov_b32 s18, 0  ; the batch's place in the table, in bytes
    s_lshl_b32 s19, s13, 2  ; bytes in the untimed part
    s_lshl_b32 s20, s20, 2  ; and in a batch of it
.Lsurvey_read:
    s_mov_{mask} {exec}, {all_lanes}
    {add} v2, s18, v9
    s_add_u32 s18, s18, s20
    s_min_u32 s18, s18, s19
    v_cmp_gt_u32 {vcc}, s18, v2
    s_and_{mask} {exec}, {exec}, {vcc}
    s_cbranch_execz .Lsurvey_read_end
    {load} v3, v2, s[6:7]
    {loads_done}
    {multiply_add} v[4:5], {carry}, v3, 32, s[4:5]
    {access}
    {loads_done}
    {add} v1, v1, v6
.Lsurvey_read_end:
    {barrier}
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc1 .Lsurvey_read

    s_add_u32 s6, s6, s19  ; from here on, only the timed part counts as the table
    s_addc_u32 s7, s7, 0
    s_sub_u32 s19, s12, s13
    s_lshl_b32 s19, s19, 2
    s_mov_b32 s18, 0
    s_mov_b32 s13, {refill_step}
    s_cmp_eq_u32 s3, 1
    s_cselect_b32 s12, {lone_share}, {share}  ; one wave keeps the order in any batch, so it takes long ones
    s_lshl_b32 s12, s12, 2
    s_mul_i32 s3, s3, s12  ; bytes in a timed batch
    s_lshr_b32 s2, s2, {wave_shift}
    s_mul_i32 s2, s2, s12  ; where this wave's share of it starts
    s_add_u32 s12, s12, s2  ; and ends
.Lsurvey_batch:
    s_mov_{mask} {exec}, {all_lanes}
    s_cmp_lt_u32 s18, s19
    s_cbranch_scc0 .Lsurvey_sum
    s_sub_u32 s15, s19, s18
    s_min_u32 s15, s15, s3  ; bytes in this batch
    {add} v10, s18, v9
    v_cmp_gt_u32 {vcc}, s15, v9
    s_and_{mask} {exec}, {exec}, {vcc}
    {load} v3, v10, s[6:7]
    {loads_done}
    {lds_write} v9, v3
    {lds_done}
    {barrier}
    s_mov_b32 s20, s2  ; the place in the batch
    s_min_u32 s21, s12, s15  ; and where this wave stops
    s_cmp_lt_u32 s20, s21
    s_cbranch_scc0 .Lsurvey_timed
    s_mov_{mask} {exec}, 1
.Lsurvey_time:
    v_mov_b32 v2, s20
    {lds_read} v3, v2
    {lds_done}
    v_lshrrev_b32 v7, 16, v3
    v_mul_lo_u32 v11, v7, s13
    {add} v11, s14, v11
    v_and_b32 v11, 0xffff, v11
    v_lshl_add_u32 v7, v7, 16, v11
    {multiply_add} v[4:5], {carry}, v7, 32, s[4:5]
    {access}  ; the refill
    {loads_done}
    {add} v1, v1, v6
    {multiply_add} v[4:5], {carry}, v3, 32, s[4:5]
{timed}
    {add} v1, v1, v6
    {elapsed}
    s_min_u32 s29, s28, 0xffff
{timed}
    {add} v1, v1, v6
    {elapsed}
    s_min_u32 s28, s28, 0xffff
    s_lshl_b32 s28, s28, 16
    s_or_b32 s28, s28, s29
    v_mov_b32 v3, s28  ; the times replace the granule
    {lds_write} v2, v3
    {lds_done}
    s_add_u32 s20, s20, 4
    s_cmp_lt_u32 s20, s21
    s_cbranch_scc1 .Lsurvey_time
.Lsurvey_timed:
    {barrier}
    s_mov_{mask} {exec}, {all_lanes}
    v_cmp_gt_u32 {vcc}, s15, v9
    s_and_{mask} {exec}, {exec}, {vcc}
    {lds_read} v3, v9
    {lds_done}
    {store} v10, v3, s[8:9] offset:16
    {stores_done}
    s_add_u32 s18, s18, s3
    s_branch .Lsurvey_batch

.Lsurvey_sum:
    ds_add_u32 v8, v1
    {lds_done}
    {barrier}
    s_mov_{mask} {exec}, {first_lane}
    {lds_read} v1, v8
    v_mov_b32 v2, 0
    {lds_done}
    {store} v2, v1, s[8:9]
    {stores_done}
.Lsurvey_end:
    s_endpgm

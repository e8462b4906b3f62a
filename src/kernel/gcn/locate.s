; Locate: workgroup w puts its place, plus 1, in word 4 + w of out. It takes as much LDS as a
; measuring kernel, so that a grid spreads over the compute units as theirs do.
{entry}
{arguments}
{place}
    s_mov_{mask} {exec}, 1
    s_add_u32 s20, s20, 1
    v_mov_b32 v3, s20
    v_lshlrev_b32 v2, 2, s2  ; s2 is the workgroup's number
    {store} v2, v3, s[8:9] offset:16
    {stores_done}
    s_endpgm

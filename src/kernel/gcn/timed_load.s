    v_mad_u64_u32 v[4:5], {carry}, v3, 32, s[4:5]
{timed}
    {add} v1, v1, v6
    s_sub_u32 s24, s26, s24
    v_mov_b32 v3, s24  ; the time replaces the granule

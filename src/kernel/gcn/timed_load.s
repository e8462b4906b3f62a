    {multiply_add} v[4:5], {carry}, v3, 32, s[4:5]
{timed}
    {add} v1, v1, v6
    {elapsed}
    v_mov_b32 v3, s28  ; the time replaces the granule

    s_memtime s[24:25]
    s_waitcnt lgkmcnt(0)
    {access}
    {access_done}
    s_memtime s[26:27]
    s_waitcnt lgkmcnt(0)

    s_load_dwordx4 s[4:7], s[0:1], 0x0
    s_load_dwordx2 s[8:9], s[0:1], 0x10
    s_load_dwordx4 s[12:15], s[0:1], 0x18
    s_waitcnt lgkmcnt(0)

    {keep_workgroup_id}
    {scalar_load_4} s[4:7], s[0:1], 0x0
    {scalar_load_2} s[8:9], s[0:1], 0x10
    {scalar_load_4} s[12:15], s[0:1], 0x18
    {scalar_loads_done}

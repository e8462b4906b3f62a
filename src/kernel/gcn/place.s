    s_getreg_b32 s20, {unit_register}
    {unit_bits}
    {add_die}

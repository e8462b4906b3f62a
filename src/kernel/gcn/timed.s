    {clock_start}
    {access}
    {access_done}
    {clock_end}

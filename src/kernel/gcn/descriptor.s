    .size {symbol}, .-{symbol}

    .rodata
    .p2align 6
    .amdhsa_kernel {symbol}
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_sgpr_workgroup_id_x 1
        .amdhsa_kernarg_size {argument_bytes}
        .amdhsa_group_segment_fixed_size {lds_bytes}
        .amdhsa_next_free_vgpr {vgprs}
        .amdhsa_next_free_sgpr {sgprs}
        {user_sgpr_directive}
        {accumulator_directive}
        {wave_directive}
        {mode_directive}
    .end_amdhsa_kernel

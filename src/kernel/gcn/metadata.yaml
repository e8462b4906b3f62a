  - .name: {symbol}
    .symbol: {symbol}.kd
    .kernarg_segment_size: {argument_bytes}
    .kernarg_segment_align: 8
    .group_segment_fixed_size: {lds_bytes}
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: {workgroup}
    .wavefront_size: {wave}
    .vgpr_count: {vgprs}
    .sgpr_count: {sgprs_with_reserved}
    .args:
      - { .name: buffer, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: table, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
{values}

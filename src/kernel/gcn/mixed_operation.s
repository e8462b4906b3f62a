.Lmixed_{index}:  ; {operation}
    s_cmp_lg_u32 s20, {index}
    s_cbranch_scc1 .Lmixed_{next}
{timed}
    s_branch .Lmixed_timed

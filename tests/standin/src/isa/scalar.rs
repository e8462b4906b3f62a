//! What the scalar ALU computes, after the SOP1, SOP2 and SOPC tables of the manuals.

/// Takes two sources and SCC, and gives the result and the new SCC.
type Compute = fn(u64, u64, bool) -> (u64, bool);

#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarFunction {
    /// Its sources are cut to 32 bits first, unless it is `wide`.
    pub compute: Compute,
    pub wide: bool,
    pub reads_scc: bool,
    pub writes_scc: bool,
}

fn with_carry(sum: u64) -> (u64, bool) {
    (sum, sum >> 32 != 0)
}

fn with_overflow((value, overflow): (i32, bool)) -> (u64, bool) {
    (value as u64, overflow)
}

fn non_zero(value: u64) -> (u64, bool) {
    (value, value != 0)
}

fn non_zero_32(value: u64) -> (u64, bool) {
    non_zero(value & 0xffff_ffff)
}

fn first_if(chosen: bool, a: u64, b: u64) -> (u64, bool) {
    (if chosen { a } else { b }, chosen)
}

pub(super) fn function(mnemonic: &str) -> Option<ScalarFunction> {
    let name = mnemonic.strip_prefix("s_")?;
    // gfx12 marks the carries.
    let name =
        &*name.replace("add_co_ci", "addc").replace("sub_co_ci", "subb").replace("_co_", "_");
    let compute: Compute = match name {
        "mov_b32" | "mov_b64" => |a, _, scc| (a, scc),
        "cselect_b32" | "cselect_b64" => |a, b, scc| first_if(scc, a, b),
        "mul_i32" => |a, b, scc| (a * b, scc),
        "mul_hi_u32" => |a, b, scc| ((a * b) >> 32, scc),
        "add_u32" => |a, b, _| with_carry(a + b),
        "addc_u32" => |a, b, scc| with_carry(a + b + u64::from(scc)),
        "sub_u32" => |a, b, _| with_carry(a.wrapping_sub(b)),
        "subb_u32" => |a, b, scc| with_carry(a.wrapping_sub(b + u64::from(scc))),
        "add_i32" => |a, b, _| with_overflow((a as i32).overflowing_add(b as i32)),
        "sub_i32" => |a, b, _| with_overflow((a as i32).overflowing_sub(b as i32)),
        "min_u32" => |a, b, _| first_if(a < b, a, b),
        "max_u32" => |a, b, _| first_if(a > b, a, b),
        "min_i32" => |a, b, _| first_if((a as i32) < b as i32, a, b),
        "and_b32" | "and_b64" => |a, b, _| non_zero(a & b),
        "andn2_b32" | "andn2_b64" => |a, b, _| non_zero(a & !b),
        "or_b32" | "or_b64" => |a, b, _| non_zero(a | b),
        "xor_b32" | "xor_b64" => |a, b, _| non_zero(a ^ b),
        "lshl_b32" => |a, b, _| non_zero_32(a << (b & 31)),
        "lshl_b64" => |a, b, _| non_zero(a << (b & 63)),
        "lshr_b32" => |a, b, _| non_zero(a >> (b & 31)),
        "lshr_b64" => |a, b, _| non_zero(a >> (b & 63)),
        "cmp_eq_u32" | "cmp_eq_i32" | "cmp_eq_u64" => |a, b, _| (0, a == b),
        "cmp_lg_u32" | "cmp_lg_i32" | "cmp_lg_u64" => |a, b, _| (0, a != b),
        "cmp_lt_u32" => |a, b, _| (0, a < b),
        "cmp_le_u32" => |a, b, _| (0, a <= b),
        "cmp_gt_u32" => |a, b, _| (0, a > b),
        "cmp_ge_u32" => |a, b, _| (0, a >= b),
        "cmp_lt_i32" => |a, b, _| (0, (a as i32) < b as i32),
        "cmp_le_i32" => |a, b, _| (0, a as i32 <= b as i32),
        "cmp_gt_i32" => |a, b, _| (0, a as i32 > b as i32),
        "cmp_ge_i32" => |a, b, _| (0, a as i32 >= b as i32),
        _ => return None,
    };
    let (stem, _) = name.split_once('_')?;
    Some(ScalarFunction {
        compute,
        wide: name.ends_with("64"),
        reads_scc: matches!(stem, "cselect" | "addc" | "subb"),
        writes_scc: !matches!(stem, "mov" | "cselect" | "mul"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX: u64 = 0xffff_ffff;

    #[test]
    fn results_and_scc_at_the_edges() {
        for (mnemonic, a, b, scc, expected) in [
            ("s_add_u32", MAX, 1, false, (0, true)),
            ("s_add_i32", MAX, 1, true, (0, false)),
            ("s_add_i32", 0x7fff_ffff, 1, false, (0x8000_0000, true)),
            ("s_addc_u32", MAX, 0, true, (0, true)),
            ("s_sub_u32", 0, 1, false, (MAX, true)),
            ("s_sub_i32", 0, 1, true, (MAX, false)),
            ("s_subb_u32", 5, 5, true, (MAX, true)),
            ("s_subb_u32", 5, 4, true, (0, false)),
            ("s_mul_i32", MAX, 2, true, (MAX - 1, true)),
            ("s_mul_hi_u32", MAX, MAX, false, (MAX - 1, false)),
            ("s_min_u32", MAX, 1, true, (1, false)),
            ("s_min_i32", MAX, 1, false, (MAX, true)),
            ("s_max_u32", 2, 2, true, (2, false)),
            ("s_andn2_b32", 6, 3, false, (4, true)),
            ("s_lshl_b32", 2, 31, true, (0, false)),
            ("s_lshl_b32", 1, 33, false, (2, true)),
            ("s_lshl_b64", 1, 33, false, (1 << 33, true)),
            ("s_lshr_b64", 1 << 33, 34, true, (0, false)),
            ("s_cselect_b32", 7, 9, false, (9, false)),
            ("s_cmp_lt_u32", MAX, 0, true, (0, false)),
            ("s_cmp_lt_i32", MAX, 0, false, (0, true)),
            ("s_cmp_lg_u64", 1 << 32, 0, false, (0, true)),
        ] {
            let function = function(mnemonic).unwrap();
            let (result, scc) = (function.compute)(a, b, scc);
            let result = if function.wide { result } else { result & MAX };
            assert_eq!((result, scc), expected, "{mnemonic} {a:#x}, {b:#x}");
        }
    }
}

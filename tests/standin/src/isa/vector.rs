//! What the vector ALU computes, after the VOP1, VOP2, VOP3 and VOPC tables of the manuals.

/// One value for each lane of a wave.
pub(crate) type Lanes = [u64; 64];

/// Where the bit that a lane contributes to the mask destination comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaneFlag {
    None,
    /// Bit 32 of the result: the carry or borrow of 32-bit arithmetic.
    Carry,
    /// The 64-bit sum wrapped, so it is smaller than the third source.
    Wrapped,
    /// The result itself, which goes to no VGPR.
    Comparison,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VectorFunction {
    /// Works on many lanes in one call, so that the compiler can vectorise it.
    pub compute: fn(&[Lanes; 3], &mut [u64]),
    pub flag: LaneFlag,
    /// The third source is a scalar with one bit for each lane.
    pub reads_mask: bool,
}

macro_rules! lanewise {
    (|$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
        |sources, results| {
            let lanes = sources[0].iter().zip(&sources[1]).zip(&sources[2]);
            for (result, ((&$a, &$b), &$c)) in results.iter_mut().zip(lanes) {
                *result = $result;
            }
        }
    };
}

fn low(value: u64) -> u64 {
    value & 0xffff_ffff
}

pub(super) fn function(mnemonic: &str) -> Option<VectorFunction> {
    let name = mnemonic.strip_prefix("v_")?;
    let name = name.strip_suffix("_e32").or(name.strip_suffix("_e64")).unwrap_or(name);
    // RDNA spells these differently. `v_add_u32` has no carry on any of our targets.
    let name = name
        .replace("_nc_u32", "_u32")
        .replace("add_co_ci", "addc_co")
        .replace("sub_co_ci", "subb_co");
    let compute: fn(&[Lanes; 3], &mut [u64]) = match name.as_str() {
        "mov_b32" => lanewise!(|a, _, _| a),
        "cndmask_b32" => lanewise!(|a, b, mask| if mask == 1 { b } else { a }),
        "add_u32" | "add_co_u32" => lanewise!(|a, b, _| low(a) + low(b)),
        "addc_co_u32" => lanewise!(|a, b, carry| low(a) + low(b) + carry),
        "sub_u32" | "sub_co_u32" => lanewise!(|a, b, _| low(a).wrapping_sub(low(b))),
        "subrev_u32" | "subrev_co_u32" => lanewise!(|a, b, _| low(b).wrapping_sub(low(a))),
        "subb_co_u32" => lanewise!(|a, b, borrow| low(a).wrapping_sub(low(b) + borrow)),
        "mul_lo_u32" => lanewise!(|a, b, _| low(a) * low(b)),
        "mul_hi_u32" => lanewise!(|a, b, _| (low(a) * low(b)) >> 32),
        "mad_u64_u32" => lanewise!(|a, b, c| (low(a) * low(b)).wrapping_add(c)),
        "min_u32" => lanewise!(|a, b, _| low(a).min(low(b))),
        "max_u32" => lanewise!(|a, b, _| low(a).max(low(b))),
        "and_b32" => lanewise!(|a, b, _| a & b),
        "or_b32" => lanewise!(|a, b, _| a | b),
        "xor_b32" => lanewise!(|a, b, _| a ^ b),
        "lshlrev_b32" => lanewise!(|shift, b, _| b << (shift & 31)),
        "lshl_add_u32" => lanewise!(|a, shift, c| low(a << (shift & 31)) + low(c)),
        "lshrrev_b32" => lanewise!(|shift, b, _| low(b) >> (shift & 31)),
        "lshlrev_b64" => lanewise!(|shift, b, _| b << (shift & 63)),
        "lshrrev_b64" => lanewise!(|shift, b, _| b >> (shift & 63)),
        "cmp_eq_u32" => lanewise!(|a, b, _| u64::from(low(a) == low(b))),
        "cmp_ne_u32" => lanewise!(|a, b, _| u64::from(low(a) != low(b))),
        "cmp_lt_u32" => lanewise!(|a, b, _| u64::from(low(a) < low(b))),
        "cmp_le_u32" => lanewise!(|a, b, _| u64::from(low(a) <= low(b))),
        "cmp_gt_u32" => lanewise!(|a, b, _| u64::from(low(a) > low(b))),
        "cmp_ge_u32" => lanewise!(|a, b, _| u64::from(low(a) >= low(b))),
        "cmp_eq_u64" => lanewise!(|a, b, _| u64::from(a == b)),
        "cmp_ne_u64" => lanewise!(|a, b, _| u64::from(a != b)),
        "cmp_lt_u64" => lanewise!(|a, b, _| u64::from(a < b)),
        "cmp_gt_u64" => lanewise!(|a, b, _| u64::from(a > b)),
        _ => return None,
    };
    let flag = match name.as_str() {
        "mad_u64_u32" => LaneFlag::Wrapped,
        name if name.starts_with("cmp_") => LaneFlag::Comparison,
        name if name.contains("_co_") => LaneFlag::Carry,
        _ => LaneFlag::None,
    };
    let reads_mask = matches!(name.as_str(), "cndmask_b32" | "addc_co_u32" | "subb_co_u32");
    Some(VectorFunction { compute, flag, reads_mask })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX: u64 = 0xffff_ffff;

    #[test]
    fn results_and_carries_at_the_edges() {
        // The inline constant -1 arrives with all 64 bits set.
        for (mnemonic, sources, expected) in [
            ("v_add_co_u32_e32", [u64::MAX, 2, 0], 1 << 32 | 1),
            ("v_add_co_ci_u32_e32", [MAX, 0, 1], 1 << 32),
            ("v_sub_co_u32_e64", [1, 2, 0], 1 << 32 | MAX),
            ("v_subb_co_u32_e32", [2, 1, 1], 0),
            ("v_subrev_nc_u32_e32", [1, 3, 0], 2),
            ("v_mul_hi_u32", [u64::MAX, 4, 0], 3),
            ("v_mad_u64_u32", [MAX, 32, 1 << 40], (1 << 40) + 32 * MAX),
            ("v_lshlrev_b32_e32", [33, 1, 0], 2),
            ("v_lshl_add_u32", [0x1ff, 56, 7], 0xff00_0007),
            ("v_lshlrev_b64", [33, 1, 0], 1 << 33),
            ("v_lshrrev_b32_e32", [1, u64::MAX, 0], MAX >> 1),
            ("v_cndmask_b32_e32", [7, 9, 1], 9),
            ("v_cmp_eq_u32_e32", [u64::MAX, MAX, 0], 1),
            ("v_cmp_lt_u64_e64", [MAX, 1 << 32, 0], 1),
        ] {
            let function = function(mnemonic).unwrap();
            let mut result = [0];
            (function.compute)(&sources.map(|value| [value; 64]), &mut result);
            let kept = if function.flag == LaneFlag::Carry { (1 << 33) - 1 } else { u64::MAX };
            assert_eq!(result[0] & kept, expected, "{mnemonic}");
        }
    }
}

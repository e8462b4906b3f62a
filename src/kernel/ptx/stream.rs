//! The stream kernels, one for each width of load.

use super::{Words, fill, instruction};
use crate::cache::Target;
use crate::kernel::abi::STREAM_WORKGROUP;
use crate::kernel::row_loops;
use crate::pattern::{Operation, Variant};

pub fn kernel(shared: &Words, symbol: String, variant: Variant, bytes: u64) -> String {
    let words = bytes.div_ceil(4);
    let load = |step: u64, nth: u64| {
        let registers = Vec::from_iter((0..words).map(|word| format!("%v{}", nth * words + word)));
        let destination = match bytes {
            ..=4 => format!(".u{} {}", 8 * bytes, registers[0]),
            _ => format!(".v{words}.u32 {{{}}}", registers.join(", ")),
        };
        let operands = format!("{destination}, [%address+{}]", nth * step);
        format!(
            "    {}\n",
            instruction(Operation::load(variant)).replace(".u32 %value, [%address]", &operands)
        )
    };
    let sum = |step: u64, value: u64| {
        // A narrow load counts as it does in its word.
        let weigh = format!(
            "    cvt.u32.u64 %scratch, %address;\n    mad.lo.u32 %scratch, %scratch, 8, {};\n    shf.l.wrap.b32 %v{value}, 0, %v{value}, %scratch;\n",
            8 * value * step
        );
        format!("{}    add.u32 %sum, %sum, %v{value};\n", if bytes < 4 { &weigh } else { "" })
    };
    let labels = ["TILE_MANY", "TILE_ONE", "LANE_MANY", "LANE_ONE", "ROW_END"];
    let own = [
        ("symbol", symbol),
        ("bytes", bytes.to_string()),
        ("values", row_loops::REGISTERS.to_string()),
        ("workgroup", STREAM_WORKGROUP.to_string()),
        ("resident", (Target::nvidia().resident_lanes() / STREAM_WORKGROUP).to_string()),
        ("walks", row_loops::text(include_str!("stream_loop.ptx"), labels, bytes, load, sum)),
    ];
    fill(include_str!("stream.ptx"), &[&shared[..], &own].concat())
}

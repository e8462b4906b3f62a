//! The stream kernels, one for each width of load.

use super::{Words, fill, instruction};
use crate::cache::Target;
use crate::kernel::abi::STREAM_WORKGROUP;
use crate::pattern::{Operation, PIECE, Variant};

/// Loads that a lane has in flight. Sixteen registers hold them, so that 2,048 lanes fit an SM.
fn in_flight(bytes: u64) -> u64 {
    16 / bytes.div_ceil(4)
}

/// A loop of `loads` loads, `step` bytes apart, that goes on at `after` once the row has too few left.
fn read_loop(
    variant: Variant,
    bytes: u64,
    step: u64,
    loads: u64,
    [label, after]: [&str; 2],
) -> String {
    let words = bytes.div_ceil(4);
    let load = |nth: u64| {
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
    let sum = |value: u64| {
        // A narrow load counts as it does in its word.
        let weigh = format!(
            "    cvt.u32.u64 %scratch, %address;\n    mad.lo.u32 %scratch, %scratch, 8, {};\n    shf.l.wrap.b32 %v{value}, 0, %v{value}, %scratch;\n",
            8 * value * step
        );
        format!("{}    add.u32 %sum, %sum, %v{value};\n", if bytes < 4 { &weigh } else { "" })
    };
    let words = [
        ("label", label.to_owned()),
        ("after", after.to_owned()),
        ("last", ((loads - 1) * step).to_string()),
        ("loads", (0..loads).map(load).collect()),
        ("sums", (0..loads * words).map(sum).collect()),
        ("advance", (loads * step).to_string()),
    ];
    fill(include_str!("stream_loop.ptx"), &words)
}

pub fn kernel(shared: &Words, symbol: String, variant: Variant, bytes: u64) -> String {
    let many = in_flight(bytes);
    let walks = [
        read_loop(variant, bytes, PIECE, many, ["TILE_MANY", "TILE_ONE"]),
        read_loop(variant, bytes, PIECE, 1, ["TILE_ONE", "ROW_END"]),
        read_loop(variant, bytes, bytes, many, ["LANE_MANY", "LANE_ONE"]),
        read_loop(variant, bytes, bytes, 1, ["LANE_ONE", "ROW_END"]),
    ];
    let own = [
        ("symbol", symbol),
        ("bytes", bytes.to_string()),
        ("values", (many * bytes.div_ceil(4)).to_string()),
        ("workgroup", STREAM_WORKGROUP.to_string()),
        ("resident", (Target::nvidia().resident_lanes() / STREAM_WORKGROUP).to_string()),
        ("walks", walks.concat()),
    ];
    fill(include_str!("stream.ptx"), &[&shared[..], &own].concat())
}

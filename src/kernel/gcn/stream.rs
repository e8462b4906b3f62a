//! The loops of a stream kernel, for one width of load.

use super::Words;
use crate::kernel::row_loops;
use crate::pattern::PIECE;

/// With no more, a gfx9 SIMD holds the eight waves that fill it.
pub const VGPRS: u32 = 32;
/// Those from this one on take the loads in flight.
const FIRST_LOADED: u64 = VGPRS as u64 - row_loops::REGISTERS;

/// The arguments after those that every kernel takes.
pub const ARGUMENTS: [&str; 5] = ["rows", "laps", "shift", "mask", "batch"];

/// What stream.s needs besides the target's words.
pub fn words(bytes: u64) -> Words {
    let words = bytes.div_ceil(4);
    let load = |step: u64, nth: u64| {
        let first = FIRST_LOADED + nth * words;
        let destination = match words {
            1 => format!("v{first}"),
            _ => format!("v[{first}:{}]", first + words - 1),
        };
        let mnemonic = if bytes == 4 { "load".to_owned() } else { format!("load_{bytes}") };
        // At most 1,920, and gfx10 takes 2,047.
        format!("    {{{mnemonic}}} {destination}, v[4:5], off offset:{}{{bits}}\n", nth * step)
    };
    let sum = |step: u64, nth: u64| match (bytes, FIRST_LOADED + nth) {
        // A shift takes five bits, so this moves the value to its place in its word.
        (..4, vgpr) => format!(
            "    v_lshl_add_u32 v9, v4, 3, {}\n    v_lshl_add_u32 v1, v{vgpr}, v9, v1\n",
            nth * step % 4 * 8
        ),
        (_, vgpr) => format!("    {{add}} v1, v1, v{vgpr}\n"),
    };
    let labels = ["tile_many", "tile_one", "lane_many", "lane_one", "row_end"];
    vec![
        ("kernel", format!("stream{bytes}")),
        ("bytes", bytes.to_string()),
        ("piece", PIECE.to_string()),
        ("vgprs", VGPRS.to_string()),
        ("walks", row_loops::text(include_str!("stream_loop.s"), labels, bytes, load, sum)),
    ]
}

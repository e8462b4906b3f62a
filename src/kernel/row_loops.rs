//! The loops in which a stream kernel reads a row, which GCN and PTX only spell differently.

use super::template::fill;
use crate::pattern::PIECE;

/// Registers of a lane that take its loads in flight. With no more, 2,048 lanes fit a compute unit.
pub const REGISTERS: u64 = 16;

/// For each walk, a loop that fills all registers, then one of single loads for the rest of the row.
/// Given the bytes between two loads, `load` spells the nth, and `sum` adds up the nth register.
pub fn text(
    template: &str,
    [tile_many, tile_one, lane_many, lane_one, row_end]: [&str; 5],
    bytes: u64,
    load: impl Fn(u64, u64) -> String,
    sum: impl Fn(u64, u64) -> String,
) -> String {
    let words = bytes.div_ceil(4);
    // It goes on at `after` once the row has too few loads left.
    let one = |step: u64, loads: u64, label: &str, after: &str| {
        let own = [
            ("label", label.to_owned()),
            ("after", after.to_owned()),
            ("last", ((loads - 1) * step).to_string()),
            ("loads", (0..loads).map(|nth| load(step, nth)).collect()),
            ("sums", (0..loads * words).map(|nth| sum(step, nth)).collect()),
            ("advance", (loads * step).to_string()),
        ];
        fill(template, &own)
    };
    let walk =
        |step, many, rest| one(step, REGISTERS / words, many, rest) + &one(step, 1, rest, row_end);
    walk(PIECE, tile_many, tile_one) + &walk(bytes, lane_many, lane_one)
}

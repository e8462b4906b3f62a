//! What the whole card reads from one level, and stores to it.

use std::ops::RangeInclusive;

use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::throughput::{self, Arm};
use crate::pattern::{PIECE, Starts, Stream, Variant};
use crate::record::{CacheLevel, LevelName};

/// Bytes in a row of the stream.
const ROW: u64 = 512;
/// Fewer rows than this has leave banks idle.
const LEAST_BYTES: u64 = 32 * ROW;

/// In bytes a second. Loads of `variant` keep working sets of these `sizes` in the level.
pub fn of(
    oracle: &mut Oracle,
    name: LevelName,
    sizes: RangeInclusive<u64>,
    variant: Variant,
) -> Result<Option<f64>> {
    let filling = throughput::filling_rows(oracle.compute_units());
    let (buffer, (first, last)) = (oracle.buffer(), sizes.into_inner());
    let (half, own) = (last / 2, oracle.subject().variant);
    // Adjacent rows, and the same all over the buffer, as a stretch may lie in few banks.
    let arms_of = |bytes: u64| {
        let width = (bytes / u64::from(filling) / ROW).max(1) * ROW;
        let rows = (bytes / width).clamp(1, buffer / (width + PIECE));
        // An odd number of pieces from row to row, lest a step crowd a few banks.
        let pitches = [width + PIECE, ((buffer / rows / PIECE - 1) | 1) * PIECE];
        let stream = |pitch| Stream::tiles(Starts::Pitched { pitch, align: 1 }, rows as u32, width);
        Vec::from(pitches.map(|pitch| Arm::new(stream(pitch), own)))
    };
    let mut arms = match name {
        // Each compute unit has its own, so all read the same rows.
        LevelName::L0 | LevelName::L1 if first < half.min(oracle.target().l1.0) => {
            let rows = (half / ROW).clamp(1, 32);
            let starts = Starts::Listed((0..rows).map(|row| row * ROW).collect());
            vec![Arm::new(Stream::tiles(starts, filling, ROW), variant)]
        }
        LevelName::L2 if half < LEAST_BYTES => return Ok(None),
        LevelName::L2 => arms_of(half),
        // With several dies, the working set must be beyond all their L2s together.
        LevelName::L3 => {
            let dies = oracle.rig().describe().dies.unwrap_or(1);
            let bytes = half.max(first * u64::from(dies));
            if bytes > last {
                return Ok(None);
            }
            arms_of(bytes)
        }
        LevelName::Memory => arms_of(last),
        // Which compute units share a GL1, or are far from a line, is not known.
        LevelName::L0 | LevelName::L1 | LevelName::L2Far => return Ok(None),
    };
    fastest(oracle, &mut arms)
}

/// Of stores, to a `level` whose loads have a bandwidth. `largest` is the curve's last working set.
pub fn of_stores(oracle: &mut Oracle, level: &CacheLevel, largest: u64) -> Result<Option<f64>> {
    let device = oracle.rig().describe();
    let all_l2 = device.l2.size.value * u64::from(device.dies.unwrap_or(1));
    let bytes = match (level.name, level.size, level.bandwidth) {
        (LevelName::L2, Some(size), Some(_)) => size.low / 2,
        // The stores are shared out among the dies, whose L2s must not keep them.
        (LevelName::L3, Some(size), Some(_)) if size.low / 2 >= 2 * all_l2 => size.low / 2,
        (LevelName::Memory, _, Some(_)) => largest,
        _ => return Ok(None),
    };
    fastest(oracle, &mut [Arm::of_stores(bytes / PIECE * PIECE, oracle.subject().variant)])
}

fn fastest(oracle: &mut Oracle, arms: &mut [Arm]) -> Result<Option<f64>> {
    throughput::race(oracle, arms, 7)?;
    let best = arms.iter().map(|arm| arm.rate().median.round()).reduce(f64::max);
    Ok(best.filter(|&rate| rate > 0.0))
}

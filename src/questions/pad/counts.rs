//! What a profiler counts of the pitch and of the advised pad.

use super::matrix::Matrix;
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::instrument::oracle::Oracle;
use crate::pattern::{PIECE, Stream};
use crate::record::{MatrixShape, Pad};

fn pads(record: &Pad) -> impl Iterator<Item = u64> {
    [0].into_iter().chain(record.advice.map(|advice| advice.pad).filter(|&pad| pad > 0))
}

/// Two streams for each. Rows that crowd one channel move on to the next together, so a whole lap
/// loads all channels alike, and only a single step shows the crowding.
pub fn work(oracle: &Oracle, matrix: &Matrix, pitch: u64, record: &Pad) -> Work {
    let matrix =
        Matrix { shape: MatrixShape { rows: record.rows, width: record.width }, ..*matrix };
    let streams = pads(record).flat_map(|pad| {
        let whole = matrix.stream(pitch + pad);
        let step = Stream::tiles(whole.starts.clone(), record.rows, record.width.min(PIECE));
        [(whole, matrix.variant(oracle)), (step, oracle.subject().variant)]
    });
    Work { streams: streams.collect(), ..Work::default() }
}

pub fn join(counters: &Joined, record: &mut Pad) {
    record.counted = counters.pad_counts(pads(record));
}

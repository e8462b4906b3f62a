//! Which shapes are raced where none is given, and whether a shape loads the card.

use super::matrix::Matrix;
use crate::error::{Error, Result};
use crate::instrument::Oracle;
use crate::instrument::race::SCREENING_ROUNDS;
use crate::instrument::throughput::{self, Arm};
use crate::pattern::{PIECE, Walk};
use crate::record::MatrixShape;
use crate::report::wording::percent;
use crate::units::KIB;

/// Bytes read from each row of a stream from memory. More would only take longer.
pub const STREAMED_WIDTH: u64 = 4 * KIB;
const RESIDENT_WIDTH: u64 = 4 * PIECE;
/// A tile of a matrix product. So few rows differ in too few address bits for some hashes.
const FEW_ROWS: u32 = 128;
/// A shape that is read at less than this share of the whole card's rate waits for its loads, and
/// not for a bank.
const LOADED: f64 = 1.0 / 3.0;
/// Bytes a second, where each lane reads words of its own row.
const SLOWEST_CARD: f64 = 1e9;

/// A few long rows that L2 holds, many short ones that it holds, and `most_rows` from memory, which
/// hides what L2 does. `width` is the user's, and no row is read beyond `widest`.
pub fn usual(l2_size: u64, most_rows: u32, width: Option<u64>, widest: u64) -> Vec<MatrixShape> {
    // Under a hash, a fuller cache has sets that overflow by chance.
    let resident = l2_size / 4;
    let shape = |rows: u32, usual: u64| MatrixShape {
        rows: rows.clamp(1, most_rows),
        width: width.unwrap_or(usual.min(widest)),
    };
    let long = (resident / u64::from(FEW_ROWS)).next_multiple_of(RESIDENT_WIDTH);
    let many = (resident / shape(1, RESIDENT_WIDTH).width).clamp(FEW_ROWS.into(), u32::MAX.into());
    let mut shapes = vec![
        shape(FEW_ROWS, long),
        shape(many as u32, RESIDENT_WIDTH),
        shape(most_rows, STREAMED_WIDTH),
    ];
    shapes.dedup();
    shapes
}

/// The pitch at which the whole card reads rows of `width` for [`too_small`]. An odd count of
/// pieces takes the banks in turn.
pub fn plain_pitch(width: u64) -> u64 {
    (width.min(STREAMED_WIDTH).div_ceil(PIECE) | 1) * PIECE
}

/// As many rows like those of `matrix` as fill the card, or the buffer.
fn most_rows(oracle: &Oracle, matrix: &Matrix) -> u32 {
    (oracle.buffer() / plain_pitch(matrix.shape.width)).min(matrix.filling_rows.into()) as u32
}

/// `rows` like those of `matrix`, at the plain pitch.
fn plain(oracle: &Oracle, matrix: &Matrix, rows: u32) -> Arm {
    let (width, pitch) = (matrix.shape.width.min(STREAMED_WIDTH), plain_pitch(matrix.shape.width));
    Matrix { shape: MatrixShape { rows, width }, ..*matrix }.arm(oracle, pitch)
}

/// The hundreds of races of a rule would take hours on an emulator, and time only its host.
pub fn check_is_a_card(oracle: &mut Oracle, matrix: &Matrix) -> Result<()> {
    let lanes = Matrix { walk: Walk::Lane, element: 4, ..*matrix };
    let mut whole = [plain(oracle, &lanes, most_rows(oracle, matrix))];
    throughput::race(oracle, &mut whole, SCREENING_ROUNDS)?;
    match whole[0].rate().median < SLOWEST_CARD {
        true => Err(Error::inconclusive(
            "the device reads far more slowly than any card, as an emulator does, so its rates show no rule",
        )),
        false => Ok(()),
    }
}

/// Why no race in this shape could show that a pitch is good, if that is so.
pub fn too_small(oracle: &mut Oracle, matrix: &Matrix) -> Result<Option<String>> {
    let most = most_rows(oracle, matrix);
    let mut arms = [matrix.shape.rows, most].map(|rows| plain(oracle, matrix, rows));
    if matrix.shape.rows >= most.max(2) {
        return Ok(None);
    }
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
    let share = arms[0].gain_over(&arms[1]).median;
    Ok((share < LOADED || matrix.shape.rows == 1).then(|| {
        format!(
            "so few rows do not load the card, as they get {} of the rate of {most}; give more --rows",
            percent(share)
        )
    }))
}

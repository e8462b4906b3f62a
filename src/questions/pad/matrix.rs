//! The matrix that is read, and the pads that are tried on it.

use std::collections::BTreeSet;

use crate::instrument::Oracle;
use crate::instrument::throughput::Arm;
use crate::pattern::{Starts, Stream, Variant, Walk};
use crate::record::{MatrixShape, Pad, PitchPoint, RateUnit, Throughput};

/// A matrix and how it is read, all but its pitch.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub shape: MatrixShape,
    pub element: u64,
    pub walk: Walk,
    /// If not the walk's usual one.
    pub variant: Option<Variant>,
    /// The pads that may be advised are multiples of this.
    pub pad_unit: u64,
    /// Rows that give every compute unit work enough.
    pub filling_rows: u32,
    /// Whether the user named its rows. Otherwise it is raced only if it loads the card.
    pub is_asked_for: bool,
}

/// The least common multiple of an alignment and an element.
pub fn pad_unit(align: u64, element: u64) -> u64 {
    (1..=element).map(|nth| nth * align).find(|unit| unit % element == 0).unwrap_or(align)
}

/// Multiples of `unit`, ascending from 0: the smallest, every 16 B up to 512 B, 1 to 4 KiB, and those
/// that end rows on a boundary. The sets that overflow change from one to the next, so none stands for another.
pub fn pads(pitch: u64, unit: u64) -> BTreeSet<u64> {
    let to_boundaries = [(16, 8), (64, 4), (128, 4), (256, 3), (1024, 2), (4096, 1)]
        .into_iter()
        .flat_map(|(size, count)| (1..=count).map(move |nth| (pitch / size + nth) * size - pitch));
    let small = (0..=512).step_by(16).chain([unit, 2 * unit, 1024, 2048, 4096]);
    let all = to_boundaries.chain(small).map(|pad| pad.next_multiple_of(unit));
    all.filter(|&pad| pad <= pitch.max(512).max(2 * unit)).collect()
}

impl Matrix {
    /// A tile's lines are used once, so L1 would only hide what L2 does. A lane needs it.
    fn variant(&self, oracle: &Oracle) -> Variant {
        self.variant.unwrap_or(match self.walk {
            Walk::Tile => oracle.subject().variant,
            Walk::Lane => Variant::PLAIN,
        })
    }

    pub fn stream(&self, pitch: u64) -> Stream {
        let Self { shape: MatrixShape { rows, width }, element, walk, .. } = *self;
        Stream { starts: Starts::Pitched { pitch, align: 1 }, rows, width, walk, element }
    }

    pub fn arm(&self, oracle: &Oracle, pitch: u64) -> Arm {
        Arm::new(self.stream(pitch), self.variant(oracle))
    }

    pub fn point(&self, pitch: u64, pad: u64, arm: &Arm) -> PitchPoint {
        let throughput = Throughput { unit: RateUnit::BytesASecond, rate: arm.rate() };
        PitchPoint {
            pitch: pitch + pad,
            pad,
            shape: Some(self.shape),
            access: self.walk,
            variant: arm.variant.to_string(),
            throughput,
        }
    }

    pub fn record(&self) -> Pad {
        let Self { shape: MatrixShape { rows, width }, element, walk: access, .. } = *self;
        Pad { rows, width, element, access, ..Pad::default() }
    }

    pub fn is_aligned(&self, pad: u64) -> bool {
        pad.is_multiple_of(self.pad_unit)
    }

    /// Those of the asked alignment, and those of any: a pitch may be slow that only the second cure.
    pub fn pads(&self, pitch: u64) -> BTreeSet<u64> {
        &pads(pitch, self.pad_unit) | &pads(pitch, self.element)
    }
}

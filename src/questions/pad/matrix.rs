//! The matrix that is read, and the pads that are tried on it.

use std::collections::BTreeSet;

use crate::instrument::Oracle;
use crate::instrument::race::{Race, pads};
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

impl Matrix {
    /// A tile's lines are used once, so L1 would only hide what L2 does. A lane needs it.
    pub fn variant(&self, oracle: &Oracle) -> Variant {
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

    /// Those of `pads` that can be compared with none, and the arm of each.
    pub fn arms(&self, oracle: &Oracle, pitch: u64, pads: &BTreeSet<u64>) -> (Vec<u64>, Vec<Arm>) {
        // Narrower loads take more lanes. That is another kernel, which may be faster for that alone.
        let load_bytes = |pad: u64| self.stream(pitch + pad).load_bytes();
        let pads =
            Vec::from_iter(pads.iter().copied().filter(|&pad| load_bytes(pad) >= load_bytes(0)));
        let arms = pads.iter().map(|pad| self.arm(oracle, pitch + pad)).collect();
        (pads, arms)
    }

    pub fn points(&self, pitch: u64, race: &Race<u64>) -> Vec<PitchPoint> {
        race.pads.iter().map(|&pad| self.point(pitch, pad, race.arm(pad))).collect()
    }

    fn point(&self, pitch: u64, pad: u64, arm: &Arm) -> PitchPoint {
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

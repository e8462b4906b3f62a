//! The matrix that is read, and the pads that are tried on it.

use std::collections::BTreeSet;

use crate::instrument::Oracle;
use crate::instrument::throughput::Arm;
use crate::pattern::{Starts, Stream, Variant, Walk};
use crate::record::{Pad, PitchPoint, RateUnit, Throughput};

/// A matrix and how it is read, all but its pitch.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub rows: u32,
    pub width: u64,
    pub element: u64,
    pub walk: Walk,
    /// If not the walk's usual one.
    pub variant: Option<Variant>,
    /// Pads are multiples of this.
    pub pad_unit: u64,
}

impl Matrix {
    /// A tile's lines are used once, so L1 would only hide what L2 does. A lane needs it.
    fn variant(&self, oracle: &Oracle) -> Variant {
        self.variant.unwrap_or(match self.walk {
            Walk::Tile => oracle.subject().variant,
            Walk::Lane => Variant::PLAIN,
        })
    }

    pub fn arm(&self, oracle: &Oracle, pitch: u64) -> Arm {
        let Self { rows, width, element, walk, .. } = *self;
        let stream =
            Stream { starts: Starts::Pitched { pitch, align: 1 }, rows, width, walk, element };
        Arm::new(stream, self.variant(oracle))
    }

    pub fn point(&self, pitch: u64, pad: u64, arm: &Arm) -> PitchPoint {
        let throughput = Throughput { unit: RateUnit::BytesASecond, rate: arm.rate() };
        PitchPoint {
            pitch: pitch + pad,
            pad,
            access: self.walk,
            variant: arm.variant.to_string(),
            throughput,
        }
    }

    pub fn record(&self, pitch: Option<u64>, points: Vec<PitchPoint>) -> Pad {
        let Self { rows, width, element, walk: access, .. } = *self;
        Pad { pitch, rows, width, element, access, points, ..Pad::default() }
    }

    /// The pads to try, ascending from 0: the smallest, and those that end rows on larger boundaries.
    pub fn pads(&self, pitch: u64) -> Vec<u64> {
        let unit = self.pad_unit;
        let to_boundaries =
            [(16, 8), (64, 4), (128, 4), (256, 3), (1024, 2), (4096, 1)].into_iter().flat_map(
                |(size, count)| (1..=count).map(move |nth| (pitch / size + nth) * size - pitch),
            );
        let all = to_boundaries.chain([0, unit, 2 * unit]).map(|pad| pad.next_multiple_of(unit));
        BTreeSet::from_iter(all.filter(|&pad| pad <= pitch.max(512).max(2 * unit)))
            .into_iter()
            .collect()
    }

    /// Where L2 holds a good part of the matrix, the sets that overflow change from one pad to the
    /// next, and a lap is short. Then every small pad is tried too.
    pub fn pads_for_cache(&self, pitch: u64, l2_size: u64) -> BTreeSet<u64> {
        let mut pads = BTreeSet::from_iter(self.pads(pitch));
        if u64::from(self.rows) * self.width <= 4 * l2_size {
            let most = pads.last().map_or(0, |&last| last.min(512));
            pads.extend((0..=most).step_by(16u64.next_multiple_of(self.pad_unit) as usize));
        }
        pads
    }
}

//! Sets and banks that follow no formula: `index` and `bank_index` of a device file.

use serde::{Deserialize, Serialize};

use crate::cache::{Geometry, div_rem};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Index {
    #[default]
    #[serde(alias = "Textbook", alias = "TEXTBOOK")]
    Textbook,
    #[serde(alias = "Random", alias = "RANDOM")]
    Random,
}

/// One of `count` values, by SplitMix64's mixing of `number` and `seed`.
#[inline(always)]
pub fn hashed(number: u64, seed: u64, count: u64) -> u64 {
    let mut bits = (number ^ seed.rotate_left(40)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((u128::from(bits ^ bits >> 31) * u128::from(count)) >> 64) as u64
}

#[derive(Debug)]
pub struct Scatter {
    geometry: Geometry,
    sets_a_bank: u64,
    of_sets: Index,
    of_banks: Index,
    seed: u64,
}

impl Scatter {
    /// Nothing if both follow the textbook.
    pub fn new(geometry: Geometry, [of_sets, of_banks]: [Index; 2], seed: u64) -> Option<Self> {
        let sets_a_bank = geometry.sets() / u64::from(geometry.banks);
        let scatter = Self { geometry, sets_a_bank, of_sets, of_banks, seed };
        [of_sets, of_banks].contains(&Index::Random).then_some(scatter)
    }

    pub fn kinds(&self) -> [Index; 2] {
        [self.of_sets, self.of_banks]
    }

    /// The set of `address` over all banks, which take turns in that numbering.
    #[inline(always)]
    pub fn set(&self, address: u64) -> u64 {
        let (geometry, banks) = (&self.geometry, u64::from(self.geometry.banks));
        let set = match self.of_sets {
            Index::Random => hashed(geometry.line_of(address), self.seed, self.sets_a_bank),
            Index::Textbook => geometry.locate(address).1,
        };
        let chunk = div_rem(address, geometry.interleave).0;
        let bank = match self.of_banks {
            Index::Random => hashed(chunk, !self.seed, banks),
            Index::Textbook => div_rem(chunk, banks).1,
        };
        set * banks + bank
    }
}

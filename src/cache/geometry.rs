//! The shape of a cache, and the mappings from an address to a set.

use serde::{Deserialize, Serialize};

use super::gf2;
use crate::error::{Error, Result};
use crate::limits;
use crate::units::{Bytes, KIB, MIB};

/// Drivers hand out GPU memory in physical blocks of this size, so only the bits below it are ours.
pub const PAGE: u64 = 2 * MIB;

/// Most divisors here are powers of two, and a division is the slowest step of a simulated load.
#[inline(always)]
pub fn div_rem(number: u64, divisor: u64) -> (u64, u64) {
    match divisor.is_power_of_two() {
        true => (number >> divisor.trailing_zeros(), number & (divisor - 1)),
        false => (number / divisor, number % divisor),
    }
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Geometry {
    pub size: u64,
    pub line: u64,
    pub banks: u32,
    pub ways: u32,
    /// Consecutive bytes that go to one bank.
    pub interleave: u64,
}

impl Geometry {
    /// Refuses figures that describe no cache.
    pub fn checked(self) -> Result<Self> {
        let Self { size, line, banks, ways, interleave } = self;
        let fault = if size > limits::CACHE_SIZE {
            format!(
                "size {} is over the limit of {}; give a smaller one",
                Bytes(size),
                Bytes(limits::CACHE_SIZE)
            )
        } else if !line.is_power_of_two() || !(32..=4 * KIB).contains(&line) {
            format!("line {line} is not a power of two from 32 to 4096; try 64 or 128")
        } else if !(1..=limits::WAYS).contains(&ways) {
            format!("ways {ways} is out of range; give 1 to the limit of {}", limits::WAYS)
        } else if banks == 0 {
            "banks 0 is out of range; give 1 or more".to_owned()
        } else if interleave == 0
            || interleave > limits::CACHE_SIZE
            || !interleave.is_multiple_of(line)
        {
            format!(
                "interleave {interleave} is not a multiple of the {line} B line within the cache; set interleave to {line} or a small multiple"
            )
        } else if size == 0 || !size.is_multiple_of(self.row()) {
            format!(
                "size {} is not a multiple of line × ways × banks = {line} × {ways} × {banks}; use a multiple of {}, or change those",
                Bytes(size),
                Bytes(self.row())
            )
        } else {
            return Ok(self);
        };
        Err(Error::input(fault))
    }

    /// Bytes in one set of every bank.
    #[inline(always)]
    fn row(&self) -> u64 {
        self.line * u64::from(self.ways) * u64::from(self.banks)
    }

    #[inline(always)]
    fn sets_per_bank(&self) -> u64 {
        div_rem(self.size, self.row()).0
    }

    /// Sets over all banks.
    pub fn sets(&self) -> u64 {
        self.size / (self.line * u64::from(self.ways))
    }

    /// The textbook stride between lines of one set.
    pub fn way_size(&self) -> u64 {
        self.size / u64::from(self.ways)
    }

    /// The number of the line that has `address`.
    #[inline(always)]
    pub fn line_of(&self, address: u64) -> u64 {
        address >> self.line.trailing_zeros()
    }

    /// The bank and the set in it, under the textbook mapping.
    #[inline(always)]
    pub fn locate(&self, address: u64) -> (u64, u64) {
        let (chunk, within) = div_rem(address, self.interleave);
        let (chunk, bank) = div_rem(chunk, u64::from(self.banks));
        let line = self.line_of(chunk * self.interleave + within);
        (bank, div_rem(line, self.sets_per_bank()).1)
    }

    /// The `count` lowest line-aligned offsets that the textbook mapping puts in one set.
    pub fn colliding(&self, bank: u64, set: u64, count: u32) -> Result<Vec<u64>> {
        let banks = u64::from(self.banks);
        for (flag, value, end) in [("bank", bank, banks), ("set", set, self.sets_per_bank())] {
            if value >= end {
                return Err(Error::input(format!(
                    "--{flag} {value} does not exist; give 0 to {}",
                    end - 1
                )));
            }
        }
        let offset = |nth: u64| {
            let local = (nth * self.sets_per_bank() + set) * self.line;
            (local / self.interleave * banks + bank) * self.interleave + local % self.interleave
        };
        Ok((0..u64::from(count)).map(offset).collect())
    }
}

/// How a physical address picks one of all the sets. The bank is that index modulo the banks.
#[derive(Clone, Debug)]
pub enum Mapping {
    Textbook(Geometry),
    /// The textbook's, where the index is some bits of the address, which a table gives faster.
    Bits(gf2::LinearMap),
    /// Bit `i` of the index is the parity of the address under mask `i`; bank bits come first.
    Xor(gf2::LinearMap),
}

impl Mapping {
    pub fn textbook(geometry: Geometry) -> Self {
        let (plain, sets) = (Self::Textbook(geometry), geometry.sets());
        if !sets.is_power_of_two() || !geometry.interleave.is_power_of_two() {
            return plain;
        }
        let bits = || (0..u64::BITS).map(|bit| 1 << bit);
        let mask = |nth: u32| bits().find(|&bit| plain.index(bit) == 1 << nth).unwrap_or(0);
        Self::Bits(gf2::LinearMap::new((0..sets.ilog2()).map(mask).collect()))
    }

    /// An XOR mapping, if the masks index exactly the sets of `geometry`.
    pub fn xor(geometry: &Geometry, masks: Vec<u64>) -> Result<Self> {
        let sets = geometry.sets();
        let fault = if !sets.is_power_of_two() {
            format!(
                "xor_masks needs banks and sets that are powers of two, and this cache has {sets} sets in all; change size, ways or banks"
            )
        } else if masks.len() != sets.ilog2() as usize {
            format!(
                "xor_masks has {} masks, but {sets} sets need {}; give one for each index bit",
                masks.len(),
                sets.ilog2()
            )
        } else if let Some(mask) = masks.iter().find(|&mask| mask % geometry.line != 0) {
            format!(
                "xor_masks: {mask:#x} would split a {} B line; clear its low bits",
                geometry.line
            )
        } else if gf2::basis(masks.iter().copied()).len() < masks.len() {
            "xor_masks leaves sets unused, as one mask is the XOR of others; make them independent"
                .to_owned()
        } else {
            return Ok(Self::Xor(gf2::LinearMap::new(masks)));
        };
        Err(Error::input(fault))
    }

    /// The textbook has none.
    pub fn masks(&self) -> &[u64] {
        match self {
            Self::Xor(map) => map.masks(),
            Self::Textbook(_) | Self::Bits(_) => &[],
        }
    }

    #[inline(always)]
    pub fn index(&self, address: u64) -> u64 {
        match self {
            Self::Textbook(geometry) => {
                let (bank, set) = geometry.locate(address);
                set * u64::from(geometry.banks) + bank
            }
            Self::Bits(map) | Self::Xor(map) => map.apply(address),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MI100: Geometry =
        Geometry { size: 8 * MIB, line: 64, banks: 32, ways: 16, interleave: 256 };

    #[test]
    fn mi100_collides_every_512_kib() {
        assert_eq!(MI100.colliding(0, 0, 3).unwrap(), [0, 512 * KIB, MIB]);
        assert_eq!(MI100.colliding(1, 5, 1).unwrap(), [8192 + 256 + 64]);
        assert!(MI100.colliding(32, 0, 1).unwrap_err().to_string().contains("0 to 31"));
    }

    #[test]
    fn impossible_figures_are_named() {
        for (geometry, named) in [
            (Geometry { line: 48, ..MI100 }, "line 48"),
            (Geometry { ways: 0, ..MI100 }, "ways 0"),
            (Geometry { ways: 12, ..MI100 }, "64 × 12 × 32"),
            (Geometry { banks: 0, ..MI100 }, "banks 0"),
            (Geometry { interleave: 32, ..MI100 }, "interleave 32"),
            (Geometry { size: u64::MAX, ..MI100 }, "limit"),
        ] {
            assert!(geometry.checked().unwrap_err().to_string().contains(named), "{named}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn colliding_equals_a_scan(banks in 1..7u32, ways in 1..7u32, sets in 1..9u64, chunk in 1..5u64, pick: u64) {
            let size = 64 * sets * u64::from(banks * ways);
            let geometry = Geometry { size, line: 64, banks, ways, interleave: 64 * chunk }.checked().unwrap();
            let place = (pick % u64::from(banks), pick / 7 % sets);
            let scan: Vec<u64> = (0..).step_by(64).filter(|&a| geometry.locate(a) == place).take(9).collect();
            prop_assert_eq!(geometry.colliding(place.0, place.1, 9).unwrap(), scan);
        }

        #[test]
        fn the_textbooks_table_equals_its_formula(banks in 1..9u32, sets in 1..9u64, chunk in 1..17u64, address in 0..limits::BUFFER) {
            let geometry = Geometry { size: 192 * sets * u64::from(banks), line: 64, banks, ways: 3, interleave: 64 * chunk };
            prop_assert_eq!(Mapping::textbook(geometry).index(address), Mapping::Textbook(geometry).index(address));
        }
    }
}

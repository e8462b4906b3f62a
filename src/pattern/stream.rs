//! Rows that every compute unit reads at once.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::TABLE_WORDS;
use super::granule::{FILL_BIAS, GRANULE, word_at};

/// Bytes of a row that a step of [`Walk::Tile`] reads.
pub const PIECE: u64 = 128;
const WIDEST_LOAD: u64 = 16;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Walk {
    /// At each step every row reads its next [`PIECE`], coalesced.
    #[default]
    Tile,
    /// Each lane walks its own row, an element at a time.
    Lane,
}

/// Where the rows start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Starts {
    /// A pitch apart, each rounded down to a multiple of `align`, which is a power of two.
    Pitched { pitch: u64, align: u64 },
    /// At these granules' offsets, over and over.
    Listed(Vec<u64>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stream {
    pub starts: Starts,
    pub rows: u32,
    /// Bytes wanted of each row.
    pub width: u64,
    pub walk: Walk,
    /// Bytes in an element. One that no load fits is read in parts.
    pub element: u64,
}

impl Stream {
    pub fn tiles(starts: Starts, rows: u32, width: u64) -> Self {
        Self { starts, rows, width, walk: Walk::Tile, element: 1 }
    }

    #[inline]
    pub fn start(&self, row: u32) -> u64 {
        match &self.starts {
            Starts::Pitched { pitch, align } => (u64::from(row) * pitch) & !(align - 1),
            Starts::Listed(starts) => starts[row as usize % starts.len()],
        }
    }

    /// The largest power of two, up to the widest load, that divides every row's start.
    fn alignment(&self) -> u64 {
        match self.starts {
            Starts::Pitched { pitch, align } => {
                (1 << (pitch | WIDEST_LOAD).trailing_zeros()).max(align).min(WIDEST_LOAD)
            }
            Starts::Listed(_) => WIDEST_LOAD,
        }
    }

    /// Bytes in one load. A tile takes the widest that its rows are aligned for, as a kernel would.
    pub fn load_bytes(&self) -> u64 {
        match self.walk {
            Walk::Tile => self.alignment(),
            Walk::Lane => self.alignment().min(1 << self.element.trailing_zeros()),
        }
    }

    pub fn lanes_a_row(&self) -> u64 {
        match self.walk {
            Walk::Tile => PIECE / self.load_bytes(),
            Walk::Lane => 1,
        }
    }

    /// Bytes read of each row: its last load is a whole one.
    pub fn read_width(&self) -> u64 {
        self.width.next_multiple_of(self.load_bytes())
    }

    /// Bytes wanted of one lap.
    pub fn bytes(&self) -> u64 {
        u64::from(self.rows) * self.width
    }

    /// The end of the last row.
    pub fn reach(&self) -> u64 {
        self.read_width()
            + match &self.starts {
                Starts::Pitched { .. } => self.start(self.rows - 1),
                Starts::Listed(starts) => starts.iter().copied().max().unwrap_or(0),
            }
    }

    pub(super) fn fits(&self, buffer: u64) -> bool {
        let starts_fit = match &self.starts {
            Starts::Pitched { pitch, align } => *pitch < 1 << 31 && align.is_power_of_two(),
            Starts::Listed(starts) => {
                (1..=TABLE_WORDS).contains(&starts.len())
                    && starts.iter().all(|start| start.is_multiple_of(GRANULE))
            }
        };
        starts_fit
            && (1..1 << 31).contains(&self.rows)
            && (1..1 << 31).contains(&self.width)
            && self.element > 0
            && self.reach() <= buffer
    }

    /// The wrapping sum of one lap, in which each byte counts as it does in its word.
    pub(super) fn checksum(&self) -> u32 {
        let width = self.read_width();
        let row = |start| sum_below(start + width).wrapping_sub(sum_below(start));
        // After so many rows they start as far into a granule again, and each word has grown by `step`.
        let (period, step) = match self.starts {
            Starts::Pitched { pitch, align } if (pitch | width).is_multiple_of(4) => {
                (align.max(GRANULE), align.max(GRANULE) / GRANULE * pitch)
            }
            Starts::Pitched { .. } => (self.rows.into(), 0),
            Starts::Listed(ref starts) => (starts.len() as u64, 0),
        };
        let all = |nth: u32| {
            let times = u64::from(self.rows - nth).div_ceil(period);
            let growth = (times * (times - 1) / 2).wrapping_mul(step).wrapping_mul(width / 4);
            row(self.start(nth)).wrapping_mul(times as u32).wrapping_add(growth as u32)
        };
        (0..period.min(self.rows.into()) as u32).map(all).fold(0, u32::wrapping_add)
    }
}

/// Of the bytes before `end`, once every word of a granule equals its first.
fn sum_below(end: u64) -> u32 {
    let (granules, rest) = (end / GRANULE, end % GRANULE);
    let word = word_at(end);
    let firsts = ((granules * granules.saturating_sub(1) / 2) as u32)
        .wrapping_add(FILL_BIAS.wrapping_mul(granules as u32));
    let part = word & ((1 << (8 * (rest % 4))) - 1);
    firsts.wrapping_mul(8).wrapping_add(word.wrapping_mul(rest as u32 / 4)).wrapping_add(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_equals_the_sum_of_the_bytes() {
        let byte = |at: u64| (at as u32 / 32).wrapping_add(FILL_BIAS) & 0xff << (8 * (at % 4));
        for (pitch, align, width, read) in
            [(4096, 1, 4096, 4096), (1001, 1, 77, 77), (4104, 1, 130, 136), (1004, 128, 90, 96)]
        {
            let stream = Stream::tiles(Starts::Pitched { pitch, align }, 437, width);
            let starts = (0..437).map(|row| row * pitch / align * align);
            let bytes = starts.flat_map(|start| start..start + read);
            assert_eq!(stream.checksum(), bytes.map(byte).fold(0, u32::wrapping_add));
        }
    }
}

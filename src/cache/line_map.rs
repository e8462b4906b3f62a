//! A mapping as a table, for caches that follow no formula.

/// Stands in [`LineMap::sets`] for a line that is not placed.
pub const UNPLACED: u32 = u32::MAX;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineMap {
    /// Bytes in a line.
    pub line: u64,
    /// The set of each line, from offset 0 on. Sets are numbered over all banks, from 0.
    pub sets: Vec<u32>,
    /// The bank of each set, where it is known.
    pub banks: Vec<Option<u32>>,
}

impl LineMap {
    /// The headings of `map.csv`. Only a mirrored L2's has the last.
    pub const COLUMNS: [&str; 4] = ["offset", "set", "bank", "home"];

    pub fn span(&self) -> u64 {
        self.sets.len() as u64 * self.line
    }

    pub fn set_at(&self, offset: u64) -> Option<u32> {
        self.sets.get((offset / self.line) as usize).copied().filter(|&set| set != UNPLACED)
    }

    pub fn bank_at(&self, offset: u64) -> Option<u32> {
        self.banks[self.set_at(offset)? as usize]
    }

    /// The share of lines that are placed.
    pub fn labelled(&self) -> f64 {
        let placed = self.sets.iter().filter(|&&set| set != UNPLACED).count();
        placed as f64 / self.sets.len().max(1) as f64
    }

    /// The offsets of each set's first lines, at most `most` of them.
    pub fn members(&self, most: usize) -> Vec<Vec<u64>> {
        let mut members = vec![Vec::new(); self.banks.len()];
        for (nth, &set) in self.sets.iter().enumerate() {
            if let Some(lines) = members.get_mut(set as usize).filter(|lines| lines.len() < most) {
                lines.push(nth as u64 * self.line);
            }
        }
        members
    }
}

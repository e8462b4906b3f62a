//! A mapping as a table, for caches that follow no formula.

/// Stands in [`LineMap::sets`] for a line that is not placed.
pub const UNPLACED: u32 = u32::MAX;

/// Pairs of lines in one set, of which a flip may part so few.
const PAIRS: (usize, usize) = (32, 2);

/// The flips of bits in a line's number, below `block`, that seem to take all lines of a set to one
/// set; those of fewest bits first. `sets` has the set of each line. Hopper's hash has 15 in a page.
pub fn flips_that_keep_sets(sets: &[u32], block: usize) -> Vec<usize> {
    let first_of_set = |line: usize| sets[..line].iter().position(|&set| set == sets[line]);
    // An odd step takes lines at every place in a block.
    let lines = (0..sets.len()).rev().step_by((sets.len() / (4 * PAIRS.0)) | 1);
    let placed = lines.filter(|&line| sets[line] != UNPLACED);
    let pairs = placed.filter_map(|line| Some([first_of_set(line)?, line]));
    let pairs = Vec::from_iter(pairs.take(PAIRS.0));
    let keeps_sets = |flip: &usize| {
        let set = |line: usize| sets.get(line ^ flip).filter(|&&set| set != UNPLACED);
        let known = pairs.iter().filter_map(|&[a, b]| set(a).zip(set(b)));
        known.clone().filter(|(a, b)| a != b).nth(PAIRS.1).is_none() && 2 * known.count() > PAIRS.0
    };
    let mut flips = Vec::from_iter((1..block).filter(keeps_sets));
    flips.sort_by_key(|flip| flip.count_ones());
    flips
}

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

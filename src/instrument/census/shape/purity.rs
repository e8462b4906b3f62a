//! Whether lines that have one key have one value, but for a few misplaced ones.

/// Half as much again as the share of lines that a good map misplaces.
const MISPLACED: f64 = 0.0015;
/// Fewer lines that could have disagreed confirm nothing.
const LEAST_WITNESSES: usize = 256;
/// Misplaced lines are scattered. One in so many in a stretch is a part that follows another rule.
const CROWDED: usize = 50;
const STRETCH: usize = 4096;

#[derive(Clone, Copy)]
pub struct Keyed {
    pub line: usize,
    pub key: u32,
    pub value: u32,
}

#[derive(Clone, Copy, Default)]
struct Vote {
    value: u32,
    lead: u32,
    lines: u32,
    strays: u32,
}

#[derive(Default)]
pub struct Purity {
    pub lines: usize,
    /// The lines beyond the first of each key.
    witnesses: usize,
    /// Those that differ from most lines of their key.
    pub strays: usize,
    strays_by_stretch: Vec<usize>,
    has_split_key: bool,
    votes: Vec<Vote>,
}

impl Purity {
    /// Adds lines whose keys mean nothing to those of another group. It reads them three times.
    pub fn add(&mut self, group: impl Iterator<Item = Keyed> + Clone) {
        // Boyer and Moore's vote finds a majority if there is one.
        for Keyed { key, value, .. } in group.clone() {
            let vote = grown(&mut self.votes, key as usize);
            if vote.lead == 0 {
                vote.value = value;
            }
            vote.lead = if vote.value == value { vote.lead + 1 } else { vote.lead - 1 };
            vote.lines += 1;
        }
        for Keyed { line, key, value } in group.clone() {
            if self.votes[key as usize].value != value {
                self.votes[key as usize].strays += 1;
                *grown(&mut self.strays_by_stretch, line / STRETCH) += 1;
            }
        }
        for Keyed { key, .. } in group {
            let Vote { lines, strays, .. } = std::mem::take(&mut self.votes[key as usize]);
            self.lines += lines as usize;
            self.witnesses += lines.saturating_sub(1) as usize;
            self.strays += strays as usize;
            self.has_split_key |= strays >= 4 && strays >= lines / 8;
        }
    }

    pub fn has_witnesses(&self) -> bool {
        self.witnesses >= LEAST_WITNESSES
    }

    /// The share of witnesses that agree, or 0 if they are few.
    pub fn agreement(&self) -> f64 {
        if self.has_witnesses() { 1.0 - self.strays as f64 / self.witnesses as f64 } else { 0.0 }
    }

    pub fn holds(&self) -> bool {
        let expected = MISPLACED * self.lines as f64;
        self.has_witnesses()
            && self.strays as f64 <= expected + 4.0 * expected.sqrt()
            && self.strays <= self.witnesses / CROWDED
            && !self.has_split_key
            // Only half of a stretch is checked.
            && self.strays_by_stretch.iter().all(|&strays| strays <= STRETCH / 2 / CROWDED)
    }
}

fn grown<T: Clone + Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if index >= items.len() {
        items.resize(index + 1, T::default());
    }
    &mut items[index]
}

//! Under an XOR hash, flipping one address bit of every line of a set gives another set. That is
//! never assumed. Where it holds, it suggests sets and labels, which take few loads to test.

use rand::Rng;
use rand_pcg::Pcg64Mcg;

use super::labels::Evictors;
use super::rounds::{MOST_SIZES, Rounds};
use crate::cache::{PAGE, UNPLACED};
use crate::error::Result;
use crate::pattern::GRANULE;

/// Labels are guessed within aligned blocks of so many lines, by so many flips at most.
pub const BLOCK: usize = 256;
const MOST_FLIPS: usize = 6;
/// A flip counts once it has repeated so often, and done otherwise at most once in so many times.
const LEAST_REPEATS: usize = 500;

/// `set` and the other eviction sets that flips within a page make of it; none if it is too short to test.
pub fn family(rounds: &mut Rounds, set: Vec<u32>) -> Result<Vec<Vec<u32>>> {
    let evictors = rounds.evictors_a_set();
    let is_one_set = |rounds: &mut Rounds, lines: &[u32]| -> Result<bool> {
        let (evictors, targets) = lines.split_at(evictors);
        // Each of them alone, as together they would add to the evictors.
        let mut lost = 0;
        for target in targets {
            lost += usize::from(rounds.lost(evictors, &[*target])?[0].is_yes());
        }
        Ok(4 * lost >= 3 * targets.len())
    };
    if set.len() <= evictors {
        return Ok(Vec::new());
    }
    let mut sets = vec![set];
    for bit in (rounds.line / GRANULE).ilog2()..(PAGE / GRANULE).ilog2() {
        let flipped = |lines: &Vec<u32>| Vec::from_iter(lines.iter().map(|line| line ^ 1 << bit));
        let lines = flipped(&sets[0]);
        if sets.len() * rounds.ways > MOST_SIZES as usize * rounds.capacity {
            break;
        }
        // This comes first, as some policies keep lines that have been used.
        let some = lines[..rounds.ways.div_ceil(4)].to_vec();
        let new = Evictors::of(&sets).unmatched(rounds, some.clone(), 2)?;
        if 2 * new.len() > some.len() && is_one_set(rounds, &lines)? {
            sets.extend(Vec::from_iter(sets.iter().map(flipped)));
        }
    }
    Ok(sets)
}

/// What flips have done to the labels so far. Here a line goes by its number in the buffer.
#[derive(Default)]
pub struct Flips {
    /// Each bit, with the set to which it takes each set where that is known.
    tables: Vec<(usize, Vec<u32>)>,
}

impl Flips {
    /// From the `labels` of the buffer's first lines, among so many `sets`.
    pub fn learn(labels: &[u32], sets: usize) -> Self {
        let bits = (0..BLOCK.ilog2()).map(|bit| 1 << bit);
        let tables = bits.filter_map(|bit| Some((bit, table(labels, sets, bit)?)));
        Self { tables: tables.take(MOST_FLIPS).collect() }
    }

    /// How many lines flips make of one.
    pub fn reach(&self) -> usize {
        1 << self.tables.len()
    }

    /// One line of each group of `lines` that flips connect. In the same place each, they might share few sets.
    pub fn anchors(&self, lines: std::ops::Range<usize>, random: &mut Pcg64Mcg) -> Vec<usize> {
        let (bits, end) = (self.tables.iter().map(|table| table.0).sum::<usize>(), lines.end);
        let anchor = |first: usize| {
            let drawn =
                if bits == 0 { first } else { first | random.random_range(0..BLOCK) & bits };
            if drawn < end { drawn } else { first }
        };
        lines.filter(|line| line & bits == 0).map(anchor).collect()
    }

    /// The other lines of the group of `anchor`, whose label is `set`, each with its likely label or none.
    pub fn guesses(&self, anchor: usize, set: u32) -> Vec<(usize, u32)> {
        let mut group = vec![(anchor, set)];
        for (bit, table) in &self.tables {
            for nth in 0..group.len() {
                let (line, set) = group[nth];
                group.push((line ^ bit, table.get(set as usize).copied().unwrap_or(UNPLACED)));
            }
        }
        group.split_off(1)
    }
}

/// Where flipping `bit` takes each set, if that depends on the set alone.
fn table(labels: &[u32], sets: usize, bit: usize) -> Option<Vec<u32>> {
    let (mut table, mut repeats, mut exceptions) = (vec![UNPLACED; sets], 0, Vec::new());
    let pairs = (0..labels.len()).filter_map(|line| Some((labels[line], *labels.get(line ^ bit)?)));
    for (own, other) in pairs.filter(|&(own, other)| own != UNPLACED && other != UNPLACED) {
        match &mut table[own as usize] {
            known if *known == UNPLACED => *known = other,
            known if *known == other => repeats += 1,
            _ => exceptions.push(own),
        }
    }
    exceptions.iter().for_each(|&set| table[set as usize] = UNPLACED);
    (repeats >= LEAST_REPEATS * exceptions.len().max(1)).then_some(table)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn only_flips_that_keep_sets_together_give_guesses_and_those_cover_every_line() {
        // Bits 0 and 2 of a line enter by XOR, and all others by a hash.
        let hash = |line: usize| Pcg64Mcg::seed_from_u64(line as u64).random_range(0..256);
        let set_of = |line: usize| hash(line & !5) ^ (line & 5) as u32;
        let flips = Flips::learn(&Vec::from_iter((0..8192).map(set_of)), 256);
        assert_eq!(flips.reach(), 4);
        let mut all = Vec::new();
        for anchor in flips.anchors(8192..9216, &mut Pcg64Mcg::seed_from_u64(1)) {
            all.push((anchor, set_of(anchor)));
            all.extend(flips.guesses(anchor, set_of(anchor)));
        }
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter((8192..9216).map(|line| (line, set_of(line)))));
    }
}

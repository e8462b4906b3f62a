//! Under an XOR hash, flipping the same address bits of every line of a set gives another set, and
//! other hashes have a few such flips. None is assumed. Those that are seen suggest sets and labels,
//! which take few loads to test.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64Mcg;

use super::labels::Evictors;
use super::rounds::{MOST_SIZES, Rounds};
use crate::cache::{PAGE, UNPLACED, flips_that_keep_sets, gf2};
use crate::error::Result;
use crate::pattern::GRANULE;

/// Labels are guessed within aligned blocks of so many lines, by so many flips at most.
pub const BLOCK: usize = 1024;
const MOST_FLIPS: usize = 6;
/// A flip counts once it has repeated so often, and done otherwise at most once in so many times.
const LEAST_REPEATS: usize = 500;
/// A flip is tried on so many draws from one set, or on a pair from each of so many sets.
const DRAWS: usize = 3;
const TRIED_SETS: usize = 256;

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

/// Up to `most` independent flips of one or two bits below `block` that leave `set` one set.
pub fn of_set(rounds: &mut Rounds, set: &[u32], block: u64, most: usize) -> Result<Vec<u32>> {
    let evictors = rounds.evictors_a_set();
    // On an H100 some flips hold for 20 MiB at a time, so the lines are drawn from all that are known.
    let holds = |rounds: &mut Rounds, flip: u32| -> Result<bool> {
        for _ in 0..DRAWS {
            let lines = set.choose_multiple(rounds.cache.random(), 2 * rounds.ways + 1);
            let mut lines = Vec::from_iter(lines.map(|line| line ^ flip));
            lines.shuffle(rounds.cache.random());
            let (evictors, targets) = lines.split_at(evictors);
            if rounds.lost(evictors, targets)?.iter().any(|lost| lost.is_no()) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let bits = (rounds.line / GRANULE).ilog2()..(block / GRANULE).ilog2();
    let (bits, mut flips) = (Vec::from_iter(bits.map(|bit| 1u32 << bit)), Vec::new());
    let pairs = (0..bits.len()).flat_map(|high| (0..high).map(move |low| (high, low)));
    for flip in bits.iter().copied().chain(pairs.map(|(high, low)| bits[high] | bits[low])) {
        let is_new =
            gf2::reduce(&gf2::basis(flips.iter().copied().map(u64::from)), flip.into()) != 0;
        if set.len() > evictors && flips.len() < most && is_new && holds(rounds, flip)? {
            flips.push(flip);
        }
    }
    Ok(flips)
}

/// Whether `flip` is seen to take two lines of one of the eviction `sets` to different ones, more often
/// than stray lines explain.
pub fn parts_sets(sets: &[Vec<u32>], evictors: &Evictors, flip: u32) -> bool {
    let is_parted = |&(nth, lines): &(usize, &Vec<u32>)| {
        let [one, other] = [0, nth % lines.len()].map(|nth| evictors.set_of(lines[nth] ^ flip));
        one.zip(other).is_some_and(|(one, other)| one != other)
    };
    let tried = sets.iter().step_by(sets.len().div_ceil(TRIED_SETS).max(1));
    tried.enumerate().filter(is_parted).count() > TRIED_SETS / 32
}

/// What flips have done to the labels so far. Here a line goes by its number in the buffer.
#[derive(Default)]
pub struct Flips {
    /// Each flip, with the set to which it takes each set where that is known.
    tables: Vec<(usize, Vec<u32>)>,
}

impl Flips {
    /// From the `labels` of the buffer's first lines, among so many `sets`. On an H100 some flips hold in
    /// a few pages only, so each must also be one that `may_hold` elsewhere.
    pub fn learn(labels: &[u32], sets: usize, may_hold: impl Fn(usize) -> bool) -> Self {
        let mut flips = Self::default();
        for flip in flips_that_keep_sets(labels, BLOCK) {
            let is_new = gf2::reduce(&flips.basis(), flip as u64) != 0;
            if flips.tables.len() < MOST_FLIPS && is_new && may_hold(flip) {
                flips.tables.extend(table(labels, sets, flip).map(|table| (flip, table)));
            }
        }
        flips
    }

    fn basis(&self) -> Vec<u64> {
        gf2::basis(self.tables.iter().map(|table| table.0 as u64))
    }

    /// How many lines flips make of one.
    pub fn reach(&self) -> usize {
        1 << self.tables.len()
    }

    /// One line of each group of `lines` that flips connect. In the same place each, they might share few sets.
    pub fn anchors(&self, lines: std::ops::Range<usize>, random: &mut Pcg64Mcg) -> Vec<usize> {
        // Of a group, only the first line has none of these bits.
        let (bits, end) =
            (self.basis().iter().map(|flip| 1 << flip.ilog2()).sum::<usize>(), lines.end);
        let anchor = |first: usize| {
            let flips = self.tables.iter().map(|table| table.0).filter(|_| random.random());
            let drawn = flips.fold(first, |line, flip| line ^ flip);
            if drawn < end { drawn } else { first }
        };
        lines.filter(|line| line & bits == 0).map(anchor).collect()
    }

    /// The other lines of the group of `anchor`, whose label is `set`, each with its likely label or none.
    pub fn guesses(&self, anchor: usize, set: u32) -> Vec<(usize, u32)> {
        let mut group = vec![(anchor, set)];
        for (flip, table) in &self.tables {
            for nth in 0..group.len() {
                let (line, set) = group[nth];
                group.push((line ^ flip, table.get(set as usize).copied().unwrap_or(UNPLACED)));
            }
        }
        group.split_off(1)
    }
}

/// Where `flip` takes each set, if that depends on the set alone.
fn table(labels: &[u32], sets: usize, flip: usize) -> Option<Vec<u32>> {
    let (mut table, mut repeats, mut exceptions) = (vec![UNPLACED; sets], 0, Vec::new());
    let pairs =
        (0..labels.len()).filter_map(|line| Some((labels[line], *labels.get(line ^ flip)?)));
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
        // Flipping bit 0, or bits 2, 5 and 9 together, leaves the hashed bits as they are.
        let hash = |line: usize| Pcg64Mcg::seed_from_u64(line as u64).random_range(0..256);
        let set_of =
            |line: usize| hash((line & !5) ^ (0x220 * (line >> 2 & 1))) ^ (line & 5) as u32;
        let flips = Flips::learn(&Vec::from_iter((0..8192).map(set_of)), 256, |_| true);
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

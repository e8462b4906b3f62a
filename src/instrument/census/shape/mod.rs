//! What can be read off a map: its picture, its spread, the address bits that matter, and its form.

mod form;
mod purity;
#[cfg(test)]
mod tests;

use crate::cache::{LineMap, UNPLACED};
use crate::record::{AddressBit, BankSize, MapShape, Picture, SetSizes};

const COLUMNS: usize = 64;
const ROWS: usize = 16;
const MOST_BINS: u64 = 48;
/// Pairs of lines that stand for an address bit.
const PAIRS: u64 = 1 << 14;
/// A bit that changes the bank more rarely does so through misplaced lines.
const RARELY: f64 = 0.02;

/// The sets or the banks of a map's lines, which are numbered from 0.
#[derive(Clone, Copy)]
struct Labels<'a> {
    map: &'a LineMap,
    are_banks: bool,
    count: usize,
}

impl Labels<'_> {
    fn lines(&self) -> usize {
        self.map.sets.len()
    }

    fn of(&self, line: usize) -> Option<u32> {
        let set = self.map.sets.get(line).copied().filter(|&set| set != UNPLACED)?;
        if self.are_banks { self.map.banks[set as usize] } else { Some(set) }
    }

    fn share_changed_by(&self, flipped: usize) -> Option<f64> {
        let lines = (0..PAIRS).map(|nth| scrambled(nth) as usize % self.lines());
        let pairs = lines.filter_map(|line| self.of(line).zip(self.of(line ^ flipped)));
        let (all, changed) =
            pairs.fold((0, 0), |(all, changed), (a, b)| (all + 1, changed + u32::from(a != b)));
        (all > 0).then(|| f64::from(changed) / f64::from(all))
    }

    /// `cell` and `pitch` count lines.
    fn picture(&self, cell: usize, pitch: usize) -> Picture {
        let row = |start: usize| {
            let lines = (start..self.lines().min(start + pitch)).step_by(cell);
            lines.take(COLUMNS).map(|line| self.of(line)).collect()
        };
        let rows = (0..self.lines()).step_by(pitch).take(ROWS).map(row).collect();
        Picture { cell: cell as u64 * self.map.line, pitch: pitch as u64 * self.map.line, rows }
    }
}

pub fn of(map: &LineMap) -> MapShape {
    let mut lines_of_sets = vec![0; map.banks.len()];
    map.sets
        .iter()
        .filter(|&&set| set != UNPLACED)
        .for_each(|&set| lines_of_sets[set as usize] += 1);
    let lines_per_bank = bank_sizes(map, &lines_of_sets);
    let sets = Labels { map, are_banks: false, count: map.banks.len() };
    let banks = Labels { map, are_banks: true, count: lines_per_bank.len() };
    let banks = (banks.count > 1).then_some(banks);

    let bit = |nth: u32| AddressBit {
        bit: map.line.ilog2() + nth,
        changes_set: sets.share_changed_by(1 << nth),
        changes_bank: banks.and_then(|banks| banks.share_changed_by(1 << nth)),
    };
    let bits = Vec::from_iter((0..sets.lines().next_power_of_two().ilog2()).map(bit));
    let keeps_bank = |bit: &&AddressBit| bit.changes_bank.is_some_and(|share| share < RARELY);
    let run = 1 << bits.iter().take_while(keeps_bank).count();
    // Rows a way apart, as the lines of a computed ring are.
    let way = if (1..=sets.lines() / 2).contains(&sets.count) { sets.count } else { COLUMNS };

    let bank_form = banks.map(|banks| form::of(banks, None));
    MapShape {
        set_form: form::of(sets, bank_form.as_ref().and_then(|form| form.known())),
        bank_form,
        set_picture: sets.picture(1, way),
        bank_picture: banks.map(|banks| banks.picture(run, run * COLUMNS)),
        lines_per_set: set_sizes(&lines_of_sets),
        lines_per_bank,
        bits,
    }
}

fn bank_sizes(map: &LineMap, lines_of_sets: &[u64]) -> Vec<BankSize> {
    let banks = map.banks.iter().flatten().max().map_or(0, |&highest| highest as usize + 1);
    let mut sizes = vec![BankSize::default(); banks];
    for (bank, lines) in map.banks.iter().zip(lines_of_sets) {
        if let Some(size) = bank.map(|bank| &mut sizes[bank as usize]) {
            (size.sets, size.lines) = (size.sets + 1, size.lines + lines);
        }
    }
    sizes
}

fn set_sizes(lines_of_sets: &[u64]) -> Vec<SetSizes> {
    let mut sorted = lines_of_sets.to_vec();
    sorted.sort_unstable();
    let Some((&least, &most)) = sorted.first().zip(sorted.last()) else { return Vec::new() };
    let bin = |lines: &u64| (lines - least) / ((most - least) / MOST_BINS + 1);
    let sizes =
        |bin: &[u64]| SetSizes { least: bin[0], most: bin[bin.len() - 1], sets: bin.len() as u64 };
    sorted.chunk_by(|a, b| bin(a) == bin(b)).map(sizes).collect()
}

/// SplitMix64's finaliser. No mapping is in step with it, as one might be with a stride or a mask.
fn scrambled(number: u64) -> u64 {
    let mixed = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

//! The likeliest bank of a set, from the banks of lines whose address differs in one bit. It only
//! says what to test first, and what to test again. On an H200, that bank leaves a line's neighbour as few as four choices.

use fnv::FnvHashMap;

use crate::cache::{LineMap, PAGE};

/// Lines of a set whose neighbours are asked.
const LINES: usize = 16;

pub struct Guesser<'a> {
    map: &'a LineMap,
    members: &'a [Vec<u64>],
    /// For an address bit and the bank on one side of it, how often each bank was on the other.
    seen: FnvHashMap<(u32, u32), Vec<u32>>,
}

impl<'a> Guesser<'a> {
    pub fn new(map: &'a LineMap, members: &'a [Vec<u64>]) -> Self {
        Self { map, members, seen: FnvHashMap::default() }
    }

    /// The bit and the bank of each neighbour of `set` that has a bank so far.
    pub fn neighbours(
        &self,
        set: usize,
        bank_of: impl Fn(usize) -> Option<u32>,
    ) -> Vec<(u32, u32)> {
        let bits = self.map.line.ilog2()..PAGE.ilog2();
        let offsets = self.members[set].iter().take(LINES);
        let pairs =
            offsets.flat_map(|offset| bits.clone().map(move |bit| (bit, offset ^ 1 << bit)));
        pairs
            .filter_map(|(bit, offset)| Some((bit, bank_of(self.map.set_at(offset)? as usize)?)))
            .collect()
    }

    /// The banks that `neighbours` have gone with, the likeliest first.
    pub fn guesses(&self, neighbours: &[(u32, u32)]) -> Vec<usize> {
        let mut votes = Vec::new();
        for counts in neighbours.iter().filter_map(|neighbour| self.seen.get(neighbour)) {
            let all = f64::from(counts.iter().sum::<u32>() + 1);
            votes.resize(votes.len().max(counts.len()), 0.0);
            votes.iter_mut().zip(counts).for_each(|(vote, &count)| *vote += f64::from(count) / all);
        }
        let mut banks = Vec::from_iter((0..votes.len()).filter(|&bank| votes[bank] > 0.0));
        banks.sort_by(|&a, &b| votes[b].total_cmp(&votes[a]));
        banks
    }

    pub fn learn(&mut self, neighbours: &[(u32, u32)], bank: u32) {
        for &(bit, other) in neighbours {
            for (near, far) in [(other, bank as usize), (bank, other as usize)] {
                let counts = self.seen.entry((bit, near)).or_default();
                counts.resize(counts.len().max(far + 1), 0);
                counts[far] += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_banks_of_an_xor_hash_are_guessed_once_half_are_known() {
        let bank = |set: usize| ((set ^ set >> 3 ^ set >> 6) & 7) as u32;
        let map = LineMap { line: 64, sets: Vec::from_iter(0..512), banks: Vec::new() };
        let members = Vec::from_iter((0..512).map(|set| vec![64 * set]));
        let (mut guesser, mut known, mut right) = (Guesser::new(&map, &members), [None; 512], 0);
        for nth in 0..512 {
            let set = nth * 205 % 512;
            let neighbours = guesser.neighbours(set, |other| known[other]);
            let is_right = guesser.guesses(&neighbours).first() == Some(&(bank(set) as usize));
            right += usize::from(nth >= 256 && is_right);
            guesser.learn(&neighbours, bank(set));
            known[set] = Some(bank(set));
        }
        assert!(right >= 250, "{right} of 256, where chance gives 32");
        let guesser = Guesser::new(&map, &members);
        assert_eq!(guesser.guesses(&guesser.neighbours(0, |other| known[other])), [0; 0]);
    }
}

//! Which line each way holds.
//!
//! Most simulated loads miss, and comparing every tag would be most of their cost. So each way also has
//! a one-byte hash of its line, and one subtraction compares 16 of those.

const GROUP: usize = 16;
/// The lowest bit of each byte of a group.
const ONES: u128 = u128::MAX / 0xff;
const EMPTY: u64 = 0;

#[derive(Clone, Debug)]
pub struct Tags {
    ways: usize,
    groups_a_set: usize,
    /// Line numbers plus one, so that untouched sets stay zero pages.
    tags: Box<[u64]>,
    hashes: Box<[[u8; GROUP]]>,
}

/// No set index of the simulator uses this multiplier, so the lines of a set get different hashes.
#[inline(always)]
fn hash(line: u64) -> u8 {
    (line.wrapping_mul(0xd134_2543_de82_ef95) >> 56) as u8
}

impl Tags {
    pub fn new(sets: usize, ways: usize) -> Self {
        let groups_a_set = ways.div_ceil(GROUP);
        let hashes = vec![[0; GROUP]; sets * groups_a_set].into();
        Self { ways, groups_a_set, tags: vec![EMPTY; sets * ways].into(), hashes }
    }

    /// The way that holds `line`.
    #[inline(always)]
    pub fn find(&self, set: usize, line: u64) -> Option<usize> {
        let wanted = u128::from(u64::from(hash(line)) * ONES as u64);
        let (wanted, mut group) = (wanted << 64 | wanted, 0);
        loop {
            let differences =
                u128::from_le_bytes(self.hashes[set * self.groups_a_set + group]) ^ wanted;
            // A byte that is zero borrows, which sets its top bit. So may the next, which the tag settles.
            let mut candidates = differences.wrapping_sub(ONES) & !differences & ONES << 7;
            while candidates != 0 {
                let way = group * GROUP + candidates.trailing_zeros() as usize / 8;
                if way < self.ways && self.tags[set * self.ways + way] == line + 1 {
                    return Some(way);
                }
                candidates &= candidates - 1;
            }
            group += 1;
            if group >= self.groups_a_set {
                return None;
            }
        }
    }

    #[inline(always)]
    pub fn fill(&mut self, set: usize, way: usize, line: u64) {
        self.tags[set * self.ways + way] = line + 1;
        self.hashes[set * self.groups_a_set + way / GROUP][way % GROUP] = hash(line);
    }

    #[inline(always)]
    pub fn is_empty(&self, set: usize, way: usize) -> bool {
        self.tags[set * self.ways + way] == EMPTY
    }

    pub fn empty(&mut self, set: usize, way: usize) {
        self.tags[set * self.ways + way] = EMPTY;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn a_line_is_found_where_a_scan_finds_it(ways in 1..70usize, steps in prop::collection::vec((0..2usize, 0..70usize, 0..600u64), 600)) {
            let (mut tags, mut held) = (Tags::new(2, ways), vec![vec![None; ways]; 2]);
            for (set, way, line) in steps {
                let found = held[set].iter().position(|&own| own == Some(line));
                prop_assert_eq!(tags.find(set, line), found);
                match found {
                    Some(way) => tags.empty(set, way),
                    None => tags.fill(set, way % ways, line),
                }
                held[set][found.unwrap_or(way % ways)] = found.is_none().then_some(line);
            }
        }
    }
}

//! The simulator's L1, GL1 and L3. They are always LRU, and nearly all that a long read asks of them
//! misses, so a miss looks at no way.

use crate::cache::div_rem;

pub struct Lru {
    ways: usize,
    /// Each set is a ring of line numbers plus one, from its oldest to its newest.
    tags: Vec<u64>,
    oldest: Vec<u8>,
    /// How many of the lines held end in these bits.
    endings: Vec<u32>,
}

impl Lru {
    /// At most 256 ways.
    pub fn new(sets: u64, ways: u32) -> Self {
        let (sets, ways) = (sets as usize, ways as usize);
        let endings = vec![0; (4 * sets * ways).next_power_of_two()];
        Self { ways, tags: vec![0; sets * ways], oldest: vec![0; sets], endings }
    }

    pub fn sets(&self) -> u64 {
        self.oldest.len() as u64
    }

    /// Loads `line` through the set `index`, modulo their number, and says whether it hit.
    pub fn access(&mut self, index: u64, line: u64) -> bool {
        let (ways, tag, mask) = (self.ways, line + 1, self.endings.len() - 1);
        let set = div_rem(index, self.sets()).1 as usize;
        let (tags, oldest) = (&mut self.tags[set * ways..][..ways], usize::from(self.oldest[set]));
        let next = |way: usize| if way + 1 == ways { 0 } else { way + 1 };
        if self.endings[tag as usize & mask] > 0
            && let Some(mut way) = tags.iter().position(|&held| held == tag)
        {
            if way != oldest {
                while next(way) != oldest {
                    (tags[way], way) = (tags[next(way)], next(way));
                }
                tags[way] = tag;
            } else {
                self.oldest[set] = next(oldest) as u8;
            }
            return true;
        }
        if tags[oldest] != 0 {
            self.endings[tags[oldest] as usize & mask] -= 1;
        }
        self.endings[tag as usize & mask] += 1;
        (tags[oldest], self.oldest[set]) = (tag, next(oldest) as u8);
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cache::{Cache, Policy};

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn it_hits_where_the_general_model_does(sets in 1..4u64, ways in 1..9u32, lines in prop::collection::vec(0..40u64, 400)) {
            let (mut fast, mut model) = (Lru::new(sets, ways), Cache::new(sets, ways, Policy::Lru, 0));
            for line in lines {
                prop_assert_eq!(fast.access(line, line), model.access(line % sets, line));
            }
        }
    }
}

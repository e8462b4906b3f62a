//! LRU's state: the ways of each set, from the least recently used to the most. At first the lowest
//! way is the oldest. Neither a hit nor a miss looks at every way, and untouched sets stay zero pages.

const OLDER: usize = 0;
const NEWER: usize = 1;
/// The lowest bit of each four, and the numbers 0 to 15 in four bits each.
const ONES: u64 = u64::MAX / 0xf;
const ASCENDING: u64 = 0xfedc_ba98_7654_3210;

#[derive(Clone, Debug)]
pub enum Recency {
    Packed(Packed),
    Linked(Linked),
}

impl Recency {
    /// Nothing for more ways than a byte can name.
    pub fn new(sets: usize, ways: usize) -> Option<Self> {
        match ways {
            1..=16 => Some(Self::Packed(Packed {
                newest: 4 * (ways as u32 - 1),
                orders: vec![0; sets].into(),
            })),
            17..=256 => Some(Self::Linked(Linked {
                ways,
                links: vec![[0; 2]; sets * ways].into(),
                oldest: vec![0; sets].into(),
            })),
            _ => None,
        }
    }

    pub fn reset(&mut self, set: usize) {
        match self {
            Self::Packed(packed) => packed.orders[set] = 0,
            Self::Linked(linked) => linked.oldest[set] = 0,
        }
    }

    /// Makes the oldest way the newest, and returns it.
    #[inline(always)]
    pub fn turn(&mut self, set: usize) -> usize {
        match self {
            Self::Packed(packed) => packed.turn(set),
            Self::Linked(linked) => linked.turn(set),
        }
    }

    #[inline(always)]
    pub fn make_newest(&mut self, set: usize, way: usize) {
        match self {
            Self::Packed(packed) => packed.make_newest(set, way as u64),
            Self::Linked(linked) => linked.make_newest(set, way),
        }
    }

    pub fn make_oldest(&mut self, set: usize, way: usize) {
        self.make_newest(set, way);
        match self {
            Self::Packed(packed) => packed.store(set, packed.order(set) << 4 | way as u64),
            Self::Linked(linked) => linked.oldest[set] = way as u16 + 1,
        }
    }

    /// The oldest way other than those `spared`, which are not all.
    pub fn victim(&mut self, set: usize, spared: &[usize]) -> usize {
        let is_eligible = |way: &usize| !spared.contains(way);
        match self {
            Self::Packed(packed) => {
                (0..16).map(|nth| (packed.order(set) >> (4 * nth)) as usize % 16).find(is_eligible)
            }
            Self::Linked(linked) => {
                let oldest = Some(linked.oldest(set));
                let newer = |way: &usize| Some(linked.links[set * linked.ways + way][NEWER].into());
                std::iter::successors(oldest, newer).take(linked.ways).find(is_eligible)
            }
        }
        .unwrap_or(0)
    }
}

/// A set's order is one word, with four bits for each way and the oldest in the lowest.
#[derive(Clone, Debug)]
pub struct Packed {
    /// The bit at which the newest way starts.
    newest: u32,
    /// Each XOR [`ASCENDING`].
    orders: Box<[u64]>,
}

impl Packed {
    #[inline(always)]
    fn order(&self, set: usize) -> u64 {
        (self.orders[set] ^ ASCENDING) & u64::MAX >> (60 - self.newest)
    }

    #[inline(always)]
    fn store(&mut self, set: usize, order: u64) {
        self.orders[set] = order ^ ASCENDING;
    }

    #[inline(always)]
    fn turn(&mut self, set: usize) -> usize {
        let order = self.order(set);
        self.store(set, order >> 4 | (order % 16) << self.newest);
        order as usize % 16
    }

    #[inline(always)]
    fn make_newest(&mut self, set: usize, way: u64) {
        let order = self.order(set);
        // The way's four bits become zero, and so are the first to borrow in the subtraction.
        let differences = order ^ (way * ONES);
        let place =
            (differences.wrapping_sub(ONES) & !differences & ONES << 3).trailing_zeros() & 60;
        let older = (1 << place) - 1;
        self.store(set, order & older | order >> 4 & !older | way << self.newest);
    }
}

/// A set's ways are a ring, in which the oldest follows the newest.
#[derive(Clone, Debug)]
pub struct Linked {
    ways: usize,
    /// The neighbours of each way.
    links: Box<[[u8; 2]]>,
    /// Of each set, plus one; 0 until its ring is linked.
    oldest: Box<[u16]>,
}

impl Linked {
    #[inline(always)]
    fn oldest(&mut self, set: usize) -> usize {
        if self.oldest[set] == 0 {
            (0..self.ways).for_each(|way| self.link(set, way, (way + 1) % self.ways));
            self.oldest[set] = 1;
        }
        self.oldest[set] as usize - 1
    }

    #[inline(always)]
    fn link(&mut self, set: usize, older: usize, newer: usize) {
        self.links[set * self.ways + older][NEWER] = newer as u8;
        self.links[set * self.ways + newer][OLDER] = older as u8;
    }

    #[inline(always)]
    fn turn(&mut self, set: usize) -> usize {
        let oldest = self.oldest(set);
        self.oldest[set] = self.links[set * self.ways + oldest][NEWER] as u16 + 1;
        oldest
    }

    #[inline(always)]
    fn make_newest(&mut self, set: usize, way: usize) {
        let oldest = self.oldest(set);
        let [older, newer] = self.links[set * self.ways + way];
        if way == oldest {
            self.oldest[set] = newer as u16 + 1;
        } else if newer as usize != oldest {
            let newest = self.links[set * self.ways + oldest][OLDER];
            self.link(set, older as usize, newer as usize);
            self.link(set, newest as usize, way);
            self.link(set, way, oldest);
        }
    }
}

//! LRU's state: the ways of each set as a linked ring, from the least recently used to the most.
//! Neither a hit nor a miss searches it.

const OLDER: usize = 0;
const NEWER: usize = 1;

#[derive(Clone, Debug)]
pub struct Recency {
    ways: usize,
    /// The neighbours of each way. The newest is followed by the oldest.
    links: Box<[[u16; 2]]>,
    /// Of each set, plus one; 0 until its ring is linked, so that untouched sets stay zero pages.
    oldest: Box<[u16]>,
}

impl Recency {
    /// Each set starts with its lowest way as the oldest. There are fewer than 65,536 ways.
    pub fn new(sets: usize, ways: usize) -> Self {
        Self { ways, links: vec![[0; 2]; sets * ways].into(), oldest: vec![0; sets].into() }
    }

    #[cold]
    pub fn reset(&mut self, set: usize) {
        for way in 1..self.ways {
            self.link(set, way - 1, way);
        }
        self.link(set, self.ways - 1, 0);
        self.oldest[set] = 1;
    }

    /// Makes the oldest way the newest, and returns it.
    #[inline(always)]
    pub fn turn(&mut self, set: usize) -> usize {
        let oldest = self.oldest(set);
        self.oldest[set] = self.links[set * self.ways + oldest][NEWER] + 1;
        oldest
    }

    #[inline(always)]
    pub fn make_newest(&mut self, set: usize, way: usize) {
        let oldest = self.oldest(set);
        let [older, newer] = self.links[set * self.ways + way];
        if way == oldest {
            self.oldest[set] = newer + 1;
        } else if usize::from(newer) != oldest {
            let newest = self.links[set * self.ways + oldest][OLDER];
            self.link(set, older.into(), newer.into());
            self.link(set, newest.into(), way);
            self.link(set, way, oldest);
        }
    }

    pub fn make_oldest(&mut self, set: usize, way: usize) {
        self.make_newest(set, way);
        self.oldest[set] = way as u16 + 1;
    }

    /// The oldest way other than those `spared`, which are not all.
    pub fn victim(&mut self, set: usize, spared: &[usize]) -> usize {
        let mut way = self.oldest(set);
        while spared.contains(&way) {
            way = self.links[set * self.ways + way][NEWER].into();
        }
        way
    }

    #[inline(always)]
    fn oldest(&mut self, set: usize) -> usize {
        if self.oldest[set] == 0 {
            self.reset(set);
        }
        usize::from(self.oldest[set]) - 1
    }

    #[inline(always)]
    fn link(&mut self, set: usize, older: usize, newer: usize) {
        self.links[set * self.ways + older][NEWER] = newer as u16;
        self.links[set * self.ways + newer][OLDER] = older as u16;
    }
}

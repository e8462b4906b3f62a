//! Load times that were recorded on a real card, in the files of caps-tum/mt4g. The cache model still
//! decides what hits; these say how long that takes.

use std::fs;
use std::path::Path;

use super::Level;

const RING_SUFFIX: &str = "_ring-by-size.txt";
/// Bytes between the loads of a row.
const STEP: u64 = 64;
/// Loads in a row that go to one channel.
const BLOCK: usize = 4;
/// A load that takes this many times the file's fastest did not come from L1.
const BEYOND_L1: f64 = 1.3;
/// One that takes this many times a usual hit of L2 missed.
const BEYOND_L2: f64 = 1.7;
/// A miss within this multiple of the fast ones did not have to wake its channel.
const AWAKE: f64 = 1.15;
/// The mean cycles by which two periods of a row may differ. The clock steps by 4.
const ALIKE: f64 = 3.0;
const PAGE_BITS: u32 = 21;
const TLB_PAGES: usize = 32;

/// One card's times, and where their replay has got to.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// For each dispatch that stayed in L1, its time.
    l1: Vec<u64>,
    /// For each that hit L2, one period of its times, from a block's start.
    l2: Vec<Vec<u64>>,
    /// The first misses of fresh dispatches, the fast ones among them, and misses all over memory.
    waking: Vec<u64>,
    awake: Vec<u64>,
    scattered: Vec<u64>,
    is_shuffled: bool,
    random: u64,
    dispatch: usize,
    /// One bit for each channel that has missed in this dispatch.
    woken: u64,
    tlb: [u64; TLB_PAGES],
}

/// Each row's numbers. Lines that start with none, such as a title, are left out.
fn rows(text: &str) -> Vec<Vec<u64>> {
    let numbers = |line: &str| {
        let cells = line.split([',', ';', '\t', ' ', '\u{feff}']).filter(|cell| !cell.is_empty());
        Vec::from_iter(cells.map_while(|cell| cell.parse().ok()))
    };
    text.lines().map(numbers).filter(|row| !row.is_empty()).collect()
}

fn quantile(values: &[u64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted.get((share * sorted.len() as f64) as usize).map_or(0.0, |&value| value as f64)
}

/// The mean difference between the loads that `pairs` picks from each row.
fn mean_difference<'a, Pairs: Iterator<Item = (&'a u64, &'a u64)>>(
    rows: &[&'a [u64]],
    pairs: impl Fn(&'a [u64]) -> Pairs,
) -> f64 {
    let all = Vec::from_iter(rows.iter().flat_map(|&row| pairs(row)).map(|(a, b)| a.abs_diff(*b)));
    all.iter().sum::<u64>() as f64 / all.len() as f64
}

/// One period of each row. A row may start within a block, as mt4g leaves out a ring's first load.
fn periods(rows: &[&[u64]]) -> Vec<Vec<u64>> {
    let shortest = rows.iter().map(|row| row.len()).min().unwrap_or(0);
    let repeats =
        |&period: &usize| mean_difference(rows, |row| row.iter().zip(&row[period..])) <= ALIKE;
    let mut candidates = (BLOCK..=shortest * 2 / 3).step_by(BLOCK);
    let period = candidates.find(repeats).unwrap_or(shortest / BLOCK * BLOCK);
    let unevenness = |start: usize| {
        mean_difference(rows, |row| {
            row[start..].chunks_exact(BLOCK).map(|block| (&block[0], &block[BLOCK - 1]))
        })
    };
    let start = (0..BLOCK).min_by(|&a, &b| unevenness(a).total_cmp(&unevenness(b))).unwrap_or(0);
    let from_a_block = |row: &&[u64]| {
        let mut times = row[..period].to_vec();
        times.rotate_right((BLOCK - start) % BLOCK);
        times
    };
    rows.iter().map(from_a_block).collect()
}

impl Recorded {
    /// Reads `CARD_ring-by-size.txt`, and the card's `cold-by-stride` and `memory` files if they lie
    /// beside it. With a `shuffle` seed the rows come in a new order each time round.
    pub fn read(path: &Path, shuffle: Option<u64>) -> Result<Self, String> {
        let text =
            |path: &Path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let ring =
            text(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        let card = path.to_str().and_then(|path| path.strip_suffix(RING_SUFFIX));
        let [cold, memory] = ["cold-by-stride", "memory"].map(|kind| {
            card.and_then(|card| text(format!("{card}_{kind}.txt").as_ref()).ok())
                .unwrap_or_default()
        });
        Self::parse([&ring, &cold, &memory], shuffle).ok_or_else(|| {
            format!(
                "{} has no row of L2 hits; each row is a ring's bytes and then at least 8 times, and the smallest rings fit L1",
                path.display()
            )
        })
    }

    fn parse([ring, cold, memory]: [&str; 3], shuffle: Option<u64>) -> Option<Self> {
        let ring = rows(ring);
        let ring =
            Vec::from_iter(ring.iter().map(|row| &row[1..]).filter(|row| row.len() >= 2 * BLOCK));
        let fastest = ring.iter().map(|row| quantile(row, 0.5)).reduce(f64::min)?;
        // Rows that L1 served in part are of neither kind.
        let l1 = ring.iter().filter(|row| quantile(row, 0.9) < BEYOND_L1 * fastest);
        let l2 = ring.iter().copied().filter(|row| quantile(row, 0.0) >= BEYOND_L1 * fastest);
        let l2 = Some(periods(&Vec::from_iter(l2))).filter(|l2| !l2.is_empty())?;
        let least_miss = BEYOND_L2 * quantile(&l2.concat(), 0.5);
        let misses = |text, first| {
            let times = rows(text).into_iter().flat_map(|row| row.into_iter().skip(first));
            Vec::from_iter(times.filter(|&time| time as f64 > least_miss))
        };
        let waking = misses(cold, 1);
        let slowest_awake = AWAKE * quantile(&waking, 0.1);
        Some(Self {
            l1: l1.map(|row| quantile(row, 0.5) as u64).collect(),
            l2,
            awake: waking.iter().copied().filter(|&time| time as f64 <= slowest_awake).collect(),
            waking,
            scattered: misses(memory, 0),
            is_shuffled: shuffle.is_some(),
            random: shuffle.unwrap_or(0),
            dispatch: usize::MAX,
            woken: 0,
            tlb: [u64::MAX; TLB_PAGES],
        })
    }

    /// A number below `count`, by Knuth's linear congruence.
    fn draw(&mut self, count: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (((self.random >> 32) * count as u64) >> 32) as usize
    }

    /// Moves on to the next row, wherever the dispatch will run.
    pub(crate) fn start_dispatch(&mut self) {
        (self.dispatch, self.woken) = (self.dispatch.wrapping_add(1), 0);
        if self.is_shuffled && self.dispatch.is_multiple_of(self.l2.len()) {
            for last in (1..self.l2.len()).rev() {
                let other = self.draw(last + 1);
                self.l2.swap(last, other);
            }
        }
    }

    /// The cycles of a load that `level` serves. With no recorded misses, one adds `penalty` to a hit.
    pub(crate) fn cycles(&mut self, level: Level, physical: u64, penalty: u64) -> u64 {
        let row = &self.l2[self.dispatch % self.l2.len()];
        let place = (physical / STEP) as usize % row.len();
        let (hit, page) = (row[place], physical >> PAGE_BITS);
        let is_new_page = std::mem::replace(&mut self.tlb[page as usize % TLB_PAGES], page) != page;
        match level {
            Level::L1 => {
                return self.l1.get(self.dispatch % self.l1.len().max(1)).map_or(hit, |&time| time);
            }
            Level::L2 => return hit,
            Level::Memory => {}
        }
        let channel = 1 << (place / BLOCK % 64);
        let is_asleep = self.woken & channel == 0;
        self.woken |= channel;
        let draw = self.draw(u32::MAX as usize);
        let kinds = [
            (is_new_page, &self.scattered),
            (is_asleep, &self.waking),
            (true, &self.awake),
            (true, &self.scattered),
        ];
        let kind = kinds.into_iter().find(|(applies, times)| *applies && !times.is_empty());
        kind.map_or(hit + penalty, |(_, times)| times[draw % times.len()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A made-up card with three channels. Its rows lack their first load, as mt4g's do.
    fn ring_file() -> String {
        let row = |channels: [u64; 3]| {
            let times = (1..60).map(|load| channels[load / 4 % 3].to_string());
            format!("4096,{}\r\n", Vec::from_iter(times).join(","))
        };
        [
            "A title\n".to_owned(),
            row([100; 3]),
            row([100, 200, 100]),
            row([200, 210, 220]),
            row([250, 230, 240]),
        ]
        .concat()
    }

    #[test]
    fn each_dispatch_has_the_next_row_and_each_line_its_place_in_the_pattern() {
        let mut card = Recorded::parse([&ring_file(), "", ""], None).unwrap();
        for [first, second, third] in [[200, 210, 220], [250, 230, 240], [200, 210, 220]] {
            card.start_dispatch();
            let hits =
                [0, 255, 256, 512, 768, 300 * 768 + 256].map(|at| card.cycles(Level::L2, at, 0));
            assert_eq!(hits, [first, first, second, third, first, second]);
            assert_eq!(card.cycles(Level::L1, 0, 0), 100);
            assert_eq!(card.cycles(Level::Memory, 256, 300), second + 300);
        }
    }

    #[test]
    fn misses_come_from_the_other_files() {
        let mut card =
            Recorded::parse([&ring_file(), "4000,210,500,900\n", "700\n"], None).unwrap();
        let mut firsts = std::collections::BTreeSet::new();
        card.start_dispatch();
        assert_eq!(card.cycles(Level::Memory, 0, 0), 700);
        for _ in 0..40 {
            card.start_dispatch();
            firsts.insert(card.cycles(Level::Memory, 0, 0));
            assert_eq!(card.cycles(Level::Memory, 64, 0), 500);
        }
        assert_eq!(firsts, [500, 900].into());
    }

    #[test]
    fn a_shuffle_keeps_every_row_and_follows_its_seed() {
        let order = |seed| {
            let mut card = Recorded::parse([&ring_file(), "", ""], Some(seed)).unwrap();
            let mut next = |_| {
                card.start_dispatch();
                card.cycles(Level::L2, 0, 0)
            };
            Vec::from_iter((0..40).map(&mut next))
        };
        assert!(order(1) == order(1) && order(1) != order(2));
        assert!(order(1).chunks(2).all(|round| round[0] + round[1] == 450));
    }

    #[test]
    fn a_file_without_hits_of_l2_is_refused() {
        for ring in ["", "no numbers", "4096,100,100,100,100,100,100,100,100"] {
            assert!(Recorded::parse([ring, "", ""], None).is_none());
        }
    }
}

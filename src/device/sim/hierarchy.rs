//! The path of one simulated load: TLB, L1, L2, memory.

use rand::{Rng, RngCore, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

use super::file::Planted;
use crate::cache::{Cache, PAGE, Policy};
use crate::limits;
use crate::record::Level;

const TLB_PAGES: u32 = 32;
const L1_WAYS: u32 = 64;
const SPIKE_CYCLES: f64 = 1000.0;
/// Scattered pages land anywhere among this many physical frames.
const FRAMES: u64 = 2 * limits::BUFFER / PAGE;
/// Line numbers from here on belong to other programs.
const FOREIGN_LINES: u64 = 1 << 60;

/// Which caches a load may use.
#[derive(Clone, Copy)]
pub struct Route {
    pub l1: bool,
    pub l2: bool,
}

pub struct Load {
    pub level: Level,
    /// The set, over all banks.
    pub index: u64,
    line: u64,
    tlb_miss: bool,
}

pub struct Hierarchy {
    pub planted: Planted,
    pub random: Pcg64Mcg,
    frames: Vec<u64>,
    tlb: Cache,
    last_page: u64,
    l1: Cache,
    l2: Cache,
    /// A set gets its foreign lines on first use, so that a large cache costs nothing to open.
    used_sets: Vec<bool>,
}

impl Hierarchy {
    pub fn new(planted: Planted, seed: u64) -> Self {
        let mut random = Pcg64Mcg::new(u128::from(planted.seed) << 64 | u128::from(seed) << 1);
        let geometry = planted.geometry;
        Self {
            frames: Vec::new(),
            tlb: Cache::new(1, TLB_PAGES, Policy::Lru, 0),
            last_page: u64::MAX,
            l1: empty_l1(&planted),
            l2: Cache::new(geometry.sets(), geometry.ways, planted.policy, random.next_u64()),
            used_sets: vec![false; geometry.sets() as usize],
            random,
            planted,
        }
    }

    pub fn map_pages(&mut self, bytes: u64) {
        let pages = bytes.div_ceil(PAGE);
        self.frames = match self.planted.scatter_pages {
            true => rand::seq::index::sample(&mut self.random, FRAMES as usize, pages as usize)
                .iter()
                .map(|frame| frame as u64)
                .collect(),
            false => (0..pages).collect(),
        };
    }

    /// A dispatch starts with an empty L1, as on the hardware.
    pub fn start_dispatch(&mut self) {
        self.l1 = empty_l1(&self.planted);
    }

    pub fn load(&mut self, offset: u64, route: Route) -> Load {
        let page = offset / PAGE;
        let tlb_miss =
            std::mem::replace(&mut self.last_page, page) != page && !self.tlb.access(0, page);
        let address = self.frames[page as usize] * PAGE + offset % PAGE;
        let (line, index) =
            (address >> self.planted.geometry.line.ilog2(), self.planted.mapping.index(address));
        let level = if route.l1 && self.hits_l1(address) {
            Level::L1
        } else if route.l2 && self.hits_l2(index, line) {
            Level::L2
        } else {
            Level::Memory
        };
        Load { level, index, line, tlb_miss }
    }

    fn hits_l1(&mut self, address: u64) -> bool {
        let line = address / self.planted.target.l1.1;
        self.l1.access(line % l1_sets(&self.planted), line)
    }

    fn hits_l2(&mut self, index: u64, line: u64) -> bool {
        if !std::mem::replace(&mut self.used_sets[index as usize], true) {
            let ways = u64::from(self.planted.geometry.ways);
            for foreign in 0..ways {
                self.l2.access(index, FOREIGN_LINES + foreign);
            }
            for _ in 0..ways {
                self.l2
                    .access(index, FOREIGN_LINES + self.random.random_range(0..=ways + ways / 2));
            }
        }
        self.l2.access(index, line)
    }

    pub fn cycles(&mut self, load: &Load) -> f64 {
        let latency = &self.planted.latency;
        let mut traits = Pcg64Mcg::seed_from_u64(load.line ^ self.planted.seed.rotate_left(40));
        let spread = latency.line_spread * traits.random_range(-1.0..=1.0);
        let base = match load.level {
            Level::L1 => latency.l1,
            Level::L2 => latency.l2 + spread,
            Level::Memory => {
                latency.memory + spread + if traits.random() { latency.far_miss } else { 0.0 }
            }
        };
        let jitter = latency.jitter * self.random.sample::<f64, _>(StandardNormal);
        let spike = if self.random.random_bool(latency.spike_rate) { SPIKE_CYCLES } else { 0.0 };
        (base + jitter + spike + if load.tlb_miss { latency.tlb_miss } else { 0.0 })
            .max(1.0)
            .round()
    }
}

fn l1_sets(planted: &Planted) -> u64 {
    let (size, line) = planted.target.l1;
    size / line / u64::from(L1_WAYS)
}

fn empty_l1(planted: &Planted) -> Cache {
    Cache::new(l1_sets(planted), L1_WAYS, Policy::Lru, 0)
}

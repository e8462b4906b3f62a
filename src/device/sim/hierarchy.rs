//! The path of one simulated load: TLB, L1, L2, L3, memory.

use rand::{Rng, RngCore, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64Mcg;

use super::file::{L1_WAYS, Planted};
use super::lru::Lru;
use super::operators::Operator;
use super::units::Units;
use crate::cache::{Cache, PAGE, Policy, div_rem};
use crate::limits;
use crate::record::Level;

const L3_WAYS: u32 = 16;
const SPIKE_CYCLES: f64 = 1000.0;
/// What another job adds to a load that reaches L2, on average.
const QUEUEING_CYCLES: f64 = 300.0;
/// A bank that has had no miss for this many loads, or none in this dispatch, is idle.
const IDLE_LOADS: u64 = 1024;
/// Pages that one walk of the page tables serves: an MI100 shows about 88 walks in 1 GiB.
const WALKED_PAGES: u64 = 8;
/// Scattered pages land anywhere among this many physical frames.
const FRAMES: u64 = 2 * limits::BUFFER / PAGE;
/// Line numbers from here on belong to other programs.
const FOREIGN_LINES: u64 = 1 << 60;

/// Which caches an access may use, and what it does there.
#[derive(Clone, Copy)]
pub struct Route {
    pub l1: bool,
    pub l2: bool,
    pub operator: Operator,
}

pub struct Load {
    pub level: Level,
    /// The set, over all banks.
    pub index: u64,
    line: u64,
    tlb_miss: bool,
    walks: bool,
    wakes_bank: bool,
    in_gl1: bool,
    in_l3: bool,
    slow_miss: f64,
}

pub struct Hierarchy {
    pub planted: Planted,
    pub random: Pcg64Mcg,
    pub units: Units,
    /// The share of its full clock that the card runs at.
    speed: f64,
    /// The loads of this dispatch that L1, L2 and what lies behind it have served.
    served: [u64; 3],
    /// For each bank, the dispatch of its last miss, and the loads in it by then. Empty unless that matters.
    last_miss: Vec<(u32, u64)>,
    /// The last dispatch that used each stretch of pages.
    last_walk: Vec<u32>,
    frames: Vec<u64>,
    tlb: Cache,
    last_page: u64,
    /// L1 and, if there is one, GL1.
    near: Vec<Lru>,
    l1_is_used: bool,
    l2: Cache,
    /// The parts of each way's line that have been fetched. Empty if a miss fetches all.
    fetched: Vec<u128>,
    l3: Option<Lru>,
    /// The last dispatch that used each set. A set gets its foreign lines, or is emptied, only on
    /// use, so that a large cache costs nothing to open.
    last_use: Vec<u32>,
    dispatch: u32,
}

impl Hierarchy {
    pub fn new(planted: Planted, seed: u64) -> Self {
        let mut random = Pcg64Mcg::new(u128::from(planted.seed) << 64 | u128::from(seed) << 1);
        let geometry = planted.geometry;
        let mut l2 = Cache::new(geometry.sets(), geometry.ways, planted.policy, random.next_u64());
        l2.protected_ways = planted.protected_ways as usize;
        Self {
            units: Units::new(random.clone().next_u64()),
            speed: 1.0,
            served: [0; 3],
            last_miss: match planted.latency.cold_miss > 0.0 {
                true => vec![(0, 0); geometry.banks as usize],
                false => Vec::new(),
            },
            last_walk: Vec::new(),
            frames: Vec::new(),
            tlb: Cache::new(1, planted.tlb_pages, Policy::Lru, 0),
            last_page: u64::MAX,
            near: empty_near(&planted),
            l1_is_used: false,
            l2,
            fetched: match planted.fetch < geometry.line {
                true => vec![0; (geometry.size / geometry.line) as usize],
                false => Vec::new(),
            },
            l3: planted
                .l3_size
                .map(|size| Lru::new((size / geometry.line).div_ceil(L3_WAYS.into()), L3_WAYS)),
            last_use: vec![0; geometry.sets() as usize],
            dispatch: 0,
            random,
            planted,
        }
    }

    pub fn map_pages(&mut self, bytes: u64) {
        let pages = bytes.div_ceil(PAGE);
        self.last_walk = vec![0; pages.div_ceil(WALKED_PAGES) as usize];
        self.frames = match self.planted.scatter_pages {
            true => rand::seq::index::sample(&mut self.random, FRAMES as usize, pages as usize)
                .iter()
                .map(|frame| frame as u64)
                .collect(),
            false => (0..pages).collect(),
        };
    }

    /// A dispatch starts with an empty L1, as on the hardware, and with no line marked.
    pub fn start_dispatch(&mut self, speed: f64) {
        (self.dispatch, self.speed, self.served) = (self.dispatch + 1, speed, [0; 3]);
        self.units.start_dispatch(&self.planted);
        self.l2.clear_marks();
        self.invalidate_l1();
    }

    pub fn invalidate_l1(&mut self) {
        if std::mem::take(&mut self.l1_is_used) {
            self.near = empty_near(&self.planted);
        }
    }

    pub fn load(&mut self, offset: u64, route: Route) -> Load {
        let page = offset / PAGE;
        let tlb_miss =
            std::mem::replace(&mut self.last_page, page) != page && !self.tlb.access(0, page);
        let address = self.physical(offset);
        let (line, index) =
            (address >> self.planted.geometry.line.ilog2(), self.planted.set(offset, address));
        let near = if route.l1 { self.hits_near(address) } else { None };
        let level = if near.is_some() {
            Level::L1
        } else if route.l2 && self.hits_l2(index, line, address, route.operator) {
            Level::L2
        } else {
            Level::Memory
        };
        let in_l3 =
            level == Level::Memory && route.l2 && !route.operator.skips_l3 && self.hits_l3(line);
        let in_gl1 = near == Some(1);
        self.served[level as usize] += 1;
        let last_walk = &mut self.last_walk[(page / WALKED_PAGES) as usize];
        let walks = std::mem::replace(last_walk, self.dispatch) != self.dispatch;
        let wakes_bank = level == Level::Memory && !in_l3 && self.wakes_bank(index);
        Load {
            level,
            index,
            line,
            tlb_miss,
            walks,
            wakes_bank,
            in_gl1,
            in_l3,
            slow_miss: route.operator.slow_miss.into(),
        }
    }

    fn wakes_bank(&mut self, index: u64) -> bool {
        if self.last_miss.is_empty() {
            return false;
        }
        let now = (self.dispatch, self.served.iter().sum());
        let (dispatch, loads) =
            std::mem::replace(&mut self.last_miss[self.planted.bank(index)], now);
        dispatch != now.0 || now.1 - loads > IDLE_LOADS
    }

    /// What this dispatch's loads have taken on average, by the plain figures.
    pub fn mean_cycles(&self) -> f64 {
        let (latency, [l1, l2, memory]) =
            (&self.planted.latency, self.served.map(|loads| loads as f64));
        (l1 * latency.l1 + l2 * latency.l2 + memory * latency.memory) / (l1 + l2 + memory).max(1.0)
    }

    /// Brings a line that is not the buffer's into any set of L2.
    pub fn intrude(&mut self) {
        let index = self.random.random_range(0..self.last_use.len() as u64);
        self.l2.access(index, FOREIGN_LINES + u64::from(self.random.next_u32()));
    }

    pub fn physical(&self, offset: u64) -> u64 {
        self.frames[(offset / PAGE) as usize] * PAGE + offset % PAGE
    }

    pub fn drift(&self) -> [f64; 2] {
        self.planted.drift.factors(self.dispatch)
    }

    /// Which of the caches in front of L2 has the line.
    fn hits_near(&mut self, address: u64) -> Option<usize> {
        self.l1_is_used = true;
        let line = div_rem(address, self.planted.target.l1.1).0;
        self.near.iter_mut().position(|cache| cache.access(line, line))
    }

    fn hits_l3(&mut self, line: u64) -> bool {
        // Hashed, so that lines of one L2 set do not share a set here too.
        let hash = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.l3.as_mut().is_some_and(|l3| l3.access((hash * l3.sets()) >> 32, line))
    }

    fn hits_l2(&mut self, index: u64, line: u64, address: u64, operator: Operator) -> bool {
        let last_use = std::mem::replace(&mut self.last_use[index as usize], self.dispatch);
        if self.planted.emptied_between_dispatches {
            if last_use != self.dispatch {
                self.l2.empty(index);
            }
        } else if last_use == 0 {
            let ways = u64::from(self.planted.geometry.ways);
            for foreign in 0..ways {
                self.l2.access(index, FOREIGN_LINES + foreign);
            }
            for _ in 0..ways {
                self.l2
                    .access(index, FOREIGN_LINES + self.random.random_range(0..=ways + ways / 2));
            }
        }
        let is_far = operator.far != operator.near && self.traits(line).1;
        let (has_tag, slot) =
            self.l2.treat(index, line, if is_far { operator.far } else { operator.near });
        let Planted { geometry, fetch, .. } = self.planted;
        let Some(parts) = slot.and_then(|slot| self.fetched.get_mut(slot)) else {
            return has_tag;
        };
        let (held, part) = (
            if has_tag { *parts } else { 0 },
            1 << ((address & (geometry.line - 1)) >> fetch.ilog2()),
        );
        *parts = held | part;
        held & part != 0
    }

    /// What a line adds to every hit and miss, and whether it is far.
    fn traits(&self, line: u64) -> (f64, bool) {
        let mut traits = Pcg64Mcg::seed_from_u64(line ^ self.planted.seed.rotate_left(40));
        (self.planted.latency.line_spread * traits.random_range(-1.0..=1.0), traits.random())
    }

    pub fn cycles(&mut self, load: &Load) -> f64 {
        let (latency, (spread, is_far)) = (&self.planted.latency, self.traits(load.line));
        let [hit_factor, miss_factor] = self.drift();
        let detour = self.units.detour(&self.planted, self.planted.bank(load.index));
        let mut hit = latency.l2 * hit_factor + spread + detour;
        if self.planted.other_job {
            hit += QUEUEING_CYCLES * self.random.sample::<f64, _>(Exp1);
        }
        let base = match load.level {
            Level::L1 if load.in_gl1 => latency.gl1,
            Level::L1 => latency.l1,
            Level::L2 => hit,
            Level::Memory => {
                let behind = if load.in_l3 { latency.l3 } else { latency.memory };
                let far = if is_far { latency.far_miss } else { 0.0 };
                let cold = if load.wakes_bank { latency.cold_miss } else { 0.0 };
                hit + ((behind - latency.l2 + far) * miss_factor + cold) * self.speed
                    + load.slow_miss
            }
        };
        let jitter = latency.jitter * self.random.sample::<f64, _>(StandardNormal);
        let spike = if self.random.random_bool(latency.spike_rate) { SPIKE_CYCLES } else { 0.0 };
        let tlb_miss = if load.tlb_miss { latency.tlb_miss } else { 0.0 };
        let walk = if load.walks { latency.page_walk } else { 0.0 };
        (base + jitter + spike + tlb_miss + walk).max(1.0).round()
    }
}

fn empty_near(planted: &Planted) -> Vec<Lru> {
    let sizes = [planted.l1_size].into_iter().chain(planted.gl1_size);
    let sets = sizes.map(|size| size / planted.target.l1.1 / u64::from(L1_WAYS));
    sets.map(|sets| Lru::new(sets, L1_WAYS)).collect()
}

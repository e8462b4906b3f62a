//! The path of one simulated load: TLB, L1, L2, L3, memory.

use rand::{Rng, RngCore, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64Mcg;

use super::l1::Near;
use super::l2::{L2, Request};
use super::lru::Lru;
use super::operators::Operator;
use super::planted::Planted;
use super::units::Units;
use crate::cache::{Cache, PAGE, Policy};
use crate::limits;
use crate::pattern::Kind;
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

/// Which caches an access may use, and what it does there.
#[derive(Clone, Copy)]
pub struct Route {
    pub l1: bool,
    pub l2: bool,
    pub kind: Kind,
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
    /// Whether it went to its line's home in another group, and whether that had the line.
    at_home: Option<bool>,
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
    near: Vec<Near>,
    l1_is_used: bool,
    /// One for each group, and which of them is that of the running compute unit.
    l2s: Vec<L2>,
    group: usize,
    l3: Option<Lru>,
    dispatch: u32,
}

impl Hierarchy {
    pub fn new(planted: Planted, seed: u64) -> Self {
        let mut random = Pcg64Mcg::new(u128::from(planted.seed) << 64 | u128::from(seed) << 1);
        let geometry = planted.geometry;
        let l2s = (0..planted.groups.count).map(|_| L2::new(&planted, random.next_u64())).collect();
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
            near: empty_near(&planted, 0),
            l1_is_used: false,
            l2s,
            group: 0,
            l3: planted
                .l3_size
                .map(|size| Lru::new((size / geometry.line).div_ceil(L3_WAYS.into()), L3_WAYS)),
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

    /// A dispatch starts with an empty L1, as on the hardware.
    pub fn start_dispatch(&mut self, speed: f64) {
        (self.dispatch, self.speed, self.served) = (self.dispatch + 1, speed, [0; 3]);
        self.l2s.iter_mut().for_each(L2::start_dispatch);
        self.move_to(None);
    }

    /// Goes on at the compute unit that is `wanted`, or else at the pinned one.
    pub fn move_to(&mut self, wanted: Option<u32>) {
        self.units.land(&self.planted, wanted);
        self.group = self.planted.groups.of_unit(self.units.current);
        self.invalidate_l1();
    }

    /// What this dispatch has written to memory.
    pub fn writes(&self) -> u64 {
        self.l2s.iter().map(|l2| l2.writes).sum()
    }

    pub fn invalidate_l1(&mut self) {
        if std::mem::take(&mut self.l1_is_used) {
            self.near = empty_near(&self.planted, self.dispatch.into());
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
        let (in_l2, at_home) = match near.is_none() && route.l2 {
            true => self.hits_l2(index, offset, route),
            false => (false, None),
        };
        let level = match (near, in_l2) {
            (Some(_), _) => Level::L1,
            (None, true) => Level::L2,
            (None, false) => Level::Memory,
        };
        let leaves_l2 = level == Level::Memory && at_home != Some(true);
        let in_l3 = leaves_l2 && route.l2 && !route.operator.skips_l3 && self.hits_l3(line);
        let in_gl1 = near == Some(1);
        self.served[level as usize] += 1;
        let last_walk = &mut self.last_walk[(page / WALKED_PAGES) as usize];
        let walks = std::mem::replace(last_walk, self.dispatch) != self.dispatch;
        let wakes_bank = leaves_l2 && !in_l3 && self.wakes_bank(index);
        Load {
            level,
            index,
            line,
            tlb_miss,
            walks,
            wakes_bank,
            in_gl1,
            in_l3,
            at_home,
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
        self.l2s[self.group].intrude(&mut self.random);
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
        self.near
            .iter_mut()
            .zip(&self.planted.near)
            .position(|(cache, plan)| cache.access(plan, address))
    }

    fn hits_l3(&mut self, line: u64) -> bool {
        // Hashed, so that lines of one L2 set do not share a set here too.
        let hash = line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.l3.as_mut().is_some_and(|l3| l3.access((hash * l3.sets()) >> 32, line))
    }

    /// Whether the group's own L2 served it; and if it went on to its line's home, whether that did.
    fn hits_l2(&mut self, set: u64, offset: u64, route: Route) -> (bool, Option<bool>) {
        let address = self.physical(offset);
        let (Route { kind, operator: Operator { near, far, .. }, .. }, own) = (route, self.group);
        let home = self.planted.home(offset, address);
        let is_far = match home {
            Some(home) => home != own,
            None => far != near && self.traits(address >> self.planted.geometry.line.ilog2()).1,
        };
        let home = home.filter(|_| is_far);
        let mut hits = |group: usize, treatment, is_at_home| {
            let request = Request { set, address, kind, treatment, is_at_home };
            self.l2s[group].access(request, &self.planted, &mut self.random)
        };
        let in_own = hits(own, if is_far { far } else { near }, home.is_none());
        // A copy serves only loads.
        match home.filter(|_| !in_own || kind != Kind::Load) {
            Some(home) => (false, Some(hits(home, near, true))),
            None => (in_own, None),
        }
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
            Level::Memory if load.at_home == Some(true) => hit + latency.home,
            Level::Memory => {
                hit += if load.at_home.is_some() { latency.home } else { 0.0 };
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

fn empty_near(planted: &Planted, seed: u64) -> Vec<Near> {
    planted.near.iter().map(|plan| Near::empty(plan, seed)).collect()
}

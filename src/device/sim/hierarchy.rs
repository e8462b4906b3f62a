//! The path of one simulated load: TLB, L1, L2, L3, memory.

use rand::{Rng, RngCore, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_pcg::Pcg64Mcg;

use super::l1::Near;
use super::l2::{L2, Request};
use super::l3::L3;
use super::operators::Operator;
use super::planted::Planted;
use super::units::Units;
use crate::cache::{Cache, PAGE, Policy};
use crate::limits;
use crate::pattern::Kind;
use crate::record::Level;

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
    slow_miss: u32,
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
    last_miss: Box<[(u32, u64)]>,
    /// The last dispatch that used each stretch of pages.
    last_walk: Box<[u32]>,
    frames: Box<[u64]>,
    tlb: Cache,
    /// That of this dispatch's last load.
    last_page: u64,
    /// L1 and, if there is one, GL1.
    near: Box<[Near]>,
    l1_is_used: bool,
    /// One for each group, and which of them is that of the running compute unit.
    l2s: Box<[L2]>,
    group: usize,
    l3: Option<L3>,
    dispatch: u32,
    /// What this dispatch multiplies a hit by, and what a miss adds to it.
    pub drift: [f64; 2],
    /// A line, and its traits. A survey times each line twice in a row.
    last_traits: (u64, (f64, bool)),
}

impl Hierarchy {
    pub fn new(planted: Planted, seed: u64) -> Self {
        let mut random = Pcg64Mcg::new(u128::from(planted.seed) << 64 | u128::from(seed) << 1);
        let geometry = planted.geometry;
        let l2s = (0..planted.groups.count).map(|_| L2::new(&planted, random.next_u64())).collect();
        Self {
            units: Units::new(&planted, random.clone().next_u64()),
            speed: 1.0,
            served: [0; 3],
            last_miss: match planted.latency.cold_miss > 0.0 {
                true => vec![(0, 0); geometry.banks as usize].into(),
                false => Box::default(),
            },
            last_walk: Box::default(),
            frames: Box::default(),
            tlb: Cache::new(1, planted.tlb_pages, Policy::Lru, 0),
            last_page: u64::MAX,
            near: empty_near(&planted, 0),
            l1_is_used: false,
            l2s,
            group: 0,
            l3: planted.l3_size.map(|size| L3::new(size / geometry.line)),
            dispatch: 0,
            drift: planted.drift.factors(0),
            last_traits: (u64::MAX, (0.0, false)),
            random,
            planted,
        }
    }

    pub fn map_pages(&mut self, bytes: u64) {
        let pages = bytes.div_ceil(PAGE);
        self.last_walk = vec![0; pages.div_ceil(WALKED_PAGES) as usize].into();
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
        (self.drift, self.last_page) = (self.planted.drift.factors(self.dispatch), u64::MAX);
        self.l2s.iter_mut().for_each(|l2| l2.start_dispatch(&self.planted));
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

    /// Loads from `count` offsets in turn. Nothing is worked out that only a time or a counter needs.
    pub fn load_all(&mut self, count: usize, offset: impl Fn(usize) -> u64, route: &Route) {
        let mut nth = 0;
        while nth < count {
            self.serve(offset(nth), route);
            nth += 1;
        }
    }

    pub fn load(&mut self, offset: u64, route: &Route) -> Load {
        self.serve(offset, route)
    }

    #[inline(always)]
    fn serve(&mut self, offset: u64, route: &Route) -> Load {
        let page = offset / PAGE;
        let (tlb_miss, walks) =
            if page == self.last_page { (false, false) } else { self.enter(page) };
        let address = self.physical(offset);
        let mut load = Load {
            level: Level::L1,
            index: self.planted.set(offset, address),
            line: self.planted.geometry.line_of(address),
            tlb_miss,
            walks,
            wakes_bank: false,
            in_gl1: false,
            in_l3: false,
            at_home: None,
            slow_miss: route.operator.slow_miss,
        };
        if route.l1
            && let Some(nth) = self.hits_near(address)
        {
            load.in_gl1 = nth == 1;
        } else if route.l2 && self.hits_l2(&mut load, offset, address, route) {
            load.level = Level::L2;
        } else {
            load.level = Level::Memory;
            if !matches!(load.at_home, Some(true)) {
                load.in_l3 = match &mut self.l3 {
                    Some(l3) => route.l2 && !route.operator.skips_l3 && l3.access(load.line),
                    None => false,
                };
                load.wakes_bank = self.planted.latency.cold_miss > 0.0
                    && !load.in_l3
                    && self.wakes_bank(load.index);
            }
        }
        self.served[load.level as usize] += 1;
        load
    }

    /// Whether the TLB misses on `page`, and whether the page tables are walked for it.
    fn enter(&mut self, page: u64) -> (bool, bool) {
        let last_walk = &mut self.last_walk[(page / WALKED_PAGES) as usize];
        let walks = *last_walk != self.dispatch;
        (*last_walk, self.last_page) = (self.dispatch, page);
        (!self.tlb.access(0, page), walks)
    }

    fn wakes_bank(&mut self, index: u64) -> bool {
        let now = (self.dispatch, self.served[0] + self.served[1] + self.served[2]);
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

    #[inline(always)]
    pub fn physical(&self, offset: u64) -> u64 {
        self.frames[(offset / PAGE) as usize] * PAGE + offset % PAGE
    }

    /// Which of the caches in front of L2 has the line.
    fn hits_near(&mut self, address: u64) -> Option<usize> {
        self.l1_is_used = true;
        self.near
            .iter_mut()
            .zip(&self.planted.near)
            .position(|(cache, plan)| cache.access(plan, address))
    }

    /// Whether the group's own L2 served `load`. If it goes on to its line's home, that is noted in it.
    #[inline(always)]
    fn hits_l2(&mut self, load: &mut Load, offset: u64, address: u64, route: &Route) -> bool {
        let (Operator { near, far, .. }, kind, own) = (route.operator, route.kind, self.group);
        let (far_home, is_far) = match self.planted.home(offset, address) {
            Some(home) if home != own => (Some(home), true),
            Some(_) => (None, false),
            None => (None, far != near && self.traits(load.line).1),
        };
        let (treatment, is_at_home) = (if is_far { far } else { near }, far_home.is_none());
        let request = Request { set: load.index, address, kind, treatment, is_at_home };
        let in_own = self.l2s[own].access(request, &self.planted, &mut self.random);
        // A copy serves only loads.
        match far_home {
            Some(home) if !in_own || !matches!(kind, Kind::Load) => {
                let request = Request { treatment: near, is_at_home: true, ..request };
                load.at_home =
                    Some(self.l2s[home].access(request, &self.planted, &mut self.random));
                false
            }
            _ => in_own,
        }
    }

    /// What a line adds to every hit and miss, and whether it is far.
    fn traits(&mut self, line: u64) -> (f64, bool) {
        if self.last_traits.0 != line {
            let mut traits = Pcg64Mcg::seed_from_u64(line ^ self.planted.seed.rotate_left(40));
            let spread = self.planted.latency.line_spread * traits.random_range(-1.0..=1.0);
            self.last_traits = (line, (spread, traits.random()));
        }
        self.last_traits.1
    }

    pub fn cycles(&mut self, load: &Load) -> f64 {
        let (spread, is_far) = self.traits(load.line);
        let (latency, [hit_factor, miss_factor]) = (&self.planted.latency, self.drift);
        let detour = self.units.detour(&self.planted, load.index);
        let mut hit = latency.l2 * hit_factor + spread + detour;
        if self.planted.other_job {
            hit += QUEUEING_CYCLES * self.random.sample::<f64, _>(Exp1);
        }
        let base = match load.level {
            Level::L1 if load.in_gl1 => latency.gl1,
            Level::L1 => latency.l1,
            Level::L2 => hit,
            Level::Memory if matches!(load.at_home, Some(true)) => hit + latency.home,
            Level::Memory => {
                hit += if load.at_home.is_some() { latency.home } else { 0.0 };
                let behind = if load.in_l3 { latency.l3 } else { latency.memory };
                let far = if is_far { latency.far_miss } else { 0.0 };
                let cold = if load.wakes_bank { latency.cold_miss } else { 0.0 };
                hit + ((behind - latency.l2 + far) * miss_factor + cold) * self.speed
                    + f64::from(load.slow_miss)
            }
        };
        let jitter = latency.jitter * self.random.sample::<f64, _>(StandardNormal);
        let spike = if self.random.random_bool(latency.spike_rate) { SPIKE_CYCLES } else { 0.0 };
        let tlb_miss = if load.tlb_miss { latency.tlb_miss } else { 0.0 };
        let walk = if load.walks { latency.page_walk } else { 0.0 };
        // As `round` would, which is a call into the C library.
        ((base + jitter + spike + tlb_miss + walk).max(1.0) + 0.5) as i64 as f64
    }
}

fn empty_near(planted: &Planted, seed: u64) -> Box<[Near]> {
    planted.near.iter().map(|plan| Near::empty(plan, seed)).collect()
}

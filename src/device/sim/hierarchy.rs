//! The path of simulated loads: TLB, L1, L2, L3, memory.

use rand::RngCore;
use rand_pcg::Pcg64Mcg;

use super::l1::Near;
use super::l2::{L2, Request};
use super::l3::L3;
use super::load::{Load, Route};
use super::operators::Operator;
use super::planted::Planted;
use super::timing::Timing;
use super::units::Units;
use crate::cache::{Cache, PAGE, Policy};
use crate::limits;
use crate::pattern::Kind;
use crate::record::Level;

/// Loads that pass a level together. Short loops, with one thing to do, are what makes a load cheap.
const BATCH: usize = 128;
/// A bank that has had no miss for this many loads, or none in this dispatch, is idle.
const IDLE_LOADS: u64 = 1024;
/// Pages that one walk of the page tables serves: an MI100 shows about 88 walks in 1 GiB.
const WALKED_PAGES: u64 = 8;
/// Scattered pages land anywhere among this many physical frames.
const FRAMES: u64 = 2 * limits::BUFFER / PAGE;

pub struct Hierarchy {
    pub planted: Planted,
    pub random: Pcg64Mcg,
    pub units: Units,
    pub timing: Timing,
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
    /// Room for the loads on their way.
    batch: Box<[Load]>,
}

impl Hierarchy {
    pub fn new(planted: Planted, seed: u64) -> Self {
        let mut random = Pcg64Mcg::new(u128::from(planted.seed) << 64 | u128::from(seed) << 1);
        let geometry = planted.geometry;
        let l2s = (0..planted.groups.count).map(|_| L2::new(&planted, random.next_u64())).collect();
        Self {
            units: Units::new(&planted, random.clone().next_u64()),
            timing: Timing::new(&planted),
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
            batch: [Load::NEW; BATCH].into(),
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
        (self.dispatch, self.served, self.last_page) = (self.dispatch + 1, [0; 3], u64::MAX);
        self.timing.start_dispatch(&self.planted, self.dispatch, speed);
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

    /// Accesses `count` offsets in turn. Adds each bank's hits and misses to `traffic`, unless that is empty.
    pub fn load(
        &mut self,
        count: usize,
        offset: impl Fn(usize) -> u64,
        route: &Route,
        traffic: &mut [[u64; 2]],
    ) {
        let mut done = 0;
        while done < count {
            let more = if count - done < BATCH { count - done } else { BATCH };
            self.translate(more, |nth| offset(done + nth));
            self.serve(more, route, traffic);
            done += more;
        }
    }

    /// The same, and adds the time of each to `times`.
    pub fn time(
        &mut self,
        count: usize,
        offset: impl Fn(usize) -> u64,
        route: &Route,
        traffic: &mut [[u64; 2]],
        times: &mut Vec<f64>,
    ) {
        // Filling a set and timing a load both draw random numbers, in the order of the loads.
        let is_filled = match self.planted.groups.is_mirrored() {
            true => self.l2s.iter().all(|l2| l2.unfilled == 0),
            false => self.l2s[self.group].unfilled == 0,
        };
        let most = if is_filled { BATCH } else { 1 };
        let mut done = 0;
        while done < count {
            let more = if count - done < most { count - done } else { most };
            self.load(more, |nth| offset(done + nth), route, traffic);
            self.time_batch(more, route, times);
            done += more;
        }
    }

    fn time_batch(&mut self, count: usize, route: &Route, times: &mut Vec<f64>) {
        let Self { timing, planted, units, random, batch, .. } = self;
        times.extend(
            batch[..count].iter().map(|load| timing.cycles(load, route, planted, units, random)),
        );
    }

    /// Starts a batch of `count` loads, and takes them through the TLB.
    #[inline(always)]
    fn translate(&mut self, count: usize, offset: impl Fn(usize) -> u64) {
        let mut nth = 0;
        while nth < count {
            let offset = offset(nth);
            self.batch[nth] = Load { offset, address: self.physical(offset), ..Load::NEW };
            if offset / PAGE != self.last_page {
                (self.batch[nth].tlb_miss, self.batch[nth].walks) = self.enter(offset / PAGE);
            }
            nth += 1;
        }
    }

    /// Whether the TLB misses on `page`, and whether the page tables are walked for it.
    fn enter(&mut self, page: u64) -> (bool, bool) {
        let last_walk = &mut self.last_walk[(page / WALKED_PAGES) as usize];
        let walks = *last_walk != self.dispatch;
        (*last_walk, self.last_page) = (self.dispatch, page);
        (!self.tlb.access(0, page), walks)
    }

    /// Takes the batch through the caches, a level at a time. No level depends on the state of a later one.
    fn serve(&mut self, count: usize, route: &Route, traffic: &mut [[u64; 2]]) {
        let Self { planted, batch, .. } = self;
        let loads = &mut batch[..count];
        planted.place(loads);
        let mut in_l1 = 0;
        if route.l1 {
            self.l1_is_used = true;
            for (nth, cache) in self.near.iter_mut().enumerate() {
                in_l1 += cache.serve(&planted.near[nth], loads, nth == 1);
            }
        }
        let in_l2 = if route.l2 { self.serve_in_l2(count, route) } else { 0 };
        if self.l3.is_some() || self.planted.latency.cold_miss > 0.0 {
            self.serve_behind_l2(count, route);
        }
        let [l1, l2, memory] = self.served;
        self.served = [l1 + in_l1, l2 + in_l2, memory + count as u64 - in_l1 - in_l2];
        if !traffic.is_empty() {
            for load in self.batch[..count].iter().filter(|load| load.level != Level::L1) {
                let bank = &mut traffic[self.planted.bank(u64::from(load.set))];
                bank[usize::from(load.is_pending())] += 1;
            }
        }
    }

    /// Returns how many the group's own L2 served.
    fn serve_in_l2(&mut self, count: usize, route: &Route) -> u64 {
        let Self { planted, l2s, batch, .. } = self;
        let (loads, own, is_mirrored) =
            (&mut batch[..count], self.group, planted.groups.is_mirrored());
        let is_ready = |group: usize| {
            l2s[group].is_ready_for(loads)
                || group != own && loads.iter().all(|load| load.home as usize != group)
        };
        let mut groups = if is_mirrored { 0..l2s.len() } else { own..own + 1 };
        if !(route.is_plain() && groups.all(is_ready)) {
            return (0..count).map(|nth| u64::from(self.access_l2(nth, route))).sum();
        }
        let mut served = 0;
        l2s[own].load_all(loads, planted, Load::is_pending, |load, hits| {
            load.level = if hits { Level::L2 } else { Level::Memory };
            served += hits as u64;
        });
        for home in (0..l2s.len()).filter(|&home| is_mirrored && home != own) {
            let is_asked = |load: &Load| load.is_pending() && load.home as usize == home;
            l2s[home].load_all(loads, planted, is_asked, |load, hits| load.at_home = Some(hits));
        }
        served
    }

    /// Takes the batch's `nth` access of any kind through L2 on its own. Says whether its group's L2 served it.
    fn access_l2(&mut self, nth: usize, route: &Route) -> bool {
        let Self { planted, random, timing, l2s, batch, .. } = self;
        let (Operator { near, far, .. }, kind, own) = (route.operator, route.kind, self.group);
        let load = &mut batch[nth];
        if !load.is_pending() {
            return false;
        }
        let (set, address, home) = (load.set as u64, load.address, load.home as usize);
        let is_at_home = !planted.groups.is_mirrored() || home == own;
        let is_far = match planted.groups.is_mirrored() {
            true => !is_at_home,
            false => far != near && timing.traits(planted, planted.geometry.line_of(address)).1,
        };
        let treatment = if is_far { far } else { near };
        let request = Request { set, address, kind, treatment, is_at_home };
        let in_own = l2s[own].access(request, planted, random);
        // A copy serves only loads.
        if !is_at_home && (!in_own || kind != Kind::Load) {
            let request = Request { treatment: near, is_at_home: true, ..request };
            load.at_home = Some(l2s[home].access(request, planted, random));
        } else if in_own {
            load.level = Level::L2;
        }
        !load.is_pending()
    }

    fn serve_behind_l2(&mut self, count: usize, route: &Route) {
        let mut now = self.served[0] + self.served[1] + self.served[2];
        for load in &mut self.batch[..count] {
            now += 1;
            if !load.is_pending() || matches!(load.at_home, Some(true)) {
                continue;
            }
            if let Some(l3) = self.l3.as_mut().filter(|_| route.l2 && !route.operator.skips_l3) {
                load.in_l3 = l3.access(self.planted.geometry.line_of(load.address));
            }
            if !load.in_l3 && self.planted.latency.cold_miss > 0.0 {
                let last_miss = &mut self.last_miss[self.planted.bank(u64::from(load.set))];
                load.wakes_bank = last_miss.0 != self.dispatch || now - last_miss.1 > IDLE_LOADS;
                *last_miss = (self.dispatch, now);
            }
        }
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
}

fn empty_near(planted: &Planted, seed: u64) -> Box<[Near]> {
    planted.near.iter().map(|plan| Near::empty(plan, seed)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The rest of a tiny L2's table, and further tables.
    const CARDS: [&str; 6] = [
        "ways = 4",
        "ways = 32",
        "ways = 4\npolicy = 'brrip'\nemptied_between_dispatches = true",
        "ways = 4\nfetch = 32\nsector = 32\ngroups = 3\nmirrored = true\nhome_interleave = 128",
        "ways = 4\n[l3]\nsize = 8192\n[tlb]\npages = 1\n[latency]\ncold_miss = 300\ntlb_miss = 50",
        "ways = 4\n[l1]\nsize = 1024\nways = 2\nmost_lines = 9\n[gl1]\nsize = 2048\nways = 4",
    ];

    /// Two of the same card, and the route of a plain load.
    fn twins(card: &str, uses_l1: bool) -> ([Hierarchy; 2], Route) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("card.toml");
        let text = format!("target = 'gfx908'\n[l2]\nsize = 4096\nbanks = 2\n{card}");
        std::fs::write(&path, text).unwrap();
        let open = |()| {
            let mut card = Hierarchy::new(Planted::named(path.to_str().unwrap()).unwrap(), 1);
            card.map_pages(2 * PAGE);
            card
        };
        let route = Route { l1: uses_l1, l2: true, kind: Kind::Load, operator: <_>::default() };
        ([(); 2].map(open), route)
    }

    fn dispatches() -> impl Strategy<Value = Vec<Vec<u64>>> {
        let offset = (0..2u64, 0..128u64).prop_map(|(page, granule)| page * PAGE + 32 * granule);
        prop::collection::vec(prop::collection::vec(offset, 1..3 * BATCH), 4)
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(48))]

        #[test]
        fn batches_take_the_times_of_single_loads(card in 0..CARDS.len(), uses_l1: bool, dispatches in dispatches()) {
            let (mut twins, route) = twins(CARDS[card], uses_l1);
            for offsets in dispatches {
                let outcomes = twins.iter_mut().zip([1, offsets.len()]).map(|(card, at_once)| {
                    let (mut traffic, mut times) = ([[0; 2]; 2], Vec::new());
                    card.start_dispatch(1.0);
                    for some in offsets.chunks(at_once) {
                        card.time(some.len(), |nth| some[nth], &route, &mut traffic, &mut times);
                    }
                    (traffic, times, card.served)
                });
                let outcomes = Vec::from_iter(outcomes);
                prop_assert_eq!(&outcomes[0], &outcomes[1]);
            }
        }

        #[test]
        fn plain_loads_fare_in_l2_as_any_access_would(card in 0..CARDS.len(), dispatches in dispatches()) {
            let ([mut plain, mut general], route) = twins(CARDS[card], false);
            for offsets in dispatches {
                for card in [&mut plain, &mut general] {
                    card.start_dispatch(1.0);
                    card.load(offsets.len() % 4, |nth| offsets[nth], &Route { kind: Kind::Store, ..route }, &mut []);
                }
                for some in offsets.chunks(4) {
                    for card in [&mut plain, &mut general] {
                        card.translate(some.len(), |nth| some[nth]);
                        card.planted.place(&mut card.batch);
                    }
                    let served = (0..some.len()).filter(|&nth| general.access_l2(nth, &route)).count();
                    prop_assert_eq!(plain.serve_in_l2(some.len(), &route), served as u64);
                    prop_assert_eq!(&plain.batch, &general.batch);
                }
                prop_assert_eq!(plain.writes(), general.writes());
            }
        }
    }
}

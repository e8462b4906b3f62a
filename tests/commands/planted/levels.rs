//! Planting a random hierarchy, and grading what `levels` makes of it.

use std::borrow::Borrow;
use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::Value;

use super::draw::{CARDS, pick};
use super::{Grade, NAMEABLE, PAGE, Planted};

#[derive(Debug)]
pub struct Hierarchy {
    l2: Planted,
    /// Nearest first.
    levels: Vec<Level>,
    tlb_reach: u64,
    tlb_cost: u32,
    /// What half of the lines pay more for a miss in L2.
    far_miss: u32,
    /// Then no latency is the true one.
    drifts: bool,
    max: u64,
}

#[derive(Debug)]
struct Level {
    name: &'static str,
    size: Option<u64>,
    latency: f64,
    /// Every set overflows at nearly the same working set, and then misses on all.
    is_sharp: bool,
}

impl Borrow<Planted> for Hierarchy {
    fn borrow(&self) -> &Planted {
        &self.l2
    }
}

impl Hierarchy {
    /// The class that must be found in full. L2 has from 256 KiB to `largest` bytes.
    pub fn usual(seed: u64, largest: u64) -> Self {
        let policies = [&NAMEABLE[..], &["random"]].concat();
        Self::draw(seed, policies[seed as usize % policies.len()], largest, false)
    }

    /// L2 may keep old lines, among spikes and drift. MRU is left out: its sets use one way, so it is a
    /// smaller cache to any clock.
    pub fn awkward(seed: u64, largest: u64) -> Self {
        let policies = ["lru", "lfu", "lip", "bip", "brrip", "fifo"];
        Self::draw(seed, policies[seed as usize % policies.len()], largest, true)
    }

    fn draw(seed: u64, policy: &'static str, largest: u64, is_awkward: bool) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let mut l2 = Planted::hashed(seed, policy, &(256 << 10..=largest));
        // No L2 has a shorter line than the L1 that it fills.
        while l2.line < 64 {
            l2 = Planted {
                seed,
                ..Planted::hashed(random.random(), policy, &(256 << 10..=largest))
            };
        }
        let cards = Vec::from_iter(CARDS.iter().filter(|card| card.l1_line <= l2.line));
        (l2.card, l2.scatter_pages) = (pick(random, &cards), random.random());
        if random.random() {
            (l2.masks, l2.banks) = (None, pick(random, &[2, 3, 4, 6, 8]));
            l2.sets = l2.sets / l2.banks * l2.banks;
        }
        l2.fetch = (l2.line >> pick(random, &[0, 0, 1])).max(32);
        let (size, row) = (l2.size(), 64 * l2.card.l1_line);
        let l1 = row * random.random_range(1..=(size / 16 / row).clamp(1, 16));
        let gl1 = Some(l1 * pick(random, &[3, 4, 8])).filter(|&gl1| 3 * gl1 <= size);
        let gl1 = gl1.filter(|_| random.random_bool(0.35));
        let l3 = random.random_bool(0.5).then(|| size * random.random_range(3..=8));
        let (tlb_pages, tlb_cost) =
            (pick(random, &[1, 2, 3, 4, 8, 16, 32, 48]), pick(random, &[0, 60, 200, 400, 1500]));
        let far_miss = pick(random, &[0, 0, 60, 120]);
        l2.troubles = vec![
            format!("tlb.pages = {tlb_pages}\nlatency.tlb_miss = {tlb_cost}"),
            format!("latency.far_miss = {far_miss}"),
            format!(
                "latency.spike_rate = {:?}",
                pick(random, &[0.0, 0.001, if is_awkward { 0.02 } else { 0.005 }])
            ),
            format!("latency.line_spread = {}", random.random_range(0..=30)),
        ];

        let drifts = is_awkward && random.random_bool(0.3);
        l2.troubles.extend(drifts.then(|| {
            let (after, over) = (random.random_range(30..250), pick(random, &[0, 50, 2000]));
            let (hit, miss) = (pick(random, &[0.8, 1.0, 1.3]), pick(random, &[0.5, 1.0, 2.0]));
            format!("drift = {{ after = {after}, over = {over}, hit = {hit:?}, miss = {miss:?} }}")
        }));

        let is_even = policy == "lru" && l2.masks.is_none() && !l2.scatter_pages;
        let all = [
            ("l1", if gl1.is_some() { "l0" } else { "l1" }, Some(l1), 35..=130, true),
            ("gl1", "l1", gl1, 50..=90, true),
            ("l2", "l2", Some(size), 90..=200, is_even),
            ("l3", "l3", l3, 200..=350, false),
            ("memory", "memory", None, 250..=500, false),
        ];
        let (mut levels, mut cycles) = (Vec::new(), 0);
        for (key, name, size, step, is_sharp) in all {
            if size.is_none() && key != "memory" {
                continue;
            }
            cycles += random.random_range(step);
            l2.troubles.push(format!("latency.{key} = {cycles}"));
            l2.troubles
                .extend(size.filter(|_| key != "l2").map(|size| format!("{key}.size = {size}")));
            let far = if ["l3", "memory"].contains(&key) { far_miss / 2 } else { 0 };
            levels.push(Level { name, size, latency: f64::from(cycles + far), is_sharp });
        }
        let max = (pick(random, &[4, 6, 12]) * l3.unwrap_or(size)).max(4 * l2.reported_size);
        Self { l2, levels, tlb_reach: tlb_pages * PAGE, tlb_cost, far_miss, drifts, max }
    }

    pub fn levels(&self, folder: &Path) -> Grade {
        let reply = self.l2.run(folder, &["levels", "--max", &self.max.to_string()]);
        let (found, mut grade) = (reply["levels"].as_array().unwrap(), Grade::default());
        for found in found {
            match self.levels.iter().find(|level| found["name"] == level.name) {
                Some(level) => self.grade_level(level, found, &mut grade),
                None => grade.wrong.push(format!("invented {found}")),
            }
        }
        if found.len() < self.levels.len() {
            grade.open.push(format!("{} {}", reply["finding"], reply["warnings"]));
        }
        let tlb = &reply["tlb"];
        let claim = format!("TLB of {} B at {} cycles: {tlb}", self.tlb_reach, self.tlb_cost);
        if tlb["status"] != "measured" {
            grade.open.extend((self.tlb_cost > 0 && self.tlb_reach < self.max).then_some(claim));
        } else if self.tlb_cost == 0 || tlb["value"] != self.tlb_reach {
            grade.wrong.push(claim);
        }
        grade
    }

    fn grade_level(&self, level: &Level, found: &Value, grade: &mut Grade) {
        let claim = format!("{level:?}: {found}, --max {}", self.max);
        let (low, high) = (found["size"]["low"].as_u64(), found["size"]["high"].as_u64());
        let holds = low.is_some() == level.size.is_some()
            && low <= level.size
            && (high.is_none() || high >= level.size);
        // The least that a TLB costs here is more than this.
        let slack = (0.03 * level.latency).max(8.0) + 0.05 * f64::from(self.far_miss);
        if !holds
            || !self.drifts && (found["latency"].as_f64().unwrap() - level.latency).abs() > slack
        {
            grade.wrong.push(claim);
        } else if let Some(low) = low
            && high.is_none_or(|high| level.is_sharp && 2 * high > 3 * low)
        {
            grade.open.push(claim);
        }
    }
}

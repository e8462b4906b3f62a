//! Drawing a card's levels.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use rand::distr::weighted::WeightedIndex;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::draw::{CARDS, amd_troubles, pick, some_of, xor_masks};
use super::{AWKWARD, NAMEABLE, ON_HIT, ON_MISS, PAGE, Planted};

/// `levels` looks for the TLB's step up to so many times its `--max`.
const TLB_FACTOR: u64 = 256;

#[derive(Debug)]
pub struct Hierarchy {
    pub(super) l2: Planted,
    /// Those that the variant's loads stay in, nearest first.
    pub(super) levels: Vec<Level>,
    pub(super) variant: &'static str,
    pub(super) max: u64,
}

#[derive(Clone, Debug)]
pub struct Level {
    pub name: &'static str,
    pub size: Option<u64>,
    /// Before any drift or slow miss, and from a compute unit that is as far from L2 as the usual one.
    pub latency: f64,
    /// Every set overflows at nearly the same working set, and then misses on all.
    pub is_sharp: bool,
}

impl Hierarchy {
    /// The class that must be found in full. L2 has from 256 KiB to `largest` bytes.
    pub fn usual(seed: u64, largest: u64) -> Self {
        let policies = [&NAMEABLE[..], &["random"]].concat();
        Self::draw(seed, policies[seed as usize % policies.len()], largest, false)
    }

    /// Anything that a device file can say of latencies and sizes. Two in three have an awkward policy.
    pub fn awkward(seed: u64, largest: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(seed.rotate_left(32));
        let policy = match pick(random, if seed.is_multiple_of(3) { &NAMEABLE } else { &AWKWARD }) {
            "lip" if random.random() => "lip-classroom",
            "second-chance" if random.random() => "second-chance-classroom",
            policy => policy,
        };
        Self::draw(seed, policy, largest, true)
    }

    fn draw(seed: u64, policy: &'static str, largest: u64, is_awkward: bool) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let sizes = 256 << 10..=largest;
        let mut l2 = Planted::hashed(seed, policy, &sizes);
        // No real L2 has a shorter line than the L1 that it fills.
        while l2.line < 64 && !is_awkward {
            l2 = Planted { seed, ..Planted::hashed(random.random(), policy, &sizes) };
        }
        let cards =
            Vec::from_iter(CARDS.iter().filter(|card| is_awkward || card.l1_line <= l2.line));
        (l2.card, l2.scatter_pages) = (pick(random, &cards), random.random());
        if random.random() {
            (l2.masks, l2.banks) = (None, pick(random, &[2, 3, 4, 6, 8]));
            l2.sets = l2.sets / l2.banks * l2.banks;
        }
        if is_awkward {
            l2.reshape(random);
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

        let is_even = policy == "lru"
            && (l2.masks.is_none() && l2.table.is_none() && l2.is_random == [false; 2])
            && (!l2.scatter_pages && l2.interleave <= 4096);
        let all: [(_, _, _, RangeInclusive<u32>, _); 5] = [
            ("l1", if gl1.is_some() { "l0" } else { "l1" }, Some(l1), 35..=130, true),
            ("gl1", "l1", gl1, 50..=90, true),
            ("l2", "l2", Some(size), 90..=200, is_even),
            ("l3", "l3", l3, 200..=350, false),
            ("memory", "memory", None, 250..=500, false),
        ];
        // With no L3, memory so near L2 would only fail the controls.
        let near = (is_awkward && random.random_bool(0.3)).then(|| {
            pick(random, &["gl1", "l2", "l3", if l3.is_some() { "memory" } else { "l2" }])
        });
        let (mut levels, mut cycles) = (Vec::new(), 0u32);
        for (key, name, size, step, is_sharp) in all {
            if size.is_none() && key != "memory" {
                continue;
            }
            cycles += match near == Some(key) {
                true => (cycles * random.random_range(1..=20u32)).div_ceil(100),
                false => random.random_range(step),
            };
            l2.troubles.push(format!("latency.{key} = {cycles}"));
            l2.troubles
                .extend(size.filter(|_| key != "l2").map(|size| format!("{key}.size = {size}")));
            let far = if ["l3", "memory"].contains(&key) { far_miss / 2 } else { 0 };
            levels.push(Level { name, size, latency: f64::from(cycles + far), is_sharp });
        }
        let max = (pick(random, &[4, 6, 12]) * l3.unwrap_or(size)).max(4 * l2.reported_size);
        let mut card = Self { l2, levels, variant: "plain", max };
        if is_awkward {
            card.disturb(random);
        }
        if random.random_bool(0.25) {
            card.extend_tlb(random, is_awkward);
        }
        card
    }

    /// Gives it a TLB that reaches beyond 512 MiB, and whose miss may cost as little as an H100's.
    fn extend_tlb(&mut self, random: &mut Pcg64Mcg, is_awkward: bool) {
        // A ring has a line in each page, and shows the TLB only if L2 holds them with ease.
        let most = if is_awkward { 4096 } else { self.l2.size() / self.l2.line / 4 };
        let pages = 256.0 * (most.clamp(256, 4095) as f64 / 256.0).powf(random.random());
        let (pages, cost) = (pages as u64 + 1, pick(random, &[10, 60, 400]));
        self.l2.troubles[0] = format!("tlb.pages = {pages}\nlatency.tlb_miss = {cost}");
        self.max = self.max.max((pages + 1) * PAGE / TLB_FACTOR + (4 << 10));
    }

    /// Adds troubles with the timings, faults, and loads that do something else in the caches.
    fn disturb(&mut self, random: &mut Pcg64Mcg) {
        let (after, over) = (random.random_range(30..250), pick(random, &[0, 50, 2000]));
        let (hit, miss) = (pick(random, &[0.8, 1.0, 1.3]), pick(random, &[0.5, 1.0, 2.0]));
        let troubles = [
            (
                0.3,
                format!(
                    "drift.after = {after}\ndrift.over = {over}\ndrift.hit = {hit:?}\ndrift.miss = {miss:?}"
                ),
            ),
            (0.15, "l2.emptied_between_dispatches = true".to_owned()),
            (0.01, "memory = 'uncached'".to_owned()),
            (0.01, "ignore_cache_bits = true".to_owned()),
        ];
        self.l2.troubles.extend(some_of(troubles, random));
        if random.random_bool(0.3) {
            self.l2.troubles.extend(amd_troubles(random));
        }
        if random.random_bool(0.85) {
            return;
        }
        self.variant = self.l2.card.past_l1[1];
        let key = format!("operators.'{}'", self.variant);
        let (on_miss, on_hit) = (pick(random, &ON_MISS), pick(random, &ON_HIT));
        let (slow_miss, skips_l3) = (pick(random, &[0, 0, 200, 900]), random.random_bool(0.3));
        self.l2.troubles.push(format!(
            "{key}.on_miss = '{on_miss}'\n{key}.on_hit = '{on_hit}'\n{key}.slow_miss = {slow_miss}\n{key}.skips_l3 = {skips_l3}"
        ));
        self.levels.retain(|level| match level.name {
            "l2" => on_miss != "no-allocate",
            "l3" => !skips_l3,
            name => name == "memory",
        });
    }

    /// The number that its device file gives a dotted `key`.
    pub(super) fn figure(&self, key: &str) -> Option<f64> {
        let mut lines = self.l2.troubles.iter().flat_map(|lines| lines.lines());
        lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(" = ")?.parse().ok())
    }

    /// The cycles that `units` are further from L2's banks than the usual one, on average, by the simulator's hash.
    pub(super) fn detour(&self, units: RangeInclusive<u64>) -> f64 {
        let part = |key, unit: u64, bank: u64| {
            let random =
                &mut Pcg64Mcg::seed_from_u64(self.l2.seed.rotate_left(48) ^ unit << 32 ^ bank);
            self.figure(key).unwrap_or(0.0) * (PI * random.random::<f64>()).cos()
        };
        let ways = units.flat_map(|unit| (1..=self.l2.banks).map(move |bank| (unit, bank)));
        let detours = Vec::from_iter(ways.map(|(unit, bank)| {
            part("latency.unit_offset", unit, 0) + part("latency.unit_spread", unit, bank)
        }));
        detours.iter().sum::<f64>() / detours.len() as f64
    }
}

impl Planted {
    /// Gives it odd lines, ways, banks or an odd index, at about the same size.
    fn reshape(&mut self, random: &mut Pcg64Mcg) {
        let size = self.size();
        if random.random_bool(0.06) {
            self.line = 512 << random.random_range(0..4);
        }
        if random.random_bool(0.06) {
            self.ways =
                pick(random, if self.policy == "tree-plru" { &[2] } else { &[1, 2, 3, 48] });
        }
        let sets = (size / self.line / self.ways).max(8);
        self.interleave = self.line.max(256);
        if self.masks.is_some() {
            self.sets = 1 << sets.ilog2();
            self.masks = Some(xor_masks(random, sets.ilog2(), self.line));
            return;
        }
        self.banks = pick(random, &[1, 2, 3, 4, 6, 8, 32]).min(sets);
        self.sets = sets / self.banks * self.banks;
        self.interleave =
            self.line.max(pick(random, &[256, 256, 4096, 64 << 10, 512 << 10, 4 << 20]));
        // Random banks in larger blocks might not all be in the buffer.
        self.is_random =
            [true, self.interleave <= 64 << 10].map(|may_be| may_be && random.random_bool(0.25));
        if self.is_random == [false; 2] && random.random_bool(0.1) {
            // Some sets get three times as many lines as others.
            let shares =
                WeightedIndex::new((0..self.sets).map(|_| random.random_range(1..=3))).unwrap();
            let lines = (8 * size).next_multiple_of(PAGE) / self.line;
            // A device file's map must have every set.
            let drawn = (self.sets..lines).map(|_| random.sample(&shares) as u64);
            self.table = Some((0..self.sets).chain(drawn).collect());
        }
    }
}

//! Drawing caches.

use std::ops::RangeInclusive;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{AWKWARD, Card, NAMEABLE, ON_HIT, ON_MISS, Planted, rank};

const ADDRESS_BITS: u32 = 36;
const LARGEST: u64 = 16 << 20;
const MOST_RANDOM_SETS: u64 = 4096;

const MI100: Card = Card { name: "gfx908", l1_sets: 4, l1_line: 64, past_l1: &["glc", "glc+slc"] };
pub static CARDS: [Card; 6] = [
    MI100,
    Card { name: "gfx906", ..MI100 },
    Card { name: "gfx90a", ..MI100 },
    Card {
        name: "gfx942",
        l1_sets: 4,
        l1_line: 128,
        past_l1: &["sc1", "nt", "sc0+sc1", "sc0+nt", "sc1+nt", "sc0+sc1+nt"],
    },
    Card { name: "gfx1030", l1_sets: 2, l1_line: 128, past_l1: &["glc+dlc", "glc+slc+dlc"] },
    Card { name: "sm_90", l1_sets: 16, l1_line: 128, past_l1: &["cg", "lu", "cv"] },
];

pub fn pick<T: Copy>(random: &mut Pcg64Mcg, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

pub fn xor_masks(random: &mut Pcg64Mcg, index_bits: u32, line: u64) -> Vec<u64> {
    loop {
        let masks: Vec<u64> = (0..index_bits)
            .map(|_| random.random_range(0..1u64 << ADDRESS_BITS) / line * line)
            .collect();
        if rank(masks.iter().copied()) == masks.len() {
            return masks;
        }
    }
}

pub fn misreported(random: &mut Pcg64Mcg, size: u64) -> u64 {
    pick(random, &[size, size, size, size, 2 * size, 4 * size, size / 2, size / 4])
}

pub fn usual_troubles(random: &mut Pcg64Mcg, tlb_costs: &[u32]) -> Vec<String> {
    vec![
        format!("latency.spike_rate = {:?}", pick(random, &[0.0, 0.001, 0.005, 0.02])),
        format!("latency.far_miss = {}", pick(random, &[0, 120, 300])),
        format!("latency.tlb_miss = {}", pick(random, tlb_costs)),
    ]
}

/// What real AMD cards show, from less than they do to far more.
pub fn amd_troubles(random: &mut Pcg64Mcg) -> Vec<String> {
    let troubles = [
        (0.3, format!("compute_units = {}", pick(random, &[1, 2, 7, 60, 304]))),
        (0.4, "ignore_pin = true".to_owned()),
        (0.5, format!("latency.unit_offset = {}", pick(random, &[4, 16, 16, 25, 60]))),
        (0.5, format!("latency.unit_spread = {}", pick(random, &[4, 20, 20, 30, 60]))),
        (0.4, format!("latency.cold_miss = {}", pick(random, &[100, 350, 350, 1200]))),
        (0.3, format!("latency.page_walk = {}", pick(random, &[150, 500, 1500]))),
        (0.4, format!("throughput.launch_us = {}", pick(random, &[0, 20, 100, 1000]))),
        (0.4, format!("throughput.wave_ns = {}", pick(random, &[5, 50, 200, 1000]))),
        (0.4, format!("throughput.launch_jitter = {:?}", pick(random, &[0.01, 0.05, 0.3]))),
        (
            0.3,
            format!(
                "clock = {{ idle = {:?}, falls_after_ms = {:?}, recovers_ms = {}, pause_rate = {:?} }}",
                pick(random, &[0.1, 0.2, 0.5]),
                pick(random, &[0.5, 2.0, 5.0, 15.0]),
                pick(random, &[1, 10, 40]),
                pick(random, &[0.001, 0.005, 0.02])
            ),
        ),
        (
            0.3,
            format!(
                "bursts = {{ rate = {:?}, length = {}, slowdown = {:?} }}",
                pick(random, &[0.002, 0.01, 0.05]),
                pick(random, &[1, 8, 30]),
                pick(random, &[1.2, 2.0, 10.0])
            ),
        ),
        (0.01, "other_job = true".to_owned()),
    ];
    some_of(troubles, random)
}

/// Each line of a device file comes with its chance of being there.
pub fn some_of<const N: usize>(troubles: [(f64, String); N], random: &mut Pcg64Mcg) -> Vec<String> {
    let drawn = troubles.into_iter().filter(|trouble| random.random_bool(trouble.0));
    drawn.map(|trouble| trouble.1).collect()
}

impl Planted {
    /// The class that a probe must recover in full: one of `sizes`, with 4 to 32 ways, lines of 32
    /// to 256 B, and an XOR mapping on scattered pages.
    pub fn hashed(seed: u64, policy: &'static str, sizes: &RangeInclusive<u64>) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let line: u64 = 32 << random.random_range(0..4);
        let ways = match policy {
            "tree-plru" => 4 << random.random_range(0..4),
            _ => pick(random, &[4, 6, 8, 11, 12, 16, 16, 20, 24, 32]),
        };
        let fitting: Vec<u32> =
            (0..20).filter(|bits| sizes.contains(&((line * ways) << bits))).collect();
        let index_bits = pick(random, &fitting);
        Self {
            seed,
            card: &CARDS[0],
            line,
            fetch: line,
            ways,
            sets: 1 << index_bits,
            banks: 4,
            interleave: 256,
            masks: Some(xor_masks(random, index_bits, line)),
            table: None,
            is_random: [false; 2],
            scatter_pages: true,
            policy,
            reported_size: misreported(random, (line * ways) << index_bits),
            jitter: random.random_range(2..=25),
            troubles: usual_troubles(random, &[0, 60, 200]),
        }
    }

    /// Anything that a device file can say, with at most `largest` bytes between the lines of a set.
    pub fn wild(seed: u64, largest: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let is_awkward = random.random_bool(0.25);
        let policy = match pick(random, if is_awkward { &AWKWARD } else { &NAMEABLE }) {
            "lip" if seed.is_multiple_of(2) => "lip-classroom",
            "second-chance" if seed.is_multiple_of(3) => "second-chance-classroom",
            policy => policy,
        };
        let is_rare = |random: &mut Pcg64Mcg| random.random_bool(0.06);
        let line: u64 = 32
            << if is_rare(random) { random.random_range(4..8) } else { random.random_range(0..4) };
        let ways = match policy {
            "tree-plru" => 2 << random.random_range(0..5),
            _ if is_rare(random) => pick(random, &[1, 2, 3, 40, 48]),
            _ => random.random_range(4..=if is_awkward { 16 } else { 24 }),
        };
        // Under the awkward policies a search tries all that it can, which takes long in a large cache.
        let way_sizes = if is_awkward {
            11..=13
        } else if random.random_bool(0.2) {
            17..=22
        } else {
            14..=16
        };
        let about = ((1u64 << random.random_range(way_sizes))
            .min(largest)
            .min(1 << (LARGEST / ways).ilog2())
            / line)
            .max(2);
        let is_hashed = random.random_bool(0.4);
        let (banks, sets) = if is_hashed {
            (pick(random, &[1, 2, 4, 32]).min(about), about)
        } else {
            let banks = pick(random, &[1, 2, 3, 4, 5, 6, 7, 8, 12, 24, 32]);
            let each = (about / banks).max(1);
            let odd = random.random_range(each.div_ceil(2)..=each);
            (banks, banks * pick(random, &[1 << each.ilog2(), 1 << each.ilog2(), odd]))
        };
        let size = line * ways * sets;
        let mut cache = Self {
            seed,
            card: CARDS.choose(random).unwrap(),
            line,
            fetch: (line >> pick(random, &[0, 0, 0, 1, 2])).max(32),
            ways,
            sets,
            banks,
            interleave: pick(
                random,
                &[line, 2 * line, 3 * line, 4 * line, 4096, 64 << 10, 512 << 10, 4 << 20],
            ),
            masks: is_hashed.then(|| xor_masks(random, sets.ilog2(), line)),
            table: None,
            is_random: [false; 2],
            scatter_pages: random.random_bool(0.5),
            policy,
            reported_size: misreported(random, size),
            jitter: if is_rare(random) {
                random.random_range(26..90)
            } else {
                random.random_range(0..=25)
            },
            troubles: usual_troubles(random, &[0, 60, 200, 400, 1500]),
        };
        cache.troubles.extend(cache.rare_troubles(random));
        cache.troubles.extend(amd_troubles(random));
        // No formula counts random sets, and a census of very many takes minutes. Random banks in
        // larger blocks might not all be in the buffer.
        cache.is_random =
            [sets <= MOST_RANDOM_SETS, sets <= MOST_RANDOM_SETS && cache.interleave <= 64 << 10]
                .map(|may_be| random.random_bool(0.25) && may_be && !is_hashed);
        cache
    }

    fn rare_troubles(&self, random: &mut Pcg64Mcg) -> Vec<String> {
        let (l2, other, past_l1) = (self.card.past_l1[0], self.card.past_l1[1], self.card.past_l1);
        let (hit, penalty) = (random.random_range(150..400), random.random_range(150..700));
        let troubles = [
            (
                0.3,
                format!(
                    "latency.l1 = {}\nlatency.l2 = {hit}\nlatency.memory = {}",
                    random.random_range(30..=hit),
                    hit + penalty
                ),
            ),
            (0.2, format!("latency.line_spread = {}", random.random_range(0..80))),
            (0.15, "l2.emptied_between_dispatches = true".to_owned()),
            (0.2, format!("l3.size = {}", self.size() * random.random_range(5..40) / 4)),
            (
                0.25,
                format!(
                    "drift = {{ after = {}, over = {}, hit = {:?}, miss = {:?} }}",
                    pick(random, &[10, 30, 60, 300, 3000]),
                    pick(random, &[0, 0, 50, 2000]),
                    pick(random, &[1.0, 1.0, 0.7, 1.2, 2.0]),
                    pick(random, &[1.0, 0.1, 0.4, 2.4, 5.0])
                ),
            ),
            (
                0.25,
                format!(
                    "operators.'{}'.slow_miss = {}",
                    pick(random, past_l1),
                    pick(random, &[200, 420, 900, 3000])
                ),
            ),
            (0.05, format!("operators.'{l2}'.skips_l2 = true")),
            (0.03, format!("operators.'{other}'.skips_l2 = true")),
            (
                0.25,
                format!(
                    "operators.'{other}'.on_miss = '{}'\noperators.'{other}'.on_hit = '{}'\nl2.protected_ways = {}",
                    pick(random, &ON_MISS),
                    pick(random, &ON_HIT),
                    random.random_range(0..self.ways)
                ),
            ),
            (0.01, "memory = 'uncached'".to_owned()),
            (0.01, "ignore_cache_bits = true".to_owned()),
            (0.1, format!("counters.background = {}", pick(random, &[0, 2000, 1_000_000]))),
            (0.1, "counters.counts_per_miss = 2".to_owned()),
            (0.03, "counters.dead = true".to_owned()),
            (0.03, "counters.flushes = true".to_owned()),
        ];
        some_of(troubles, random)
    }
}

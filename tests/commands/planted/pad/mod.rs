//! Planting a card and a matrix for `pad`.

mod judge;
mod model;

use std::borrow::Borrow;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::draw::{CARDS, amd_troubles, misreported, pick, usual_troubles};
use super::{AWKWARD, NAMEABLE, PAGE, Planted, rank};
use model::Model;

#[derive(Debug)]
pub struct Reading {
    model: Model,
    /// Without one, the rule is asked for.
    pitch: Option<u64>,
    /// Rows and width. Without them `pad` chooses.
    shape: Option<[u64; 2]>,
    element: u64,
    align: u64,
}

impl Borrow<Planted> for Reading {
    fn borrow(&self) -> &Planted {
        &self.model.l2
    }
}

/// As vendors hash: each bit of the textbook's index, with a few higher bits of the page folded in.
pub fn folded_masks(random: &mut Pcg64Mcg, l2: &Planted) -> Vec<u64> {
    let (line, bank) = (l2.line.ilog2(), l2.interleave.ilog2());
    let (banks, top) = (bank..bank + l2.banks.ilog2(), line + l2.sets.ilog2());
    let bits = Vec::from_iter(banks.clone().chain((line..top).filter(|bit| !banks.contains(bit))));
    let density = pick(random, &[0.05, 0.15, 0.5]);
    loop {
        let mut mask = |own: &u32| {
            let higher = (banks.end..PAGE.ilog2()).filter(|_| random.random_bool(density));
            higher.fold(1 << own, |mask, bit| mask | 1 << bit)
        };
        let masks = Vec::from_iter(bits.iter().map(&mut mask));
        if rank(masks.iter().copied()) == masks.len() {
            return masks;
        }
    }
}

impl Reading {
    /// Odd seeds hash their banks.
    pub fn draw(seed: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(!seed);
        let is_hashed = seed % 2 == 1;
        let (line, ways) = (pick(random, &[64, 128]), pick(random, &[8, 16, 16]));
        let banks: u64 =
            pick(random, if is_hashed { &[4, 8, 16, 32] } else { &[1, 4, 8, 12, 16, 24, 32] });
        let sets = banks * ((pick(random, &[512, 1024, 2048]) / banks.next_power_of_two()).max(32));
        let (bank_rate, jitter) =
            (pick(random, &[32.0, 64.0, 128.0]), pick(random, &[0.002, 0.005, 0.01]));
        let memory_rate = bank_rate * banks as f64 * pick(random, &[0.1, 0.25, 0.4, 0.8]);
        let l1_banks = random.random_bool(0.3).then(|| pick(random, &[16, 32]));
        let mut l2 = Planted {
            table: None,
            is_random: [false; 2],
            seed,
            card: &CARDS[0],
            line,
            fetch: line,
            ways,
            sets,
            banks,
            interleave: pick(random, &[128, 256, 256, 512]),
            masks: None,
            // The model cannot know the frames, so they must not matter.
            scatter_pages: banks.is_power_of_two(),
            policy: "lru",
            reported_size: line * ways * sets,
            jitter: 8,
            troubles: vec![format!(
                "throughput.bank = {bank_rate:?}\nthroughput.memory = {memory_rate:?}\nthroughput.jitter = {jitter}"
            )],
        };
        l2.troubles.extend(l1_banks.map(|banks| format!("throughput.l1_banks = {banks}")));
        l2.masks = is_hashed.then(|| folded_masks(random, &l2));
        let round = pick(random, &[1, 1, 1, 3, 5]) << random.random_range(10..=15);
        let pitch = round + pick(random, &[0, 0, 0, 0, 0, 0, 4, 16, 128, 256, 1000]);
        let rows = pick(random, &[512, 1000, 1024, 2048, 3001]);
        let width = pick(random, &[256, 512, 1024, 2048]).min(round);
        let by_lane = random.random_bool(0.3);
        let model = Model {
            l2,
            bank_rate,
            memory_rate,
            channels: 1,
            row_rate: None,
            l1_banks,
            units: 120,
            by_lane,
        };
        Self { model, pitch: Some(pitch), shape: Some([rows, width]), element: 4, align: 16 }
    }

    /// The same, where a pitch may also crowd the channels of memory.
    pub fn with_channels(seed: u64) -> Self {
        let mut reading = Self::draw(seed);
        let channels = pick(&mut Pcg64Mcg::seed_from_u64(seed), &[4, 8, 16, 32]);
        reading.model.channels = channels;
        reading.model.l2.troubles.push(format!("throughput.channels = {channels}"));
        reading
    }

    /// As [`draw`](Self::draw), with any target, number of banks, index, policy and host, and with any of the flags.
    pub fn wide(seed: u64) -> Self {
        let (mut reading, random) = (Self::draw(seed), &mut Pcg64Mcg::seed_from_u64(seed));
        let model = &mut reading.model;
        let l2 = &mut model.l2;
        l2.card = &CARDS[random.random_range(0..CARDS.len())];
        if l2.masks.is_none() {
            let banks = pick(random, &[l2.banks, l2.banks, 2, 3, 5, 7, 11, 40, 47]);
            (l2.sets, l2.banks) = (banks * (1024 / banks.next_power_of_two()).max(32), banks);
            l2.is_random = [0.25, 0.25].map(|chance| random.random_bool(chance));
            l2.scatter_pages = banks.is_power_of_two() && l2.is_random == [false; 2];
        }
        l2.reported_size = misreported(random, l2.size());
        let policy = if random.random_bool(0.1) { &AWKWARD[1..] } else { &NAMEABLE[..] };
        l2.policy = pick(random, policy);
        reading.shape = reading.shape.filter(|_| random.random_bool(0.5));
        reading.pitch = reading.pitch.filter(|_| random.random_bool(0.85));
        // The model takes long over the rows that fill a large card.
        model.units =
            pick(random, if reading.shape.is_some() { &[2, 60, 304] } else { &[1, 2, 7] });
        model.row_rate = random.random_bool(0.15).then(|| pick(random, &[0.25, 2.0, 16.0]));
        let others =
            amd_troubles(random).into_iter().filter(|own| !own.starts_with("compute_units"));
        l2.troubles.extend(others.chain(usual_troubles(random, &[0, 60])));
        l2.troubles.push(format!("compute_units = {}", model.units));
        l2.troubles.extend(model.row_rate.map(|rate| format!("throughput.row = {rate:?}")));
        reading.element = pick(random, &[4, 4, 4, 2, 1]);
        reading.align = pick(random, &[16, 16, 16, 4, 128]);
        reading
    }
}

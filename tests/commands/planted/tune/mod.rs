//! Planting a card and a kernel file for `tune`.

mod judge;
mod kernel;
mod model;

use std::borrow::Borrow;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::draw::{CARDS, amd_troubles, misreported, usual_troubles};
use super::pad::folded_masks;
use super::{NAMEABLE, Planted};
use kernel::{Access, Kernel, one_of};
use model::Model;

#[derive(Debug)]
pub struct Tuning {
    model: Model,
    kernel: Kernel,
    align: Option<i64>,
    /// Whether `l2` is raced beside plain loads.
    races_bits: bool,
}

impl Borrow<Planted> for Tuning {
    fn borrow(&self) -> &Planted {
        &self.model.l2
    }
}

fn card(random: &mut Pcg64Mcg, seed: u64) -> Model {
    let is_hashed = random.random_bool(0.4);
    let (line, ways) = (one_of(random, &[64, 128]), one_of(random, &[8, 16, 16]));
    let banks: u64 = one_of(random, if is_hashed { &[4, 8, 16] } else { &[1, 3, 4, 8, 12, 16] });
    let sets = banks * (one_of(random, &[128, 256]) / banks.next_power_of_two());
    let is_random = [0.2, 0.2].map(|chance| random.random_bool(chance) && !is_hashed);
    let bank_rate = one_of(random, &[4.0, 8.0, 32.0]);
    let memory_rate = bank_rate * banks as f64 * one_of(random, &[0.03, 0.1, 0.25, 0.8]);
    let (l1_rate, units) = (one_of(random, &[16.0, 64.0]), one_of(random, &[1, 2, 3, 4]));
    let l1_banks = random.random_bool(0.3).then(|| one_of(random, &[16, 32]));
    let channels = random.random_bool(0.25).then(|| one_of(random, &[4, 8, 16]));
    let mut l2 = Planted {
        table: None,
        is_random,
        seed,
        card: &CARDS[random.random_range(0..CARDS.len())],
        line,
        fetch: line,
        ways,
        sets,
        banks,
        interleave: one_of(random, &[128, 256, 256, 512]),
        masks: None,
        // The model cannot know the frames, so they must not matter.
        scatter_pages: banks.is_power_of_two() && is_random == [false; 2],
        policy: one_of(random, &NAMEABLE),
        reported_size: misreported(random, line * ways * sets),
        jitter: 8,
        troubles: vec![format!(
            "compute_units = {units}\nlatency.l1 = {}\nlatency.l2 = {}\nlatency.memory = 545\n\
             throughput.bank = {bank_rate:?}\nthroughput.memory = {memory_rate:?}\n\
             throughput.l1 = {l1_rate:?}\nthroughput.jitter = {}",
            model::L1_CYCLES,
            model::L2_CYCLES,
            one_of(random, &[0.002, 0.005, 0.01])
        )],
    };
    l2.masks = is_hashed.then(|| folded_masks(random, &l2));
    l2.troubles.extend(l1_banks.map(|banks| format!("throughput.l1_banks = {banks}")));
    l2.troubles.extend(channels.map(|channels| format!("throughput.channels = {channels}")));
    // A card that ignores the pin mostly fails the controls, and `tune` pins nothing.
    let is_kept =
        |own: &String| !own.starts_with("compute_units") && !own.starts_with("ignore_pin");
    let others = amd_troubles(random).into_iter().filter(is_kept);
    // A race has thousands of dispatches, and the warm-up after each pause takes the simulator long.
    let others = others.map(|own| own.replace("pause_rate = 0.0", "pause_rate = 0.000"));
    l2.troubles.extend(others.chain(usual_troubles(random, &[0, 60])));
    Model { l2, bank_rate, memory_rate, l1_rate, l1_banks, channels: channels.unwrap_or(1), units }
}

/// Some accesses to one array, of a kind that real kernels have.
fn accesses(random: &mut Pcg64Mcg, kernel: &Kernel, array: usize) -> Vec<Access> {
    let operation = one_of(random, &["load", "load", "load", "l2", "store", "store"]);
    let [width, height, _] = kernel.block;
    let (across, down) = (kernel.grid[0] * width, kernel.grid[1] * height);
    let new = |terms: &[_]| Access::new(operation, array, terms);
    let rows = new(&[("x", [1, 0]), ("y", [0, 1]), ("step", [0, down])]);
    let packed = new(&[("x", [1, 0]), ("y", [across, 0]), ("step", [across * down, 0])]);
    let moved = |access: &Access, constant| Access { constant, ..access.clone() };
    match random.random_range(0..8) {
        0 => vec![rows],
        1 => vec![packed],
        2 | 3 => vec![new(&[("x", [0, 1]), ("y", [1, 0]), ("step", [down, 0])])],
        // Tiles of a transpose.
        4 => vec![new(&[
            ("tx", [1, 0]),
            ("by", [width, 0]),
            ("ty", [0, 1]),
            ("bx", [0, height]),
            ("step", [0, across]),
        ])],
        // Each lane walks a row, which all of a block's column share.
        5 => vec![new(&[("x", [0, 1]), ("step", [1, 0])])],
        // A stencil.
        6 => [[0, 0], [1, 0], [0, -1], [0, 1]].map(|constant| moved(&rows, constant)).into(),
        // Streams that start whole rows apart.
        _ => (0..3).map(|nth| moved(&packed, [0, 512 * nth])).collect(),
    }
}

impl Tuning {
    pub fn draw(seed: u64) -> Self {
        let random = &mut Pcg64Mcg::seed_from_u64(seed);
        let model = card(random, seed);
        let block = one_of(random, &[[32, 8, 1], [16, 16, 1], [64, 4, 1], [64, 1, 1], [24, 5, 1]]);
        let (steps, across) = (one_of(random, &[1, 1, 2, 4]), one_of(random, &[128, 192, 256]));
        let grid = [across / block[0], one_of(random, &[64, 96, 128]) / block[1] / steps.min(2), 1];
        let round = one_of(random, &[1, 1, 1, 3]) << random.random_range(9..=12);
        let ld = round + one_of(random, &[0, 0, 0, 0, 0, 1, 4, 32, 250]);
        let mut kernel =
            Kernel { block, grid, steps, ld, arrays: Vec::new(), accesses: Vec::new() };
        let is_varied =
            |own: &Access| own.factors.iter().chain([&own.constant]).any(|own| own[1] != 0);
        let least = random.random_range(1..=3);
        while kernel.accesses.len() < least || !kernel.accesses.iter().any(is_varied) {
            if kernel.arrays.is_empty() || random.random_bool(0.85) {
                kernel.arrays.push(one_of(random, &[1, 2, 4, 4, 4, 4, 8, 16]));
            }
            let more = accesses(random, &kernel, kernel.arrays.len() - 1);
            kernel.accesses.extend(more);
        }
        let align = random.random_bool(0.15).then(|| one_of(random, &[16, 128]));
        Self { model, kernel, align, races_bits: random.random_bool(0.15) }
    }
}

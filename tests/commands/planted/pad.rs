//! Planting a card and a matrix, and grading what `pad` advises. The model here plays every step
//! through an LRU cache, where the simulator works a few steps out by formula.

use std::borrow::Borrow;
use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::draw::{CARDS, pick};
use super::{Grade, PAGE, Planted, rank};

#[derive(Debug)]
pub struct Reading {
    l2: Planted,
    /// Bytes a cycle.
    bank_rate: f64,
    memory_rate: f64,
    /// Words this many apart share a bank of L1.
    l1_banks: Option<u64>,
    pitch: u64,
    rows: u64,
    width: u64,
    by_lane: bool,
}

/// The cycles of one lap, and what they would be if only one thing took time.
#[derive(Clone, Copy, Debug, Default)]
struct Lap {
    cycles: f64,
    banks: f64,
    misses: f64,
    l1: f64,
}

/// Of all of an MI100's compute units.
const L1_RATE: f64 = 64.0 * 120.0;

impl Borrow<Planted> for Reading {
    fn borrow(&self) -> &Planted {
        &self.l2
    }
}

/// As vendors hash: each bit of the textbook's index, with a few higher bits of the page folded in.
fn folded_masks(random: &mut Pcg64Mcg, l2: &Planted) -> Vec<u64> {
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
        Self { l2, bank_rate, memory_rate, l1_banks, pitch, rows, width, by_lane }
    }

    /// The second of two laps, with each row starting at the multiple of `align` at or before its place.
    fn lap(&self, pitch: u64, align: u64) -> Lap {
        let Planted { line, ways, sets, banks, .. } = self.l2;
        let start = |row: u64| row * pitch / align * align;
        // `set_of` makes the first mask the top bit, and the banks must come lowest.
        let masks = self.l2.masks.as_ref().map(|masks| masks.iter().copied().rev().collect());
        let l2 = Planted { masks, ..self.l2.clone() };
        let step = if self.by_lane { line } else { 128 };
        let requests = |column: u64| {
            let of_row = |row: u64| {
                let (from, to) = (start(row) + column, start(row) + self.width.min(column + step));
                // A lane's L1 still has the line that the last step began.
                let first =
                    if self.by_lane && column > 0 { from.div_ceil(line) } else { from / line };
                (first..to.div_ceil(line)).map(|nth| (nth, l2.set_of(nth * line) as usize))
            };
            Vec::from_iter((0..self.rows).flat_map(of_row))
        };
        let steps = Vec::from_iter((0..self.width).step_by(step as usize).map(requests));
        let (mut cache, mut lap) = (vec![Vec::new(); sets as usize], Lap::default());
        for (nth, step) in steps.iter().chain(&steps).enumerate() {
            let (mut queues, mut misses) = (vec![0.0; banks as usize], 0.0);
            for &(wanted, set) in step {
                queues[set % banks as usize] += line as f64 / self.bank_rate;
                match cache[set].iter().position(|&held| held == wanted) {
                    Some(place) => _ = cache[set].remove(place),
                    None => misses += line as f64 / self.memory_rate,
                }
                cache[set].insert(0, wanted);
                cache[set].truncate(ways as usize);
            }
            let busiest = queues.into_iter().fold(0.0, f64::max);
            if nth >= steps.len() {
                lap.cycles += busiest.max(misses);
                (lap.banks, lap.misses) = (lap.banks + busiest, lap.misses + misses);
            }
        }
        if let Some(banks) = self.l1_banks.filter(|_| self.by_lane) {
            let lanes = |bank| (0..32).filter(|&lane| start(lane) / 4 % banks == bank).count();
            let turns = (0..banks).map(lanes).max().unwrap() as f64;
            lap.l1 = turns * (self.rows * self.width) as f64 / L1_RATE;
        }
        Lap { cycles: lap.cycles.max(lap.l1), ..lap }
    }

    pub fn pad(&self, folder: &Path) -> Grade {
        let Self { pitch, rows, width, .. } = *self;
        let access = if self.by_lane { "lane" } else { "tile" };
        let command =
            format!("pad --pitch {pitch} --rows {rows} --width {width} --access {access}");
        let reply = self.l2.run(folder, &Vec::from_iter(command.split(' ')));
        let (advice, mut grade) = (&reply["advice"], Grade::default());
        let Some(pad) = advice["pad"].as_u64() else {
            grade.open.push(format!("{command}: {}", reply["error"]));
            return grade;
        };
        let (given, padded) = (self.lap(pitch, 1), self.lap(pitch + pad, 1));
        // Every pad to 512 B, whether `pad` tries it or not, and some larger ones.
        let pads = (0..=512).step_by(16).chain([1024, 2048, 4096]).filter(|&pad| pad <= pitch);
        let all = pads.map(|pad| (self.lap(pitch + pad, 1).cycles, pad));
        let (least, best) = all.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let gain = given.cycles / padded.cycles;
        let claim = format!(
            "{command}: {advice} {}; the model gains {gain:.3}, and {:.3} with {best} B; {given:.0?} {padded:.0?}",
            reply["cause"],
            given.cycles / least
        );
        let is_true = |cause: &str| match cause {
            // Each must be worse than with the pad, and alone keep the pitch from the padded rate.
            "banks" => given.banks > padded.cycles,
            "sets" => given.misses > padded.cycles,
            "l1" => given.l1 > padded.cycles,
            // To the true line or to the stated one, as the longer may put more lanes on one bank of L1.
            "alignment" => {
                [self.l2.line, 64].iter().any(|&line| self.lap(pitch, line).cycles < given.cycles)
            }
            _ => false,
        };
        let causes = reply["cause"]["value"].as_array().map_or(&[][..], Vec::as_slice);
        if pad > 0 && gain < 1.02 || !causes.iter().all(|cause| is_true(cause.as_str().unwrap())) {
            grade.wrong.push(claim);
        } else if 0.95 * padded.cycles > least {
            grade.open.push(claim);
        }
        grade
    }
}

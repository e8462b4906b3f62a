//! What a kernel costs on a planted card, by playing every thread's accesses as `docs/method.md` says.

use std::collections::HashMap;

use super::super::Planted;
use super::kernel::Kernel;

pub const L1_CYCLES: f64 = 100.0;
pub const L2_CYCLES: f64 = 265.0;

#[derive(Debug)]
pub struct Model {
    pub l2: Planted,
    /// Bytes a cycle.
    pub bank_rate: f64,
    pub memory_rate: f64,
    pub l1_rate: f64,
    pub l1_banks: Option<i64>,
    pub channels: u64,
    pub units: i64,
}

/// How one access is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub ld: i64,
    /// The offset of its array.
    pub start: i64,
    pub uses_l1: bool,
}

/// The cycles of a launch, and what they would be if only one thing took time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lap {
    pub cycles: f64,
    pub banks: f64,
    pub memory: f64,
    pub l1: f64,
    pub requests: f64,
    pub misses: f64,
}

fn most(all: &[f64]) -> f64 {
    all.iter().copied().fold(0.0, f64::max)
}

impl Model {
    /// The lanes of a wave, and of a compute unit.
    fn lanes(&self) -> (usize, i64) {
        match self.l2.card.name {
            "gfx1030" => (32, 1024),
            "sm_90" => (32, 2048),
            _ => (64, 2048),
        }
    }

    fn l1_cycles(&self, offsets: &[i64], bytes: i64) -> f64 {
        let of_lanes = |lanes: &[i64]| {
            let turns = self.l1_banks.map_or(0, |banks| {
                let mut words = Vec::from_iter(lanes.iter().map(|offset| offset / 4));
                words.sort_unstable();
                words.dedup();
                let mut queues = vec![0; banks as usize];
                words.iter().for_each(|word| queues[(word % banks) as usize] += 1);
                queues.into_iter().max().unwrap()
            });
            lanes.len() as i64 * bytes.max(4 * turns)
        };
        offsets.chunks(32).map(of_lanes).sum::<i64>() as f64 / self.l1_rate
    }

    /// For each round, the lines that L2 is asked for and the time of the busiest L1.
    fn rounds(&self, kernel: &Kernel, settings: &[Setting]) -> Vec<(Vec<u64>, f64)> {
        let (wave, unit_lanes) = self.lanes();
        let threads = (kernel.block.iter().product::<i64>() as usize).next_multiple_of(wave);
        let resident = self.units * (unit_lanes / threads as i64).min(32);
        let mut accesses = Vec::from_iter(kernel.accesses.iter().zip(settings));
        accesses.sort_by_key(|(access, _)| access.is_store());
        let (mut rounds, mut last_loaded, shift) =
            (Vec::new(), HashMap::new(), self.l2.line.ilog2());
        for first in (0..kernel.blocks()).step_by(resident as usize) {
            for step in 0..kernel.steps {
                let (mut asked, mut units) = (Vec::new(), vec![0.0; self.units as usize]);
                for block in first..kernel.blocks().min(first + resident) {
                    let unit = ((block - first) % self.units) as usize;
                    for &(access, &Setting { ld, start, uses_l1 }) in &accesses {
                        let mut offsets = kernel.offsets(access, ld, block, step);
                        offsets.iter_mut().for_each(|offset| *offset += start);
                        if uses_l1 {
                            units[unit] += self.l1_cycles(&offsets, kernel.arrays[access.array]);
                        }
                        for lanes in offsets.chunks(wave) {
                            let mut lines = Vec::new();
                            for line in lanes.iter().map(|&offset| offset as u64 >> shift) {
                                if lines.last() != Some(&line) && !lines.contains(&line) {
                                    lines.push(line);
                                }
                            }
                            let now = rounds.len();
                            asked.extend(lines.into_iter().filter(|&line| {
                                !uses_l1
                                    || last_loaded
                                        .insert((unit, line), now)
                                        .is_none_or(|then| then + 1 < now)
                            }));
                        }
                    }
                }
                rounds.push((asked, most(&units)));
            }
        }
        rounds
    }

    /// The second of two launches.
    pub fn lap(&self, kernel: &Kernel, settings: &[Setting]) -> Lap {
        let Planted { line, ways, sets, banks, interleave, .. } = self.l2;
        // `set_of` makes the first mask the top bit, and the banks must come lowest.
        let masks = self.l2.masks.as_ref().map(|masks| masks.iter().copied().rev().collect());
        let l2 = Planted { masks, ..self.l2.clone() };
        let placed = |(lines, l1): (Vec<u64>, f64)| {
            (Vec::from_iter(lines.into_iter().map(|own| (own, l2.set_of(own * line) as usize))), l1)
        };
        let rounds = Vec::from_iter(self.rounds(kernel, settings).into_iter().map(placed));
        let (mut cache, mut lap) = (vec![Vec::new(); sets as usize], Lap::default());
        for (nth, (requests, l1)) in rounds.iter().chain(&rounds).enumerate() {
            if nth == rounds.len() {
                lap = Lap::default();
            }
            let (mut queues, mut channels) =
                (vec![0.0; banks as usize], vec![0.0; self.channels as usize]);
            for &(wanted, set) in requests {
                queues[set % banks as usize] += line as f64 / self.bank_rate;
                if let Some(place) = cache[set].iter().position(|&held| held == wanted) {
                    cache[set].remove(place);
                } else {
                    let channel = (wanted * line / interleave % self.channels) as usize;
                    channels[channel] += (line * self.channels) as f64 / self.memory_rate;
                    lap.misses += 1.0;
                }
                cache[set].insert(0, wanted);
                cache[set].truncate(ways as usize);
            }
            let one_load = if requests.is_empty() { L1_CYCLES } else { L2_CYCLES };
            lap.cycles += most(&[most(&queues), most(&channels), *l1, one_load]);
            (lap.banks, lap.memory) = (lap.banks + most(&queues), lap.memory + most(&channels));
            (lap.l1, lap.requests) = (lap.l1 + l1, lap.requests + requests.len() as f64);
        }
        lap
    }
}

//! What reading a matrix costs on a planted card, by playing every step through an LRU cache.

use super::super::{Card, Planted};

/// Bytes a cycle, of one compute unit.
const L1_RATE: f64 = 64.0;

#[derive(Debug)]
pub struct Model {
    pub l2: Planted,
    /// Bytes a cycle.
    pub bank_rate: f64,
    pub memory_rate: f64,
    pub channels: u64,
    pub row_rate: Option<f64>,
    /// Words this many apart share a bank of L1.
    pub l1_banks: Option<u64>,
    pub units: u64,
    pub by_lane: bool,
}

/// The cycles of one lap, and what they would be if only one thing took time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lap {
    pub cycles: f64,
    pub banks: f64,
    pub memory: f64,
    pub l1: f64,
    pub misses: f64,
}

impl Model {
    /// The second of two laps, with each row starting at the multiple of `align` at or before its place.
    pub fn lap(&self, pitch: u64, align: u64, [rows, width]: [u64; 2]) -> Lap {
        let Planted { line, ways, sets, banks, interleave, .. } = self.l2;
        let start = |row: u64| row * pitch / align * align;
        // `set_of` makes the first mask the top bit, and the banks must come lowest.
        let masks = self.l2.masks.as_ref().map(|masks| masks.iter().copied().rev().collect());
        let l2 = Planted { masks, ..self.l2.clone() };
        let step = if self.by_lane { line } else { 128 };
        let requests = |column: u64| {
            let of_row = |row: u64| {
                let (from, to) = (start(row) + column, start(row) + width.min(column + step));
                // A lane's L1 still has the line that the last step began.
                let first =
                    if self.by_lane && column > 0 { from.div_ceil(line) } else { from / line };
                (first..to.div_ceil(line)).map(|nth| (nth, l2.set_of(nth * line) as usize))
            };
            Vec::from_iter((0..rows).flat_map(of_row))
        };
        let steps = Vec::from_iter((0..width).step_by(step as usize).map(requests));
        let (mut cache, mut lap) = (vec![Vec::new(); sets as usize], Lap::default());
        for (nth, step) in steps.iter().chain(&steps).enumerate() {
            let (mut queues, mut channels) =
                (vec![0.0; banks as usize], vec![0.0; self.channels as usize]);
            for &(wanted, set) in step {
                queues[set % banks as usize] += line as f64 / self.bank_rate;
                match cache[set].iter().position(|&held| held == wanted) {
                    Some(place) => _ = cache[set].remove(place),
                    None => channels[(wanted * line / interleave % self.channels) as usize] += 1.0,
                }
                cache[set].insert(0, wanted);
                cache[set].truncate(ways as usize);
            }
            let busiest = queues.into_iter().fold(0.0, f64::max);
            let most_misses = channels.iter().copied().fold(0.0, f64::max);
            let memory = most_misses * (line * self.channels) as f64 / self.memory_rate;
            if nth >= steps.len() {
                lap.cycles += busiest.max(memory);
                (lap.banks, lap.memory) = (lap.banks + busiest, lap.memory + memory);
                lap.misses += channels.iter().sum::<f64>();
            }
        }
        if let Some(banks) = self.l1_banks.filter(|_| self.by_lane) {
            let lanes =
                |bank| (0..rows.min(32)).filter(|&lane| start(lane) / 4 % banks == bank).count();
            let turns = (0..banks).map(lanes).max().unwrap() as f64;
            lap.l1 = turns * (rows * width) as f64 / (L1_RATE * self.units as f64);
        }
        let Card { l1_sets, l1_line, .. } = self.l2.card;
        if self.by_lane && rows * width <= 64 * l1_sets * l1_line {
            lap = Lap {
                cycles: (rows * width) as f64 / (L1_RATE * self.units as f64),
                l1: lap.l1,
                ..Lap::default()
            };
        }
        let of_one_row = self.row_rate.map_or(0.0, |rate| width as f64 / rate);
        Lap { cycles: lap.cycles.max(lap.l1).max(of_one_row), ..lap }
    }
}

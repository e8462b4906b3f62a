//! What a generated kernel costs.
//!
//! As many blocks as the card holds make each step together, which is a round. It takes as long as its
//! busiest bank, channel of memory or L1, and no less than one load. A wave asks for each of its lines
//! once. L1 keeps whatever its compute unit loaded in this round and the last, and L2 is LRU.

use fnv::{FnvHashMap, FnvHashSet};

use super::hierarchy::Hierarchy;
use super::load::Route;
use crate::cache::{Cache, Policy};
use crate::error::Result;
use crate::interrupt;
use crate::pattern::{STEP, Strided, Workload};

/// A kernel of up to so many accesses is played whole. Of a larger one, about as many are played.
const PLAYED_ACCESSES: u64 = 1 << 20;
/// Enough for a stencil to come back to a plane, where a round covers one.
const FEWEST_ROUNDS: u64 = 2;
/// Lanes that L1 serves at once.
const L1_LANES: usize = 32;

/// What a block asks for in one access.
struct Requests {
    /// Counted from the line of its first thread.
    lines: Vec<i64>,
    l1_cycles: f64,
}

struct Player<'a> {
    hierarchy: &'a Hierarchy,
    workload: &'a Workload,
    /// The loads and then the stores, with their requests by where the first thread is in its line.
    accesses: Vec<(Strided, Route, FnvHashMap<i64, Requests>)>,
    resident: u64,
    l2: Cache,
    /// For each compute unit, the lines of this round and of the last.
    l1: Vec<[FnvHashSet<i64>; 2]>,
    /// The hits and the misses of each bank so far.
    traffic: Vec<[f64; 2]>,
}

/// The cycles of one launch in a row of many, and the hits and misses of each bank in it.
pub fn lap(
    hierarchy: &Hierarchy,
    workload: &Workload,
    routes: &[Route],
) -> Result<(f64, Vec<[f64; 2]>)> {
    let (planted, geometry) = (&hierarchy.planted, hierarchy.planted.geometry);
    let accesses = workload.accesses.iter().zip(routes);
    let mut accesses = Vec::from_iter(accesses.map(|(own, route)| (*own, *route, <_>::default())));
    accesses.sort_by_key(|own| !own.0.operation.is_load());
    let resident = workload.resident_blocks(planted.target, planted.compute_units);
    let mut player = Player {
        hierarchy,
        workload,
        accesses,
        resident,
        l2: Cache::new(geometry.sets(), geometry.ways, Policy::Lru, 0),
        l1: vec![<_>::default(); planted.compute_units as usize],
        traffic: vec![[0.0; 2]; geometry.banks as usize],
    };
    let (rounds, sampled) =
        (workload.blocks().div_ceil(resident) * workload.steps(), player.sample());
    let (warming, timed) = match (rounds / 2).checked_sub(sampled) {
        Some(first) if workload.work() > PLAYED_ACCESSES => {
            let timed = rounds / 2..rounds / 2 + sampled;
            // What L2 can hold is still there from the last launch.
            (
                first..if footprint(workload, geometry.line) <= geometry.size {
                    timed.end
                } else {
                    timed.start
                },
                timed,
            )
        }
        _ => (0..rounds, 0..rounds),
    };
    let starts_anew = warming.end != timed.start;
    warming.into_iter().try_for_each(|round| player.round(round).map(drop))?;
    if starts_anew {
        player.l1.fill(<_>::default());
        timed.start.checked_sub(1).map(|round| player.round(round)).transpose()?;
    }
    player.traffic.fill([0.0; 2]);
    let (mut cycles, mut blocks) = (0.0, 0);
    for round in timed {
        cycles += player.round(round)?;
        blocks += player.blocks(round).count();
    }
    let scale = (workload.blocks() * workload.steps()) as f64 / blocks as f64;
    Ok((cycles * scale, player.traffic.iter().map(|bank| bank.map(|own| own * scale)).collect()))
}

/// About the bytes of the lines that `workload` touches. It counts a line again for each access.
fn footprint(workload: &Workload, line: u64) -> u64 {
    let of_access = |access: &Strided| {
        let moving = access.strides.iter().zip(workload.counts).filter(|own| *own.0 != 0);
        let reach = access.reach(&workload.counts);
        let nearest = moving.clone().fold(line, |least, own| least.min(own.0.unsigned_abs()));
        let named = moving.fold(nearest, |bytes, (_, count)| bytes * u64::from(count));
        named.min((reach.end - reach.start) as u64)
    };
    workload.accesses.iter().map(of_access).sum()
}

impl Player<'_> {
    /// The rounds that stand for all: whole periods, after which a thread is back at its place in a line.
    fn sample(&self) -> u64 {
        let (workload, line) = (self.workload, self.hierarchy.planted.geometry.line);
        let strides = workload.accesses.iter().map(|access| access.strides[STEP].unsigned_abs());
        let period = strides.filter_map(|stride| line.checked_div(stride)).fold(1, u64::max);
        let in_round = self.resident * workload.threads() * workload.accesses.len() as u64;
        let rounds = (PLAYED_ACCESSES / 2 / in_round).max(FEWEST_ROUNDS);
        rounds.next_multiple_of(period.min(workload.steps()))
    }

    fn blocks(&self, round: u64) -> std::ops::Range<u64> {
        let first = round / self.workload.steps() * self.resident;
        first..self.workload.blocks().min(first + self.resident)
    }

    /// Returns its cycles.
    fn round(&mut self, round: u64) -> Result<f64> {
        interrupt::check()?;
        let (hierarchy, workload, planted) =
            (self.hierarchy, self.workload, &self.hierarchy.planted);
        let (geometry, rates, shift) =
            (planted.geometry, planted.rates, planted.geometry.line.ilog2());
        let mut banks = vec![0.0; self.traffic.len()];
        let mut channels = vec![0.0; rates.channels.unwrap_or(1) as usize];
        let mut units = vec![0.0; self.l1.len()];
        for [now, last] in &mut self.l1 {
            std::mem::swap(now, last);
            now.clear();
        }
        for (nth, block) in self.blocks(round).enumerate() {
            let unit = nth % units.len();
            let [now, last] = &mut self.l1[unit];
            for (access, route, known) in &mut self.accesses {
                let start = workload.start(access, block, round % workload.steps());
                let within = start & ((1 << shift) - 1);
                let new = || requests(hierarchy, workload, access, route.l1, within);
                let Requests { lines, l1_cycles } = known.entry(within).or_insert_with(new);
                units[unit] += *l1_cycles;
                for line in lines.iter().map(|line| line + (start >> shift)) {
                    if route.l1 && (!now.insert(line) || last.contains(&line)) {
                        continue;
                    }
                    let offset = (line as u64) << shift;
                    let address = hierarchy.physical(offset);
                    let set = planted.set(offset, address);
                    let (bank, hits) =
                        (planted.bank(set), route.l2 && self.l2.access(set, line as u64));
                    banks[bank] += 1.0;
                    self.traffic[bank][usize::from(!hits)] += 1.0;
                    if !hits {
                        let channel = address / geometry.interleave % channels.len() as u64;
                        channels[channel as usize] += 1.0;
                    }
                }
            }
        }
        let busiest = |all: &[f64]| all.iter().copied().fold(0.0, f64::max);
        let in_banks = busiest(&banks) * geometry.line as f64 / rates.bank;
        let in_memory =
            busiest(&channels) * (channels.len() as u64 * geometry.line) as f64 / rates.memory;
        let one_load = if in_banks > 0.0 { planted.latency.l2 } else { planted.latency.l1 };
        Ok(busiest(&[in_banks, in_memory, busiest(&units), one_load]))
    }
}

/// For a block whose first thread is `within` bytes into its line.
fn requests(
    hierarchy: &Hierarchy,
    workload: &Workload,
    access: &Strided,
    uses_l1: bool,
    within: i64,
) -> Requests {
    let planted = &hierarchy.planted;
    let offsets = Vec::from_iter(workload.thread_offsets(access).iter().map(|own| own + within));
    // In the order in which they first come.
    let different = |offsets: &[i64], unit: u64| {
        let mut seen = FnvHashSet::default();
        Vec::from_iter(
            offsets.iter().map(|own| own >> unit.ilog2()).filter(|&own| seen.insert(own)),
        )
    };
    let together = if uses_l1 { offsets.len() } else { planted.target.wave_lanes() as usize };
    let lines = offsets.chunks(together).flat_map(|own| different(own, planted.geometry.line));
    let l1_bytes = |lanes: &[i64]| {
        let mut banks = vec![0; planted.rates.l1_banks.unwrap_or(0) as usize];
        for word in different(lanes, 4) {
            if let Some(bank) = word.checked_rem_euclid(banks.len() as i64) {
                banks[bank as usize] += 4;
            }
        }
        lanes.len() as u64 * banks.into_iter().fold(access.bytes, u64::max)
    };
    let bytes: u64 = if uses_l1 { offsets.chunks(L1_LANES).map(l1_bytes).sum() } else { 0 };
    Requests { lines: lines.collect(), l1_cycles: bytes as f64 / planted.rates.l1 }
}

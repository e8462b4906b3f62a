//! A simulated GPU: the dry run before cluster time, and the test bench with planted truth.

mod counters;
mod description;
mod fault;
mod fetched;
mod file;
mod generated;
mod groups;
mod hierarchy;
mod host;
mod index;
mod l1;
mod l2;
mod l3;
mod latency;
mod load;
mod operators;
mod planted;
mod ranges;
mod rates;
mod rows;
mod table;
mod throughput;
mod timing;
mod units;
mod writes;

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use rand::Rng;
use rand_distr::StandardNormal;

use super::{Device, Position, Units};
use crate::cache::PAGE;
use crate::error::Result;
use crate::kernel::{self, Kernel, Role, Variant};
use crate::pattern::{
    GRANULE, Kind, Operation, Program, Starts, Step, Stream, Survey, Turn, Workload,
};
use crate::record::{Description, Memory, Reading};
use description::describe;
pub use file::check;
use hierarchy::Hierarchy;
use host::Host;
use load::Route;
use operators::Operator;
pub use planted::Planted;

/// What two clock readings cost.
const TIMER_CYCLES: f64 = 40.0;
/// How busy the driver shows a card that has another job.
const OTHER_JOB_PERCENT: u32 = 90;
/// A dispatch that a card runs in a moment can take the model seconds, so a stop is heeded within it.
const LOADS_A_CHECK: usize = 1 << 16;

pub struct Sim {
    description: Description,
    hierarchy: Hierarchy,
    host: Host,
    buffer: u64,
    memory: Memory,
    readings: Vec<Reading>,
    /// The cycles of a lap, which are dear to work out.
    laps: HashMap<(Stream, Variant), f64>,
    kernel_laps: HashMap<Workload, f64>,
}

impl Sim {
    /// `name` follows `sim:`. `seed` stands for all that differs between two processes.
    pub fn open(name: &str, seed: u64) -> Result<Self> {
        let planted = Planted::named(name)?;
        Ok(Self {
            description: describe(name, &planted),
            host: Host::new(planted.rates, planted.clock, planted.bursts, seed),
            hierarchy: Hierarchy::new(planted, seed),
            buffer: 0,
            memory: Memory::Device,
            readings: Vec::new(),
            laps: HashMap::new(),
            kernel_laps: HashMap::new(),
        })
    }

    fn route(&self, operation: Operation, role: Role) -> Route {
        let planted = &self.hierarchy.planted;
        let cached = !planted.uncached && self.memory == Memory::Device;
        let usual = || Operator::usual(operation, planted.groups.is_mirrored());
        let operator = planted.operators.get(&operation).copied().unwrap_or_else(usual);
        let may_use_l1 =
            planted.ignore_cache_bits || !operation.variant.bypasses_l1(planted.target);
        Route {
            l1: cached && operation.is_load() && may_use_l1 && !operator.skips_l1,
            l2: cached
                && !operator.skips_l2
                && !(planted.counters.flushes && role == Role::Counted),
            kind: operation.kind,
            operator,
        }
    }

    /// Untimed `laps` over `offsets`.
    fn warm(&mut self, offsets: &[u64], laps: u32, route: Route, traffic: &mut [[u64; 2]]) {
        (0..laps)
            .for_each(|_| self.hierarchy.load(offsets.len(), |nth| offsets[nth], &route, traffic));
    }

    /// Adds the time of an access to each of `offsets` to `times`.
    fn time(
        &mut self,
        offsets: &[u64],
        route: Route,
        traffic: &mut [[u64; 2]],
        times: &mut Vec<f64>,
    ) {
        self.hierarchy.time(offsets.len(), |nth| offsets[nth], &route, traffic, times);
    }

    /// The table passes through L2, as do the times on their way out. A batch is read backwards.
    fn survey(&mut self, survey: &Survey, route: Route) -> Result<Vec<f64>> {
        let words_a_line = (self.hierarchy.planted.geometry.line / 4) as usize;
        let offset = |granule: u32| u64::from(granule) * GRANULE;
        let mut untimed = survey.untimed.clone();
        let batch = survey.lanes() as usize;
        untimed.chunks_mut(batch).for_each(<[u32]>::reverse);
        for stretch in untimed.chunks(LOADS_A_CHECK) {
            for granules in stretch.chunks(words_a_line) {
                self.hierarchy.intrude();
                self.hierarchy.load(granules.len(), |nth| offset(granules[nth]), &route, &mut []);
            }
            heed(stretch.len())?;
        }
        let (mut times, mut page) = (Vec::with_capacity(2 * survey.timed.len()), None);
        for granules in survey.timed.chunks(words_a_line / 2) {
            self.hierarchy.intrude();
            for in_page in granules.chunk_by(|&a, &b| offset(a) / PAGE == offset(b) / PAGE) {
                let first = in_page[0];
                if page.replace(offset(first) / PAGE) != Some(offset(first) / PAGE) {
                    self.warm(&[offset(survey.refill_for(first))], 1, route, &mut []);
                }
                let each_twice = |nth: usize| offset(in_page[nth / 2]);
                self.hierarchy.time(2 * in_page.len(), each_twice, &route, &mut [], &mut times);
            }
        }
        let Planted { target, in_order, .. } = self.hierarchy.planted;
        if in_order {
            // Each wave's load waits for the one that the wave before it has just issued.
            let share = 2 * Survey::SHARE as usize;
            for turn in times.chunks_mut(share * survey.timing_waves(target) as usize) {
                (share..turn.len()).for_each(|nth| turn[nth] = turn[nth].max(turn[nth - share]));
            }
        }
        Ok(times)
    }

    /// Of a launch of `program`. A pinned kernel has workgroups for every compute unit.
    fn waves(&self, program: &Program) -> Result<u32> {
        let Planted { target, compute_units, rates, .. } = self.hierarchy.planted;
        let workgroups = match program {
            _ if rates.wave_ns == 0.0 => 0,
            // Later blocks start while others run.
            Program::Generated { workload, .. } => {
                let waves = (workload.threads() as u32).div_ceil(target.wave_lanes());
                return Ok(waves * workload.resident_blocks(target, compute_units) as u32);
            }
            _ if program.fills_card() => {
                kernel::abi::encode(program, target, compute_units)?.workgroups
            }
            _ => 2 * compute_units,
        };
        Ok(workgroups * Kernel::of(program).gcn_workgroup().div_ceil(target.wave_lanes()))
    }

    /// About how long a kernel of one workgroup has run, which gave so many times.
    fn kernel_cycles(&self, program: &Program, timed: usize) -> f64 {
        let round_trips = kernel::abi::round_trips(program, self.hierarchy.planted.target);
        round_trips as f64 * self.hierarchy.mean_cycles()
            + round_trips.min(timed as u64) as f64 * TIMER_CYCLES
    }

    /// What the clock shows of `time`, which starts at any point between two of its ticks.
    #[inline(always)]
    fn clocked(&mut self, time: f64) -> f64 {
        match self.hierarchy.planted.latency.tick {
            0.0 => time,
            tick => (time / tick + self.hierarchy.random.random::<f64>()).floor() * tick,
        }
    }

    /// In cycles.
    fn stream(&mut self, rows: &Stream, laps: u32, variant: Variant) -> Result<f64> {
        let route = self.route(Operation::load(variant), Role::Timed);
        let cycles = || throughput::lap_cycles(&self.hierarchy, rows, route, &mut []);
        let lap = match rows.starts {
            Starts::Listed(_) => cycles()?,
            Starts::Pitched { .. } => match self.laps.entry((rows.clone(), variant)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(cycles()?),
            },
        };
        Ok(self.with_noise(lap * f64::from(laps)))
    }

    fn kernel_lap(&self, workload: &Workload, role: Role) -> Result<(f64, Vec<[f64; 2]>)> {
        let routes = workload.accesses.iter().map(|access| self.route(access.operation, role));
        generated::lap(&self.hierarchy, workload, &Vec::from_iter(routes))
    }

    /// The `cycles` of the whole card, as they vary.
    fn with_noise(&mut self, cycles: f64) -> f64 {
        let noise = self.hierarchy.random.sample::<f64, _>(StandardNormal);
        let factor =
            self.hierarchy.timing.drift[1] * (self.hierarchy.planted.rates.jitter * noise).exp();
        cycles * factor
    }

    /// Returns the time of each access.
    fn take_turn(&mut self, turn: &Turn, route: Route) -> Vec<f64> {
        self.hierarchy.move_to(Some(turn.unit));
        let mut times = Vec::new();
        self.time(&turn.offsets, route, &mut [], &mut times);
        times
    }
}

/// Heeds a stop after a stretch of so many `loads`, unless that is short.
fn heed(loads: usize) -> Result<()> {
    if loads < LOADS_A_CHECK { Ok(()) } else { crate::interrupt::check() }
}

impl Device for Sim {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn allocate(&mut self, wanted: u64, needed: u64, memory: Memory) -> Result<u64> {
        (self.buffer, self.memory) = (wanted.max(needed), memory);
        self.laps.clear();
        self.kernel_laps.clear();
        self.hierarchy.map_pages(self.buffer);
        Ok(self.buffer)
    }

    fn pin(&mut self, wanted: Position) -> Result<()> {
        let Hierarchy { units, planted, .. } = &mut self.hierarchy;
        self.description.compute_unit = Some(units.pin(planted, wanted.unit));
        Ok(())
    }

    fn units(&self) -> Units {
        Units { count: self.hierarchy.planted.compute_units, own: self.hierarchy.units.pinned }
    }

    fn busy(&self) -> Duration {
        self.host.busy
    }

    fn idle(&self) -> Option<Duration> {
        self.host.idle()
    }

    fn used_by_others(&mut self) -> Option<u32> {
        Some(if self.hierarchy.planted.other_job { OTHER_JOB_PERCENT } else { 0 })
    }

    fn run(&mut self, program: &Program, variant: Variant, role: Role) -> Result<Vec<f64>> {
        if !program.fits(self.buffer) {
            return Err(super::program_does_not_fit());
        }
        let (route, planted) =
            (self.route(Operation::load(variant), role), &self.hierarchy.planted);
        planted.fault.map_or(Ok(()), |fault| fault.check(program))?;
        if let Program::Mixed { .. } = program {
            // What a card would refuse, so does its model.
            kernel::abi::encode(program, planted.target, 1)?;
        }
        let mut traffic =
            vec![[0; 2]; if role == Role::Counted { planted.geometry.banks as usize } else { 0 }];
        let waves = self.waves(program)?;
        self.hierarchy.start_dispatch(self.host.speed);
        let mut times = Vec::new();
        match program {
            Program::Stream { rows, laps } if role == Role::Counted => {
                let mut lap = vec![[0.0; 2]; traffic.len()];
                throughput::lap_cycles(&self.hierarchy, rows, route, &mut lap)?;
                let all = |bank: [f64; 2]| bank.map(|count| (count * f64::from(*laps)) as u64);
                traffic = lap.into_iter().map(all).collect();
            }
            Program::Stream { rows, laps } => {
                let cycles = self.stream(rows, *laps, variant)?;
                return Ok(vec![self.host.finish(waves, cycles)]);
            }
            Program::Generated { workload, laps } if role == Role::Counted => {
                let all = |bank: [f64; 2]| bank.map(|count| (count * f64::from(*laps)) as u64);
                traffic = self.kernel_lap(workload, role)?.1.into_iter().map(all).collect();
            }
            Program::Generated { workload, laps } => {
                if !self.kernel_laps.contains_key(workload) {
                    self.kernel_laps.insert(workload.clone(), self.kernel_lap(workload, role)?.0);
                }
                let cycles = self.with_noise(self.kernel_laps[workload] * f64::from(*laps));
                return Ok(vec![self.host.finish(waves, cycles)]);
            }
            Program::Stores { bytes, laps } => {
                let lap = throughput::store_cycles(&self.hierarchy.planted, *bytes);
                let cycles = self.with_noise(lap * f64::from(*laps));
                return Ok(vec![self.host.finish(waves, cycles)]);
            }
            Program::Pair([first, second]) => {
                self.take_turn(first, route);
                times = self.take_turn(second, route);
            }
            Program::Atomics(turn) => {
                times = self.take_turn(turn, self.route(Operation::plain(Kind::Atomic), role));
            }
            Program::Survey(survey) => times = self.survey(survey, route)?,
            Program::Ring { offsets, warm_laps, laps } => {
                self.warm(offsets, *warm_laps, route, &mut traffic);
                let lap = |_| {
                    times.clear();
                    self.time(offsets, route, &mut traffic, &mut times);
                    times.iter().sum::<f64>()
                };
                times = vec![(0..*laps).map(lap).sum()];
            }
            Program::Trace { warm, warm_laps, timed } => {
                self.warm(warm, *warm_laps, route, &mut traffic);
                self.time(timed, route, &mut traffic, &mut times);
            }
            Program::Mixed { accesses, .. } => {
                for alike in accesses.chunk_by(|a, b| a.operation == b.operation) {
                    let (operation, route) =
                        (alike[0].operation, self.route(alike[0].operation, role));
                    for access in alike {
                        match operation.kind {
                            Kind::InvalidateL1 => self.hierarchy.invalidate_l1(),
                            // Marks end with the dispatch, and only its end releases a line that matters.
                            Kind::Release => {}
                            _ if access.timed => {
                                self.time(&[access.offset], route, &mut traffic, &mut times)
                            }
                            _ => self.warm(&[access.offset], 1, route, &mut traffic),
                        }
                    }
                }
            }
            Program::Evict { steps, stride } => {
                for step in steps {
                    match *step {
                        Step::Time(offset) => self.time(&[offset], route, &mut traffic, &mut times),
                        Step::Read { start, lines } => {
                            for first in (0..lines as usize).step_by(LOADS_A_CHECK) {
                                let count = LOADS_A_CHECK.min(lines as usize - first);
                                let offset = |nth: usize| start + (first + nth) as u64 * stride;
                                self.hierarchy.load(count, offset, &route, &mut traffic);
                                heed(count)?;
                            }
                        }
                    }
                }
            }
        }
        self.host.finish(waves, self.kernel_cycles(program, times.len()));
        if role == Role::Counted {
            let (kernel, writes) =
                (Kernel::of(program).symbol(variant, role), self.hierarchy.writes());
            let Hierarchy { planted, random, .. } = &mut self.hierarchy;
            self.readings.push(planted.counters.read(kernel, traffic, writes, random));
        }
        times.iter_mut().for_each(|time| *time = self.clocked(*time + TIMER_CYCLES));
        Ok(times)
    }

    fn take_readings(&mut self) -> Option<Vec<Reading>> {
        Some(std::mem::take(&mut self.readings))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Target;

    /// On the real card, a line's hit time in the next dispatch differs by a median of 24 cycles and
    /// by up to 56, and a dispatch's mean lies anywhere from 254 to 287.
    #[test]
    fn the_fitted_mi100_wanders_no_less_than_the_real_one() {
        let mut card = Sim::open("mi100-fitted", 1).unwrap();
        card.allocate(PAGE, PAGE, Memory::Device).unwrap();
        let lines = Vec::from_iter((0..128).map(|line| 64 * line));
        let (hits, glc) =
            (Program::trace(lines.clone(), lines), Variant::l2(Target::find("gfx908").unwrap()));
        let rows = Vec::from_iter((0..2000).map(|_| card.run(&hits, glc, Role::Timed).unwrap()));
        let moves = rows
            .windows(2)
            .flat_map(|pair| pair[0].iter().zip(&pair[1]).map(|(a, b)| (a - b).abs() as u32));
        let mut moves = Vec::from_iter(moves);
        moves.sort_unstable();
        assert!(
            moves[moves.len() / 2] >= 24 && moves[moves.len() - 1] >= 56,
            "{}",
            moves[moves.len() / 2]
        );
        let means =
            Vec::from_iter(rows.iter().map(|row| row.iter().sum::<f64>() / 128.0 - TIMER_CYCLES));
        assert!(means.iter().any(|&mean| mean <= 254.0) && means.iter().any(|&mean| mean >= 287.0));
    }
}

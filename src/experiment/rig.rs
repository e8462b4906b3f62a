//! A device with its buffer and calibration, which can tell a hit from a miss.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use super::stats;
use crate::cache::{Geometry, PAGE, Target};
use crate::device::{self, Device};
use crate::error::Result;
use crate::interrupt;
use crate::kernel::{Role, Variant};
use crate::limits;
use crate::pattern::{self, Program, Ring, TRACE_STEPS};
use crate::record::{Description, HistogramBin, Level, Levels, Memory, Reading};
use crate::units::MIB;

/// Enough to search in, even where the driver understates the cache many times over.
const SEARCH_BUFFER: u64 = 256 * MIB;
/// Accesses over more pages than this may miss the TLB. Its size is unknown, and inferred to be 32.
pub(super) const TLB_SAFE_PAGES: usize = 16;
/// Distances to a neighbour in the same page that is beyond any line, and probably in another set of L2 and of L1.
const NEIGHBOURS: [u64; 5] = [1152, 2176, 4224, 3200, 6272];
/// Dispatches may land on different compute units, so a line's hit time is taken over several.
const CALIBRATION_DISPATCHES: usize = 3;
/// After a pause this long, such as Criterion's analysis, a GPU is warmed up again.
const IDLE: Duration = Duration::from_millis(20);
const REWARMING: Duration = Duration::from_millis(20);

/// What a run asks of its buffer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Needs {
    pub geometry: Geometry,
    pub memory: Memory,
    /// Bytes that stride and computed rings span.
    pub span: u64,
    /// Lines wanted in one found set.
    pub found_lines: u32,
    /// Bytes that would help, but are not needed.
    pub room: u64,
}

impl Needs {
    /// The smallest buffer that holds the controls, the rings and, if the geometry is right, the found set.
    pub fn bytes(&self) -> u64 {
        let controls = 4 * self.geometry.size + 2 * PAGE;
        let found = self.geometry.way_size() * u64::from(self.found_lines + self.found_lines / 4);
        controls.max(self.span).max(found).next_multiple_of(PAGE)
    }
}

pub struct Rig {
    device: Box<dyn Device>,
    /// `None` on the CPU, whose clock cannot time one load.
    pub target: Option<&'static Target>,
    /// The nominal figures. They size experiments, and are never an answer.
    pub geometry: Geometry,
    /// Bytes in the buffer under test.
    pub buffer: u64,
    pub l2: Variant,
    pub seed: u64,
    pub warnings: Vec<String>,
    pub(super) random: Pcg64Mcg,
    /// Set by the controls, as are the next three.
    pub(super) levels: Levels,
    /// The share of sure hits that were timed as misses.
    pub(super) false_misses: f64,
    pub(super) histogram: Vec<HistogramBin>,
    /// Variants under which a line just loaded misses all the same.
    pub(super) unallocating: Vec<Variant>,
    /// How hard an eviction test has to try on this cache; the search raises it.
    pub(super) effort: usize,
    neighbour: usize,
    last_dispatch: Instant,
    hit_times: HashMap<u64, f64>,
}

impl Rig {
    /// Allocates the buffer. Run the controls next.
    pub fn new(mut device: Box<dyn Device>, needs: &Needs, seed: u64) -> Result<Self> {
        let target = device::target_of(device.describe());
        let needed = needs.bytes();
        let roomy = SEARCH_BUFFER
            .max(needs.room)
            .max(10 * needs.geometry.size)
            .max(2 * Needs { span: 0, ..*needs }.bytes());
        let wanted = if needs.found_lines > 0 {
            roomy.next_multiple_of(PAGE).min(limits::BUFFER).max(needed)
        } else {
            needed
        };
        let buffer = device.allocate(wanted, needed, needs.memory)?;
        let mut warnings = Vec::new();
        if buffer < wanted && target.is_some() {
            let (buffer, wanted) = (buffer / MIB, wanted / MIB);
            warnings.push(format!(
                "memory is short, so the search buffer was shrunk from {wanted} MiB to {buffer} MiB"
            ));
        }
        Ok(Self {
            device,
            target,
            geometry: needs.geometry,
            buffer,
            l2: Variant::l2(target),
            seed,
            warnings,
            random: Pcg64Mcg::seed_from_u64(seed),
            levels: Levels::default(),
            false_misses: 0.0,
            histogram: Vec::new(),
            unallocating: Vec::new(),
            effort: 0,
            neighbour: 0,
            last_dispatch: Instant::now(),
            hit_times: HashMap::new(),
        })
    }

    pub fn describe(&self) -> &Description {
        self.device.describe()
    }

    pub fn unallocating(&self) -> &[Variant] {
        &self.unallocating
    }

    /// The counters of a device that needs no profiler.
    pub fn take_readings(&mut self) -> Option<Vec<Reading>> {
        self.device.take_readings()
    }

    pub(super) fn dispatch(
        &mut self,
        program: &Program,
        variant: Variant,
        role: Role,
    ) -> Result<Vec<f64>> {
        interrupt::check()?;
        if self.target.is_some() && self.last_dispatch.elapsed() > IDLE {
            self.warm_up(REWARMING)?;
        }
        let times = self.device.run(program, variant, role);
        self.last_dispatch = Instant::now();
        times
    }

    /// Keeps the device busy for a while. An idle GPU runs slowly (an MI100 at 300 MHz), which
    /// changes what a miss costs in cycles.
    pub(super) fn warm_up(&mut self, duration: Duration) -> Result<()> {
        let (start, program) =
            (Instant::now(), Ring::strided(self.geometry.line, 1, 0).program(8192));
        while !self.describe().simulated && start.elapsed() < duration {
            self.device.run(&program, self.l2, Role::Timed)?;
            self.last_dispatch = Instant::now();
        }
        Ok(())
    }

    pub(super) fn time(&mut self, program: &Program, variant: Variant) -> Result<Vec<f64>> {
        self.dispatch(program, variant, Role::Timed)
    }

    /// A line whose load refills the TLB for `offset` and leaves its set alone.
    pub(super) fn neighbour(&self, offset: u64) -> u64 {
        offset ^ NEIGHBOURS[self.neighbour]
    }

    /// For when the neighbour turns out to share the set.
    pub(super) fn change_neighbour(&mut self) {
        self.neighbour = (self.neighbour + 1) % NEIGHBOURS.len();
    }

    /// For each line, the times of `repeats` loads that follow a first one.
    pub(super) fn reloads(
        &mut self,
        lines: &[u64],
        repeats: usize,
        variant: Variant,
    ) -> Result<Vec<Vec<f64>>> {
        let mut reloads = Vec::new();
        for batch in lines.chunks(TRACE_STEPS / (repeats + 1)) {
            let timed =
                batch.iter().flat_map(|&line| std::iter::repeat_n(line, repeats + 1)).collect();
            let times =
                self.time(&Program::Trace { warm: vec![batch[0]], warm_laps: 1, timed }, variant)?;
            reloads.extend(times.chunks(repeats + 1).map(|times| times[1..].to_vec()));
        }
        Ok(reloads)
    }

    /// Each line's own L2 hit time, measured on first use.
    pub(super) fn hit_times(&mut self, lines: &[u64]) -> Result<Vec<f64>> {
        let mut new: Vec<u64> =
            lines.iter().copied().filter(|line| !self.hit_times.contains_key(line)).collect();
        new.sort_unstable();
        new.dedup();
        let mut times = vec![Vec::new(); new.len()];
        for _ in 0..CALIBRATION_DISPATCHES {
            for (all, reloads) in times.iter_mut().zip(self.reloads(&new, 2, self.l2)?) {
                all.extend(reloads);
            }
        }
        // Disturbances only ever add time, so the estimate leans low.
        self.hit_times
            .extend(new.into_iter().zip(times.iter().map(|times| stats::quantile(times, 0.4))));
        Ok(lines.iter().map(|line| self.hit_times[line]).collect())
    }

    /// What served a load that took `time`, on a line that hits in `hit_time`. `None` if unclear.
    pub(super) fn classify(&self, time: f64, hit_time: f64) -> Option<Level> {
        let Levels { l1_hit, must_hit, margin, ceiling, .. } = self.levels;
        let excess = time - hit_time;
        if time <= 0.0 || excess > ceiling {
            None
        } else if excess > margin {
            Some(Level::Memory)
        } else if self.levels.separates(l1_hit, must_hit) && time < (l1_hit + hit_time) / 2.0 {
            Some(Level::L1)
        } else {
            Some(Level::L2)
        }
    }

    /// Laps `warm`, then says what served each of `timed`, which holds at most half a trace's steps.
    pub(super) fn trace(
        &mut self,
        warm: Vec<u64>,
        warm_laps: u32,
        timed: &[u64],
        variant: Variant,
    ) -> Result<Vec<Option<Level>>> {
        if pattern::pages(warm.iter().chain(timed).copied()) <= TLB_SAFE_PAGES {
            return self.trace_once(warm, warm_laps, timed, variant, false);
        }
        let refilled = self.trace_once(warm.clone(), warm_laps, timed, variant, true)?;
        if self.target.is_some_and(|target| variant.bypasses_l1(target)) {
            return Ok(refilled);
        }
        // The refills take room in L1. They and the TLB can only add misses, so the fewer are right.
        let bare = self.trace_once(warm, warm_laps, timed, variant, false)?;
        let count = |levels: &[Option<Level>], level| {
            levels.iter().filter(|&&seen| seen == Some(level)).count()
        };
        let cost =
            |levels: &[Option<Level>]| 2 * count(levels, Level::Memory) + count(levels, Level::L2);
        Ok(if cost(&bare) < cost(&refilled) { bare } else { refilled })
    }

    fn trace_once(
        &mut self,
        warm: Vec<u64>,
        warm_laps: u32,
        timed: &[u64],
        variant: Variant,
        refill_tlb: bool,
    ) -> Result<Vec<Option<Level>>> {
        let hit_times = self.hit_times(timed)?;
        let steps =
            |&line: &u64| refill_tlb.then(|| self.neighbour(line)).into_iter().chain([line]);
        let program =
            Program::Trace { warm, warm_laps, timed: timed.iter().flat_map(steps).collect() };
        let times = self.time(&program, variant)?;
        let own = times.chunks(1 + usize::from(refill_tlb)).map(|steps| steps[steps.len() - 1]);
        Ok(own.zip(hit_times).map(|(time, hit_time)| self.classify(time, hit_time)).collect())
    }
}

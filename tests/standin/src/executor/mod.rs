//! Runs a dispatch, and refuses whatever real hardware might get wrong.
//!
//! A workgroup runs until it ends or waits for another. Within one, each wave has its own clock
//! between barriers. Where times matter, the waves reach the caches in the order of those clocks.
//! Results take effect at once; the checks see to it that no kernel could tell the difference.

mod access;
mod clock;
mod contention;
mod dealing;
mod global;
mod hazards;
mod lds;
mod polling;
mod register_file;
mod sgpr_pairs;
mod waits;
mod wave;
mod workgroup;

use std::collections::VecDeque;

use crate::cache_bits::CacheBits;
use crate::fault::{Result, require};
use crate::kernel::Kernel;
use crate::model::{
    AccessKind, Caches, ChannelCounts, Hierarchy, Latency, Level, Memory, Operator, Recorded,
};
use crate::target::Target;
pub use dealing::Dealing;
use workgroup::{State, Workgroup};

/// A one-dimensional dispatch.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The argument segment, laid out as the metadata says.
    pub arguments: &'a [u8],
    /// Workgroups in the grid.
    pub workgroups: u32,
    /// Work-items in each.
    pub workgroup_size: u32,
    /// LDS bytes on top of those that the kernel declares.
    pub dynamic_lds: u32,
}

/// One lane's access to memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What it did.
    pub kind: AccessKind,
    /// The die that its workgroup ran on.
    pub die: usize,
    /// The compute unit of that die that its wave ran on.
    pub unit: usize,
    /// Its wave, counted within the workgroup.
    pub wave: u32,
    /// Its first byte.
    pub address: u64,
    /// The instruction's cache bits.
    pub bits: CacheBits,
    /// What served it.
    pub level: Level,
    /// The clock when it was issued.
    pub issued: u64,
    /// The clock when the whole instruction was done.
    pub completed: u64,
}

/// What a dispatch did.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// L2 requests for each channel, summed over the dies.
    pub channels: Vec<ChannelCounts>,
    /// Writes from L2 to memory, summed likewise. Stores to uncached memory are not among them.
    pub writes: u64,
    /// One bit for each die on which a vector access touched cached memory.
    pub dies: u32,
    /// Likewise for the compute units, counted within their dies.
    pub units: u128,
    /// Every access in the order of execution, if [`Gpu::records_accesses`] is set.
    pub accesses: Vec<Access>,
    /// Likewise for each reading of the clock: the instructions that its workgroup had run by then.
    pub clock_reads: Vec<u64>,
}

/// A modelled GPU. Its L2s and its clock carry over from one dispatch to the next.
#[derive(Debug)]
pub struct Gpu {
    /// What kernels may touch.
    pub memory: Memory,
    /// What loads cost.
    pub latency: Latency,
    /// A real card's times, which go before `latency` for cached memory.
    pub recorded: Option<Recorded>,
    /// The operations that L2 does not treat as plain LRU would.
    pub operators: Vec<Operator>,
    /// Instructions after which a workgroup counts as endless.
    pub instruction_limit: u64,
    /// Fills [`Report::accesses`] and [`Report::clock_reads`].
    pub records_accesses: bool,
    /// A planted fault: the clock always gives the same value.
    pub clock_is_frozen: bool,
    /// A planted fault: vector loads of cached memory give wrong data.
    pub corrupts_loads: bool,
    /// A planted fault: a workgroup starts only when the one before has ended.
    pub runs_one_at_a_time: bool,
    /// A planted fault: a vector load returns no earlier than those that its compute unit issued before it.
    pub returns_loads_in_order: bool,
    /// Where workgroups land.
    pub dealing: Dealing,
    /// Something was written to cached memory, and L2 has not been written back since.
    pub has_dirty_lines: bool,
    target: Target,
    dies: Vec<Hierarchy>,
    /// The latest end of a workgroup, at which the next one starts.
    clock: u64,
}

impl Gpu {
    /// A GPU with `target`'s dies, and on each the given caches, which are usually [`Caches::of`] it.
    ///
    /// # Panics
    /// If the `check` of any part of `caches` fails.
    pub fn new(target: &Target, caches: Caches) -> Self {
        let Caches { l1, l2, writes, groups, .. } = caches;
        assert_eq!([l1.check(), l2.check(), writes.check(l2), groups.check()], [Ok(()); 4]);
        Self {
            memory: Memory::default(),
            latency: Latency::default(),
            recorded: None,
            operators: Vec::new(),
            instruction_limit: 1 << 30,
            records_accesses: false,
            clock_is_frozen: false,
            corrupts_loads: false,
            runs_one_at_a_time: false,
            returns_loads_in_order: false,
            target: *target,
            dealing: Dealing::new(target),
            has_dirty_lines: false,
            dies: (0..target.dies).map(|_| Hierarchy::new(target, caches)).collect(),
            // Early in the first dispatch, the low word wraps.
            clock: (1 << 32) - 5000,
        }
    }

    /// Empties L2, as a system-scope fence may.
    pub fn flush_l2(&mut self) {
        self.dies.iter_mut().for_each(Hierarchy::clear_l2);
    }

    /// Runs a dispatch to its end.
    pub fn run(&mut self, kernel: &Kernel, launch: Launch<'_>) -> Result<Report> {
        let metadata = &kernel.metadata;
        let name = &metadata.name;
        require!(
            (1..=metadata.max_workgroup_size.min(1024)).contains(&launch.workgroup_size),
            BadLaunch,
            "{name} takes at most {} work-items a workgroup, and got {}",
            metadata.max_workgroup_size,
            launch.workgroup_size
        );
        require!(
            launch.arguments.len() == metadata.kernarg_size as usize,
            BadLaunch,
            "{name} takes {} bytes of arguments, and got {}",
            metadata.kernarg_size,
            launch.arguments.len()
        );
        let mut report = Report::default();
        self.recorded.iter_mut().for_each(Recorded::start_dispatch);
        if self.dies[0].unit_count() != self.dealing.units {
            let ranks = dealing::ranks(&self.target, self.dealing.units);
            self.dies.iter_mut().for_each(|die| die.plant_units(&ranks));
        }
        self.dies.iter_mut().for_each(Hierarchy::clear_near_caches);
        let outcome = self.run_workgroups(kernel, launch, &mut report);
        self.dealing.end_dispatch();
        for die in &mut self.dies {
            die.move_counts_to(&mut report.channels);
            report.writes += die.take_writes();
        }
        outcome.map(|()| report)
    }

    /// Starts every workgroup in order, and then lets those that gave way take turns.
    fn run_workgroups(
        &mut self,
        kernel: &Kernel,
        launch: Launch<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let (mut unstarted, mut waiting) = (0..launch.workgroups, VecDeque::new());
        while let Some(state) = unstarted
            .next()
            .map(|id| State::new(self, kernel, launch, id))
            .or_else(|| waiting.pop_front())
        {
            let is_alone = self.runs_one_at_a_time || (unstarted.is_empty() && waiting.is_empty());
            waiting.extend(Workgroup::new(self, kernel, launch, report, state).run(is_alone)?);
        }
        Ok(())
    }
}

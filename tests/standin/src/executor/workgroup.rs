//! The waves of one workgroup, and what they share.

use std::collections::VecDeque;

use super::contention::Contention;
use super::lds::Lds;
use super::wave::{Stop, Wave};
use super::{Gpu, Launch, Report};
use crate::fault::{Fault, Result, Rule};
use crate::isa::{Instruction, Lanes};
use crate::kernel::Kernel;

/// All that a workgroup keeps while others run.
pub(super) struct State {
    pub die: usize,
    unit: usize,
    pub lds: Lds,
    pub contention: Contention,
    pub instructions_left: u64,
    /// The latest time at which one of its waves has ended or reached a barrier.
    clock: u64,
    /// The waves reach the caches in the order of their clocks. Otherwise each runs alone up to its
    /// next barrier, which is faster.
    interleaves: bool,
    /// The waves that have yet to reach the next barrier, in the order in which they go on. They are
    /// large, and change places often.
    running: VecDeque<Box<Wave>>,
    at_barrier: VecDeque<Box<Wave>>,
    /// One bit for each wave that has read the clock since the last barrier.
    timing_waves: u32,
    /// One bit for each wave that has had a load in flight since the last barrier.
    loading_waves: u32,
    /// The offset of each wave's latest load instruction.
    latest_loads: [u64; u32::BITS as usize],
}

impl State {
    pub fn new(gpu: &Gpu, kernel: &Kernel, launch: Launch<'_>, id: u32) -> Self {
        let ((die, unit), size) = (gpu.dealing.place(id), launch.workgroup_size);
        let waves = 0..size.div_ceil(kernel.descriptor.wave_size);
        let wave = |index| Box::new(Wave::new(kernel, id, index, size, gpu.clock));
        Self {
            die,
            unit,
            lds: Lds::new(kernel.descriptor.lds_size + launch.dynamic_lds),
            contention: Contention::default(),
            instructions_left: gpu.instruction_limit,
            clock: gpu.clock,
            interleaves: kernel.reads_clock || gpu.returns_loads_in_order || gpu.latency.queue > 0,
            running: waves.map(wave).collect(),
            at_barrier: VecDeque::new(),
            timing_waves: 0,
            loading_waves: 0,
            latest_loads: Default::default(),
        }
    }

    /// The latest time at which `wave` may use a cache before those in `running` have had their turn.
    /// Of two at one time, the lower goes first.
    fn horizon(&self, wave: &Wave) -> u64 {
        let next = self.running.front().filter(|_| self.interleaves);
        next.map_or(u64::MAX, |next| next.clock - u64::from(next.index < wave.index))
    }

    /// Takes back a wave that has stopped short of its barrier.
    fn put_back(&mut self, wave: Box<Wave>) {
        let turn = |wave: &Wave| (wave.clock, wave.index);
        let place =
            self.running.partition_point(|other| self.interleaves && turn(other) < turn(&wave));
        self.running.insert(place, wave);
    }

    fn pass_barrier(&mut self) {
        std::mem::swap(&mut self.running, &mut self.at_barrier);
        self.running.make_contiguous().sort_unstable_by_key(|wave| wave.index);
        self.running.iter_mut().for_each(|wave| wave.clock = self.clock);
        self.lds.pass_barrier();
        self.timing_waves = 0;
        let still_loading = self.running.iter().filter(|wave| wave.in_flight.has_vector_load());
        self.loading_waves = still_loading.fold(0, |set, wave| set | 1 << wave.index);
    }
}

/// A workgroup whose turn it is.
pub(super) struct Workgroup<'a> {
    pub gpu: &'a mut Gpu,
    pub kernel: &'a Kernel,
    pub launch: Launch<'a>,
    pub report: &'a mut Report,
    pub state: State,
    /// Room for a vector instruction's sources and results, so that none clears its own.
    pub sources: [Lanes; 3],
    pub results: Lanes,
}

impl<'a> Workgroup<'a> {
    pub fn new(
        gpu: &'a mut Gpu,
        kernel: &'a Kernel,
        launch: Launch<'a>,
        report: &'a mut Report,
        state: State,
    ) -> Self {
        Self { gpu, kernel, launch, report, state, sources: [[0; 64]; 3], results: [0; 64] }
    }

    /// The compute unit of a wave. Unless its kernel asks for one, RDNA spreads them over a pair.
    pub fn unit_of(&self, wave: u32) -> usize {
        self.state.unit ^ usize::from(self.kernel.descriptor.spans_two_units && wave % 2 == 1)
    }

    /// Runs to the end, unless a wave waits for another workgroup. The state is then returned.
    /// A workgroup that `is_alone` has nobody to give way to.
    pub fn run(mut self, is_alone: bool) -> Result<Option<State>> {
        while let Some(mut wave) = self.state.running.pop_front() {
            let horizon = self.state.horizon(&wave);
            let stop = wave.run(&mut self, horizon)?;
            if matches!(stop, Stop::GiveWay | Stop::Ahead) {
                self.state.put_back(wave);
                if stop == Stop::GiveWay && !is_alone {
                    return Ok(Some(self.state));
                }
                continue;
            }
            self.state.clock = self.state.clock.max(wave.clock);
            // A barrier waits only for the waves that have not ended.
            if stop == Stop::Barrier {
                self.state.at_barrier.push_back(wave);
            }
            if self.state.running.is_empty() {
                self.check_timing()?;
                self.state.pass_barrier();
            }
        }
        self.gpu.clock = self.gpu.clock.max(self.state.clock);
        Ok(None)
    }

    pub fn note_clock_read(&mut self, wave: u32) {
        self.state.timing_waves |= 1 << wave;
    }

    pub fn note_load(&mut self, wave: u32, instruction: &Instruction) {
        self.state.loading_waves |= 1 << wave;
        self.state.latest_loads[wave as usize] = instruction.offset;
    }

    /// Between two barriers waves run in any order, so one wave's load may overlap another's timing.
    /// Waves that time together mean that to happen, and a wave that only loads does not.
    fn check_timing(&self) -> Result<()> {
        let State { timing_waves, loading_waves, .. } = self.state;
        let intruders = loading_waves & !timing_waves;
        if timing_waves == 0 || intruders == 0 {
            return Ok(());
        }
        let timer = timing_waves.trailing_zeros();
        let detail = format!("no barrier parts this load from wave {timer}'s timing");
        let offset = self.state.latest_loads[intruders.trailing_zeros() as usize];
        let code = &self.kernel.instructions;
        let load = &code[code.partition_point(|instruction| instruction.offset < offset)];
        Err(self.kernel.blame(Fault::new(Rule::TimerDuringLoad, detail), load))
    }
}

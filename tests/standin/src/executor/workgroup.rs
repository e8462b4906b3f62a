//! The waves of one workgroup, and what they share.

use std::collections::VecDeque;

use super::lds::Lds;
use super::wave::{Stop, Wave};
use super::{Gpu, Launch, Report};
use crate::fault::{Result, require};
use crate::isa::Lanes;
use crate::kernel::Kernel;

/// All that a workgroup keeps while others run.
pub(super) struct State {
    pub die: usize,
    unit: usize,
    pub lds: Lds,
    pub instructions_left: u64,
    /// The latest time at which one of its waves has ended or reached a barrier.
    clock: u64,
    /// The waves that have yet to reach the next barrier.
    running: VecDeque<Wave>,
    at_barrier: VecDeque<Wave>,
    /// One bit for each wave that has read the clock since the last barrier.
    timing_waves: u32,
    /// One bit for each wave that has had a load in flight since the last barrier.
    loading_waves: u32,
}

impl State {
    pub fn new(gpu: &Gpu, kernel: &Kernel, launch: Launch<'_>, id: u32) -> Self {
        let ((die, unit), size) = (gpu.dealing.place(id), launch.workgroup_size);
        let waves = 0..size.div_ceil(kernel.descriptor.wave_size);
        Self {
            die,
            unit,
            lds: Lds::new(kernel.descriptor.lds_size + launch.dynamic_lds),
            instructions_left: gpu.instruction_limit,
            clock: gpu.clock,
            running: waves.map(|index| Wave::new(kernel, id, index, size, gpu.clock)).collect(),
            at_barrier: VecDeque::new(),
            timing_waves: 0,
            loading_waves: 0,
        }
    }

    fn pass_barrier(&mut self) {
        std::mem::swap(&mut self.running, &mut self.at_barrier);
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

    /// Runs to the end, unless a wave waits for another workgroup. The state is then returned, and
    /// that wave will go on first. A workgroup that `is_alone` has nobody to give way to.
    pub fn run(mut self, is_alone: bool) -> Result<Option<State>> {
        while let Some(mut wave) = self.state.running.pop_front() {
            let mut stop = wave.run(&mut self)?;
            while is_alone && stop == Stop::GiveWay {
                stop = wave.run(&mut self)?;
            }
            if stop == Stop::GiveWay {
                self.state.running.push_front(wave);
                return Ok(Some(self.state));
            }
            self.state.clock = self.state.clock.max(wave.clock);
            // A barrier waits only for the waves that have not ended.
            if stop == Stop::Barrier {
                self.state.at_barrier.push_back(wave);
            }
            if self.state.running.is_empty() {
                self.state.pass_barrier();
            }
        }
        self.gpu.clock = self.gpu.clock.max(self.state.clock);
        Ok(None)
    }

    /// Between two barriers waves run in any order, so one wave's load may overlap another's timing.
    pub fn note_clock_read(&mut self, wave: u32) -> Result<()> {
        self.state.timing_waves |= 1 << wave;
        let others = self.state.loading_waves & !(1 << wave);
        require!(
            others == 0,
            TimerDuringLoad,
            "wave {} may still be loading",
            others.trailing_zeros()
        );
        Ok(())
    }

    pub fn note_load(&mut self, wave: u32) -> Result<()> {
        self.state.loading_waves |= 1 << wave;
        let others = self.state.timing_waves & !(1 << wave);
        require!(
            others == 0,
            TimerDuringLoad,
            "no barrier parts this load from wave {}'s timing",
            others.trailing_zeros()
        );
        Ok(())
    }
}

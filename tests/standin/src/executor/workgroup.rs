//! The waves of one workgroup, and what they share.

use super::lds::Lds;
use super::wave::{Stop, Wave};
use super::{Gpu, Launch, Report};
use crate::fault::{Result, require};
use crate::isa::Lanes;
use crate::kernel::Kernel;

pub(super) struct Workgroup<'a> {
    pub gpu: &'a mut Gpu,
    pub die: usize,
    unit: usize,
    pub kernel: &'a Kernel,
    pub launch: Launch<'a>,
    pub report: &'a mut Report,
    pub lds: Lds,
    pub instructions_left: u64,
    /// Room for a vector instruction's sources and results, so that none clears its own.
    pub sources: [Lanes; 3],
    pub results: Lanes,
    /// One bit for each wave that has read the clock since the last barrier.
    timing_waves: u32,
    /// One bit for each wave that has had a load in flight since the last barrier.
    loading_waves: u32,
}

impl<'a> Workgroup<'a> {
    pub fn new(
        gpu: &'a mut Gpu,
        (die, unit): (usize, usize),
        kernel: &'a Kernel,
        launch: Launch<'a>,
        report: &'a mut Report,
    ) -> Self {
        Self {
            instructions_left: gpu.instruction_limit,
            gpu,
            die,
            unit,
            kernel,
            launch,
            report,
            lds: Lds::new(kernel.descriptor.lds_size + launch.dynamic_lds),
            sources: [[0; 64]; 3],
            results: [0; 64],
            timing_waves: 0,
            loading_waves: 0,
        }
    }

    /// The compute unit of a wave. Unless its kernel asks for one, RDNA spreads them over a pair.
    pub fn unit_of(&self, wave: u32) -> usize {
        self.unit ^ usize::from(self.kernel.descriptor.spans_two_units && wave % 2 == 1)
    }

    pub fn run(mut self, id: u32) -> Result<()> {
        let size = self.launch.workgroup_size;
        let mut waves: Vec<_> = (0..size.div_ceil(self.kernel.descriptor.wave_size))
            .map(|index| Wave::new(self.kernel, id, index, size))
            .collect();
        while !waves.is_empty() {
            let start = self.gpu.clock;
            let mut at_barrier = Vec::with_capacity(waves.len());
            for mut wave in waves {
                wave.clock = start;
                let stop = wave.run(&mut self)?;
                self.gpu.clock = self.gpu.clock.max(wave.clock);
                // A barrier waits only for the waves that have not ended.
                if stop == Stop::Barrier {
                    at_barrier.push(wave);
                }
            }
            waves = at_barrier;
            self.lds.pass_barrier();
            self.timing_waves = 0;
            let still_loading = waves.iter().filter(|wave| wave.in_flight.has_vector_load());
            self.loading_waves = still_loading.fold(0, |set, wave| set | 1 << wave.index);
        }
        Ok(())
    }

    /// Between two barriers waves run in any order, so one wave's load may overlap another's timing.
    pub fn note_clock_read(&mut self, wave: u32) -> Result<()> {
        self.timing_waves |= 1 << wave;
        let others = self.loading_waves & !(1 << wave);
        require!(
            others == 0,
            TimerDuringLoad,
            "wave {} may still be loading",
            others.trailing_zeros()
        );
        Ok(())
    }

    pub fn note_load(&mut self, wave: u32) -> Result<()> {
        self.loading_waves |= 1 << wave;
        let others = self.timing_waves & !(1 << wave);
        require!(
            others == 0,
            TimerDuringLoad,
            "no barrier parts this load from wave {}'s timing",
            others.trailing_zeros()
        );
        Ok(())
    }
}

//! One wave: its start, its control flow and its arithmetic.

use super::access::ARGUMENTS_ADDRESS;
use super::dealing::hardware_id;
use super::hazards::Hazards;
use super::polling::Polling;
use super::register_file::{RegisterFile, span};
use super::waits::InFlight;
use super::workgroup::Workgroup;
use crate::fault::{Result, require};
use crate::isa::{
    Condition, EXEC, HardwareRegister, Instruction, LaneFlag, Operand, Operation, SCC,
    ScalarFunction, VectorFunction,
};
use crate::kernel::Kernel;

/// A wave64 instruction occupies a 16-lane SIMD for four cycles.
const ISSUE_CYCLES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Barrier,
    /// It seems to wait for another workgroup.
    GiveWay,
    /// Another wave of its workgroup may reach the caches before it does.
    Ahead,
    End,
}

pub(super) struct Wave {
    /// Within the workgroup.
    pub index: u32,
    pub clock: u64,
    pub registers: RegisterFile,
    pub in_flight: InFlight,
    pub polling: Polling,
    /// A load was in flight when it last read the clock.
    pub last_reading_was_early: bool,
    /// It is between the two halves of a barrier.
    has_signalled: bool,
    hazards: Hazards,
    next_instruction: usize,
}

impl Wave {
    /// Sets only what the descriptor asks for. Every other register counts as never written.
    pub fn new(
        kernel: &Kernel,
        workgroup_id: u32,
        index: u32,
        workgroup_size: u32,
        clock: u64,
    ) -> Self {
        let descriptor = &kernel.descriptor;
        let wave_size = descriptor.wave_size;
        let mut registers = RegisterFile::new(descriptor.vgprs as usize, wave_size);
        let lanes = (workgroup_size - wave_size * index).min(wave_size);
        registers.set_scalar(Operand::lane_mask(EXEC, wave_size), u64::MAX >> (64 - lanes));
        if let Some(first) = descriptor.kernarg_sgpr {
            registers.set_scalar(Operand::Scalar { first, count: 2 }, ARGUMENTS_ADDRESS);
        }
        for (sgpr, id) in descriptor.workgroup_id_sgprs.into_iter().zip([workgroup_id, 0, 0]) {
            if let Some(first) = sgpr {
                registers.set_scalar(Operand::Scalar { first, count: 1 }, id.into());
            }
        }
        let ids = std::array::from_fn(|lane| u64::from(wave_size * index) + lane as u64);
        for first in 0..descriptor.work_item_id_vgprs {
            registers.scatter(
                Operand::Vector { first, count: 1 },
                if first == 0 { &ids } else { &[0; 64] },
            );
        }
        Self {
            index,
            clock,
            registers,
            in_flight: InFlight::default(),
            polling: Polling::default(),
            last_reading_was_early: false,
            has_signalled: false,
            hazards: Hazards::new(),
            next_instruction: 0,
        }
    }

    /// Runs until it has to stop, which is also at the first use of a cache after `horizon`.
    pub fn run(&mut self, group: &mut Workgroup<'_>, horizon: u64) -> Result<Stop> {
        let kernel = group.kernel;
        loop {
            let instruction = &kernel.instructions[self.next_instruction];
            if self.clock > horizon && instruction.operation.uses_caches() {
                return Ok(Stop::Ahead);
            }
            self.next_instruction += 1;
            if let Some(stop) =
                self.step(instruction, group).map_err(|fault| kernel.blame(fault, instruction))?
            {
                return Ok(stop);
            }
        }
    }

    fn step(
        &mut self,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) -> Result<Option<Stop>> {
        require!(
            group.state.instructions_left > 0,
            DoesNotEnd,
            "it is still running after {} instructions",
            group.gpu.instruction_limit
        );
        group.state.instructions_left -= 1;
        // What lay between the halves would be on neither side of the barrier.
        require!(
            !self.has_signalled || matches!(instruction.operation, Operation::AwaitBarrier),
            LdsRace,
            "the wave has signalled the barrier, and goes on without waiting for it"
        );
        self.in_flight.check(instruction, &group.kernel.target.counters)?;
        self.hazards.check(instruction, group.kernel.target)?;
        self.registers.check_written(instruction)?;

        match instruction.operation {
            Operation::Scalar(function) => {
                let result = self.compute_scalar(instruction, function);
                self.registers.set_scalar(instruction.destination, result);
            }
            Operation::SaveExec(function) => {
                let result = self.compute_scalar(instruction, function);
                self.registers.set_scalar(
                    instruction.destination,
                    self.registers.scalar(instruction.mask_destination),
                );
                self.registers.set_scalar(instruction.mask_destination, result);
            }
            Operation::Vector(function) => self.compute_vector(instruction, function, group),
            Operation::ReadFirstLane => {
                let value = self.registers.first_active_lane(instruction.sources[0])?;
                self.registers.set_scalar(instruction.destination, value.into());
            }
            Operation::ReadClock => self.read_clock(64, instruction, group)?,
            Operation::ReadRegister(HardwareRegister::Cycles { bits }) => {
                self.read_clock(bits, instruction, group)?
            }
            Operation::ReadRegister(HardwareRegister::Die) => {
                self.registers.set_scalar(instruction.destination, group.state.die as u64)
            }
            Operation::ReadRegister(HardwareRegister::Unit { lowest, bits }) => {
                let slot = self.index as usize + self.clock as usize / 4;
                let id = hardware_id(group.kernel.target, group.unit_of(self.index), slot);
                self.registers.set_scalar(instruction.destination, id >> lowest & ((1 << bits) - 1))
            }
            Operation::ScalarLoad => {
                self.scalar_load(instruction, group)?;
                return Ok(self.end_access());
            }
            Operation::GlobalLoad | Operation::GlobalStore | Operation::GlobalAtomic(_) => {
                self.global_access(instruction, group)?;
                return Ok(self.end_access());
            }
            Operation::Invalidate(depth) => self.invalidate(depth, instruction, group),
            Operation::WriteBack => self.write_back(instruction, group),
            Operation::LdsRead | Operation::LdsWrite | Operation::LdsAdd => {
                self.lds_access(instruction, group)?
            }
            Operation::Wait(counts) => self.clock = self.clock.max(self.in_flight.wait(counts)),
            Operation::WaitForAlu(_) => {}
            Operation::Nop(wait_states) => self.clock += (wait_states - 1) * ISSUE_CYCLES,
            Operation::Sleep(cycles) => {
                self.clock += cycles + ISSUE_CYCLES;
                return Ok(Some(Stop::GiveWay));
            }
            Operation::Branch(condition) => {
                let is_zero = self.registers.scalar(instruction.sources[0]) == 0;
                if condition == Condition::Always || is_zero == (condition == Condition::Zero) {
                    self.next_instruction = instruction.branch_target;
                }
            }
            Operation::Barrier => return self.check_arrival(group).map(|()| Some(Stop::Barrier)),
            Operation::SignalBarrier => {
                self.check_arrival(group)?;
                self.has_signalled = true;
            }
            Operation::AwaitBarrier => {
                require!(
                    std::mem::take(&mut self.has_signalled),
                    DoesNotEnd,
                    "the wave waits at a barrier that it has not signalled"
                );
                return Ok(Some(Stop::Barrier));
            }
            Operation::End => return Ok(Some(Stop::End)),
        }
        self.clock += ISSUE_CYCLES;
        Ok(None)
    }

    fn end_access(&mut self) -> Option<Stop> {
        self.clock += ISSUE_CYCLES;
        self.polling.take_repeat().then_some(Stop::GiveWay)
    }

    fn compute_scalar(&mut self, instruction: &Instruction, function: ScalarFunction) -> u64 {
        let scc = Operand::Scalar { first: SCC, count: 1 };
        let width = if function.wide { u64::MAX } else { u32::MAX.into() };
        let source = |index: usize| self.registers.scalar(instruction.sources[index]) & width;
        let (result, new_scc) =
            (function.compute)(source(0), source(1), self.registers.scalar(scc) != 0);
        if function.writes_scc {
            self.registers.set_scalar(scc, new_scc.into());
        }
        result
    }

    fn compute_vector(
        &mut self,
        instruction: &Instruction,
        function: VectorFunction,
        group: &mut Workgroup<'_>,
    ) {
        let exec = self.registers.exec();
        let Workgroup { sources, results, .. } = group;
        for (operand, lanes) in instruction.sources.into_iter().zip(sources.iter_mut()) {
            if operand != Operand::None {
                self.registers.gather(operand, lanes);
            }
        }
        if function.reads_mask {
            let mask = self.registers.scalar(instruction.sources[2]);
            sources[2][..span(exec)]
                .iter_mut()
                .enumerate()
                .for_each(|(lane, bit)| *bit = mask >> lane & 1);
        }
        (function.compute)(sources, &mut results[..span(exec)]);
        self.registers.scatter(instruction.destination, results);
        let lanes = (0..span(exec)).rev();
        let mask = match function.flag {
            LaneFlag::None => return,
            LaneFlag::Carry => lanes.fold(0, |mask, lane| mask << 1 | results[lane] >> 32 & 1),
            LaneFlag::Wrapped => {
                lanes.fold(0, |mask, lane| mask << 1 | u64::from(results[lane] < sources[2][lane]))
            }
            LaneFlag::Comparison => lanes.fold(0, |mask, lane| mask << 1 | results[lane]),
        };
        // Inactive lanes contribute a zero.
        self.registers.set_scalar(instruction.mask_destination, mask & exec);
    }

    /// A barrier waits for no counter, so it orders only the accesses that are complete.
    fn check_arrival(&self, group: &Workgroup<'_>) -> Result<()> {
        let alone = group.launch.workgroup_size <= group.kernel.descriptor.wave_size;
        require!(
            alone || !self.in_flight.has_lds_access(),
            LdsRace,
            "an LDS access is still in flight at the barrier"
        );
        Ok(())
    }
}

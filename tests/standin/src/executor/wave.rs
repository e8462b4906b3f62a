//! One wave: its start, its control flow and its arithmetic.

use super::access::ARGUMENTS_ADDRESS;
use super::hazards::Hazards;
use super::register_file::{RegisterFile, span};
use super::waits::{InFlight, Kind};
use super::workgroup::Workgroup;
use crate::fault::{Fault, Result, Rule, require};
use crate::isa::{
    Condition, EXEC, Instruction, LaneFlag, Operand, Operation, SCC, ScalarFunction, VectorFunction,
};
use crate::kernel::Kernel;

/// A wave64 instruction occupies a 16-lane SIMD for four cycles.
const ISSUE_CYCLES: u64 = 4;
/// Invented, like the other latencies that no cache decides, but of the right order.
const CLOCK_READ_CYCLES: u64 = 20;
const FROZEN_CLOCK: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Barrier,
    End,
}

pub(super) struct Wave {
    /// Within the workgroup.
    pub index: u32,
    pub clock: u64,
    pub registers: RegisterFile,
    pub in_flight: InFlight,
    hazards: Hazards,
    next_instruction: usize,
}

impl Wave {
    /// Sets only what the descriptor asks for. Every other register counts as never written.
    pub fn new(kernel: &Kernel, workgroup_id: u32, index: u32, workgroup_size: u32) -> Self {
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
            clock: 0,
            registers,
            in_flight: InFlight::default(),
            hazards: Hazards::new(),
            next_instruction: 0,
        }
    }

    pub fn run(&mut self, group: &mut Workgroup<'_>) -> Result<Stop> {
        let kernel = group.kernel;
        loop {
            let instruction = &kernel.instructions[self.next_instruction];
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
            group.instructions_left > 0,
            DoesNotEnd,
            "it is still running after {} instructions",
            group.gpu.instruction_limit
        );
        group.instructions_left -= 1;
        self.in_flight.check(instruction)?;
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
            Operation::ReadClock => self.read_clock(instruction, group)?,
            Operation::ScalarLoad => self.scalar_load(instruction, group)?,
            Operation::GlobalLoad | Operation::GlobalStore | Operation::GlobalAtomicAdd => {
                self.global_access(instruction, group)?
            }
            Operation::Invalidate(depth) => self.invalidate(depth, instruction, group),
            Operation::LdsRead | Operation::LdsWrite | Operation::LdsAdd => {
                self.lds_access(instruction, group)?
            }
            Operation::Wait(counts) => self.clock = self.clock.max(self.in_flight.wait(counts)),
            Operation::Nop(wait_states) => self.clock += (wait_states - 1) * ISSUE_CYCLES,
            Operation::Branch(condition) => {
                let is_zero = self.registers.scalar(instruction.sources[0]) == 0;
                if condition == Condition::Always || is_zero == (condition == Condition::Zero) {
                    self.next_instruction = instruction.branch_target;
                }
            }
            Operation::Barrier => {
                // A barrier waits for no counter, so it orders only the accesses that are complete.
                let alone = group.launch.workgroup_size <= group.kernel.descriptor.wave_size;
                require!(
                    alone || !self.in_flight.has_lds_access(),
                    LdsRace,
                    "an LDS access is still in flight at the barrier"
                );
                return Ok(Some(Stop::Barrier));
            }
            Operation::End => return Ok(Some(Stop::End)),
        }
        self.clock += ISSUE_CYCLES;
        Ok(None)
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

    fn read_clock(&mut self, instruction: &Instruction, group: &mut Workgroup<'_>) -> Result<()> {
        require!(
            !self.in_flight.has_vector_load(),
            TimerDuringLoad,
            "the clock waits for no load, so `s_waitcnt vmcnt(0)` must come first"
        );
        if let Some((what, counter)) = self.in_flight.unfinished_write() {
            let detail = format!("{what} needs a wait on {counter} first");
            return Err(Fault::new(Rule::TimerDuringWrite, detail));
        }
        group.note_clock_read(self.index)?;
        if group.gpu.records_accesses {
            group.report.clock_reads.push(group.gpu.instruction_limit - group.instructions_left);
        }
        let now = if group.gpu.clock_is_frozen { FROZEN_CLOCK } else { self.clock };
        self.registers.set_scalar(instruction.destination, now);
        self.in_flight.issue(
            Kind::ScalarMemory,
            instruction,
            self.clock + CLOCK_READ_CYCLES,
            group.kernel.target,
        );
        Ok(())
    }
}

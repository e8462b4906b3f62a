//! Dependencies that the hardware does not check: the manuals' table "Required Software-inserted
//! Wait States", and their rule on clauses. The rows left out concern instructions or operands
//! that the decoder refuses.

use super::sgpr_pairs::SgprPairs;
use crate::fault::{Fault, Result, Rule, require};
use crate::isa::{EXEC, Instruction, Operation, REGISTER_COUNT, Registers, register_name};
use crate::target::Target;

/// Longer ago than any rule looks back.
const LONG_AGO: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum MemoryUnit {
    Scalar,
    Vector,
}

/// A run of adjacent memory instructions for one unit.
struct Clause {
    unit: MemoryUnit,
    reads: Registers,
    writes: Registers,
}

pub(super) struct Hazards {
    /// Wait states so far: one for each instruction, and more for a long `s_nop`.
    now: u64,
    /// The value of `now` right after the vector ALU last wrote each register.
    alu_wrote: [u64; REGISTER_COUNT],
    /// Likewise after a store of more than 64 bits last took its data from each.
    widely_stored: [u64; REGISTER_COUNT],
    last_wide_store: u64,
    clause: Option<Clause>,
    pairs: SgprPairs,
}

impl Hazards {
    pub fn new() -> Self {
        Self {
            now: LONG_AGO,
            alu_wrote: [0; REGISTER_COUNT],
            widely_stored: [0; REGISTER_COUNT],
            last_wide_store: 0,
            clause: None,
            pairs: SgprPairs::default(),
        }
    }

    /// Checks an instruction against those before it, then records it.
    pub fn check(&mut self, instruction: &Instruction, target: &Target) -> Result<()> {
        if target.guards_sgpr_pairs {
            self.pairs.check(instruction)?;
        }
        let owed = &target.wait_states;
        let sgprs = || instruction.reads.shared_with(Registers::SCALAR).iter();
        let exec = [EXEC, EXEC + 1];
        let mut unit = None;
        match instruction.operation {
            Operation::Vector(_) => self.check_distance(sgprs(), owed.sgpr_to_vector_alu)?,
            Operation::ReadFirstLane => {
                self.check_distance(
                    instruction.reads.without(Registers::SCALAR).iter(),
                    owed.vgpr_to_read_lane,
                )?;
                self.check_distance(exec.into_iter(), owed.exec_to_read_lane)?;
            }
            Operation::GlobalLoad | Operation::GlobalStore | Operation::GlobalAtomic(_) => {
                self.check_distance(sgprs().chain(exec), owed.sgpr_to_vector_memory)?;
                unit = Some(MemoryUnit::Vector);
            }
            Operation::Invalidate(_) => unit = Some(MemoryUnit::Vector),
            Operation::ScalarLoad | Operation::ReadClock => unit = Some(MemoryUnit::Scalar),
            _ => {}
        }
        match unit {
            Some(unit) if target.replays_clauses => self.extend_clause(unit, instruction)?,
            _ => self.clause = None,
        }

        // Only so soon after such a store is the search worth its time.
        if self.now - self.last_wide_store < owed.wide_store_to_vgpr {
            for register in instruction.writes.iter() {
                require!(
                    self.now - self.widely_stored[register] >= owed.wide_store_to_vgpr,
                    Hazard,
                    "a wide store may still read {}",
                    register_name(register)
                );
            }
        }

        self.now +=
            if let Operation::Nop(wait_states) = instruction.operation { wait_states } else { 1 };
        if matches!(instruction.operation, Operation::Vector(_) | Operation::ReadFirstLane) {
            instruction.writes.iter().for_each(|register| self.alu_wrote[register] = self.now);
        }
        let data = instruction.sources[2];
        if matches!(instruction.operation, Operation::GlobalStore) && data.count() > 2 {
            data.registers().iter().for_each(|register| self.widely_stored[register] = self.now);
            self.last_wide_store = self.now;
        }
        Ok(())
    }

    fn check_distance(&self, registers: impl Iterator<Item = usize>, owed: u64) -> Result<()> {
        if owed == 0 {
            return Ok(());
        }
        for register in registers {
            let passed = self.now - self.alu_wrote[register];
            require!(
                passed >= owed,
                Hazard,
                "the vector ALU wrote {} {passed} wait states ago, and this read needs {owed}",
                register_name(register)
            );
        }
        Ok(())
    }

    fn extend_clause(&mut self, unit: MemoryUnit, instruction: &Instruction) -> Result<()> {
        let (mut reads, mut writes) = (instruction.reads, instruction.writes);
        let earlier = self.clause.as_ref().filter(|clause| clause.unit == unit);
        if let Some(clause) = earlier {
            (reads, writes) = (reads.with(clause.reads), writes.with(clause.writes));
        }
        // A lone vector load may overwrite its address, as LLVM's code does.
        let is_exempt = earlier.is_none() && unit == MemoryUnit::Vector;
        if let Some(register) = reads.shared_with(writes).lowest().filter(|_| !is_exempt) {
            let name = register_name(register);
            return Err(Fault::new(
                Rule::Hazard,
                format!(
                    "a clause overwrites its source {name}, which an XNACK replay would read again"
                ),
            ));
        }
        self.clause = Some(Clause { unit, reads, writes });
        Ok(())
    }
}

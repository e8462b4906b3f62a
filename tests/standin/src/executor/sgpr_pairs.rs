//! RDNA 4's rule on SGPRs ("Data Dependency Resolution"): once the vector ALU has read either of a
//! pair, whatever is written to that pair later may be read only after an `s_wait_alu`.

use crate::fault::{Fault, Result, Rule};
use crate::isa::{AluWrites, Instruction, Operation, Registers, VCC, register_name};

#[derive(Default)]
pub(super) struct SgprPairs {
    /// Both halves of each pair that the vector ALU has read.
    exposed: Registers,
    /// Those of them with a write that no wait has covered.
    scalar_wrote: Registers,
    vector_wrote: Registers,
}

impl SgprPairs {
    /// Checks an instruction against those before it, then records it.
    pub fn check(&mut self, instruction: &Instruction) -> Result<()> {
        let is_vector = match instruction.operation {
            Operation::Vector(_) | Operation::ReadFirstLane => true,
            Operation::Scalar(_)
            | Operation::SaveExec(_)
            | Operation::ReadRegister(_)
            | Operation::Branch(_) => false,
            Operation::WaitForAlu(writes) => {
                self.wait(writes);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let unready =
            if is_vector { self.scalar_wrote.with(self.vector_wrote) } else { self.scalar_wrote };
        if let Some(register) = instruction.reads.shared_with(unready).lowest() {
            let name = register_name(register);
            let detail = format!(
                "the vector ALU has read {name}'s pair, so its new value needs `s_wait_alu`"
            );
            return Err(Fault::new(Rule::Hazard, detail));
        }
        if is_vector {
            for sgpr in instruction.reads.iter().take_while(|&register| register <= VCC + 1) {
                self.exposed = self.exposed.with(pair_of(sgpr));
            }
        }
        let wrote = if is_vector { &mut self.vector_wrote } else { &mut self.scalar_wrote };
        *wrote = wrote.with(instruction.writes.shared_with(self.exposed));
        Ok(())
    }

    fn wait(&mut self, writes: AluWrites) {
        if writes.scalar {
            self.scalar_wrote = Registers::default();
        }
        if writes.vector_to_sgpr {
            self.vector_wrote = self.vector_wrote.shared_with(pair_of(VCC));
        }
        if writes.vector_to_vcc {
            self.vector_wrote = self.vector_wrote.without(pair_of(VCC));
        }
    }
}

fn pair_of(sgpr: usize) -> Registers {
    Registers::only(sgpr).with(Registers::only(sgpr ^ 1))
}

//! A decoded kernel, and the checks that need no run. They cover every reachable instruction,
//! whether or not a test's arguments lead there.

use std::collections::BTreeMap;

use crate::code_object::{Descriptor, Metadata};
use crate::fault::{Fault, Result, Rule, require};
use crate::isa::{self, Condition, FIRST_VGPR, Instruction, Operation, VCC, register_name};
use crate::llvm::Line;
use crate::target::Target;

/// A kernel that is ready to run.
#[derive(Debug)]
pub struct Kernel {
    /// The target that it was assembled for.
    pub target: &'static Target,
    /// What it tells the runtime.
    pub metadata: Metadata,
    /// What it tells the hardware.
    pub descriptor: Descriptor,
    /// The reachable instructions, in the order of their addresses.
    pub(crate) instructions: Vec<Instruction>,
    /// One of them reads the clock.
    pub(crate) reads_clock: bool,
}

impl Kernel {
    pub(crate) fn decode(
        target: &'static Target,
        metadata: Metadata,
        descriptor: Descriptor,
        listing: &[Line],
        entry: u64,
    ) -> Result<Self> {
        let mut kernel =
            Self { target, metadata, descriptor, instructions: Vec::new(), reads_clock: false };
        kernel.check_declarations()?;
        kernel.instructions = reachable(&kernel.metadata, target, listing, entry)?;
        kernel.reads_clock =
            kernel.instructions.iter().any(|instruction| instruction.operation.reads_clock());
        for instruction in &kernel.instructions {
            kernel
                .check_registers(instruction)
                .map_err(|fault| kernel.blame(fault, instruction))?;
        }
        kernel.check_padding(listing, entry)?;
        Ok(kernel)
    }

    pub(crate) fn blame(&self, fault: Fault, instruction: &Instruction) -> Fault {
        fault.at(&self.metadata.name, instruction.offset, &instruction.text)
    }

    /// The runtime believes the metadata and the hardware the descriptor, so they must agree.
    fn check_declarations(&self) -> Result<()> {
        let (metadata, descriptor) = (&self.metadata, &self.descriptor);
        let name = &metadata.name;
        for (what, noted, described) in [
            ("argument size", metadata.kernarg_size, descriptor.kernarg_size),
            ("LDS size", metadata.lds_size, descriptor.lds_size),
            ("wave size", metadata.wavefront_size, descriptor.wave_size),
        ] {
            require!(
                noted == described,
                BadCodeObject,
                "{name}'s {what} is {noted} in the metadata and {described} in the descriptor"
            );
        }
        require!(
            descriptor.lds_size <= 64 << 10,
            BadCodeObject,
            "{name} asks for more than 64 KiB of LDS"
        );
        let mut free = 0;
        for argument in &metadata.arguments {
            let (offset, size) = (argument.offset, argument.size);
            require!(
                offset >= free && offset.is_multiple_of(size.next_power_of_two().min(8)),
                BadCodeObject,
                "{name}'s argument at {offset} is misaligned or overlaps the one before"
            );
            free = offset + size;
        }
        require!(
            free <= metadata.kernarg_size,
            BadCodeObject,
            "{name}'s arguments end at {free}, beyond the declared size"
        );
        Ok(())
    }

    fn check_registers(&self, instruction: &Instruction) -> Result<()> {
        let sgprs = self.descriptor.sgprs.min(self.metadata.sgprs) as usize;
        let vgprs = self.descriptor.vgprs.min(self.metadata.vgprs) as usize;
        for register in instruction.reads.with(instruction.writes).iter() {
            require!(
                !(sgprs..VCC).contains(&register) && register < FIRST_VGPR + vgprs,
                UndeclaredRegister,
                "{} lies outside the {sgprs} SGPRs and {vgprs} VGPRs",
                register_name(register)
            );
        }
        Ok(())
    }

    fn check_padding(&self, listing: &[Line], entry: u64) -> Result<()> {
        let end_of_code = listing.last().map_or(0, |line| line.offset + line.size);
        let end_of_kernel = self.instructions.last().map_or(0, |last| entry + last.offset + 4);
        let (padding, needed) = (end_of_code - end_of_kernel, self.target.prefetch_bytes);
        require!(
            padding >= needed,
            BadCodeObject,
            "{padding} bytes follow {}, and instruction prefetch may read {needed}",
            self.metadata.name
        );
        Ok(())
    }
}

/// Decodes whatever control can reach from `entry`, and resolves the branches.
fn reachable(
    metadata: &Metadata,
    target: &Target,
    listing: &[Line],
    entry: u64,
) -> Result<Vec<Instruction>> {
    let name = &metadata.name;
    let line_at = |offset: u64| {
        let index = listing.binary_search_by_key(&offset, |line| line.offset).ok()?;
        Some(&listing[index]).filter(|line| offset >= entry && line.text != "s_code_end")
    };
    let first = line_at(entry).ok_or_else(|| {
        Fault::new(Rule::BadCodeObject, format!("{name}'s descriptor points at no code"))
    })?;
    let mut decoded = BTreeMap::new();
    let mut unvisited = vec![first];
    while let Some(line) = unvisited.pop() {
        if decoded.contains_key(&line.offset) {
            continue;
        }
        let fault =
            |rule, detail: &str| Fault::new(rule, detail).at(name, line.offset - entry, &line.text);
        let instruction =
            isa::decode(&line.text, line.offset - entry, metadata.wavefront_size, target)
                .ok_or_else(|| {
                    fault(Rule::UnknownInstruction, "the executor has no rule for it")
                })?;
        let next = line.offset + line.size;
        // A branch counts signed words from the instruction after it.
        let target = next.wrapping_add_signed(4 * i64::from(line.first_word as i16));
        let successors: &[u64] = match instruction.operation {
            Operation::End => &[],
            Operation::Branch(Condition::Always) => &[target],
            Operation::Branch(_) => &[target, next],
            _ => &[next],
        };
        for &successor in successors {
            unvisited.push(
                line_at(successor)
                    .ok_or_else(|| fault(Rule::DoesNotEnd, "control leaves the kernel's code"))?,
            );
        }
        decoded.insert(line.offset, (instruction, target));
    }
    let offsets: Vec<u64> = decoded.keys().copied().collect();
    let resolve = |(instruction, target)| Instruction {
        branch_target: offsets.partition_point(|&offset| offset < target),
        ..instruction
    };
    Ok(decoded.into_values().map(resolve).collect())
}

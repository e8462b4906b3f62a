//! A wave's scalar loads, LDS accesses and orders to the caches.

use super::Access;
use super::register_file::active_lanes;
use super::waits::Kind;
use super::wave::Wave;
use super::workgroup::Workgroup;
use crate::cache_bits::CacheBits;
use crate::fault::{Result, require};
use crate::isa::{Instruction, Operand, Operation};
use crate::model::{AccessKind, Behaviour, MemoryKind, Request};

/// Where kernels find their arguments. No process has an address this high, so an access near it
/// is meant for the arguments, and can be held against their declared size.
pub(super) const ARGUMENTS_ADDRESS: u64 = 0xa5a5_ffff_f000_0000;
const ARGUMENTS_WINDOW: u64 = 1 << 20;

const LDS_CYCLES: u64 = 64;
const ARGUMENT_CYCLES: u64 = 40;

impl Wave {
    pub(super) fn scalar_load(
        &mut self,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) -> Result<()> {
        let [base, offset, _] = instruction.sources;
        let address = self
            .registers
            .scalar(base)
            .wrapping_add(self.registers.scalar(offset))
            .wrapping_add_signed(instruction.address_offset);
        require!(
            address.is_multiple_of(4),
            Misaligned,
            "the hardware would drop the low bits of {address:#x}"
        );
        let Operand::Scalar { first, count } = instruction.destination else {
            unreachable!("the decoder demands SGPRs")
        };
        let unit = group.unit_of(self.index);
        let completed = if address.wrapping_sub(ARGUMENTS_ADDRESS) < ARGUMENTS_WINDOW {
            for word in 0..count {
                let offset = (address - ARGUMENTS_ADDRESS) as usize + 4 * word;
                self.registers.set_sgpr(first + word, argument_word(group, offset)?);
            }
            self.clock + ARGUMENT_CYCLES
        } else {
            let gpu = &mut *group.gpu;
            let region = gpu.memory.region(address, 4 * count as u64)?;
            for word in 0..count {
                self.registers
                    .set_sgpr(first + word, Some(region.read_word(address + 4 * word as u64)));
            }
            let (kind, physical) = (AccessKind::ScalarLoad, region.physical(address));
            let (caches, is_cached) =
                (&mut gpu.dies[group.state.die], region.kind == MemoryKind::Cached);
            self.polling.note(instruction, address, is_cached);
            let words = caches.caches().words([physical].into_iter(), 4 * count as u64);
            let request = Request { kind, words, behaviour: Behaviour::default() };
            let served = caches.request(unit, physical, is_cached, request);
            let completed = self.clock + gpu.latency.of(served.level) + served.detour(&gpu.latency);
            if gpu.records_accesses {
                group.report.accesses.push(Access {
                    kind,
                    die: group.state.die,
                    unit,
                    wave: self.index,
                    address,
                    bits: instruction.cache_bits,
                    level: served.level,
                    issued: self.clock,
                    completed,
                });
            }
            completed
        };
        self.in_flight.issue(Kind::ScalarMemory, instruction, completed, group.kernel.target);
        Ok(())
    }

    pub(super) fn invalidate(
        &mut self,
        depth: Option<usize>,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) {
        if let Some(depth) = depth {
            let unit = group.unit_of(self.index);
            group.gpu.dies[group.state.die].invalidate(unit, depth);
        }
        let completed = self.clock + group.gpu.latency.l1;
        self.in_flight.issue(Kind::Invalidation, instruction, completed, group.kernel.target);
    }

    pub(super) fn write_back(&mut self, instruction: &Instruction, group: &mut Workgroup<'_>) {
        // The manual does not say what it does with no lane active, so it is taken to do nothing.
        if instruction.cache_bits.shares_a_bit_with(CacheBits::SYSTEM) && self.registers.exec() != 0
        {
            let unit = group.unit_of(self.index);
            group.gpu.dies[group.state.die].write_back(unit);
            group.gpu.has_dirty_lines = false;
        }
        let completed = self.clock + group.gpu.latency.memory;
        self.in_flight.issue(Kind::VectorStore, instruction, completed, group.kernel.target);
    }

    pub(super) fn lds_access(
        &mut self,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) -> Result<()> {
        if matches!(instruction.operation, Operation::LdsWrite) {
            self.check_last_reading()?;
        }
        let data = data_of(instruction);
        let size = 4 * data.count() as u64;
        self.registers.gather(instruction.sources[0], &mut group.results);
        for lane in active_lanes(self.registers.exec()) {
            let start = group.results[lane].wrapping_add_signed(instruction.address_offset);
            // Whether an unaligned access works depends on a mode that the driver sets.
            require!(
                start & (size - 1) == 0,
                Misaligned,
                "lane {lane} moves {size} bytes at LDS byte {start}"
            );
            for word in 0..data.count() {
                let address = start + 4 * word as u64;
                match instruction.operation {
                    Operation::LdsRead => {
                        self.registers.lanes_to_write(data, word)[lane] =
                            group.state.lds.read(address, self.index)?
                    }
                    Operation::LdsAdd => group.state.lds.add(
                        address,
                        self.index,
                        self.registers.lanes(data, word)[lane],
                    )?,
                    _ => group.state.lds.write(
                        address,
                        self.index,
                        self.registers.lanes(data, word)[lane],
                    )?,
                }
            }
        }
        self.in_flight.issue(Kind::Lds, instruction, self.clock + LDS_CYCLES, group.kernel.target);
        Ok(())
    }
}

/// The VGPRs that a global or LDS instruction loads or stores.
pub(super) fn data_of(instruction: &Instruction) -> Operand {
    match instruction.operation {
        Operation::GlobalStore | Operation::GlobalAtomic(_) => instruction.sources[2],
        Operation::LdsWrite | Operation::LdsAdd => instruction.sources[1],
        _ => instruction.destination,
    }
}

/// `None` for padding between arguments, which a wide load may cover but nothing may use.
fn argument_word(group: &Workgroup<'_>, offset: usize) -> Result<Option<u32>> {
    let bytes = group.launch.arguments;
    require!(
        offset + 4 <= bytes.len(),
        UndeclaredArgument,
        "byte {} lies beyond the {} declared",
        offset + 3,
        bytes.len()
    );
    let mut arguments = group.kernel.metadata.arguments.iter();
    let is_declared = arguments.any(|argument| {
        (argument.offset..argument.offset + argument.size).contains(&(offset as u32))
    });
    Ok(is_declared.then(|| u32::from_le_bytes(std::array::from_fn(|byte| bytes[offset + byte]))))
}

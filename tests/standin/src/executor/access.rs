//! A wave's memory instructions: scalar, global and LDS.

use super::register_file::active_lanes;
use super::waits::Kind;
use super::wave::Wave;
use super::workgroup::Workgroup;
use super::{Access, AccessKind};
use crate::fault::{Result, require};
use crate::isa::{Instruction, Operand, Operation};
use crate::model::{Level, MemoryKind, Region};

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
            let level =
                gpu.caches.request(region.physical(address), region.kind == MemoryKind::Cached);
            let completed = self.clock + gpu.latency.of(level);
            if gpu.records_accesses {
                let (kind, bits) = (AccessKind::ScalarLoad, instruction.cache_bits);
                group.accesses.push(Access {
                    kind,
                    address,
                    bits,
                    level,
                    issued: self.clock,
                    completed,
                });
            }
            completed
        };
        self.in_flight.issue(Kind::ScalarMemory, instruction, completed, group.kernel.target);
        Ok(())
    }

    pub(super) fn global_access(
        &mut self,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) -> Result<()> {
        let is_load = matches!(instruction.operation, Operation::GlobalLoad);
        let [lane_address, base, stored] = instruction.sources;
        let data = if is_load { instruction.destination } else { stored };
        let size = 4 * data.count() as u64;
        let lanes = active_lanes(self.registers.exec());
        if is_load && self.registers.exec() != 0 {
            group.note_load(self.index)?;
        }

        // With a scalar base the lanes hold unsigned 32-bit offsets, and without one whole addresses.
        let base = self.registers.scalar(base).wrapping_add_signed(instruction.address_offset);
        let addresses = &mut group.results;
        self.registers.gather(lane_address, addresses);
        let gpu = &mut *group.gpu;
        let mut regions: [Option<&Region>; 64] = [None; 64];
        let mut previous: Option<&Region> = None;
        for lane in lanes.clone() {
            let address = addresses[lane].wrapping_add(base);
            require!(
                address.is_multiple_of(4),
                Misaligned,
                "lane {lane} has the address {address:#x}"
            );
            if !previous.is_some_and(|region| region.holds(address, size)) {
                previous = Some(gpu.memory.region(address, size)?);
            }
            (addresses[lane], regions[lane]) = (address, previous);
        }
        let located =
            || lanes.clone().filter_map(|lane| Some((lane, addresses[lane], regions[lane]?)));

        // A loop of its own, so that the host's cache misses overlap.
        for word in 0..data.count() {
            let step = 4 * word as u64;
            if is_load {
                let values = self.registers.lanes_to_write(data, word);
                for (lane, address, region) in located() {
                    let is_corrupted = gpu.corrupts_loads && region.kind == MemoryKind::Cached;
                    values[lane] =
                        region.read_word(address + step).wrapping_add(is_corrupted.into());
                }
            } else {
                let values = self.registers.lanes(data, word);
                located().for_each(|(lane, address, region)| {
                    region.write_word(address + step, values[lane])
                });
            }
        }

        let first_record = group.accesses.len();
        let (kind, bits) =
            (if is_load { AccessKind::Load } else { AccessKind::Store }, instruction.cache_bits);
        let (mut slowest, mut level, mut previous_line) = (None, Level::L1, None);
        for (_, address, region) in located() {
            let physical = region.physical(address);
            // Neighbouring lanes in one line share a request.
            let line = Some(gpu.caches.l2_line_of(physical));
            if std::mem::replace(&mut previous_line, line) != line {
                level = match (is_load, region.kind) {
                    (true, MemoryKind::Cached) => gpu.caches.load(physical, bits),
                    (_, memory) => gpu.caches.request(physical, memory == MemoryKind::Cached),
                };
                slowest = slowest.max(Some(level));
            }
            if gpu.records_accesses {
                group.accesses.push(Access {
                    kind,
                    address,
                    bits,
                    level,
                    issued: self.clock,
                    completed: 0,
                });
            }
        }
        let completed = self.clock + slowest.map_or(0, |level| gpu.latency.of(level));
        group.accesses[first_record..].iter_mut().for_each(|access| access.completed = completed);
        let kind = if is_load { Kind::VectorLoad } else { Kind::VectorStore };
        self.in_flight.issue(kind, instruction, completed, group.kernel.target);
        Ok(())
    }

    pub(super) fn lds_access(
        &mut self,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) -> Result<()> {
        let [lane_address, written, _] = instruction.sources;
        let is_read = matches!(instruction.operation, Operation::LdsRead);
        let data = if is_read { instruction.destination } else { written };
        let size = 4 * data.count() as u64;
        self.registers.gather(lane_address, &mut group.results);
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
                            group.lds.read(address, self.index)?
                    }
                    Operation::LdsAdd => group.lds.add(
                        address,
                        self.index,
                        self.registers.lanes(data, word)[lane],
                    )?,
                    _ => group.lds.write(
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

//! A wave's memory instructions: scalar, global and LDS.

use super::register_file::{active_lanes, span};
use super::waits::Kind;
use super::wave::Wave;
use super::workgroup::Workgroup;
use super::{Access, Gpu};
use crate::cache_bits::CacheBits;
use crate::fault::{Result, require};
use crate::isa::{Instruction, Lanes, Operand, Operation};
use crate::model::{AccessKind, Behaviour, Level, Memory, MemoryKind, Operator, Region};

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
            let level = gpu.dies[group.die].request(
                region.physical(address),
                region.kind == MemoryKind::Cached,
                Behaviour::default(),
            );
            let completed = self.clock + gpu.latency.of(level);
            if gpu.records_accesses {
                let (kind, bits) = (AccessKind::ScalarLoad, instruction.cache_bits);
                group.report.accesses.push(Access {
                    kind,
                    die: group.die,
                    unit,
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
        let kind = match instruction.operation {
            Operation::GlobalLoad => AccessKind::Load,
            Operation::GlobalStore => AccessKind::Store,
            _ => AccessKind::Atomic,
        };
        let unit = group.unit_of(self.index);
        let returns_data = instruction.destination != Operand::None;
        if kind == AccessKind::Store {
            self.check_last_reading()?;
        }
        let mut lanes_left = self.registers.exec();
        if returns_data && lanes_left != 0 {
            group.note_load(self.index)?;
        }

        // With a scalar base the lanes hold unsigned 32-bit offsets, and without one whole addresses.
        let [lane_address, base, _] = instruction.sources;
        let base = self.registers.scalar(base).wrapping_add_signed(instruction.address_offset);
        let addresses = &mut group.results;
        self.registers.gather(lane_address, addresses);
        addresses[..span(lanes_left)]
            .iter_mut()
            .for_each(|address| *address = address.wrapping_add(base));

        let Gpu {
            memory,
            dies,
            latency,
            recorded,
            operators,
            records_accesses,
            corrupts_loads,
            has_dirty_lines,
            ..
        } = &mut *group.gpu;
        let caches = &mut dies[group.die];
        let bits = instruction.cache_bits;
        let in_l2 = Operator::behaviour(operators, kind, bits);
        let first_record = group.report.accesses.len();
        let mut cycles = 0;
        // One allocation at a time, though the lanes hardly ever span several.
        while lanes_left != 0 {
            let size = instruction.narrow_bytes.unwrap_or(4 * data_of(instruction).count() as u64);
            let (region, lanes) = locate(memory, addresses, lanes_left, size)?;
            lanes_left &= !lanes;
            let is_cached = region.kind == MemoryKind::Cached;
            if is_cached {
                group.report.dies |= 1 << group.die;
                group.report.units |= 1 << unit;
                *has_dirty_lines |= kind != AccessKind::Load;
            }
            self.move_data(instruction, region, addresses, lanes, *corrupts_loads && is_cached);

            let (mut level, mut previous_line) = (Level::L1, None);
            for address in active_lanes(lanes).map(|lane| addresses[lane]) {
                let physical = region.physical(address);
                // Neighbouring lanes in one line share a request.
                let line = Some(caches.l2_line_of(physical));
                if std::mem::replace(&mut previous_line, line) != line {
                    level = if is_cached {
                        caches.access(physical, kind, bits, in_l2)
                    } else {
                        caches.request(physical, false, in_l2)
                    };
                    cycles = cycles.max(match recorded {
                        Some(card) if is_cached => {
                            card.cycles(level, physical, latency.memory.saturating_sub(latency.l2))
                        }
                        _ => latency.of(level),
                    });
                }
                if *records_accesses {
                    group.report.accesses.push(Access {
                        kind,
                        die: group.die,
                        unit,
                        address,
                        bits,
                        level,
                        issued: self.clock,
                        completed: 0,
                    });
                }
            }
        }
        let completed = self.clock + cycles;
        group.report.accesses[first_record..]
            .iter_mut()
            .for_each(|access| access.completed = completed);
        let kind = if returns_data { Kind::VectorLoad } else { Kind::VectorStore };
        self.in_flight.issue(kind, instruction, completed, group.kernel.target);
        Ok(())
    }

    pub(super) fn invalidate(
        &mut self,
        depth: Option<usize>,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) {
        if let Some(depth) = depth {
            group.gpu.dies[group.die].invalidate(depth);
        }
        let completed = self.clock + group.gpu.latency.l1;
        self.in_flight.issue(Kind::Invalidation, instruction, completed, group.kernel.target);
    }

    pub(super) fn write_back(&mut self, instruction: &Instruction, group: &mut Workgroup<'_>) {
        // The manual does not say what it does with no lane active, so it is taken to do nothing.
        if instruction.cache_bits.shares_a_bit_with(CacheBits::SYSTEM) && self.registers.exec() != 0
        {
            group.gpu.has_dirty_lines = false;
        }
        let completed = self.clock + group.gpu.latency.memory;
        self.in_flight.issue(Kind::VectorStore, instruction, completed, group.kernel.target);
    }

    /// Apart from the cache model, so that the host's own cache misses overlap.
    fn move_data(
        &mut self,
        instruction: &Instruction,
        region: &Region,
        addresses: &Lanes,
        lanes: u64,
        corrupts_loads: bool,
    ) {
        let data = data_of(instruction);
        if let Operation::GlobalAtomic(function) = instruction.operation {
            for lane in active_lanes(lanes) {
                let old = region.read_word(addresses[lane]);
                region.write_word(
                    addresses[lane],
                    function(old, self.registers.lanes(data, 0)[lane]),
                );
                if instruction.destination != Operand::None {
                    self.registers.lanes_to_write(instruction.destination, 0)[lane] = old;
                }
            }
            return;
        }
        for word in 0..data.count() {
            let address = |lane: usize| addresses[lane] + 4 * word as u64;
            if matches!(instruction.operation, Operation::GlobalLoad) {
                let values = self.registers.lanes_to_write(data, word);
                for lane in active_lanes(lanes) {
                    let value = match instruction.narrow_bytes {
                        Some(bytes) => region.read_narrow(address(lane), bytes),
                        None => region.read_word(address(lane)),
                    };
                    values[lane] = value.wrapping_add(corrupts_loads.into());
                }
            } else {
                let values = self.registers.lanes(data, word);
                active_lanes(lanes).for_each(|lane| region.write_word(address(lane), values[lane]));
            }
        }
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

/// The VGPRs that a global or LDS instruction loads or stores.
fn data_of(instruction: &Instruction) -> Operand {
    match instruction.operation {
        Operation::GlobalStore | Operation::GlobalAtomic(_) => instruction.sources[2],
        Operation::LdsWrite | Operation::LdsAdd => instruction.sources[1],
        _ => instruction.destination,
    }
}

/// The allocation that the first of `lanes` addresses, and all those of them that it holds.
fn locate<'a>(
    memory: &'a Memory,
    addresses: &Lanes,
    lanes: u64,
    size: u64,
) -> Result<(&'a Region, u64)> {
    let region = memory.region(addresses[lanes.trailing_zeros() as usize], size)?;
    let mut held = 0;
    for lane in active_lanes(lanes).filter(|&lane| region.holds(addresses[lane], size)) {
        let address = addresses[lane];
        require!(
            address & (size.min(4) - 1) == 0,
            Misaligned,
            "lane {lane} has the address {address:#x}"
        );
        held |= 1 << lane;
    }
    Ok((region, held))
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

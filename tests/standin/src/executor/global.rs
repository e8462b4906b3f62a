//! A wave's global loads, stores and atomics.

use super::access::data_of;
use super::register_file::{active_lanes, span};
use super::waits::Kind;
use super::wave::Wave;
use super::workgroup::Workgroup;
use super::{Access, Gpu};
use crate::fault::{Result, require};
use crate::isa::{Instruction, Lanes, Operand, Operation};
use crate::model::{AccessKind, Memory, MemoryKind, Operator, Region, Request, Served};

impl Wave {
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
        let is_load = returns_data && lanes_left != 0;
        if is_load {
            group.note_load(self.index, instruction);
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
            returns_loads_in_order,
            has_dirty_lines,
            ..
        } = &mut *group.gpu;
        let caches = &mut dies[group.state.die];
        let bits = instruction.cache_bits;
        let behaviour = Operator::behaviour(operators, kind, bits);
        let planted = *caches.caches();
        // Masks that leave the start of a line. L1's lines may be the shorter.
        let (l2_mask, shorter_mask) =
            (!(planted.l2.line - 1), !(planted.l1.line.min(planted.l2.line) - 1));
        let first_record = group.report.accesses.len();
        let mut cycles = 0;
        // One allocation at a time, though the lanes hardly ever span several.
        while lanes_left != 0 {
            let size = instruction.narrow_bytes.unwrap_or(4 * data_of(instruction).count() as u64);
            let (region, lanes) = locate(memory, addresses, lanes_left, size)?;
            lanes_left &= !lanes;
            let is_cached = region.kind == MemoryKind::Cached;
            if is_cached {
                group.report.dies |= 1 << group.state.die;
                group.report.units |= 1 << unit;
                *has_dirty_lines |= kind != AccessKind::Load;
            }
            self.move_data(instruction, region, addresses, lanes, *corrupts_loads && is_cached);

            self.polling.note(instruction, addresses[lanes.trailing_zeros() as usize], is_cached);

            let concerns_near = is_cached && caches.concerns_near(unit, kind, bits);
            let plain_group = caches.plain_group(unit, behaviour).filter(|_| is_cached);
            // Neighbouring lanes in one line share a request, in L1 and again in L2.
            let (mut served, mut previous_line, mut from_l2) = (Served::BY_L1, u64::MAX, None);
            for lane in active_lanes(lanes) {
                let address = addresses[lane];
                let physical = region.physical(address);
                let line = physical & shorter_mask;
                if line != previous_line {
                    if (std::mem::replace(&mut previous_line, line) ^ line) & l2_mask != 0 {
                        from_l2 = None;
                    }
                    let is_near = concerns_near && caches.hits_near(unit, physical, kind, bits);
                    if let Some(shared) = from_l2.filter(|_| !is_near) {
                        served = shared;
                    } else {
                        served = if is_near {
                            Served::BY_L1
                        } else if let Some(group) = plain_group {
                            *from_l2.insert(caches.request_plainly(group, physical, kind))
                        } else {
                            let onwards = active_lanes(lanes >> lane << lane);
                            let words = planted
                                .words(onwards.map(|lane| region.physical(addresses[lane])), size);
                            let request = Request { kind, words, behaviour };
                            *from_l2.insert(caches.request(unit, physical, is_cached, request))
                        };
                        let of_level = match recorded {
                            Some(card) if is_cached => card.cycles(
                                served.level,
                                physical,
                                latency.memory.saturating_sub(latency.l2),
                            ),
                            _ => latency.of(served.level),
                        };
                        let queued = if latency.queue == 0 || is_near {
                            0
                        } else {
                            let bank = caches.bank(physical);
                            group.state.contention.wait_at_bank(bank, self.clock, latency.queue)
                        };
                        cycles = cycles.max(queued + of_level + served.detour(latency));
                    }
                }
                if *records_accesses {
                    group.report.accesses.push(Access {
                        kind,
                        die: group.state.die,
                        unit,
                        wave: self.index,
                        address,
                        bits,
                        level: served.level,
                        issued: self.clock,
                        completed: 0,
                    });
                }
            }
        }
        let mut completed = self.clock + cycles;
        if is_load && *returns_loads_in_order {
            completed = group.state.contention.return_in_order(unit, completed);
        }
        group.report.accesses[first_record..]
            .iter_mut()
            .for_each(|access| access.completed = completed);
        let kind = if returns_data { Kind::VectorLoad } else { Kind::VectorStore };
        self.in_flight.issue(kind, instruction, completed, group.kernel.target);
        Ok(())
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
                active_lanes(lanes).for_each(|lane| match instruction.narrow_bytes {
                    Some(bytes) => region.write_narrow(address(lane), bytes, values[lane]),
                    None => region.write_word(address(lane), values[lane]),
                });
            }
        }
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

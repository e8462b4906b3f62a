//! Readings of the cycle counter, and what may be in flight around them.

use super::waits::Kind;
use super::wave::Wave;
use super::workgroup::Workgroup;
use crate::fault::{Fault, Result, Rule, require};
use crate::isa::{Instruction, Operation};

/// Invented, like the other latencies that no cache decides, but of the right order.
const MEMTIME_CYCLES: u64 = 20;
const FROZEN_CLOCK: u64 = 1 << 20;

impl Wave {
    /// Reads the counter's low `bits`.
    pub(super) fn read_clock(
        &mut self,
        bits: u32,
        instruction: &Instruction,
        group: &mut Workgroup<'_>,
    ) -> Result<()> {
        let target = group.kernel.target;
        // A short counter may be read under a load to follow its wraps, but that reading ends no time.
        self.last_reading_was_early = self.in_flight.has_vector_load();
        require!(
            !self.last_reading_was_early || target.clock_bits < 64,
            TimerDuringLoad,
            "the clock waits for no load, so a wait on {} must come first",
            target.counters.loads
        );
        if let Some((what, counter)) = self.in_flight.unfinished_write(&target.counters) {
            let detail = format!("{what} needs a wait on {counter} first");
            return Err(Fault::new(Rule::TimerDuringWrite, detail));
        }
        group.note_clock_read(self.index);
        if group.gpu.records_accesses {
            group
                .report
                .clock_reads
                .push(group.gpu.instruction_limit - group.state.instructions_left);
        }
        let now = if group.gpu.clock_is_frozen { FROZEN_CLOCK } else { self.clock };
        self.registers.set_scalar(instruction.destination, now & u64::MAX >> (64 - bits));
        if matches!(instruction.operation, Operation::ReadClock) {
            self.in_flight.issue(
                Kind::ScalarMemory,
                instruction,
                self.clock + MEMTIME_CYCLES,
                target,
            );
        }
        Ok(())
    }

    /// Before a store, which may be that of a time.
    pub(super) fn check_last_reading(&self) -> Result<()> {
        require!(
            !self.last_reading_was_early,
            TimerDuringLoad,
            "the clock's last reading before this store was taken under a load"
        );
        Ok(())
    }
}

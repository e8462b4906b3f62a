//! The HSA runtime's built-in copy and fill kernels, carried out from their arguments alone.
//! They cannot be skipped: it is by such a copy that a code object reaches device memory.

use crate::fault::{Result, require};
use crate::model::Memory;

/// The argument layouts are those of ROCR-Runtime's `amd_blit_kernel.h`. A copy lists a source and
/// a destination for the start of each phase, and then for the end. A fill lists only destinations.
pub(super) fn run(memory: &mut Memory, arguments: u64) -> Result<()> {
    let word = |index: u64| {
        let bytes = memory.read(arguments + 8 * index, 8)?;
        Ok(u64::from_le_bytes(std::array::from_fn(|byte| bytes[byte])))
    };
    let [first, second, third, fourth] = [word(0)?, word(1)?, word(2)?, word(3)?];
    let is_copy = third.wrapping_sub(first) == fourth.wrapping_sub(second);
    if is_copy {
        let phases = if first % 4 == second % 4 { 4 } else { 2 };
        let size = word(2 * phases)?.wrapping_sub(first);
        let bytes = memory.read(first, size)?;
        return memory.write(second, &bytes);
    }
    require!(
        first <= second && second <= third,
        BadLaunch,
        "a kernel outside any code object is neither the runtime's copy nor its fill"
    );
    let size = third - first;
    memory.region(first, size)?;
    memory.write(first, &(fourth as u32).to_le_bytes().repeat(size as usize / 4))
}

//! Tells a wave that waits on a word of host memory from one that works.
//!
//! A time slice would do too, but would change the order in which streams reach the caches.

use crate::isa::{Instruction, Operand};

/// A loop may watch this many words.
const WATCHED: usize = 4;

#[derive(Default)]
pub(super) struct Polling {
    /// The latest reads of uncached memory since cached memory was touched: the instruction's
    /// offset, and the address.
    recent: [Option<(u64, u64)>; WATCHED],
    has_repeated: bool,
}

impl Polling {
    /// `address` is that of the access's first lane.
    #[inline]
    pub fn note(&mut self, instruction: &Instruction, address: u64, is_cached: bool) {
        if is_cached {
            self.recent = [None; WATCHED];
        } else if instruction.destination != Operand::None {
            let read = Some((instruction.offset, address));
            self.has_repeated |= self.recent.contains(&read);
            self.recent.rotate_right(1);
            self.recent[0] = read;
        }
    }

    /// Whether an instruction has read the same word again since the last call.
    pub fn take_repeat(&mut self) -> bool {
        std::mem::take(&mut self.has_repeated)
    }
}

//! Access patterns, with no device in them.

mod program;
mod ring;
mod sequence;

pub use program::{EVICT_STEPS, FILL_BIAS, GRANULE, Program, Step, TABLE_WORDS, TRACE_STEPS};
pub use ring::Ring;
pub use sequence::{Sequence, reset_lines, reset_prefix};

//! Access patterns, with no device in them.

mod access;
mod operation;
mod program;
mod reset;
mod ring;
mod sequence;
mod stream;
mod survey;
mod variant;

pub use access::{ACCESS_ALIGNMENT, Access, LeadIn, checked};
pub use operation::{Kind, Operation, OperationName};
pub use program::{EVICT_STEPS, FILL_BIAS, GRANULE, Program, Step, TABLE_WORDS, TRACE_STEPS};
pub use reset::{reset_lines, reset_prefix};
pub use ring::Ring;
pub use sequence::{Item, Sequence, Sequences};
pub use stream::{PIECE, Starts, Stream, Walk};
pub use survey::{REFILL_STEP, Survey};
pub use variant::Variant;

//! Access patterns, with no device in them.

mod access;
mod granule;
mod kernel_file;
mod operation;
mod program;
mod reset;
mod ring;
mod sequence;
mod stream;
mod survey;
mod turn;
mod variant;
mod workload;

pub use access::{ACCESS_ALIGNMENT, Access, LeadIn, checked};
pub use granule::{FILL_BIAS, GRANULE};
pub use kernel_file::{KernelFile, Layout, SHIFT_ROOM};
pub use operation::{Kind, Operation, OperationName};
pub use program::{EVICT_STEPS, Program, Step, TABLE_WORDS, TRACE_STEPS, twice};
pub use reset::{Reset, reset_lines};
pub use ring::Ring;
pub use sequence::{Item, Sequence, Sequences};
pub use stream::{PIECE, Starts, Stream, Walk};
pub use survey::{REFILL_STEP, Survey};
pub use turn::Turn;
pub use variant::Variant;
pub use workload::{AXES, BLOCK, STEP, Strided, THREAD, Workload};

//! Kernel files: a launch shape, sizes, arrays, and a list of indexed loads and stores.

mod expression;
mod file;
mod layout;
mod sizes;

pub use file::KernelFile;
pub use layout::{Layout, SHIFT_ROOM};

//! What stores do: whether they allocate, and when they reach memory.

mod clock;
mod verdict;

pub use clock::measure;
pub use verdict::Seen;

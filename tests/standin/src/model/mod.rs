//! The planted hardware that kernels run against: memory and the caches in front of it.

mod cache;
mod hierarchy;
mod memory;
mod operators;
mod recorded;

pub use cache::Geometry;
pub(crate) use hierarchy::Hierarchy;
pub use hierarchy::{ChannelCounts, Latency, Level};
pub(crate) use memory::{Mapping, Region};
pub use memory::{Memory, MemoryKind};
pub(crate) use operators::Behaviour;
pub use operators::{AccessKind, Operator};
pub use recorded::Recorded;

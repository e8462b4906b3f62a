//! The planted hardware that kernels run against: memory and the caches in front of it.

mod cache;
mod groups;
mod hierarchy;
mod l1;
mod l2;
mod memory;
mod operators;
mod recorded;

pub use cache::Geometry;
pub use groups::Groups;
pub use hierarchy::{Caches, ChannelCounts, Latency, Level};
pub(crate) use hierarchy::{Hierarchy, Served};
pub use l1::Policy;
pub(crate) use l2::Request;
pub use l2::Writes;
pub(crate) use memory::{Mapping, Region};
pub use memory::{Memory, MemoryKind};
pub(crate) use operators::Behaviour;
pub use operators::{AccessKind, Operator};
pub use recorded::Recorded;

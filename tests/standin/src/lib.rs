//! Runs setclash's GCN kernels without an AMD GPU.
//!
//! As a library this is a strict executor: [`CodeObject`] reads a `.hsaco`, [`Kernel`] decodes
//! LLVM's disassembly of it, and [`Gpu`] runs it against a cache model. Preloaded, it stands in for
//! the kernel driver under the unmodified HIP runtime, and hands every dispatch to that executor.

mod cache_bits;
mod code_object;
mod driver;
mod executor;
mod fault;
mod isa;
mod kernel;
mod llvm;
mod model;
mod target;

pub use cache_bits::CacheBits;
pub use code_object::{Argument, CodeObject, Descriptor, Metadata};
pub use executor::{Access, Dealing, Gpu, Launch, Report};
pub use fault::{Fault, Rule};
pub use kernel::Kernel;
pub use llvm::find_tool;
pub use model::{
    AccessKind, Caches, ChannelCounts, Geometry, Groups, Latency, Level, Memory, MemoryKind,
    Operator, Policy, Recorded, Writes,
};
pub use target::{TARGETS, Target};

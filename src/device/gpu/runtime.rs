//! What a vendor's runtime must do for a [`Gpu`](super::Gpu).

use std::ptr::NonNull;

use crate::cache::Target;
use crate::error::Result;
use crate::kernel::abi::Arguments;
use crate::kernel::{self, Kernel, Outline, Role, Variant};
use crate::pattern::Program;
use crate::record::Memory;

/// Pinned, coherent host memory that the GPU reads and writes in place, so no copy kernel runs.
pub struct Mapped {
    pub host: NonNull<u32>,
    pub device: u64,
}

/// One kernel as it is built: with a variant's bits, and under a role's name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    pub kernel: Kernel,
    pub variant: Variant,
    pub role: Role,
    /// Of a generated kernel.
    outline: Option<Outline>,
}

impl Entry {
    pub(super) fn timed(kernel: Kernel, variant: Variant) -> Self {
        Self { kernel, variant, role: Role::Timed, outline: None }
    }

    pub(super) fn of(program: &Program, variant: Variant, role: Role, target: &Target) -> Self {
        let outline = match program {
            Program::Generated { workload, .. } => Some(Outline::of(workload, target).0),
            _ => None,
        };
        Self { kernel: Kernel::of(program), variant, role, outline }
    }

    /// Of its module.
    pub fn source(&self, target: &'static Target) -> String {
        let generated = |outline| kernel::generated_source(outline, target, self.role);
        let fixed = |module| kernel::source(module, target, self.variant, self.role);
        self.outline.as_ref().map(generated).or(self.kernel.module().map(fixed)).unwrap_or_default()
    }

    pub fn symbol(&self) -> String {
        self.kernel.symbol(self.variant, self.role)
    }
}

/// The few calls that differ between the vendors' runtimes. Each error says what failed and what to do.
///
/// # Safety
///
/// `map_host` must return memory of the size asked for, valid until it is given to `free`.
/// Once `idle` has returned true, no kernel may touch that memory until the next `launch`.
pub unsafe trait Runtime {
    /// A loaded kernel, which lasts as long as the runtime.
    type Function: Copy;

    /// The device address of `bytes` new bytes, or `None` if memory is short.
    fn allocate(&mut self, bytes: u64, memory: Memory) -> Result<Option<u64>>;

    /// # Safety
    ///
    /// `address` came from `allocate` with this `memory`, or from `map_host` for host memory,
    /// and is not used again.
    unsafe fn free(&mut self, address: u64, memory: Memory);

    fn map_host(&mut self, bytes: usize) -> Result<Mapped>;

    fn load(&mut self, entry: &Entry) -> Result<Self::Function>;

    /// Starts a kernel, and does not wait for it.
    ///
    /// # Safety
    ///
    /// `function` is what `load` gave for `entry`. The arguments must keep it inside live allocations
    /// until it ends.
    unsafe fn launch(
        &mut self,
        entry: &Entry,
        function: Self::Function,
        arguments: Arguments,
    ) -> Result<()>;

    /// Whether every launched kernel has ended.
    fn idle(&mut self) -> Result<bool>;

    /// How busy the driver has seen the GPU of late, whoever kept it so.
    fn busy_percent(&self) -> Option<u32>;
}

//! Devices behind one trait. All `unsafe` code that touches a GPU is under this module.

mod cpu;
mod cuda;
mod gpu;
mod hip;
mod select;
mod sim;

pub use gpu::exit_code;
pub use hip::examine as examine_amd;
pub use select::{first_gpu, list, open, processor};
#[cfg(fuzzing)]
pub use sim::file::Planted;

use crate::error::{Error, Result};
use crate::kernel::{Role, Variant};
use crate::pattern::Program;
use crate::record::{Backend, Description, Memory, Place, Reading};

/// All that an experiment may know of a device: what a driver would report, and timings.
pub trait Device {
    fn describe(&self) -> &Description;

    /// Replaces the buffer under test with a filled one that starts on a page boundary. Where
    /// `wanted` bytes cannot be had it takes fewer, down to `needed`. Returns its size.
    fn allocate(&mut self, wanted: u64, needed: u64, memory: Memory) -> Result<u64>;

    /// On a device with several L2s, keeps all later kernels of one workgroup to the die or SM
    /// `wanted`, or else to the one that a lone workgroup gets first.
    fn pin(&mut self, _wanted: Option<u32>) -> Result<Option<Place>> {
        Ok(None)
    }

    /// Runs one dispatch and checks its checksum. Returns a ring's total time, or the time of each
    /// timed access in order, or the seconds that a stream took.
    fn run(&mut self, program: &Program, variant: Variant, role: Role) -> Result<Vec<f64>>;

    /// The counters of the counted dispatches since the last call, from a device that needs no profiler.
    fn take_readings(&mut self) -> Option<Vec<Reading>> {
        None
    }

    /// Whether other work is known to have shared the cache during a dispatch since the last call.
    fn take_shared(&mut self) -> bool {
        false
    }
}

/// One device, usable or not, as `setclash devices` lists it.
#[derive(Clone, Debug)]
pub struct Listing {
    pub id: String,
    pub backend: Backend,
    pub name: String,
    pub target: String,
    /// The description, or why it cannot be used.
    pub usable: std::result::Result<Description, String>,
}

fn program_does_not_fit() -> Error {
    Error::system(
        "an experiment reached outside the buffer under test; this is a bug in setclash, so please report the command",
    )
}

pub fn no_single_loads() -> Error {
    Error::input("cpu cannot time single loads; use a GPU, or --device sim:mi100")
}

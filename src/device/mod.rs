//! Devices behind one trait. All `unsafe` code that touches a GPU is under this module.

mod cpu;
mod cuda;
mod gpu;
mod hip;
mod nvml;
mod select;
mod sim;

pub use gpu::exit_code;
pub use hip::examine as examine_amd;
pub use select::{first_gpu, list, open, processor};
#[cfg(fuzzing)]
pub use sim::Planted;
pub use sim::check as check_device_file;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::kernel::{Role, Variant};
use crate::pattern::Program;
use crate::record::{Backend, Description, Memory, Reading};

/// Where the timed loads should run. What is left open is where the first kernel lands.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// On NVIDIA, the SM.
    pub die: Option<u32>,
    /// Counted within the die. On NVIDIA, the SM too.
    pub unit: Option<u32>,
}

/// The compute units that kernels reach. They are counted from 0 over all dies, in the hardware's order.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    pub count: u32,
    /// The one that is pinned.
    pub own: Option<u32>,
}

/// All that an experiment may know of a device: what a driver would report, and timings.
pub trait Device {
    fn describe(&self) -> &Description;

    /// Replaces the buffer under test with a filled one that starts on a page boundary. Where
    /// `wanted` bytes cannot be had it takes fewer, down to `needed`. Returns its size.
    fn allocate(&mut self, wanted: u64, needed: u64, memory: Memory) -> Result<u64>;

    /// Keeps all later kernels of one workgroup to one compute unit, which the description then names.
    fn pin(&mut self, _wanted: Position) -> Result<()> {
        Ok(())
    }

    fn units(&self) -> Units {
        Units { count: 1, own: None }
    }

    /// Builds and loads what `program` needs, which may leave the device idle for long.
    fn prepare(&mut self, _program: &Program, _variant: Variant, _role: Role) -> Result<()> {
        Ok(())
    }

    /// Runs one dispatch and checks its checksum. Returns a ring's total time, or the time of each
    /// timed access in order, or the seconds that the whole card took. It is inconclusive if the
    /// compute units that a program names are not reached.
    fn run(&mut self, program: &Program, variant: Variant, role: Role) -> Result<Vec<f64>>;

    /// How many launches the last dispatch took to reach its compute unit. A profiler sees them all.
    fn launches(&self) -> usize {
        1
    }

    /// What the host's clock has seen of all dispatches so far.
    fn busy(&self) -> Duration {
        Duration::ZERO
    }

    /// The time since the last dispatch ended, from a device whose clock may fall meanwhile.
    fn idle(&self) -> Option<Duration> {
        None
    }

    /// The percentage of the time that other jobs keep the device busy, if its driver says.
    fn used_by_others(&mut self) -> Option<u32> {
        None
    }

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

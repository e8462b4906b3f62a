//! How a session is opened.

use super::Session;
use crate::error::Result;
use crate::record;
use crate::run::RunOptions;
use crate::units::Bytes;

/// Which allocator the buffer under test comes from. L2 often does not cache the last two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// The card's own.
    Device,
    /// Unified memory, which the driver moves.
    Managed,
    /// The host's, pinned.
    Host,
}

/// The cache under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// That of one compute unit, which `plain` loads reach.
    L1,
    /// That which `l2` loads reach.
    L2,
}

/// A device and how to open it. Each option is the command-line flag of its name.
///
/// ```
/// let session = setclash::Options::new("sim:vega20").seed(7).buffer(512 << 20).open()?;
/// assert_eq!((session.geometry().size, session.buffer_bytes()), (4 << 20, 512 << 20));
/// # Ok::<(), setclash::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    run: RunOptions,
    buffer: u64,
}

impl Options {
    /// `device` is `auto`, `hip:N`, `cuda:N`, `cpu`, `sim:NAME` or `sim:FILE.toml`.
    pub fn new(device: &str) -> Self {
        let mut run = RunOptions::default();
        run.device.device = Some(device.to_owned());
        Self { run, buffer: 0 }
    }

    /// Fixes randomness. Without it a seed is drawn.
    pub fn seed(self, seed: u64) -> Self {
        self.with(|run| run.device.seed = Some(seed))
    }

    /// The allocator, by default [`Memory::Device`].
    pub fn memory(self, memory: Memory) -> Self {
        let memory = match memory {
            Memory::Device => record::Memory::Device,
            Memory::Managed => record::Memory::Managed,
            Memory::Host => record::Memory::Host,
        };
        self.with(|run| run.device.memory = Some(memory))
    }

    /// The cache that sets are found in, by default [`Level::L2`].
    ///
    /// ```
    /// let session = setclash::Options::new("sim:mi100").seed(1).level(setclash::Level::L1).open()?;
    /// assert_eq!(session.find_set(0)?.ways(), 64);
    /// # Ok::<(), setclash::Error>(())
    /// ```
    pub fn level(self, level: Level) -> Self {
        let level = match level {
            Level::L1 => record::Tested::L1,
            Level::L2 => record::Tested::L2,
        };
        self.with(|run| run.level = Some(level))
    }

    /// The die, or on NVIDIA the SM, whose L2 is tested.
    pub fn die(self, die: u32) -> Self {
        self.with(|run| run.device.die = Some(die))
    }

    /// The compute unit of the timed loads, counted within its die. On NVIDIA it is the SM.
    pub fn cu(self, unit: u32) -> Self {
        self.with(|run| run.device.cu = Some(unit))
    }

    /// The cache's size in bytes, where the driver and setclash's table have it wrong.
    pub fn size(self, bytes: u64) -> Self {
        self.with(|run| run.geometry.size = Some(Bytes(bytes)))
    }

    /// The least bytes in the buffer under test, which has no flag. It is always large enough to search in.
    pub fn buffer(self, bytes: u64) -> Self {
        Self { buffer: bytes, ..self }
    }

    /// Opens the device, allocates, and runs the timing controls, which must pass.
    pub fn open(&self) -> Result<Session> {
        Session::start(&self.run, self.buffer)
    }

    fn with(mut self, set: impl FnOnce(&mut RunOptions)) -> Self {
        set(&mut self.run);
        self
    }
}

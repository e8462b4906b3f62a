//! A kernel file as a Criterion bench.

use std::fmt;
use std::time::Duration;

use criterion::{Criterion, Throughput};

use super::{Session, clock};
use crate::error::{Error, Result};
use crate::instrument::throughput::Arm;
use crate::limits;
use crate::pattern::Layout;
use crate::questions::tune::kernels;

/// The accesses of a kernel file, which the whole card makes as it does under `setclash tune`.
///
/// ```
/// let session = setclash::Session::open("sim:mi100", 1)?;
/// let launch = |ld| setclash::Kernel::new(&session, "transpose", &[("n", 512), ("ld", ld)])?.time(1);
/// assert!(launch(2048)? > 2 * launch(2048 + 64)?);
/// # Ok::<(), setclash::Error>(())
/// ```
pub struct Kernel<'s> {
    session: &'s Session,
    name: String,
    arm: Arm,
}

impl<'s> Kernel<'s> {
    /// `kernel` is the path of a kernel file, or the name of a built-in one. `sizes` replace the file's.
    pub fn new(session: &'s Session, kernel: &str, sizes: &[(&str, i64)]) -> Result<Self> {
        let mut file = kernels::open(kernel)?;
        for &(name, value) in sizes {
            file = file.with(name, value)?;
        }
        let workload = file.workload(session.on_gpu(|oracle| Ok(oracle.target()))?)?;
        let layout = Layout::of(&file, std::slice::from_ref(&workload), limits::BUFFER)?;
        if layout.bytes > session.buffer_bytes() {
            return Err(Error::input(format!(
                "the arrays of {kernel} take {} B, beyond the buffer's {}; ask for more with Options::buffer",
                layout.bytes,
                session.buffer_bytes()
            )));
        }
        Ok(Self { session, name: file.name, arm: Arm::of_kernel(layout.place(workload)) })
    }

    /// A Criterion for [`time`](Self::time), tuned to about a tenth of a second a benchmark.
    pub fn criterion() -> Criterion {
        clock::brisk()
    }

    /// The bytes that the accesses of one launch name, for `BenchmarkGroup::throughput`.
    pub fn throughput(&self) -> Throughput {
        Throughput::Bytes(self.arm.bytes())
    }

    /// The time of so many launches back to back, as `Bencher::iter_custom` wants it. The host's wait
    /// for the first drops out.
    pub fn time(&mut self, launches: u64) -> Result<Duration> {
        let each = self.session.on_gpu(|oracle| self.arm.lap_seconds(oracle, launches))?;
        Ok(clock::duration(each, launches))
    }
}

impl fmt::Debug for Kernel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name).finish()
    }
}

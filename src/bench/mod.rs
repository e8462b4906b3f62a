//! The library's side of Criterion: device time as a measurement, and what a bench drives.

mod clock;
mod pages;
mod session;
mod sweep;

pub use clock::DeviceClock;
pub use session::{Session, TimedRing};
pub use sweep::{BenchPoint, BenchSweep};

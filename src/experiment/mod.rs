//! Experiments, and what follows from them. They know a device only through its trait: timings, and
//! what a driver would report.

mod calibration;
pub mod conclusion;
pub mod counted;
mod cpu;
mod evidence;
pub mod join;
pub mod levels;
pub mod map;
pub mod map_shape;
pub mod operators;
mod oracle;
pub mod pad;
pub mod probe;
mod progress;
mod rig;
pub mod rings;
mod sampling;
pub mod scoring;
mod search;
pub mod sequences;
pub mod stats;
pub mod throughput;
mod warm_up;

pub use calibration::{AnyOracle, calibrate};
pub use evidence::Truth;
pub use oracle::Oracle;
pub use progress::Progress;
pub use rig::Needs;
pub use rings::RingSpec;
use search::Search;

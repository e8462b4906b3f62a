//! What several questions measure with. It knows a device only through its trait: timings, and what
//! a driver would report.

pub mod banks;
mod calibration;
pub mod census;
pub mod counted;
pub mod cpu;
pub mod evidence;
pub mod groups;
mod jitter;
pub mod join;
mod log;
mod meter;
pub mod oracle;
mod point;
mod progress;
pub mod race;
pub mod replay;
mod rig;
pub mod sampling;
pub mod search;
pub mod sequences;
pub mod stats;
pub mod stores;
pub mod structure;
mod subject;
#[cfg(test)]
pub mod tampered;
pub mod throughput;
mod warm_up;

pub use calibration::{AnyOracle, calibrate};
pub use evidence::TestResult;
pub use oracle::Oracle;
pub use point::RingSpec;
pub use progress::Progress;
pub use rig::Needs;
pub use search::Search;

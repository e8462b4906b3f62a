//! Experiments. They know a device only through its trait: timings, and what a driver would report.

mod controls;
pub mod counted;
mod cpu;
mod eviction;
pub mod join;
pub mod probe;
mod rig;
mod rings;
mod scan;
mod search;
pub mod sequences;
pub mod stats;

pub use rig::{Needs, Rig};
pub use rings::RingSpec;

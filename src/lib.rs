//! Microbenchmarks for L2 cache-set conflicts on GPUs.
//!
//! Most use goes through `cargo bench` or the `setclash` command. The library is for Criterion
//! benches of one's own: a [`Session`] opens a device, finds lines that share a set and times rings
//! of them, and its [`DeviceClock`] makes Criterion count device cycles. [`BenchSweep`] drives the
//! whole sweep, as `benches/sweep.rs` does.

mod bench;
mod cache;
mod cli;
mod device;
mod error;
mod experiment;
#[cfg(fuzzing)]
mod fuzz;
mod interrupt;
mod kernel;
mod limits;
mod pattern;
mod profiler;
mod record;
mod report;
mod rocm;
mod run;
mod store;
mod text;
mod units;

pub use bench::{BenchPoint, BenchSweep, DeviceClock, Session, TimedRing};
pub use cli::main;
pub use error::{Error, ErrorKind, Result};

/// Tells the user on standard error. If that is closed, there is nobody to tell.
fn warn(message: std::fmt::Arguments) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "warning: {message}");
}

/// Property tests run the same cases every time, and leave no files behind.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

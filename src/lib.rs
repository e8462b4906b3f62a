//! Microbenchmarks for L2 cache-set conflicts on GPUs.
//!
//! Most use goes through `cargo bench` or the `setclash` command. The library is for experiments and
//! Criterion benches of one's own.
//!
//! ```
//! use setclash::{Ring, Session};
//!
//! let session = Session::open("sim:mi100-hashed", 1)?;
//! let set = session.find_set(0)?;
//! assert_eq!(set.ways(), 16);
//! assert_eq!(Ring::new(set.lines(), "l2")?.miss_rate()?, Some(1.0));
//! # Ok::<(), setclash::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Open a device | [`Options`], or [`Session::open`] |
//! | Learn how its L2 is built | [`Session::geometry`] for what is stated, [`Session::probe`] to measure |
//! | Get [`Line`]s | [`Session::find_set`], [`Session::map`], [`Session::line`] |
//! | Time one lane's loads, in device cycles | [`Ring`], with [`DeviceClock`] as Criterion's measurement |
//! | See each access hit or miss | [`ConflictSet::run`] in one set, [`Trace`] on any lines |
//! | Predict that | [`Model`] |
//! | Measure the whole card's throughput | [`Rows`], or a kernel file as a [`Kernel`] |
//! | Write a page | [`Session::write_report`] |
//! | Drive the whole sweep, as `benches/sweep.rs` does | [`BenchSweep`] |
//!
//! [`criterion`] is the release that these are built with, so a bench needs no other dependency.

mod api;
mod cache;
mod capture;
mod cli;
mod deadline;
mod device;
mod doctor;
mod error;
mod export;
#[cfg(fuzzing)]
mod fuzz;
mod instrument;
mod interrupt;
mod kernel;
mod limits;
mod pattern;
mod profiler;
mod questions;
mod record;
mod report;
mod rocm;
mod run;
mod store;
mod text;
mod units;

pub use api::{
    Answer, BenchPoint, BenchSweep, ConflictSet, DeviceClock, Geometry, Kernel, Level, Line, Map,
    Memory, Model, Operation, Options, Outcome, Policy, Ring, Rows, Session, Structure, Trace,
};
pub use cli::main;
pub use criterion;
pub use error::{Error, ErrorKind, Result};

/// Tells the user on standard error. If that is closed, there is nobody to tell.
fn warn(message: impl std::fmt::Display) {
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

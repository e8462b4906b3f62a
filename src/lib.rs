//! Microbenchmarks for L2 cache-set conflicts on GPUs.

mod cache;
mod cli;
mod device;
mod error;
mod kernel;
mod limits;
mod pattern;
mod profiler;
mod record;
mod report;
mod rocm;
mod text;
mod units;

pub use cli::main;
pub use error::{Error, ErrorKind, Result};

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

//! `cargo bench`: the sweep of `sweep.toml`, over stride × lines × variant, in device cycles.
//! On a GPU the data sheet and the bundle follow.

use std::process::ExitCode;

use criterion::SamplingMode;
use setclash::BenchSweep;

fn main() -> ExitCode {
    // The config is built in, so the executable also runs on a node that has no checkout.
    BenchSweep::capture(include_str!("sweep.toml"), |sweep| {
        let mut criterion = sweep.clock().criterion().configure_from_args();
        let mut group = criterion.benchmark_group(sweep.group());
        // Every sample is one dispatch of equal length.
        group.sampling_mode(SamplingMode::Flat);
        while let Some(point) = sweep.next_point() {
            group.bench_function(point.id(), |bencher| sweep.sample(point, bencher));
        }
        group.finish();
        criterion.final_summary();
    })
}

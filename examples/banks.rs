//! Throughput under Criterion: the whole card reads 256 lines of one bank, of two, and of all.
//!
//! `cargo run --release --example banks -- --bench`, with `SETCLASH_DEVICE` to choose a device.

use setclash::criterion::{BenchmarkId, SamplingMode};
use setclash::{Rows, Session};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("sim:vega20".to_owned());
    let session = Session::open(&device, 1)?;
    let map = session.map(session.geometry().size / 2)?;
    let &all = map.banks().measured().ok_or(map.banks().reason())?;

    let mut criterion = Rows::criterion().configure_from_args();
    let mut group = criterion.benchmark_group(format!("banks-{}", session.group()));
    group.sampling_mode(SamplingMode::Flat);
    for banks in std::collections::BTreeSet::from([1, all.min(2), all]) {
        let lines = map.lines().filter(|&line| map.bank_of(line).is_some_and(|bank| bank < banks));
        let mut rows = Rows::of_lines(lines.take(256))?;
        group.throughput(rows.throughput());
        group.bench_function(BenchmarkId::from_parameter(banks), |bencher| {
            bencher.iter_custom(|laps| rows.time(laps).expect("the device failed"));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}

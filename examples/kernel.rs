//! A Criterion bench of a kernel file: a transpose under three leading dimensions.
//!
//! `cargo run --release --example kernel -- --bench`, with `SETCLASH_DEVICE` to choose a device.

use setclash::criterion::{BenchmarkId, SamplingMode};
use setclash::{Kernel, Options};

fn main() -> setclash::Result<()> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("sim:mi100".to_owned());
    let session = Options::new(&device).seed(1).buffer(256 << 20).open()?;

    let mut criterion = Kernel::criterion().configure_from_args();
    let mut group = criterion.benchmark_group(format!("tiled-transpose-{}", session.group()));
    group.sampling_mode(SamplingMode::Flat);
    for ld in [4096, 4097, 4160] {
        let mut kernel = Kernel::new(&session, "tiled-transpose", &[("n", 4096), ("ld", ld)])?;
        group.throughput(kernel.throughput());
        group.bench_function(BenchmarkId::new("ld", ld), |bencher| {
            bencher.iter_custom(|launches| kernel.time(launches).expect("the device failed"));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}

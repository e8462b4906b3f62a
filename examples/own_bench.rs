//! A Criterion bench of one's own access pattern: a hot line, loaded between the lines of a ring
//! that shares its set. How long may the ring grow before loads slow down?
//!
//! `cargo run --release --example own_bench -- --bench`, with `SETCLASH_DEVICE` to choose a device.

use setclash::criterion::{BenchmarkId, SamplingMode};
use setclash::{Ring, Session};

fn main() -> setclash::Result<()> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("sim:mi100-hashed".to_owned());
    let session = Session::open(&device, 1)?;
    let lines = session.find_set(33)?.lines();
    let (hot, cold) = (lines[0], &lines[1..]);

    let mut criterion = session.clock().criterion().configure_from_args();
    let mut group = criterion.benchmark_group(format!("own-{}", session.group()));
    group.sampling_mode(SamplingMode::Flat);
    for count in [8, 15, 16, 32] {
        let ring = Ring::new(cold[..count].iter().flat_map(|&line| [hot, line]), "l2")?;
        group.bench_function(BenchmarkId::new("cold-lines", count), |bencher| {
            bencher.iter_custom(|loads| ring.time(loads).expect("the device failed"));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}

//! A Criterion bench of one's own: how much of a ring must share a set before it slows down?
//!
//! `cargo run --release --example own_bench -- --bench`, with `SETCLASH_DEVICE` to choose a device.

use criterion::{BenchmarkId, SamplingMode};
use setclash::Session;

const RING_LINES: usize = 32;

fn main() -> setclash::Result<()> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("sim:mi100-hashed".to_owned());
    let mut session = Session::open(&device, 1)?;
    let colliding = session.find_conflict_set(RING_LINES as u32)?;

    let mut criterion = session.clock().criterion().configure_from_args();
    let mut group = criterion.benchmark_group(format!("own-{}", session.group()));
    group.sampling_mode(SamplingMode::Flat);
    for in_one_set in [8, 16, 24, 32] {
        let adjacent = (0..).step_by(128);
        let offsets: Vec<u64> =
            colliding[..in_one_set].iter().copied().chain(adjacent).take(RING_LINES).collect();
        let ring = session.ring(&offsets, "l2")?;
        group.bench_function(BenchmarkId::new("in-one-set", in_one_set), |bencher| {
            bencher.iter_custom(|loads| session.time(&ring, loads).expect("the device failed"));
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}

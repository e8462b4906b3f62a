//! How long the kernel index takes to find a code object: `cargo bench --profile release --bench index`.

#[path = "../src/kernel/index.rs"]
mod index;

use std::hint::black_box;
use std::path::Path;
use std::{fs, io};

use criterion::{Criterion, Throughput};
use index::{Index, Key};

fn key<'a>(target: &'a str, text: &'a str) -> Key<'a> {
    Key { text, target, assembler: "comgr 2.8" }
}

fn main() -> io::Result<()> {
    let asm = Path::new(env!("CARGO_MANIFEST_DIR")).join("asm");
    let mut index = Index::default();
    for file in asm.read_dir()? {
        let path = file?.path();
        let target = path.file_stem().unwrap_or_default().to_string_lossy();
        let text = fs::read_to_string(&path)?;
        index.get_or_build(key(&target, &text), || path.metadata().map(|file| file.len()))?;
    }

    let text = fs::read_to_string(asm.join("gfx908.s"))?;
    let mut find =
        || index.get_or_build(black_box(key("gfx908", &text)), || Err(io::ErrorKind::NotFound));
    find()?;
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("index");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("find", |bencher| bencher.iter(&mut find));
    group.finish();
    criterion.final_summary();
    Ok(())
}

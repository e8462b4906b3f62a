//! How the time of `setclash counters` grows with the file: `cargo bench --profile release --bench counters`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The largest real file that we have seen is a rocpd export of 837,605 bytes.
const BASE_BYTES: u64 = 840_000;
const REPEATS: usize = 5;
const KERNEL: &str = "\"stencil(float const*, float*, unsigned long, int)\"";

type Rows = fn(&mut dyn Write, u64) -> io::Result<()>;

fn main() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("counters.csv");
    println!("layout      bytes  best of {REPEATS}  MB/s  against the row above");
    for (layout, rows) in [("long", long_rows as Rows), ("wide", wide_rows)] {
        let mut previous: Option<Duration> = None;
        for scale in [1, 10, 100] {
            let bytes = write(&path, rows, scale * BASE_BYTES)?;
            let time = best_time(&path)?;
            let growth = previous
                .replace(time)
                .map(|before| format!("{:.1}x", time.div_duration_f64(before)));
            let rate = bytes as f64 / 1e6 / time.as_secs_f64();
            println!(
                "{layout:6} {bytes:10} {time:10.1?} {rate:5.0}  {}",
                growth.unwrap_or_default()
            );
        }
    }
    Ok(())
}

/// Writes whole dispatches until the file has `bytes`, and returns its size.
fn write(path: &Path, rows: Rows, bytes: u64) -> io::Result<u64> {
    let mut file = BufWriter::new(File::create(path)?);
    let mut dispatch = 0;
    while path.metadata()?.len() < bytes {
        rows(&mut file, dispatch)?;
        file.flush()?;
        dispatch += 1;
    }
    Ok(path.metadata()?.len())
}

/// Four events on 32 channels, of which the reader keeps half.
fn counters() -> impl Iterator<Item = (u64, String)> {
    let names = ["HIT", "MISS", "REQ", "READ"]
        .into_iter()
        .flat_map(|event| (0..32).map(move |channel| format!("TCC_{event}[{channel}]")));
    (1000..).zip(names)
}

fn long_rows(out: &mut dyn Write, dispatch: u64) -> io::Result<()> {
    if dispatch == 0 {
        writeln!(
            out,
            "Dispatch_Id,Agent_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp"
        )?;
    }
    counters().try_for_each(|(value, name)| {
        writeln!(
            out,
            "{dispatch},1,65536,{KERNEL},{name},{value}.000000,1000000000000000,1000000000005000"
        )
    })
}

fn wide_rows(out: &mut dyn Write, dispatch: u64) -> io::Result<()> {
    let (values, names): (Vec<String>, Vec<String>) =
        counters().map(|(value, name)| (value.to_string(), name)).unzip();
    if dispatch == 0 {
        writeln!(out, "Index,KernelName,gpu-id,{}", names.join(","))?;
    }
    writeln!(out, "{dispatch},{KERNEL},1,{}", values.join(","))
}

fn best_time(path: &Path) -> io::Result<Duration> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_setclash"));
    command.arg("counters").arg(path).stdout(Stdio::null());
    let mut best = Duration::MAX;
    for _ in 0..REPEATS {
        let start = Instant::now();
        let status = command.status()?;
        if !status.success() {
            return Err(io::Error::other(format!("setclash counters failed ({status})")));
        }
        best = best.min(start.elapsed());
    }
    Ok(best)
}

//! `cargo bench --profile release --bench search`: the time to a verified conflict set, failures included.
//! `SETCLASH_DEVICE` chooses the device.

use std::time::Instant;

use setclash::{ErrorKind, Session};

const SEARCHES: u32 = 20;

fn main() -> setclash::Result<()> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("auto".to_owned());
    let session = Session::open(&device, 1)?;
    let (start, mut sizes) = (Instant::now(), Vec::new());
    for _ in 0..SEARCHES {
        match session.find_set(0) {
            Ok(set) => sizes.push(set.lines().len()),
            Err(error) if error.kind() == ErrorKind::Inconclusive => eprintln!("{error}"),
            Err(error) => return Err(error),
        }
    }
    let each = start.elapsed().as_secs_f64() / sizes.len() as f64;
    println!(
        "{}: {} of {SEARCHES} found, {each:.4} s for each verified set; lines: {sizes:?}",
        session.group(),
        sizes.len()
    );
    Ok(())
}

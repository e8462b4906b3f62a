//! Which policies predict a sequence of one's own? Probes the cache, and writes a report.
//!
//! `cargo run --release --example policy -- DIR`, with `SETCLASH_DEVICE` to choose a device.

use setclash::{Model, Options, Outcome, Policy};

fn main() -> setclash::Result<()> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("sim:vega20".to_owned());
    let session = Options::new(&device).seed(1).open()?;
    let mut set = session.find_set(0)?;

    // Does a store keep A in the set while as many new lines enter as there are ways?
    let sequence = format!("A c2..c{} A:store B A", set.ways());
    let seen = set.run(&sequence)?;
    println!("{}: `{sequence}` ends in {:?}", session.group(), seen[seen.len() - 1]);
    for policy in Policy::all() {
        let Ok(model) = Model::new(policy, set.ways()) else { continue };
        let mut pairs = model.predict(&sequence)?.into_iter().zip(&seen);
        if pairs.all(|(predicted, &seen)| seen == predicted || seen == Outcome::Unclear) {
            println!("  as under {policy}");
        }
    }

    let answer = session.probe()?.policy;
    match answer.measured() {
        Some(policies) => println!("The probe says {}: {}", policies[0], answer.reason()),
        None => println!("The probe cannot tell: {}", answer.reason()),
    }
    if let Some(folder) = std::env::args_os().nth(1) {
        println!("Report: {}", session.write_report(folder)?.display());
    }
    Ok(())
}

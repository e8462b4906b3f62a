//! `cargo bench --profile release --bench map`: what a map costs beside one search a set, whether its labels are sets,
//! and how well it predicts random rings under LRU. `SETCLASH_DEVICE` chooses the device.

use std::collections::BTreeMap;
use std::time::Instant;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use setclash::{Ring, Session};

const SPAN: u64 = 64 << 20;
const LABELS: usize = 1000;
const RINGS: u32 = 100;
const SEARCHES: u32 = 10;
/// Of a miss rate.
const TOLERANCE: f64 = 0.02;

fn main() -> setclash::Result<()> {
    let device = std::env::var("SETCLASH_DEVICE").unwrap_or("auto".to_owned());
    let (session, random) = (Session::open(&device, 1)?, &mut Pcg64Mcg::seed_from_u64(1));
    let (start, mut ways) = (Instant::now(), 0);
    for _ in 0..SEARCHES {
        ways = session.find_set(0)?.ways() as usize;
    }
    let (search, start) = (start.elapsed() / SEARCHES, Instant::now());
    let map = session.map(SPAN)?;
    let (mapping, mut labels) = (start.elapsed(), BTreeMap::<_, Vec<_>>::new());
    for line in map.lines() {
        map.set_of(line).inspect(|&set| labels.entry(set).or_default().push(line));
    }
    println!(
        "{}: {} sets and their lines in {mapping:.2?}; a search for each would take {:.0?}",
        session.group(),
        labels.len(),
        search * labels.len() as u32
    );

    let labels = Vec::from_iter(labels.into_values());
    let (mut tried, mut right) = (0, 0);
    for label in labels.choose_multiple(random, LABELS) {
        let lines = Vec::from_iter(label.choose_multiple(random, ways + 1).copied());
        let rate = |lines: &[_]| Ring::new(lines.iter().copied(), "l2")?.miss_rate();
        let fits = rate(&lines[1..])?.is_some_and(|rate| rate <= TOLERANCE);
        tried += 1;
        right += u32::from(fits && rate(&lines)?.is_some_and(|rate| rate >= 1.0 - TOLERANCE));
    }
    println!("{right} of {tried} labels fit at {ways} lines and miss at {}", ways + 1);

    let mut right = 0;
    for nth in 0..RINGS {
        let (mut lines, mut misses, sets) = (Vec::new(), 0, random.random_range(1..=6));
        for (place, label) in labels.choose_multiple(random, sets).enumerate() {
            let is_overfull = nth % 2 == 0 && (place == 0 || random.random());
            let count = random.random_range(1..=ways) + if is_overfull { ways } else { 0 };
            let count = count.min(label.len());
            lines.extend(label.choose_multiple(random, count).copied());
            misses += if count > ways { count } else { 0 };
        }
        lines.shuffle(random);
        let predicted = misses as f64 / lines.len() as f64;
        match Ring::new(lines.iter().copied(), "l2")?.miss_rate()? {
            Some(timed) if (timed - predicted).abs() <= TOLERANCE => right += 1,
            timed => {
                println!("  {} lines: {predicted:.3} predicted, {timed:.3?} timed", lines.len())
            }
        }
    }
    println!("{right} of {RINGS} rings, half of them overfull, miss as predicted, ± {TOLERANCE}");
    Ok(())
}

//! `cargo bench --bench planted [-- FIRST_SEED]`: how many random simulated caches `probe` recovers.

#[path = "../tests/commands/planted.rs"]
mod planted;

use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::time::Instant;

use planted::{AWKWARD, NAMEABLE, Planted};

const ALL: RangeInclusive<u64> = 256 << 10..=8 << 20;
/// For the trials in which searches may run to their time limit.
const SMALL: RangeInclusive<u64> = 256 << 10..=512 << 10;

/// Probes each cache, and returns how many had a wrong answer marked measured.
fn trial(title: &str, caches: impl Iterator<Item = Planted>) -> usize {
    let (folder, start) = (tempfile::tempdir().unwrap(), Instant::now());
    let (mut count, mut whole, mut wrong) = (0, 0, 0);
    for cache in caches {
        let clock = Instant::now();
        let grade = cache.probe(folder.path(), &[]);
        let Planted { seed, ways, line, policy, jitter, .. } = cache;
        let (kib, seconds) = (cache.size() >> 10, clock.elapsed().as_secs_f64());
        eprintln!(
            "seed {seed:3}: {kib:4} KiB, {ways:2} ways, {line:3} B, {policy:13} jitter {jitter:3} {seconds:5.1} s"
        );
        grade.wrong.iter().for_each(|answer| eprintln!("    WRONG {answer}"));
        grade.open.iter().take(1).for_each(|answer| eprintln!("    open {answer}"));
        count += 1;
        whole += usize::from(grade.wrong.is_empty() && grade.open.is_empty());
        wrong += usize::from(!grade.wrong.is_empty());
    }
    println!(
        "{title}: {whole} of {count} recovered in full, {wrong} with a wrong measured answer, {:.0} s",
        start.elapsed().as_secs_f64()
    );
    wrong
}

fn main() -> ExitCode {
    let first: u64 = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(0);
    let caches = |policies: &'static [&'static str], count, sizes| {
        (first..)
            .zip(policies.iter().cycle())
            .take(count)
            .map(move |(seed, policy)| Planted::random(seed, policy, &sizes))
    };
    let noisy = caches(&NAMEABLE, 28, SMALL)
        .zip((30..).step_by(2))
        .map(|(cache, jitter)| Planted { jitter, ..cache });
    let wrong = trial("nameable policies", caches(&NAMEABLE, 100, ALL))
        + trial("other policies", caches(&AWKWARD, 24, SMALL))
        + trial("heavy noise", noisy);
    ExitCode::from(u8::from(wrong > 0))
}

//! `cargo bench --profile release --bench planted [-- [hashed|wild|small|operators|levels|pad|tune|map|l1|writes|groups|round-trip|fitted] [FIRST_SEED [COUNT]]]`: what setclash says of
//! random simulated caches, against what was planted in them. It fails if anything said is false.

#[path = "../tests/commands/planted/mod.rs"]
mod planted;

use std::borrow::Borrow;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use planted::asked::Asked;
use planted::fitted::Fitted;
use planted::levels::Hierarchy;
use planted::pad::Reading;
use planted::tune::Tuning;
use planted::{AWKWARD, Grade, NAMEABLE, Planted};

#[derive(Clone, Copy, Default)]
struct Score {
    whole: usize,
    wrong: usize,
}

/// Grades a cache for each seed with each of `commands`, on every core. Returns how many grades were wrong.
fn trial<T: Borrow<Planted>, const N: usize>(
    title: &str,
    seeds: Range<u64>,
    commands: [&str; N],
    draw: impl Fn(u64) -> T + Sync,
    grade: impl Fn(&T, &Path) -> [Grade; N] + Sync,
) -> usize {
    let (folder, start, count) =
        (tempfile::tempdir().unwrap(), Instant::now(), seeds.clone().count());
    let (seeds, scores) = (Mutex::new(seeds), Mutex::new([Score::default(); N]));
    let next = || seeds.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next() {
            let (cache, clock) = (draw(seed), Instant::now());
            let grades = grade(&cache, folder.path());
            let cache: &Planted = cache.borrow();
            let mut scores = scores.lock().unwrap();
            let Planted { ways, line, policy, jitter, .. } = cache;
            let (kib, seconds) = (cache.size() >> 10, clock.elapsed().as_secs_f64());
            eprintln!(
                "seed {seed:3}: {kib:5} KiB, {ways:2} ways, {line:4} B, {policy:13} jitter {jitter:2} {seconds:5.1} s"
            );
            for ((score, grade), command) in scores.iter_mut().zip(&grades).zip(commands) {
                grade.wrong.iter().for_each(|claim| eprintln!("    WRONG {command}: {claim}"));
                grade
                    .open
                    .iter()
                    .take(1)
                    .for_each(|claim| eprintln!("    open {command}: {claim}"));
                score.whole += usize::from(grade.wrong.is_empty() && grade.open.is_empty());
                score.wrong += usize::from(!grade.wrong.is_empty());
            }
            if count == 1 || grades.iter().any(|grade| !grade.wrong.is_empty()) {
                eprintln!("{}{}", cache.device_file(), cache.random_axes());
            }
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..cores).for_each(|_| _ = scope.spawn(work)));
    let scores = scores.into_inner().unwrap();
    println!("{title}, {count} caches, {:.0} s:", start.elapsed().as_secs_f64());
    for (command, Score { whole, wrong }) in commands.iter().zip(scores) {
        println!("  {command}: {whole} answered in full, {wrong} with a false claim");
    }
    scores.iter().map(|score| score.wrong).sum()
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().collect();
    let has = |word: &str| words.iter().any(|given| given == word);
    let runs = |name| {
        has(name)
            || ![
                "hashed",
                "wild",
                "small",
                "operators",
                "levels",
                "pad",
                "tune",
                "map",
                "l1",
                "writes",
                "groups",
                "round-trip",
                "fitted",
            ]
            .into_iter()
            .any(has)
    };
    let numbers: Vec<u64> = words.iter().filter_map(|word| word.parse().ok()).collect();
    let first = numbers.first().copied().unwrap_or(0);
    let seeds = |count| first..first + numbers.get(1).copied().unwrap_or(count);
    let mut wrong = 0;
    if runs("hashed") {
        let policy = |seed| NAMEABLE[(seed - first) as usize % NAMEABLE.len()];
        let draw = |seed| Planted::hashed(seed, policy(seed), &(256 << 10..=8 << 20));
        wrong +=
            trial(
                "hashed",
                seeds(100),
                ["probe"],
                draw,
                |cache, folder| [cache.probe(folder, &[])],
            );
    }
    if runs("wild") {
        let draw = |seed| Planted::wild(seed, u64::MAX);
        wrong += trial("wild", seeds(500), ["probe", "sweep"], draw, |cache, folder| {
            [cache.probe(folder, &[]), cache.sweep(folder, &cache.random_axes())]
        });
    }
    if runs("small") {
        let draw = |seed| Planted::wild(seed, 16 << 10);
        wrong += trial("small wild", seeds(100), ["sweep"], draw, |cache, folder| {
            [cache.sweep(folder, &cache.random_axes())]
        });
    }
    if runs("operators") {
        let grade = |cache: &Planted, folder: &Path| [cache.operators(folder)];
        let draw = |seed| Planted::hashed(seed, "lru", &(256 << 10..=1 << 20));
        wrong += trial("operator tables under LRU", seeds(200), ["operators"], draw, grade);
        let others =
            [&NAMEABLE[1..], &AWKWARD, &["lip-classroom", "second-chance-classroom"]].concat();
        let draw = |seed| {
            Planted::hashed(seed, others[seed as usize % others.len()], &(32 << 10..=64 << 10))
        };
        wrong +=
            trial("operator tables under other policies", seeds(140), ["operators"], draw, grade);
    }
    if runs("levels") {
        let grade = |card: &Hierarchy, folder: &Path| [card.levels(folder)];
        let draw = |seed| Hierarchy::usual(seed, 2 << 20);
        wrong += trial("hierarchies", seeds(100), ["levels"], draw, grade);
        let draw = |seed| Hierarchy::awkward(seed, 512 << 10);
        wrong += trial("awkward hierarchies", seeds(100), ["levels"], draw, grade);
    }
    if runs("pad") {
        wrong +=
            trial("pitches", seeds(300), ["pad"], Reading::wide, |all, folder| [all.pad(folder)]);
    }
    if runs("tune") {
        let parts = ["verdict and pad", "culprit", "cause"];
        wrong += trial("kernels", seeds(200), parts, Tuning::draw, Tuning::tune);
    }
    if runs("map") {
        let policy = |seed| ["lru", "fifo", "tree-plru", "rrip"][seed as usize % 4];
        let draw = |seed| Planted::to_map(seed, policy(seed), 8..=14);
        let grade = |cache: &Planted, folder: &Path| {
            [cache.map(folder, &["--span", &(2 * cache.size()).to_string()])]
        };
        wrong += trial("maps", seeds(100), ["map"], draw, grade);
    }
    for (name, draw) in [
        ("l1", Asked::l1 as fn(u64) -> Asked),
        ("writes", Asked::writes),
        ("groups", Asked::groups),
    ] {
        if runs(name) {
            wrong += trial(name, seeds(100), [name], draw, |card, folder| [card.grade(folder)]);
        }
    }
    if runs("round-trip") {
        let grade = |card: &Planted, folder: &Path| [card.round_trip(folder)];
        wrong +=
            trial("round trips", seeds(50), ["export device"], planted::round_trip::draw, grade);
    }
    if runs("fitted") {
        for (title, ignores_pin, [sweeps, levels, probes]) in [
            ("sim:mi100-fitted", false, [500, 20, 4]),
            ("the same with ignore_pin", true, [100, 4, 2]),
        ] {
            let draw = |seed| Fitted::new(seed, ignores_pin);
            // A count that is given is that of the sweeps, and caps the rest.
            let few = |count: u64| first..seeds(count).end.min(first + count);
            wrong +=
                trial(title, seeds(sweeps), ["sweep"], draw, |card, folder| [card.sweep(folder)]);
            let largest = if ignores_pin { "32M" } else { "256M" };
            wrong += trial(title, few(levels), ["levels"], draw, |card, folder| {
                [card.levels(folder, largest)]
            });
            wrong +=
                trial(title, few(probes), ["probe"], draw, |card, folder| [card.probe(folder)]);
        }
    }
    ExitCode::from(u8::from(wrong > 0))
}

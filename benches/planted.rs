//! `cargo bench --profile release --bench planted [-- [TRIAL...] [FIRST_SEED [COUNT]]]`: what setclash
//! says of random simulated caches, against what was planted in them. It fails if anything said is
//! false. With no name it runs all [`TRIALS`].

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

/// Returns how many grades were wrong.
type Trial = fn(Seeds) -> usize;

const TRIALS: [(&str, Trial); 14] = [
    ("hashed", hashed),
    ("wild", wild),
    ("small", small),
    ("operators", operators),
    ("levels", levels),
    ("pad", pad),
    ("channels", channels),
    ("tune", tune),
    ("map", map),
    ("l1", |seeds| asked("l1", seeds, Asked::l1)),
    ("writes", |seeds| asked("writes", seeds, Asked::writes)),
    ("groups", |seeds| asked("groups", seeds, Asked::groups)),
    ("round-trip", round_trip),
    ("fitted", fitted),
];

/// As the command line gives them.
#[derive(Clone, Copy)]
struct Seeds {
    first: u64,
    count: Option<u64>,
}

impl Seeds {
    fn or(self, usual_count: u64) -> Range<u64> {
        self.first..self.first + self.count.unwrap_or(usual_count)
    }
}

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

fn hashed(seeds: Seeds) -> usize {
    let policy = |seed| NAMEABLE[(seed - seeds.first) as usize % NAMEABLE.len()];
    let draw = |seed| Planted::hashed(seed, policy(seed), &(256 << 10..=8 << 20));
    trial("hashed", seeds.or(100), ["probe"], draw, |cache, folder| [cache.probe(folder, &[])])
}

fn wild(seeds: Seeds) -> usize {
    let draw = |seed| Planted::wild(seed, u64::MAX);
    trial("wild", seeds.or(500), ["probe", "sweep"], draw, |cache, folder| {
        [cache.probe(folder, &[]), cache.sweep(folder, &cache.random_axes())]
    })
}

fn small(seeds: Seeds) -> usize {
    let draw = |seed| Planted::wild(seed, 16 << 10);
    trial("small wild", seeds.or(100), ["sweep"], draw, |cache, folder| {
        [cache.sweep(folder, &cache.random_axes())]
    })
}

fn operators(seeds: Seeds) -> usize {
    let grade = |cache: &Planted, folder: &Path| [cache.operators(folder)];
    let lru = |seed| Planted::hashed(seed, "lru", &(256 << 10..=1 << 20));
    let others = [&NAMEABLE[1..], &AWKWARD, &["lip-classroom", "second-chance-classroom"]].concat();
    let other =
        |seed| Planted::hashed(seed, others[seed as usize % others.len()], &(32 << 10..=64 << 10));
    trial("operator tables under LRU", seeds.or(200), ["operators"], lru, grade)
        + trial("operator tables under other policies", seeds.or(140), ["operators"], other, grade)
}

fn levels(seeds: Seeds) -> usize {
    let grade = |card: &Hierarchy, folder: &Path| [card.levels(folder)];
    let usual = |seed| Hierarchy::usual(seed, 2 << 20);
    let awkward = |seed| Hierarchy::awkward(seed, 512 << 10);
    trial("hierarchies", seeds.or(100), ["levels"], usual, grade)
        + trial("awkward hierarchies", seeds.or(100), ["levels"], awkward, grade)
}

fn pad(seeds: Seeds) -> usize {
    trial("pitches", seeds.or(300), ["pad"], Reading::wide, |all, folder| [all.pad(folder)])
}

fn channels(seeds: Seeds) -> usize {
    let grade = |card: &Reading, folder: &Path| [card.pad(folder)];
    trial("pitches on channels of memory", seeds.or(100), ["pad"], Reading::with_channels, grade)
}

fn tune(seeds: Seeds) -> usize {
    let parts = ["verdict and pad", "culprit", "cause"];
    trial("kernels", seeds.or(200), parts, Tuning::draw, Tuning::tune)
}

fn map(seeds: Seeds) -> usize {
    let policy = |seed| ["lru", "fifo", "tree-plru", "rrip"][seed as usize % 4];
    let draw = |seed| Planted::to_map(seed, policy(seed), 8..=14);
    trial("maps", seeds.or(100), ["map"], draw, |cache, folder| {
        [cache.map(folder, &["--span", &(2 * cache.size()).to_string()])]
    })
}

fn asked(name: &str, seeds: Seeds, draw: fn(u64) -> Asked) -> usize {
    trial(name, seeds.or(100), [name], draw, |card, folder| [card.grade(folder)])
}

fn round_trip(seeds: Seeds) -> usize {
    let grade = |card: &Planted, folder: &Path| [card.round_trip(folder)];
    trial("round trips", seeds.or(50), ["export device"], planted::round_trip::draw, grade)
}

fn fitted(seeds: Seeds) -> usize {
    // A count that is given is that of the sweeps, and caps the rest.
    let few = |count: u64| seeds.first..seeds.or(count).end.min(seeds.first + count);
    let mut wrong = 0;
    for (title, ignores_pin, largest, [sweeps, levels, probes]) in [
        ("sim:mi100-fitted", false, "256M", [500, 20, 4]),
        ("the same with ignore_pin", true, "32M", [100, 4, 2]),
    ] {
        let draw = |seed| Fitted::new(seed, ignores_pin);
        wrong +=
            trial(title, seeds.or(sweeps), ["sweep"], draw, |card, folder| [card.sweep(folder)]);
        wrong += trial(title, few(levels), ["levels"], draw, |card, folder| {
            [card.levels(folder, largest)]
        });
        wrong += trial(title, few(probes), ["probe"], draw, |card, folder| [card.probe(folder)]);
    }
    wrong
}

fn main() -> ExitCode {
    let (mut chosen, mut numbers) = (Vec::new(), Vec::new());
    // Cargo adds `--bench`.
    for word in std::env::args().skip(1).filter(|word| word != "--bench") {
        match (word.parse(), TRIALS.iter().find(|trial| trial.0 == word)) {
            (Ok(number), _) => numbers.push(number),
            (_, Some(&trial)) => chosen.push(trial),
            _ => {
                let names = TRIALS.map(|trial| trial.0).join(", ");
                eprintln!("error: the trial `{word}` is unknown; use any of {names}");
                return ExitCode::from(2);
            }
        }
    }
    let seeds =
        Seeds { first: numbers.first().copied().unwrap_or(0), count: numbers.get(1).copied() };
    let trials = if chosen.is_empty() { &TRIALS[..] } else { &chosen };
    let wrong: usize = trials.iter().map(|(_, trial)| trial(seeds)).sum();
    ExitCode::from(u8::from(wrong > 0))
}

//! Candidates for eviction sets, for all sets at once.
//!
//! A random choice of lines that just about fills the cache overfills some of its sets. The lines
//! that then miss can evict those sets, and no others. So each choice asks every line one question,
//! and lines of one set give the same answers. So do their partners under a flip that keeps sets
//! whole, and with those a few questions tell as much as many.

use std::hash::BuildHasher;

use fnv::{FnvBuildHasher, FnvHashMap};
use rand::Rng;

use super::lists::{among, kept};
use super::rounds::Rounds;
use crate::error::Result;
use crate::pattern::GRANULE;

/// The share of a choice's lines that should overflow, before it is firmed up.
const OVERFLOW: f64 = 0.4;
/// A pool of this many choices leaves each set lines to spare.
pub const POOL_CHOICES: f64 = 2.1;
/// The share of a window that is chosen. Hopper loses widely scattered lines for another cause than their set.
const DENSITY: f64 = 0.75;
const BISECTIONS: usize = 16;
const FIRMINGS: usize = 2;
/// Questions beyond those that could just tell the sets apart. Each halves the sets that answer alike.
const SPARE_QUESTIONS: u32 = 8;
/// A question that adds no more than one candidate in so many was the last that pays.
const SETTLED: usize = 32;
/// Of a pool this small, or under half the cache, more questions cost less than another pass.
const SMALL_POOL: usize = 1 << 16;

/// Ascending lines from a window of `pool`. For the line at a place, `kind` picks one of `sizes`: about
/// as many would be chosen if all were of its kind.
fn choice(
    rounds: &mut Rounds,
    pool: &[u32],
    sizes: &[f64],
    kind: impl Fn(usize) -> usize,
) -> Vec<u32> {
    let (random, length) = (rounds.cache.random(), pool.len());
    let start = random.random_range(0..length);
    // A window longer than the pool makes up for it by its density.
    let odds = |size: f64| (DENSITY.max(size / length as f64) * f64::from(u32::MAX)) as u32;
    let windows =
        Vec::from_iter(sizes.iter().map(|&size| ((size / DENSITY).ceil() as usize, odds(size))));
    let is_chosen = |(place, distance)| {
        let (window, odds) = windows[kind(place)];
        (distance < window) & (random.random::<u32>() <= odds)
    };
    kept(pool, (length - start..length).chain(0..length - start).enumerate().map(is_chosen))
}

/// How many lines of `pool` about fill the sets that it uses, unless all of them do not.
pub fn filling_size(rounds: &mut Rounds, pool: &[u32]) -> Result<Option<usize>> {
    let (mut low, mut high) = (rounds.ways, pool.len());
    let mut overflow = |size| {
        let chosen = choice(rounds, pool, &[size as f64], |_| 0);
        Ok(rounds.overfull(&chosen)?.len() as f64 / chosen.len().max(1) as f64)
    };
    if high <= low {
        return Ok(None);
    }
    for _ in 0..BISECTIONS {
        let size = low.midpoint(high);
        match overflow(size)? - OVERFLOW {
            off if off.abs() < 0.15 => return Ok(Some(size)),
            _ if size == low => break,
            ..0.0 => low = size,
            _ => high = size,
        }
    }
    Ok((high < pool.len() || overflow(high)? > OVERFLOW / 2.0).then_some(high))
}

/// The candidates of at least `least` lines, each ascending. `size` is the pool's [`filling_size`].
/// `flips` may keep sets whole, and need a pool of whole blocks.
pub fn candidates(
    rounds: &mut Rounds,
    pool: &[u32],
    size: usize,
    least: usize,
    flips: &[u32],
) -> Result<Vec<Vec<u32>>> {
    let mut questions = Questions::new(rounds, pool, size)?;
    let sets = size.div_ceil(rounds.ways);
    let due = sets.ilog2() + SPARE_QUESTIONS;
    if let Some(candidates) = by_partners(rounds, &mut questions, flips, sets, least)? {
        return Ok(candidates);
    }
    let first = if questions.asked + SPARE_QUESTIONS <= due { due - SPARE_QUESTIONS } else { due };
    let mut candidates = Vec::new();
    for count in (first..=u64::BITS).step_by(SPARE_QUESTIONS as usize).filter(|&count| count > 0) {
        while questions.asked < count {
            questions.ask(rounds)?;
        }
        let finer = alike(pool, &questions.answers, least);
        if count > due && finer.len() <= candidates.len() {
            break;
        }
        candidates = finer;
        let is_large = pool.len() > SMALL_POOL.max(rounds.capacity / 2);
        if is_scattered(&candidates, pool) || count >= due && is_large {
            break;
        }
    }
    Ok(candidates)
}

/// The candidates for about so many `sets`, if `flips` give most of them in fewer questions than are due.
fn by_partners(
    rounds: &mut Rounds,
    questions: &mut Questions,
    flips: &[u32],
    sets: usize,
    least: usize,
) -> Result<Option<Vec<Vec<u32>>>> {
    let (due, pool, mut best) = (sets.ilog2() + SPARE_QUESTIONS, questions.pool, Vec::new());
    while !flips.is_empty() && questions.asked < due {
        questions.ask(rounds)?;
        // Partners lie close together, so their answers are much alike.
        if questions.asked << flips.len() < due + due / 2 {
            continue;
        }
        let finer = alike(pool, &questions.with_partners(flips, rounds.line), least);
        let is_settled = finer.len() <= best.len() + best.len() / SETTLED;
        let is_lost = is_scattered(&finer, pool);
        best = std::cmp::max_by_key(best, finer, Vec::len);
        if is_settled && 2 * best.len() > sets {
            return Ok(Some(best));
        } else if is_settled && is_lost {
            break;
        }
    }
    Ok(None)
}

/// Noise scatters the candidates, the more the longer it goes on. So does a flip that parts sets.
fn is_scattered(candidates: &[Vec<u32>], pool: &[u32]) -> bool {
    3 * candidates.iter().map(Vec::len).sum::<usize>() < pool.len()
}

/// What the lines of a pool have answered so far.
struct Questions<'a> {
    pool: &'a [u32],
    /// Places in the pool, whose lines leave each other in the cache.
    stretches: Vec<Vec<usize>>,
    /// Of the next choice.
    size: f64,
    asked: u32,
    /// For each line, a bit for each question in which it was lost.
    answers: Vec<u64>,
}

impl<'a> Questions<'a> {
    fn new(rounds: &mut Rounds, pool: &'a [u32], size: usize) -> Result<Self> {
        let (mut stretches, length) = (Vec::new(), rounds.stretch_for(size.div_ceil(rounds.ways)));
        for (first, lines) in (0..).step_by(length).zip(pool.chunks(length)) {
            let (places, parts) =
                (Vec::from_iter(first..first + lines.len()), rounds.uncrowded(lines.into())?);
            stretches.extend(parts.iter().map(|part| kept(&places, among(lines, part))));
        }
        Ok(Self { pool, stretches, size: size as f64, asked: 0, answers: vec![0; pool.len()] })
    }

    /// Asks of each line whether its set is one that a new choice overfills.
    fn ask(&mut self, rounds: &mut Rounds) -> Result<()> {
        let Self { pool, stretches, size, asked, answers } = self;
        // A set with more or fewer lines than most would always give the same answer.
        let sizes = Vec::from_iter((0..=*asked).map(|losses| *size * reach(losses, *asked)));
        let chosen = choice(rounds, pool, &sizes, |place| answers[place].count_ones() as usize);
        let evictors = evictors(rounds, &chosen, pool)?;
        let mut is_lost = among(pool, &evictors);
        for stretch in stretches {
            let places = kept(stretch, stretch.iter().map(|&place| !is_lost[place]));
            let targets = Vec::from_iter(places.iter().map(|&place| pool[place]));
            for (place, lost) in places.into_iter().zip(rounds.lost(&evictors, &targets)?) {
                is_lost[place] = !lost.is_no();
            }
        }
        let each = answers.iter_mut().zip(&is_lost);
        each.for_each(|(answer, &is_lost)| *answer |= u64::from(is_lost) << *asked);
        let overflow = is_lost.iter().filter(|&&is| is).count() as f64 / pool.len() as f64;
        *size = (*size * (1.0 + (0.5 - overflow) / 8.0)).max(rounds.ways as f64);
        *asked += 1;
        Ok(())
    }

    /// For each line, a hash of its answers and of those of all lines that `flips` make of it.
    fn with_partners(&self, flips: &[u32], line: u64) -> Vec<u64> {
        flips.iter().fold(self.answers.clone(), |answers, flip| {
            let step = (u64::from(*flip) * GRANULE / line) as usize;
            let both = |place: usize| (answers[place], answers.get(place ^ step));
            (0..answers.len())
                .map(|place| FnvBuildHasher::default().hash_one(both(place)))
                .collect()
        })
    }
}

/// How far the next choice reaches for a line that was lost in `losses` of `asked` questions.
fn reach(losses: u32, asked: u32) -> f64 {
    let surplus = 2.0 * f64::from(losses) - f64::from(asked);
    (-(surplus - surplus.clamp(-2.0, 2.0)) / 5.0).exp2()
}

/// The lines of `chosen` that overflow, firmed up. A set that only just overflowed would lose some
/// targets and keep others, so further lines are mixed in: it then gains them all, or loses all.
fn evictors(rounds: &mut Rounds, chosen: &[u32], pool: &[u32]) -> Result<Vec<u32>> {
    let mut evictors = rounds.overfull(chosen)?;
    let mut further = kept(pool, among(pool, chosen).into_iter().map(|is_chosen| !is_chosen));
    let start = rounds.cache.random().random_range(0..=further.len());
    further.rotate_left(start);
    for lines in further.chunks(chosen.len().div_ceil(4).max(1)).take(FIRMINGS) {
        evictors.extend(lines);
        // It merges the ascending runs.
        evictors.sort();
        evictors = rounds.overfull(&evictors)?;
    }
    Ok(evictors)
}

fn alike(pool: &[u32], answers: &[u64], least: usize) -> Vec<Vec<u32>> {
    let mut candidates = FnvHashMap::<u64, Vec<u32>>::default();
    pool.iter()
        .zip(answers)
        .for_each(|(&line, &answer)| candidates.entry(answer).or_default().push(line));
    let mut candidates =
        Vec::from_iter(candidates.into_values().filter(|lines| lines.len() >= least));
    candidates.sort_unstable();
    candidates
}

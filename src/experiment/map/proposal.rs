//! Classes of lines that may each be one set, for all sets at once.
//!
//! A random choice of lines that just about fills the cache overfills some of its sets. The lines
//! that then miss can evict those sets, and no others, from every other line's point of view. So each
//! choice asks all lines one question, and lines of one set give the same answers.

use fnv::FnvHashMap;
use rand::Rng;
use rand::seq::index;

use super::rounds::Rounds;
use crate::error::Result;

/// The share of a choice's lines that should overflow.
const OVERFLOW: f64 = 0.4;
/// A pool of this many choices leaves each set lines to spare.
pub const POOL_CHOICES: f64 = 2.1;
const BISECTIONS: usize = 16;
const FIRMINGS: usize = 2;

/// `size` lines, ascending, from a window of `pool` that is not much longer. On an H100, lines that
/// are scattered widely are lost for another cause than their set.
fn choice(rounds: &mut Rounds, pool: &[u32], size: usize) -> Vec<u32> {
    let random = &mut rounds.oracle.random;
    let (start, window) = (random.random_range(0..pool.len()), pool.len().min(size + size / 3 + 1));
    let mut is_chosen = vec![false; pool.len()];
    let picks = index::sample(random, window, size.min(window));
    picks.iter().for_each(|nth| is_chosen[(start + nth) % pool.len()] = true);
    pool.iter().zip(is_chosen).filter(|pair| pair.1).map(|pair| *pair.0).collect()
}

/// How many lines of `pool` about fill the sets that it uses, unless all of them do not.
pub fn filling_size(rounds: &mut Rounds, pool: &[u32]) -> Result<Option<usize>> {
    let (mut low, mut high) = (rounds.ways, pool.len());
    let mut overflow = |size| {
        let chosen = choice(rounds, pool, size);
        Ok(rounds.overfull(&chosen)?.len() as f64 / size as f64)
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

/// The classes of at least `least` lines, each ascending. `size` is the pool's [`filling_size`].
pub fn classes(
    rounds: &mut Rounds,
    pool: &[u32],
    size: usize,
    least: usize,
) -> Result<Vec<Vec<u32>>> {
    let sets = size.div_ceil(rounds.ways);
    let mut stretches = Vec::new();
    for lines in pool.chunks(rounds.stretch_for(sets)) {
        stretches.extend(rounds.uncrowded(lines.into())?);
    }
    let mut answers = Vec::from_iter(stretches.iter().map(|lines| vec![0u64; lines.len()]));
    let (mut size, mut classes) = (size as f64, Vec::new());
    // An answer is worth nearly a bit, and each spare one halves the sets that answer alike.
    let questions = sets.ilog2() + 8;
    for question in 0..questions {
        let chosen = choice(rounds, pool, size as usize);
        let (evictors, mut lost_lines) = (evictors(rounds, &chosen, pool)?, 0);
        for (lines, answers) in stretches.iter().zip(&mut answers) {
            let is_evictor = among(lines, &evictors);
            let others = lines.iter().zip(&is_evictor).filter(|pair| !pair.1).map(|pair| *pair.0);
            let witnesses = Vec::from_iter(others);
            let lost = if witnesses.is_empty() {
                Vec::new()
            } else {
                rounds.lost(&evictors, &witnesses)?
            };
            let mut lost = lost.into_iter();
            for (answer, is_evictor) in answers.iter_mut().zip(is_evictor) {
                let is_lost = is_evictor || lost.next().is_some_and(|lost| !lost.is_no());
                *answer |= u64::from(is_lost) << question;
                lost_lines += usize::from(is_lost);
            }
        }
        let overflow = lost_lines as f64 / pool.len() as f64;
        size = (size * (1.0 + (0.5 - overflow) / 8.0)).max(rounds.ways as f64);
        if question + 1 == questions || question + 8 == questions {
            classes = alike(stretches.iter().flatten().zip(answers.iter().flatten()), least);
            if std::env::var("DUMP").is_ok() {
                eprintln!(
                    "  question {question}: size {size:.0} overflow {overflow:.2} stretches {} classes {} holding {:.3}",
                    stretches.len(),
                    classes.len(),
                    classes.iter().map(Vec::len).sum::<usize>() as f64 / pool.len() as f64
                );
            } // TEMP
            // More questions would only scatter them further.
            if 3 * classes.iter().map(Vec::len).sum::<usize>() < pool.len() {
                break;
            }
        }
    }
    Ok(classes)
}

/// The lines of `chosen` that overflow, firmed up. A set that only just overflowed would lose some
/// witnesses and keep others, so further lines are mixed in: it then gains them all, or loses all.
fn evictors(rounds: &mut Rounds, chosen: &[u32], pool: &[u32]) -> Result<Vec<u32>> {
    let mut evictors = rounds.overfull(chosen)?;
    let mut further = pool.to_vec();
    let mut is_chosen = among(&further, chosen).into_iter();
    further.retain(|_| is_chosen.next() == Some(false));
    let start = rounds.oracle.random.random_range(0..=further.len());
    further.rotate_left(start);
    for lines in further.chunks(chosen.len().div_ceil(4)).take(FIRMINGS) {
        evictors.extend(lines);
        // It merges the ascending runs.
        evictors.sort();
        evictors = rounds.overfull(&evictors)?;
    }
    Ok(evictors)
}

/// Which of `lines` are among `others`. Both ascend.
pub fn among(lines: &[u32], others: &[u32]) -> Vec<bool> {
    let mut rest = &others[others.partition_point(|other| Some(other) < lines.first())..];
    let is_among = |line: &u32| {
        rest = &rest[rest.iter().take_while(|&other| other < line).count()..];
        rest.first() == Some(line)
    };
    lines.iter().map(is_among).collect()
}

fn alike<'a>(answers: impl Iterator<Item = (&'a u32, &'a u64)>, least: usize) -> Vec<Vec<u32>> {
    let mut classes = FnvHashMap::<u64, Vec<u32>>::default();
    answers.for_each(|(&line, &answer)| classes.entry(answer).or_default().push(line));
    let mut classes = Vec::from_iter(classes.into_values().filter(|lines| lines.len() >= least));
    classes.iter_mut().for_each(|lines| lines.sort_unstable());
    classes.sort_unstable();
    classes
}

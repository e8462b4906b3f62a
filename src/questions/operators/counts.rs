//! How many new lines a line outlives. A count stands only if it repeats.

use super::trial::{HORIZON, Stage, Trial};
use crate::error::Result;
use crate::record::{Counts, Survival};

const REPEATS: usize = 3;
const ATTEMPTS: usize = 4;

/// The most hits that a trial gives, once several runs have given as many. Errors take hits away.
pub fn steady_hits(stage: &mut impl Stage, trial: Trial) -> Result<Option<u32>> {
    let (mut runs, least) = (Vec::new(), if stage.errs() { ATTEMPTS * REPEATS } else { REPEATS });
    for _ in 0..2 * ATTEMPTS * REPEATS {
        runs.extend(stage.hits(trial)?);
        let most = runs.iter().max();
        if runs.len() >= least && runs.iter().filter(|&hits| Some(hits) == most).count() >= REPEATS
        {
            return Ok(most.copied());
        }
    }
    Ok(None)
}

/// `guess` is tried first, as lines mostly behave alike.
pub fn measure(stage: &mut impl Stage, guess: Option<Counts>) -> Result<Option<Counts>> {
    let Some(after_miss) = survival(stage, Trial::AfterMiss, guess.map(|guess| guess.after_miss))?
    else {
        return Ok(None);
    };
    let Some(after_hit) = survival(stage, Trial::AfterHit, guess.map(|guess| guess.after_hit))?
    else {
        return Ok(None);
    };
    let takes_a_way = match after_miss {
        Survival::Absent => displaces(stage)?,
        _ => Some(true),
    };
    Ok(takes_a_way.map(|takes_a_way| Counts { after_miss, takes_a_way, after_hit }))
}

/// Whether one more run of each deciding trial gives `counts`.
pub fn hold(stage: &mut impl Stage, counts: Counts) -> Result<bool> {
    Ok(ends_as_counted(stage, Trial::AfterMiss, counts.after_miss, 1)?
        && ends_as_counted(stage, Trial::AfterHit, counts.after_hit, 1)?
        && (counts.after_miss != Survival::Absent || displaces(stage)? == Some(counts.takes_a_way)))
}

/// Whether the operation pushes another line out of a full set.
pub fn displaces(stage: &mut impl Stage) -> Result<Option<bool>> {
    let with = steady_hits(stage, Trial::Displacing(true))?;
    let without = steady_hits(stage, Trial::Displacing(false))?;
    Ok(with.zip(without).map(|(with, without)| with != without))
}

fn survival(
    stage: &mut impl Stage,
    trial: fn(u32) -> Trial,
    guess: Option<Survival>,
) -> Result<Option<Survival>> {
    // It has repeated on another line already.
    let runs = if stage.errs() { REPEATS } else { 1 };
    if let Some(guess) = guess
        && repeats(stage, trial, guess, runs)?
    {
        return Ok(Some(guess));
    }
    for _ in 0..ATTEMPTS {
        if let Some(candidate) = bisect(stage, trial)?
            && repeats(stage, trial, candidate, REPEATS)?
        {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

fn bisect(stage: &mut impl Stage, trial: fn(u32) -> Trial) -> Result<Option<Survival>> {
    // The line is there after fewer than `kept` new lines, and gone after `gone` or more.
    let horizon = HORIZON * stage.ways();
    let (mut kept, mut gone) = (0, horizon + 1);
    while kept < gone {
        // None comes first: on Hopper a partly written line misses at once, and hits again later.
        let new = if kept == 0 { 0 } else { kept.midpoint(gone) };
        match stage.hits(trial(new))? {
            Some(0) => gone = new,
            Some(_) => kept = new + 1,
            None => return Ok(None),
        }
    }
    Ok(Some(match gone {
        0 => Survival::Absent,
        _ if gone > horizon => Survival::Kept,
        _ => Survival::Outlives(gone - 1),
    }))
}

/// The new lines after which the line must still be there, and must be gone.
pub fn deciding(survival: Survival, ways: u32) -> [Option<u32>; 2] {
    match survival {
        Survival::Absent => [None, Some(0)],
        Survival::Outlives(lines) => [Some(lines), Some(lines + 1)],
        Survival::Kept => [Some(HORIZON * ways), None],
    }
}

fn repeats(
    stage: &mut impl Stage,
    trial: fn(u32) -> Trial,
    survival: Survival,
    runs: usize,
) -> Result<bool> {
    let is_there_at_first = survival == Survival::Absent || stage.hits(trial(0))? == Some(1);
    Ok(is_there_at_first && ends_as_counted(stage, trial, survival, runs)?)
}

fn ends_as_counted(
    stage: &mut impl Stage,
    trial: fn(u32) -> Trial,
    survival: Survival,
    runs: usize,
) -> Result<bool> {
    for (new, hits) in deciding(survival, stage.ways()).into_iter().zip([1, 0]) {
        for new in std::iter::repeat_n(new, runs).flatten() {
            if stage.hits(trial(new))? != Some(hits) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

//! The banks of sets or of single lines, from which of them slow each other.

mod contention;
mod families;
mod guess;
mod sorting;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rand::Rng;

use crate::cache::{LineMap, PAGE};
use crate::error::{Result, or_reason};
use crate::instrument::oracle::Oracle;
use crate::record::Answer;
use contention::{MOST_LINES, Streams};

const LEAST_RUNS: u64 = 24;
const SAMPLED_LINES: usize = 8192;

/// The number of banks, and that of each set of which `members` has `lines` offsets twice over.
/// Without a `map`, only a sample of them gets a bank.
pub fn of_sets(
    oracle: &mut Oracle,
    members: &[Vec<u64>],
    lines: usize,
    line: u64,
    map: Option<&LineMap>,
) -> Result<(Answer<u32>, Vec<Option<u32>>)> {
    oracle.begin("sorting the sets into banks", 0);
    let lines = lines.clamp(1, MOST_LINES);
    let is_testable = Vec::from_iter(members.iter().map(|offsets| offsets.len() >= 2 * lines));
    let streams = match is_testable.iter().position(|&is| is) {
        Some(first) => or_reason(Streams::new(oracle, members, lines, line, first))?,
        None => Err("too few lines of any set are known to read twice as many".to_owned()),
    };
    match streams {
        Ok(mut streams) => sorting::sort(&mut streams, members, &is_testable, map),
        Err(reason) => Ok((Answer::inconclusive(reason), vec![None; members.len()])),
    }
}

/// The number of banks from single lines, which needs no census, and some offsets in each bank.
pub fn of_lines(oracle: &mut Oracle, line: u64) -> Result<(Answer<u32>, Vec<Vec<u64>>)> {
    let buffer = oracle.buffer();
    let mut offset = |_| oracle.random.random_range(0..buffer / line) * line;
    let offsets = Vec::from_iter((0..SAMPLED_LINES).map(&mut offset));
    let twice = Vec::from_iter(offsets.iter().map(|&offset| vec![offset; 2]));
    let (count, banks) = of_sets(oracle, &twice, 1, line, None)?;
    let mut members = vec![Vec::new(); count.value.unwrap_or(0) as usize];
    for (offset, bank) in offsets.into_iter().zip(banks) {
        bank.iter().for_each(|&bank| members[bank as usize].push(offset));
    }
    Ok((count, members))
}

/// The length that nearly every run of lines in one bank is a multiple of.
pub fn interleave(map: &LineMap) -> Answer<u64> {
    let mut runs = BTreeMap::<u64, u64>::new();
    for page in map.sets.chunks((PAGE / map.line) as usize) {
        let banks = Vec::from_iter(page.iter().map(|&set| *map.banks.get(set as usize)?));
        let page = Vec::from_iter(banks.chunk_by(|a, b| a == b));
        // A run is whole only between two others.
        for three in page.windows(3).filter(|three| three.iter().all(|run| run[0].is_some())) {
            *runs.entry(three[1].len() as u64 * map.line).or_default() += 1;
        }
    }
    let total: u64 = runs.values().sum();
    let fitting =
        |length: u64| runs.iter().filter(|run| run.0 % length == 0).map(|run| run.1).sum::<u64>();
    match runs.keys().rev().find(|&&length| 100 * fitting(length) >= 99 * total) {
        Some(&length) if total >= LEAST_RUNS => Answer::measured(
            length,
            format!(
                "the bank changes after a multiple of {length} B in {} of {total} runs",
                fitting(length)
            ),
        ),
        _ => Answer::inconclusive(
            "too few runs of lines in one bank lie within a page, or they have no common length",
        ),
    }
}

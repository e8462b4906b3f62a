//! The set and bank of every line, measured as a table: no formula, power of two or even spread is assumed.

mod banks;
mod census;
mod check;
mod contention;
mod labels;
mod proposal;
mod rounds;

use std::sync::Arc;

use super::oracle::Oracle;
use super::{Search, probe};
use crate::cache::{LineMap, UNPLACED};
use crate::error::Result;
use crate::pattern::GRANULE;
use crate::record::{Answer, Map, Probe};
use crate::units::Bytes;
use banks::Banks;
use census::Census;
use contention::Contention;
use rounds::Rounds;

/// Tries at a line. Each leaves a small share of the last one's lines.
const PLACINGS: usize = 5;

pub fn clock() -> f64 {
    static START: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
    START.get_or_init(std::time::Instant::now).elapsed().as_secs_f64()
} // TEMP

/// Measures the ways and the line, and then maps the first `span` bytes of the buffer.
pub fn run(oracle: &mut Oracle, span: u64) -> Result<Map> {
    let structure = probe::ways_and_line(oracle)?;
    of(oracle, &structure, span)
}

/// With a `span` of 0 it only counts the sets and the banks.
pub fn of(oracle: &mut Oracle, structure: &Probe, span: u64) -> Result<Map> {
    let unknown = |reason: &str| Map {
        ways: structure.ways.clone(),
        line: structure.line.clone(),
        ..Map::inconclusive(span, reason)
    };
    let Some((&ways, &line)) = structure.ways.known().zip(structure.line.known()) else {
        return Ok(unknown("needs the ways and the line size, which are inconclusive"));
    };
    clock(); // TEMP
    oracle.progress.begin("finding every set", 0);
    let mut census = Census::new(Rounds::new(oracle, ways, line));
    let (mut sample, mut sets) = (census.complete(Vec::new())?, Vec::new());
    if std::env::var("DUMP").is_ok() {
        eprintln!("{:.2} census {} {sample:?}", clock(), census.classes.len());
    } // TEMP
    if census.classes.is_empty() {
        return Ok(unknown(&sample.err().unwrap_or_default()));
    }
    // The span may hold sets too rare for the sample.
    for is_last in [false, true] {
        let unplaced;
        (sets, unplaced) = label(&mut census, span.div_ceil(line) as usize)?;
        let strangers = labels::strangers(&mut census.rounds, &census.classes, unplaced)?;
        if strangers.is_empty() || sample.is_err() {
            break;
        }
        sample = match is_last {
            true => Err(format!(
                "{} lines of the span belong to none of the sets that were found",
                strangers.len()
            )),
            false => census.complete(strangers)?,
        };
    }
    let Census { classes, .. } = census;
    let mut lines = LineMap { line, sets, banks: vec![None; classes.len()] };

    oracle.progress.begin("checking the labels", 0);
    let mut members = lines.members(8 * ways as usize);
    // A short span has too few lines of a set for a ring.
    for (lines, class) in
        members.iter_mut().zip(&classes).filter(|pair| pair.0.len() <= ways as usize)
    {
        lines.extend(
            class.iter().map(|&line| u64::from(line) * GRANULE).filter(|&line| line >= span),
        );
    }
    let check = check::run(&mut Search::new(oracle), &members, ways as usize)?;
    if std::env::var("DUMP").is_ok() {
        eprintln!("{:.2} {check:?} labelled {}", clock(), lines.labelled());
    } // TEMP
    if !check::has_passed(&check) && std::env::var("ONCE").is_err() {
        // TEMP
        let reason = format!(
            "rings bear out only {} of {} labels, and {} of {} rings of mixed labels fit, so no label is kept",
            check.confirmed, check.labels, check.mixed_that_fit, check.mixed
        );
        return Ok(Map { check: Some(check), ..unknown(&reason) });
    }
    let mut map = Map { check: Some(check), ..unknown("needs every set, and some were not found") };
    map.sets = match sample {
        Err(cause) => Answer::inconclusive(cause),
        Ok(sample) => Answer::measured(
            classes.len() as u64,
            format!(
                "each evicts lines that no other does, and together they evict all of {sample} lines drawn afresh; these are the sets that the {} buffer reaches",
                Bytes(oracle.buffer())
            ),
        ),
    };
    if map.sets.known().is_some() || std::env::var("ONCE").is_ok() {
        // TEMP
        oracle.progress.begin("sorting the sets into banks", 0);
        map.banks = match Contention::new(oracle, &classes, ways as usize, line)? {
            Some(contention) => {
                let mut banks = Banks::new(contention, classes.len());
                let count = banks.sort((span > 0).then_some(&lines))?;
                lines.banks = banks.of_sets;
                count
            }
            None => Answer::inconclusive(
                "reading twice as much of one set takes no longer, so no bank is the bottleneck",
            ),
        };
        map.interleave = match map.banks.known() {
            Some(_) => banks::interleave(&lines),
            None => Answer::inconclusive("needs the banks, which are inconclusive"),
        };
    }
    if std::env::var("DUMP").is_ok() {
        eprintln!("{:.2} done", clock());
    } // TEMP
    map.labelled = lines.labelled();
    map.lines = Some(Arc::new(lines));
    Ok(map)
}

/// The class of each of the buffer's first `count` lines, and the lines that have none.
fn label(census: &mut Census, count: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let Census { rounds, classes, .. } = census;
    let (step, stretch) = ((rounds.line / GRANULE) as u32, rounds.stretch_for(classes.len()));
    let (mut sets, mut unplaced) = (vec![UNPLACED; count], Vec::new());
    let mut place = |rounds: &mut Rounds, lines: &[u32]| {
        labels::place(rounds, classes, lines, |line, class| sets[(line / step) as usize] = class)
    };
    rounds.oracle.progress.begin("labelling lines", count);
    for first in (0..count).step_by(stretch) {
        let lines =
            Vec::from_iter((first..count.min(first + stretch)).map(|nth| nth as u32 * step));
        unplaced.extend(place(rounds, &lines)?);
        rounds.oracle.progress.advance(lines.len());
    }
    for _ in 1..PLACINGS {
        if std::env::var("DUMP").is_ok() {
            eprintln!("{:.2} unplaced {}", clock(), unplaced.len());
        } // TEMP
        let tried = unplaced.len();
        unplaced = place(rounds, &unplaced)?;
        if 10 * unplaced.len() >= 9 * tried && (tried == 0 || !rounds.try_harder()?) {
            break;
        }
    }
    Ok((sets, unplaced))
}

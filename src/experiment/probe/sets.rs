//! The number of sets: all lines, divided by those that fall in one set, counted across pages.

use rand::Rng;

use super::census::{self, Census};
use crate::cache::PAGE;
use crate::error::Result;
use crate::experiment::scan::Scanner;
use crate::experiment::{Rig, stats};
use crate::record::{Answer, FoundSet, XorMapping};

/// The risk, on each side, of the interval around the share of pages that reach a set.
const RISK: f64 = 1e-5;
const SHIFT_TRIALS: usize = 12;
/// Equal gaps needed before they count as a period.
const LEAST_GAPS: usize = 8;

pub fn infer(
    rig: &mut Rig,
    set: &FoundSet,
    censuses: &[Census],
    line: u64,
    mapping: Option<&XorMapping>,
) -> Result<Answer<u64>> {
    let pages: Vec<&Vec<u64>> = censuses.iter().flat_map(|census| &census.pages).collect();
    let scanned: usize = censuses.iter().map(|census| census.scanned).sum();
    if let Some(mapping) = mapping
        && is_xor_throughout(rig, set, line)?
    {
        return count_pages(rig, set, line, mapping.masks.len());
    }
    if let Some(gap) = period(&pages).filter(|_| scanned == pages.len()) {
        return Ok(Answer::measured(
            gap / line,
            format!("a set's lines recur every {gap} B, throughout {scanned} pages scanned whole"),
        ));
    }
    let lines: usize = pages.iter().map(|page| page.len()).sum();
    let estimate = (PAGE / line) as f64 * scanned as f64 / lines.max(1) as f64;
    Ok(Answer::inconclusive(format!(
        "the mapping is neither linear nor periodic, so sets can only be estimated: {lines} lines of a set in {scanned} pages suggest about {estimate:.0}, give or take {:.0}%",
        200.0 / (lines.max(1) as f64).sqrt()
    )))
}

/// Under an XOR index, flipping the same bits in every line of a conflict set gives another. Only
/// then must the number of sets be a power of two.
fn is_xor_throughout(rig: &mut Rig, set: &FoundSet, line: u64) -> Result<bool> {
    for _ in 0..SHIFT_TRIALS {
        let flip = line * rig.random.random_range(1..PAGE / line);
        let flipped: Vec<u64> = set.offsets[set.offsets.len() - 1 - set.ways as usize..]
            .iter()
            .map(|offset| offset ^ flip)
            .collect();
        if !rig.overflows(&flipped)? && !rig.overflows(&flipped)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A page reaches 2^`rank` sets. If only one page in n reaches a given set, there are n times as many.
fn count_pages(rig: &mut Rig, set: &FoundSet, line: u64, rank: usize) -> Result<Answer<u64>> {
    let mut scanner = Scanner::new(rig, set, line, line)?;
    let (mut reaching, mut tried) = (0, 0);
    for start in census::shuffled_pages(rig) {
        let page = start..start + PAGE;
        let mut holds = || scanner.holds_more(rig, page.clone(), &[]);
        let reaches =
            set.offsets.iter().any(|offset| page.contains(offset)) || (holds()? && holds()?);
        (reaching, tried) = (reaching + u64::from(reaches), tried + 1);
        let (low, high) = stats::share_interval(reaching, tried, RISK);
        let fitting: Vec<usize> =
            (0..24).filter(|&bits| (low..=high).contains(&0.5f64.powi(bits as i32))).collect();
        if let [bits] = fitting[..] {
            let reason = format!(
                "a page reaches {} sets, and {reaching} of {tried} pages reach a given one",
                1u64 << rank
            );
            return Ok(Answer::measured(1 << (rank + bits), reason));
        }
    }
    Ok(Answer::inconclusive(format!(
        "a page reaches {} sets and {reaching} of {tried} pages reach a given one, which fits no single power of two",
        1u64 << rank
    )))
}

/// The distance between a set's lines, if it is the same everywhere and leaves no room at a page's ends.
fn period(pages: &[&Vec<u64>]) -> Option<u64> {
    let gaps: Vec<u64> =
        pages.iter().flat_map(|page| page.windows(2).map(|pair| pair[1] - pair[0])).collect();
    let gap = *gaps.first()?;
    let filled =
        |page: &&Vec<u64>| page[0] % PAGE < gap && page[page.len() - 1] % PAGE + gap >= PAGE;
    (gaps.len() >= LEAST_GAPS && gaps.iter().all(|&other| other == gap) && pages.iter().all(filled))
        .then_some(gap)
}

//! The home of every line of a mirrored L2.

use std::sync::Arc;

use crate::cache::{LineMap, UNPLACED};
use crate::error::{Error, Result, or_reason};
use crate::instrument::Oracle;
use crate::instrument::census::shape;
use crate::instrument::groups::{self, homes};
use crate::record::{Answer, Homes, Map, Sharing};

/// Adjacent lines that are labelled one by one, to see where the home changes.
const FINE_LINES: u64 = 2048;
const CHECKED: usize = 1000;
/// The share of them on which loads must agree.
const CONFIRMED: f64 = 0.99;
/// An address bit that changes the home more rarely does so through misplaced blocks.
const RARELY: f64 = 0.02;

/// Adds the homes to a map that has labels. `known` is what the run knows of the groups already.
pub fn add(oracle: &mut Oracle, map: &mut Map, known: Option<Sharing>) -> Result<()> {
    let Some(&line) = map.line.known().filter(|_| map.labelled > 0.0) else { return Ok(()) };
    let labelled = match groups::sharing(oracle, known)? {
        Ok(Sharing { is_mirrored: false, .. }) => return Ok(()),
        Ok(Sharing { groups, .. }) => or_reason(label(oracle, groups, line, map.span))?,
        Err(reason) => Err(reason),
    };
    (map.home, map.homes) = match labelled {
        Ok((answer, blocks)) => (Some(answer), Some(Arc::new(blocks))),
        Err(reason) => (Some(Answer::inconclusive(reason)), None),
    };
    Ok(())
}

fn label(
    oracle: &mut Oracle,
    groups: Vec<Vec<u32>>,
    line: u64,
    span: u64,
) -> Result<(Answer<Homes>, LineMap)> {
    oracle.begin("finding the homes", 0);
    let starts = |step: u64, end: u64| Vec::from_iter((0..end).step_by(step as usize));
    let stretch = (FINE_LINES * line).min(span);
    let fine = homes::of(oracle, &groups, &starts(line, stretch))?;
    let changes =
        (1..fine.len()).filter(|&nth| fine[nth - 1].zip(fine[nth]).is_some_and(|(a, b)| a != b));
    let zeros = changes.map(usize::trailing_zeros).fold(fine.len().ilog2(), u32::min);
    let block = line << zeros;
    let labels = homes::of(oracle, &groups, &starts(block, span))?;
    let sets = labels.into_iter().map(|home| home.unwrap_or(UNPLACED)).collect();
    let blocks = LineMap { line: block, sets, banks: vec![None; groups.len()] };

    let lines = homes::to_check(oracle, span, line, CHECKED);
    let by_loads = lines.iter().zip(homes::by_loads(oracle, &groups, &lines)?);
    let confirmed =
        by_loads.filter(|&(&line, home)| home.is_some() && home == blocks.set_at(line)).count();
    let seen = format!(
        "atomics gave the homes, and for {confirmed} of {} random lines that group alone hits after another has loaded the line",
        lines.len()
    );
    if (confirmed as f64) < CONFIRMED * lines.len() as f64 {
        return Err(Error::inconclusive(format!("{seen}, which is too few")));
    }
    let shape = shape::of(&blocks);
    let deciding =
        shape.bits.iter().filter(|bit| bit.changes_set.is_some_and(|share| share > RARELY));
    let homes = Homes {
        groups,
        interleave: block,
        checked: lines.len() as u32,
        confirmed: confirmed as u32,
        bits: deciding.map(|bit| bit.bit).collect(),
        form: shape.set_form,
    };
    Ok((Answer::measured(homes, seen), blocks))
}

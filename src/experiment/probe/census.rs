//! Every line of a set in some pages: the data behind the mapping and the number of sets.

use rand::seq::SliceRandom;

use crate::cache::PAGE;
use crate::error::Result;
use crate::experiment::Rig;
use crate::experiment::scan::{self, Scanner};
use crate::record::FoundSet;

/// When to stop, for each set: at this many lines in two pages or more, or at this many pages with any.
#[derive(Clone, Copy)]
pub struct Extent {
    lines: usize,
    pages: usize,
}

/// Enough to fit and confirm a linear mapping.
pub const BRIEF: Extent = Extent { lines: 24, pages: 8 };
/// Enough to say how far another is from linear, and about how many sets it has.
pub const THOROUGH: Extent = Extent { lines: 128, pages: 64 };
/// A page is scanned again until a pass adds nothing.
const PASSES: usize = 4;

/// One set's lines in whole pages.
pub struct Census {
    /// Line-aligned and ascending, for each page that holds any.
    pub pages: Vec<Vec<u64>>,
    /// Pages scanned, those without a line of the set included.
    pub scanned: usize,
}

/// Whole pages of the buffer in a random order.
pub fn shuffled_pages(rig: &mut Rig) -> Vec<u64> {
    let mut starts: Vec<u64> = (0..rig.buffer / PAGE).map(|page| page * PAGE).collect();
    starts.shuffle(&mut rig.random);
    starts
}

pub fn take(rig: &mut Rig, sets: &[FoundSet], line: u64, extent: Extent) -> Result<Vec<Census>> {
    sets.iter().map(|set| of_set(rig, set, line, extent)).collect()
}

fn of_set(rig: &mut Rig, set: &FoundSet, line: u64, extent: Extent) -> Result<Census> {
    let mut scanner = Scanner::new(rig, set, line, line)?;
    let chunk = scan::spacing(set).min(PAGE);
    let mut census = Census { pages: Vec::new(), scanned: 0 };
    for start in shuffled_pages(rig) {
        let lines: usize = census.pages.iter().map(Vec::len).sum();
        if census.pages.len() >= if lines >= extent.lines { 2 } else { extent.pages } {
            break;
        }
        let page = start..start + PAGE;
        let mut members: Vec<u64> = set
            .offsets
            .iter()
            .map(|offset| offset / line * line)
            .filter(|offset| page.contains(offset))
            .collect();
        for pass in 0..PASSES {
            let before = members.len();
            for from in page.clone().step_by(chunk as usize) {
                scanner.collect(rig, from..from + chunk, &mut members, usize::MAX)?;
            }
            if pass > 0 && members.len() == before {
                break;
            }
        }
        members.sort_unstable();
        census.scanned += 1;
        census.pages.extend((!members.is_empty()).then_some(members));
    }
    Ok(census)
}

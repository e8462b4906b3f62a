//! Every line of a set in some pages: the data behind the mapping and the number of sets.

use std::collections::BTreeSet;

use rand::seq::SliceRandom;

use crate::error::Result;
use crate::instrument::TestResult;
use crate::instrument::search::{Scanner, Search};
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
/// A page is scanned again until a pass adds nothing. If none does so clearly, the page is left out.
const PASSES: usize = 4;
/// The scan ends once this many more pages have been left out than counted.
const MOST_UNDECIDED: usize = 4;
/// A buffer has thousands of the short pages in which L1 is scanned, so these stand for all.
pub const PAGES_OF_L1: usize = 64;

/// One set's lines in whole pages.
pub struct PageScan {
    /// Line-aligned and ascending, for each page that holds any.
    pub pages: Vec<Vec<u64>>,
    /// Pages scanned, those without a line of the set included.
    pub scanned: usize,
    unscanned: Vec<u64>,
    undecided: usize,
}

impl PageScan {
    /// Of no page yet. It will take `pages` from the last.
    pub fn new(pages: Vec<u64>) -> Self {
        Self { pages: Vec::new(), scanned: 0, unscanned: pages, undecided: 0 }
    }

    fn reaches(&self, extent: Extent) -> bool {
        let lines: usize = self.pages.iter().map(Vec::len).sum();
        self.pages.len() >= if lines >= extent.lines { 2 } else { extent.pages }
    }

    /// Gives `set` the lines that it lacks.
    pub fn add_to(&self, set: &mut FoundSet, line: u64) {
        let known = BTreeSet::from_iter(set.offsets.iter().map(|offset| offset / line));
        let lines = self.pages.iter().flatten();
        set.offsets.extend(lines.filter(|&offset| !known.contains(&(offset / line))));
    }

    /// Scans further pages for lines of `set`.
    pub fn extend(
        &mut self,
        search: &mut Search,
        set: &FoundSet,
        line: u64,
        extent: Extent,
    ) -> Result<()> {
        let mut scanner = Scanner::new(set, line, line);
        while !self.reaches(extent)
            && self.undecided <= MOST_UNDECIDED + self.scanned
            && let Some(start) = self.unscanned.pop()
        {
            match in_page(search, &mut scanner, set, start, line)? {
                Some(members) => {
                    self.scanned += 1;
                    self.pages.extend((!members.is_empty()).then_some(members));
                }
                None => self.undecided += 1,
            }
        }
        Ok(())
    }
}

/// Whole pages of the buffer in a random order.
pub fn shuffled_pages(search: &mut Search) -> Vec<u64> {
    let subject = search.oracle.subject();
    let mut starts = Vec::from_iter(
        (0..search.oracle.buffer() / subject.page()).map(|nth| nth * subject.page()),
    );
    starts.shuffle(&mut search.oracle.random);
    starts.truncate(if subject.is_l1() { PAGES_OF_L1 } else { usize::MAX });
    starts
}

/// The set's lines in the page at `start`, ascending, unless the timings leave that open.
fn in_page(
    search: &mut Search,
    scanner: &mut Scanner,
    set: &FoundSet,
    start: u64,
    line: u64,
) -> Result<Option<Vec<u64>>> {
    let length = search.oracle.subject().page();
    let (page, chunk) = (start..start + length, search.scan_length(set).min(length));
    let mut chunks = vec![Vec::new(); (length / chunk) as usize];
    for offset in set.offsets.iter().filter(|offset| page.contains(offset)) {
        chunks[(offset % length / chunk) as usize].push(offset / line * line);
    }
    let mut is_empty =
        || scanner.holds_more(search.oracle, page.clone(), &[]).map(TestResult::is_no);
    if chunks.len() > 1 && chunks.iter().all(Vec::is_empty) && is_empty()? && is_empty()? {
        return Ok(Some(Vec::new()));
    }
    for pass in 0..PASSES {
        let mut is_whole = pass > 0;
        for (from, members) in page.clone().step_by(chunk as usize).zip(&mut chunks) {
            let before = members.len();
            is_whole &= scanner.collect(search, from..from + chunk, members, usize::MAX)?
                && members.len() == before;
        }
        if is_whole {
            chunks.iter_mut().for_each(|members| members.sort_unstable());
            return Ok(Some(chunks.concat()));
        }
    }
    Ok(None)
}

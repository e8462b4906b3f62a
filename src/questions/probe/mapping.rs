//! The XOR mapping within a page.
//!
//! Under a linear mapping, the differences between a page's lines of one set form a subspace, the
//! same for every page and set. The masks are what that subspace is orthogonal to.

use super::page_scan::PageScan;
use crate::cache::{PAGE, gf2};
use crate::error::Result;
use crate::instrument::Search;
use crate::pattern::GRANULE;
use crate::record::{Answer, Evidence, FoundSet, XorMapping};

/// Fits a mapping to the first page of each set, and holds it against all the others.
pub fn infer(
    scans: &[PageScan],
    line: u64,
    page_bytes: u64,
    evidence: &mut Evidence,
) -> Answer<XorMapping> {
    let (mut training, mut fresh) = (Vec::new(), Vec::new());
    for (nth, page) in scans.iter().flat_map(|scan| scan.pages.iter().enumerate()) {
        if nth % 2 == 0 { &mut training } else { &mut fresh }.push(&page[..]);
    }
    if fresh.len() < scans.len() {
        return Answer::inconclusive("too few pages hold lines of one set to confirm a mapping");
    }
    let fitted = Pairs::within(&training);
    let differences = fitted.best_subspace();
    let mapping = XorMapping {
        page_bytes,
        masks: gf2::basis(gf2::annihilator(&differences, page_bytes - line)),
    };
    let accuracy = Pairs::within(&fresh).agreement(&differences);
    (evidence.best_linear, evidence.linear_accuracy) = (Some(mapping.clone()), Some(accuracy));
    let worst = accuracy.min(fitted.agreement(&differences));
    if worst < 1.0 {
        return Answer::inconclusive(format!(
            "the mapping is not linear in the page's address bits: in half of {} pages, the best XOR mapping gets only {:.0}% of the same-set pairs right",
            training.len() + fresh.len(),
            (100.0 * worst).floor()
        ));
    }
    let reason = match differences.len() {
        0 => format!(
            "no two lines of a page share a set, in any of {} pages scanned whole",
            training.len() + fresh.len()
        ),
        rank => format!(
            "it names exactly the {} lines a page that share a set, in each of {} fresh pages scanned whole, over {} sets",
            1u64 << rank,
            fresh.len(),
            scans.len()
        ),
    };
    Answer::measured(mapping, reason)
}

/// A minimal set of the last lines of `set`, which lie in the most pages, with `bits` flipped in each.
pub fn flipped(set: &FoundSet, bits: u64) -> FoundSet {
    let last = &set.offsets[set.offsets.len() - 1 - set.ways as usize..];
    FoundSet { offsets: last.iter().map(|offset| offset ^ bits).collect(), ..*set }
}

/// Each address bit that tells the lines of a page apart.
pub fn page_bits(search: &Search, line: u64) -> impl Iterator<Item = u64> + use<> {
    (line.ilog2()..search.oracle.subject().page().ilog2()).map(|bit| 1 << bit)
}

/// If all pages have one XOR mapping, flipping the same bit in every line of a conflict set gives
/// another. A modulus near the size of a page fails this, though few of its pages hold a pair.
pub fn holds_across_pages(search: &mut Search, set: &FoundSet, line: u64) -> Result<bool> {
    for bit in page_bits(search, line) {
        if !search.overflows(&flipped(set, bit).offsets)?.is_yes() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The pairs of one set's lines in some pages.
struct Pairs {
    lines: usize,
    /// How many ordered pairs have each difference, by granule.
    counts: Vec<usize>,
    total: usize,
}

impl Pairs {
    fn within(pages: &[&[u64]]) -> Self {
        let mut counts = vec![0; (PAGE / GRANULE) as usize];
        for page in pages {
            page.iter()
                .for_each(|a| page.iter().for_each(|b| counts[((a ^ b) / GRANULE) as usize] += 1));
        }
        Self { lines: std::mem::take(&mut counts[0]), total: counts.iter().sum(), counts }
    }

    /// Of the pairs that the subspace or the device puts in one set, the share that both do.
    fn agreement(&self, subspace: &[u64]) -> f64 {
        let mut span = vec![0];
        for vector in subspace {
            span.extend(span.clone().iter().map(|other| other ^ vector));
        }
        let both: usize =
            span.iter().map(|difference| self.counts[(difference / GRANULE) as usize]).sum();
        match self.lines * (span.len() - 1) + self.total - both {
            0 => 1.0,
            either => both as f64 / either as f64,
        }
    }

    /// Takes differences in order of frequency while they improve the agreement.
    fn best_subspace(&self) -> Vec<u64> {
        const CANDIDATES: usize = 1024;
        let seen = (0..).step_by(GRANULE as usize).zip(&self.counts).filter(|pair| *pair.1 > 0);
        let mut candidates: Vec<(u64, &usize)> = seen.collect();
        candidates.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let (mut subspace, mut best) = (Vec::new(), 0.0);
        for &(difference, _) in candidates.iter().take(CANDIDATES) {
            if gf2::reduce(&subspace, difference) != 0 {
                let wider = gf2::basis(subspace.iter().copied().chain([difference]));
                let score = self.agreement(&wider);
                if score > best {
                    (subspace, best) = (wider, score);
                }
            }
        }
        subspace
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Status;

    fn answer(stride: u64) -> (Answer<XorMapping>, Evidence) {
        let page = |nth: u64| {
            (0..)
                .map(|line| line * stride)
                .skip_while(|a| a / PAGE < nth)
                .take_while(|a| a / PAGE == nth)
                .collect()
        };
        let mut evidence = Evidence::default();
        let mut scan = PageScan::new(Vec::new());
        scan.pages = (0..8).map(page).collect();
        (infer(&[scan], 64, PAGE, &mut evidence), evidence)
    }

    #[test]
    fn a_bit_slice_is_linear() {
        let masks = answer(1 << 18).0.value.unwrap().masks;
        assert_eq!(masks, (6..18).map(|bit| 1 << bit).collect::<Vec<u64>>());
    }

    #[test]
    fn a_modulus_of_three_is_not_and_its_best_fit_is_scored() {
        let (answer, evidence) = answer(3 << 16);
        assert_eq!(answer.status, Status::Inconclusive);
        assert!((0.05..0.9).contains(&evidence.linear_accuracy.unwrap()), "{evidence:?}");
    }
}

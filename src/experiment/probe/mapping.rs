//! The XOR mapping within a page.
//!
//! Under a linear mapping, the differences between a page's lines of one set form a subspace, the
//! same for every page and set. The masks are what that subspace is orthogonal to.

use std::collections::BTreeMap;

use super::census::Census;
use crate::cache::{PAGE, gf2};
use crate::error::Result;
use crate::experiment::Search;
use crate::record::{Answer, Evidence, FoundSet, XorMapping};

/// Fits a mapping to the first page of each set, and holds it against all the others.
pub fn infer(censuses: &[Census], line: u64, evidence: &mut Evidence) -> Answer<XorMapping> {
    let (mut training, mut fresh) = (Vec::new(), Vec::new());
    for (nth, page) in censuses.iter().flat_map(|census| census.pages.iter().enumerate()) {
        if nth % 2 == 0 { &mut training } else { &mut fresh }.push(&page[..]);
    }
    if fresh.len() < censuses.len() {
        return Answer::inconclusive("too few pages hold lines of one set to confirm a mapping");
    }
    let differences = best_subspace(&training);
    let mapping = XorMapping {
        page_bytes: PAGE,
        masks: gf2::basis(gf2::annihilator(&differences, PAGE - line)),
    };
    let accuracy = agreement(&differences, &fresh);
    (evidence.best_linear, evidence.linear_accuracy) = (Some(mapping.clone()), Some(accuracy));
    let worst = accuracy.min(agreement(&differences, &training));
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
            censuses.len()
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
pub fn page_bits(line: u64) -> impl Iterator<Item = u64> {
    (line.ilog2()..PAGE.ilog2()).map(|bit| 1 << bit)
}

/// If all pages have one XOR mapping, flipping the same bit in every line of a conflict set gives
/// another. A modulus near the size of a page fails this, though few of its pages hold a pair.
pub fn holds_across_pages(search: &mut Search, set: &FoundSet, line: u64) -> Result<bool> {
    for bit in page_bits(line) {
        if !search.overflows(&flipped(set, bit).offsets)?.is_yes() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn pairs<'a>(pages: &'a [&[u64]]) -> impl Iterator<Item = u64> + 'a {
    pages
        .iter()
        .flat_map(|page| page.iter().flat_map(|a| page.iter().map(move |b| a ^ b)))
        .filter(|&difference| difference != 0)
}

/// Of the pairs that the subspace or the device puts in one set, the share that both do.
fn agreement(subspace: &[u64], pages: &[&[u64]]) -> f64 {
    let predicted =
        pages.iter().map(|page| page.len()).sum::<usize>() * ((1 << subspace.len()) - 1);
    let both = pairs(pages).filter(|&difference| gf2::reduce(subspace, difference) == 0).count();
    match predicted + pairs(pages).count() - both {
        0 => 1.0,
        either => both as f64 / either as f64,
    }
}

/// Takes differences in order of frequency while they improve the agreement.
fn best_subspace(pages: &[&[u64]]) -> Vec<u64> {
    const CANDIDATES: usize = 1024;
    let mut counts = BTreeMap::new();
    pairs(pages).for_each(|difference| *counts.entry(difference).or_insert(0) += 1);
    let mut candidates: Vec<(u64, u32)> = counts.into_iter().collect();
    candidates.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let (mut subspace, mut best) = (Vec::new(), 0.0);
    for &(difference, _) in candidates.iter().take(CANDIDATES) {
        if gf2::reduce(&subspace, difference) != 0 {
            let wider = gf2::basis(subspace.iter().copied().chain([difference]));
            let score = agreement(&wider, pages);
            if score > best {
                (subspace, best) = (wider, score);
            }
        }
    }
    subspace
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
        let mut census = Census::new(Vec::new());
        census.pages = (0..8).map(page).collect();
        (infer(&[census], 64, &mut evidence), evidence)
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

//! The simple form of a labelling. It is fitted to half of the lines, and held against the others.

use std::ops::Range;

use super::purity::{Keyed, Purity};
use super::{Labels, scrambled};
use crate::cache::{PAGE, gf2};
use crate::record::{Answer, Form};

/// With more lines missing, those that are left might share a trait by which they were left.
const LEAST_LABELLED: f64 = 0.95;
/// The share of its lines or pairs that a candidate must get right.
const PLAUSIBLE: f64 = 0.99;
const SAMPLED_LINES: u64 = 1 << 13;
const SAMPLED_PAGES: usize = 16;
const LEAST_PAIRS: i64 = 256;

fn is_for_fitting(line: usize) -> bool {
    scrambled(line as u64) >> 63 == 0
}

/// `of_banks` is the banks' form, where `labels` are sets.
pub fn of(labels: Labels, of_banks: Option<&Form>) -> Answer<Form> {
    let labelled = (0..labels.lines()).filter(|&line| labels.of(line).is_some()).count();
    if labelled == 0 || (labelled as f64) < LEAST_LABELLED * labels.lines() as f64 {
        return Answer::inconclusive("too many lines have no label to confirm a form");
    }
    let (line, count) = (labels.map.line, labels.count);
    let unit = if labels.are_banks { fitted_unit(labels) } else { Some(1) };
    if let Some(unit) = unit
        && let Some(reason) = exact(labels, labels.lines(), |nth| nth / unit % count)
    {
        let form = Form::Textbook { unit: unit as u64 * line, count: count as u64 };
        return Answer::measured(form, reason);
    }
    if let Some(&Form::Textbook { unit, count: banks }) = of_banks {
        let (unit, banks) = ((unit / line) as usize, banks as usize);
        let local = |nth: usize| nth / unit / banks * unit + nth % unit;
        let class = |nth: usize| local(nth) % (count / banks) * banks + nth / unit % banks;
        if count.is_multiple_of(banks)
            && let Some(reason) = exact(labels, labels.lines(), class)
        {
            let form = Form::TextbookInBank { unit: line, count: (count / banks) as u64 };
            return Answer::measured(form, reason);
        }
    }
    xor(labels)
}

fn xor(labels: Labels) -> Answer<Form> {
    let line = labels.map.line;
    let page = ((PAGE / line) as usize).min(1 << labels.lines().ilog2());
    let Some(masks) = fitted_masks(labels, page) else {
        return Answer::inconclusive(
            "no textbook form was confirmed, and too few lines of one page share a label to fit another",
        );
    };
    let parities = gf2::LinearMap::new(masks.clone());
    let class = |nth: usize| parities.apply(nth as u64) as usize;
    let (page_bytes, masks) = (page as u64 * line, Vec::from_iter(masks.iter().map(|m| m * line)));
    if masks.is_empty() {
        return Answer::inconclusive(
            "no textbook form fits, and no XOR of a page's address bits is the same for all lines of a label",
        );
    }
    if let Some(reason) = exact(labels, page, class) {
        return Answer::measured(Form::Xor { page_bytes, masks }, reason);
    }
    let [of_classes, of_labels] =
        [false, true].map(|by_label| purity(labels, page, class, by_label));
    // Between the two, a full form with many misplaced lines cannot be told from a part of one.
    match of_labels.holds() && of_classes.agreement() < 0.9 {
        true => Answer::measured(Form::PartlyXor { page_bytes, masks }, evidence(&of_labels)),
        false => Answer::inconclusive(
            "neither a textbook form nor the best XOR form holds on the lines that the fit did not see",
        ),
    }
}

/// The evidence, if within each `page` of lines the classes are the labels under other names.
fn exact(labels: Labels, page: usize, class: impl Fn(usize) -> usize + Copy) -> Option<String> {
    let of_classes = Some(purity(labels, page, class, false)).filter(Purity::holds)?;
    purity(labels, page, class, true).holds().then(|| evidence(&of_classes))
}

fn evidence(purity: &Purity) -> String {
    match (purity.strays, purity.lines) {
        (0, lines) => format!("it holds for all {lines} lines that the fit did not see"),
        (strays, lines) => {
            format!("it holds for all but {strays} of {lines} lines that the fit did not see")
        }
    }
}

/// Of the fresh lines of each class, or of each label.
fn purity(
    labels: Labels,
    page: usize,
    class: impl Fn(usize) -> usize + Copy,
    by_label: bool,
) -> Purity {
    let keyed = move |line: usize| {
        let (label, class) = (labels.of(line)?, class(line) as u32);
        let (key, value) = if by_label { (label, class) } else { (class, label) };
        Some(Keyed { line, key, value })
    };
    let mut purity = Purity::default();
    for lines in pages(labels, page) {
        purity.add(lines.filter(|&line| !is_for_fitting(line)).filter_map(keyed));
    }
    purity
}

fn pages(labels: Labels, page: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (0..labels.lines()).step_by(page).map(move |start| start..labels.lines().min(start + page))
}

/// The run of lines after which the next label has its turn.
fn fitted_unit(labels: Labels) -> Option<usize> {
    let sample = (0..SAMPLED_LINES).map(|nth| scrambled(nth) as usize % labels.lines());
    let mut sample = Vec::from_iter(sample.filter(|&line| is_for_fitting(line)));
    sample.sort_unstable();
    sample.dedup();
    let is_plausible = |&unit: &usize| {
        let key = |line: usize| (line / unit % labels.count) as u32;
        let mut purity = Purity::default();
        purity.add(
            sample
                .iter()
                .filter_map(|&line| Some(Keyed { line, key: key(line), value: labels.of(line)? })),
        );
        purity.agreement() >= PLAUSIBLE
    };
    (1..64).chain((6..labels.lines().ilog2()).map(|bit| 1 << bit)).find(is_plausible)
}

/// A basis of the masks, over a line's number in its page, under which lines of one label agree.
/// The Walsh–Hadamard transform of their differences scores every mask at once, so that a few
/// misplaced lines spoil none.
fn fitted_masks(labels: Labels, page: usize) -> Option<Vec<u64>> {
    let mut scores = vec![0i64; page];
    let all = pages(labels, page);
    let step = all.len().div_ceil(SAMPLED_PAGES);
    for lines in all.step_by(step) {
        let lines = lines.filter(|&line| is_for_fitting(line));
        // Shuffled within a label, as neighbours alone would rarely differ in a high bit.
        let mut lines = Vec::from_iter(
            lines.filter_map(|line| Some((labels.of(line)?, scrambled(line as u64), line))),
        );
        lines.sort_unstable();
        for pair in lines.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            scores[pair[0].2 ^ pair[1].2] += 1;
        }
    }
    for half in (0..page.ilog2()).map(|bit| 1 << bit) {
        for (low, high) in scores.chunks_mut(2 * half).map(|block| block.split_at_mut(half)) {
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
        }
    }
    // A score is the pairs that agree less those that do not.
    let least = (2.0 * PLAUSIBLE - 1.0) * scores[0] as f64;
    let plausible = scores.iter().zip(0..).filter(|&(&score, _)| score as f64 >= least);
    (scores[0] >= LEAST_PAIRS).then(|| gf2::basis(plausible.map(|(_, mask)| mask)))
}

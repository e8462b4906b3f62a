//! The set of every line at the start of the buffer. A label is spelt out, or guessed and then tested.

use std::ops::Range;

use super::flips::{self, BLOCK, Flips};
use super::labels::Evictors;
use super::rounds::Rounds;
use super::sets::Census;
use crate::cache::UNPLACED;
use crate::error::Result;
use crate::pattern::GRANULE;

/// Tries at a line. Each leaves a small share of the last one's lines.
pub const PLACINGS: usize = 8;
/// So many lines a set are spelt first, to learn what flips do.
const FIRST_LINES_A_SET: usize = 4;
/// One wrong guess in four passes its test, so guesses stand only where at most one in so many fails.
const GUESSES_A_FAILURE: usize = 1000;
/// With fewer sets, wrong guesses would be too much alike for that to show them.
const LEAST_SETS: usize = 64;

/// Lines go by their number in `labels`, and by their first granule elsewhere.
struct Labeller<'a, 'b> {
    rounds: &'a mut Rounds<'b>,
    evictors: &'a Evictors,
    granules_a_line: u32,
    labels: Vec<u32>,
    unplaced: Vec<u32>,
}

/// The set of each of the buffer's first `count` lines, and the lines that have none.
pub fn label(census: &mut Census, count: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let Census { rounds, evictors, sets: members, .. } = census;
    rounds.cache.begin("labelling lines", count);
    let (sets, granules_a_line) = (evictors.sets(), (rounds.line / GRANULE) as u32);
    let (stretch, labels) = (rounds.stretch_for(sets), vec![UNPLACED; count]);
    let mut labeller = Labeller { rounds, evictors, granules_a_line, labels, unplaced: Vec::new() };

    let mut done = stretch.max(FIRST_LINES_A_SET * sets).next_multiple_of(BLOCK).min(count);
    labeller.label(0..done, &Flips::default())?;
    let mut flips = match sets {
        ..LEAST_SETS => Flips::default(),
        _ => Flips::learn(&labeller.labels[..done], sets, |flip| {
            !flips::parts_sets(members, evictors, flip as u32 * granules_a_line)
        }),
    };
    while done < count {
        // Whole blocks, with no more anchors than one round takes.
        let end = (done + (stretch * flips.reach() / BLOCK).max(1) * BLOCK).min(count);
        if labeller.label(done..end, &flips)? {
            done = end;
        } else {
            flips = Flips::default();
        }
    }
    labeller.retry()?;
    Ok((labeller.labels, labeller.unplaced))
}

impl Labeller<'_, '_> {
    fn granule(&self, line: usize) -> u32 {
        line as u32 * self.granules_a_line
    }

    /// Returns the lines that got no label.
    fn spell(&mut self, lines: &[u32]) -> Result<Vec<u32>> {
        let Self { rounds, evictors, granules_a_line, labels, .. } = self;
        evictors.place(rounds, lines, |line, set| labels[(line / *granules_a_line) as usize] = set)
    }

    /// Says whether the guesses held. If not, none of `lines` has a label.
    fn label(&mut self, lines: Range<usize>, flips: &Flips) -> Result<bool> {
        let anchors = flips.anchors(lines.clone(), self.rounds.cache.random());
        let mut left =
            self.spell(&Vec::from_iter(anchors.iter().map(|&line| self.granule(line))))?;
        if flips.reach() > 1 {
            // A whole group waits for each of these.
            left = self.spell(&left)?;
        }
        let mut guessed = Vec::new();
        for anchor in anchors {
            let guesses = flips.guesses(anchor, self.labels[anchor]);
            for (line, set) in guesses.into_iter().filter(|guess| lines.contains(&guess.0)) {
                self.labels[line] = set;
                if set == UNPLACED { &mut left } else { &mut guessed }.push(self.granule(line));
            }
        }
        guessed.sort_unstable();
        let Self { rounds, evictors, granules_a_line: step, labels, .. } = self;
        let [refuted, unclear] =
            evictors.test(rounds, &guessed, |line| labels[(line / *step) as usize])?;
        if refuted.len() * GUESSES_A_FAILURE > guessed.len() {
            labels[lines].fill(UNPLACED);
            return Ok(false);
        }
        left.extend(refuted.into_iter().chain(unclear));
        left.iter().for_each(|&line| labels[(line / *step) as usize] = UNPLACED);
        left.sort_unstable();
        self.unplaced.extend(left);
        self.rounds.cache.advance(lines.len());
        Ok(true)
    }

    fn retry(&mut self) -> Result<()> {
        for _ in 1..PLACINGS {
            let tried = std::mem::take(&mut self.unplaced);
            self.unplaced = self.spell(&tried)?;
            if 10 * self.unplaced.len() >= 9 * tried.len()
                && (tried.is_empty() || !self.rounds.try_harder()?)
            {
                break;
            }
        }
        Ok(())
    }
}

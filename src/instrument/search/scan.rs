//! Finding more lines of a known set.
//!
//! Once known lines take all of a set's ways, reading one more line of that set must push one of
//! them out. That holds under any policy, and after a single pass.

use rand::seq::{IndexedRandom, SliceRandom};

use super::Search;
use super::spans::{self, LINE_BOUND, Span};
use crate::error::Result;
use crate::instrument::evidence::{Lookup, TestResult};
use crate::instrument::oracle::{Oracle, SCRIPT_STEPS};
use crate::pattern::{Program, Step};
use crate::record::FoundSet;

/// Runs of one test, of which those that began unsettled do not count.
const MOST_RUNS: usize = 12;
/// A miss may hide behind a disturbed load, but not this many times running.
const UNCLEAR_RUNS: usize = 3;

pub struct Scanner {
    /// As many lines of the set as it has ways.
    residents: Vec<u64>,
    stride: u64,
    /// Offsets in one aligned block of this size may be one line.
    block: u64,
    /// Random loads that, after one lap, bring all residents back; it grows to suit the policy.
    settling: usize,
    /// Whether one lap has always been enough, as it is under LRU.
    settles_at_once: bool,
}

impl Scanner {
    pub fn new(set: &FoundSet, stride: u64, block: u64) -> Self {
        Self {
            residents: set.offsets[..set.ways as usize].to_vec(),
            stride,
            block,
            settling: 0,
            settles_at_once: true,
        }
    }

    /// What serves each resident before `spans` are read, if that is `checked`, and after.
    fn run(&self, oracle: &mut Oracle, spans: &[Span], checked: bool) -> Result<[Vec<Lookup>; 2]> {
        let timed = self.residents.iter().copied().map(Step::Time);
        let room = SCRIPT_STEPS.saturating_sub(5 * self.residents.len() + spans.len() + 2);
        let mut settling = self.residents.clone();
        settling.shuffle(&mut oracle.random);
        settling.extend(
            (0..self.settling.min(room)).filter_map(|_| self.residents.choose(&mut oracle.random)),
        );
        let mut steps: Vec<Step> =
            settling.into_iter().map(|start| Step::Read { start, lines: 1 }).collect();
        steps.push(Step::Time(self.residents[0]));
        steps.extend(timed.clone().filter(|_| checked));
        steps.extend(spans.iter().map(|span| spans::read(span, self.stride)));
        steps.extend(timed);
        let mut before = oracle.observe(&Program::Evict { steps, stride: self.stride })?;
        let after = before.split_off(before.len() - self.residents.len());
        Ok([before, after])
    }

    /// Whether `span` holds a line of the set besides the residents and `known`.
    pub fn holds_more(
        &mut self,
        oracle: &mut Oracle,
        span: Span,
        known: &[u64],
    ) -> Result<TestResult> {
        let spans = self.unknown_parts(span, known);
        if spans.is_empty() {
            return Ok(TestResult::No);
        }
        // Residents that have not yet been seen to stay, in the runs without a miss.
        let (mut doubtful, mut runs) = (vec![true; self.residents.len()], 0);
        for run in 0..MOST_RUNS {
            let [before, after] = self.run(oracle, &spans, true)?;
            if before.contains(&Lookup::Miss) {
                self.settles_at_once = false;
                if run > 0 {
                    self.settling = (2 * self.settling).clamp(self.residents.len(), SCRIPT_STEPS);
                }
                continue;
            } else if after.contains(&Lookup::Miss) {
                return Ok(TestResult::Yes);
            }
            runs += 1;
            doubtful
                .iter_mut()
                .zip(&after)
                .for_each(|(doubtful, &seen)| *doubtful &= seen == Lookup::Unclear);
            if !after.contains(&Lookup::Unclear)
                || runs >= UNCLEAR_RUNS && !doubtful.contains(&true)
            {
                return Ok(TestResult::No);
            }
        }
        Ok(TestResult::Unknown)
    }

    /// As [`holds_more`](Self::holds_more) in half the time, for where a ring will verify the result.
    fn seems_to_hold_more(
        &mut self,
        oracle: &mut Oracle,
        span: Span,
        known: &[u64],
    ) -> Result<TestResult> {
        let spans = self.unknown_parts(span.clone(), known);
        if self.settles_at_once && !spans.is_empty() {
            let [_, after] = self.run(oracle, &spans, false)?;
            if after.contains(&Lookup::Miss) {
                return Ok(TestResult::Yes);
            } else if !after.contains(&Lookup::Unclear) {
                return Ok(TestResult::No);
            }
        }
        self.holds_more(oracle, span, known)
    }

    fn unknown_parts(&self, span: Span, known: &[u64]) -> Vec<Span> {
        spans::without(span, self.residents.iter().chain(known).copied(), self.block)
    }

    /// Adds to `found` the set's lines in `span`, each verified as a ring, until it has `enough`.
    /// Says whether every test on the way was decided, so that no line was passed over.
    pub fn collect(
        &mut self,
        search: &mut Search,
        span: Span,
        found: &mut Vec<u64>,
        enough: usize,
    ) -> Result<bool> {
        let (mut rest, mut is_decided) = (span, true);
        let mut is_yes = |truth: TestResult| {
            is_decided &= truth != TestResult::Unknown;
            truth.is_yes()
        };
        while found.len() < enough && is_yes(self.holds_more(search.oracle, rest.clone(), found)?) {
            let mut first = rest.clone();
            while let Some([lower, upper]) = spans::halves(&first, self.stride) {
                first = if is_yes(self.seems_to_hold_more(search.oracle, lower.clone(), found)?) {
                    lower
                } else {
                    upper
                };
            }
            let is_new = self
                .residents
                .iter()
                .chain(found.iter())
                .all(|line| line / self.block != first.start / self.block);
            if is_new
                && is_yes(
                    search
                        .overflows_as_expected(&[&self.residents[..], &[first.start]].concat())?,
                )
            {
                found.push(first.start);
            } else if std::mem::take(&mut self.settles_at_once) {
                continue;
            }
            rest.start = first.end;
        }
        Ok(is_decided)
    }
}

impl Search<'_> {
    /// Grows `set` to `lines` lines, or as far as the buffer allows.
    pub fn grow(&mut self, set: &mut FoundSet, lines: usize) -> Result<()> {
        let buffer = self.oracle.buffer();
        let mut scanner = Scanner::new(set, self.stride(), LINE_BOUND);
        let (lowest, chunk) =
            (set.offsets.iter().copied().min().unwrap_or(0), self.scan_length(set));
        // Starting at the set keeps it within few pages.
        let chunks = buffer.div_ceil(chunk);
        for start in (0..chunks).map(|nth| (lowest / chunk + nth) % chunks * chunk) {
            if set.offsets.len() >= lines {
                break;
            }
            scanner.collect(self, start..buffer.min(start + chunk), &mut set.offsets, lines)?;
        }
        Ok(())
    }

    /// A good length to scan at once: about how far apart the set's lines lie, as a power of two.
    pub fn scan_length(&self, set: &FoundSet) -> u64 {
        let mut minimal = set.offsets[..=set.ways as usize].to_vec();
        minimal.sort_unstable();
        let mut gaps: Vec<u64> = minimal.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        let (spacing, subject) =
            (gaps[gaps.len() * 2 / 3].next_power_of_two(), self.oracle.subject());
        // Lines that a scattered pool gave lie further apart than their set's do.
        let most = if subject.is_l1() { subject.page() / 4 } else { u64::MAX };
        spacing.min(most).max(4 * LINE_BOUND)
    }
}

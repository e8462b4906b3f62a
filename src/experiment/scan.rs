//! Finding more lines of a known set.
//!
//! Once known lines take all of a set's ways, reading one more line of that set must push one of
//! them out. That holds under any policy, and after a single pass.

use rand::seq::IndexedRandom;

use super::Rig;
use super::eviction::{self, LINE_BOUND, Span};
use super::rig::TLB_SAFE_PAGES;
use crate::error::Result;
use crate::pattern::{self, EVICT_STEPS, Program, Step};
use crate::record::{FoundSet, Level};

/// Runs of one test, of which those that began unsettled do not count.
const MOST_RUNS: usize = 10;
/// A miss may hide behind a disturbed load, but not this many times running.
const UNCLEAR_RUNS: usize = 3;

pub struct Scanner {
    /// As many lines of the set as it has ways.
    residents: Vec<u64>,
    hit_times: Vec<f64>,
    stride: u64,
    /// Offsets in one aligned block of this size may be one line.
    block: u64,
    /// Random loads of the residents that bring them all back; it grows to suit the policy.
    settling: usize,
}

impl Scanner {
    pub fn new(rig: &mut Rig, set: &FoundSet, stride: u64, block: u64) -> Result<Self> {
        let residents = set.offsets[..set.ways as usize].to_vec();
        Ok(Self {
            hit_times: rig.hit_times(&residents)?,
            settling: residents.len(),
            residents,
            stride,
            block,
        })
    }

    /// What serves each resident before `spans` are read, and after.
    fn run(&self, rig: &mut Rig, spans: &[Span]) -> Result<[Vec<Option<Level>>; 2]> {
        let refill_tlb = pattern::pages(self.residents.iter().copied()) > TLB_SAFE_PAGES;
        let steps_for =
            |&line: &u64| refill_tlb.then(|| rig.neighbour(line)).into_iter().chain([line]);
        let timed: Vec<Step> = self.residents.iter().flat_map(steps_for).map(Step::Time).collect();
        let room = EVICT_STEPS.saturating_sub(2 * timed.len() + spans.len() + 1);
        let picks =
            (0..self.settling.min(room)).filter_map(|_| self.residents.choose(&mut rig.random));
        let mut steps: Vec<Step> = picks.map(|&start| Step::Read { start, lines: 1 }).collect();
        // The first timed load runs code that has yet to be fetched.
        steps.push(Step::Time(self.residents[0]));
        steps.extend(&timed);
        steps.extend(spans.iter().map(|span| eviction::read(span, self.stride)));
        steps.extend(&timed);
        let times = rig.time(&Program::Evict { steps, stride: self.stride }, rig.l2)?;
        let own: Vec<f64> =
            times.into_iter().step_by(1 + usize::from(refill_tlb)).skip(1).collect();
        let (before, after) = own.split_at(self.residents.len());
        Ok([before, after].map(|times| {
            times.iter().zip(&self.hit_times).map(|(&time, &own)| rig.classify(time, own)).collect()
        }))
    }

    /// Whether `span` holds a line of the set besides the residents and `known`.
    pub fn holds_more(&mut self, rig: &mut Rig, span: Span, known: &[u64]) -> Result<bool> {
        let spans =
            eviction::without(span, self.residents.iter().chain(known).copied(), self.block);
        let mut unclear = 0;
        for run in (0..MOST_RUNS).take_while(|_| !spans.is_empty()) {
            let [before, after] = self.run(rig, &spans)?;
            if before.contains(&Some(Level::Memory)) {
                self.settling = (self.settling << usize::from(run > 0)).min(EVICT_STEPS);
            } else if after.contains(&Some(Level::Memory)) {
                return Ok(true);
            } else if after.contains(&None) && unclear + 1 < UNCLEAR_RUNS {
                unclear += 1;
            } else {
                break;
            }
        }
        Ok(false)
    }

    /// Adds to `found` the set's lines in `span`, each verified as a ring, until it has `enough`.
    pub fn collect(
        &mut self,
        rig: &mut Rig,
        span: Span,
        found: &mut Vec<u64>,
        enough: usize,
    ) -> Result<()> {
        let mut rest = span;
        while found.len() < enough && self.holds_more(rig, rest.clone(), found)? {
            let mut first = rest.clone();
            while let Some([lower, upper]) = eviction::halves(&first, self.stride) {
                first = if self.holds_more(rig, lower.clone(), found)? { lower } else { upper };
            }
            let is_new = self
                .residents
                .iter()
                .chain(found.iter())
                .all(|line| line / self.block != first.start / self.block);
            if is_new && rig.overflows(&[&self.residents[..], &[first.start]].concat())? {
                found.push(first.start);
            }
            rest.start = first.end;
        }
        Ok(())
    }
}

impl Rig {
    /// Grows `set` to `lines` lines, or as far as the buffer allows.
    pub(super) fn grow(&mut self, set: &mut FoundSet, lines: usize) -> Result<()> {
        if set.offsets.len() >= lines {
            return Ok(());
        }
        let mut scanner = Scanner::new(self, set, self.geometry.line.min(LINE_BOUND), LINE_BOUND)?;
        let (lowest, chunk) = (set.offsets.iter().copied().min().unwrap_or(0), spacing(set));
        // Starting at the set keeps it within few pages.
        let chunks = self.buffer.div_ceil(chunk);
        for start in (0..chunks).map(|nth| (lowest / chunk + nth) % chunks * chunk) {
            if set.offsets.len() >= lines {
                break;
            }
            scanner.collect(
                self,
                start..self.buffer.min(start + chunk),
                &mut set.offsets,
                lines,
            )?;
        }
        Ok(())
    }
}

/// About how far apart the set's lines lie, as a power of two: a good length to scan at once.
pub fn spacing(set: &FoundSet) -> u64 {
    let mut minimal = set.offsets[..=set.ways as usize].to_vec();
    minimal.sort_unstable();
    let mut gaps: Vec<u64> = minimal.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable();
    gaps[gaps.len() * 2 / 3].next_power_of_two().max(4 * LINE_BOUND)
}

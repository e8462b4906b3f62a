//! One dispatch of timed loads, with what the oracle adds to it: a TLB refill before each, and sure
//! hits at the end, which show whether the hit times still hold.

use super::scale::Load;
use super::{Oracle, controls};
use crate::cache::PAGE;
use crate::error::Result;
use crate::kernel::Variant;
use crate::pattern::{EVICT_STEPS, Program, Step};

const CLOSING_HITS: usize = 3;
/// The most steps of an observed [`Program::Evict`], where a timed one counts twice.
pub const SCRIPT_STEPS: usize = EVICT_STEPS - CLOSING_HITS;
/// Accesses over more pages than this may miss the TLB. Its size is unknown, and inferred to be 32.
const TLB_SAFE_PAGES: usize = 16;
/// Bits to flip for a neighbour: in the same page, beyond any line, and probably in another set of L2 and of L1.
const NEIGHBOURS: [u64; 5] = [5248, 6272, 4224, 7296, 4736];
const STEADYING_TRIES: usize = 3;

/// Chooses the lines whose loads refill the TLB.
#[derive(Clone, Copy, Default)]
pub struct Tlb(usize);

impl Tlb {
    pub const CHOICES: usize = NEIGHBOURS.len();

    pub fn neighbour(&self, offset: u64) -> u64 {
        offset ^ NEIGHBOURS[self.0]
    }

    pub fn change_neighbour(&mut self) {
        self.0 = (self.0 + 1) % Self::CHOICES;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refill {
    None,
    Each,
}

impl Refill {
    pub fn for_program(program: &Program) -> Self {
        let mut pages = Vec::new();
        let mut is_too_many = |first: u64, last: u64| {
            (first / PAGE..=last / PAGE).any(|page| {
                pages.extend((!pages.contains(&page)).then_some(page));
                pages.len() > TLB_SAFE_PAGES
            })
        };
        let too_many = match program {
            Program::Mixed { accesses, .. } => {
                accesses.iter().rev().any(|access| is_too_many(access.offset, access.offset))
            }
            Program::Trace { warm, timed, .. } => {
                timed.iter().chain(warm).any(|&line| is_too_many(line, line))
            }
            Program::Evict { steps, stride } => steps
                .iter()
                .map(Step::span)
                .any(|(start, lines)| is_too_many(start, start + u64::from(lines - 1) * stride)),
            _ => false,
        };
        if too_many { Self::Each } else { Self::None }
    }
}

impl Oracle {
    /// Each line's own hit time.
    pub(super) fn hit_times(&mut self, lines: &[u64]) -> Result<Vec<f64>> {
        let known = &mut self.gauge.hit_times;
        let mut new: Vec<u64> =
            lines.iter().copied().filter(|line| !known.contains_key(line)).collect();
        new.sort_unstable();
        new.dedup();
        let times = controls::hit_times(&mut self.rig, &new, self.subject.variant)?;
        known.extend(new.into_iter().zip(times));
        Ok(lines.iter().map(|line| known[line]).collect())
    }

    /// The timed loads of `program`, from a dispatch in which hits took as long as they should. If
    /// new controls do not bring that about, no load has a time.
    pub(super) fn steady_loads(
        &mut self,
        program: &Program,
        variant: Variant,
        refill: Refill,
    ) -> Result<Vec<Load>> {
        let lines = program.timed();
        // The first timed load of this kernel runs code that has yet to be fetched.
        let fetching = usize::from(matches!(program, Program::Evict { .. }));
        for _ in 0..STEADYING_TRIES {
            if let Some(mut loads) = self.loads(program, &lines, variant, refill)? {
                return Ok(loads.split_off(fetching));
            }
            self.recalibrate()?;
        }
        Ok(vec![Load { time: f64::NAN, hit_time: 0.0 }; lines.len() - fetching])
    }

    fn loads(
        &mut self,
        program: &Program,
        lines: &[u64],
        variant: Variant,
        refill: Refill,
    ) -> Result<Option<Vec<Load>>> {
        let hit_times = self.hit_times(lines)?;
        let Some((&last, &last_hit)) = lines.last().zip(hit_times.last()) else {
            return Ok(Some(Vec::new()));
        };
        let (is_refilled, is_own) = (refill == Refill::Each, variant == self.subject.variant);
        let refill = |line| is_refilled.then(|| self.tlb.neighbour(line));
        let closing = [last; CLOSING_HITS];
        let mut times = self
            .rig
            .time(&program.with_timed(refill, if is_own { &closing } else { &[] }), variant)?;
        let closing = match is_own {
            true => times.split_off(times.len() - CLOSING_HITS),
            // Under another variant a reload need not hit.
            false => {
                self.rig.time(&Program::trace(vec![last], closing.into()), self.subject.variant)?
            }
        };
        let scale = &self.gauge.scale;
        let tolerance =
            scale.times.hit_band().min(scale.times.margin).max(scale.times.margin / 2.0);
        let all_beyond =
            |sign: f64| closing.iter().all(|time| sign * (time - last_hit) > tolerance);
        let own = times.into_iter().skip(is_refilled.into()).step_by(1 + usize::from(is_refilled));
        let loads = own.zip(hit_times).map(|(time, hit_time)| Load { time, hit_time });
        Ok((!all_beyond(1.0) && !all_beyond(-1.0)).then(|| loads.collect()))
    }
}

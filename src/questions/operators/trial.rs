//! The sequences that show what an operation does, on a device or on the model alike.

use std::iter::once;

use crate::cache::{OneSet, Treatment};
use crate::error::Result;
use crate::instrument::evidence::{Lookup, Tally};
use crate::instrument::oracle::Oracle;
use crate::instrument::sequences;
use crate::pattern::{self, Access, Kind, LeadIn, Operation, Program, Reset};
use crate::record::FoundSet;

/// Each starts from the state that the reset prefix leaves. Line 0 is the one under test.
#[derive(Clone, Copy, Debug)]
pub enum Trial {
    /// The operation misses; so many new lines follow; is its line still there?
    AfterMiss(u32),
    /// The same for a line that has aged by half the ways, so that a refresh shows.
    AfterHit(u32),
    /// How many of a full set's lines stay, with the operation on another or without it?
    Displacing(bool),
    /// How many of so many lines that the operation has marked stay through a long flood?
    Protecting(u32),
}

/// A line that outlives this many times the ways is taken to be kept for good.
pub const HORIZON: u32 = 4;

/// The lines that any trial needs.
pub fn lines_needed(ways: u32) -> usize {
    ((HORIZON + 1) * ways + 1) as usize
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum By {
    Operation,
    Load,
    /// A load whose outcome is the trial's result.
    Question,
}

impl Trial {
    fn steps(self, ways: u32) -> Vec<(By, u32)> {
        let each = |by, lines: std::ops::Range<u32>| lines.map(move |line| (by, line));
        let (operation, question, aged) =
            (once((By::Operation, 0)), once((By::Question, 0)), 1 + ways / 2);
        match self {
            Self::AfterMiss(new) => {
                operation.chain(each(By::Load, 1..1 + new)).chain(question).collect()
            }
            Self::AfterHit(new) => each(By::Load, 0..aged)
                .chain(operation)
                .chain(each(By::Load, aged..aged + new))
                .chain(question)
                .collect(),
            Self::Displacing(with_operation) => {
                let operation = operation.filter(|_| with_operation);
                each(By::Load, 1..1 + ways)
                    .chain(operation)
                    .chain(each(By::Question, 1..1 + ways))
                    .collect()
            }
            Self::Protecting(marked) => {
                // Each is treated twice, so that a mark is set whether a miss or a hit sets it.
                let marking = (0..marked).flat_map(|line| [(By::Operation, line); 2]);
                let flood = each(By::Load, ways..ways + HORIZON * ways);
                marking.chain(flood).chain(each(By::Question, 0..marked)).collect()
            }
        }
    }

    /// As `setclash seq` takes it.
    pub fn written(self, ways: u32, operation: Operation) -> String {
        let steps = self.steps(ways);
        let run = |run: &[(By, u32)]| {
            let ((by, first), (_, last)) = (run[0], run[run.len() - 1]);
            let names =
                if first == last { format!("c{first}") } else { format!("c{first}..c{last}") };
            match by {
                By::Operation => format!("{names}:{operation}"),
                By::Load => names,
                By::Question => names + "?",
            }
        };
        Vec::from_iter(steps.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1).map(run)).join(" ")
    }
}

/// Something that trials run on.
pub trait Stage {
    fn ways(&self) -> u32;

    /// Whether a hit may pass for a miss.
    fn errs(&self) -> bool {
        false
    }

    /// How many of the trial's questions hit, unless that is unclear.
    fn hits(&mut self, trial: Trial) -> Result<Option<u32>>;
}

pub struct Modelled {
    /// As the reset prefix leaves it.
    pub start: OneSet,
    pub ways: u32,
    pub treatment: Treatment,
}

impl Stage for Modelled {
    fn ways(&self) -> u32 {
        self.ways
    }

    fn hits(&mut self, trial: Trial) -> Result<Option<u32>> {
        let (mut set, first) = (self.start.clone(), pattern::reset_lines(self.ways));
        let mut is_answered_by_a_hit = |(by, line): (By, u32)| {
            let treatment = if by == By::Operation { self.treatment } else { Treatment::NORMAL };
            set.treat(first + line as usize, treatment) && by == By::Question
        };
        Ok(Some(
            trial.steps(self.ways).into_iter().filter(|&step| is_answered_by_a_hit(step)).count()
                as u32,
        ))
    }
}

pub struct OnDevice<'a> {
    pub oracle: &'a mut Oracle,
    pub set: &'a FoundSet,
    /// Which of the set's lines, after those of the reset prefix, is the one under test.
    pub line: usize,
    pub operation: Operation,
    pub reset: Reset,
}

impl OnDevice<'_> {
    /// Whether the operation gets to L2, as the trials run it. L1 would serve some, unless it is emptied first.
    pub fn reaches_l2(&mut self) -> Result<bool> {
        if !self.operation.may_hit_l1(self.oracle.target()) {
            return Ok(true);
        }
        let (line, operation) = (self.set.offsets[0], self.operation);
        let invalidation = Access::untimed(line, Operation::plain(Kind::InvalidateL1));
        let accesses =
            [Access::untimed(line, operation), invalidation, Access::watched(line, operation)];
        let lead =
            LeadIn { warm: Vec::new(), ..sequences::lead_in(self.oracle, self.set, self.reset) };
        let (own, program) = (lead.own, Program::mixed(lead, &accesses));
        Ok(self.oracle.observe_repeatedly(&program, own)? != [Lookup::Nearer])
    }
}

impl Stage for OnDevice<'_> {
    fn ways(&self) -> u32 {
        self.set.ways
    }

    fn errs(&self) -> bool {
        self.oracle.false_misses() > 0.0
    }

    fn hits(&mut self, trial: Trial) -> Result<Option<u32>> {
        let (own, operation) = (self.oracle.subject().variant, self.operation);
        let lines = &self.set.offsets[pattern::reset_lines(self.set.ways)..];
        let mut accesses = Vec::new();
        for (by, line) in trial.steps(self.set.ways) {
            let offset = lines[(self.line + line as usize) % lines.len()];
            if by == By::Operation && self.operation.may_hit_l1(self.oracle.target()) {
                accesses.push(Access::untimed(offset, Operation::plain(Kind::InvalidateL1)));
            }
            accesses.push(match by {
                By::Operation => Access::untimed(offset, operation),
                By::Load => Access::untimed(offset, Operation::load(own)),
                By::Question => Access::watched(offset, Operation::load(own)),
            });
        }
        let program =
            Program::mixed(sequences::lead_in(self.oracle, self.set, self.reset), &accesses);
        let hits = |seen: Vec<Lookup>| {
            let tally = Tally::of(&seen);
            (tally.unclear + tally.nearer == 0).then_some(tally.hits as u32)
        };
        match hits(self.oracle.observe(&program)?) {
            None => Ok(hits(self.oracle.observe_repeatedly(&program, own)?)),
            clear => Ok(clear),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_is_written_as_a_sequence() {
        let store = Operation::plain(Kind::Store);
        assert_eq!(Trial::AfterMiss(0).written(16, store), "c0:store c0?");
        assert_eq!(Trial::AfterHit(8).written(16, store), "c0..c8 c0:store c9..c16 c0?");
    }
}

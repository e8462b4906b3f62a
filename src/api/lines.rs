//! Lines, sets and maps. Each borrows the session whose allocation it holds for.

use std::fmt;
use std::sync::Arc;

use super::{Answer, Outcome, Session};
use crate::cache::LineMap;
use crate::error::{Error, Result};
use crate::instrument::sequences::{Batch, Lines};
use crate::pattern::Sequence;
use crate::questions::seq::scoring::Predictor;
use crate::record::{self, FoundSet};

/// A line of one session's buffer.
///
/// Another allocation has other physical pages, so a line cannot outlive its session, and whatever
/// is built from it runs there:
///
/// ```compile_fail,E0505
/// let session = setclash::Session::open("sim:mi100", 1).unwrap();
/// let line = session.line(0).unwrap();
/// drop(session);
/// line.offset();
/// ```
#[derive(Clone, Copy)]
pub struct Line<'s> {
    pub(super) session: &'s Session,
    pub(super) offset: u64,
}

impl<'s> Line<'s> {
    /// Bytes from the start of the buffer.
    pub fn offset(self) -> u64 {
        self.offset
    }

    /// The session of 1 to `most` lines, which must share it, and their offsets.
    pub(super) fn gather(
        lines: impl IntoIterator<Item = Self>,
        most: usize,
    ) -> Result<(&'s Session, Vec<u64>)> {
        let lines = Vec::from_iter(lines.into_iter().take(most + 1));
        let Some(first) = lines.first().filter(|_| lines.len() <= most) else {
            return Err(Error::input(format!(
                "the number of lines is out of range; give 1 to the limit of {most}"
            )));
        };
        if !lines.iter().all(|line| std::ptr::eq(line.session, first.session)) {
            return Err(Error::input("the lines are of different sessions; take all from one"));
        }
        Ok((first.session, lines.iter().map(|line| line.offset).collect()))
    }
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.session, other.session) && self.offset == other.offset
    }
}

impl Eq for Line<'_> {}

impl fmt::Debug for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Line({:#x})", self.offset)
    }
}

/// Lines that were found by timing to share a set.
#[derive(Debug)]
pub struct ConflictSet<'s> {
    pub(super) session: &'s Session,
    pub(super) found: FoundSet,
}

impl<'s> ConflictSet<'s> {
    /// So many of its lines fit at once, and one more conflicts.
    pub fn ways(&self) -> u32 {
        self.found.ways
    }

    /// At least ways + 1, of which the first ways + 1 were verified to be minimal.
    pub fn lines(&self) -> Vec<Line<'s>> {
        self.found.offsets.iter().map(|&offset| Line { session: self.session, offset }).collect()
    }

    /// Runs a sequence such as `A B:store c1..c15 A`, in the notation of `setclash seq`, and gives
    /// the outcome of each access. It fills the set with other lines first, and finds more if need be.
    pub fn run(&mut self, sequence: &str) -> Result<Vec<Outcome>> {
        let sequence = Sequence::parse(sequence)?;
        let observed = self.session.on_gpu(|oracle| {
            let variant = oracle.subject().variant;
            let batch = Batch { all: vec![sequence.clone()], variant, lines: Lines::Found };
            batch.make_room(oracle, &mut self.found)?;
            batch.run(oracle, &self.found, &sequence)
        })?;
        let outcomes = Outcome::of_all(&observed.outcomes);
        let predictor =
            Predictor { policies: Vec::new(), ways: self.ways(), starts_full: true, seed: 0 };
        self.session.run().sequences.push(predictor.result(&sequence, Some(observed)));
        Ok(outcomes)
    }
}

/// The set and bank of each line at the start of the buffer, for the die or half that the session
/// runs on. Both are numbered from 0, in no order.
pub struct Map<'s> {
    session: &'s Session,
    sets: Answer<u64>,
    banks: Answer<u32>,
    lines: Arc<LineMap>,
}

impl<'s> Map<'s> {
    pub(super) fn of(session: &'s Session, map: &record::Map, lines: Arc<LineMap>) -> Self {
        let (sets, banks) =
            (Answer::of(&map.sets, Clone::clone), Answer::of(&map.banks, Clone::clone));
        Self { session, sets, banks, lines }
    }

    /// How many sets the buffer reaches, over all banks.
    pub fn sets(&self) -> &Answer<u64> {
        &self.sets
    }

    /// How many banks there are.
    pub fn banks(&self) -> &Answer<u32> {
        &self.banks
    }

    /// Every line of the span, placed or not.
    pub fn lines(&self) -> impl Iterator<Item = Line<'s>> + use<'s> {
        let (session, offsets) = (self.session, 0..self.lines.span());
        offsets.step_by(self.lines.line as usize).map(move |offset| Line { session, offset })
    }

    /// Absent for a line that could not be placed, lies beyond the span, or is another session's.
    pub fn set_of(&self, line: Line<'s>) -> Option<u32> {
        self.lines.set_at(line.offset).filter(|_| std::ptr::eq(line.session, self.session))
    }

    /// Absent where the set is, or its bank is not known.
    pub fn bank_of(&self, line: Line<'s>) -> Option<u32> {
        self.set_of(line).and(self.lines.bank_at(line.offset))
    }
}

impl fmt::Debug for Map<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut map = f.debug_struct("Map");
        map.field("sets", &self.sets).field("banks", &self.banks).finish_non_exhaustive()
    }
}

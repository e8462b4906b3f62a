//! Does reading a pool evict a line?

use super::spans::{self, Span};
use crate::error::Result;
use crate::instrument::evidence::{Lookup, TestResult};
use crate::instrument::oracle::{Oracle, SCRIPT_STEPS};
use crate::pattern::{Program, Step};

/// Enough unclear loads in a row for the oracle to look into them.
const TRIES: usize = 8;

/// How hard a test tries to push a line out. A search starts with the least, and rises as it fails.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Effort(usize);

struct Recipe {
    /// Laps over the target and the pool beforehand.
    settling: usize,
    /// The target is timed after each round. The first of several clears what earlier tests left.
    rounds: usize,
    /// Over the pool, in each round.
    passes: usize,
}

/// One pass is enough under LRU. Other policies need more to age the target out, and a random one
/// needs so many that the target's survival is no longer a matter of luck.
const RECIPES: [Recipe; 5] = [
    Recipe { settling: 0, rounds: 1, passes: 1 },
    Recipe { settling: 0, rounds: 2, passes: 2 },
    Recipe { settling: 0, rounds: 3, passes: 3 },
    Recipe { settling: 0, rounds: 3, passes: 8 },
    Recipe { settling: 96, rounds: 1, passes: 64 },
];

impl Effort {
    pub fn raise(&mut self) {
        self.0 = (self.0 + 1).min(RECIPES.len() - 1);
    }
}

/// Asks again and again whether pools evict one target.
pub struct Evictor {
    pub target: u64,
    pub stride: u64,
    pub tests: u64,
}

impl Evictor {
    /// All of a test is one dispatch, since nothing need survive in L2 from one to the next.
    fn program(&self, pool: &[Span], effort: Effort) -> Program {
        let Recipe { settling, rounds, passes } = RECIPES[effort.0];
        // A large pool gets as many laps as the table holds.
        let (wanted, room) =
            (settling + rounds * passes, (SCRIPT_STEPS - 2 * (rounds + 1)) / (pool.len() + 1));
        let [settling, passes] = [settling, passes].map(|laps| laps * room.min(wanted) / wanted);
        let lap = pool.iter().map(|span| spans::read(span, self.stride));
        let settling_lap = lap.clone().chain([Step::Read { start: self.target, lines: 1 }]);
        let mut steps: Vec<Step> = std::iter::repeat_n(settling_lap, settling).flatten().collect();
        steps.push(Step::Time(self.target));
        for _ in 0..rounds {
            steps.extend(std::iter::repeat_n(lap.clone(), passes.max(1)).flatten());
            steps.push(Step::Time(self.target));
        }
        Program::Evict { steps, stride: self.stride }
    }

    /// Whether reading `pool` evicts the target in every round but the first of several.
    pub fn evicts(
        &mut self,
        oracle: &mut Oracle,
        pool: &[Span],
        effort: Effort,
    ) -> Result<TestResult> {
        let program = self.program(pool, effort);
        for _ in 0..TRIES {
            self.tests += 1;
            let judged = oracle.observe(&program)?.split_off(RECIPES[effort.0].rounds.min(2) - 1);
            if judged.iter().any(|seen| seen.missed().is_no()) {
                return Ok(TestResult::No);
            } else if !judged.contains(&Lookup::Unclear) {
                return Ok(TestResult::Yes);
            }
        }
        Ok(TestResult::Unknown)
    }
}

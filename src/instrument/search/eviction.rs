//! Does reading a pool evict a line?

use super::Search;
use super::spans::{self, Span};
use crate::error::Result;
use crate::instrument::evidence::Lookup;
use crate::instrument::oracle::SCRIPT_STEPS;
use crate::pattern::{Program, Step};

/// Enough unclear loads in a row for the oracle to look into them.
const TRIES: usize = 8;

/// How a test tries to push a line out. A search starts with the cheapest, and moves on as it fails.
struct Strategy {
    /// Laps over the target and the pool beforehand.
    settling: usize,
    /// The target is timed after each round. The first of several clears what earlier tests left.
    rounds: usize,
    /// Over the pool, in each round.
    passes: usize,
}

/// One pass is enough under LRU. Other policies need more to age the target out, and a random one
/// needs so many that the target's survival is no longer a matter of luck.
const STRATEGIES: [Strategy; 5] = [
    Strategy { settling: 0, rounds: 1, passes: 1 },
    Strategy { settling: 0, rounds: 2, passes: 2 },
    Strategy { settling: 0, rounds: 3, passes: 3 },
    Strategy { settling: 0, rounds: 3, passes: 8 },
    Strategy { settling: 96, rounds: 1, passes: 64 },
];

impl Strategy {
    /// All of a test is one dispatch, since nothing need survive in L2 from one to the next.
    fn program(&self, target: u64, pool: &[Span], stride: u64) -> Program {
        let Self { settling, rounds, passes } = *self;
        // A large pool gets as many laps as the table holds.
        let (wanted, room) =
            (settling + rounds * passes, (SCRIPT_STEPS - 2 * (rounds + 1)) / (pool.len() + 1));
        let [settling, passes] = [settling, passes].map(|laps| laps * room.min(wanted) / wanted);
        let lap = pool.iter().map(|span| spans::read(span, stride));
        let settling_lap = lap.clone().chain([Step::Read { start: target, lines: 1 }]);
        let mut steps: Vec<Step> = std::iter::repeat_n(settling_lap, settling).flatten().collect();
        steps.push(Step::Time(target));
        for _ in 0..rounds {
            steps.extend(std::iter::repeat_n(lap.clone(), passes.max(1)).flatten());
            steps.push(Step::Time(target));
        }
        Program::Evict { steps, stride }
    }
}

impl Search<'_> {
    pub(super) fn try_harder(&mut self) {
        self.strategy = (self.strategy + 1).min(STRATEGIES.len() - 1);
    }

    /// Whether reading `pool` is seen to evict `target` in every round but the first of several.
    pub(super) fn evicts(&mut self, target: u64, pool: &[Span]) -> Result<bool> {
        let strategy = &STRATEGIES[self.strategy];
        let program = strategy.program(target, pool, self.stride());
        for _ in 0..TRIES {
            self.tests += 1;
            let judged = self.oracle.observe(&program)?.split_off(strategy.rounds.min(2) - 1);
            if judged.iter().any(|seen| seen.missed().is_no()) {
                return Ok(false);
            } else if !judged.contains(&Lookup::Unclear) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

//! The two questions that searches ask: does a pool evict a line, and do some lines overflow a set?

use rand::seq::{IndexedRandom, SliceRandom};

use super::Rig;
use super::rig::TLB_SAFE_PAGES;
use crate::cache::PAGE;
use crate::error::Result;
use crate::pattern::{self, EVICT_STEPS, Program, Step, TRACE_STEPS};
use crate::record::Level;

/// How hard an eviction test tries.
pub struct Effort {
    /// Laps over the target and the pool beforehand.
    settling: usize,
    /// The target is timed after each round. The first of several clears what earlier tests left.
    rounds: usize,
    /// Over the pool, in each round.
    passes: usize,
}

/// One pass is enough under LRU. Other policies need more to age the target out, and a random one
/// needs so many that the target's survival is no longer a matter of luck.
pub const EFFORTS: [Effort; 5] = [
    Effort { settling: 0, rounds: 1, passes: 1 },
    Effort { settling: 0, rounds: 2, passes: 2 },
    Effort { settling: 0, rounds: 3, passes: 3 },
    Effort { settling: 0, rounds: 3, passes: 8 },
    Effort { settling: 96, rounds: 1, passes: 64 },
];
/// No cache line is larger, so offsets in different blocks of this size are different lines.
pub const LINE_BOUND: u64 = 1024;
/// The most lines that [`Rig::overflows`] takes.
pub const MOST_RING_LINES: usize = 512;

/// The offsets from `start` up to `end`, a pool's stride apart.
pub type Span = std::ops::Range<u64>;

/// `span` without the aligned `block` around each of `lines`.
pub fn without(span: Span, lines: impl IntoIterator<Item = u64>, block: u64) -> Vec<Span> {
    let mut holes: Vec<u64> = lines
        .into_iter()
        .map(|line| line / block * block)
        .filter(|hole| hole + block > span.start && *hole < span.end)
        .collect();
    holes.sort_unstable();
    let starts = std::iter::once(span.start).chain(holes.iter().map(|hole| hole + block));
    starts
        .zip(holes.iter().copied().chain([span.end]))
        .map(|(start, end)| start..end)
        .filter(|piece| !piece.is_empty())
        .collect()
}

pub fn read(span: &Span, stride: u64) -> Step {
    Step::Read { start: span.start, lines: (span.end - span.start).div_ceil(stride) as u32 }
}

/// The two halves of a span of two lines or more.
pub fn halves(span: &Span, stride: u64) -> Option<[Span; 2]> {
    let middle = span.start + (span.end - span.start) / stride / 2 * stride;
    (middle > span.start).then_some([span.start..middle, middle..span.end])
}

/// Asks again and again whether pools evict one target.
pub struct Evictor {
    pub target: u64,
    pub stride: u64,
    pub tests: u64,
    hit_time: f64,
}

impl Evictor {
    pub fn new(rig: &mut Rig, target: u64, stride: u64) -> Result<Self> {
        Ok(Self { target, stride, tests: 0, hit_time: rig.hit_times(&[target])?[0] })
    }

    /// Whether reading `pool` evicts the target in every round but the first of several.
    pub fn evicts(&mut self, rig: &mut Rig, pool: &[Span]) -> Result<bool> {
        let Effort { settling, rounds, passes } = EFFORTS[rig.effort];
        if settling > 0 {
            let lap = pool
                .iter()
                .map(|span| read(span, self.stride))
                .chain([Step::Read { start: self.target, lines: 1 }]);
            let steps = lap.cycle().take((settling * (pool.len() + 1)).min(EVICT_STEPS)).collect();
            rig.time(&Program::Evict { steps, stride: self.stride }, rig.l2)?;
        }
        let passes = passes.min((EVICT_STEPS / rounds - 3) / pool.len().max(1)).max(1);
        let pages =
            pattern::pages(pool.iter().flat_map(|span| span.clone().step_by(PAGE as usize)));
        let refill_tlb = (pages > TLB_SAFE_PAGES).then(|| Step::Time(rig.neighbour(self.target)));
        let mut steps = vec![Step::Time(self.target)];
        for _ in 0..rounds {
            steps.extend(
                (0..passes)
                    .flat_map(|_| pool.iter().map(|span| read(span, self.stride)))
                    .chain(refill_tlb)
                    .chain([Step::Time(self.target)]),
            );
        }
        let program = Program::Evict { steps, stride: self.stride };
        let per_round = 1 + usize::from(refill_tlb.is_some());
        for _ in 0..3 {
            self.tests += 1;
            let times = rig.time(&program, rig.l2)?;
            let judged = times.iter().step_by(per_round).skip(rounds.min(2));
            let levels: Vec<_> = judged.map(|&time| rig.classify(time, self.hit_time)).collect();
            if levels.iter().flatten().any(|&level| level != Level::Memory) {
                return Ok(false);
            } else if !levels.contains(&None) {
                break;
            }
        }
        // Three slow loads in a row are no accident.
        Ok(true)
    }
}

impl Rig {
    /// Whether `lines` cannot all stay in the cache. This holds under any policy: if a set has one
    /// line too many, every lap must miss, and if all fit, the misses die out.
    pub(super) fn overflows(&mut self, lines: &[u64]) -> Result<bool> {
        self.overflows_after(lines, if self.effort == 0 { 1 } else { 4 })
    }

    /// As [`overflows`](Self::overflows), after settling for longer than any known policy needs.
    pub(super) fn surely_overflows(&mut self, lines: &[u64]) -> Result<bool> {
        self.overflows_after(lines, 16)
    }

    fn overflows_after(&mut self, lines: &[u64], patience: usize) -> Result<bool> {
        // In a fixed order, a pseudo-LRU set can shelter a foreign line for ever. Repeats get lines
        // past policies that insert with low priority.
        let settling = (12 * patience * lines.len()).min(TRACE_STEPS - lines.len());
        let mut warm = Vec::new();
        while warm.len() + 2 <= settling {
            warm.extend(
                lines.choose(&mut self.random).map(|&line| [line, line]).into_iter().flatten(),
            );
        }
        let mut order = lines.to_vec();
        order.shuffle(&mut self.random);
        warm.extend(&order);
        let laps = (TRACE_STEPS / 2 / lines.len()).min(12);
        let levels = self.trace(warm, 2, &order.repeat(laps), self.l2)?;
        let missing_laps =
            levels.chunks(lines.len()).filter(|lap| lap.contains(&Some(Level::Memory))).count();
        Ok(4 * missing_laps >= 3 * laps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_cut_out_whole() {
        assert_eq!(without(64..6144, [3100, 0, 3072, 9000], 1024), [1024..3072, 4096..6144]);
        assert_eq!(without(0..4096, [1030], 1024), [0..1024, 2048..4096]);
        assert_eq!(halves(&(64..256), 64), Some([64..128, 128..256]));
        assert_eq!(halves(&(64..128), 64), None);
    }
}

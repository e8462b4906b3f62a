//! Whether a ring's lines evict each other, from its loads timed singly in the steady state.

use super::Oracle;
use super::scale::Load;
use super::timing::Refill;
use crate::error::Result;
use crate::instrument::evidence::{Tally, TestResult};
use crate::instrument::{sampling, stats};
use crate::kernel::Variant;
use crate::pattern::{Program, Ring, twice};
use crate::record::Level;

/// Stray traffic evicts a line now and then, so a conflict must miss more often than this.
const STRAY_MISSES: f64 = 0.01;

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct RingEvidence {
    pub tally: Tally,
    /// Absent where the loads do not decide.
    pub conflict: Option<bool>,
}

impl RingEvidence {
    pub fn miss_rate(&self) -> Option<f64> {
        self.conflict.and(self.tally.miss_rate())
    }
}

impl Oracle {
    pub fn examine(&mut self, ring: &Ring, variant: Variant) -> Result<RingEvidence> {
        self.meet(variant)?;
        sampling::prime(&mut self.rig, self.subject.variant, ring, variant)?;
        let tally = self.tally(ring, variant)?;
        let conflict = self.conflicts(ring, variant, &tally)?.known();
        if conflict == Some(false)
            && self.may_hide_misses(variant, &tally)
            && self.misses_beside_hits(ring)?
        {
            let tally = Tally { hits: 0, unclear: tally.unclear + tally.hits, ..tally };
            return Ok(RingEvidence { tally, conflict: None });
        }
        Ok(RingEvidence { tally, conflict })
    }

    /// The controls need not have met a ring's misses: the floods may empty a level that answers them,
    /// and another variant's may be cheaper. Those can pass for hits, unless L1 is what serves the ring.
    fn may_hide_misses(&self, variant: Variant, tally: &Tally) -> bool {
        let times = self.times();
        let sees_l1 = !self.subject.may_be_shielded(variant, self.target)
            || times.separates(times.l1_hit, times.must_hit);
        (times.wander > 0.0 || variant != self.subject.variant)
            && sees_l1
            && tally.hits > 10 * tally.nearer
            && tally.hits > tally.misses
    }

    /// Whether the ring's loads, by the controls' variant, are slower than sure hits straight after
    /// each. As in [`tally`](Self::tally), that must show both with refills and without.
    fn misses_beside_hits(&mut self, ring: &Ring) -> Result<bool> {
        let mut program = ring.trace();
        if let Program::Trace { timed, .. } = &mut program {
            *timed = twice(&timed[..timed.len() / 2]);
        }
        for refill in [Refill::None, Refill::Each] {
            let loads = self.steady_loads(&program, self.subject.variant, refill)?;
            if !self.gauge.scale.first_loads_lag(&loads, STRAY_MISSES) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn conflicts(&mut self, ring: &Ring, variant: Variant, tally: &Tally) -> Result<TestResult> {
        let Some(rate) = tally.miss_rate() else { return Ok(TestResult::Unknown) };
        if self.gauge.uncached.contains(&variant) {
            return Ok(TestResult::No);
        } else if tally.misses_more_than(STRAY_MISSES) {
            let mut noise = self.most_false_misses(ring, self.subject.variant, variant)?;
            if variant != self.subject.variant {
                noise = noise.max(self.most_false_misses(ring, variant, variant)?);
            }
            if tally.misses_more_than(noise + STRAY_MISSES) {
                return Ok(TestResult::Yes);
            } else if rate > noise + STRAY_MISSES || noise > 10.0 * STRAY_MISSES {
                return Ok(TestResult::Unknown);
            }
        }
        // Unclear loads beyond what disturbances explain may be misses.
        let is_clear = tally.unclear_rate() <= self.gauge.scale.allowance() + STRAY_MISSES;
        Ok(if is_clear { TestResult::No } else { TestResult::Unknown })
    }

    /// An upper bound on the share of reloads of the ring's lines, by `loaded`, that pass for misses under `judged`.
    fn most_false_misses(&mut self, ring: &Ring, loaded: Variant, judged: Variant) -> Result<f64> {
        let loads = self.steady_loads(
            &Program::trace(ring.offsets()[..1].into(), twice(&ring.trace().timed())),
            loaded,
            Refill::None,
        )?;
        let reloads =
            self.count(ring, &Vec::from_iter(loads.into_iter().skip(1).step_by(2)), judged);
        Ok(stats::share_interval(reloads.misses, reloads.clear(), 0.05).1)
    }

    fn count(&self, ring: &Ring, loads: &[Load], variant: Variant) -> Tally {
        Tally::of(&self.gauge.scale.classify_laps(&ring.trace().timed(), loads, variant))
    }

    /// The TLB can make a load seem to miss, and the refills that rule it out can make one miss, as
    /// they take room. So misses count only if they show both with refills and without.
    fn tally(&mut self, ring: &Ring, variant: Variant) -> Result<Tally> {
        let program = ring.trace();
        if ring.pages() == 1 {
            let loads = self.watched_loads(&program, variant, Refill::None)?;
            return Ok(self.count(ring, &loads, variant));
        }
        let bare = self.steady_loads(&program, variant, Refill::None)?;
        let (unaided, scale) = (self.count(ring, &bare, variant), &self.gauge.scale);
        let slower = bare.iter().filter(|load| load.excess() > scale.times.hit_band()).count();
        let nearest =
            if self.subject.may_be_shielded(variant, self.target) { Level::L1 } else { Level::L2 };
        if unaided.served_by() == Some(nearest)
            && slower as f64 <= (scale.disturbed() + STRAY_MISSES) * bare.len() as f64
        {
            return Ok(unaided);
        }
        let refilled = self.watched_loads(&program, variant, Refill::Each)?;
        let [refilled, unaided] = [&refilled, &bare].map(|loads| self.count(ring, loads, variant));
        let cost = |tally: &Tally| tally.hits + 2 * tally.misses + 3 * tally.unclear;
        let fewer = std::cmp::min_by_key(refilled, unaided, cost);
        if !fewer.misses_more_than(STRAY_MISSES) {
            return Ok(fewer);
        }
        let corrected = self.without_tlb(ring, variant)?;
        Ok(match corrected.served_by() {
            _ if 2 * corrected.misses >= fewer.misses => fewer,
            Some(Level::L1) => corrected,
            _ => Tally { misses: 0, unclear: fewer.unclear + fewer.misses, ..fewer },
        })
    }

    /// The ring's loads, each less what the TLB adds at its place in a ring of one line a page.
    fn without_tlb(&mut self, ring: &Ring, variant: Variant) -> Result<Tally> {
        let pages_only = ring.one_line_a_page(self.subject.geometry.line).trace();
        let control = self.steady_loads(&pages_only, self.subject.variant, Refill::None)?;
        let mut loads = self.steady_loads(&ring.trace(), variant, Refill::None)?;
        let band = self.gauge.scale.times.hit_band();
        for (load, control) in loads.iter_mut().zip(control).filter(|pair| pair.1.excess() > band) {
            load.time -= control.excess();
        }
        Ok(self.count(ring, &loads, variant))
    }
}

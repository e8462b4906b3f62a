//! Very many timed loads in one dispatch. Each is judged against a second load of its line.

use rand::Rng;

use super::Oracle;
use super::scale::Load;
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::evidence::TestResult;
use crate::instrument::stats;
use crate::pattern::{GRANULE, Program, Survey};

const SAMPLED_HITS: usize = 256;

impl Oracle {
    /// Whether each of the `timed` granules misses, once the `untimed` ones have been read. Order
    /// holds only between batches.
    pub fn survey(
        &mut self,
        untimed: Vec<u32>,
        timed: &[u32],
        batch: u32,
    ) -> Result<Vec<TestResult>> {
        let (variant, refill) =
            (self.subject.variant, self.random.random_range(0..(PAGE / GRANULE) as u32));
        let waves = if self.target().gcn().is_some() { 1 } else { u32::MAX };
        let survey = Survey { untimed, timed: timed.into(), refill, batch, waves };
        let times = self.rig.time(&Program::Survey(survey), variant)?;
        let pairs = times.chunks_exact(2);
        // A second load may be disturbed, which must not make a miss pass for a hit.
        let some = pairs.clone().step_by(timed.len() / SAMPLED_HITS + 1).map(|pair| pair[1]);
        let scale = &self.gauge.scale;
        let slowest = stats::quantile(&Vec::from_iter(some), 0.9) + scale.times.margin / 2.0;
        let load = |pair: &[f64]| Load { time: pair[0], hit_time: pair[1].min(slowest) };
        Ok(pairs.map(load).map(scale.judge(variant)).collect())
    }
}

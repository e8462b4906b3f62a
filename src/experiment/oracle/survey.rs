//! Very many timed loads in one dispatch. Each is judged against a second load of its line.

use rand::Rng;

use super::Oracle;
use super::scale::Load;
use crate::cache::PAGE;
use crate::error::Result;
use crate::experiment::evidence::Truth;
use crate::experiment::stats;
use crate::pattern::{GRANULE, Program, Survey};

const SAMPLED_HITS: usize = 256;

impl Oracle {
    /// Whether each of the `timed` granules misses, once the `untimed` ones have been read.
    pub fn survey(&mut self, untimed: Vec<u32>, timed: &[u32]) -> Result<Vec<Truth>> {
        let (variant, refill) =
            (self.subject.variant, self.random.random_range(0..(PAGE / GRANULE) as u32));
        let survey = Survey { untimed, timed: timed.into(), refill };
        let times = self.rig.time(&Program::Survey(survey), variant)?;
        let pairs = times.chunks(2);
        // A second load may be disturbed, which must not make a miss pass for a hit.
        let some = pairs.clone().step_by(timed.len() / SAMPLED_HITS + 1).map(|pair| pair[1]);
        let scale = &self.gauge.scale;
        let slowest = stats::quantile(&Vec::from_iter(some), 0.9) + scale.levels.margin / 2.0;
        let load = |pair: &[f64]| Load { time: pair[0], hit_time: pair[1].min(slowest) };
        if std::env::var("HIST").is_ok()
            && timed.len() > 10000
            && self.random.random_range(0..60) == 0
        {
            // TEMP
            let q = |v: Vec<f64>| {
                [0.001, 0.01, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999]
                    .map(|q| stats::quantile(&v, q) as i32)
            }; // TEMP
            eprintln!(
                "  second {:?} excess {:?} {:?}",
                q(pairs.clone().map(|p| p[1]).collect()),
                q(pairs.clone().map(|p| p[0] - p[1]).collect()),
                (scale.levels.margin, scale.levels.hit_band(), scale.levels.ceiling)
            ); // TEMP
        } // TEMP
        Ok(pairs.map(|pair| scale.classify(load(pair), variant).missed()).collect())
    }
}

//! Very many timed loads in one dispatch. Each is judged against a second load of its line by the same wave.

use rand::Rng;

use super::Oracle;
use super::scale::Load;
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::evidence::TestResult;
use crate::instrument::stats;
use crate::pattern::{GRANULE, Program, Survey};

const SAMPLED_HITS: usize = 256;
/// Tried in turn. Where all of a workgroup's waves queue at the banks, a few may not. On an H100, all 32
/// fail the control in about one process of five.
const WAVES: [u32; 3] = [u32::MAX, 16, 4];
/// The control times so many lines at most, five times 64 B apart: each is a line of its own, and they reach all sets.
const CONTROL_LINES: u64 = 2048;
const CONTROL_STRIDE: u64 = 320;
/// The share of loads that several waves may get wrong beyond what one does: all of them, and the worst.
const MORE_ERRORS: f64 = 0.03;
const MORE_ERRORS_OF_A_WAVE: f64 = 0.2;

/// The shares of the control's loads that went wrong.
struct Errors {
    of_all: f64,
    of_worst_wave: f64,
    /// Those that timed loads.
    waves: u32,
}

impl Oracle {
    /// The most waves that can time loads at once. A compute unit that returns loads in order makes one
    /// wave's hit wait for another's miss, and then there is only one.
    pub fn independent_waves(&mut self) -> Result<u32> {
        let alone = self.errors_of(1)?.of_all;
        // A control that one wave fails could not show what several add.
        if alone >= MORE_ERRORS_OF_A_WAVE {
            return Ok(1);
        }
        for waves in WAVES {
            let errors = self.errors_of(waves)?;
            if errors.of_all <= alone + MORE_ERRORS
                && errors.of_worst_wave <= alone + MORE_ERRORS_OF_A_WAVE
            {
                return Ok(errors.waves);
            }
        }
        Ok(1)
    }

    /// Times lines after a flood, of which a random half have just been read.
    fn errors_of(&mut self, waves: u32) -> Result<Errors> {
        let (geometry, pages) = (self.subject.geometry, self.buffer() / PAGE);
        let flood = Program::Evict { steps: vec![self.flood()], stride: geometry.line };
        self.rig.time(&flood, self.subject.variant)?;
        // The flood ends in the buffer's first half, unless that is very small.
        let page = PAGE * self.random.random_range(pages / 2..pages);
        let count = (geometry.size / geometry.line / 4).clamp(1, CONTROL_LINES);
        let granule = |nth: u64| ((page + nth * CONTROL_STRIDE) / GRANULE) as u32;
        let timed = Vec::from_iter((0..count).map(granule));
        let was_read = Vec::from_iter(timed.iter().map(|_| self.random.random::<bool>()));
        let read = timed.iter().zip(&was_read).filter(|pair| *pair.1).map(|pair| *pair.0);
        let survey = self.survey_of(read.collect(), &timed, u32::MAX, waves);

        // A miss that is very slow is unclear, and a census can do with that.
        let is_wrong = self.missed(survey.clone())?.into_iter().zip(was_read);
        let is_wrong = is_wrong.map(|(missed, was_read)| missed.is_no() != was_read);
        let waves = survey.timing_waves(self.target);
        let mut of_waves = vec![[0.0; 2]; waves as usize];
        for (entry, is_wrong) in is_wrong.enumerate() {
            let [errors, loads] = &mut of_waves[survey.wave_of(entry, self.target) as usize];
            (*errors, *loads) = (*errors + f64::from(is_wrong), *loads + 1.0);
        }
        of_waves.retain(|[_, loads]| *loads > 0.0);
        Ok(Errors {
            of_all: of_waves.iter().map(|[errors, _]| errors).sum::<f64>() / count as f64,
            of_worst_wave: of_waves
                .iter()
                .map(|[errors, loads]| errors / loads)
                .fold(0.0, f64::max),
            waves: of_waves.len() as u32,
        })
    }

    /// Whether each of the `timed` granules misses, once the `untimed` ones have been read. Order
    /// holds only between batches. Up to so many `waves` time loads at once.
    pub fn survey(
        &mut self,
        untimed: Vec<u32>,
        timed: &[u32],
        batch: u32,
        waves: u32,
    ) -> Result<Vec<TestResult>> {
        let survey = self.survey_of(untimed, timed, batch, waves);
        self.missed(survey)
    }

    fn survey_of(&mut self, untimed: Vec<u32>, timed: &[u32], batch: u32, waves: u32) -> Survey {
        let refill = self.random.random_range(0..(PAGE / GRANULE) as u32);
        Survey { untimed, timed: timed.into(), refill, batch, waves }
    }

    fn missed(&mut self, survey: Survey) -> Result<Vec<TestResult>> {
        let variant = self.subject.variant;
        let times = self.rig.time(&Program::Survey(survey), variant)?;
        let pairs = times.chunks_exact(2);
        // A second load may be disturbed, which must not make a miss pass for a hit.
        let some = pairs.clone().step_by(pairs.len() / SAMPLED_HITS + 1).map(|pair| pair[1]);
        let scale = &self.gauge.scale;
        let slowest = stats::quantile(&Vec::from_iter(some), 0.9) + scale.times.margin / 2.0;
        let load = |pair: &[f64]| Load { time: pair[0], hit_time: pair[1].min(slowest) };
        Ok(pairs.map(load).map(scale.judge(variant)).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;
    use crate::cache::Target;
    use crate::instrument::tampered;

    #[test]
    fn fewer_waves_are_tried_while_they_queue_and_none_if_one_fails_alone() {
        for (most_waves, chosen, expected) in
            [(16, 16, &[1, 16][..]), (4, 4, &[1, 16, 16, 4]), (1, 1, &[1, 16, 16, 4]), (0, 1, &[1])]
        {
            let (tried, seen) = channel();
            let mut oracle = tampered::oracle("size = '4M'", move |program, run| {
                let mut times = run(program);
                if let Program::Survey(survey) = program {
                    let waves = survey.timing_waves(Target::find("gfx908").unwrap());
                    tried.send(waves).unwrap();
                    let queueing = if waves > most_waves { 300.0 } else { 0.0 };
                    times.iter_mut().step_by(2).for_each(|first_load| *first_load += queueing);
                }
                times
            });
            assert_eq!(oracle.gpu().unwrap().independent_waves().unwrap(), chosen, "{most_waves}");
            assert_eq!(Vec::from_iter(seen.try_iter()), expected);
        }
    }
}

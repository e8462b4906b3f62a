//! How much a line's hit time varies: within a dispatch, and from one to the next. No device is in here.

use crate::instrument::stats::{self, middle_mean, quantile};

/// Sure hits of each line in one dispatch.
pub const RELOADS: usize = 7;
/// Less than this share of a hit is no wander.
const NEGLIGIBLE: f64 = 0.02;
/// What noise alone adds to the range of a line's hit times, in standard deviations.
const RANGE_OF_NOISE: f64 = 2.2;

/// For each dispatch, the reloads of each line.
pub struct SureHits(pub Vec<Vec<[f64; RELOADS]>>);

fn range(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
}

/// Disturbances only ever add time, so it leans low.
fn hit_time(mut reloads: [f64; RELOADS]) -> f64 {
    reloads.sort_by(f64::total_cmp);
    reloads[RELOADS / 3]
}

impl SureHits {
    /// The standard deviation of one line's hits within a dispatch.
    pub fn noise(&self) -> f64 {
        let steps = self.0.iter().flatten().map(|reloads| reloads[1] - reloads[0]);
        stats::spread(&Vec::from_iter(steps)) / 2f64.sqrt()
    }

    /// How far a line's hit time moves between dispatches, or 0 if noise explains that.
    pub fn wander(&self) -> f64 {
        let times = self.0.iter().map(|lines| Vec::from_iter(lines.iter().copied().map(hit_time)));
        let (times, noise) = (Vec::from_iter(times), self.noise());
        let of_line = |line: usize| range(times.iter().map(|lines| lines[line]));
        let of_lines = quantile(&Vec::from_iter((0..times[0].len()).map(of_line)), 0.9);
        // All lines moving together shows even under much noise.
        let of_all = range(times.iter().map(|lines| middle_mean(lines)));
        let least = NEGLIGIBLE * middle_mean(&times[0]) + noise / 2.0;
        let wander = of_all.max(of_lines - RANGE_OF_NOISE * noise);
        if wander > least { wander } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    /// `moved` gives what a dispatch adds to a line. One load in fifty is disturbed.
    fn hits(noise: f64, moved: impl Fn(usize, usize) -> f64) -> SureHits {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut load = |dispatch, line: usize| {
            let jitter = noise * random.sample::<f64, _>(rand_distr::StandardNormal);
            let spike = if random.random_bool(0.02) { 1000.0 } else { 0.0 };
            260.0 + (line % 40) as f64 + moved(dispatch, line) + jitter + spike
        };
        let dispatch =
            |nth| Vec::from_iter((0..128).map(|line| [(); RELOADS].map(|()| load(nth, line))));
        SureHits((0..16).map(dispatch).collect())
    }

    #[test]
    fn noise_is_no_wander() {
        for noise in [0.0, 2.0, 8.0, 25.0, 60.0] {
            let hits = hits(noise, |_, _| 0.0);
            assert_eq!(hits.wander(), 0.0, "{noise}");
            assert!((hits.noise() - noise).abs() <= 0.12 * noise, "{noise}: {}", hits.noise());
        }
    }

    #[test]
    fn wander_is_no_noise_even_if_rare_or_if_the_mean_holds_still() {
        let one_dispatch = hits(0.0, |dispatch, _| if dispatch == 5 { 40.0 } else { 0.0 });
        let by_line =
            hits(0.0, |dispatch, line| if (dispatch + line) % 2 == 0 { 40.0 } else { 0.0 });
        for hits in [one_dispatch, by_line] {
            assert_eq!((hits.noise(), hits.wander().round()), (0.0, 40.0));
        }
        assert!(hits(25.0, |dispatch, _| 25.0 * (dispatch % 2) as f64).wander() > 24.0);
    }
}

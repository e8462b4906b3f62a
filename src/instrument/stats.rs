//! The statistics of samples and of shares.

use statrs::distribution::{Beta, Binomial, ContinuousCDF, DiscreteCDF};
use statrs::statistics::{Data, OrderStatistics};

use crate::record::{Estimate, HistogramBin, Latency, Unit};

/// The risk of taking chance for an effect, in one test.
pub const RISK: f64 = 0.001;
/// Standard errors that chance does not reach.
pub const SIGNIFICANT: f64 = 4.0;
/// Turns a median absolute deviation into the standard deviation of a normal distribution.
const MAD_TO_SIGMA: f64 = 1.4826;
/// Iglewicz and Hoaglin's bound on the modified z-score.
const OUTLIER_SCORE: f64 = 3.5;

/// Not a number if `values` is empty.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    Data::new(values.to_vec()).quantile(share)
}

pub fn median(values: &[f64]) -> f64 {
    Data::new(values.to_vec()).median()
}

/// The mean of all but the fastest and the slowest fifth. It holds still where a median would jump
/// between two equal kinds of load.
pub fn middle_mean(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let middle = &sorted[values.len() / 5..values.len() - values.len() / 5];
    middle.iter().sum::<f64>() / middle.len() as f64
}

/// `None` if there are no samples.
pub fn estimate(samples: &[f64]) -> Option<Estimate> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1)?;
    // The median lies below the k-th smallest sample as often as a fair coin shows fewer than k heads.
    let coin = Binomial::new(0.5, sorted.len() as u64).ok()?;
    let rank = (0..last / 2).take_while(|&rank| coin.cdf(rank as u64) <= 0.025).last().unwrap_or(0);
    Some(Estimate { median: median(&sorted), low: sorted[rank], high: sorted[last - rank] })
}

/// A standard deviation that a few wild values do not move.
pub fn spread(values: &[f64]) -> f64 {
    let centre = median(values);
    MAD_TO_SIGMA * median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>())
}

/// Summarises times per load, leaving out those that no clock could give. `None` if none is left.
pub fn latency(times: &[f64], unit: Unit, loads: u64) -> Option<Latency> {
    // Further digits are below any clock's resolution, and would only swell the run file.
    let rounded = times.iter().map(|time| (time * 1e4).round() / 1e4);
    let samples: Vec<f64> = rounded.filter(|time| time.is_finite() && *time > 0.0).collect();
    let Estimate { median, low, high } = estimate(&samples)?;
    let reach = (OUTLIER_SCORE * spread(&samples)).max(0.01 * median);
    Some(Latency {
        unit,
        median,
        low,
        high,
        outliers: samples.iter().filter(|&time| (time - median).abs() > reach).count() as u32,
        dropped: (times.len() - samples.len()) as u32,
        samples,
        loads,
    })
}

/// Stretches the interval over the samples that lie within `wander` of the median. More samples
/// would narrow it to one compute unit's time, which the next dispatch need not have.
pub fn widened(mut latency: Latency, wander: f64) -> Latency {
    for &sample in &latency.samples {
        if (sample - latency.median).abs() <= wander {
            (latency.low, latency.high) = (latency.low.min(sample), latency.high.max(sample));
        }
    }
    latency
}

/// The Clopper–Pearson interval of a share, which leaves `risk` on each side.
pub fn share_interval(events: u64, trials: u64, risk: f64) -> (f64, f64) {
    let (yes, no) = (events as f64, trials.saturating_sub(events) as f64);
    let bound = |a: f64, b: f64, at: f64, end: f64| {
        Beta::new(a, b).map_or(end, |beta| beta.inverse_cdf(at))
    };
    (bound(yes, no + 1.0, risk, 0.0), bound(yes + 1.0, no, 1.0 - risk, 1.0))
}

/// How often `trials` that each succeed with `chance` give `events` successes or more.
pub fn chance_of_at_least(events: u64, trials: u64, chance: f64) -> f64 {
    match (events.checked_sub(1), Binomial::new(chance, trials)) {
        (Some(fewer), Ok(binomial)) => binomial.sf(fewer),
        _ => 1.0,
    }
}

/// Equal bins up to a little beyond nearly all misses; the last takes the rest.
pub fn histogram(hits: &[f64], misses: &[f64]) -> Vec<HistogramBin> {
    const BINS: usize = 60;
    let width = (1.15 * quantile(misses, 0.95) / BINS as f64).ceil().max(1.0);
    let count = |times: &[f64], bin: usize| {
        times.iter().filter(|&time| ((time / width) as usize).min(BINS - 1) == bin).count() as u32
    };
    let bin = |bin: usize| HistogramBin {
        from: bin as f64 * width,
        to: (bin + 1) as f64 * width,
        must_hit: count(hits, bin),
        must_miss: count(misses, bin),
    };
    (0..BINS).map(bin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_of_ten_samples_runs_from_the_second_to_the_ninth() {
        let times: Vec<f64> = (101..=110).map(f64::from).collect();
        let latency = latency(&times, Unit::Cycles, 10).unwrap();
        assert_eq!((latency.low, latency.median, latency.high), (102.0, 105.5, 109.0));
    }

    #[test]
    fn one_corrupt_sample_is_counted_and_moves_nothing() {
        let mut times = vec![265.0; 12];
        times[3] = 4e9;
        let latency = latency(&times, Unit::Cycles, 12).unwrap();
        assert_eq!((latency.median, latency.high, latency.outliers), (265.0, 265.0, 1));
    }

    #[test]
    fn an_interval_takes_in_the_wander_but_no_disturbance() {
        let times = [vec![265.0; 40], vec![240.0, 300.0, 900.0]].concat();
        let narrow = latency(&times, Unit::Cycles, 43).unwrap();
        assert_eq!((narrow.low, narrow.high), (265.0, 265.0));
        let wide = widened(narrow, 56.0);
        assert_eq!((wide.low, wide.median, wide.high), (240.0, 265.0, 300.0));
    }

    #[test]
    fn impossible_durations_are_dropped_and_counted() {
        let kept = latency(&[0.0, -3.0, f64::NAN, f64::INFINITY, 7.0], Unit::Cycles, 5).unwrap();
        assert_eq!((kept.median, kept.dropped, kept.samples), (7.0, 4, vec![7.0]));
        assert!(latency(&[0.0, f64::NAN], Unit::Cycles, 2).is_none());
    }

    #[test]
    fn eight_heads_in_ten_throws_come_56_times_in_1024() {
        assert!((chance_of_at_least(8, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-9);
        assert_eq!([0, 1].map(|events| chance_of_at_least(events, 10, 0.0)), [1.0, 0.0]);
    }

    #[test]
    fn share_intervals_match_the_tables_and_stay_finite_at_the_ends() {
        let (low, high) = share_interval(5, 10, 0.025);
        assert!((low - 0.1871).abs() < 1e-3 && (high - 0.8129).abs() < 1e-3, "{low} {high}");
        assert_eq!(share_interval(0, 0, 0.025), (0.0, 1.0));
        assert_eq!((share_interval(0, 99, 0.025).0, share_interval(99, 99, 0.025).1), (0.0, 1.0));
    }
}

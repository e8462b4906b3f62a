//! Whether two points' samples differ by more than chance.

use statrs::stats_tests::Alternative;
use statrs::stats_tests::mannwhitneyu::{MannWhitneyUMethod, mannwhitneyu};

/// statrs takes time quadratic in the samples, and more than these add no power that matters.
const MOST_SAMPLES: usize = 500;

/// The two-sided Mann–Whitney test, each sample given with the factor to a common unit. It goes by
/// ranks, since latencies have spikes and ties and are far from normal. Without samples it is 1.
pub fn p_value(first: (&[f64], f64), second: (&[f64], f64)) -> f64 {
    let scaled = |(samples, factor): (&[f64], f64)| -> Vec<f64> {
        let every = samples.len().div_ceil(MOST_SAMPLES).max(1);
        samples.iter().step_by(every).map(|sample| sample * factor).collect()
    };
    // The exact method enumerates every ranking, and refuses ties.
    let method = MannWhitneyUMethod::AsymptoticInclContinuityCorrection;
    match mannwhitneyu(&scaled(first), &scaled(second), method, Alternative::TwoSided) {
        Ok((_, p_value)) if !p_value.is_nan() => p_value,
        _ => 1.0,
    }
}

/// Benjamini and Hochberg's adjustment, in the order given. A family-wise one would leave a rank
/// test of ten samples unable to mark any point among some hundreds.
pub fn adjusted(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![1.0; p_values.len()];
    let mut least = 1f64;
    for (rank, &index) in order.iter().enumerate().rev() {
        least = least.min(p_values[index] * p_values.len() as f64 / (rank + 1) as f64);
        adjusted[index] = least;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjustment_scales_by_rank_and_stays_in_order() {
        // Sorted: 0.01·4/1, 0.03·4/2, 0.04·4/3 and 0.5·4/4; the second is lowered to the third.
        let expected = [0.16 / 3.0, 0.5, 0.04, 0.16 / 3.0];
        for (got, expected) in adjusted(&[0.04, 0.5, 0.01, 0.03]).into_iter().zip(expected) {
            assert!((got - expected).abs() < 1e-12, "{got} against {expected}");
        }
    }

    #[test]
    fn ten_samples_wholly_apart_give_the_textbook_p_value() {
        let low: Vec<f64> = (1..=10).map(f64::from).collect();
        // U = 100, so z = (100 − 50 − 0.5) / √175 = 3.742.
        assert!((p_value((&low, 1.0), (&low, 100.0)) - 1.827e-4).abs() < 1e-6);
    }

    #[test]
    fn constant_or_absent_samples_show_no_difference() {
        assert_eq!(p_value((&[5.0; 10], 1.0), (&[5.0; 10], 1.0)), 1.0);
        assert_eq!(p_value((&[], 1.0), (&[5.0], 1.0)), 1.0);
    }
}

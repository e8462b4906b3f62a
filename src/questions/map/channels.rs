//! The banks against a profiler's channels. No device is in here.

use std::collections::BTreeSet;

use crate::record::Answer;

/// Holds `banks` against the channels that each bank's lines `lit` in the profiled process, whose
/// profiler `source` counts all channels if `is_whole`.
pub fn cross_examine(banks: &mut Answer<u32>, lit: &[Vec<u32>], is_whole: bool, source: &str) {
    let Some(&count) = banks.known().filter(|_| lit.iter().any(|lit| !lit.is_empty())) else {
        return;
    };
    let all = Vec::from_iter(lit.iter().flatten());
    let channels = BTreeSet::from_iter(&all).len();
    let has_own = |lit: &Vec<u32>| lit.len() == 1 || lit.is_empty() && !is_whole;
    if lit.len() == count as usize && channels == all.len() && lit.iter().all(has_own) {
        banks.reason +=
            &format!("; {source} agrees, as {channels} groups each light a channel of their own");
    } else {
        *banks = Answer::inconclusive(format!(
            "timings give {count} banks, but under {source} they give {}, and these do not light one channel each: they light {channels} in all",
            lit.len()
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_confirm_banks_only_one_for_one() {
        let after = |lit: &[Vec<u32>], is_whole| {
            let mut banks = Answer::measured(2, "timed");
            cross_examine(&mut banks, lit, is_whole, "rocprofv3");
            banks.known().map(|_| banks.reason.contains("agrees"))
        };
        assert_eq!(after(&[vec![5], vec![0]], true), Some(true));
        assert_eq!(after(&[vec![5], vec![]], false), Some(true));
        assert_eq!(after(&[vec![], vec![]], true), Some(false));
        for lit in [[vec![1], vec![1]], [vec![0, 1], vec![2, 3]], [vec![5], vec![]]] {
            assert_eq!(after(&lit, true), None);
        }
    }
}

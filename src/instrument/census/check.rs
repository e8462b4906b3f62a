//! The labels against rings, which another kernel times and no table disturbs.

use rand::seq::{IndexedRandom, SliceRandom};

use crate::error::Result;
use crate::instrument::Search;
use crate::record::MapCheck;

const LABELS: usize = 200;
/// Noise may spoil one test in this many.
const TOLERATED: u32 = 50;

/// `members` holds the offsets of each label.
pub fn run(search: &mut Search, members: &[Vec<u64>], ways: usize) -> Result<MapCheck> {
    let mut labels = Vec::from_iter(members.iter().filter(|lines| lines.len() > ways));
    labels.shuffle(&mut search.oracle.random);
    let mut check = MapCheck::default();
    for lines in labels.iter().take(LABELS) {
        let random = &mut search.oracle.random;
        let ring = Vec::from_iter(lines.choose_multiple(random, ways + 1).copied());
        let others = Vec::from_iter(labels.choose_multiple(random, ways + 1));
        let mixed = Vec::from_iter(others.iter().filter_map(|lines| lines.choose(random)).copied());
        check.labels += 1;
        check.confirmed += u32::from(
            search.overflows_as_expected(&ring)?.is_yes() && search.overflows(&ring[1..])?.is_no(),
        );
        if mixed.len() > ways {
            check.mixed += 1;
            check.mixed_that_fit += u32::from(search.overflows(&mixed)?.is_no());
        }
    }
    Ok(check)
}

pub fn has_passed(check: &MapCheck) -> bool {
    let nearly_all = |passed: u32, all: u32| TOLERATED * (all - passed) <= all;
    check.labels > 0
        && nearly_all(check.confirmed, check.labels)
        && nearly_all(check.mixed_that_fit, check.mixed)
}

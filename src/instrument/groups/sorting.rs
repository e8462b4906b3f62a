//! From tests of two compute units to the groups of all. No device is in here.

use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

use crate::error::{Error, Result};

/// With more, the tests are taken to be failing.
const MOST_GROUPS: usize = 64;

pub trait Paired {
    /// Whether `second` hits on what `first` has loaded. Inconclusive where that stays unclear.
    fn share(&mut self, first: u32, second: u32) -> Result<bool>;

    fn random(&mut self) -> &mut Pcg64Mcg;
}

/// Ascending, as is each group.
pub fn sorted(pairs: &mut impl Paired, units: u32) -> Result<Vec<Vec<u32>>> {
    let (mut groups, mut last) = (Vec::<Vec<u32>>::new(), 0);
    'units: for unit in 0..units {
        // Neighbours often share a group.
        for group in (last..groups.len()).chain(0..last) {
            if pairs.share(groups[group][0], unit)? {
                groups[group].push(unit);
                last = group;
                continue 'units;
            }
        }
        if groups.len() == MOST_GROUPS {
            return Err(Error::inconclusive(format!(
                "over {MOST_GROUPS} compute units each fail to hit on what the others have loaded"
            )));
        }
        last = groups.len();
        groups.push(vec![unit]);
    }
    Ok(groups)
}

/// Each unit in turn now goes first, before one of its own group and one of another; at least `across` times before the latter.
pub fn confirm(pairs: &mut impl Paired, groups: &[Vec<u32>], across: usize) -> Result<()> {
    let units = groups.iter().flat_map(|group| group.iter().map(move |&unit| (unit, group)));
    let (all, rounds) = (groups.concat(), across.div_ceil(units.clone().count().max(1)));
    for (unit, group) in std::iter::repeat_n(units, rounds).flatten() {
        for is_own in [true, false] {
            let fits = |other: &&u32| **other != unit && group.contains(other) == is_own;
            let others = Vec::from_iter(all.iter().filter(fits));
            if let Some(&&other) = others.choose(pairs.random())
                && pairs.share(unit, other)? != is_own
            {
                return Err(Error::inconclusive(format!(
                    "compute units {unit} and {other} do not bear out the {} groups that other pairs gave, so a kernel may not stay where it is put",
                    groups.len()
                )));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    struct Fake(fn(u32, u32) -> bool, Pcg64Mcg);

    impl Paired for Fake {
        fn share(&mut self, first: u32, second: u32) -> Result<bool> {
            assert_ne!(first, second);
            Ok(self.0(first, second))
        }

        fn random(&mut self) -> &mut Pcg64Mcg {
            &mut self.1
        }
    }

    fn groups(share: fn(u32, u32) -> bool, units: u32) -> Result<Vec<Vec<u32>>> {
        let fake = &mut Fake(share, Pcg64Mcg::seed_from_u64(1));
        sorted(fake, units).and_then(|groups| confirm(fake, &groups, 48).map(|()| groups))
    }

    #[test]
    fn groups_need_not_be_adjacent_or_alike() {
        let found = groups(|a, b| a * a % 5 == b * b % 5, 7).unwrap();
        assert_eq!(found, [vec![0, 5], vec![1, 4, 6], vec![2, 3]]);
    }

    #[test]
    fn what_is_no_partition_is_refused() {
        assert!(groups(|a, b| a < b, 8).is_err());
        assert!(groups(|a, b| a.abs_diff(b) < 3, 12).is_err());
        assert!(groups(|_, _| false, 120).is_err());
    }
}

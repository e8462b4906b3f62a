//! Passes over hundreds of thousands of lines. What they test is as good as random, so they do not branch on it.

/// For one line in so many, a search is faster than a merge.
const FEW: usize = 32;

/// Which of `lines` are among `others`. Both ascend, and `lines` may repeat.
pub fn among(lines: &[u32], others: &[u32]) -> Vec<bool> {
    let (mut is_among, mut place) = (vec![false; lines.len()], 0);
    if others.len() < lines.len() / FEW {
        let places = |&other: &u32| {
            lines.partition_point(|&line| line < other)
                ..lines.partition_point(|&line| line <= other)
        };
        others.iter().for_each(|other| is_among[places(other)].fill(true));
        return is_among;
    }
    let mut other = others.partition_point(|other| Some(other) < lines.first());
    while let Some((a, b)) = lines.get(place).zip(others.get(other)) {
        is_among[place] = a == b;
        (place, other) = (place + usize::from(a <= b), other + usize::from(b < a));
    }
    is_among
}

/// The `items` whose flag is set.
pub fn kept<T: Copy>(items: &[T], flags: impl IntoIterator<Item = bool>) -> Vec<T> {
    let (mut kept, mut count) = (items.to_vec(), 0);
    for (&item, is_kept) in items.iter().zip(flags) {
        kept[count] = item;
        count += usize::from(is_kept);
    }
    kept.truncate(count);
    kept
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    /// Two eviction sets may share a line. Were it read as an evictor of one while it is the target, both could pass an audit.
    #[test]
    fn every_copy_of_a_line_is_among_the_others() {
        assert_eq!(among(&[1, 4, 4, 7, 7], &[4, 5]), [false, true, true, false, false]);
        let many = Vec::from_iter((0..200).map(|nth| nth / 2));
        assert_eq!(kept(&many, among(&many, &[4, 500])), [4, 4]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn the_lines_kept_among_others_are_the_intersection(
            lines in btree_set(0..64u32, 0..40),
            others in btree_set(0..64u32, 0..40),
        ) {
            let list = |set: &BTreeSet<u32>| Vec::from_iter(set.iter().copied());
            let common = kept(&list(&lines), among(&list(&lines), &list(&others)));
            prop_assert_eq!(common, list(&(&lines & &others)));
        }
    }
}

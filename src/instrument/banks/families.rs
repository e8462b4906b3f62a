//! Sets that are known to share a bank, so that one test serves them all: where flipping the same
//! address bits takes every line of a set to one other set, and that is always in the same bank.

use rand::seq::IndexedRandom;

use super::contention::Contention;
use crate::cache::{LineMap, PAGE, flips_that_keep_sets};
use crate::error::Result;

/// Sets on which a flip is tested. Families that hold only for most fail the sorting's last test.
const TRIALS: usize = 24;
/// Under an XOR hash every flip keeps sets whole. These take in all those of two bits.
const MOST_FLIPS: usize = 128;

/// Families by flips of any bits, and then the smaller and surer ones by flips of one. Each
/// gives for every set the one that stands for it, which is testable unless it is alone.
pub fn of(
    contention: &mut dyn Contention,
    map: &LineMap,
    members: &[Vec<u64>],
    is_testable: &[bool],
) -> Result<Vec<Vec<usize>>> {
    let testable = Vec::from_iter((0..members.len()).filter(|&set| is_testable[set]));
    let partner = |set: usize, flip: u64| {
        let mut others = members[set].iter().filter_map(|offset| map.set_at(offset ^ flip));
        let (first, second) = (others.next()? as usize, others.next()? as usize);
        let is_whole = first == second && others.take(6).all(|other| other as usize == first);
        Some(first).filter(|&other| is_whole && is_testable[other])
    };
    let flips = flips_that_keep_sets(&map.sets, (PAGE / map.line) as usize).into_iter();
    let (bits, wider): (Vec<u64>, Vec<u64>) = flips
        .take(MOST_FLIPS)
        .map(|flip| flip as u64 * map.line)
        .partition(|flip| flip.is_power_of_two());
    let (mut families, mut heads) = (Vec::new(), Vec::from_iter(0..members.len()));
    // The same for all flips, as a set's first test takes many dispatches and each further one few.
    let tried = Vec::from_iter(testable.choose_multiple(contention.random(), TRIALS).copied());
    for flips in [bits, wider] {
        for flip in flips {
            let tried = tried.iter().filter_map(|&set| Some((set, partner(set, flip)?)));
            // A flip that adds few links could not show that they are sound.
            let new =
                tried.filter(|&(set, other)| head(&mut heads, set) != head(&mut heads, other));
            let new = Vec::from_iter(new);
            let mut holds = 3 * new.len() >= 2 * TRIALS;
            for (set, other) in new {
                holds = holds && contention.meets(other, &[set], 2)?;
            }
            for &set in testable.iter().filter(|_| holds) {
                let [a, b] =
                    [set, partner(set, flip).unwrap_or(set)].map(|set| head(&mut heads, set));
                heads[a.max(b)] = a.min(b);
            }
        }
        families.insert(0, Vec::from_iter((0..heads.len()).map(|set| head(&mut heads, set))));
    }
    families.dedup();
    Ok(families)
}

fn head(heads: &mut [usize], mut set: usize) -> usize {
    while heads[set] != set {
        heads[set] = heads[heads[set]];
        set = heads[set];
    }
    set
}

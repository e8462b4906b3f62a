//! Sets that are known to share a bank, so that one test serves them all: where flipping the same
//! address bits takes every line of a set to one other set, and that is always in the same bank.

use rand::seq::IndexedRandom;

use super::contention::Contention;
use crate::cache::{LineMap, PAGE};
use crate::error::Result;

const TRIALS: usize = 48;

/// Families by flips of up to two bits, and then the smaller and surer ones by flips of one. Each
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
    let bits = Vec::from_iter((map.line.ilog2()..PAGE.ilog2()).map(|bit| 1 << bit));
    let pairs = bits
        .iter()
        .flat_map(|high| bits.iter().take_while(move |&low| low < high).map(move |low| high | low));
    let mut heads = Vec::from_iter(0..members.len());
    let (mut families, flips) = (Vec::new(), [bits.clone(), pairs.collect()]);
    for flips in flips {
        for flip in flips {
            let tried = testable.choose_multiple(contention.random(), TRIALS);
            let tried = Vec::from_iter(tried.filter_map(|&set| Some((set, partner(set, flip)?))));
            // A flip that adds few links could not show that they are sound.
            let new = tried
                .into_iter()
                .filter(|&(set, other)| head(&mut heads, set) != head(&mut heads, other));
            let new = Vec::from_iter(new);
            let mut holds = 3 * new.len() >= 2 * TRIALS;
            for (set, other) in new {
                holds = holds && contention.meets(set, &[other], 2)?;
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

//! Which level each plateau is.

use super::plateaus::{LEAST_STEP, Plateau, differ};
use crate::record::LevelName::{self, L0, L1, L2, L2Far, L3, Memory};

/// What is known besides the curve.
pub struct Known {
    /// What a hit takes under the variant that passes L1 by, with the timer's cost.
    pub l2_hit: f64,
    /// The reported size of an L2 that may be split into a near and a far part.
    pub split_l2: Option<u64>,
    /// The curve goes far enough beyond every cache that is known.
    pub reaches_memory: bool,
    /// What the controls make of the last plateau.
    pub last_by_controls: Option<LevelName>,
}

/// A plateau that cannot be placed has no name.
pub fn of(plateaus: &[Plateau], known: &Known) -> Vec<Option<LevelName>> {
    let is_l2 =
        |plateau: &Plateau| !differ(plateau.without_misses(), known.l2_hit, LEAST_STEP / 2.0);
    let nearer =
        plateaus.partition_point(|plateau| plateau.typical < known.l2_hit && !is_l2(plateau));
    let mut names = match nearer {
        1 => vec![Some(L1)],
        2 => vec![Some(L0), Some(L1)],
        _ => vec![None; nearer],
    };
    match plateaus.get(nearer) {
        Some(plateau) if is_l2(plateau) => names.push(Some(L2)),
        // L2's own, raised by misses, must not pass for the level behind it.
        Some(plateau) if !plateau.lies_behind(known.l2_hit) => names.push(None),
        _ => {}
    }
    let behind = &plateaus[names.len()..];
    let is_far = |plateau: &Plateau| {
        known.split_l2.is_some_and(|size| plateau.last_bytes() <= size + size / 8)
    };
    let last = |plateau| match known.last_by_controls {
        _ if known.reaches_memory => Some(Memory),
        _ if is_far(plateau) => Some(L2Far),
        name => name,
    };
    match behind {
        [only] => names.push(last(only)),
        [middle, end] => {
            let middle = if is_far(middle) { L2Far } else { L3 };
            names.extend([Some(middle), last(end).filter(|&name| name == Memory)]);
        }
        [far, _, end] if is_far(far) => names.extend([Some(L2Far), Some(L3), last(end)]),
        _ => names.extend(behind.iter().map(|_| None)),
    }
    names
}

#[cfg(test)]
mod tests {
    use super::super::lap::Sample;
    use super::*;

    #[test]
    fn a_plateau_of_l2_hits_and_misses_is_never_taken_for_l3() {
        let plateau = |hits: usize, miss: f64| {
            let sample = Sample::new(1, [vec![320.0; hits], vec![miss; 100 - hits]].concat());
            Plateau { typical: sample.typical, samples: vec![sample] }
        };
        let known =
            Known { l2_hit: 320.0, split_l2: None, reaches_memory: true, last_by_controls: None };
        for (hits, name) in [(100, Some(L2)), (70, Some(L2)), (40, None), (0, Some(L3))] {
            let plateaus = [plateau(hits, 650.0), plateau(0, 1100.0)];
            assert_eq!(of(&plateaus, &known), [name, Some(Memory)], "{hits}% hits");
        }
    }
}

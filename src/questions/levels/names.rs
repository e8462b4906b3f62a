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
    let is_l2 = |plateau: &Plateau| !differ(plateau.typical, known.l2_hit, LEAST_STEP / 2.0);
    let nearer =
        plateaus.partition_point(|plateau| plateau.typical < known.l2_hit && !is_l2(plateau));
    let mut names = match nearer {
        1 => vec![Some(L1)],
        2 => vec![Some(L0), Some(L1)],
        _ => vec![None; nearer],
    };
    names.extend(plateaus.get(nearer).filter(|plateau| is_l2(plateau)).map(|_| Some(L2)));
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

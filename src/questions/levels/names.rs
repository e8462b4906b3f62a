//! Which level each plateau is.

use super::plateau::{CLEAR_STEP, LEAST_STEP, Plateau, differ};
use crate::record::LevelName::{self, L0, L1, L2, L2Far, L3, Memory};

/// What is known besides the curve.
pub struct Known {
    /// So many plateaus lie in front of L2.
    pub in_front: usize,
    /// What a hit in L2 takes on the lines of the next plateau, with the timer's cost.
    pub l2_hit: f64,
    /// The same on lines from all over the buffer.
    pub any_l2_hit: f64,
    /// The reported size of an L2 that may be split into a near and a far part.
    pub split_l2: Option<u64>,
    /// The reported size of L3.
    pub l3: Option<u64>,
    /// The curve goes far enough beyond every cache that is known.
    pub reaches_memory: bool,
    /// What the controls make of the last plateau.
    pub last_by_controls: Option<LevelName>,
}

impl Known {
    fn is_l2(&self, plateau: &Plateau) -> bool {
        !differ(plateau.typical, self.l2_hit, CLEAR_STEP / 2.0)
    }

    pub fn is_behind_l2(&self, plateau: &Plateau) -> bool {
        plateau.typical > self.l2_hit && !self.is_l2(plateau)
    }
}

/// Banks, drift and the start of a climb make small steps too. So from L2 on, one stands only at
/// either end of a plateau that ends about where the reported L3 should. Elsewhere the wider
/// plateau absorbs the narrower.
pub fn merge_small_steps(plateaus: &mut Vec<Plateau>, known: &Known) {
    loop {
        let behind = &plateaus[known.in_front..];
        let first = usize::from(behind.first().is_some_and(|first| known.is_l2(first)));
        // Short lines make every cache seem larger, so one that begins beyond the size is a last resort.
        let l3 = known.l3.and_then(|size| {
            let fit = |&place: &usize| {
                (behind[place].first_bytes < size, (100.0 * behind[place].width()) as u64)
            };
            let middle = first..behind.len().saturating_sub(1);
            // A few lines may lie in near banks, so that all of L2 is a step up from them.
            let is_past_l2 =
                |plateau: &Plateau| plateau.typical > (1.0 + LEAST_STEP) * known.any_l2_hit;
            let may_be =
                |&place: &usize| 2 * behind[place].last_bytes > size && is_past_l2(&behind[place]);
            middle.filter(may_be).max_by_key(fit)
        });
        let stands = |upper: usize| {
            upper == first && l3 == Some(upper)
                || upper + 1 == behind.len() && l3 == Some(upper - 1)
        };
        let rise = |upper: usize| behind[upper].typical / behind[upper - 1].typical - 1.0;
        let small = (1..behind.len()).filter(|&upper| rise(upper) <= CLEAR_STEP && !stands(upper));
        let Some(upper) = small.min_by(|&a, &b| rise(a).total_cmp(&rise(b))) else { return };
        merge(plateaus, known.in_front + upper);
    }
}

/// Makes one of the plateau at `upper` and the one before it.
pub fn merge(plateaus: &mut Vec<Plateau>, upper: usize) {
    let (high, low) = (plateaus.remove(upper), &mut plateaus[upper - 1]);
    let (first_bytes, last_bytes) = (low.first_bytes, high.last_bytes);
    let wider = if high.width() > low.width() { high } else { low.clone() };
    (*low, low.first_bytes, low.last_bytes) = (wider, first_bytes, last_bytes);
}

/// A plateau that cannot be placed has no name.
pub fn of(plateaus: &[Plateau], known: &Known) -> Vec<Option<LevelName>> {
    let mut names = match known.in_front {
        1 => vec![Some(L1)],
        2 => vec![Some(L0), Some(L1)],
        count => vec![None; count],
    };
    names.extend(plateaus.get(known.in_front).map(|next| known.is_l2(next).then_some(L2)));
    let behind = &plateaus[names.len()..];
    let is_far = |plateau: &Plateau| {
        known.split_l2.is_some_and(|size| plateau.last_bytes <= size + size / 8)
    };
    let last = |plateau| match known.last_by_controls {
        _ if known.reaches_memory => Some(Memory),
        _ if is_far(plateau) => Some(L2Far),
        name => name,
    };
    let l3 = known.l3.map(|_| L3);
    match behind {
        [only] => names.push(last(only)),
        [middle, end] => {
            let middle = if is_far(middle) { Some(L2Far) } else { l3 };
            names.extend([middle, last(end).filter(|&name| name == Memory)]);
        }
        [far, _, end] if is_far(far) => names.extend([Some(L2Far), l3, last(end)]),
        [] => {}
        [middle @ .., _] => {
            names.extend(middle.iter().map(|_| None));
            names.push(known.reaches_memory.then_some(Memory));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64Mcg;

    use super::super::flat::find_plateaus;
    use super::super::lap::Sample;
    use super::*;
    use crate::record::{Run, WorkingSet};

    const TIMER: f64 = 50.0;

    /// Loads that have the latency and the quartiles of `point`. Quartiles far apart are those of two levels.
    fn redrawn(point: &WorkingSet, random: &mut Pcg64Mcg) -> Sample {
        let (low, high) = point.quartiles;
        let time = |_| {
            let chance: f64 = random.sample(StandardNormal);
            if high < 1.6 * low {
                return TIMER + point.latency + chance * (high - low) / 1.35;
            }
            let is_slow = random.random_bool(0.2 + 0.6 * (point.latency - low) / (high - low));
            TIMER + if is_slow { high } else { low } * (1.0 + 0.07 * chance)
        };
        Sample::new(point.bytes, (0..384).map(time).collect())
    }

    #[test]
    fn the_recorded_curve_of_an_h100_has_its_four_levels() {
        let run = include_str!("../../../results/reference/card/run.json");
        let run: Run = serde_json::from_str(run).unwrap();
        let curve = run.levels.unwrap().curve;
        for seed in 0..20 {
            let random = &mut Pcg64Mcg::seed_from_u64(seed);
            let samples = Vec::from_iter(curve.iter().map(|point| redrawn(point, random)));
            let in_l2 = samples.iter().find(|sample| sample.bytes == 1 << 20).unwrap();
            let hits = Plateau::of(std::slice::from_ref(in_l2));
            let known = Known {
                in_front: 1,
                l2_hit: hits.typical,
                any_l2_hit: hits.typical,
                split_l2: Some(run.device.l2.size.value),
                l3: None,
                reaches_memory: true,
                last_by_controls: None,
            };
            let mut found = find_plateaus(&samples, &hits);
            merge_small_steps(&mut found, &known);
            let times = Vec::from_iter(found.iter().map(|plateau| plateau.typical - TIMER));
            assert_eq!(of(&found, &known), [L1, L2, L2Far, Memory].map(Some), "{seed}: {times:?}");
            // A hand-written pointer chase gives the last two.
            let is_near = |(time, wanted): (&f64, f64)| !differ(*time, wanted, 0.04);
            assert!(
                times.iter().zip([40.0, 282.0, 521.0, 680.0]).all(is_near),
                "{seed}: {times:?}"
            );
        }
    }
}

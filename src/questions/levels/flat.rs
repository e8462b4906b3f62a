//! From latency against working set to plateaus. No device is in here.

use super::lap::Sample;
use super::plateau::{CLEAR_STEP, FLAT, Plateau, differ, median_of};

/// A flat stretch spans working sets that differ by this factor.
const SHORTEST_PLATEAU: f64 = 1.28;

fn is_wide(samples: &[Sample]) -> bool {
    samples[samples.len() - 1].bytes as f64 >= SHORTEST_PLATEAU * samples[0].bytes as f64
}

/// `samples` ascend in size, and the plateaus in latency. `l2_hits` tells L2's loads from others,
/// also where L2 has no plateau.
pub fn find_plateaus(samples: &[Sample], l2_hits: &Plateau) -> Vec<Plateau> {
    let mut rest = Vec::from_iter(samples.iter().map(|sample| l2_hits.unmixed(sample)));
    let mut plateaus: Vec<Plateau> = Vec::new();
    while let Some(run) = first_flat_run(&rest) {
        let plateau = Plateau::of(before_step(&run));
        rest.retain(|sample| sample.bytes > plateau.last_bytes);
        match plateaus.last_mut() {
            Some(last) if !last.rises_to(&plateau) => {
                if !differ(last.typical, plateau.typical, CLEAR_STEP) {
                    *last = Plateau::of(&[&last.samples[..], &plateau.samples].concat());
                }
            }
            _ => plateaus.push(plateau),
        }
        // Once a level's time is known, its loads can be taken out of the larger working sets.
        if let Some(last) = plateaus.last_mut() {
            // What lies behind L1 is as wide as L2's hits, and must not be cut in two.
            last.deviation = last.deviation.max(l2_hits.deviation);
            rest = rest.iter().map(|sample| last.unmixed(sample)).collect();
        }
    }
    plateaus
}

/// The samples of all flat stretches, up to the first that is a clear step from the first.
fn first_flat_run(samples: &[Sample]) -> Option<Vec<Sample>> {
    let mut is_flat = vec![false; samples.len()];
    for first in 0..samples.len() {
        let Some(last) = (first..samples.len()).find(|&last| is_wide(&samples[first..=last]))
        else {
            break;
        };
        let stretch = &samples[first..=last];
        if !stretch.iter().any(|a| stretch.iter().any(|b| differ(a.typical, b.typical, FLAT))) {
            is_flat[first..=last].fill(true);
        }
    }
    let flat = samples.iter().zip(is_flat).filter(|pair| pair.1).map(|pair| pair.0);
    let start = flat.clone().next()?.typical;
    Some(flat.take_while(|sample| !differ(start, sample.typical, CLEAR_STEP)).cloned().collect())
}

/// The samples before the first small step in `run`, or all. Many samples show what one cannot.
fn before_step(run: &[Sample]) -> &[Sample] {
    let scatter = |part: &[Sample]| {
        let centre = median_of(part, |sample| sample.typical);
        part.iter().map(|sample| (sample.typical - centre).abs()).sum::<f64>()
    };
    let splits = (1..run.len()).map(|place| run.split_at(place));
    let best = splits
        .filter(|(before, after)| is_wide(before) && is_wide(after))
        .min_by(|a, b| (scatter(a.0) + scatter(a.1)).total_cmp(&(scatter(b.0) + scatter(b.1))));
    match best {
        Some((before, after)) if Plateau::of(before).rises_to(&Plateau::of(after)) => {
            before_step(before)
        }
        _ => run,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many loads of each time, spread evenly by up to 20 cycles.
    fn sample(bytes: u64, loads: &[(f64, f64)]) -> Sample {
        let times = |&(count, time): &(f64, f64)| {
            (0..count as u32).map(move |nth| time + 40.0 * (f64::from(nth) + 0.5) / count - 20.0)
        };
        Sample::new(bytes, loads.iter().flat_map(times).collect())
    }

    /// Of working sets from 1 to 4,096 KB. `slow` gives the share of loads that take `miss` cycles, not 200.
    fn plateaus(miss: f64, slow: impl Fn(f64) -> f64) -> Vec<Plateau> {
        let point = |size: f64| {
            let slow = (400.0 * slow(size).max(0.0)).round();
            sample((1000.0 * size) as u64, &[(400.0 - slow, 200.0), (slow, miss)])
        };
        let curve = Vec::from_iter((0..=96).map(|step| point(2f64.powf(f64::from(step) / 8.0))));
        find_plateaus(&curve, &Plateau::of(&curve[..1]))
    }

    fn times(plateaus: &[Plateau]) -> Vec<f64> {
        plateaus.iter().map(|plateau| plateau.typical.round()).collect()
    }

    #[test]
    fn a_shelf_of_hits_and_misses_is_no_level() {
        for share in [0.1, 0.3, 0.5, 0.7, 0.9] {
            let shelf = |size| match size {
                ..16.0 => 0.0,
                ..256.0 => share,
                _ => 1.0,
            };
            assert_eq!(times(&plateaus(600.0, shelf)), [200.0, 600.0], "{share}");
        }
    }

    #[test]
    fn two_levels_are_told_apart_though_their_loads_overlap() {
        for miss in [207.0, 215.0, 224.0, 240.0] {
            let found = plateaus(miss, |size| f64::from(size > 64.0));
            assert_eq!((times(&found), found[0].last_bytes), (vec![200.0, miss], 64_000));
            let mixed = sample(0, &[(300.0, 200.0), (100.0, miss)]);
            let served = found[0].serves(&mixed, 400, found.get(1));
            assert!((served.median - 0.75).abs() < 0.03 && served.low < 0.75, "{served:?}");
        }
    }

    #[test]
    fn levels_whose_near_and_far_lines_interleave_are_told_apart() {
        let level = |near: f64| sample(1, &[(200.0, near), (200.0, near + 120.0)]);
        let [own, further] = [400.0, 460.0].map(|near| Plateau::of(&[level(near)]));
        let served = |near| own.serves(&level(near), 400, Some(&further)).median;
        assert_eq!([served(400.0), served(460.0)], [1.0, 0.0]);
        let alike = own.serves(&level(400.0), 400, Some(&own));
        assert_eq!((alike.low, alike.high), (0.0, 1.0));
    }

    #[test]
    fn a_cache_that_keeps_part_of_every_larger_set_does_not_speed_up_the_next() {
        assert_eq!(times(&plateaus(600.0, |size| 1.0 - 64.0 / size)), [200.0, 600.0]);
    }
}

//! Pointer chasing, in a slice whose words hold the index of the next.

use std::hint::black_box;
use std::time::Instant;

/// Makes each of `places` point at the next, and the last at the first.
pub fn link(words: &mut [usize], places: &[usize]) {
    for (&place, &next) in places.iter().zip(places.iter().cycle().skip(1)) {
        words[place] = next;
    }
}

/// The nanoseconds that `loads` loads take after `warm_loads` others, and where they end.
pub fn time(words: &[usize], first: usize, warm_loads: usize, loads: usize) -> (f64, usize) {
    let words = black_box(words);
    // A plain loop, so that a debug build too is bound by the loads and not by its own calls.
    let walk = |mut left: usize| {
        let mut at = black_box(first);
        while left > 0 {
            (at, left) = (words[at], left - 1);
        }
        black_box(at)
    };
    walk(warm_loads);
    let clock = Instant::now();
    let last = walk(loads);
    (clock.elapsed().as_nanos() as f64, last)
}

//! The TLB's reach, from rings that vary pages alone.

use std::ops::Range;

use super::lap;
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::oracle::{Oracle, Tlb};
use crate::instrument::stats::{self, SIGNIFICANT};
use crate::pattern::{Program, Ring, TRACE_STEPS, twice};
use crate::record::Answer;
use crate::units::Bytes;

/// Lines in a ring. They take half of a kernel's table.
const MOST_LINES: u64 = TRACE_STEPS as u64;
/// What they span at the least stride.
pub const SPAN: u64 = MOST_LINES * PAGE;
/// A stride is tried if the buffer has room for so many lines.
const FEWEST_LINES: u64 = 4;
const TIMED_LOADS: usize = 512;
const MOST_DISPATCHES: usize = 16;
/// On an H200, the two loads of some lines differ by a few cycles for good. So a ring whose cost is
/// within these shares of a hit is drawn anew, until so many lines have been timed. Other rings keep
/// their lines, as some policies are slow to admit new ones.
const SMALL_COST: Range<f64> = 0.005..0.1;
const LEAST_LINES: u64 = 32;
/// Lines from one draw to the next, which changes many address bits.
const DRAW_STEP: u64 = 341;
/// A cost below this share of a hit is not looked for. An H100's TLB costs twice as much.
const LEAST_COST: f64 = 0.015;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Once,
    /// After a load of another line of the page, which leaves the TLB nothing to miss.
    Refilled,
    /// With further lines halfway between the ring's, which need no further pages if a page is as
    /// large as the stride.
    Halves,
}

/// What a line takes in its turn, more than its own hit time.
#[derive(Clone, Copy, Default)]
struct Cost {
    cycles: f64,
    /// Its standard error.
    error: f64,
    /// The hit time.
    hit: f64,
}

impl Cost {
    /// Whether it is surely the greater, and by `least` cycles.
    fn exceeds(self, other: Self, least: f64) -> bool {
        self.cycles - other.cycles > least.max(SIGNIFICANT * self.error.hypot(other.error))
    }
}

struct Rings<'a> {
    time: &'a mut dyn FnMut(&Program) -> Result<Vec<f64>>,
    buffer: u64,
    line: u64,
    seed: u64,
    refills: Tlb,
}

pub fn reach(oracle: &mut Oracle) -> Result<Answer<u64>> {
    let (subject, buffer, refills) = (oracle.subject(), oracle.buffer(), oracle.tlb);
    let time = &mut |program: &Program| oracle.rig().time(program, subject.variant);
    Rings { time, buffer, line: subject.geometry.line, seed: subject.seed, refills }.reach()
}

impl Rings<'_> {
    /// A step is sharp only where the stride is a page or more, so the strides double until one is.
    fn reach(&mut self) -> Result<Answer<u64>> {
        let one_page = self.cost(0, 16, Visit::Once, 0.0)?;
        let (buffer, least, mut doubt) = (self.buffer, LEAST_COST * one_page.hit, None);
        let strides = (0..).map(|power| PAGE << power);
        for stride in
            strides.take_while(|stride| *stride == PAGE || FEWEST_LINES * stride <= buffer)
        {
            match self.first_step(stride, one_page, least)? {
                Some(answer) if answer.value.is_some() => return Ok(answer),
                open => doubt = doubt.or(open),
            }
        }
        let span = Bytes(buffer).roughly();
        Ok(Answer::inconclusive(match doubt {
            Some(doubt) => format!("{}; the rings span up to {span}", doubt.reason),
            None => format!(
                "no step within {span}: no ring of lines {} or more apart is slower than one page by {least:.0} cycles",
                Bytes(PAGE)
            ),
        }))
    }

    /// Nothing if even the longest ring of this `stride` costs under `least` more than `one_page`.
    fn first_step(
        &mut self,
        stride: u64,
        one_page: Cost,
        least: f64,
    ) -> Result<Option<Answer<u64>>> {
        let most = (self.buffer / stride).min(MOST_LINES);
        let longest = self.cost(stride, most, Visit::Once, least)?;
        if !longest.exceeds(one_page, least) {
            return Ok(None);
        }
        // A further TLB may make a larger step, so the rings grow from the shortest.
        let (mut fits, mut misses) = (1, most.min(2));
        let step = loop {
            let cost = self.cost(stride, misses, Visit::Once, least)?;
            if misses == most || cost.exceeds(one_page, least) {
                break (cost.cycles - one_page.cycles).max(least);
            }
            (fits, misses) = (misses, most.min(2 * misses));
        };
        let mut cost = |lines, visit| self.cost(stride, lines, visit, step / 2.0);
        let share = |cost: Cost| (cost.cycles - one_page.cycles) / step;
        while misses - fits > 1 {
            let middle = fits.midpoint(misses);
            *if share(cost(middle, Visit::Once)?) > 0.5 { &mut misses } else { &mut fits } = middle;
        }
        // L2 may be slow to admit a line, so the step must still be there after a refill has seemed to cure it.
        let refilled = cost(misses, Visit::Refilled)?;
        let (below, above) = (cost(fits, Visit::Once)?, cost(misses, Visit::Once)?);
        let doubt = if share(refilled) > 0.5 {
            "but a load of the same page just before does not help, so L2 may be the cause"
        } else if share(cost(fits, Visit::Halves)?) > 0.5 {
            "and with fewer if both halves of each are used, so the TLB's pages may be smaller than that"
        } else if share(below) > 0.25 || !above.exceeds(below, least.max(step / 2.0)) {
            "but the step is not sharp"
        } else {
            let reason = format!(
                "one line in each of {fits} pages of {} hits; with one page more, loads take {:.0} cycles longer unless the page was just used",
                Bytes(stride),
                above.cycles - below.cycles
            );
            return Ok(Some(Answer::measured(fits * stride, reason)));
        };
        Ok(Some(Answer::inconclusive(format!(
            "loads slow down from {misses} pages of {} on, {doubt}",
            Bytes(stride)
        ))))
    }

    /// Of rings of `count` lines, timed until a difference of `cycles` would show.
    fn cost(&mut self, stride: u64, count: u64, visit: Visit, cycles: f64) -> Result<Cost> {
        let (mut extras, mut cost) = (Vec::new(), Cost::default());
        let ring = Ring::strided(stride, count as u32, self.seed).scattered(self.line);
        let (mut draw, mut is_small) = (0, None);
        for _ in 0..MOST_DISPATCHES {
            let flip = draw * DRAW_STEP * self.line % PAGE;
            let lines = ring.offsets().iter().map(|line| line ^ flip).collect();
            let (more, hits) = self.times(lines, stride, visit)?;
            extras.extend(more);
            cost = Cost {
                cycles: stats::middle_mean(&extras),
                error: lap::error_of_middle_mean(&extras),
                hit: stats::middle_mean(&hits),
            };
            if *is_small.get_or_insert(SMALL_COST.contains(&(cost.cycles.abs() / cost.hit)))
                && (draw + 1) * count < LEAST_LINES
            {
                draw += 1;
            } else if 1.5 * SIGNIFICANT * cost.error <= cycles {
                break;
            }
        }
        Ok(cost)
    }

    /// Loads each line twice running. Returns what the first loads take more, and what the second take.
    fn times(
        &mut self,
        mut lines: Vec<u64>,
        stride: u64,
        visit: Visit,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        if visit == Visit::Halves {
            let (ring, count) = (lines.clone(), lines.len() as u64);
            // A large page need not start where the buffer does, so it may end just after the last line.
            let inner = ring.iter().filter(|&line| line / stride + 1 < count.max(2));
            let halves = inner.map(|line| self.refills.neighbour(line ^ (stride / 2)));
            lines.extend(halves.take(TIMED_LOADS));
        }
        // Some policies admit a line to L2 only once it is hit.
        for part in lines.chunks(TRACE_STEPS / 2) {
            (self.time)(&Program::trace(twice(part), vec![part[0]]))?;
        }
        let refill = |line| (visit == Visit::Refilled).then(|| self.refills.neighbour(line));
        let turns = lines.iter().cycle().take(TIMED_LOADS);
        let timed = turns.flat_map(|&line| refill(line).into_iter().chain([line, line])).collect();
        let times = (self.time)(&Program::trace(lines, timed))?;
        let turns = times.chunks(times.len() / TIMED_LOADS).filter_map(<[f64]>::last_chunk);
        Ok(turns.map(|&[first, second]| (first - second, second)).unzip())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_pcg::Pcg64Mcg;

    use super::*;
    use crate::units::{KIB, MIB};

    /// Of a card whose hits take from 280 to 380 cycles by line, behind LRU TLBs. Each has a page size,
    /// entries and a cost. The buffer starts `seed` times 2 MiB into a page.
    fn reach_of(tlbs: &[(u64, usize, f64)], seed: u64) -> Answer<u64> {
        reach_with_bias(tlbs, 0.0, seed)
    }

    /// After a load of another page, a line takes up to `bias` cycles more or less, always the same for one line.
    fn reach_with_bias(tlbs: &[(u64, usize, f64)], bias: f64, seed: u64) -> Answer<u64> {
        let mut last = u64::MAX;
        let (mut held, mut random) = (vec![Vec::new(); tlbs.len()], Pcg64Mcg::seed_from_u64(seed));
        let mut load = |&offset: &u64| {
            let noise = 8.0 * random.sample::<f64, _>(StandardNormal);
            let mut time = 280.0 + (offset / 64 % 101) as f64 + noise;
            if std::mem::replace(&mut last, offset / PAGE) != offset / PAGE {
                time += bias * Pcg64Mcg::seed_from_u64(offset ^ seed).random_range(-1.0..1.0);
            }
            for (held, &(size, entries, cost)) in held.iter_mut().zip(tlbs) {
                let page = (seed * PAGE + offset) / size;
                match held.iter().position(|&own| own == page) {
                    Some(place) => _ = held.remove(place),
                    None => time += cost,
                }
                held.insert(0, page);
                held.truncate(entries);
            }
            time
        };
        let time = &mut |program: &Program| {
            let Program::Trace { warm, timed, .. } = program else { panic!("{program:?}") };
            Ok(Vec::from_iter(warm.iter().chain(timed).map(&mut load)).split_off(warm.len()))
        };
        Rings { time, buffer: SPAN, line: 128, seed, refills: Tlb::default() }.reach().unwrap()
    }

    #[test]
    fn large_pages_show_though_a_miss_costs_ten_cycles_as_on_an_h100() {
        for seed in 0..16 {
            let answer = reach_of(&[(32 * MIB, 16, 10.0)], seed);
            assert_eq!(answer.value, Some(512 * MIB), "{seed}: {answer:?}");
            assert!(answer.reason.contains("16 pages of 32 MiB"), "{seed}: {answer:?}");
        }
    }

    #[test]
    fn what_a_few_lines_take_more_is_no_step() {
        let reach = |seed| reach_with_bias(&[(16 * MIB, 16, 11.0)], 10.0, seed).value;
        let found = Vec::from_iter((0..60).filter_map(reach));
        assert!(found.len() >= 40 && found.iter().all(|&own| own == 256 * MIB), "{found:?}");
    }

    #[test]
    fn of_two_tlbs_the_nearer_is_given() {
        let answer = reach_of(&[(PAGE, 32, 40.0), (32 * MIB, 64, 400.0)], 0);
        assert_eq!(answer.value, Some(64 * MIB), "{answer:?}");
    }

    #[test]
    fn pages_smaller_than_every_stride_give_no_reach() {
        let answer = reach_of(&[(64 * KIB, 32, 100.0)], 0);
        assert!(answer.value.is_none() && answer.reason.contains("smaller"), "{answer:?}");
    }

    #[test]
    fn no_step_says_how_far_the_rings_went() {
        let answer = reach_of(&[], 0);
        assert!(answer.reason.starts_with("no step within 8 GiB"), "{answer:?}");
    }
}

//! In which group a line of a mirrored L2 has its home. Atomics find that, and loads can check it.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::{IndexedRandom, index};

use super::relay;
use crate::cache::PAGE;
use crate::error::{Error, Result};
use crate::instrument::search::LINE_BOUND;
use crate::instrument::{Oracle, stats};
use crate::pattern::{Program, Step, TRACE_STEPS, Turn};
use crate::record::{Distance, Sharing};

/// The first brings the line in, and refills the TLB.
const ATOMICS: usize = 3;
/// Each compute unit has its own way to a bank, so some of a group's are averaged.
const UNITS: usize = 3;
const LINES_A_GROUP: usize = 32;
/// In one dispatch of a check by loads. So few do not evict each other.
const CHECKED_AT_ONCE: usize = 64;
/// Floods are this many times the stated size.
const FLOOD: u64 = 4;

/// What an atomic on each of `lines` takes from `unit`, once the line is in L2.
fn atomic_times(oracle: &mut Oracle, unit: u32, lines: &[u64]) -> Result<Vec<f64>> {
    let (mut all, variant) = (Vec::new(), oracle.subject().variant);
    for some in lines.chunks(TRACE_STEPS / ATOMICS) {
        let offsets = some.iter().flat_map(|&line| [line; ATOMICS]).collect();
        let times = oracle.rig().time(&Program::Atomics(Turn { unit, offsets }), variant)?;
        all.extend(times.chunks(ATOMICS).map(|own| own[1].min(own[2])));
    }
    Ok(all)
}

/// The group from which an atomic on each line is fastest, if it clearly is; and by how much that usually is.
fn by_atomics(
    oracle: &mut Oracle,
    groups: &[Vec<u32>],
    lines: &[u64],
) -> Result<(Vec<Option<u32>>, f64)> {
    let mut times = vec![vec![0.0; groups.len()]; lines.len()];
    for (nth, group) in groups.iter().enumerate() {
        let units = Vec::from_iter(group.choose_multiple(&mut oracle.random, UNITS));
        for &&unit in &units {
            let own = atomic_times(oracle, unit, lines)?;
            times.iter_mut().zip(own).for_each(|(all, own)| all[nth] += own / units.len() as f64);
        }
    }
    let fastest = |times: &Vec<f64>| {
        let mut order = Vec::from_iter(0..times.len());
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
        (order[0] as u32, times[order[1]] - times[order[0]])
    };
    let (homes, leads): (Vec<u32>, Vec<f64>) = times.iter().map(fastest).unzip();
    let least = (stats::median(&leads) / 3.0).max(oracle.times().noise_band() / 2.0);
    let extra = |(times, &home): (&Vec<f64>, &u32)| {
        let own = times[home as usize];
        (times.iter().sum::<f64>() - own) / (times.len() - 1) as f64 - own
    };
    let cycles = stats::median(&Vec::from_iter(times.iter().zip(&homes).map(extra)));
    Ok((
        homes.into_iter().zip(leads).map(|(home, lead)| (lead > least).then_some(home)).collect(),
        cycles,
    ))
}

/// Each line's home, as a place in `groups`. Lines that are unclear get a second try, from other units.
pub fn of(oracle: &mut Oracle, groups: &[Vec<u32>], lines: &[u64]) -> Result<Vec<Option<u32>>> {
    let mut homes = by_atomics(oracle, groups, lines)?.0;
    let unclear = Vec::from_iter((0..lines.len()).filter(|&nth| homes[nth].is_none()));
    if !unclear.is_empty() {
        // Clear ones show what a lead usually is.
        let again = unclear
            .iter()
            .map(|&nth| lines[nth])
            .chain(lines.iter().copied().take(4 * unclear.len()));
        let second = by_atomics(oracle, groups, &Vec::from_iter(again))?.0;
        unclear.into_iter().zip(second).for_each(|(nth, home)| homes[nth] = home);
    }
    Ok(homes)
}

/// How far each line is from the pinned compute unit. Where L2 is not mirrored, all are near.
pub fn distances(
    oracle: &mut Oracle,
    sharing: &Sharing,
    lines: &[u64],
) -> Result<Vec<Option<Distance>>> {
    if !sharing.is_mirrored {
        return Ok(vec![Some(Distance::Near); lines.len()]);
    }
    let unit = oracle.rig().units().own;
    let own =
        sharing.groups.iter().position(|group| unit.is_some_and(|unit| group.contains(&unit)));
    let distance = |home: Option<u32>| {
        Some(if home? as usize == own? { Distance::Near } else { Distance::Far })
    };
    Ok(of(oracle, &sharing.groups, lines)?.into_iter().map(distance).collect())
}

/// Holds `groups` against atomics from each of their units, one at a time. Returns what a far one costs more.
pub(super) fn confirm(oracle: &mut Oracle, groups: &[Vec<u32>]) -> Result<f64> {
    let blocks = oracle.buffer() / LINE_BOUND;
    let draws = (0..LINES_A_GROUP * groups.len()).map(|_| oracle.random.random_range(0..blocks));
    let lines = Vec::from_iter(draws.map(|block| block * LINE_BOUND));
    let (homes, cycles) = by_atomics(oracle, groups, &lines)?;
    for (group, units) in (0..).zip(groups) {
        for &unit in units {
            let times = atomic_times(oracle, unit, &lines)?;
            let [near, far] = [true, false].map(|is_near| {
                let of_kind = times
                    .iter()
                    .zip(&homes)
                    .filter(|own| own.1.is_some_and(|home| (home == group) == is_near));
                Vec::from_iter(of_kind.map(|own| *own.0))
            });
            if near.is_empty()
                || far.is_empty()
                || stats::median(&far) - stats::median(&near) < cycles / 2.0
            {
                return Err(Error::inconclusive(format!(
                    "loads leave lines in other groups' L2, but atomics from compute unit {unit} show no lines to have their home in its group"
                )));
            }
        }
    }
    Ok(cycles)
}

/// Up to `most` random lines of the first `span` bytes. None is the one that refills the TLB for another.
pub fn to_check(oracle: &mut Oracle, span: u64, line: u64, most: usize) -> Vec<u64> {
    let (all, mut used) = ((span / line) as usize, BTreeSet::new());
    let drawn = index::sample(&mut oracle.random, all, all.min(2 * most)).into_iter();
    let is_free =
        |&offset: &u64| used.insert(offset.min(oracle.tlb.neighbour(offset) / line * line));
    drawn.map(|nth| nth as u64 * line).filter(is_free).take(most).collect()
}

/// Each line's home again: the one group that hits on it after another has loaded it.
pub fn by_loads(
    oracle: &mut Oracle,
    groups: &[Vec<u32>],
    lines: &[u64],
) -> Result<Vec<Option<u32>>> {
    let (subject, half) = (oracle.subject(), oracle.buffer() / 2 / PAGE * PAGE);
    let mut hitting = vec![Vec::new(); lines.len()];
    for (group, is_low) in (0..groups.len()).flat_map(|group| [(group, true), (group, false)]) {
        let places = Vec::from_iter((0..lines.len()).filter(|&nth| (lines[nth] < half) == is_low));
        if places.is_empty() {
            continue;
        }
        // Each line of a flood passes through its home, so one unit's empties every group's L2.
        let (stride, bytes) = (subject.geometry.line, half.min(FLOOD * subject.geometry.size));
        let flood =
            Step::Read { start: if is_low { half } else { 0 }, lines: (bytes / stride) as u32 };
        oracle.rig().time(&Program::Evict { steps: vec![flood], stride }, subject.variant)?;
        let units = [groups[(group + 1) % groups.len()][0], groups[group][0]];
        for places in places.chunks(CHECKED_AT_ONCE) {
            let some = Vec::from_iter(places.iter().map(|&nth| lines[nth]));
            let (loads, margin) = (relay::run(oracle, units, &some, &some)?, relay::margin(oracle));
            let hits = places.iter().zip(loads).filter(|(_, load)| load.hit(margin));
            hits.for_each(|(&nth, _)| hitting[nth].push(group as u32));
        }
    }
    Ok(hitting
        .into_iter()
        .map(|groups| groups.first().copied().filter(|_| groups.len() == 1))
        .collect())
}

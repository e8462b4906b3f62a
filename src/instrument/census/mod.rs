//! The set and bank of every line, measured as a table: no formula, power of two or even spread is assumed.

mod check;
mod flips;
mod fullest_set;
mod labels;
mod lists;
mod on_device;
mod proposal;
mod rounds;
mod sets;
pub mod shape;
mod span;
mod stretch;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use fnv::FnvHashMap;

use super::oracle::Oracle;
use super::structure::Structure;
use super::{Search, banks};
use crate::cache::Geometry;
use crate::error::{Result, or_reason};
use crate::record::{Answer, Map, NOT_ASKED};
use crate::units::{Bytes, KIB, MIB};
pub use fullest_set::fullest_set;
use on_device::OnDevice;
use rounds::Rounds;
use span::Labelled;

/// The longest line there can be.
pub const LEAST_SPAN: u64 = 4 * KIB;

pub fn default_span(geometry: &Geometry) -> u64 {
    (8 * geometry.size).min(64 * MIB).next_multiple_of(LEAST_SPAN)
}

/// What a run wants of a map.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    /// Bytes to label. With none, the sets and the banks are only counted.
    pub span: u64,
    /// Offsets that need a set, wherever they lie.
    pub further: &'a [u64],
    pub skips_banks: bool,
}

pub struct Mapped {
    pub map: Map,
    /// The sets of the further offsets, where they have one.
    pub further: FnvHashMap<u64, u32>,
}

impl From<Map> for Mapped {
    fn from(map: Map) -> Self {
        Self { map, further: FnvHashMap::default() }
    }
}

/// Many waves time its loads where they can. If a single lane does not bear their labels out, one wave tries again.
pub fn of(oracle: &mut Oracle, structure: &Structure, wanted: Wanted) -> Result<Mapped> {
    let Some((&ways, &line)) = structure.ways.known().zip(structure.line.known()) else {
        let reason = "needs the ways and the line size, which are inconclusive";
        return Ok(Map {
            ways: structure.ways.clone(),
            line: structure.line.clone(),
            ..Map::inconclusive(wanted.span, reason)
        }
        .into());
    };
    oracle.begin("finding every set", 0);
    let waves = oracle.independent_waves()?;
    let mut by_waves = |waves| take(OnDevice { oracle, waves }, structure, (ways, line), wanted);
    let mapped = by_waves(waves)?;
    match mapped.map.check {
        Some(check) if waves > 1 && !check::has_passed(&check) => by_waves(1),
        _ => Ok(mapped),
    }
}

/// One try. `ways` and `line` are the values of `structure`.
fn take(
    mut cache: OnDevice,
    structure: &Structure,
    (ways, line): (u32, u64),
    wanted: Wanted,
) -> Result<Mapped> {
    let (span, waves) = (wanted.span, Some(cache.waves));
    let unknown = |reason: &str| Map {
        ways: structure.ways.clone(),
        line: structure.line.clone(),
        waves,
        ..Map::inconclusive(span, reason)
    };
    let (size, buffer) = (cache.oracle.subject().geometry.size, cache.oracle.buffer());
    let rounds = Rounds::new(&mut cache, ways, line, size, buffer);
    let Labelled { mut lines, further, members, sample } =
        match or_reason(span::label(rounds, &structure.set, span, wanted.further))? {
            Ok(labelled) => labelled,
            Err(reason) => return Ok(unknown(&reason).into()),
        };
    let oracle = cache.oracle;
    let check = check::run(&mut Search::new(oracle), &members, ways as usize)?;
    if !check::has_passed(&check) {
        let reason = format!(
            "rings bear out only {} of {} labels, and {} of {} rings of mixed labels fit, so no label is kept",
            check.confirmed, check.labels, check.mixed_that_fit, check.mixed
        );
        return Ok(Map { check: Some(check), ..unknown(&reason) }.into());
    }
    let mut map = Map { check: Some(check), ..unknown("needs every set, and some were not found") };
    map.sets = match sample {
        Err(cause) => Answer::inconclusive(cause),
        Ok(sample) => Answer::measured(
            members.len() as u64,
            format!(
                "each evicts lines that no other does, and together they evict all of {sample} lines drawn afresh; these are the sets that the {} buffer reaches",
                Bytes(buffer)
            ),
        ),
    };
    if map.sets.known().is_some() {
        let (half, labels) = (ways as usize / 2, (span > 0).then_some(&lines));
        let sorted =
            (!wanted.skips_banks).then(|| banks::of_sets(oracle, &members, half, line, labels));
        (map.banks, lines.banks) = match sorted {
            None => (Answer::inconclusive(NOT_ASKED), lines.banks),
            // The sets stand. The caller's next dispatch or check meets the same stop.
            Some(Err(stop)) if stop.kind().is_stop() => {
                (Answer::inconclusive(stop.to_string()), lines.banks)
            }
            Some(sorted) => sorted?,
        };
        map.interleave = match map.banks.known() {
            Some(_) => banks::interleave(&lines),
            None => Answer::inconclusive("needs the banks, which are inconclusive"),
        };
    }
    if further.len() < BTreeSet::from_iter(wanted.further).len() {
        oracle.warn("the map could not place some lines of the rings, and their prediction takes those to hit".to_owned());
    }
    map.shape = (span > 0).then(|| shape::of(&lines));
    map.labelled = lines.labelled();
    map.lines = Some(Arc::new(lines));
    Ok(Mapped { map, further })
}

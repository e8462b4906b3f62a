//! The set and bank of every line, measured as a table: no formula, power of two or even spread is assumed.

mod check;
mod flips;
mod fullest_set;
mod labels;
mod lists;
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
use rand_pcg::Pcg64Mcg;

use super::oracle::Oracle;
use super::structure::Structure;
use super::{Search, TestResult, banks};
use crate::cache::{Geometry, PAGE};
use crate::error::{Result, or_reason};
use crate::pattern::{Program, Step};
use crate::record::{Answer, FoundSet, Map};
use crate::units::{Bytes, KIB, MIB};
pub use fullest_set::fullest_set;
use rounds::{Rounds, Surveyed};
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

pub fn of(oracle: &mut Oracle, structure: &Structure, wanted: Wanted) -> Result<Mapped> {
    let span = wanted.span;
    let unknown = |reason: &str| Map {
        ways: structure.ways.clone(),
        line: structure.line.clone(),
        ..Map::inconclusive(span, reason)
    };
    let failed = |map| Ok(Mapped { map, further: FnvHashMap::default() });
    let Some((&ways, &line)) = structure.ways.known().zip(structure.line.known()) else {
        return failed(unknown("needs the ways and the line size, which are inconclusive"));
    };
    let (size, buffer) = (oracle.subject().geometry.size, oracle.buffer());
    let rounds = Rounds::new(oracle, ways, line, size, buffer);
    let Labelled { mut lines, further, members, sample } =
        match or_reason(span::label(rounds, &structure.set, span, wanted.further))? {
            Ok(labelled) => labelled,
            Err(reason) => return failed(unknown(&reason)),
        };
    let check = check::run(&mut Search::new(oracle), &members, ways as usize)?;
    if !check::has_passed(&check) {
        let reason = format!(
            "rings bear out only {} of {} labels, and {} of {} rings of mixed labels fit, so no label is kept",
            check.confirmed, check.labels, check.mixed_that_fit, check.mixed
        );
        return failed(Map { check: Some(check), ..unknown(&reason) });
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
            None => (Answer::inconclusive("not asked"), lines.banks),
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

impl Surveyed for Oracle {
    fn misses(&mut self, untimed: Vec<u32>, timed: &[u32], batch: u32) -> Result<Vec<TestResult>> {
        self.survey(untimed, timed, batch)
    }

    fn flush(&mut self, lines: u64, stride: u64) -> Result<()> {
        let (bytes, variant) = ((lines * stride).min(self.buffer() / 2), self.subject().variant);
        let start = (self.buffer() - bytes) / PAGE * PAGE;
        let steps = vec![Step::Read { start, lines: (bytes / stride) as u32 }];
        self.rig().time(&Program::Evict { steps, stride }, variant).map(drop)
    }

    fn search(&mut self, target: u64, lines: usize) -> Result<Option<FoundSet>> {
        Search::new(self).set_of(target, lines)
    }

    fn recalibrate(&mut self) -> Result<()> {
        Oracle::recalibrate(self)
    }

    fn false_misses(&self) -> f64 {
        Oracle::false_misses(self)
    }

    fn loads(&mut self) -> u64 {
        self.rig().loads()
    }

    fn remedy_for_noise(&mut self) -> String {
        self.rig().remedy_for_noise()
    }

    fn begin(&mut self, doing: &'static str, lines: usize) {
        Oracle::begin(self, doing, lines);
    }

    fn advance(&mut self, lines: usize) {
        self.progress.advance(lines);
    }

    fn random(&mut self) -> &mut Pcg64Mcg {
        &mut self.random
    }
}

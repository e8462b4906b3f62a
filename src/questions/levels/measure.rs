//! Every level of a card's memory, from its curve: the figures, or why there are none.

use super::curve::{self, Curve, largest_known_cache};
use super::lap::{self, Reading, Sample};
use super::latency::Latency;
use super::names::{self, Known};
use super::plateau::{LEAST_STEP, Plateau, differ};
use super::sizes::Edge;
use super::timer::{self, Timer};
use super::{bandwidth, l3, latency};
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::instrument::stats;
use crate::pattern::Variant;
use crate::record::LevelName::{L0, L1, L2, L2Far, L3, Memory};
use crate::record::{CacheLevel, Description, LevelName, Status, WorkingSet};

const TRIES: usize = 5;
/// A latency is measured if it is known to within this share, and levels that differ by less are one.
const TOLERANCE: f64 = 0.03;

struct Levels<'a> {
    oracle: &'a mut Oracle,
    device: Description,
    curve: Curve,
    timer: Timer,
    is_mirrored: Option<bool>,
    /// The rig's count before this try.
    slow_spells: usize,
    /// They stand only if the plateaus hold.
    warnings: Vec<String>,
}

/// The levels and their curve. `is_mirrored` is what the run knows of L2.
pub fn run(
    oracle: &mut Oracle,
    largest: u64,
    variant: Variant,
    is_mirrored: Option<bool>,
) -> Result<(Vec<CacheLevel>, Vec<WorkingSet>)> {
    oracle.begin("timing ever larger working sets", 0);
    let mut tries = 0;
    let (Levels { curve, timer, warnings, .. }, levels) = loop {
        let slow_spells = oracle.rig().slow_spells();
        let smallest = Reading::usual(oracle, variant);
        let fastest = lap::from_start(oracle, 2 * smallest.grain, smallest)?.typical;
        let timer = timer::measure(oracle, fastest)?;
        let (curve, device) =
            (Curve::draw(oracle, largest, variant)?, oracle.rig().describe().clone());
        let mut all =
            Levels { oracle, device, curve, timer, is_mirrored, slow_spells, warnings: Vec::new() };
        let names = all.names()?;
        let levels = all.levels(&names)?;
        tries += 1;
        // This comes last, so that it catches drift in all that the levels rest on.
        let l2 = names.iter().position(|&name| name == Some(L2));
        // Where memory follows L2 and has no figure, nothing rests on its staying where it was.
        let is_memory_open = names.ends_with(&[Some(L2), Some(Memory)])
            && levels.last().is_some_and(|memory| memory.latency.is_none());
        if all.curve.holds_afresh(all.oracle, names.len() - usize::from(is_memory_open), l2)? {
            break (all, levels);
        } else if tries == TRIES {
            all.warnings = vec![format!(
                "the plateaus moved when they were measured again, in each of {TRIES} tries, so no level is named; {}",
                all.oracle.rig().remedy_for_noise()
            )];
            break (all, Vec::new());
        }
    };
    let point = |sample: &Sample| {
        let quartile = |share| rounded(stats::quantile(&sample.times, share) - timer.cost);
        WorkingSet {
            bytes: sample.bytes,
            latency: rounded(sample.typical - timer.cost),
            quartiles: (quartile(0.25), quartile(0.75)),
        }
    };
    warnings.into_iter().for_each(|warning| oracle.warn(warning));
    Ok((levels, curve.samples.iter().map(point).collect()))
}

/// Under some policies a ring past L1 is slower only because it misses. Then L2 passes for a level in front
/// of itself, and the true L1 for an L0.
fn doubt_a_twin_of_l2(levels: &mut Vec<CacheLevel>) {
    let latency = |name| levels.iter().find(|level| level.name == name)?.latency;
    if latency(L1).zip(latency(L2)).is_some_and(|(l1, l2)| !differ(l1, l2, LEAST_STEP)) {
        levels.retain(|level| level.name > L1);
        let reason = "the last plateau in front of L2 takes L2's time, so it may be L2 itself";
        levels.push(CacheLevel::inconclusive(L1, reason.to_owned()));
    }
}

fn rounded(cycles: f64) -> f64 {
    (10.0 * cycles).round() / 10.0
}

impl Levels<'_> {
    fn levels(&mut self, names: &[Option<LevelName>]) -> Result<Vec<CacheLevel>> {
        let mut levels = Vec::new();
        for (place, name) in names.iter().enumerate() {
            let plateau = &self.curve.plateaus[place];
            match *name {
                Some(name) => levels.push(self.level(name, place, names)?),
                None => self.warnings.push(format!(
                    "latency is flat at {:.0} cycles {}, but nothing shows which level that is; a larger --max may",
                    plateau.typical - self.timer.cost,
                    plateau.span()
                )),
            }
        }
        doubt_a_twin_of_l2(&mut levels);
        for name in [L1, L2, L3].into_iter().filter(|&name| !names.contains(&Some(name))) {
            let reason = self.why_missing(name, names)?;
            levels.extend(reason.map(|reason| CacheLevel::inconclusive(name, reason)));
        }
        levels.sort_by_key(|level| level.name);
        let target = self.oracle.target();
        for level in &mut levels {
            level.reported = match level.name {
                L1 if names.contains(&Some(L0)) => target.gl1.map(|gl1| gl1.0),
                // NVIDIA's L1 is what shared memory leaves of their common store.
                L0 | L1 => target.gcn().map(|_| target.l1.0),
                L2 | L2Far => Some(self.device.l2.size.value),
                L3 => self.stated_l3(),
                Memory => None,
            };
        }
        Ok(levels)
    }

    /// Whether lines may have their home in another group.
    fn may_be_split(&self) -> bool {
        self.is_mirrored.unwrap_or(self.oracle.target().gcn().is_none() && self.device.l3.is_none())
    }

    fn stated_l3(&self) -> Option<u64> {
        self.device.l3.as_ref().map(|l3| l3.value)
    }

    /// Merges the plateaus that are one level, and names the rest.
    fn names(&mut self) -> Result<Vec<Option<LevelName>>> {
        let Some(last) = self.curve.plateaus.last().cloned() else { return Ok(Vec::new()) };
        let mut in_front = 0;
        while let Some(plateau) = self.curve.plateaus.get(in_front)
            && self.curve.is_in_front(self.oracle, plateau)?
        {
            let latency = |place: usize| self.curve.plateaus[place].typical - self.timer.cost;
            match in_front > 0 && !differ(latency(in_front - 1), latency(in_front), 0.8 * TOLERANCE)
            {
                true => names::merge(&mut self.curve.plateaus, in_front),
                false => in_front += 1,
            }
        }
        let next = self.curve.plateaus.get(in_front).unwrap_or(&last);
        let known = Known {
            in_front,
            l2_hit: curve::l2_hits(self.oracle, next.inner_bytes())?.typical,
            any_l2_hit: self.curve.l2_hits.typical,
            split_l2: self.may_be_split().then_some(self.device.l2.size.value),
            l3: self.stated_l3(),
            reaches_memory: last.last_bytes >= 2 * largest_known_cache(&self.device),
            last_by_controls: self.oracle.level_behind(last.typical - self.timer.cost),
        };
        names::merge_small_steps(&mut self.curve.plateaus, &known);
        // No working set may stay in L2, as under MRU if one way is no larger than L1.
        if let Some(next) =
            self.curve.plateaus.get(in_front).filter(|next| known.is_behind_l2(next))
        {
            let hits = Sample {
                bytes: next.first_bytes,
                ..curve::l2_hits(self.oracle, next.inner_bytes())?
            };
            self.curve.plateaus.insert(in_front, Plateau::of(&[hits]));
        }
        Ok(names::of(&self.curve.plateaus, &known))
    }

    /// Why a level that should be there has no plateau. Nothing if these loads are known to pass it by,
    /// or the curve ends before it.
    fn why_missing(
        &mut self,
        name: LevelName,
        names: &[Option<LevelName>],
    ) -> Result<Option<String>> {
        let variant = self.curve.reading.variant;
        let is_passed = names.iter().flatten().any(|&other| other > name);
        let is_open = is_passed
            && match (name, self.stated_l3()) {
                (L1, _) => !variant.bypasses_l1(self.oracle.target()),
                (L3, None) => false,
                (L3, Some(size)) => !l3::is_passed_by(self.oracle, &self.curve, size)?,
                _ => true,
            };
        Ok(is_open.then(|| format!(
            "no plateau is its own: `{variant}` loads may not stay there, or it is too like a neighbour in latency or in size"
        )))
    }

    fn level(
        &mut self,
        name: LevelName,
        place: usize,
        names: &[Option<LevelName>],
    ) -> Result<CacheLevel> {
        let inconclusive = |reason: String| Ok(CacheLevel::inconclusive(name, reason));
        let Curve { reading, samples, plateaus, .. } = &self.curve;
        let (plateau, variant) = (&plateaus[place], reading.variant);
        let edge = Edge {
            name,
            nearer: plateaus[..place].last(),
            plateau,
            further: plateaus.get(place + 1),
            curve: samples,
            reading: *reading,
        };
        // The controls have left lines at the start of the buffer, which loads can hit that fill nothing.
        if name == L2
            && (plateau.width() == 1.0
                || edge.serves_elsewhere(self.oracle, plateau.inner_bytes())?.low == 0.0)
            && !curve::fills_l2(self.oracle, variant)?
        {
            return inconclusive(format!("`{variant}` loads were not seen to leave a line in it"));
        }
        let (size, unbounded) = match name {
            Memory => (None, None),
            _ => {
                let behind = edge.behind_dense(self.oracle)?;
                let edge = Edge { further: behind.as_ref().or(edge.further), ..edge };
                edge.size(self.oracle).map(|(size, why)| (Some(size), why))?
            }
        };
        if name == L3 && size.map(|size| size.low) > self.stated_l3() {
            return inconclusive(format!(
                "latency is flat {}, which is more than its reported size",
                plateau.span()
            ));
        } else if name == L3 && plateau.last_bytes < latency::FEWEST_LINES * reading.stride {
            return inconclusive(format!(
                "latency is flat only {}, where a few near or far lines decide it",
                plateau.span()
            ));
        } else if let Some(reason) =
            l3::may_explain(self.oracle, &self.curve, &edge, size, names.contains(&Some(L3)))?
        {
            return inconclusive(reason);
        }
        // Short lines make a plateau longer than the cache is large.
        let last_bytes = size.map_or(u64::MAX, |size| 2 * size.low).min(plateau.last_bytes);
        let bandwidth =
            bandwidth::of(self.oracle, name, plateau.first_bytes..=last_bytes, variant)?;
        let mut reason = match plateau.width() > 1.0 {
            true => format!("latency is flat {}, and was the same when measured again", plateau.span()),
            false => "no working set of the curve stays there, so its time is that of lines loaded twice running".to_owned(),
        };
        reason.extend(unbounded.map(|why| format!("; it has a least size only, as {why}")));
        let has_step = || self.may_be_split() && place > 0 && names[place - 1] != Some(L2);
        let is_behind_mirrors = name == Memory
            && self.stated_l3().is_none()
            && self.is_mirrored.unwrap_or_else(has_step);
        let Latency { cycles: latency, doubt, rise } = match is_behind_mirrors {
            true => latency::behind_mirrors(self.oracle, &self.curve, self.timer)?,
            false => latency::of(self.oracle, &self.curve, self.timer, name, place)?,
        };
        if name > L2 && self.oracle.rig().slow_spells() > self.slow_spells {
            return inconclusive(format!(
                "its loads took about {latency:.0} cycles, but at times the card stayed below its clock, and they then take fewer"
            ));
        } else if rise > TOLERANCE * latency {
            return inconclusive(format!(
                "its loads took about {latency:.0} cycles, but {rise:.0} more once the card was kept busy, so they drift or it was below its clock"
            ));
        } else if doubt > TOLERANCE * latency {
            return inconclusive(format!(
                "its loads take about {latency:.0} cycles, but that may be off by {doubt:.0}"
            ));
        }
        let (status, latency) = (Status::Measured, Some(rounded(latency)));
        Ok(CacheLevel {
            status,
            size,
            latency,
            bandwidth,
            ..CacheLevel::inconclusive(name, reason)
        })
    }
}

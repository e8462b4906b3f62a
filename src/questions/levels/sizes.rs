//! The least and the most that a cache holds. The curve suggests both, and further rings decide.

use std::collections::BTreeSet;

use super::lap::{self, Reading, Sample};
use super::plateau::{CLEAR_STEP, Plateau};
use crate::cache::PAGE;
use crate::error::Result;
use crate::instrument::oracle::Oracle;
use crate::pattern::{Program, Step};
use crate::record::{Estimate, LevelName, SizeInterval};
use crate::units::{Bytes, KIB};

/// A hashed cache that is just full still serves about half of a working set.
const LEFT: f64 = 0.26;
/// More than noise can make of that.
const STILL_SERVED: f64 = 0.35;
/// A step that is over within this factor in size shows that all sets in use fill at once.
const SHARP_STEP: f64 = 1.25;
const LONGEST_LINE: u64 = 4 * KIB;
/// From one dense ring to the next in size.
const RUNG: f64 = 1.19;
const SMALLEST_RUNG: u64 = 16 * KIB;
/// Pieces in the scatterings that together show a working set too large for L2.
const PIECES_TO_OVERFLOW: usize = 256;
/// The same for a working set that should fit, and meets a conflict only now and then.
const PIECES_TO_FIT: usize = 512;
/// A sixth of what overflows a cache loses about 20% of its lines under one way, and 4% under four.
const FITS: f64 = 0.9;
/// A sixth of less than this has too few pieces to tell.
const LEAST_TESTED: u64 = 64 * KIB;
/// A cache that shows less than its stated size over this is taken to hold back the rest.
const FAR_LESS: u64 = 4;

/// A cache's plateau, between its neighbours on the `curve`.
pub struct Edge<'a> {
    pub name: LevelName,
    pub nearer: Option<&'a Plateau>,
    pub plateau: &'a Plateau,
    pub further: Option<&'a Plateau>,
    pub curve: &'a [Sample],
    pub reading: Reading,
}

impl Edge<'_> {
    /// With why there is no most size, if there is none.
    pub fn size(&self, oracle: &mut Oracle) -> Result<(SizeInterval, Option<String>)> {
        // Noise may have kept the last working set that fits off the plateau.
        let on_it =
            self.curve.iter().filter(|sample| sample.bytes <= self.plateau.last_bytes / 2 * 3);
        let held = on_it.map(|sample| (self.held(sample, sample.times.len()), sample.bytes));
        let (seeming, bytes) = held.max().unwrap_or_default();
        let is_in_front = self.name < LevelName::L2;
        let low = if is_in_front { seeming } else { self.least(oracle, bytes)? };
        let unbounded = |why| Ok((SizeInterval { low, high: None }, Some(why)));
        // The curve skips lines that are shorter than its stride, so that the cache seems up to four
        // times as large. Dense rings that show still less were not served by this level at all.
        let is_dense = self.name == LevelName::L2 || (seeming / 5..seeming / 4 * 3).contains(&low);
        let reading = if is_dense { self.dense(oracle) } else { self.reading };
        let on_curve = self.overflowing();
        let rungs = (1..).map(|rung| low.max(SMALLEST_RUNG) as f64 * RUNG.powi(rung));
        let rungs = rungs.map(|bytes| (bytes as u64).next_multiple_of(reading.grain));
        let largest = self.further.filter(|_| is_dense).map_or(0, |further| further.last_bytes);
        let mut sizes = BTreeSet::from_iter(rungs.take_while(|&bytes| bytes <= largest));
        sizes.extend(on_curve.iter().filter(|&&bytes| bytes > low));
        for bytes in sizes {
            let is_sharp = on_curve.contains(&bytes) && bytes as f64 <= SHARP_STEP * seeming as f64;
            let overflows = match is_in_front {
                true => self.serves_elsewhere(oracle, bytes)?.median <= LEFT,
                false => self.overflows_scattered(oracle, bytes, reading, is_sharp)?,
            };
            if overflows {
                return match self.held_back(oracle, bytes)? {
                    Some(why) => unbounded(why),
                    None => Ok((SizeInterval { low, high: Some(bytes) }, None)),
                };
            }
        }
        unbounded("no working set was seen to overflow it".to_owned())
    }

    /// What answers the misses of L2's dense rings, if that is clearly faster than the next plateau. Those
    /// rings have loads of their own, which may stay in a reported L3 or reach it sooner.
    pub fn behind_dense(&self, oracle: &mut Oracle) -> Result<Option<Plateau>> {
        let (dense, l3) =
            (self.dense(oracle), oracle.rig().describe().l3.as_ref().map(|l3| l3.value));
        let (LevelName::L2, Some(l3), Some(further)) = (self.name, l3, self.further) else {
            return Ok(None);
        };
        let bytes = (l3 / 4 * 3).min(8 * self.plateau.last_bytes).min(oracle.buffer());
        let ring = lap::from_start(oracle, bytes, dense)?;
        let behind = Plateau::of(&[self.plateau.unmixed(&ring)]);
        let is_between =
            self.plateau.rises_to(&behind) && (1.0 + CLEAR_STEP) * behind.typical < further.typical;
        Ok(is_between.then_some(behind))
    }

    /// What gets all of it, as far as a reading can.
    pub fn dense(&self, oracle: &Oracle) -> Reading {
        let (dense, variant) = (Reading::dense(oracle), self.reading.variant);
        match self.name {
            LevelName::L2 => Reading { rereads: true, ..dense },
            // Other loads may not stay in this level.
            _ if variant.bypasses_l1(oracle.target()) => Reading { variant, ..dense },
            _ => dense,
        }
    }

    /// The share that it serves of a ring like the curve's, on other lines.
    pub fn serves_elsewhere(&self, oracle: &mut Oracle, bytes: u64) -> Result<Estimate> {
        let start = lap::elsewhere(oracle, bytes);
        Ok(self.serves(&lap::stretch(oracle, start, bytes, self.reading)?))
    }

    fn serves(&self, sample: &Sample) -> Estimate {
        self.plateau.serves(sample, sample.times.len(), self.further)
    }

    /// A line that a level serves has stayed in it for a whole lap, so it holds at least the share of
    /// a working set that it serves, whatever its policy.
    fn held(&self, sample: &Sample, loads: usize) -> u64 {
        let by_nearer = self
            .nearer
            .map_or(0.0, |nearer| nearer.serves(sample, loads, Some(self.plateau)).median);
        let share = self.plateau.serves(sample, loads, self.further).low - by_nearer;
        (sample.bytes as f64 * share) as u64
    }

    /// The most that it holds of rings that assume nothing of its lines, from `bytes` down.
    fn least(&self, oracle: &mut Oracle, mut bytes: u64) -> Result<u64> {
        let (dense, mut least) = (self.dense(oracle), 0);
        // A policy may favour the lines that the curve has read, and those are the ones that are timed.
        let start = lap::elsewhere(oracle, bytes);
        while bytes > least.max(2 * dense.grain) {
            // As long as a line can be, if that leaves enough lines to time.
            let grain = (bytes / 128).next_power_of_two().min(LONGEST_LINE).max(dense.grain);
            let ring =
                lap::stretch(oracle, start, bytes / grain * grain, Reading { grain, ..dense })?;
            // A line that is timed again and again is little new evidence.
            least = least.max(self.held(&ring, ring.times.len().min((4 * bytes / grain) as usize)));
            bytes = (bytes as f64 / RUNG) as u64;
        }
        Ok(least)
    }

    /// The working sets of the curve that have left the plateau, and soon after which none comes back to it.
    fn overflowing(&self) -> Vec<u64> {
        let served =
            Vec::from_iter(self.curve.iter().map(|own| (own.bytes, self.serves(own).median)));
        let comes_back = |from: u64| {
            served
                .iter()
                .any(|&(bytes, share)| (from..4 * from).contains(&bytes) && share > STILL_SERVED)
        };
        let left = served.iter().filter(|&&(bytes, share)| share <= LEFT && !comes_back(bytes));
        left.map(|pair| pair.0).filter(|_| self.further.is_some()).collect()
    }

    /// From L2 on, a stretch of addresses may crowd a few sets, and so may every other stretch of its
    /// length. Pieces from all over the buffer reach every set that the buffer does.
    fn overflows_scattered(
        &self,
        oracle: &mut Oracle,
        bytes: u64,
        reading: Reading,
        is_sharp: bool,
    ) -> Result<bool> {
        // Scattering blunts a sharp step, whose middle then lies near the size. A stretch that only
        // crowded some sets leaves the cache half empty, and gets nowhere near that.
        let most = if is_sharp { 0.5 } else { LEFT };
        let first = self.serves(&scattered(oracle, bytes, reading, 1)?).median;
        if self.name != LevelName::L2 || (first - most).abs() > 0.25 {
            return Ok(first <= most);
        }
        Ok(self.serves(&scattered(oracle, bytes, reading, PIECES_TO_OVERFLOW)?).median <= most)
    }

    /// Why L2 may be larger than `bytes`, though those overflow it.
    fn held_back(&self, oracle: &mut Oracle, bytes: u64) -> Result<Option<String>> {
        let (stated, dense) = (oracle.subject().geometry.size, self.dense(oracle));
        let why = if self.name != LevelName::L2 {
            return Ok(None);
        } else if FAR_LESS * bytes < stated {
            format!(
                "that is far less than the stated {}, as where new lines get only one way",
                Bytes(stated).roughly()
            )
        } else if bytes < LEAST_TESTED
            || self.serves(&scattered(oracle, bytes / 6, dense, PIECES_TO_FIT)?).high < FITS
        {
            "new lines may get only one of its ways, as under MRU".to_owned()
        } else if self.serves(&old_lines(oracle, bytes, dense)?).median > STILL_SERVED {
            "it keeps old lines in the face of new ones, which may not get all of it".to_owned()
        } else {
            return Ok(None);
        };
        Ok(Some(format!("{} overflow it, but {why}", Bytes(bytes).roughly())))
    }
}

/// The loads of `bytes` that are scattered anew until there have been so many `pieces`.
fn scattered(oracle: &mut Oracle, bytes: u64, reading: Reading, pieces: usize) -> Result<Sample> {
    let (mut rings, mut so_far) = (Vec::new(), 0);
    while so_far < pieces {
        let pieces = lap::scattered(oracle, bytes, reading.grain);
        rings.push(lap::measure(oracle, &pieces, reading)?.times);
        so_far += pieces.len();
    }
    Ok(Sample::new(bytes, rings.concat()))
}

/// The loads of lines that were hit again and again, after a ring of several times `size`.
fn old_lines(oracle: &mut Oracle, size: u64, reading: Reading) -> Result<Sample> {
    let Reading { variant, stride, grain, .. } = reading;
    let lines = (0..64).map(|line| line * 31 * grain % PAGE);
    let hitting =
        lines.clone().flat_map(|start| [Step::Read { start, lines: (grain / stride) as u32 }; 32]);
    oracle.rig().time(&Program::Evict { steps: hitting.collect(), stride }, variant)?;
    let flood = (3 * size).min(oracle.buffer() / 2);
    scattered(oracle, flood, reading, 1)?;
    let steps = lines.map(Step::Time).collect();
    Ok(Sample::new(size, oracle.rig().time(&Program::Evict { steps, stride }, variant)?))
}

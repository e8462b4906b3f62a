//! The lines that a stream asks for, step by step, and which of them hit under LRU.
//!
//! LRU keeps a line until as many other lines as it has ways have come to its set. Where rows share no
//! lines, counting those is enough, and much faster than a model of the cache.

use super::hierarchy::Hierarchy;
use crate::error::Result;
use crate::interrupt;
use crate::pattern::{Starts, Stream, Walk};

/// What a step asks for.
#[derive(Debug, PartialEq)]
pub struct Asked {
    /// The lines of each bank, and how many of them miss.
    pub banks: Box<[[u64; 2]]>,
    /// The misses of each channel of memory, if any are planted.
    pub channels: Box<[u64]>,
}

/// The `distinct` first rows of a stream, of which each reads so many bytes in a `step`.
pub struct Rows<'a> {
    pub hierarchy: &'a Hierarchy,
    pub stream: &'a Stream,
    pub distinct: u32,
    pub step: u64,
}

impl Rows<'_> {
    /// The `nth` step. `hits` is given the row, the set and the line of each load.
    pub fn play(&self, nth: u64, mut hits: impl FnMut(usize, usize, u64) -> bool) -> Result<Asked> {
        interrupt::check()?;
        let (planted, geometry) = (&self.hierarchy.planted, &self.hierarchy.planted.geometry);
        let (from, to) = (self.step * nth, self.stream.read_width().min(self.step * (nth + 1)));
        // A lane already has the line in which its last step ended.
        let from =
            if self.stream.walk == Walk::Lane && nth > 0 { from + geometry.line - 1 } else { from };
        let mut banks: Box<[_]> = vec![[0; 2]; geometry.banks as usize].into();
        let mut channels: Box<[_]> = vec![0; planted.rates.channels.unwrap_or(0) as usize].into();
        let mut row = 0;
        while row < self.distinct {
            let start = self.stream.start(row);
            let mut offset = (start + from) & !(geometry.line - 1);
            while offset < start + to {
                let address = self.hierarchy.physical(offset);
                let set = planted.set(offset, address);
                let bank = &mut banks[planted.bank(set)];
                bank[0] += 1;
                let missed = u64::from(!hits(row as usize, set as usize, geometry.line_of(offset)));
                bank[1] += missed;
                if !channels.is_empty() {
                    channels[(address / geometry.interleave) as usize % channels.len()] += missed;
                }
                offset += geometry.line;
            }
            row += 1;
        }
        Ok(Asked { banks, channels })
    }

    pub fn steps(&self) -> u64 {
        self.stream.read_width().div_ceil(self.step)
    }

    /// Whether no two rows ever share a line, if each reads `bytes`.
    fn lie_apart(&self, bytes: u64) -> bool {
        let least = bytes + self.hierarchy.planted.geometry.line;
        matches!(self.stream.starts, Starts::Pitched { pitch, align } if pitch.saturating_sub(align) >= least)
    }

    /// The `nth` step, in a cache that holds only what the step before left. Nothing unless the rows lie apart.
    pub fn count_step(&self, nth: u64) -> Result<Option<Asked>> {
        if nth == 0 || !self.lie_apart(2 * self.step) {
            return Ok(None);
        } else if self.stream.walk == Walk::Lane {
            return self.play(nth, |_, _, _| false).map(Some);
        }
        let (mut arrivals, ways) = (Arrivals::new(self), self.hierarchy.planted.geometry.ways);
        let mut hits = |row, set, line| matches!(arrivals.add(row, set, line), Some(between) if between < ways);
        self.play(nth - 1, &mut hits)?;
        self.play(nth, hits).map(Some)
    }

    /// The sum of the `cycles` of each step of a lap in the steady state. Nothing unless the rows lie
    /// apart, and counts settle every load.
    pub fn count_lap(&self, mut cycles: impl FnMut(Asked) -> f64) -> Result<Option<f64>> {
        let (geometry, width) = (self.hierarchy.planted.geometry, self.stream.read_width());
        // With longer lines, more than two steps ask for one.
        if !self.lie_apart(width.max(2 * self.step)) || geometry.line > self.step {
            return Ok(None);
        }
        let mut lines: Box<[u32]> = vec![0; geometry.sets() as usize].into();
        Rows { step: width, ..*self }.play(0, |_, set, _| {
            lines[set] += 1;
            true
        })?;
        let (mut arrivals, ways, mut sum) = (Arrivals::new(self), geometry.ways, 0.0);
        for nth in 0..self.steps() {
            let mut is_settled = true;
            let banks = self.play(nth, |row, set, line| match arrivals.add(row, set, line) {
                _ if lines[set] <= ways => true,
                // Its first load was taken to miss, as all but these lines came since the last lap.
                Some(between) => {
                    is_settled &= lines[set] > ways + between;
                    between < ways
                }
                None => false,
            })?;
            if !is_settled {
                return Ok(None);
            }
            sum += cycles(banks);
        }
        Ok(Some(sum))
    }
}

/// Counts the loads of each set. Where rows lie apart, those between two of one line are all of different lines.
struct Arrivals {
    of_sets: Box<[u32]>,
    /// Of each row: its last line plus one, and its set's count by then.
    of_rows: Box<[(u64, u32)]>,
}

impl Arrivals {
    fn new(rows: &Rows) -> Self {
        let sets = rows.hierarchy.planted.geometry.sets() as usize;
        Self { of_sets: vec![0; sets].into(), of_rows: vec![(0, 0); rows.distinct as usize].into() }
    }

    /// If `row` last loaded the same line: how many others have come to its set since.
    #[inline(always)]
    fn add(&mut self, row: usize, set: usize, line: u64) -> Option<u32> {
        let (now, (tag, then)) = (self.of_sets[set], self.of_rows[row]);
        (self.of_sets[set], self.of_rows[row]) = (now + 1, (line + 1, now + 1));
        if tag == line + 1 { Some(now - then) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::super::planted::Planted;
    use super::*;
    use crate::cache::{Cache, Geometry, Mapping, PAGE, Policy};
    use crate::pattern::PIECE;

    #[test]
    fn counting_gives_the_misses_of_the_model() {
        let (mut random, mut counted) = (Pcg64Mcg::seed_from_u64(1), [0; 2]);
        for _ in 0..400 {
            let mut planted = Planted::named("mi100").unwrap();
            let line = 32 << random.random_range(0..4);
            let geometry = Geometry { size: 64 * line, line, banks: 2, ways: 4, interleave: 256 };
            (planted.geometry, planted.fetch) = (geometry, line);
            planted.mapping = Mapping::Textbook(geometry);
            let mut hierarchy = Hierarchy::new(planted, 1);
            hierarchy.map_pages(PAGE);
            let (walk, step) =
                if random.random() { (Walk::Tile, PIECE) } else { (Walk::Lane, line) };
            let starts = Starts::Pitched { pitch: random.random_range(1..3000), align: 1 };
            let (distinct, width) = (random.random_range(1..100), random.random_range(1..900));
            let stream = Stream { walk, ..Stream::tiles(starts, distinct, width) };
            let rows = Rows { hierarchy: &hierarchy, stream: &stream, distinct, step };
            let model = |steps: &[u64]| {
                let mut cache = Cache::new(geometry.sets(), geometry.ways, Policy::Lru, 0);
                let play = |&nth| rows.play(nth, |_, set, line| cache.access(set as u64, line));
                steps.iter().map(play).collect::<Result<Vec<_>>>().unwrap()
            };
            let (lap, mut seen) = (Vec::from_iter(0..rows.steps()), Vec::new());
            let nth = random.random_range(0..rows.steps());
            if let Some(banks) = rows.count_step(nth).unwrap() {
                assert_eq!(banks, model(&[nth - 1, nth])[1], "{stream:?}");
                counted[0] += 1;
            }
            let note = |banks| {
                seen.push(banks);
                0.0
            };
            if rows.count_lap(note).unwrap().is_some() {
                assert_eq!(seen, model(&lap.repeat(2))[lap.len()..], "{stream:?}");
                counted[1] += 1;
            }
        }
        assert!(counted.iter().all(|&cases| cases > 100), "{counted:?}");
    }
}

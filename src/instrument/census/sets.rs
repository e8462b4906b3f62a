//! Finding every set: eviction sets are proposed among the unmatched lines, which no known one evicts.
//! They are tested and added, until a fresh sample of the whole buffer holds no unmatched line.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::flips;
use super::labels::Evictors;
use super::lists::{among, kept};
use super::proposal::{self, POOL_CHOICES};
use super::rounds::{MOST_SIZES, Rounds, line_at};
use crate::cache::PAGE;
use crate::error::Result;
use crate::pattern::GRANULE;

/// No pass starts after so many loads for each line that the cache holds. A quiet LRU cache takes about a tenth.
const MOST_LOADS_A_LINE: u64 = 10_000;
/// A smaller cache gets the loads of one of so many lines, as samples and controls do not shrink with it.
const LEAST_LINES: usize = 8192;
/// Passes under the last strategy that may add next to nothing.
const FRUITLESS_PASSES: usize = 3;
/// A set with less than about a tenth of an even share of the lines is not looked for.
const MOST_CAPACITIES: usize = 32;
/// A set with an even share escapes a sample of this many lines a set once in nine million times.
const SAMPLE_A_SET: usize = 16;
/// Members of an eviction set that get the chance to be placed in it.
const AUDITS: usize = 4;
/// Known sets are retried until so many tries in a row have cleared none.
const FUTILE_TRIES: usize = 2;
/// Unmatched lines that would fill no more sets than this are worth a search a set.
const FEW_SETS: usize = 8;
/// Stray lines do not add up to so many ways.
const SAFE_WAYS: usize = 16;
/// The last suspects are placed in about this many parts, each from a quarter to half of a set.
const PARTS: usize = 6;
/// A search for each family of sets pays only if there are no more than these.
const MOST_FAMILIES: usize = 8;
/// Each doubles the answers that stand for a line, and the chance that noise has spoilt one.
const MOST_FLIPS: usize = 3;

pub struct Census<'a> {
    pub rounds: Rounds<'a>,
    /// An eviction set for each set found: more of its lines than it has ways.
    pub sets: Vec<Vec<u32>>,
    pub evictors: Evictors,
    /// Bytes that are examined together.
    block: u64,
    examined: BTreeSet<u64>,
    /// Those that keep the first set whole, for the first proposal.
    flips: Vec<u32>,
}

impl<'a> Census<'a> {
    pub fn new(rounds: Rounds<'a>) -> Self {
        let block =
            (rounds.capacity.div_ceil(8).next_power_of_two() as u64 * rounds.line).min(PAGE);
        Self {
            rounds,
            sets: Vec::new(),
            evictors: Evictors::of(&[]),
            block,
            examined: BTreeSet::new(),
            flips: Vec::new(),
        }
    }

    /// Adds the sets that flips make of `first`, and of a search in each kind of page that those leave
    /// out. Does nothing where flips give few.
    pub fn add_families(&mut self, first: &[u64]) -> Result<()> {
        let (ways, mut offsets) = (self.rounds.ways, first.to_vec());
        for _ in 0..MOST_FAMILIES {
            if offsets.is_empty() {
                let sample = self.sample(1);
                let unmatched = self.unmatched(sample)?;
                // A few sets that noise has dropped are no family.
                let is_family = unmatched.len() > self.sets.len() / (2 * MOST_FAMILIES);
                let line = unmatched.choose(self.rounds.cache.random()).filter(|_| is_family);
                let Some(&line) = line else { break };
                let set = self.rounds.cache.search(u64::from(line) * GRANULE, 2 * ways + 1)?;
                offsets = set.map_or(Vec::new(), |set| set.offsets);
            }
            let lines = offsets.drain(..).map(|offset| line_at(offset, self.rounds.line));
            let lines = Vec::from_iter(lines);
            let few = lines[..lines.len().min(2 * ways + 1)].to_vec();
            let mut family = flips::family(&mut self.rounds, few)?;
            if MOST_FAMILIES * family.len() * ways < self.rounds.capacity {
                if self.sets.is_empty() {
                    self.flips = flips::of_set(&mut self.rounds, &lines, self.block, MOST_FLIPS)?;
                }
                break;
            }
            // Where an earlier family has missed a flip, the two overlap.
            let mut firsts = Vec::from_iter(family.iter().map(|set| set[0]));
            firsts.sort_unstable();
            let new = self.unmatched(firsts)?;
            family.retain(|set| new.binary_search(&set[0]).is_ok());
            let (known, size) = (self.sets.len(), family.len());
            self.sets.extend(family);
            self.audit(self.sets.len(), 0, &mut Vec::new())?;
            self.rounds.capacity = self.rounds.capacity.max(self.sets.len() * ways);
            if self.sets.len() <= known + size / 2 {
                break;
            }
        }
        Ok(())
    }

    /// Looks for the sets of `unmatched`, and then for any others. Returns the size of the sample
    /// that showed none to be missing, or why there is no such sample.
    pub fn complete(&mut self, mut unmatched: Vec<u32>) -> Result<Result<usize, String>> {
        let (mut fruitless, first_load) = (0, self.rounds.cache.loads());
        if self.sets.is_empty() {
            self.examine_more(&mut unmatched)?;
        }
        loop {
            if unmatched.is_empty() {
                let sample = self.sample(SAMPLE_A_SET);
                let size = sample.len();
                unmatched = self.surely_unmatched(sample)?;
                if unmatched.is_empty() {
                    return Ok(Ok(size));
                }
            }
            let most_loads = MOST_LOADS_A_LINE * self.rounds.capacity.max(LEAST_LINES) as u64;
            if self.rounds.cache.loads() - first_load > most_loads {
                return Ok(Err(format!(
                    "the census met its bound of {most_loads} loads with {} sets found so far, so the timings are disturbed or the sets very uneven; {}",
                    self.sets.len(),
                    self.rounds.cache.remedy_for_noise()
                )));
            }
            let size = proposal::filling_size(&mut self.rounds, &unmatched)?;
            if let Some(size) = size.filter(|_| self.sets.is_empty()) {
                // If only some misses show, every pool seems to just fill the cache, and the next is larger.
                if size as u64 * self.rounds.line > MOST_SIZES * self.rounds.stated_size {
                    return Ok(Err(format!(
                        "{MOST_SIZES} times the cache's size does not seem to overfill it, so many misses pass for hits or the cache is far larger than stated; run again, or give its size with --size"
                    )));
                }
                self.rounds.capacity = size;
            }
            if size.is_none() {
                unmatched = self.retried(unmatched)?;
                if unmatched.is_empty() {
                    continue;
                }
            }
            if size.is_none_or(|size| 3 * size > 2 * unmatched.len())
                && self.examine_more(&mut unmatched)?
            {
                continue;
            }
            let known = self.sets.len();
            let is_steady = size.map_or(Ok(false), |size| self.add_sets(&mut unmatched, size))?;
            if self.sets.len() <= known && known > 0 && self.search_for_few(&mut unmatched)? {
                unmatched = self.unmatched(unmatched)?;
                continue;
            }
            let (added, hoped) = (self.sets.len().saturating_sub(known), size.unwrap_or(0));
            self.rounds.capacity = self.rounds.capacity.max(self.sets.len() * self.rounds.ways);
            // If steady answers gave few sets, the rest lack lines, which no harder strategy supplies.
            if 3 * added * self.rounds.ways <= hoped
                && !(is_steady && known > 0 && self.examine_more(&mut unmatched)?)
                && !self.rounds.try_harder()?
            {
                fruitless += match (self.sets.is_empty(), added) {
                    (true, _) => FRUITLESS_PASSES - 1,
                    (_, added) => usize::from(8 * added * self.rounds.ways <= hoped),
                };
                // The sets that are left may be those with few lines.
                if fruitless < FRUITLESS_PASSES {
                    self.examine_more(&mut unmatched)?;
                }
            }
            unmatched = self.unmatched(unmatched)?;
            if fruitless >= FRUITLESS_PASSES && !unmatched.is_empty() {
                break;
            }
        }
        Ok(Err(match self.sets.len() {
            0 => "no group of lines is evicted together time after time; the replacement policy may be random or resist floods, or the timings are too noisy".to_owned(),
            found => format!(
                "{found} sets were found, but {} of the lines examined belong to none of them, so there may be more",
                unmatched.len()
            ),
        }))
    }

    /// Those of `lines` that no eviction set evicts. Noise may keep any line once.
    fn unmatched(&mut self, lines: Vec<u32>) -> Result<Vec<u32>> {
        self.evictors.unmatched(&mut self.rounds, lines, 2)
    }

    /// Those of `lines` that no eviction set evicts, however it is tried.
    pub fn surely_unmatched(&mut self, lines: Vec<u32>) -> Result<Vec<u32>> {
        let mut suspects = BTreeSet::new();
        // With few ways, stray lines that meet in one round evict a whole missing set. Each try deals them anew.
        for _ in 0..(SAFE_WAYS / self.rounds.ways).max(1) {
            suspects.extend(self.evictors.unmatched(&mut self.rounds, lines.clone(), 1)?);
        }
        self.retried(Vec::from_iter(suspects))
    }

    /// Noise may keep a line twice, and on an H200 the odd line yields only to a harder strategy.
    fn retried(&mut self, suspects: Vec<u32>) -> Result<Vec<u32>> {
        if suspects.is_empty() {
            return Ok(suspects);
        }
        self.rounds.harder_for(|rounds| {
            match self.evictors.unmatched(rounds, suspects.clone(), 2)? {
                unmatched if unmatched.is_empty() => unplaced(&self.evictors, rounds, &suspects),
                unmatched => Ok(unmatched),
            }
        })
    }

    /// Takes the lines of the new sets from `unmatched`. Says whether the answers were steady: noise
    /// leaves most lines with answers that too few others share.
    fn add_sets(&mut self, unmatched: &mut Vec<u32>, size: usize) -> Result<bool> {
        let (known, ways) = (self.sets.len(), self.rounds.ways);
        // The sets that are left over may be uneven, and the fullest then decide the size.
        let choices = POOL_CHOICES * if known == 0 { 1.0 } else { 3.0 };
        let pool = unmatched.len().min((choices * size as f64) as usize);
        let (lines, flips) = (&unmatched[..pool], std::mem::take(&mut self.flips));
        let proposed = proposal::candidates(&mut self.rounds, lines, size, ways + 2, &flips)?;
        if proposed.is_empty() {
            return Ok(false);
        } else if known == 0 && pool < unmatched.len() {
            // The first pool was chosen before the cache's size was known.
            self.examined.split_off(&(u64::from(unmatched[pool]) * GRANULE / self.block));
            unmatched.truncate(pool);
        }
        self.sets
            .extend(proposed.iter().map(|lines| lines[..lines.len().min(2 * ways + 1)].into()));
        let is_sound = self.audit(known, 0, unmatched)?;
        // A candidate that is larger than most may hide lines of a second set behind the first.
        let lines: usize = proposed.iter().map(Vec::len).sum();
        let usual = 9 * lines / (8 * proposed.len());
        let sound =
            proposed.iter().zip(&is_sound[known..]).filter(|pair| *pair.1 && pair.0.len() <= usual);
        let mut settled = Vec::from_iter(sound.flat_map(|pair| pair.0).copied());
        settled.sort_unstable();
        *unmatched = kept(unmatched, among(unmatched, &settled).into_iter().map(|is| !is));
        Ok(3 * lines > 2 * pool)
    }

    /// Each test under noise drops some unmatched lines, so the last sets may be left too few to form a
    /// candidate. A search needs only one. Says whether it found a set, which replaces any weaker one for it.
    fn search_for_few(&mut self, unmatched: &mut Vec<u32>) -> Result<bool> {
        let ways = self.rounds.ways;
        let line = unmatched.choose(self.rounds.cache.random());
        let Some(&line) = line.filter(|_| unmatched.len() <= FEW_SETS * ways) else {
            return Ok(false);
        };
        let target = u64::from(line) * GRANULE;
        let Some(set) = self.rounds.cache.search(target, 2 * ways + 1)? else {
            return Ok(false);
        };
        let lines = set.offsets.iter().map(|&offset| line_at(offset, self.rounds.line));
        self.sets.push(Vec::from_iter(BTreeSet::from_iter(lines)));
        self.audit(self.sets.len() - 1, usize::from(set.ways as usize == ways), unmatched)?;
        // It has had its chance to replace another, and must now pass as any does.
        self.audit(self.sets.len(), 0, unmatched)?;
        Ok(true)
    }

    /// Keeps the eviction sets that evict a member of their own while no other does. One that merges
    /// sets has too few lines of each for that, and two of one set both evict it. The first `known` have
    /// passed before, and the last `verified` stay in any case.
    fn audit(
        &mut self,
        known: usize,
        verified: usize,
        unmatched: &mut Vec<u32>,
    ) -> Result<Vec<bool>> {
        let Self { rounds, sets, evictors, .. } = self;
        *evictors = Evictors::of(sets);
        // Tries the nth last member of each doubted set, and says whether many failed.
        let try_members = |rounds: &mut Rounds, is_sound: &mut [bool], nth: usize| {
            let member = |set: usize| sets[set][sets[set].len().saturating_sub(nth)];
            let targets =
                Vec::from_iter((0..is_sound.len()).filter(|&set| !is_sound[set]).map(member));
            let mut placed = Vec::new();
            evictors.place(rounds, &targets, |line, set| {
                let set = set as usize;
                placed.extend((set < is_sound.len() && member(set) == line).then_some(set));
            })?;
            placed.iter().for_each(|&set| is_sound[set] = true);
            Ok(4 * placed.len() < 3 * targets.len())
        };
        let (mut is_sound, mut nth) = (vec![false; sets.len()], 1);
        is_sound[sets.len() - verified..].fill(true);
        while nth <= AUDITS {
            // A line that was hit may be harder to evict than proposing its set showed.
            let is_weak = try_members(rounds, &mut is_sound, nth)? && nth == 1;
            nth += usize::from(!(is_weak && rounds.try_harder()?));
        }
        // Among thousands of known sets a few fail by chance in every audit, and are dear to find again.
        let old = &mut is_sound[..known];
        if old.contains(&false) {
            let mut retry = |rounds: &mut Rounds| {
                let doubted = |old: &[bool]| old.iter().filter(|&&is_sound| !is_sound).count();
                let (mut nth, mut futile) = (0, 0);
                while doubted(old) > 0 && futile < FUTILE_TRIES {
                    let before = doubted(old);
                    try_members(rounds, old, 1 + nth % AUDITS)?;
                    (nth, futile) = (nth + 1, if doubted(old) < before { 0 } else { futile + 1 });
                }
                Ok(())
            };
            // A harder strategy helps under FIFO, but its longer tables disturb sets of few ways more.
            rounds.harder_for(&mut retry)?;
            retry(rounds)?;
            unmatched.extend(sets.iter().zip(old).filter(|pair| !*pair.1).flat_map(|pair| pair.0));
            unmatched.sort_unstable();
            unmatched.dedup();
        }
        if is_sound.contains(&false) {
            let mut is_sound = is_sound.iter();
            sets.retain(|_| is_sound.next() == Some(&true));
            *evictors = Evictors::of(sets);
        }
        Ok(is_sound)
    }

    /// Adds the unmatched lines of further blocks: first of those where some are known to be, as pages may
    /// reach different sets. Says whether any block was left.
    fn examine_more(&mut self, unmatched: &mut Vec<u32>) -> Result<bool> {
        let (lines, blocks) = (self.block / self.rounds.line, self.rounds.buffer / self.block);
        let capacity = self.rounds.capacity.div_ceil(lines as usize);
        let wanted = self.examined.len().max((POOL_CHOICES * capacity as f64).ceil() as usize);
        let left = (MOST_CAPACITIES * capacity).saturating_sub(self.examined.len());
        let known = unmatched.iter().map(|&line| u64::from(line) * GRANULE / self.block);
        let new = known.chain(0..blocks).filter(|&block| self.examined.insert(block));
        let new = Vec::from_iter(new.take(wanted.min(left)));
        let offsets = new.iter().flat_map(|block| block * lines..(block + 1) * lines);
        let granules = offsets.map(|line| (line * self.rounds.line / GRANULE) as u32).collect();
        unmatched.extend(self.unmatched(granules)?);
        unmatched.sort_unstable();
        unmatched.dedup();
        Ok(!new.is_empty())
    }

    /// Ascending lines, as many from each part of the buffer.
    fn sample(&mut self, lines_a_set: usize) -> Vec<u32> {
        let (buffer, line) = (self.rounds.buffer, self.rounds.line);
        let count = (lines_a_set * self.sets.len().max((buffer / PAGE) as usize)) as u64;
        let (count, lines) = (count.min(buffer / line), buffer / line);
        let random = self.rounds.cache.random();
        let pick = |nth| random.random_range(nth * lines / count..(nth + 1) * lines / count);
        (0..count).map(pick).map(|nth| (nth * line / GRANULE) as u32).collect()
    }
}

/// Those of a few `suspects` that no single eviction set evicts. These hold stray lines of a set that
/// has none, and those of several can evict it together, the more so beside many of its own lines.
fn unplaced(evictors: &Evictors, rounds: &mut Rounds, suspects: &[u32]) -> Result<Vec<u32>> {
    let some = suspects.choose_multiple(rounds.cache.random(), FEW_SETS * rounds.ways);
    let (some, mut left) = (Vec::from_iter(some.copied()), Vec::new());
    // With two ways, two of a set's own lines and one stray are enough.
    let length = some.len().div_ceil(PARTS).clamp(rounds.stretch_for(1), rounds.ways.div_ceil(2));
    for part in some.chunks(length) {
        let mut lines = part.to_vec();
        // With many ways, it is enough that few of its own lines are beside it.
        if rounds.ways >= SAFE_WAYS {
            lines = evictors.unmatched(rounds, lines, 2)?;
        } else {
            for _ in 0..AUDITS {
                lines = evictors.place(rounds, &lines, |_, _| {})?;
            }
        }
        left.extend(lines);
    }
    left.sort_unstable();
    Ok(left)
}

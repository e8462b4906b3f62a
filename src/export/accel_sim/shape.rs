//! The nearest L2 that Accel-Sim can hold, with the card's ways and line.
//!
//! It masks the address for a slice's set, so of a count of sets that is no power of two it silently
//! uses only some. Slices may be any number.

use crate::cache::{Geometry, Policy};
use crate::export::card::Card;
use crate::export::fit;
use crate::export::graded::{Graded, Standing};
use crate::export::setting::Setting;
use crate::record::WritePolicy;
use crate::report::wording::series;
use crate::units::Bytes;

/// Requests are of this many bytes, and a sectored line is four of them.
const SECTOR: u64 = 32;
const SECTORED_LINE: u64 = 4 * SECTOR;
/// Slices are tried up to the first, or to twice the banks within the second.
const SLICES: (u64, u64) = (128, 1024);
/// The base config's MSHRs, miss queue and data port.
const QUEUES: &str = "A:192:4,32:0,32";

pub struct Shape {
    pub slices: Graded<u64>,
    pub interleave: Graded<u64>,
    /// Of one slice.
    sets: Graded<u64>,
    size: Graded<u64>,
    ways: Graded<u64>,
    line: Graded<u64>,
    fetch: Graded<u64>,
    policy: Graded<Policy>,
    write: Graded<WritePolicy>,
    allocates: Graded<bool>,
    /// As [`crate::record::Writes`] has it.
    sector: Graded<u64>,
}

impl Shape {
    pub fn new(card: &Card) -> Self {
        let Card { l2, banks, writes, .. } = card;
        let line = l2.line.fitted(l2.line.value.max(SECTOR), "Accel-Sim's requests are of 32 B");
        let (slices, sets) = split(l2.sets.value, banks.value);
        let why = format!(
            "a slice's sets are a power of two, so {slices} slices of {sets} stand for {} sets in the {} banks",
            l2.sets.value, banks.value
        );
        // Each of the two counts says only so much as the other does.
        let of_a_slice = match (l2.sets.value == slices * sets, banks.found() == Some(&slices)) {
            (true, true) => l2.sets.map(|_| sets),
            _ => l2.sets.approximated(sets, &why),
        };
        let interleave = fit::power_of_two(card.interleave.value, 1);
        let interleave = interleave.clamp(line.value, sets * line.value);
        let may_fetch_less = l2.fetch.value < line.value || !l2.fetch.is_found();
        let is_sectored = line.value == SECTORED_LINE && may_fetch_less;
        // Only a sectored cache can leave written bytes unfetched. Any other aborts.
        let sector = if is_sectored && writes.sector.value > 0 { SECTOR } else { 0 };
        Self {
            slices: banks.fitted(slices, &why),
            sets: of_a_slice,
            size: l2.size.fitted(slices * sets * l2.ways.value * line.value, &why),
            interleave: card.interleave.fitted(
                interleave,
                format!(
                    "a power of two from a line to a way of a slice, for the card's {}",
                    Bytes(card.interleave.value)
                ),
            ),
            fetch: l2.fetch.fitted(
                if is_sectored { SECTOR } else { line.value },
                format!(
                    "Accel-Sim fetches whole lines, or 32 B of 128; the card {}",
                    Bytes(l2.fetch.value)
                ),
            ),
            sector: writes.sector.fitted(
                sector,
                format!(
                    "Accel-Sim has sectors only of 32 B, in lines that it fetches by them; the card's are of {}",
                    Bytes(writes.sector.value)
                ),
            ),
            policy: policy(&l2.policies),
            ways: l2.ways.clone(),
            write: writes.policy.clone(),
            allocates: writes.allocates.clone(),
            line,
        }
    }

    /// With one slice a channel and linear indices, Accel-Sim's mapping is the textbook's.
    pub fn geometry(&self) -> Geometry {
        Geometry {
            size: self.size.value,
            line: self.line.value,
            banks: self.slices.value as u32,
            ways: self.ways.value as u32,
            interleave: self.interleave.value,
        }
    }

    /// What [`cache`](Self::cache) and the slices come to, one by one.
    pub fn figures(&self) -> Vec<Setting> {
        vec![
            Setting::new("size", &self.size),
            Setting::new("slices", &self.slices),
            Setting::new("sets", &self.sets),
            Setting::new("ways", &self.ways),
            Setting::new("line", &self.line),
            Setting::new("fetch", &self.fetch),
            Setting::new("interleave", &self.interleave),
            Setting::new("policy", &self.policy),
            Setting::new("write", &self.write),
            Setting::new("write_allocate", &self.allocates),
            Setting::new("sector", &self.sector),
        ]
    }

    /// The value of `-gpgpu_cache:dl2`. Its index and its queues are never the card's.
    pub fn cache(&self) -> Graded<String> {
        let is_sectored = self.fetch.value < self.line.value;
        let kind = if is_sectored { 'S' } else { 'N' };
        let policy = if self.policy.value == Policy::Fifo { 'F' } else { 'L' };
        let write = if self.write.value == WritePolicy::Back { 'B' } else { 'T' };
        let on_write_miss = match (self.allocates.value, self.sector.value, self.write.value) {
            (false, ..) => 'N',
            (true, 1.., _) => 'L',
            (true, 0, WritePolicy::Back) => 'F',
            // `F` would not pass the store on to memory.
            (true, 0, WritePolicy::Through) => 'W',
        };
        let [sets, line, ways] = [&self.sets, &self.line, &self.ways].map(|own| own.value);
        Graded {
            value: format!(
                "{kind}:{sets}:{line}:{ways},{policy}:{write}:m:{on_write_miss}:L,{QUEUES}"
            ),
            status: self.sets.status.max(Standing::Approximated),
            source: "one slice with the figures above, a linear index and the base's queues".into(),
        }
    }
}

/// Slices, and the sets of each, that come nearest to `sets` in all, and then nearest to `banks`.
fn split(sets: u64, banks: u64) -> (u64, u64) {
    let all = 1..=(2 * banks).clamp(SLICES.0, SLICES.1);
    let distance = |&(slices, each): &(u64, u64)| {
        let ratio = (slices.max(banks) << 20) / slices.min(banks);
        ((slices * each).abs_diff(sets), ratio)
    };
    all.map(|slices| (slices, fit::power_of_two(sets, slices)))
        .min_by_key(distance)
        .unwrap_or((1, 1))
}

fn policy(policies: &Graded<Vec<Policy>>) -> Graded<Policy> {
    let has = |wanted: &Policy| policies.value.contains(wanted);
    match [Policy::Lru, Policy::Fifo].into_iter().find(has) {
        Some(own) => policies.map(|_| own),
        None => policies.approximated(
            Policy::Lru,
            format!("Accel-Sim has only LRU and FIFO; the card {}", series(&policies.value, "or")),
        ),
    }
}

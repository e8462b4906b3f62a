//! The `[l1]` table of a device file, and the caches in front of L2.

use std::collections::VecDeque;

use serde::Deserialize;

use super::load::Load;
use crate::cache::{Cache, Geometry, Mapping, Policy, Target};
use crate::error::{Error, Result};
use crate::record::Level;
use crate::units::Bytes;

const USUAL_WAYS: u32 = 64;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    size: Option<Bytes>,
    ways: Option<u32>,
    line: Option<Bytes>,
    policy: Policy,
    xor_masks: Option<Vec<u64>>,
    most_lines: Option<u32>,
}

/// The planted truth about one of them.
#[derive(Debug)]
pub struct Plan {
    pub geometry: Geometry,
    mapping: Mapping,
    policy: Policy,
    /// On Hopper, shared memory leaves room for fewer lines than there are tags.
    most_lines: Option<u32>,
}

impl Table {
    pub fn resolve(self, target: &Target, l2_size: u64) -> Result<Plan> {
        let line = self.line.map_or(target.l1.1, |line| line.0);
        let (size, ways) = (self.size.map(|size| size.0), self.ways.unwrap_or(USUAL_WAYS));
        let row = line.saturating_mul(ways.into()).max(1);
        if let Some(size) = size.filter(|size| !(1..=l2_size).contains(size) || size % row != 0) {
            return Err(Error::input(format!(
                "size {} is out of range; give a multiple of {}, up to the size of L2",
                Bytes(size),
                Bytes(row)
            )));
        }
        let size = size.unwrap_or(target.l1.0.next_multiple_of(row));
        let geometry = Geometry { size, line, banks: 1, ways, interleave: line }.checked()?;
        self.policy.check_ways(ways)?;
        if self.most_lines == Some(0) {
            return Err(Error::input("most_lines 0 is out of range; give 1 or more"));
        }
        let mapping = match self.xor_masks {
            Some(masks) => Mapping::xor(&geometry, masks)?,
            None => Mapping::textbook(geometry),
        };
        Ok(Plan { geometry, mapping, policy: self.policy, most_lines: self.most_lines })
    }
}

impl Plan {
    /// What it has besides its size, unless that is all as usual.
    pub fn summary(&self, target: &Target) -> Option<serde_json::Value> {
        let (Geometry { line, ways, .. }, masks) = (self.geometry, self.mapping.masks());
        let own = (line, ways, self.policy, masks, self.most_lines);
        (own != (target.l1.1, USUAL_WAYS, Policy::Lru, &[], None)).then(|| serde_json::json!(own))
    }
}

pub struct Near {
    cache: Cache,
    fills: Option<Fills>,
}

/// The order in which the lines that a cache holds came in, if their number is capped.
struct Fills {
    most: usize,
    /// The line in each slot.
    held: Box<[Option<u64>]>,
    count: usize,
    /// The slot, set and line of each fill. Those whose line has left since are passed over.
    order: VecDeque<(usize, usize, u64)>,
}

impl Fills {
    /// Notes a fill. Returns the set and the slot of the oldest, if that now has to go.
    #[inline(always)]
    fn add(&mut self, slot: usize, set: usize, line: u64) -> Option<(usize, usize)> {
        self.count += usize::from(self.held[slot].replace(line).is_none());
        self.order.push_back((slot, set, line));
        while let Some(&(slot, set, line)) = self.order.front() {
            let is_held = self.held[slot] == Some(line);
            if is_held && self.count <= self.most {
                break;
            }
            self.order.pop_front();
            if is_held {
                (self.held[slot], self.count) = (None, self.count - 1);
                return Some((set, slot));
            }
        }
        None
    }
}

impl Near {
    pub fn empty(plan: &Plan, seed: u64) -> Self {
        let (sets, ways) = (plan.geometry.sets(), plan.geometry.ways);
        let fills = plan.most_lines.map(|most| Fills {
            most: most as usize,
            held: vec![None; sets as usize * ways as usize].into(),
            count: 0,
            order: VecDeque::new(),
        });
        Self { cache: Cache::new(sets, ways, plan.policy, seed), fills }
    }

    /// Serves those of the pending `loads` that hit, and returns their number.
    pub fn serve(&mut self, plan: &Plan, loads: &mut [Load], is_gl1: bool) -> u64 {
        let place = |load: &Load| match load.is_pending() {
            true => Some((
                plan.mapping.index(load.address) as usize,
                plan.geometry.line_of(load.address),
            )),
            false => None,
        };
        let mut served = 0;
        let mut note = |load: &mut Load, hits: bool| {
            if hits {
                (load.level, load.in_gl1, served) = (Level::L1, is_gl1, served + 1);
            }
        };
        match &mut self.fills {
            None => self.cache.load_all(loads, place, |load, hits, _| note(load, hits)),
            Some(fills) => {
                for load in loads {
                    let Some((set, line)) = place(load) else { continue };
                    let (hits, slot) = self.cache.load(set, line);
                    if !hits && let Some((set, slot)) = fills.add(slot, set, line) {
                        self.cache.discard(set, slot);
                    }
                    note(load, hits);
                }
            }
        }
        served
    }
}

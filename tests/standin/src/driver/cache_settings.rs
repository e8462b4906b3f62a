//! The items of `STANDIN_L1` and `STANDIN_L2`.

use super::settings::parse_size;
use crate::model::{Caches, Geometry, Groups, Policy, Writes};
use crate::target::Target;

/// What is planted of a cache's geometry.
#[derive(Debug, Default)]
struct Shape {
    figures: Vec<(String, u64)>,
    hashed: bool,
}

impl Shape {
    fn plant(&mut self, key: &str, value: Option<&str>) -> Option<()> {
        match (key, value) {
            ("size" | "line" | "ways" | "banks" | "interleave", Some(value)) => {
                self.figures.push((key.to_owned(), parse_size(value)?))
            }
            ("hashed", None) => self.hashed = true,
            _ => return None,
        }
        Some(())
    }

    fn apply_to(&self, usual: Geometry) -> Geometry {
        let figure = |name: &str, default| {
            self.figures.iter().rfind(|(key, _)| key == name).map_or(default, |(_, value)| *value)
        };
        Geometry {
            size: figure("size", usual.size),
            line: figure("line", usual.line),
            ways: figure("ways", usual.ways),
            banks: figure("banks", usual.banks),
            interleave: figure("interleave", usual.interleave),
            hashed: self.hashed,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct CacheSettings {
    l1: Shape,
    l1_policy: Policy,
    l2: Shape,
    writes: Writes,
    groups: Groups,
    pub uncached: bool,
    pub flushed: bool,
}

impl CacheSettings {
    pub fn plant_l1(&mut self, key: &str, value: Option<&str>) -> Option<()> {
        match (key, value) {
            ("policy", Some("lru")) => self.l1_policy = Policy::Lru,
            ("policy", Some("fifo")) => self.l1_policy = Policy::Fifo,
            ("policy", Some("slru")) => self.l1_policy = Policy::SegmentedLru,
            ("banks" | "interleave", _) => return None,
            _ => self.l1.plant(key, value)?,
        }
        Some(())
    }

    pub fn plant_l2(&mut self, key: &str, value: Option<&str>) -> Option<()> {
        match (key, value) {
            ("uncached", None) => self.uncached = true,
            ("flushed", None) => self.flushed = true,
            ("write", Some("back")) => self.writes.through = false,
            ("write", Some("through")) => self.writes.through = true,
            ("no-write-allocate", None) => self.writes.allocates = false,
            ("sector", Some(bytes)) => self.writes.sector = parse_size(bytes)?,
            ("dirty-ways", Some(ways)) => self.writes.dirty_ways = Some(ways.parse().ok()?),
            ("groups", Some(count)) => self.groups.count = count.parse().ok()?,
            ("mirrored", None) => self.groups.is_mirrored = true,
            _ => self.l2.plant(key, value)?,
        }
        Some(())
    }

    /// The target's caches with the planted figures in place of its own, for dies of so many `units`.
    pub fn apply_to(&self, target: &Target, units: usize) -> Result<Caches, String> {
        let Self { l1_policy, writes, groups, .. } = *self;
        let usual = Caches::of(target);
        let (l1, l2) = (self.l1.apply_to(usual.l1), self.l2.apply_to(usual.l2));
        let l1 = Geometry { interleave: l1.line, ..l1 };
        l1.check().map_err(|reason| format!("STANDIN_L1: {reason}"))?;
        let has_units = (groups.count <= units)
            .then_some(())
            .ok_or("each group needs a compute unit, so raise STANDIN_UNITS");
        let verdict = l2.check().and(writes.check(l2)).and(groups.check()).and(has_units);
        verdict.map_err(|reason| format!("STANDIN_L2: {reason}"))?;
        Ok(Caches { l1, l1_policy, l2, writes, groups })
    }
}

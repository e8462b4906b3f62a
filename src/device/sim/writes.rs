//! What a device file says of stores.

use serde::Serialize;

use crate::cache::Geometry;
use crate::error::{Error, Result};
use crate::pattern::ACCESS_ALIGNMENT;
use crate::record::WritePolicy;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Writes {
    pub policy: WritePolicy,
    pub allocates: bool,
    /// A load hits on written bytes only if they fill this many. With 0, a store that misses fetches the line.
    pub sector: u64,
    pub dirty_ways: u32,
    /// The oldest of too many dirty lines is written back and stays, as on Hopper. Otherwise it is evicted.
    pub cleaned_stays: bool,
    /// A dirty victim that was never fetched is fetched, and so becomes the newest line, as on Hopper.
    pub fetches_victim: bool,
}

impl Writes {
    pub fn usual(geometry: &Geometry) -> Self {
        Self {
            policy: WritePolicy::Back,
            allocates: true,
            sector: 0,
            dirty_ways: geometry.ways,
            cleaned_stays: false,
            fetches_victim: false,
        }
    }

    pub fn checked(self, geometry: &Geometry) -> Result<Self> {
        let (Self { sector, dirty_ways, .. }, Geometry { line, ways, .. }) = (self, *geometry);
        let is_sector = sector.is_power_of_two() && (ACCESS_ALIGNMENT..=line).contains(&sector);
        if sector != 0 && !is_sector {
            return Err(Error::input(format!(
                "sector {sector} is not a power of two from {ACCESS_ALIGNMENT} to the {line} B line; give one, or 0"
            )));
        } else if !(1..=ways).contains(&dirty_ways) {
            return Err(Error::input(format!(
                "dirty_ways {dirty_ways} is out of range; give 1 to the {ways} ways, or write = \"through\""
            )));
        }
        Ok(self)
    }

    /// The bytes that memory moves for each one stored, over and over, in a stretch of `bytes`.
    pub fn traffic(&self, geometry: &Geometry, bytes: u64) -> f64 {
        let may_be_dirty = geometry.way_size() * u64::from(self.dirty_ways);
        match (self.policy, self.allocates) {
            (_, true) if bytes > geometry.size && self.sector == 0 => 2.0,
            (WritePolicy::Back, true) if bytes <= may_be_dirty => 0.0,
            _ => 1.0,
        }
    }
}

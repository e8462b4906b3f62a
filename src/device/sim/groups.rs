//! Which compute units share an L2, and where a line of a mirrored one has its home.

use serde::{Deserialize, Serialize};

use super::index::hashed;
use crate::cache::{div_rem, gf2};
use crate::error::{Error, Result};
use crate::units::{Bytes, KIB};

const MOST_GROUPS: usize = 64;
/// As on Hopper.
const USUAL_INTERLEAVE: u64 = 4 * KIB;

/// `groups` in a device file.
#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a number of groups, or a list of lists of compute units")]
pub enum Given {
    Count(u32),
    Listed(Vec<Vec<u32>>),
}

#[derive(Debug, Serialize)]
pub struct Groups {
    pub count: usize,
    of_units: Vec<usize>,
    homes: Option<Homes>,
}

#[derive(Debug, Serialize)]
pub struct Homes {
    interleave: u64,
    /// Bit `i` of a home is the parity under mask `i`. With none, a seeded hash gives it.
    masks: Vec<u64>,
    seed: u64,
}

impl Homes {
    pub fn new(interleave: Option<Bytes>, masks: Option<Vec<u64>>, seed: u64) -> Self {
        let interleave = interleave.map_or(USUAL_INTERLEAVE, |bytes| bytes.0);
        Self { interleave, masks: masks.unwrap_or_default(), seed }
    }

    #[inline(always)]
    fn of(&self, address: u64, groups: usize) -> usize {
        if self.masks.is_empty() {
            let chunk = div_rem(address, self.interleave).0;
            return hashed(chunk, self.seed.rotate_left(7), groups as u64) as usize;
        }
        gf2::apply(&self.masks, address) as usize
    }

    fn check(&self, groups: usize, line: u64) -> Result<()> {
        let Self { interleave, masks, .. } = self;
        let fault = if groups < 2 {
            "mirrored needs groups = 2 or more; add that, or leave it out".to_owned()
        } else if *interleave == 0 || interleave % line != 0 {
            format!("home_interleave {interleave} is no multiple of the {line} B line; give one")
        } else if !masks.is_empty()
            && (masks.len() != gf2::basis(masks.iter().copied()).len()
                || 1 << masks.len().min(31) != groups
                || masks.iter().any(|mask| mask % line != 0))
        {
            format!(
                "home_masks do not deal whole lines to {groups} groups; give an independent mask for each bit of a group's number"
            )
        } else {
            return Ok(());
        };
        Err(Error::input(fault))
    }
}

impl Groups {
    pub fn new(given: Option<Given>, units: u32, homes: Option<Homes>, line: u64) -> Result<Self> {
        let (given, units) = (given.unwrap_or(Given::Count(1)), units as usize);
        let count = match &given {
            Given::Count(count) => *count as usize,
            Given::Listed(lists) => lists.len(),
        };
        if !(1..=MOST_GROUPS.min(units)).contains(&count) {
            return Err(Error::input(format!(
                "groups {count} is out of range; give 1 to {}",
                MOST_GROUPS.min(units)
            )));
        }
        let mut of_units = Vec::from_iter((0..units).map(|unit| unit * count / units));
        if let Given::Listed(lists) = given {
            let mut all = lists.concat();
            all.sort_unstable();
            if !all.into_iter().eq(0..units as u32) || lists.iter().any(Vec::is_empty) {
                return Err(Error::input(format!(
                    "groups must name each of the {units} compute units once, from 0, and none may be empty; mend the lists or compute_units"
                )));
            }
            for (group, list) in lists.iter().enumerate() {
                list.iter().for_each(|&unit| of_units[unit as usize] = group);
            }
        }
        homes.iter().try_for_each(|homes| homes.check(count, line))?;
        Ok(Self { count, of_units, homes })
    }

    pub fn of_unit(&self, unit: u32) -> usize {
        self.of_units[unit as usize]
    }

    #[inline(always)]
    pub fn is_mirrored(&self) -> bool {
        self.homes.is_some()
    }

    /// Of the line at `address`, if the groups are mirrored.
    #[inline(always)]
    pub fn home(&self, address: u64) -> Option<usize> {
        self.homes.as_ref().map(|homes| homes.of(address, self.count))
    }
}

//! Which die and compute unit each workgroup gets, and what the hardware's id then reads.

use crate::target::Target;

/// Not 0, which a host that never asked would assume.
const FIRST_DIE: usize = 2;
const FIRST_UNIT: usize = 1;
/// Dispatches before a unit is lost.
const GRACE: usize = 10;

/// Workgroups go to the dies in turn, and on each to its compute units in turn.
#[derive(Clone, Copy, Debug)]
pub struct Dealing {
    /// On each die.
    pub units: usize,
    /// Where the next dispatch's first workgroup goes. Both move on by one each time.
    pub next_die: usize,
    /// See `next_die`.
    pub next_unit: usize,
    /// A planted fault: each place gets two workgroups in a row, so a small grid misses half of them.
    pub is_uneven: bool,
    /// A planted fault: every third dispatch uses only one unit of each die.
    pub is_fickle: bool,
    /// A planted fault: after a few dispatches, unit 0 gets no more work.
    pub loses_a_unit: bool,
    dies: usize,
    dispatches: usize,
}

impl Dealing {
    /// Compute units on each die, unless more are planted.
    pub const UNITS: usize = 2;

    pub(super) fn new(target: &Target) -> Self {
        let dies = target.dies as usize;
        Self {
            units: Self::UNITS,
            next_die: FIRST_DIE % dies,
            next_unit: FIRST_UNIT,
            is_uneven: false,
            is_fickle: false,
            loses_a_unit: false,
            dies,
            dispatches: 0,
        }
    }

    /// The die and the unit of a workgroup of the next dispatch.
    pub(super) fn place(&self, workgroup: u32) -> (usize, usize) {
        let turn = workgroup as usize >> u32::from(self.is_uneven);
        let is_narrow = self.is_fickle && self.dispatches % 3 == 2;
        let unit = (self.next_unit + if is_narrow { 0 } else { turn / self.dies }) % self.units;
        let is_lost = self.loses_a_unit && self.dispatches >= GRACE && unit == 0;
        ((self.next_die + turn) % self.dies, if is_lost { self.units - 1 } else { unit })
    }

    pub(super) fn end_dispatch(&mut self) {
        self.next_die = (self.next_die + 1) % self.dies;
        self.next_unit = (self.next_unit + 1) % self.units;
        self.dispatches += 1;
    }
}

/// For each of a die's `units`, how many have a lower hardware id. A host numbers them so.
pub(super) fn ranks(target: &Target, units: usize) -> Vec<usize> {
    let ids = Vec::from_iter((0..units).map(|unit| hardware_id(target, unit, 0)));
    ids.iter().map(|own| ids.iter().filter(|&other| other < own).count()).collect()
}

/// `HW_ID`, or RDNA's `HW_ID1`, as the manuals lay them out. Units go to the shader engines in turn, and
/// the first of each engine is fused off. `slot` fills the fields that differ between waves of one unit.
pub(super) fn hardware_id(target: &Target, unit: usize, slot: usize) -> u64 {
    (if target.has_wave32 {
        let (side, pair) = (unit % 2, unit / 2);
        let (engine, array, processor) = (pair % 4, pair / 4 % 2, 1 + pair / 8);
        engine << 18 | array << 16 | processor << 10 | (slot % 2) << 9 | side << 8 | (slot % 16)
    } else {
        let engines = if matches!(target.name, "gfx908" | "gfx90a") { 8 } else { 4 };
        (slot % 16) << 16
            | (unit % engines) << 13
            | (unit / engines / 15) << 12
            | (1 + unit / engines % 15) << 8
            | (slot % 256)
    }) as u64
}

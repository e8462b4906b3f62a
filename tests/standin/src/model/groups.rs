//! Several L2s on one die: which serves a compute unit, and which is a line's home.

use super::l2::{L2, Request};
use super::operators::AccessKind;

const BLOCK_BITS: u32 = 12;
/// Blocks in 2 MiB, within which a host knows the physical address.
const BLOCKS: u64 = 512;

/// The L2s of a die.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Groups {
    /// How many there are.
    pub count: usize,
    /// As on Hopper, each line has a home in one of them, from which the others fetch it.
    pub is_mirrored: bool,
}

impl Default for Groups {
    fn default() -> Self {
        Self { count: 1, is_mirrored: false }
    }
}

impl Groups {
    /// Says what makes these figures impossible, if anything does.
    pub fn check(&self) -> Result<(), &'static str> {
        match self.count {
            0 => Err("groups must be at least 1"),
            1 if self.is_mirrored => Err("mirrored needs at least two groups"),
            _ => Ok(()),
        }
    }

    /// Each round of dealing starts one group further on, so that no simple guess is right.
    pub(super) fn of_unit(&self, rank: usize) -> usize {
        (rank + rank / self.count) % self.count
    }

    fn home(&self, address: u64) -> usize {
        let block = ((address >> BLOCK_BITS) % BLOCKS) as usize;
        if !self.count.is_power_of_two() {
            return block % self.count;
        }
        let shifts = (0..BLOCKS.ilog2()).step_by(self.count.ilog2() as usize);
        shifts.fold(0, |home, shift| home ^ block >> shift) % self.count
    }

    /// Serves a request from group `own`. Says whether it hit, and whether it went to another group.
    pub(super) fn serve(
        &self,
        l2s: &mut [L2],
        own: usize,
        address: u64,
        request: Request,
    ) -> (bool, bool) {
        let home = if self.is_mirrored { self.home(address) } else { own };
        if home != own {
            if request.kind == AccessKind::Atomic {
                l2s[own].evict(address);
            } else if l2s[own].access(address, request, true) && request.kind != AccessKind::Store {
                return (true, false);
            }
        }
        (l2s[home].access(address, request, false), home != own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Behaviour, Geometry, Writes};
    use AccessKind::{Atomic, Load, Store};

    fn mirrored(count: usize) -> Groups {
        Groups { count, is_mirrored: true }
    }

    #[test]
    fn units_and_blocks_are_dealt_as_the_readme_says() {
        let units = |count| [0, 1, 2, 3, 4, 5, 6, 7].map(|rank| mirrored(count).of_unit(rank));
        assert_eq!([units(2), units(3)], [[0, 1, 1, 0, 0, 1, 1, 0], [0, 1, 2, 1, 2, 0, 2, 0]]);
        let addresses = [0xfff, 0x1000, 0x2000, 0x3000, 0x6000, 0x10_0000, 0x20_0000];
        let homes = |count| addresses.map(|address| mirrored(count).home(address));
        assert_eq!(homes(2), [0, 1, 1, 0, 0, 1, 0]);
        assert_eq!(homes(3), [0, 1, 2, 0, 0, 1, 0]);
        assert_eq!(homes(4), [0, 1, 2, 3, 3, 1, 0]);
    }

    #[test]
    fn only_the_home_holds_a_dirty_line() {
        let one_way =
            Geometry { size: 64, line: 64, ways: 1, banks: 1, interleave: 64, hashed: false };
        let mut l2s = [(); 2].map(|()| L2::new(one_way, Writes::default()));
        // Group 0 is the home of 0 and 64, and group 1 of 4096.
        for (group, kind, address, outcome, writes) in [
            (1, Store, 0, (false, true), [0, 0]),
            (1, Load, 0, (true, false), [0, 0]),
            (1, Store, 0, (true, true), [0, 0]),
            (1, Load, 4096, (false, false), [0, 0]),
            (1, Atomic, 0, (true, true), [0, 0]),
            (1, Load, 4096, (true, false), [0, 0]),
            (0, Load, 64, (false, false), [1, 0]),
        ] {
            let request = Request { kind, words: 0, behaviour: Behaviour::default() };
            assert_eq!(mirrored(2).serve(&mut l2s, group, address, request), outcome);
            assert_eq!(l2s.each_mut().map(L2::take_writes), writes);
        }
    }
}

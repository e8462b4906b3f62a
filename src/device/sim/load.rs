//! One simulated access: where it may go, and what it met on its way.

use super::operators::Operator;
use crate::pattern::Kind;
use crate::record::Level;

/// Which caches an access may use, and what it does there.
#[derive(Clone, Copy)]
pub struct Route {
    pub l1: bool,
    pub l2: bool,
    pub kind: Kind,
    pub operator: Operator,
}

impl Route {
    /// Whether it is a load that L2 treats as its policy says, wherever the line is.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        let Operator { near, far, .. } = self.operator;
        matches!(self.kind, Kind::Load) && near.is_normal() && far.is_normal()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    /// In the buffer, and in physical memory.
    pub offset: u64,
    pub address: u64,
    /// Of L2, over all banks.
    pub set: u32,
    /// The group, if L2 is mirrored.
    pub home: u8,
    /// Memory, until a cache serves it.
    pub level: Level,
    pub tlb_miss: bool,
    pub walks: bool,
    pub wakes_bank: bool,
    pub in_gl1: bool,
    pub in_l3: bool,
    /// Whether it went to its line's home in another group, and whether that had the line.
    pub at_home: Option<bool>,
}

impl Load {
    pub const NEW: Self = Self {
        offset: 0,
        address: 0,
        set: 0,
        home: 0,
        level: Level::Memory,
        tlb_miss: false,
        walks: false,
        wakes_bank: false,
        in_gl1: false,
        in_l3: false,
        at_home: None,
    };

    /// Whether none of its compute unit's caches has served it so far.
    #[inline(always)]
    pub fn is_pending(&self) -> bool {
        matches!(self.level, Level::Memory)
    }
}

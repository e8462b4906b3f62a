//! Replacement policies. All but bit-PLRU, segmented LRU and the classroom ones behave as gem5 24.0's do under Ruby.

use std::str::FromStr;

use rand::Rng;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, IntoStaticStr, VariantArray};

use crate::error::{Error, Result};

/// gem5's `btp`: how often BIP and BRRIP insert as LRU and RRIP do.
const BIMODAL_SHARE: f64 = 0.03;
/// Stamps count up from here for hits, and down for lines that go below all others.
const MIDDLE: u64 = 1 << 62;
/// Under segmented LRU, the bits of a stamp from here on protect its line.
const PROTECTED: u64 = 1 << 48;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumCount,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case", try_from = "String")]
pub enum Policy {
    #[default]
    Lru,
    Fifo,
    Mru,
    Lfu,
    Lip,
    Bip,
    Nru,
    Rrip,
    Brrip,
    SecondChance,
    TreePlru,
    Random,
    BitPlru,
    /// A new line goes below all others, so it is the next victim.
    LipClassroom,
    /// The scan starts at the oldest line each time and clears flags, but moves nothing.
    SecondChanceClassroom,
    /// Segmented LRU: a hit protects its line, up to half the ways. One more makes the oldest of them a new line.
    Slru,
    /// The same, but a line is also made new once its set has had half as many later hits as ways.
    SlruExpiring,
}

/// What a policy may draw on besides the state of the set.
#[derive(Clone, Debug)]
pub(super) struct Context {
    pub now: u64,
    pub random: Pcg64Mcg,
}

impl Context {
    /// A stamp later than all before it. The lowest bit is left for second chance's flag.
    fn stamp(&mut self) -> u64 {
        self.now += 2;
        self.now
    }
}

impl Policy {
    pub const ALL: [Self; Self::COUNT] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The other policy that goes by its name.
    pub fn twin(self) -> Option<Self> {
        let twins =
            [[Self::Lip, Self::LipClassroom], [Self::SecondChance, Self::SecondChanceClassroom]];
        twins
            .into_iter()
            .find(|twins| twins.contains(&self))?
            .into_iter()
            .find(|&twin| twin != self)
    }

    /// Whether a sequence has one outcome, rather than a distribution.
    pub fn is_deterministic(self) -> bool {
        !matches!(self, Self::Bip | Self::Brrip | Self::Random)
    }

    /// Whether accesses alone can bring a set to a known state. The others keep old lines, or draw lots.
    pub fn can_be_reset(self) -> bool {
        self.is_deterministic()
            && !matches!(self, Self::Mru | Self::Lfu | Self::Lip | Self::LipClassroom)
    }

    pub fn check_ways(self, ways: u32) -> Result<()> {
        if self == Self::TreePlru && !ways.is_power_of_two() {
            return Err(Error::input(format!(
                "tree-plru needs ways that are a power of two, not {ways}; change the ways or use bit-plru"
            )));
        }
        Ok(())
    }

    /// `state` has one word a way: a stamp, a count, an age or a bit. Under tree-PLRU, word `n` is node `n`.
    #[inline(always)]
    pub(super) fn hit(self, state: &mut [u64], way: usize, context: &mut Context) {
        match self {
            Self::Lru | Self::Mru | Self::Lip | Self::Bip => state[way] = context.stamp(),
            Self::LipClassroom => state[way] = MIDDLE + context.stamp(),
            Self::Fifo | Self::Random => {}
            Self::Lfu => state[way] += 1,
            Self::Nru | Self::Rrip | Self::Brrip => state[way] = state[way].saturating_sub(1),
            Self::SecondChance | Self::SecondChanceClassroom => state[way] |= 1,
            Self::Slru => {
                state[way] = PROTECTED + context.stamp();
                let half = state.len() / 2;
                if state.iter().filter(|&&stamp| stamp >= PROTECTED).count() > half {
                    let oldest = state.iter_mut().filter(|stamp| **stamp >= PROTECTED).min();
                    oldest.into_iter().for_each(|stamp| *stamp = context.stamp());
                }
            }
            Self::SlruExpiring => {
                for stamp in state.iter_mut().filter(|stamp| **stamp >= PROTECTED) {
                    let expires = *stamp < 2 * PROTECTED;
                    *stamp = if expires { context.stamp() } else { *stamp - PROTECTED };
                }
                state[way] = state.len() as u64 / 2 * PROTECTED + context.stamp();
            }
            Self::TreePlru => {
                let mut node = state.len() + way;
                while node > 1 {
                    state[node / 2] = u64::from(node.is_multiple_of(2));
                    node /= 2;
                }
            }
            Self::BitPlru => {
                state[way] = 1;
                if !state.contains(&0) {
                    state.fill(0);
                    state[way] = 1;
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn insert(self, state: &mut [u64], way: usize, context: &mut Context) {
        state[way] = match self {
            Self::TreePlru | Self::BitPlru => return self.hit(state, way, context),
            Self::Lru
            | Self::Mru
            | Self::Fifo
            | Self::SecondChance
            | Self::SecondChanceClassroom
            | Self::Slru
            | Self::SlruExpiring => context.stamp(),
            Self::LipClassroom => MIDDLE - context.stamp(),
            Self::Bip if context.random.random_bool(BIMODAL_SHARE) => context.stamp(),
            Self::Lfu | Self::Lip | Self::Bip => 1,
            Self::Nru | Self::Random => 0,
            Self::Brrip if !context.random.random_bool(BIMODAL_SHARE) => 3,
            Self::Rrip | Self::Brrip => 2,
        };
    }

    /// The way to replace in a full set, other than those `spared`, which are not all. Ties go to the lowest way.
    #[inline(always)]
    pub(super) fn victim(
        self,
        state: &mut [u64],
        spared: &[usize],
        context: &mut Context,
    ) -> usize {
        let ways = state.len();
        let eligible = || (0..ways).filter(|way| !spared.contains(way));
        match self {
            Self::Lru
            | Self::Fifo
            | Self::Lfu
            | Self::Lip
            | Self::LipClassroom
            | Self::Bip
            | Self::Slru
            | Self::SlruExpiring
            | Self::BitPlru => first_best(state, spared, u64::lt),
            Self::Mru => first_best(state, spared, u64::gt),
            Self::Random => {
                eligible().nth(context.random.random_range(0..ways - spared.len())).unwrap_or(0)
            }
            Self::Nru | Self::Rrip | Self::Brrip => {
                let (way, oldest) =
                    (first_best(state, spared, u64::gt), if self == Self::Nru { 1 } else { 3 });
                let gap = oldest - state[way];
                state.iter_mut().for_each(|age| *age = oldest.min(*age + gap));
                way
            }
            Self::SecondChance => loop {
                let way = first_best(state, spared, u64::lt);
                if state[way] & 1 == 0 {
                    return way;
                }
                state[way] = context.stamp();
            },
            Self::SecondChanceClassroom => {
                let unflagged =
                    eligible().filter(|&way| state[way] & 1 == 0).min_by_key(|&way| state[way]);
                let scanned = unflagged.map_or(u64::MAX, |way| state[way]);
                state.iter_mut().filter(|stamp| **stamp < scanned).for_each(|stamp| *stamp &= !1);
                unflagged.unwrap_or_else(|| first_best(state, spared, u64::lt))
            }
            Self::TreePlru => {
                let (mut node, mut leaves) = (1, ways);
                while node < ways {
                    (node, leaves) = (2 * node + state[node] as usize, leaves / 2);
                    let first = node * leaves - ways;
                    node ^= usize::from((first..first + leaves).all(|way| spared.contains(&way)));
                }
                node - ways
            }
        }
    }
}

#[inline(always)]
fn first_best(state: &[u64], spared: &[usize], better: impl Fn(&u64, &u64) -> bool) -> usize {
    // Nearly every miss spares nothing.
    if spared.is_empty() {
        let (mut best, mut value, mut way) = (0, state[0], 1);
        while way < state.len() {
            let is_better = better(&state[way], &value);
            best = std::hint::select_unpredictable(is_better, way, best);
            value = std::hint::select_unpredictable(is_better, state[way], value);
            way += 1;
        }
        return best;
    }
    let eligible = (0..state.len()).filter(|way| !spared.contains(way));
    eligible
        .reduce(|best, way| if better(&state[way], &state[best]) { way } else { best })
        .unwrap_or(0)
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase().replace(['_', ' '], "-");
        Self::ALL.into_iter().find(|policy| policy.name() == name).ok_or_else(|| {
            Error::input(format!(
                "unknown policy `{text}`; use one of {}",
                Self::ALL.map(Self::name).join(", ")
            ))
        })
    }
}

impl TryFrom<String> for Policy {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

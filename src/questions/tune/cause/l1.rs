//! What L1 alone costs: every block repeats the first one's first loads, so that L2 sees next to none.

use super::pair::{self, Pair};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::race::{AS_GOOD, CLEAR, SURELY_GOOD, duel};
use crate::instrument::throughput::Arm;
use crate::pattern::{STEP, THREAD, Workload};
use crate::record::Estimate;

/// So many steps of a full card outweigh the first, which fills L1.
const ROUNDS: u64 = 256;
/// L1 is not blamed for a kernel of whose time it takes less.
const MOST_OF_THE_TIME: f64 = 2.0 / 3.0;

#[derive(Clone, Copy)]
pub struct Confined {
    /// How many times as long the given loads take there as the whole padded kernel.
    over_padded: Estimate,
    /// What the pad gains there, and in the whole kernel.
    gain: Estimate,
    whole_gain: Estimate,
}

/// Absent if L1 serves none of its accesses.
fn arm(oracle: &mut Oracle, workload: &Workload) -> Option<Arm> {
    let resident = workload.resident_blocks(oracle.target(), oracle.compute_units());
    let repeats = ROUNDS.div_ceil(workload.blocks().div_ceil(resident) * workload.steps());
    let mut loads = workload.clone().with_count(STEP, (repeats * workload.steps()) as u32);
    loads.accesses.retain(|access| access.operation.may_hit_l1(oracle.target()));
    loads.accesses.iter_mut().for_each(|access| access.strides[THREAD.end..].fill(0));
    (!loads.accesses.is_empty()).then(|| Arm::counting_as(loads, repeats * workload.bytes()))
}

impl Confined {
    pub fn race(oracle: &mut Oracle, pair: &Pair) -> Result<Option<Self>> {
        let [Some(given), Some(padded)] = pair.both().map(|own| arm(oracle, own)) else {
            return Ok(None);
        };
        let over_padded = duel(oracle, &given, &Arm::of_kernel(pair.padded.clone()))?;
        Ok(Some(Self { over_padded, gain: duel(oracle, &given, &padded)?, whole_gain: pair.gain }))
    }

    /// Whether L1 alone keeps the kernel from the padded rate.
    pub fn too_slow(self) -> Option<String> {
        (self.over_padded.low > AS_GOOD && self.gain.low > AS_GOOD).then(|| {
            format!(
                "served by L1 alone, its loads still take {:.2} times as long as the whole padded kernel",
                self.over_padded.median
            )
        })
    }

    pub fn is_cleared(self) -> bool {
        self.over_padded.high < SURELY_GOOD
    }

    /// On a real card L1's time adds to the rest, so it can be at fault without being all of it.
    pub fn alone_gains(self, oracle: &mut Oracle, pair: &Pair) -> Result<Option<String>> {
        if self.gain.low <= AS_GOOD
            || self.over_padded.low < MOST_OF_THE_TIME * self.whole_gain.median
        {
            return Ok(None);
        }
        let [given, padded] = pair.both().map(|own| pair::past_l1(oracle, own));
        let past = pair::duel(oracle, &given, &padded)?;
        Ok((past.high < SURELY_GOOD && CLEAR * past.high < self.gain.low).then(|| {
            format!(
                "the pad gains {:.2} times on loads that L1 alone serves, and nothing on loads past L1",
                self.gain.median
            )
        }))
    }
}

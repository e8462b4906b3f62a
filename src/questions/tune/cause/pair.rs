//! The two kernels that the experiments start from.

use crate::error::Result;
use crate::instrument::throughput::Arm;
use crate::instrument::{Oracle, race};
use crate::pattern::{Operation, Workload};
use crate::record::Estimate;

/// Some lines may by chance fall on the banks this much better or worse than all do.
pub const CHANCE: f64 = 1.5;

pub struct Pair {
    pub given: Workload,
    pub padded: Workload,
    pub gain: Estimate,
}

impl Pair {
    pub fn both(&self) -> [&Workload; 2] {
        [&self.given, &self.padded]
    }
}

/// The gain of the second.
pub fn duel(oracle: &mut Oracle, slow: &Workload, fast: &Workload) -> Result<Estimate> {
    race::duel(oracle, &Arm::of_kernel(slow.clone()), &Arm::of_kernel(fast.clone()))
}

pub fn past_l1(oracle: &Oracle, workload: &Workload) -> Workload {
    let mut past = workload.clone();
    for access in past.accesses.iter_mut().filter(|own| own.operation.may_hit_l1(oracle.target())) {
        access.operation = Operation::load(oracle.subject().variant);
    }
    past
}

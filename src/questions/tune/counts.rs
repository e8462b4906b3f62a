//! What a profiler counts of the kernel as it is given, and as it is advised.

use super::choices::{Choice, Choices};
use crate::instrument::Oracle;
use crate::instrument::counted::Work;
use crate::instrument::join::Joined;
use crate::pattern::{BLOCK, STEP, Workload};
use crate::record::Tune;

/// No more than `most` of its first blocks, for one step.
fn first_step(mut workload: Workload, mut most: u64) -> Workload {
    for axis in BLOCK {
        let count = most.min(workload.counts[axis].into());
        (workload, most) = (workload.with_count(axis, count as u32), most / count);
    }
    workload.with_count(STEP, 1)
}

/// Blocks that crowd one channel move on to the next together, so only a single step shows that.
pub fn work(oracle: &mut Oracle, choices: &Choices, cure: Option<Choice>) -> Work {
    let resident = choices.given().resident_blocks(oracle.target(), oracle.compute_units());
    let kernels = [Choice::default()].into_iter().chain(cure).flat_map(|choice| {
        let whole = choices.workload(choice);
        [whole.clone(), first_step(whole.clone(), resident)]
            .map(|own| [first_step(whole.clone(), 1), own])
    });
    Work { kernels: kernels.collect(), ..Work::default() }
}

pub fn join(counters: &Joined, record: &mut Tune) {
    record.counted = counters.pad_counts([0].into_iter().chain(record.cure().map(|own| own.pad)));
}

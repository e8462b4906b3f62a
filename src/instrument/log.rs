//! A bounded sample of a rig's dispatches, with their raw times.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::kernel::Variant;
use crate::pattern::{GRANULE, Operation, Program};
use crate::record::{Dispatch, DispatchLog, LoggedKernel};

/// With these, a log takes under 300 kB as JSON.
const MOST_SAMPLED: usize = 120;
const MOST_LATEST: usize = 8;
const MOST_TIMES: usize = 128;

type Operations = BTreeSet<Operation>;

/// Few dispatches are kept, so their operations are spelt out only at the end.
#[derive(Default)]
pub struct Log {
    made: u64,
    /// Sampled apart, so that a search's many dispatches do not crowd out the few on one operation.
    kinds: BTreeMap<(LoggedKernel, Operations), Sample>,
    sampled: usize,
    /// Work that gives up does so for what it saw last.
    latest: VecDeque<(Operations, Dispatch)>,
}

/// Every one in two to the power of `halvings`.
#[derive(Default)]
struct Sample {
    seen: u64,
    halvings: u32,
    kept: Vec<Dispatch>,
}

impl Log {
    pub fn add(&mut self, program: &Program, variant: Variant, times: &[f64]) {
        let (kernel, timed, offsets) = outline(program, times.len());
        let operations = operations_of(program, variant);
        // JSON has no other numbers.
        let finite = times.iter().take(MOST_TIMES).take_while(|time| time.is_finite()).count();
        let dispatch = Dispatch {
            nth: self.made,
            kernel,
            operations: Vec::new(),
            loads: program.loads(),
            timed,
            offsets,
            times: times[..finite].to_vec(),
        };
        self.made += 1;
        let sample = self.kinds.entry((kernel, operations.clone())).or_default();
        if sample.seen.trailing_zeros() >= sample.halvings {
            sample.kept.push(dispatch.clone());
            self.sampled += 1;
        }
        sample.seen += 1;
        if self.sampled > MOST_SAMPLED {
            self.halve_largest();
        }
        if self.latest.len() == MOST_LATEST {
            self.latest.pop_front();
        }
        self.latest.push_back((operations, dispatch));
    }

    fn halve_largest(&mut self) {
        let Some(sample) = self.kinds.values_mut().max_by_key(|own| own.kept.len()) else { return };
        let all = std::mem::take(&mut sample.kept);
        self.sampled -= all.len();
        if all.len() > 1 {
            sample.kept.extend(all.into_iter().step_by(2));
        }
        sample.halvings += 1;
        self.sampled += sample.kept.len();
    }

    pub fn into_record(self) -> DispatchLog {
        let sampled = self.kinds.into_iter().flat_map(|((_, operations), sample)| {
            sample.kept.into_iter().map(move |dispatch| (operations.clone(), dispatch))
        });
        let spelt = |(operations, dispatch): (Operations, Dispatch)| Dispatch {
            operations: operations.iter().map(Operation::to_string).collect(),
            ..dispatch
        };
        let mut dispatches = Vec::from_iter(sampled.chain(self.latest).map(spelt));
        dispatches.sort_by_key(|dispatch| dispatch.nth);
        dispatches.dedup_by_key(|dispatch| dispatch.nth);
        DispatchLog { made: self.made, dispatches, ..DispatchLog::default() }
    }
}

fn operations_of(program: &Program, variant: Variant) -> Operations {
    if let Program::Generated { workload, .. } = program {
        return workload.accesses.iter().map(|access| access.operation).collect();
    }
    let mut operations = BTreeSet::from([Operation::load(variant)]);
    if let Program::Mixed { accesses, .. } = program {
        operations.extend(accesses.iter().map(|access| access.operation));
    }
    operations
}

/// Its kernel, how many loads it timed to give so many `times`, and their first offsets.
fn outline(program: &Program, times: usize) -> (LoggedKernel, u64, Vec<u64>) {
    fn first(offsets: impl IntoIterator<Item = u64>) -> Vec<u64> {
        offsets.into_iter().take(MOST_TIMES).collect()
    }
    let singly = |kernel| (kernel, times as u64, program.first_timed(MOST_TIMES));
    match program {
        Program::Trace { .. } => singly(LoggedKernel::Trace),
        Program::Evict { .. } => singly(LoggedKernel::Evict),
        Program::Mixed { .. } => singly(LoggedKernel::Mixed),
        Program::Pair(_) => singly(LoggedKernel::Pair),
        Program::Atomics(_) => singly(LoggedKernel::Atomics),
        Program::Stores { .. } => (LoggedKernel::Stores, program.loads(), vec![0]),
        Program::Generated { workload, .. } => {
            let origins = workload.accesses.iter().map(|access| access.origin as u64);
            (LoggedKernel::Generated, program.loads(), first(origins))
        }
        Program::Survey(survey) => {
            let twice = survey.timed.iter().flat_map(|&granule| [u64::from(granule) * GRANULE; 2]);
            (LoggedKernel::Survey, times as u64, first(twice))
        }
        Program::Ring { offsets, laps, .. } => {
            let timed = offsets.len() as u64 * u64::from(*laps);
            (LoggedKernel::Ring, timed, first(offsets.iter().copied()))
        }
        Program::Stream { rows, .. } => {
            let starts = (0..rows.rows).map(|row| rows.start(row));
            (LoggedKernel::Stream, program.loads(), first(starts))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_small_and_keeps_the_rare_the_last_and_an_even_share_of_the_rest() {
        let mut log = Log::default();
        let common = Program::trace(vec![0], Vec::from_iter((0..200).map(|line| 64 * line)));
        let rare = Program::Ring { offsets: vec![0, 64], warm_laps: 1, laps: 5 };
        for nth in 0..5000 {
            log.add(if nth == 1234 { &rare } else { &common }, Variant::PLAIN, &[300.0; 200]);
        }
        let DispatchLog { made, dispatches, .. } = log.into_record();
        assert!(made == 5000 && dispatches.len() <= MOST_SAMPLED + MOST_LATEST);
        assert_eq!((dispatches[0].offsets[127], dispatches[0].times.len()), (64 * 127, 128));
        assert_eq!(dispatches[0].offsets.len(), 128);
        let load = [Operation::load(Variant::PLAIN).to_string()];
        assert!(dispatches.iter().all(|own| own.operations == load));
        let ring = dispatches.iter().find(|own| own.kernel == LoggedKernel::Ring).unwrap();
        assert_eq!((ring.nth, ring.loads, ring.timed), (1234, 12, 10));
        assert_eq!(dispatches.last().unwrap().nth, 4999);
        assert!(dispatches.windows(2).all(|pair| pair[1].nth - pair[0].nth <= 65));
    }
}

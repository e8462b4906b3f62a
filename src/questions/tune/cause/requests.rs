//! The lines that a kernel asks of L2, round by round. In a round, the blocks that run at once each
//! make a step.

use fnv::FnvHashMap;

use crate::cache::Target;
use crate::pattern::Workload;

/// The accesses of threads that are worked out, unless two rounds have more.
const MOST_WORK: u64 = 1 << 24;

pub struct Requests<'a> {
    pub workload: &'a Workload,
    pub target: &'static Target,
    pub compute_units: u32,
    pub line: u64,
}

impl Requests<'_> {
    fn resident(&self) -> u64 {
        self.workload.resident_blocks(self.target, self.compute_units)
    }

    /// Of one launch.
    pub fn rounds(&self) -> u64 {
        self.workload.blocks().div_ceil(self.resident()) * self.workload.steps()
    }

    /// The offsets of the lines of each of the first rounds. Blocks are taken to be dealt to the
    /// compute units in turn, and L1 to keep a line for one more round.
    pub fn first_rounds(&self) -> impl Iterator<Item = Vec<u64>> {
        let (workload, resident) = (self.workload, self.resident());
        let mut accesses =
            Vec::from_iter(workload.accesses.iter().map(|own| (own, workload.thread_offsets(own))));
        accesses.sort_by_key(|(access, _)| !access.operation.is_load());
        let work = resident * workload.threads() * accesses.len() as u64;
        let mut last_loaded = FnvHashMap::<(u64, u64), u64>::default();
        (0..self.rounds().min((MOST_WORK / work).max(2))).map(move |round| {
            let (first, step) = (round / workload.steps() * resident, round % workload.steps());
            let mut lines = Vec::new();
            for block in first..workload.blocks().min(first + resident) {
                let unit = (block - first) % u64::from(self.compute_units);
                for (access, threads) in &accesses {
                    let (start, may_hit_l1) = (
                        workload.start(access, block, step),
                        access.operation.may_hit_l1(self.target),
                    );
                    let waves = threads.chunks(self.target.wave_lanes() as usize);
                    let asked = waves.flat_map(|lanes| lines_of_wave(start, lanes, self.line));
                    lines.extend(asked.filter(|&line| {
                        !may_hit_l1
                            || last_loaded
                                .insert((unit, line), round)
                                .is_none_or(|then| then + 1 < round)
                    }));
                }
            }
            lines
        })
    }
}

/// A wave asks for each of its lines once. Its `lanes` have offsets from `start`.
pub fn lines_of_wave(start: i64, lanes: &[i64], line: u64) -> Vec<u64> {
    different(lanes.iter().map(|lane| (start + lane) as u64 & !(line - 1)).collect())
}

pub fn different(mut lines: Vec<u64>) -> Vec<u64> {
    lines.dedup();
    lines.sort_unstable();
    lines.dedup();
    lines
}

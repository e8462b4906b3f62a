//! The dispatches that a profiler counts, and the log that lets their readings be joined.
//!
//! Each figure is the difference between a short and a long dispatch, so that whatever both have
//! in common (tables, instruction fetches, warm-up laps, a flush before each) drops out.

use serde::{Deserialize, Serialize};

use super::rings::{RingSpec, Tally};
use super::{Rig, sequences};
use crate::error::{ErrorKind, Result};
use crate::kernel::{Kernel, Role, Variant};
use crate::pattern::{Program, Ring};
use crate::record::{Addresses, Controls, FoundSet, Level};

/// Loads by which the long dispatch exceeds the short one.
pub const SIGNAL_LOADS: u32 = 8192;
const EMPTY_DISPATCHES: usize = 5;
const SEQUENCE_REPEATS: usize = 5;

/// What to count besides the controls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub rings: Vec<RingSpec>,
    /// Each sequence's accesses, with the variant to load them by.
    pub sequences: Vec<(Vec<usize>, Variant)>,
}

/// Two counted dispatches, by their places in [`Log::kernels`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pair {
    pub short: usize,
    pub long: usize,
    /// How many more loads the long one makes.
    pub loads: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Log {
    /// The profiled process's own timing controls. If they failed, nothing was counted.
    pub controls: Controls,
    /// The name of each counted dispatch, in order.
    pub kernels: Vec<String>,
    pub empty: Vec<usize>,
    pub must_hit: Pair,
    /// Whether the must-hit ring ran at the speed of hits while it was being counted.
    pub must_hit_was_fast: bool,
    pub must_miss: Pair,
    /// One for each ring of the work; absent where this process had no lines for it.
    pub rings: Vec<Option<(Pair, Tally)>>,
    pub sequences: Vec<Vec<Pair>>,
    /// Why this process has no found set.
    pub search_failure: Option<String>,
}

impl Log {
    /// Runs `program` as a counted dispatch. Returns its place and its first time.
    fn count(
        &mut self,
        rig: &mut Rig,
        program: &Program,
        variant: Variant,
    ) -> Result<(usize, f64)> {
        let times = rig.dispatch(program, variant, Role::Counted)?;
        self.kernels.push(Kernel::of(program).symbol(variant, Role::Counted));
        Ok((self.kernels.len() - 1, times.first().copied().unwrap_or(0.0)))
    }

    /// An uncounted dispatch before each leaves the same lines behind for both.
    fn pair(
        &mut self,
        rig: &mut Rig,
        [short, long]: [Program; 2],
        variant: Variant,
    ) -> Result<(Pair, f64)> {
        rig.time(&short, variant)?;
        let (first, _) = self.count(rig, &short, variant)?;
        let (second, time) = self.count(rig, &long, variant)?;
        Ok((Pair { short: first, long: second, loads: long.loads() - short.loads() }, time))
    }

    fn ring(&mut self, rig: &mut Rig, ring: &Ring, variant: Variant) -> Result<(Pair, f64)> {
        self.pair(rig, [ring.program(0), ring.program(ring.laps_for(SIGNAL_LOADS))], variant)
    }
}

/// Runs the counter controls and then `work`.
pub fn run(rig: &mut Rig, work: &Work) -> Result<Log> {
    let mut log = Log {
        controls: rig.run_controls(&[])?,
        kernels: Vec::new(),
        empty: Vec::new(),
        must_hit: Pair::default(),
        must_hit_was_fast: false,
        must_miss: Pair::default(),
        rings: Vec::new(),
        sequences: Vec::new(),
        search_failure: None,
    };
    if !log.controls.passed {
        return Ok(log);
    }
    controls(rig, &mut log)?;
    let set = match own_set(rig, work) {
        Err(error) if error.kind() == ErrorKind::Inconclusive => {
            log.search_failure = Some(error.to_string());
            None
        }
        other => other?,
    };
    for spec in &work.rings {
        let counted = match rig.ring(spec, set.as_ref()) {
            Some(ring) => {
                Some((log.ring(rig, &ring, spec.variant)?.0, rig.tally(&ring, spec.variant)?))
            }
            None => None,
        };
        log.rings.push(counted);
    }
    for ((accesses, variant), set) in work.sequences.iter().zip(set.iter().cycle()) {
        let trace = |timed| Program::Trace { warm: sequences::prefix(set), warm_laps: 1, timed };
        let programs = [trace(Vec::new()), trace(sequences::offsets(set, accesses))];
        let pairs = (0..SEQUENCE_REPEATS)
            .map(|_| Ok(log.pair(rig, programs.clone(), *variant)?.0))
            .collect::<Result<_>>()?;
        log.sequences.push(pairs);
    }
    Ok(log)
}

fn controls(rig: &mut Rig, log: &mut Log) -> Result<()> {
    let (l2, line) = (rig.l2, rig.geometry.line);
    let one_line = Ring::strided(line, 1, 0);
    for _ in 0..EMPTY_DISPATCHES {
        let (place, _) = log.count(rig, &one_line.program(0), l2)?;
        log.empty.push(place);
    }
    let (must_hit, time) = log.ring(rig, &one_line, l2)?;
    let hit_time = rig.hit_times(one_line.offsets())?[0];
    log.must_hit = must_hit;
    log.must_hit_was_fast = rig
        .classify(time / must_hit.loads as f64, hit_time)
        .is_some_and(|level| level != Level::Memory);
    // A profiler may replay a dispatch, so this control does its own evicting.
    let floods =
        [1, 2].map(|floods| Program::Evict { steps: vec![rig.flood(); floods], stride: line });
    log.must_miss = log.pair(rig, floods, l2)?.0;
    Ok(())
}

/// This process has other physical pages than the one that was timed, so it needs a set of its own.
fn own_set(rig: &mut Rig, work: &Work) -> Result<Option<FoundSet>> {
    let lines = work
        .rings
        .iter()
        .filter(|spec| spec.addresses == Addresses::Found)
        .map(|spec| spec.lines)
        .max();
    let last_name = work.sequences.iter().flat_map(|sequence| &sequence.0).max();
    if lines.is_none() && last_name.is_none() {
        return Ok(None);
    }
    let mut set = rig.find_set(|_| lines.unwrap_or(0))?;
    if let Some(last) = last_name {
        rig.grow_for_sequences(&mut set, last + 1)?;
    }
    Ok(Some(set))
}

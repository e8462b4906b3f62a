//! The dispatches that a profiler counts, and the log that lets their readings be joined.
//!
//! Each figure is the difference between a short and a long dispatch, so that whatever both have
//! in common (tables, instruction fetches, warm-up laps, a flush before each) drops out.

use serde::{Deserialize, Serialize};

use super::oracle::{Oracle, RingEvidence};
use super::rig::Rig;
use super::sequences::{self, Batch};
use super::stores::{self, StoreWork};
use super::{AnyOracle, RingSpec, Search, banks, census, sampling};
use crate::error::{ErrorKind, Result, or_reason};
use crate::kernel::{Kernel, Role, Variant};
use crate::pattern::{PIECE, Program, Reset, Ring, Stream, Workload};
use crate::record::{Addresses, Controls, FoundSet};

/// Loads by which the long dispatch exceeds the short one.
pub const SIGNAL_LOADS: u32 = 8192;
const EMPTY_DISPATCHES: usize = 5;
const SEQUENCE_REPEATS: usize = 5;
const USUAL_BANKS: usize = 32;
/// Other writes to memory come in bursts, which outweigh a ring's own in about one dispatch of four on an H200.
const STORE_REPEATS: usize = 4;
const USUAL_STORE_PAIRS: usize = 20 * STORE_REPEATS;
/// Lines in the ring of a bank.
pub const BANK_LINES: usize = 8;
/// A stream is spread over many channels, each of which needs a signal.
const STREAM_BYTES: u64 = 32 * SIGNAL_LOADS as u64 * PIECE;

/// What to count besides the controls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub rings: Vec<RingSpec>,
    pub sequences: Option<Batch>,
    /// The line size, to count some lines of each bank.
    pub banks: Option<u64>,
    pub streams: Vec<(Stream, Variant)>,
    /// Each after a small part of itself, which is subtracted.
    pub kernels: Vec<[Workload; 2]>,
    /// With these, writes to memory are counted too.
    pub stores: Option<StoreWork>,
}

impl Work {
    /// The pairs of dispatches that it counts.
    pub fn pairs(&self) -> usize {
        self.rings.len()
            + self.banks.map_or(0, |_| USUAL_BANKS)
            + self.streams.len()
            + self.kernels.len()
            + self.stores.as_ref().map_or(0, |_| USUAL_STORE_PAIRS)
            + SEQUENCE_REPEATS * self.sequences.as_ref().map_or(0, |batch| batch.all.len())
    }
}

/// Two counted dispatches, by their places in [`Log::kernels`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pair {
    pub short: usize,
    pub long: usize,
    /// How many more loads the long one makes.
    pub loads: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    pub rings: Vec<Option<(Pair, RingEvidence)>>,
    pub sequences: Vec<Vec<Pair>>,
    pub banks: Vec<Pair>,
    /// One for each of the work's streams, and then for each of its kernels.
    pub streams: Vec<Pair>,
    /// Rings of stores over one line of a set, two, and so on up to its ways; and last over twice those.
    /// Each is repeated.
    pub store_rings: Vec<Vec<Pair>>,
    /// One for each of the work's.
    pub written: Vec<Pair>,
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
        // Launches that missed the compute unit are counted too, and come first.
        let symbol = Kernel::of(program).symbol(variant, Role::Counted);
        self.kernels.extend(std::iter::repeat_n(symbol, rig.launches()));
        Ok((self.kernels.len() - 1, times.first().copied().unwrap_or(0.0)))
    }

    /// An uncounted dispatch before each leaves the same lines behind for both, whatever the
    /// profiler did in between. `prime` comes before that.
    fn primed_pair(
        &mut self,
        rig: &mut Rig,
        [short, long]: [Program; 2],
        variant: Variant,
        prime: impl Fn(&mut Rig) -> Result<()>,
    ) -> Result<(Pair, f64)> {
        let mut count = |program| {
            prime(rig)?;
            rig.time(&short, variant)?;
            self.count(rig, program, variant)
        };
        let ((first, _), (second, time)) = (count(&short)?, count(&long)?);
        Ok((Pair { short: first, long: second, loads: long.loads() - short.loads() }, time))
    }

    fn pair(&mut self, rig: &mut Rig, programs: [Program; 2], variant: Variant) -> Result<Pair> {
        Ok(self.primed_pair(rig, programs, variant, |_| Ok(()))?.0)
    }

    fn ring(&mut self, oracle: &mut Oracle, ring: &Ring, variant: Variant) -> Result<(Pair, f64)> {
        let own = oracle.subject().variant;
        let programs = [ring.program(0), ring.program(ring.laps_for(SIGNAL_LOADS))];
        self.primed_pair(oracle.rig(), programs, variant, |rig| {
            sampling::prime(rig, own, ring, variant)
        })
    }
}

/// Runs the counter controls and then `work`.
pub fn run(any: &mut AnyOracle, work: &Work, log: &mut Log) -> Result<()> {
    controls(any.gpu()?, log)?;
    let mut own = |addresses| match own_set(any, work, addresses) {
        Err(error) if error.kind() == ErrorKind::Inconclusive => {
            log.search_failure = Some(error.to_string());
            Ok(None)
        }
        other => other,
    };
    let (set, mapped) = (own(Addresses::Found)?, own(Addresses::Mapped)?);
    if let Some(line) = work.banks {
        let oracle = any.gpu()?;
        for mut lines in banks::of_lines(oracle, line)?.1 {
            lines.truncate(BANK_LINES);
            let pair = log.ring(oracle, &Ring::shuffled(lines, 0), oracle.subject().variant)?.0;
            log.banks.push(pair);
        }
    }
    for spec in &work.rings {
        let set = if spec.addresses == Addresses::Mapped { &mapped } else { &set };
        let counted = match (spec.ring(any, set.as_ref())?, any.gpu()?) {
            (Some(ring), oracle) => Some((
                log.ring(oracle, &ring, spec.variant)?.0,
                oracle.examine(&ring, spec.variant)?,
            )),
            (None, _) => None,
        };
        log.rings.push(counted);
    }
    for (rows, variant) in &work.streams {
        let laps = STREAM_BYTES.div_ceil(rows.bytes().max(PIECE)) as u32;
        let programs = [1, 1 + laps].map(|laps| Program::Stream { rows: rows.clone(), laps });
        let pair = log.pair(any.rig(), programs, *variant)?;
        log.streams.push(pair);
    }
    for both in &work.kernels {
        let programs = both.clone().map(|workload| Program::Generated { workload, laps: 1 });
        let whole = programs[1].clone();
        let prime = |rig: &mut Rig| rig.time(&whole, Variant::PLAIN).map(drop);
        let (pair, _) = log.primed_pair(any.rig(), programs, Variant::PLAIN, prime)?;
        log.streams.push(pair);
    }
    if let Some(work) = &work.stores {
        log.search_failure = or_reason(count_stores(any, work, log))?.err();
    }
    match work.sequences.as_ref().zip(set) {
        Some((batch, set)) => count_sequences(any.gpu()?, batch, &set, log),
        None => Ok(()),
    }
}

fn count_stores(any: &mut AnyOracle, work: &StoreWork, log: &mut Log) -> Result<()> {
    let (mut set, oracle) = (any.find_set(|_| 0)?, any.gpu()?);
    let (ways, variant) = (set.ways as usize, oracle.subject().variant);
    let lines = stores::near_lines(oracle, &mut set, &work.sharing, 2 * ways)?;
    for length in (1..=ways).chain([2 * ways]) {
        // This also clears other lines out of the set, which a fixed order might shelter.
        let _ = Search::new(oracle).overflows(&lines[..length])?;
        let programs = stores::ring(oracle, &lines[..length]);
        let pairs = (0..STORE_REPEATS).map(|_| log.pair(oracle.rig(), programs.clone(), variant));
        let pairs = pairs.collect::<Result<_>>()?;
        log.store_rings.push(pairs);
    }
    let starts = Vec::from_iter(lines.iter().map(|line| line / work.line * work.line));
    for &written in &work.written {
        let programs = stores::written(oracle, &starts, written);
        let pair = log.pair(oracle.rig(), programs, variant)?;
        log.written.push(pair);
    }
    Ok(())
}

fn count_sequences(
    oracle: &mut Oracle,
    batch: &Batch,
    set: &FoundSet,
    log: &mut Log,
) -> Result<()> {
    for sequence in &batch.all {
        let (accesses, prefix) =
            (batch.accesses(oracle, set, sequence)?, sequences::prefix(set, Reset::Full));
        let (variant, (programs, tidying)) = if batch.are_alike(&accesses) {
            let timed = [Vec::new(), accesses.iter().map(|access| access.offset).collect()];
            (batch.variant, (timed.map(|timed| Program::trace(prefix.clone(), timed)), None))
        } else {
            let own = oracle.subject().variant;
            (own, Program::mixed_apart(sequences::lead_in(oracle, set, Reset::Full), &accesses))
        };
        let mut pairs = Vec::new();
        for _ in 0..SEQUENCE_REPEATS {
            pairs.push(log.pair(oracle.rig(), programs.clone(), variant)?);
            tidying.iter().try_for_each(|tidying| oracle.rig().tidy(tidying, variant))?;
        }
        log.sequences.push(pairs);
    }
    Ok(())
}

fn controls(oracle: &mut Oracle, log: &mut Log) -> Result<()> {
    let (variant, line) = (oracle.subject().variant, oracle.subject().geometry.line);
    let one_line = Ring::strided(line, 1, 0);
    for _ in 0..EMPTY_DISPATCHES {
        let (place, _) = log.count(oracle.rig(), &one_line.program(0), variant)?;
        log.empty.push(place);
    }
    let (must_hit, time) = log.ring(oracle, &one_line, variant)?;
    log.must_hit = must_hit;
    log.must_hit_was_fast =
        !oracle.missed_on_average(one_line.offsets()[0], time / must_hit.loads as f64)?;
    // A profiler may replay a dispatch, so this control does its own evicting.
    let floods =
        [1, 2].map(|floods| Program::Evict { steps: vec![oracle.flood(); floods], stride: line });
    log.must_miss = log.pair(oracle.rig(), floods, variant)?;
    Ok(())
}

/// This process has other physical pages than the one that was timed, so it needs a set of its own.
fn own_set(oracle: &mut AnyOracle, work: &Work, addresses: Addresses) -> Result<Option<FoundSet>> {
    let rings = work.rings.iter().filter(|spec| spec.addresses == addresses);
    match (addresses, &work.sequences, rings.map(|spec| spec.lines).max()) {
        (Addresses::Mapped, _, Some(lines)) => {
            let wanted = census::Wanted { skips_banks: true, ..Default::default() };
            census::fullest_set(oracle.gpu()?, |_| lines, wanted)?.1.map(Some)
        }
        (Addresses::Found, Some(batch), _) => batch.set(oracle.gpu()?).map(Some),
        (.., lines) => lines.map(|lines| oracle.find_set(|_| lines)).transpose(),
    }
}

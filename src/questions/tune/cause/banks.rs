//! Whether the lines that the card asks for at one moment share a few banks. Streams read them, as
//! those can read any list, and so few lines that none need miss.

use std::ops::Range;

use rand::seq::IndexedRandom;

use super::pair::{CHANCE, Pair};
use super::requests::{different, lines_of_wave};
use crate::error::Result;
use crate::instrument::Oracle;
use crate::instrument::race::{self, CLEAR, MOST_LISTED_ROWS, SCREENING_ROUNDS};
use crate::instrument::throughput::{self, Arm};
use crate::pattern::{GRANULE, STEP, Starts, Stream, Strided, TABLE_WORDS, Workload};

/// Choices of a few lines.
const DRAWS: usize = 9;

/// What the blocks that run at once must ask of L2, however much L1 keeps.
struct Moment {
    /// The offset of the line of each request.
    requests: Vec<u64>,
    /// How many such a launch has.
    times: f64,
}

impl Moment {
    fn of(oracle: &mut Oracle, workload: &Workload) -> Self {
        let resident = workload.resident_blocks(oracle.target(), oracle.compute_units());
        let (line, wave) = (oracle.subject().geometry.line, oracle.target().wave_lanes() as usize);
        let lines = |accesses: &[Strided], blocks: Range<u64>, step: u64| {
            let mut lines = Vec::new();
            for access in accesses {
                let threads = workload.thread_offsets(access);
                for start in blocks.clone().map(|block| workload.start(access, block, step)) {
                    lines.extend(
                        threads.chunks(wave).flat_map(|lanes| lines_of_wave(start, lanes, line)),
                    );
                }
            }
            lines
        };
        let (cached, others): (Vec<Strided>, Vec<Strided>) = workload
            .accesses
            .iter()
            .partition(|access| access.operation.may_hit_l1(oracle.target()));
        // A thread that walks along a line takes some steps to need another.
        let strides = cached.iter().map(|access| access.strides[STEP].unsigned_abs());
        let span = strides.filter_map(|stride| line.checked_div(stride)).fold(1, u64::max);
        let span = span.min(workload.steps());
        let (spans, first) = (workload.steps() / span, workload.blocks() / resident / 2 * resident);
        let blocks = first..first + resident;
        let (step, kept) = match spans {
            1 => (0, lines(&cached, first.saturating_sub(resident)..first, workload.steps() - 1)),
            _ => (span, lines(&cached, blocks.clone(), span - 1)),
        };
        let ends = [step, step + span - 1].map(|step| lines(&cached, blocks.clone(), step));
        let (mut requests, kept) = (different(ends.concat()), different(kept));
        requests.retain(|line| kept.binary_search(line).is_err());
        let mut times = (workload.blocks() * spans) as f64 / resident as f64;
        if !others.is_empty() {
            // These come anew at each step, so they go with one step's share of the loads.
            let share =
                requests.choose_multiple(&mut oracle.random, requests.len() / span as usize);
            requests = share.copied().chain(lines(&others, blocks, step)).collect();
            times *= span as f64;
        }
        Self { requests, times }
    }

    /// The whole card asks for one granule of each of `count` of its lines.
    fn arm(&self, oracle: &mut Oracle, count: usize) -> Arm {
        let lines =
            Vec::from_iter(self.requests.choose_multiple(&mut oracle.random, count).copied());
        let rows = throughput::filling_rows(oracle.compute_units()).min(MOST_LISTED_ROWS);
        let rows = rows.next_multiple_of(lines.len() as u32);
        Arm::new(Stream::tiles(Starts::Listed(lines), rows, GRANULE), oracle.subject().variant)
    }
}

/// The evidence, if they do and that alone keeps the kernel from the padded rate.
pub fn crowded(oracle: &mut Oracle, pair: &Pair) -> Result<Option<String>> {
    let moments = pair.both().map(|own| Moment::of(oracle, own));
    let ways = oracle.subject().geometry.ways as usize;
    if moments.iter().any(|own| own.requests.len() < ways) {
        return Ok(None);
    }
    let draw = |oracle: &mut Oracle| moments.each_ref().map(|own| own.arm(oracle, ways));
    let gain = race::gain_over_draws(oracle, DRAWS, draw)?;
    let Some(gain) = gain.filter(|gain| gain.median > CLEAR) else {
        return Ok(None);
    };

    let (given, mut arms) = (&moments[0], vec![Arm::of_kernel(pair.padded.clone())]);
    // A set may have fewer ways than is stated.
    let counts = (1..=given.requests.len().min(TABLE_WORDS).ilog2()).map(|power| 1 << power);
    arms.extend(counts.map(|count| given.arm(oracle, count)));
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
    let best = arms[1..].iter().map(|arm| arm.gain_over(&arms[0]).median).fold(0.0, f64::max);
    let needed =
        (given.requests.len() as u64 * GRANULE) as f64 * given.times / pair.padded.bytes() as f64;
    Ok((best > 0.0 && needed > CHANCE * best).then(|| {
        format!(
            "{ways} of its lines, no more than a set is said to hold, are {:.1} times slower than padded ones, and no choice of them reaches the padded rate",
            gain.median
        )
    }))
}

//! Whether misses set the pace, and if so, whether there are more of them or each costs more.

use std::collections::BTreeSet;

use super::pair::{self, CHANCE, Pair};
use super::requests::Requests;
use crate::cache::Geometry;
use crate::error::Result;
use crate::instrument::race::{CLEAR, SCREENING_ROUNDS, SURELY_GOOD};
use crate::instrument::throughput::{self, Arm};
use crate::instrument::{Oracle, replay};
use crate::limits;
use crate::pattern::{BLOCK, Operation, STEP, Strided, Workload};
use crate::record::Cause;

const MOST_HALVINGS: usize = 10;
/// Rows of this many times L2's size come from memory.
const STREAMED: u64 = 16;
const FEW_ROWS: u32 = 8;
const ROWS_A_BLOCK: u64 = 256;

/// The whole kernel, the first half of its grid, the first quarter and so on. Where the grid's last
/// dimension is free, it repeats the part, so that the card has as much to do.
fn parts(whole: &Workload) -> Vec<Workload> {
    let halved = |part: &Workload| {
        let axis = BLOCK.rev().find(|&axis| part.counts[axis] > 1)?;
        Some(part.clone().with_count(axis, part.counts[axis] / 2))
    };
    let last = BLOCK.end - 1;
    let repeated = |part: Workload| {
        let times = (whole.blocks() / part.blocks()).min(limits::AXES[last].into());
        if part.counts[last] == 1 { part.with_count(last, times as u32) } else { part }
    };
    std::iter::successors(Some(whole.clone()), halved)
        .take(1 + MOST_HALVINGS)
        .map(repeated)
        .collect()
}

/// For each access the least distance of its rows that the pad changes, without the pad and with it,
/// and its width.
fn pitches(pair: &Pair, line: u64) -> BTreeSet<([u64; 2], u64)> {
    let of_access = |(given, padded): (&Strided, &Strided)| {
        let both = given.strides.iter().zip(padded.strides);
        let both = both.map(|(given, padded)| [given.unsigned_abs(), padded.unsigned_abs()]);
        Some((both.filter(|&[a, b]| a != b && a.min(b) >= line).min()?, given.bytes))
    };
    pair.given.accesses.iter().zip(&pair.padded.accesses).filter_map(of_access).collect()
}

/// For each pitch, a kernel whose every load misses: each thread walks a row, and loads from each line once.
fn streamed(oracle: &Oracle, (pitches, bytes): ([u64; 2], u64)) -> [Workload; 2] {
    let (Geometry { size, line, .. }, [given, padded]) = (oracle.subject().geometry, pitches);
    let (most, lines) = (STREAMED * size / line, given.min(padded) / line);
    let filling = throughput::filling_rows(oracle.compute_units()).into();
    let rows = (oracle.buffer() / given.max(padded)).clamp(1, (most / lines).max(filling));
    let (threads, steps) = (rows.min(ROWS_A_BLOCK), lines.min(most.div_ceil(rows)));
    let counts = [threads, 1, 1, rows / threads, 1, 1, steps.min(limits::AXES[STEP].into())];
    pitches.map(|pitch| {
        let strides = [pitch, 0, 0, threads * pitch, 0, 0, line].map(|own| own as i64);
        let operation = Operation::load(oracle.subject().variant);
        let accesses = vec![Strided { operation, bytes, origin: 0, strides }];
        Workload { counts: counts.map(|own| own as u32), accesses }
    })
}

/// Whether the banks could serve `streamed` much faster: so few of its lines that none need miss are.
fn banks_keep_up(oracle: &mut Oracle, streamed: &Workload) -> Result<bool> {
    let rows = streamed.counts[0].min(FEW_ROWS);
    let blocks = streamed.blocks() * streamed.threads() / u64::from(rows);
    let mut few = streamed.clone().with_count(0, rows).with_count(BLOCK.start, blocks as u32);
    few.accesses[0].strides[BLOCK.start..].fill(0);
    Ok(pair::duel(oracle, streamed, &few)?.low > CHANCE)
}

fn spared_misses(oracle: &mut Oracle, pair: &Pair) -> Result<Option<String>> {
    let (target, compute_units) = (oracle.target(), oracle.compute_units());
    let line = oracle.subject().geometry.line;
    let [given, padded] =
        pair.both().map(|workload| Requests { workload, target, compute_units, line });
    let rounds = given.first_rounds().zip(padded.first_rounds());
    replay::spared_misses(oracle, given.rounds(), rounds.map(Into::into))
}

/// For a kernel whose pace L1 does not set.
pub fn cause(oracle: &mut Oracle, pair: &Pair) -> Result<Option<(Cause, String)>> {
    let parts = pair.both().map(|own| parts(&pair::past_l1(oracle, own)));
    let count = parts[0].len();
    let all = [pair.given.clone()].into_iter().chain(parts.into_iter().flatten());
    let mut arms = Vec::from_iter(all.map(Arm::of_kernel));
    throughput::race(oracle, &mut arms, SCREENING_ROUNDS)?;
    let (given, (given_parts, padded_parts)) = (&arms[0], arms[1..].split_at(count));
    let speed_up = |parts: &[Arm], nth: usize| parts[nth].gain_over(&parts[0]);

    // Fewer lines spread over the banks no better, so if they are much faster, they miss less.
    let is_faster = |&nth: &usize| {
        given_parts[nth].gain_over(given).low.min(speed_up(given_parts, nth).low) > CHANCE
    };
    let Some(faster) = (1..count).find(is_faster) else { return Ok(None) };
    let evidence = format!(
        "on 1/{} of its data the same accesses are {:.1} times faster",
        1 << faster,
        given_parts[faster].gain_over(given).median
    );
    // The pad may speed up misses, or else only spare some.
    let (mut spares_only, mut cheaper) = (true, None);
    for pitch in pitches(pair, oracle.subject().geometry.line) {
        let [given, padded] = streamed(oracle, pitch);
        let gain = pair::duel(oracle, &given, &padded)?;
        spares_only &= gain.high < SURELY_GOOD;
        if gain.low > CLEAR && banks_keep_up(oracle, &given)? {
            cheaper = Some(gain.median);
        }
    }
    let held = (1..count).find(|&nth| speed_up(padded_parts, nth).low > CLEAR);
    // If less data speeds the padded kernel up too, it may miss as often, and only spread its misses better.
    if spares_only && held.is_none() {
        // The kernel's own rows may crowd channels that the streamed ones do not, so only a count will do.
        let spared = spared_misses(oracle, pair)?;
        return Ok(spared.map(|spared| (Cause::Sets, format!("{evidence}, and {spared}"))));
    }
    // Where L2 begins to hold the padded kernel it does the given one too, so its sets are not at fault.
    let holds_both = held.is_some_and(|nth| {
        SURELY_GOOD * speed_up(given_parts, nth).median > speed_up(padded_parts, nth).median
    });
    Ok(cheaper.filter(|_| holds_both).map(|gain| {
        let rows = format!("the pad makes rows that all miss {gain:.1} times faster");
        (Cause::Memory, format!("{evidence}, and {rows}"))
    }))
}

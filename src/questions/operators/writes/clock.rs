//! What the clock can see of stores.

use super::verdict::{self, Seen};
use crate::error::{Error, Result, or_reason};
use crate::instrument::evidence::{Lookup, Tally};
use crate::instrument::stores::Written;
use crate::instrument::throughput::{self, Arm};
use crate::instrument::{Oracle, sequences, stores};
use crate::pattern::{
    ACCESS_ALIGNMENT, Access, Kind, Operation, PIECE, Program, Reset, Starts, Stream, reset_lines,
};
use crate::questions::operators::counts;
use crate::questions::operators::trial::OnDevice;
use crate::record::{Answer, Estimate, FoundSet, Sharing};
use crate::units::Bytes;

/// Laps that bring as many lines as ways into a set, under any policy that lets them all in.
const FILLING_LAPS: usize = 4;
const ROUNDS: usize = 7;
/// Bytes a second. An emulator is slower, and would take minutes over the race.
const LEAST_RATE: f64 = 1e9;
/// Stores outrun memory if they are this many times as fast.
const OUTRUNNING: f64 = 1.25;

/// A set, with as many of its near lines as it has ways.
struct Lines {
    set: FoundSet,
    near: Vec<u64>,
}

/// `sets` have lines for the trials of operations, and `line` is their size.
pub fn measure(
    oracle: &mut Oracle,
    sets: &[FoundSet],
    line: u64,
    sharing: &Sharing,
) -> Result<Seen> {
    oracle.begin("trying stores", 0);
    let (mut all, ways) = (Vec::new(), sets[0].ways);
    for mut set in sets.iter().cloned() {
        let near = stores::near_lines(oracle, &mut set, sharing, ways as usize)?;
        // The first of them becomes the line under test, which the reset prefix leaves out of L2.
        let place = set.offsets.iter().position(|&line| line == near[0]).unwrap_or(0);
        set.offsets.swap(place, reset_lines(ways));
        all.push(Lines { set, near });
    }
    let inconclusive =
        |reason: String| (Answer::inconclusive(&reason), Answer::inconclusive(reason));
    let (allocates, sector) =
        or_reason(allocation(oracle, &all, line))?.unwrap_or_else(inconclusive);
    let checks = verdict::to_check(&allocates, &sector, line).into_iter();
    let checks = checks.map(|written| Ok((written, hits(oracle, &all, line, written)?)));
    Ok(Seen {
        ways,
        checks: or_reason(checks.collect())?.unwrap_or_default(),
        allocates,
        sector,
        cap: or_reason(cap(oracle, &all))?.ok().flatten(),
        outrunning: race(oracle, sharing)?
            .filter(|gain| gain.low > OUTRUNNING)
            .map(|gain| gain.median),
    })
}

/// How many of the timed loads among `accesses` miss, after the reset prefix.
fn misses(oracle: &mut Oracle, set: &FoundSet, accesses: &[Access]) -> Result<u64> {
    let program = Program::mixed(sequences::lead_in(oracle, set, Reset::Full), accesses);
    let seen = oracle.observe_repeatedly(&program, oracle.subject().variant)?;
    match seen.iter().all(|seen| matches!(seen, Lookup::Hit | Lookup::Miss)) {
        true => Ok(Tally::of(&seen).misses),
        false => Err(Error::inconclusive("loads after a store neither hit nor miss run after run")),
    }
}

/// What `ask` gives in every set.
fn in_all<T: PartialEq>(all: &[Lines], mut ask: impl FnMut(&Lines) -> Result<T>) -> Result<T> {
    let first = ask(&all[0])?;
    for lines in &all[1..] {
        if ask(lines)? != first {
            return Err(Error::inconclusive("stores do not do the same in every set"));
        }
    }
    Ok(first)
}

/// Whether the load of `written` hits, in a line that L2 lacked.
fn hits(oracle: &mut Oracle, all: &[Lines], line: u64, written: Written) -> Result<bool> {
    let load = Operation::load(oracle.subject().variant);
    in_all(all, |lines| {
        let start = lines.near[0] / line * line;
        let watched = Access::watched(start + written.place, load);
        let accesses = stores::writing(start, written.bytes).chain([watched]);
        Ok(misses(oracle, &lines.set, &Vec::from_iter(accesses))? == 0)
    })
}

fn allocation(
    oracle: &mut Oracle,
    all: &[Lines],
    line: u64,
) -> Result<(Answer<bool>, Answer<u64>)> {
    let mut hits = |bytes, place| hits(oracle, all, line, Written { bytes, place });
    if hits(0, 0)? {
        return Err(Error::inconclusive(
            "a line stays in its set through any number of others, so no store can be made to miss",
        ));
    }
    let lengths = (ACCESS_ALIGNMENT.ilog2()..=line.ilog2()).map(|bit| 1 << bit);
    let hitting = lengths.map(|bytes| Ok((bytes, hits(bytes, 0)?))).collect::<Result<Vec<_>>>()?;
    let Some(&(least, _)) = hitting.iter().find(|own| own.1) else {
        return without_hits(oracle, all, line);
    };
    let sector = if !hitting.is_sorted_by_key(|own| own.1) || hits(least - ACCESS_ALIGNMENT, 0)? {
        Answer::inconclusive("the written bytes after which a load hits are no aligned block")
    } else if least == ACCESS_ALIGNMENT && hits(least, ACCESS_ALIGNMENT)? {
        Answer::measured(
            0,
            "after one word is written, a load of the next hits too, so the store fetched it",
        )
    } else {
        let fewer = least - ACCESS_ALIGNMENT;
        Answer::measured(
            least,
            format!(
                "a load hits once {least} B are written, and misses {}, so a store does not fetch the line",
                if fewer == 0 { "in the next word".to_owned() } else { format!("after {fewer} B") }
            ),
        )
    };
    let reason =
        format!("a line that a load would miss is hit once {} of it are written", Bytes(least));
    Ok((Answer::measured(true, reason), sector))
}

/// A store may still take a way, which shows in the line that it pushes out.
fn without_hits(
    oracle: &mut Oracle,
    all: &[Lines],
    line: u64,
) -> Result<(Answer<bool>, Answer<u64>)> {
    let takes_a_way = in_all(all, |lines| {
        let (set, operation) = (&lines.set, Operation::plain(Kind::Store));
        let stage = &mut OnDevice { oracle, set, line: 0, operation, reset: Reset::Full };
        counts::displaces(stage)?.ok_or_else(|| Error::inconclusive("the counts did not repeat"))
    })?;
    let seen = format!("a load misses even after all {} of its line are written", Bytes(line));
    Ok(match takes_a_way {
        true => (
            Answer::measured(true, "a store that misses pushes another line out"),
            Answer::inconclusive(seen),
        ),
        false => (
            Answer::measured(false, format!("{seen}, and a store that misses pushes no line out")),
            Answer::inconclusive("there is none, as a store that misses takes no way"),
        ),
    })
}

/// The most dirty lines that a set holds before it evicts one, if it ever does.
fn cap(oracle: &mut Oracle, all: &[Lines]) -> Result<Option<u32>> {
    let (load, ways) = (Operation::load(oracle.subject().variant), all[0].set.ways);
    // The lines that a full set loses when so many are stored to.
    let mut lost = |stored: u32| {
        in_all(all, |Lines { set, near }| {
            let laps = near
                .repeat(FILLING_LAPS)
                .into_iter()
                .flat_map(|line| [Access::untimed(line, load); 2]);
            let stores = near[..stored as usize].iter().copied().map(stores::store);
            let loads = near.iter().map(|&line| Access::watched(line, load));
            misses(oracle, set, &Vec::from_iter(laps.chain(stores).chain(loads)))
        })
    };
    let cap = ways - lost(ways)? as u32;
    Ok(((1..ways).contains(&cap) && lost(cap)? == 0 && lost(cap + 1)? == 1).then_some(cap))
}

/// How many times as fast stores within L2 are as the faster of stores and loads beyond it. Absent
/// where the two cannot be set up.
fn race(oracle: &mut Oracle, sharing: &Sharing) -> Result<Option<Estimate>> {
    let (subject, groups) = (oracle.subject(), sharing.groups.len() as u64);
    let (stated, variant) = (subject.geometry.size, subject.variant);
    let (own, all) =
        if sharing.is_mirrored { (stated / groups, stated) } else { (stated, stated * groups) };
    let (within, beyond) = ((own / 2).next_multiple_of(PIECE), (4 * all).next_multiple_of(PIECE));
    // L2 might write through to an L3 that the larger stretch does not fit.
    let fits_l3 = oracle.rig().describe().l3.as_ref().is_none_or(|l3| beyond <= l3.value / 2);
    if beyond > oracle.buffer() || !fits_l3 {
        return Ok(None);
    }
    let mut trial = [Arm::of_stores(within, variant)];
    throughput::race(oracle, &mut trial, 1)?;
    if trial[0].rate().median < LEAST_RATE {
        return Ok(None);
    }
    let loads = |bytes: u64| {
        let starts = Starts::Pitched { pitch: PIECE, align: 1 };
        Arm::new(Stream::tiles(starts, (bytes / PIECE) as u32, PIECE), variant)
    };
    let mut arms =
        [trial[0].afresh(), Arm::of_stores(beyond, variant), loads(beyond), loads(within)];
    throughput::race(oracle, &mut arms, ROUNDS)?;
    // Loads that L2 itself holds up say nothing of what memory can do.
    if arms[3].gain_over(&arms[2]).low <= OUTRUNNING {
        return Ok(None);
    }
    Ok(arms[1..3].iter().map(|arm| arms[0].gain_over(arm)).min_by(|a, b| a.low.total_cmp(&b.low)))
}

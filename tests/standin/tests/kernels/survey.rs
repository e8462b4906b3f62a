//! What the survey kernel promises.

use setclash_standin::{Access, Level};

use crate::contract::{TIMER_OVERHEAD, check_arguments, one_set, reload, scattered};
use crate::rig::{Checked, Rig, Run, promise};

const WORKGROUP: usize = 1024;
/// The neighbouring granules that one wave times.
const SHARE: usize = 32;
const PAGE_GRANULES: u32 = 1 << 16;
const REFILL: u32 = 65_000;

/// What `second` asks for, besides the refill.
#[derive(Clone, Copy)]
struct Shape {
    halvings: u32,
    waves: usize,
}

const ONE_WAVE: Shape = Shape { halvings: 0, waves: 1 };

pub fn check(rig: &mut Rig) -> Checked {
    check_arguments(rig, "survey")?;
    let ways = rig.target.l2.ways as usize;
    let set = one_set(rig, ways as u64 + 1);
    let run = run_survey(rig, &set, &[set[ways], set[0]], ONE_WAVE)?;
    let hit = reload(rig, Level::L2);
    let levels = [hit, hit, reload(rig, Level::Memory), hit];
    let times = times(&run).into_iter().flatten();
    promise(
        times.zip(levels).all(|(time, level)| rig.took(time, level, TIMER_OVERHEAD)),
        "survey tells a line that is there from one that was evicted",
    )?;

    let all = WORKGROUP / rig.kernel("survey")?.metadata.wavefront_size as usize;
    check_lengths(rig, all)?;
    [1, 3, all].into_iter().try_for_each(|waves| check_hits_and_misses(rig, waves))?;
    // Only the first wave hits, so it would run ahead of the others.
    let mut uneven = scattered(5 * WORKGROUP);
    uneven.chunks_mut(WORKGROUP).for_each(|batch| batch[..64].fill(1));
    run_survey(rig, &uneven, &[], ONE_WAVE)?;
    rig.with_slowest_loads(|rig, _| run_survey(rig, &[1], &[2, 3], ONE_WAVE).map(drop))?;
    // Enough to wrap a 20-bit clock, with times that still fit their 16 bits.
    let usual = rig.gpu.latency;
    (rig.gpu.latency.l1, rig.gpu.latency.l2, rig.gpu.latency.memory) = (50_000, 50_000, 60_000);
    run_survey(rig, &[], &scattered(40), ONE_WAVE)?;
    rig.gpu.latency = usual;
    crate::pinning::check(rig, |rig| run_survey(rig, &[7, 8], &[9], ONE_WAVE))
}

/// Either part may be empty, fill its batches, or end within one, and within a wave's share.
fn check_lengths(rig: &mut Rig, all: usize) -> Checked {
    for (untimed, timed, halvings, waves) in [
        (0, 1, 0, 1),
        (1, 0, 0, 1),
        (WORKGROUP, 256, 0, 1),
        // Too long for LDS.
        (9001, 582, 0, 1),
        (700, 1, 1, 1),
        (300, 300, 3, 1),
        (300, 1, 7, 1),
        (300, 1, 10, 1),
        (0, 1, 0, all),
        (1, 0, 0, all),
        (70, 4 * SHARE, 4, 2),
        (70, 4 * SHARE, 3, 3),
        // More waves time than read.
        (300, all * SHARE + 1, 2, all),
    ] {
        let granules = scattered(untimed + timed);
        run_survey(rig, &granules[..untimed], &granules[untimed..], Shape { halvings, waves })?;
    }
    Ok(())
}

/// Times two batches and part of a third, of lines of which some were read before.
fn check_hits_and_misses(rig: &mut Rig, waves: usize) -> Checked {
    let granules_a_line = rig.target.l2.line as u32 / 32;
    let count = (2 * waves * SHARE + SHARE + 5) as u32;
    let lines = Vec::from_iter((0..count).map(|line| line * granules_a_line));
    let was_read = |line: &u32| (line / granules_a_line) % 7 < 3;
    let read = Vec::from_iter(lines.iter().copied().filter(was_read));
    for is_in_order in [false, true] {
        rig.gpu.returns_loads_in_order = is_in_order;
        let times = times(&run_survey(rig, &read, &lines, Shape { halvings: 0, waves })?);
        let hit =
            |time| [Level::L1, Level::L2].iter().any(|&at| rig.took(time, at, TIMER_OVERHEAD));
        let missed = |time| rig.took(time, Level::Memory, TIMER_OVERHEAD);
        let mut timed = lines.iter().map(was_read).zip(times);
        if is_in_order && waves > 1 {
            let halfway = (rig.gpu.latency.l2 + rig.gpu.latency.memory) / 2;
            let late = timed.filter(|&(is_hit, [first, _])| is_hit && first > halfway).count();
            promise(late > read.len() / 5, "in order, many hits wait for another wave's miss")?;
        } else {
            promise(
                timed.all(|(is_hit, [first, second])| {
                    hit(second) && if is_hit { hit(first) } else { missed(first) }
                }),
                format_args!("survey sees the planted hits and misses with {waves} waves"),
            )?;
        }
    }
    rig.gpu.returns_loads_in_order = false;
    Ok(())
}

fn times(run: &Run) -> Vec<[u64; 2]> {
    run.out[4..].iter().map(|word| [word & 0xffff, word >> 16].map(u64::from)).collect()
}

/// What is loaded for a timed granule.
fn with_refill(&granule: &u32) -> [u32; 3] {
    let page = granule / PAGE_GRANULES;
    [page * PAGE_GRANULES + (REFILL + 1060 * page) % PAGE_GRANULES, granule, granule]
}

/// Whether each step's loads are all complete before the next step issues one.
fn are_apart<'a>(steps: impl Iterator<Item = &'a [Access]>) -> bool {
    let edges = steps.flat_map(|step| {
        [step.iter().map(|load| load.issued).min(), step.iter().map(|load| load.completed).max()]
    });
    edges.flatten().is_sorted()
}

fn run_survey(rig: &mut Rig, untimed: &[u32], timed: &[u32], shape: Shape) -> Checked<Run> {
    let Shape { halvings, waves } = shape;
    let singly = Vec::from_iter(timed.iter().flat_map(with_refill));
    let (table, granules) = ([untimed, timed].concat(), [untimed, &singly].concat());
    rig.plant(&granules)?;
    let values = [untimed.len() as u32, (waves as u32 - 1) << 24 | halvings << 16 | REFILL];
    let run = rig.launch_with("survey", [1, WORKGROUP as u32], &table, values, &[], timed.len())?;
    rig.check_granules("survey", &run, &granules)?;
    promise(rig.writes_nothing_else(&run), "survey writes nothing else")?;

    let mut loads = run.buffer_accesses.clone();
    loads.sort_by_key(|load| load.issued);
    let ((together, alone), batch) = (loads.split_at(untimed.len()), WORKGROUP >> halvings);
    let in_batches = together.chunks(batch).zip(untimed.chunks(batch)).all(|(loads, due)| {
        let due = Vec::from_iter(due.iter().map(|&granule| rig.address(granule)));
        loads.iter().all(|load| due.contains(&load.address))
    });
    let own = |wave| Vec::from_iter(alone.iter().filter(|load| load.wave == wave).copied());
    let by_wave = Vec::from_iter((0..waves as u32).map(own));
    promise(
        in_batches
            && are_apart(together.chunks(batch).chain([alone]))
            && by_wave.iter().all(|loads| are_apart(loads.chunks(1))),
        "survey reads a batch, or times a load, at a time",
    )?;

    let mut shares = Vec::from_iter(by_wave.iter().map(|loads| loads.chunks(3 * SHARE)));
    let dealt = (0..waves).cycle().map_while(|wave| shares[wave].next());
    let dealt = Vec::from_iter(dealt.flatten().copied());
    let due = singly.iter().map(|&granule| rig.address(granule));
    promise(dealt.iter().map(|load| load.address).eq(due), "the waves take their shares in turn")?;
    check_timed_batches(&run, &dealt, waves)?;

    let is_its_time = |time: u64, load: &Access| {
        let cycles = load.completed - load.issued;
        (cycles.min(0xffff)..=cycles + TIMER_OVERHEAD).contains(&time)
    };
    let all_match = times(&run).into_iter().zip(dealt.chunks(3)).all(|([first, second], loads)| {
        is_its_time(first, &loads[1]) && is_its_time(second, &loads[2])
    });
    promise(all_match, "survey puts a granule's two times in its word")?;
    Ok(run)
}

/// `dealt` has the loads of the timed granules in the table's order.
fn check_timed_batches(run: &Run, dealt: &[Access], waves: usize) -> Checked {
    let batches = dealt.chunks(3 * SHARE * waves);
    promise(are_apart(batches.clone()), "no wave starts a share before all have ended the last")?;
    let start_together = |batch: &[Access]| {
        batch.iter().step_by(3 * SHARE).all(|first| first.issued < batch[0].completed)
    };
    promise(batches.clone().all(start_together), "the waves time at once")?;
    let is_undisturbed = |batch: &[Access]| {
        let end = batch.iter().map(|load| load.completed).max().unwrap_or(0);
        let keeps_clear =
            |other: &Access| other.completed <= batch[0].issued || other.issued >= end;
        run.other_accesses.iter().all(keeps_clear)
    };
    promise(batches.clone().all(is_undisturbed), "survey touches no other memory while it times")
}

//! What the survey kernel promises.

use setclash_standin::{Access, Level};

use crate::contract::{TIMER_OVERHEAD, check_arguments, one_set, reload, scattered};
use crate::rig::{Checked, Rig, Run, promise};

const WORKGROUP: usize = 256;
const PAGE_GRANULES: u32 = 1 << 16;
const REFILL: u32 = 65_000;

pub fn check(rig: &mut Rig) -> Checked {
    check_arguments(rig, "survey")?;
    let ways = rig.target.l2.ways as usize;
    let set = one_set(rig, ways as u64 + 1);
    let (run, hit) = (run_survey(rig, &set, &[set[ways], set[0]])?, reload(rig, Level::L2));
    let levels = [hit, hit, reload(rig, Level::Memory), hit];
    let times = run.out[4..].iter().flat_map(|word| [word & 0xffff, word >> 16]);
    promise(
        times.zip(levels).all(|(time, level)| rig.took(time.into(), level, TIMER_OVERHEAD)),
        "survey tells a line that is there from one that was evicted",
    )?;

    // Either part may be empty, fill its batches, or end within one. The last is too long for LDS.
    for (untimed, timed) in [(0, 1), (1, 0), (256, 256), (9001, 2 * WORKGROUP + 70)] {
        let granules = scattered(untimed + timed);
        run_survey(rig, &granules[..untimed], &granules[untimed..])?;
    }
    for halvings in [1, 5, 8] {
        run_halved(rig, &scattered(300), &[5], halvings)?;
    }
    // Only the first wave hits, so it would run ahead of the others.
    let mut uneven = scattered(5 * WORKGROUP);
    uneven.chunks_mut(WORKGROUP).for_each(|batch| batch[..64].fill(1));
    run_survey(rig, &uneven, &[])?;
    rig.with_slowest_loads(|rig, _| run_survey(rig, &[1], &[2, 3]).map(drop))?;
    // Enough to wrap a 20-bit clock, with times that still fit their 16 bits.
    let usual = rig.gpu.latency;
    (rig.gpu.latency.l1, rig.gpu.latency.l2, rig.gpu.latency.memory) = (50_000, 50_000, 60_000);
    run_survey(rig, &[], &scattered(40))?;
    rig.gpu.latency = usual;
    crate::pinning::check(rig, |rig| run_survey(rig, &[7, 8], &[9]))
}

fn run_survey(rig: &mut Rig, untimed: &[u32], timed: &[u32]) -> Checked<Run> {
    run_halved(rig, untimed, timed, 0)
}

fn run_halved(rig: &mut Rig, untimed: &[u32], timed: &[u32], halvings: u32) -> Checked<Run> {
    let batch = WORKGROUP >> halvings;
    let with_refill = |&granule: &u32| {
        let page = granule / PAGE_GRANULES;
        [page * PAGE_GRANULES + (REFILL + 1060 * page) % PAGE_GRANULES, granule, granule]
    };
    let singly = Vec::from_iter(timed.iter().flat_map(with_refill));
    let (table, granules) = ([untimed, timed].concat(), [untimed, &singly].concat());
    rig.plant(&granules)?;
    let (grid, values) = ([1, WORKGROUP as u32], [untimed.len() as u32, halvings << 16 | REFILL]);
    let run = rig.launch_with("survey", grid, &table, values, &[], timed.len())?;
    rig.check_granules("survey", &run, &granules)?;
    promise(rig.writes_nothing_else(&run), "survey writes nothing else")?;

    let mut loads = run.buffer_accesses.clone();
    loads.sort_by_key(|load| load.issued);
    let (together, alone) = loads.split_at(untimed.len());
    let addresses = |granules: &[u32]| Vec::from_iter(granules.iter().map(|&g| rig.address(g)));
    let in_batches = together.chunks(batch).zip(untimed.chunks(batch)).all(|(loads, due)| {
        let due = addresses(due);
        loads.iter().all(|load| due.contains(&load.address))
    });
    let in_order = alone.iter().map(|load| load.address).eq(addresses(&singly));
    let steps = Vec::from_iter(together.chunks(batch).chain(alone.chunks(1)));
    let apart =
        steps.windows(2).all(|pair| pair[0].iter().all(|load| load.completed <= pair[1][0].issued));
    promise(in_batches && in_order && apart, "survey reads a batch, or times a load, at a time")?;

    let is_its_time = |time: u32, load: &Access| match rig.gpu.latency.of(load.level) {
        0xffff.. => time == 0xffff,
        _ => rig.took(time.into(), load.level, TIMER_OVERHEAD),
    };
    let all_match = run.out[4..].iter().zip(alone.chunks(3)).all(|(word, loads)| {
        is_its_time(word & 0xffff, &loads[1]) && is_its_time(word >> 16, &loads[2])
    });
    promise(all_match, "survey puts a granule's two times in its word")?;
    Ok(run)
}

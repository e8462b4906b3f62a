//! What the header of each emitted file promises, held against runs of its kernels.

use setclash_standin::{AccessKind, Latency, Level};

use crate::rig::{BUFFER_SIZE, Checked, GRANULE, Rig, Run, promise};
use crate::source::{OPERATIONS, STREAMS, Source};

const KERNELS: [&str; 5] = ["fill", "locate", "ring", "trace", "evict"];
pub const FILL_BIAS: u32 = 0x5e7c_1a54;
pub const TABLE_WORDS: usize = 8192;
/// Cycles that the kernel's own instructions may add to a ring's load, and to a load timed singly.
const RING_OVERHEAD: u64 = 12;
pub const TIMER_OVERHEAD: u64 = 32;

pub fn check(source: &Source) -> Checked {
    if source.variant == OPERATIONS {
        return crate::mixed::check(source);
    }
    let rig = &mut Rig::new(source)?;
    match source.module {
        Some(STREAMS) => return crate::streams::check(rig),
        Some(_) => return crate::survey::check(rig),
        None => {}
    }
    KERNELS.into_iter().try_for_each(|name| check_arguments(rig, name))?;
    check_fill(rig)?;
    crate::pinning::check_locate(rig)?;
    check_ring(rig)?;
    check_trace(rig)?;
    check_evict(rig)?;
    rig.with_slowest_loads(|rig, _| {
        run_trace(rig, &[1], 1, &[2, 3])?;
        run_evict(rig, &[[2, 0], [3, 0]], 1).map(drop)
    })?;
    crate::pinning::check(rig, |rig| rig.measure("ring", 32, &[7], [1, 1], &[7, 7]))?;
    crate::pinning::check(rig, |rig| rig.measure("trace", 32, &[7, 9], [1, 1], &[7, 9]))?;
    // Enough lines for several waves.
    let granules = Vec::from_iter((7..107).chain([7]));
    crate::pinning::check(rig, |rig| rig.measure("evict", 256, &[7, 100, 7, 0], [1, 0], &granules))
}

/// From the manuals' tables of cache bits, and on purpose not from the executor's.
fn bypasses_l1(rig: &Rig) -> bool {
    match rig.target.name {
        "gfx942" | "gfx950" => rig.has_bit("sc1") || rig.has_bit("nt"),
        "gfx1030" | "gfx1031" | "gfx1032" => rig.has_bit("glc") && rig.has_bit("dlc"),
        "gfx1200" | "gfx1201" => ["se", "dev", "sys"].iter().any(|scope| rig.has_bit(scope)),
        _ => rig.has_bit("glc"),
    }
}

/// What serves a line that was loaded a moment ago, if `in_l2` says what L2 would answer.
pub fn reload(rig: &Rig, in_l2: Level) -> Level {
    if bypasses_l1(rig) { in_l2 } else { Level::L1 }
}

/// Granules of one L2 set. The first lies in the first 4 GiB, and the last ones beyond 8 GiB.
pub fn one_set(rig: &Rig, lines: u64) -> Vec<u32> {
    let stride = rig.target.l2.set_stride();
    let apart = (600_u64 << 20).next_multiple_of(stride) + stride;
    (0..lines).map(|line| ((line * apart + 0x1100) / GRANULE) as u32).collect()
}

/// Seeded, and all over the buffer.
pub fn scattered(count: usize) -> Vec<u32> {
    let granules = (BUFFER_SIZE / GRANULE) as u32;
    // A few hundred pages are enough, and each one touched costs memory.
    (0..count as u32).map(|index| (index % 251 * 1_600_033 + index / 251) % granules).collect()
}

pub fn check_arguments(rig: &Rig, name: &str) -> Checked {
    let pointers = [("buffer", 0), ("table", 8), ("out", 16)]
        .map(|(name, offset)| (name, offset, 8, "global_buffer"));
    let values = ["words", "first", "second", "zero", "rows", "laps", "shift", "mask", "batch"];
    let values = values.into_iter().zip((24..).step_by(4));
    let values = Vec::from_iter(values.map(|(name, offset)| (name, offset, 4, "by_value")));
    // Decoding holds the metadata against the descriptor, and both against the registers used.
    let kernel = rig.kernel(name)?;
    let arguments = kernel.metadata.arguments.iter();
    let declared = arguments.map(|argument| {
        (argument.name.as_str(), argument.offset, argument.size, argument.kind.as_str())
    });
    let is_as_stated =
        declared.zip(pointers.iter().chain(&values)).all(|(found, stated)| found == *stated);
    let fills_its_size = kernel
        .metadata
        .arguments
        .last()
        .is_some_and(|last| last.offset + last.size == kernel.metadata.kernarg_size);
    promise(is_as_stated && fills_its_size, format_args!("{name} declares the header's arguments"))
}

fn check_fill(rig: &mut Rig) -> Checked {
    // Not a multiple of the grid, and past the 4 GiB boundary that lies 1 MiB into the buffer.
    for granules in [1, 70_001] {
        let run = rig.launch("fill", [3, 256], &[], [granules, 3 * 256])?;
        let stores = run.buffer_accesses.iter().filter(|access| access.kind == AccessKind::Store);
        let only_those = stores.count() == granules as usize && run.other_accesses.is_empty();
        promise(only_those, "fill stores once to each granule below `first`")?;
        let words = rig.words(rig.buffer, 8 * granules as usize)?;
        let is_right = (0..granules)
            .zip(words.chunks(8))
            .all(|(granule, words)| words[0] == granule + FILL_BIAS);
        promise(is_right, "fill starts each granule with its number and the bias")?;
        let may_drop_dirty_lines = rig.target.name.starts_with("gfx12");
        promise(!(may_drop_dirty_lines && rig.gpu.has_dirty_lines), "fill leaves no dirty line")?;
    }
    Ok(())
}

fn check_one_at_a_time(rig: &Rig, name: &str, run: &Run, granules: &[u32]) -> Checked {
    let loads = &run.buffer_accesses;
    let in_order =
        loads.iter().zip(granules).all(|(load, &granule)| load.address == rig.address(granule));
    promise(in_order, format_args!("{name} loads in the table's order"))?;
    let apart = loads.windows(2).all(|pair| pair[0].completed <= pair[1].issued);
    promise(apart, format_args!("{name} makes one load at a time"))
}

/// Returns the time of the timed loads.
fn run_ring(rig: &mut Rig, table: &[u32], warm: u32, timed: u32) -> Checked<u64> {
    let granules: Vec<_> = table.iter().copied().cycle().take((warm + timed) as usize).collect();
    let run = rig.measure("ring", 32, table, [warm, timed], &granules)?;
    check_one_at_a_time(rig, "ring", &run, &granules)?;
    Ok(u64::from(run.out[3]) << 32 | u64::from(run.out[2]))
}

fn check_ring(rig: &mut Rig) -> Checked {
    let ways = rig.target.l2.ways;
    for (lines, in_l2) in
        [(1, Level::L2), (2, Level::L2), (ways, Level::L2), (ways + 1, Level::Memory)]
    {
        let timed = 20 * lines;
        let time = run_ring(rig, &one_set(rig, lines), lines as u32, timed as u32)?;
        let (each, level) = (time / timed, reload(rig, in_l2));
        promise(
            rig.took(each, level, RING_OVERHEAD),
            format_args!("a ring of {lines} is served by {level:?}, not in {each} cycles"),
        )?;
    }
    let cold = run_ring(rig, &one_set(rig, ways), 0, ways as u32)? / ways;
    promise(rig.took(cold, Level::Memory, RING_OVERHEAD), "a ring with no warm-up misses")?;
    let empty = run_ring(rig, &one_set(rig, 3), 5, 0)?;
    promise(
        empty < Latency::default().l1,
        "a ring of no timed loads takes less time than one load",
    )?;
    run_ring(rig, &scattered(TABLE_WORDS), 7, TABLE_WORDS as u32 + 5)?;

    // Ordinary loads, but enough of them to wrap a 20-bit clock.
    let (long, level) = (9000, reload(rig, Level::L2));
    let each = run_ring(rig, &one_set(rig, 3), 3, long)? / u64::from(long);
    promise(
        rig.took(each, level, RING_OVERHEAD),
        format_args!("a long ring is timed as a short one is, not at {each} cycles a load"),
    )?;

    // So slow that the time needs its upper word, and in at least one of two runs a borrow or a carry.
    rig.with_slowest_loads(|rig, slow| {
        let loads = (1 << 32) / slow + 2;
        (0..2).try_for_each(|_| {
            let each = run_ring(rig, &one_set(rig, 5), 2, loads as u32)? / loads;
            promise(each.abs_diff(slow) < 100, "a ring's time has 64 bits")
        })
    })
}

/// Returns the levels that served the timed loads.
fn run_trace(rig: &mut Rig, warm: &[u32], laps: u32, timed: &[u32]) -> Checked<Vec<Level>> {
    let granules = [&warm.repeat(laps as usize), timed].concat();
    let run =
        rig.measure("trace", 32, &[warm, timed].concat(), [warm.len() as u32, laps], &granules)?;
    check_one_at_a_time(rig, "trace", &run, &granules)?;
    let (untimed, times) = run.out[4..].split_at(warm.len());
    promise(untimed == warm, "trace leaves the untimed granules as they were")?;
    let timed_loads = &run.buffer_accesses[granules.len() - timed.len()..];
    let levels: Vec<_> = timed_loads.iter().map(|load| load.level).collect();
    let all_match = times
        .iter()
        .zip(&levels)
        .all(|(&time, &level)| rig.took(time.into(), level, TIMER_OVERHEAD));
    promise(all_match, "trace puts each load's own time in its place")?;
    Ok(levels)
}

fn check_trace(rig: &mut Rig) -> Checked {
    let ways = rig.target.l2.ways as usize;
    let set = one_set(rig, ways as u64 + 1);
    let (hit, evicted) = (reload(rig, Level::L2), reload(rig, Level::Memory));
    // The new line takes the place of the least recently used one, which by then is the second.
    let levels = run_trace(rig, &set[..ways], 3, &[set[0], set[ways], set[0], set[1], set[ways]])?;
    promise(levels == [hit, Level::Memory, hit, evicted, hit], "a trace follows LRU")?;
    run_trace(rig, &set[..1], 1, &set[..1])?;
    run_trace(rig, &set[..2], 2, &[])?;
    let full = scattered(TABLE_WORDS);
    run_trace(rig, &full[..4095], 1, &full[4095..]).map(drop)
}

/// Each step is a granule and a count. Returns the times of the steps whose count is 0.
fn run_evict(rig: &mut Rig, steps: &[[u32; 2]], stride: u32) -> Checked<Vec<u64>> {
    let lines =
        |&[start, count]: &[u32; 2]| (0..count.max(1)).map(move |line| start + line * stride);
    let granules: Vec<_> = steps.iter().flat_map(lines).collect();
    let run = rig.measure("evict", 256, steps.as_flattened(), [stride, 0], &granules)?;

    let mut loads = run.buffer_accesses.clone();
    loads.sort_by_key(|load| load.issued);
    let (mut earlier, mut latest_completion, mut times) = (0, 0, Vec::new());
    for (&[start, count], result) in steps.iter().zip(run.out[4..].chunks(2)) {
        let own = &loads[earlier..][..count.max(1) as usize];
        earlier += own.len();
        if count == 0 {
            let is_alone = latest_completion <= own[0].issued
                && loads.get(earlier).is_none_or(|next| own[0].completed <= next.issued);
            promise(
                own[0].address == rig.address(start) && is_alone,
                "a timed load follows all earlier steps and precedes all later ones",
            )?;
            promise(
                rig.took(result[0].into(), own[0].level, TIMER_OVERHEAD),
                "evict puts each load's own time in its place",
            )?;
            times.push(result[0].into());
        } else {
            promise(result == [start, count], "evict leaves the reading steps as they were")?;
        }
        latest_completion = own.iter().map(|load| load.completed).fold(latest_completion, u64::max);
    }
    promise(rig.writes_nothing_else(&run), "evict writes nothing else")?;
    Ok(times)
}

fn check_evict(rig: &mut Rig) -> Checked {
    let l2 = rig.target.l2;
    let (ways, stride) = (l2.ways as u32, (l2.set_stride() / GRANULE) as u32);
    let target = *one_set(rig, 10).last().unwrap();
    let time = [target, 0];
    let read = |first_line: u32, count: u32| [target + first_line * stride, count];
    let steps = [time, read(1, ways - 1), time, read(100, ways), time, read(200, 777), time];
    let levels = [Level::Memory, reload(rig, Level::L2), reload(rig, Level::Memory), Level::Memory];
    let times = run_evict(rig, &steps, stride)?;
    let all_match =
        times.iter().zip(levels).all(|(&time, level)| rig.took(time, level, TIMER_OVERHEAD));
    promise(
        all_match,
        format_args!("it takes {ways} lines to evict one, but the times are {times:?}"),
    )?;

    let full: Vec<_> = scattered(TABLE_WORDS / 2)
        .into_iter()
        .zip([2, 0, 1].into_iter().cycle())
        .map(Into::into)
        .collect();
    run_evict(rig, &full, 4).map(drop)
}

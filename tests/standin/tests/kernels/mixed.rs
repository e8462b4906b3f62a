//! What operations.s promises, held against runs of its kernel.

use std::collections::{BTreeMap, BTreeSet};

use setclash_standin::{Access, AccessKind, CacheBits, Level};

use crate::contract::{FILL_BIAS, TABLE_WORDS, TIMER_OVERHEAD, check_arguments, scattered};
use crate::rig::{Checked, Rig, bits_of, content, promise};
use crate::source::Source;

const PREFIX: u32 = 1 << 31;
const UNCHECKED: u32 = 1 << 16;
const INVALIDATE: &str = "invalidate-l1";

#[derive(Clone, Copy)]
struct Step<'a> {
    operation: &'a str,
    granule: u32,
    offset: u32,
    is_checked: bool,
}

fn step(operation: &str, granule: u32) -> Step<'_> {
    Step { operation, granule, offset: 0, is_checked: true }
}

impl Step<'_> {
    fn kind_and_bits(&self) -> (AccessKind, CacheBits) {
        let kind = match self.operation.split('+').next() {
            Some("store") => AccessKind::Store,
            Some("atomic") => AccessKind::Atomic,
            _ => AccessKind::Load,
        };
        (kind, bits_of(self.operation))
    }

    fn address(&self, rig: &Rig) -> u64 {
        rig.address(self.granule) + u64::from(self.offset)
    }
}

/// The file's operations in the order of their numbers, as the comments on their labels name them.
fn listed(source: &Source) -> Vec<&str> {
    let name = |index| {
        let (_, rest) = source.text.split_once(&format!("\n.Lmixed_{index}:"))?;
        Some(rest.lines().next()?.split_once("; ")?.1).filter(|name| !name.contains(' '))
    };
    (0..).map_while(name).collect()
}

pub fn check(source: &Source) -> Checked {
    let (rig, operations) = (&mut Rig::new(source)?, &listed(source));
    check_arguments(rig, "mixed")?;
    check_list(rig, operations)?;
    check_each_operation(rig, operations)?;
    check_l1(rig, operations)?;
    check_planted_l2(rig, operations)?;
    let two = [step(operations[0], 7), step("store", 9)];
    rig.with_slowest_loads(|rig, _| run(rig, operations, &two).map(drop))?;
    crate::pinning::check(rig, |rig| rig.launch("mixed", [1, 32], &[7, 9], [0, 0]))?;

    let full = scattered(TABLE_WORDS).into_iter().map(|granule| step(operations[0], granule));
    run(rig, operations, &Vec::from_iter(full)).map(drop)
}

fn family(rig: &Rig) -> &'static str {
    &rig.target.name[..5]
}

fn check_list(rig: &Rig, operations: &[&str]) -> Checked {
    // From the manuals. Words in one string exclude each other.
    let (loads, stores, atomics, l2): (&[&str], &[&str], &[&str], _) = match family(rig) {
        "gfx94" | "gfx95" => {
            (&["sc0", "sc1", "nt"], &["sc0", "sc1", "nt"], &["sc0", "sc1", "nt"], "sc1")
        }
        "gfx10" => (&["glc", "slc", "dlc"], &["glc", "slc", "dlc"], &["glc", "slc"], "glc+dlc"),
        "gfx11" => (&["glc", "slc", "dlc"], &["glc", "slc", "dlc"], &["glc", "slc", "dlc"], "glc"),
        "gfx12" => (
            &["se dev sys", "nt ht lu nt-rt rt-nt nt-ht"],
            &["se dev sys", "nt ht wb nt-rt rt-nt nt-ht nt-wb"],
            &["se dev sys", "nt", "return"],
            "dev",
        ),
        _ => (&["glc", "slc"], &["glc", "slc"], &["glc", "slc"], "glc"),
    };
    let mut expected = BTreeSet::from([INVALIDATE.to_owned()]);
    for (kind, fields) in [("plain", loads), ("store", stores), ("atomic", atomics)] {
        let mut names = vec![kind.to_owned()];
        for field in fields {
            let longer = |name| field.split(' ').map(move |value| format!("{name}+{value}"));
            names.extend(names.clone().into_iter().flat_map(longer));
        }
        expected.extend(names.iter().map(|name| name.replace("plain+", "")));
    }
    // LLVM does not assemble this one.
    expected.remove("atomic+sys+nt+return");
    let is_whole = BTreeSet::from_iter(operations.iter().copied()).into_iter().eq(&expected);
    promise(
        is_whole && operations[0] == l2,
        format_args!("mixed has {expected:?} with {l2} first, not {operations:?}"),
    )
}

/// Checks all that holds for any table, and returns what served each step but the invalidations.
fn run(rig: &mut Rig, operations: &[&str], steps: &[Step]) -> Checked<Vec<Level>> {
    let mut table = Vec::new();
    for step in steps {
        let index = operations.iter().position(|&name| name == step.operation).unwrap() as u32;
        let prefix = index | step.offset << 8 | if step.is_checked { 0 } else { UNCHECKED };
        table.extend((prefix != 0).then_some(PREFIX | prefix));
        table.push(step.granule);
    }
    let accessing = Vec::from_iter(steps.iter().filter(|step| step.operation != INVALIDATE));
    let mut words = BTreeMap::new();
    for step in &accessing {
        let word = content(step.granule).wrapping_add(step.offset);
        rig.gpu.memory.write(step.address(rig), &word.to_le_bytes())?;
        words.insert(step.address(rig), word);
    }
    let run = rig.launch("mixed", [1, 32], &table, [0, 0])?;
    let accesses = &run.buffer_accesses;

    let addresses = accessing.iter().map(|step| step.address(rig));
    promise(
        accesses.iter().map(|access| access.address).eq(addresses),
        "mixed makes the table's accesses in order",
    )?;
    let mut sum = 0_u32;
    for (step, access) in accessing.iter().zip(accesses) {
        promise(
            (access.kind, access.bits) == step.kind_and_bits(),
            format_args!("`{}` has its own instruction and cache bits", step.operation),
        )?;
        match access.kind {
            AccessKind::Load if step.is_checked => sum = sum.wrapping_add(words[&access.address]),
            AccessKind::Store => _ = words.insert(access.address, step.granule + FILL_BIAS),
            _ => {}
        }
    }
    for (address, word) in words {
        promise(
            rig.words(address, 1)? == [word],
            "a store writes its granule and the bias, and nothing else changes a word",
        )?;
    }
    promise(run.out[0] == sum, "mixed's checksum is the sum of the checked loads")?;
    promise(rig.writes_nothing_else(&run), "mixed writes nothing else")?;
    let is_apart = |pair: &[Access]| pair[0].completed <= pair[1].issued;
    promise(accesses.windows(2).all(is_apart), "mixed makes one access at a time")?;
    run.check_undisturbed("mixed")?;

    let (prefixes, times): (Vec<_>, Vec<_>) =
        table.iter().zip(&run.out[4..]).partition(|(word, _)| *word & PREFIX != 0);
    promise(
        prefixes.iter().all(|(before, after)| before == after),
        "mixed leaves the prefixes as they were",
    )?;
    promise(run.clock_reads.len() == 2 * steps.len(), "mixed reads the clock twice for each step")?;
    let mut levels = accesses.iter().map(|access| access.level);
    for ((step, (_, &time)), reads) in steps.iter().zip(times).zip(run.clock_reads.chunks(2)) {
        let (name, invalidates) = (step.operation, step.operation == INVALIDATE);
        // The access and its wait, after that of `s_memtime`. RDNA 2 and 3 have two caches to empty.
        let accesses = if invalidates && matches!(family(rig), "gfx10" | "gfx11") { 2 } else { 1 };
        let needed = 2 * accesses + u64::from(rig.target.clock_bits == 64);
        let timed = reads[1] - reads[0] - 1;
        promise(
            timed == needed,
            format_args!("`{name}` is timed alone, in {needed} instructions and not {timed}"),
        )?;
        let level = if invalidates { Level::L1 } else { levels.next().unwrap() };
        promise(
            rig.took(time.into(), level, TIMER_OVERHEAD + 8 * (accesses - 1)),
            format_args!("mixed puts the time of `{name}` in its place"),
        )?;
    }
    Ok(accesses.iter().map(|access| access.level).collect())
}

/// Each on a line of its own, at each offset. The load after it has no prefix, and finds the line in L2.
fn check_each_operation(rig: &mut Rig, operations: &[&str]) -> Checked {
    let mut steps = Vec::new();
    for (offset, is_checked) in [(0, true), (4, false), (16, true), (28, false)] {
        for (&operation, granule) in operations.iter().zip(scattered(operations.len())) {
            // Each offset gets a line of its own, also where lines are 256 B.
            let granule = granule + 2 * offset;
            steps.extend([
                Step { operation, granule, offset, is_checked },
                step(operations[0], granule),
            ]);
        }
    }
    let expected = steps.chunks(2).flat_map(|pair| match pair[0].operation {
        INVALIDATE => &[Level::Memory][..],
        _ => &[Level::Memory, Level::L2],
    });
    promise(
        run(rig, operations, &steps)?.iter().eq(expected),
        "every access brings its line into L2",
    )
}

fn check_l1(rig: &mut Rig, operations: &[&str]) -> Checked {
    let (store, bypassing_store) = match rig.target.name {
        "gfx942" | "gfx950" => (Level::L1, "store+sc1"),
        "gfx1200" | "gfx1201" => (Level::L1, "store+dev"),
        _ => (Level::L2, "store+glc"),
    };
    for (between, reload) in [
        ("plain", Level::L1),
        (INVALIDATE, Level::L2),
        ("atomic", Level::L2),
        ("store", store),
        (bypassing_store, Level::L2),
    ] {
        // An invalidation ignores its granule, so it gets one beyond the buffer.
        let middle = step(between, if between == INVALIDATE { PREFIX - 1 } else { 7 });
        let levels = run(rig, operations, &[step("plain", 7), middle, step("plain", 7)])?;
        promise(
            levels.last() == Some(&reload),
            format_args!("after `{between}`, a plain load is served by {reload:?}"),
        )?;
    }
    Ok(())
}

/// A planted class applies to its own operation, and to no other.
fn check_planted_l2(rig: &mut Rig, operations: &[&str]) -> Checked {
    let accessing = Vec::from_iter(operations.iter().copied().filter(|&name| name != INVALIDATE));
    let probed = |(&name, granule)| [step(name, granule), step(operations[0], granule)];
    let steps =
        Vec::from_iter(accessing[1..].iter().zip(scattered(accessing.len())).flat_map(probed));
    for planted in ["plain", "store", accessing.last().unwrap()] {
        rig.gpu.operators = vec![format!("{planted}=no-allocate/normal").parse().unwrap()];
        let levels = run(rig, operations, &steps)?;
        let absent = accessing[1..]
            .iter()
            .zip(levels.chunks(2))
            .filter(|(_, pair)| pair[1] == Level::Memory);
        promise(
            absent.map(|(&name, _)| name).eq([planted]),
            format_args!("only `{planted}` fills no line"),
        )?;
    }
    rig.gpu.operators.clear();
    Ok(())
}

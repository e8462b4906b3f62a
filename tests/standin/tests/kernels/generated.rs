//! The kernel of a random kernel file makes the accesses that a plain evaluation of its indices gives,
//! in their order, when it is launched as its first lines say.

#[path = "../../../commands/planted/tune/kernel.rs"]
mod kernel;

use std::collections::BTreeMap;
use std::fs;

use kernel::{Access, INDICES, Kernel, one_of};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use setclash_standin::{AccessKind, Caches, CodeObject, Gpu, Launch, MemoryKind};

use crate::contract::FILL_BIAS;
use crate::rig::{GRANULE, UNWRITTEN, bits_of, content};
use crate::source::{Source, emit};

/// Every fourth has more accesses than registers can hold, and every fourth strides of gigabytes.
fn draw(seed: u64, operations: &[&str]) -> Kernel {
    let random = &mut Pcg64Mcg::seed_from_u64(seed);
    let (is_long, is_far) = (seed % 4 == 1, seed % 4 == 2);
    let blocks =
        [[64, 1, 1], [32, 8, 1], [5, 3, 7], [1, 1, 1], [1, 100, 1], [33, 31, 1], [4, 4, 64]];
    let block = one_of(random, if is_long { &blocks[..5] } else { &blocks });
    let grid = [&[1, 2, 3, 7][..], &[1, 2, 3], &[1, 1, 2]].map(|counts| one_of(random, counts));
    let arrays =
        Vec::from_iter((0..if is_far { 1 } else { 3 }).map(|_| 1 << random.random_range(0..5)));
    let mut accesses: Vec<Access> = Vec::new();
    for _ in 0..random.random_range(if is_long { 30..=60 } else { 1..=6 }) {
        let amount = |random: &mut Pcg64Mcg| {
            [random.random_range(-40..100), one_of(random, &[0, 0, 1, -1, 3])]
        };
        let terms = INDICES
            .map(|name| (name, if random.random_bool(0.4) { amount(random) } else { [0; 2] }));
        let mut access =
            Access::new(one_of(random, operations), random.random_range(0..arrays.len()), &terms);
        if is_far {
            let axis = one_of(random, &[2, 3, 4, 5, 6]);
            let count = if axis == 2 { block[2] } else { 7 };
            access.factors[axis][0] += one_of(random, &[1, -1]) * (30 << 30) / count / arrays[0];
        }
        if let Some(last) = accesses.last().filter(|_| random.random_bool(0.4)) {
            access = Access { operation: access.operation, ..last.clone() };
        }
        accesses.push(Access { constant: amount(random), ..access });
    }
    Kernel {
        block,
        grid,
        steps: one_of(random, &[1, 2, 5]),
        ld: random.random_range(1..3000),
        arrays,
        accesses,
    }
}

/// The numbers that follow `after` in each line that starts with `start`.
fn numbers(text: &str, start: &str, after: &str) -> Vec<u64> {
    let lines = text.lines().filter(|line| line.starts_with(start));
    let rests = lines.map(|line| line.split_once(after).unwrap().1);
    rests.flat_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse)).collect()
}

fn check(target: &str, kernel: &Kernel) {
    let (file, text) = (tempfile::NamedTempFile::new().unwrap(), kernel.file());
    fs::write(&file, &text).unwrap();
    let folder = emit(target, &["--kernel", file.path().to_str().unwrap()]);
    let assembly = fs::read_to_string(folder.path().join("kernel.s")).unwrap();
    let [workgroups, 1, 1, workgroup_size, 1, 1, bytes] = numbers(&assembly, "; Launch", "of")[..]
    else {
        panic!("{assembly}")
    };
    let source =
        Source { target: target.to_owned(), variant: String::new(), module: None, text: assembly };
    let code = CodeObject::from_file(&source.assemble()).unwrap();
    let loaded =
        code.kernel("setclash_generated").unwrap_or_else(|fault| panic!("{fault}\n{text}"));
    let mut gpu = Gpu::new(loaded.target, Caches::of(loaded.target));
    gpu.records_accesses = true;
    let buffer = gpu.memory.allocate(bytes, MemoryKind::Cached).unwrap();
    let out = gpu.memory.allocate(4, MemoryKind::Uncached).unwrap();
    gpu.memory.write(out, &UNWRITTEN.to_le_bytes()).unwrap();

    // Each granule starts with bytes of its own, and a store gives them the fill's.
    let unlike = |granule: u64| {
        Vec::from_iter((0..GRANULE).map(|byte| content((granule * 33 + byte) as u32 >> 1) as u8))
    };
    let (mut expected, mut granules, mut checksum) = (Vec::new(), BTreeMap::new(), 0_u32);
    let mut owners = BTreeMap::new();
    let mut in_order = Vec::from_iter(&kernel.accesses);
    in_order.sort_by_key(|access| access.is_store());
    let (wave, threads) = (loaded.descriptor.wave_size as usize, workgroup_size as usize);
    let start_of = |array| numbers(&source.text, &format!("; Index 0 of `a{array}`"), "byte").pop();
    let starts = Vec::from_iter((0..kernel.arrays.len()).map(start_of));
    assert!(starts.iter().flatten().all(|start| start % (2 << 20) == 0));
    for (block, first) in (0..kernel.blocks())
        .flat_map(|block| (0..threads).step_by(wave).map(move |own| (block, own)))
    {
        for (step, access) in
            (0..kernel.steps).flat_map(|step| in_order.iter().map(move |own| (step, own)))
        {
            let offsets = kernel.offsets(access, kernel.ld, block, step);
            let (size, bits) = (kernel.arrays[access.array] as usize, bits_of(&access.operation));
            for (thread, offset) in offsets.iter().enumerate().skip(first).take(wave) {
                let offset = starts[access.array].unwrap().checked_add_signed(*offset).unwrap();
                let (granule, within) = (offset / GRANULE, (offset % GRANULE) as usize);
                assert_eq!(
                    *owners.entry(granule).or_insert(access.array),
                    access.array,
                    "arrays overlap"
                );
                let data = &mut granules.entry(granule).or_insert_with(|| unlike(granule))
                    [within..][..size];
                let filled = (granule as u32).wrapping_add(FILL_BIAS) >> (within % 4 * 8);
                let word = |bytes: &[u8]| {
                    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
                };
                let (kind, sum) = if access.is_store() {
                    data.copy_from_slice(&filled.to_le_bytes().repeat(4)[..size]);
                    (AccessKind::Store, filled)
                } else {
                    (AccessKind::Load, data.chunks(4).map(word).fold(0, u32::wrapping_add))
                };
                if (block + 1, thread + 1) == (kernel.blocks(), offsets.len()) {
                    checksum = checksum.wrapping_add(sum);
                }
                expected.push((kind, buffer + offset, bits));
            }
        }
    }
    expected.push((AccessKind::Store, out, bits_of("")));
    for &granule in granules.keys() {
        gpu.memory.write(buffer + granule * GRANULE, &unlike(granule)).unwrap();
    }

    let mut arguments = [buffer, 0, out].map(u64::to_le_bytes).concat();
    arguments.extend(
        numbers(&source.text, "; Values", ":").iter().flat_map(|&own| (own as u32).to_le_bytes()),
    );
    let (workgroups, workgroup_size) = (workgroups as u32, workgroup_size as u32);
    let launch = Launch { arguments: &arguments, workgroups, workgroup_size, dynamic_lds: 0 };
    let report = gpu.run(&loaded, launch).unwrap_or_else(|fault| panic!("{fault}\n{text}"));
    let seen = Vec::from_iter(report.accesses.iter().map(|own| (own.kind, own.address, own.bits)));
    assert_eq!(seen.iter().zip(&expected).find(|(a, b)| a != b), None, "{text}");
    assert_eq!(seen.len(), expected.len(), "{text}");
    for (granule, data) in &granules {
        assert_eq!(gpu.memory.read(buffer + granule * GRANULE, GRANULE).unwrap(), *data, "{text}");
    }
    assert_eq!(gpu.memory.read(out, 4).unwrap(), checksum.to_le_bytes(), "{text}");
}

#[test]
#[ignore = "needs llvm-mc, ld.lld and llvm-objdump"]
fn the_addresses_are_those_of_the_indices() {
    // The other targets have the text of one of these.
    for (nth, (target, load, store)) in (0..).zip([
        ("gfx906", "glc", "store+slc"),
        ("gfx908", "glc+slc", "store+glc"),
        ("gfx90a", "slc", "store+glc+slc"),
        ("gfx942", "sc1+nt", "store+sc0+sc1"),
        ("gfx1030", "glc+dlc", "store+slc"),
        ("gfx1100", "glc", "store+dlc"),
        ("gfx1151", "slc", "store+glc"),
        ("gfx1201", "dev+nt", "store+sys"),
    ]) {
        (16 * nth..16 * (nth + 1))
            .for_each(|seed| check(target, &draw(seed, &["load", "load", load, "store", store])));
    }
}

//! What the fill of every word, the copy and the five stream kernels promise.

use std::collections::BTreeSet;

use setclash_standin::AccessKind;

use crate::contract::{FILL_BIAS, check_arguments};
use crate::rig::{Checked, GRANULE, Rig, Run, UNWRITTEN, content, promise};

const WORKGROUP: u32 = 256;
const PIECE: u32 = 128;

#[derive(Clone, Copy)]
enum Starts<'a> {
    /// A pitch and an alignment.
    Pitched(u32, u32),
    Listed(&'a [u32]),
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    starts: Starts<'a>,
    count: u32,
    /// Loads in a row.
    loads: u32,
    laps: u32,
    /// Without a limit, the grid has room for every row.
    most_workgroups: u32,
}

pub fn check(rig: &mut Rig) -> Checked {
    check_fill_words(rig)?;
    check_copy(rig)?;
    for bytes in [1, 2, 4, 8, 16] {
        check_arguments(rig, &format!("stream{bytes}"))?;
        // A tile, and each lane on its own row.
        for lanes in [PIECE / bytes, 1] {
            check_walk(rig, bytes, lanes)?;
        }
    }
    Ok(())
}

fn check_fill_words(rig: &mut Rig) -> Checked {
    check_arguments(rig, "fill_words")?;
    // Not a multiple of the grid, and past the 4 GiB boundary that lies 1 MiB into the buffer.
    let granules = 66_001;
    let run = rig.launch("fill_words", [3, WORKGROUP], &[], [granules, 3 * WORKGROUP])?;
    let only_stores = run.buffer_accesses.iter().all(|access| access.kind == AccessKind::Store);
    let expected = (0..granules).flat_map(|granule| [granule + FILL_BIAS; 8]).chain([0; 8]);
    let is_right = rig.words(rig.buffer, 8 * (granules as usize + 1))?.into_iter().eq(expected);
    promise(
        only_stores && is_right && run.other_accesses.is_empty(),
        "fill_words gives every word below `first` its granule's number and the bias",
    )?;
    let thrice = rig.launch("fill_words", [3, WORKGROUP], &[0; 2], [granules, 3 * WORKGROUP])?;
    promise(
        thrice.buffer_accesses.len() == 3 * run.buffer_accesses.len(),
        "fill_words does so `words` more times",
    )?;
    let may_drop_dirty_lines = rig.target.name.starts_with("gfx12");
    promise(!(may_drop_dirty_lines && rig.gpu.has_dirty_lines), "fill_words leaves no dirty line")
}

fn check_copy(rig: &mut Rig) -> Checked {
    check_arguments(rig, "copy")?;
    let table = Vec::from_iter((0..300).map(content));
    let run = rig.launch("copy", [2, WORKGROUP], &table, [0, 0])?;
    let is_copied = run.out == [&table[..], &[UNWRITTEN; 4]].concat();
    promise(is_copied && run.buffer_accesses.is_empty(), "copy puts the table, and no more, in out")
}

fn check_walk(rig: &mut Rig, bytes: u32, lanes: u32) -> Checked {
    let (a_group, in_flight) = (WORKGROUP / lanes, 16 / bytes.div_ceil(4));
    let one = Rows {
        starts: Starts::Pitched(0, 1),
        count: 1,
        loads: 1,
        laps: 1,
        most_workgroups: u32::MAX,
    };
    // Two rounds of the long loop, one of the short one, and then three lanes only.
    let long = (2 * in_flight + 1) * lanes + 3;
    for rows in [
        one,
        // An odd pitch, and a last batch that leaves a workgroup and part of a wave idle.
        Rows {
            starts: Starts::Pitched(1001 * bytes, 1),
            count: 4 * a_group + 1,
            loads: lanes + 1,
            laps: 2,
            most_workgroups: 2,
        },
        Rows { starts: Starts::Pitched(4099, 64), count: 5, loads: 3, ..one },
        // Offsets beyond 8 GiB.
        Rows { starts: Starts::Pitched((1 << 31) - 16, 1), count: 6, ..one },
        // The first row crosses the 4 GiB boundary.
        Rows { starts: Starts::Listed(&[65_535, 9]), count: 2, loads: long, ..one },
        Rows { starts: Starts::Listed(&[7, 300_000_001, 4]), count: 2 * a_group + 5, ..one },
        Rows { starts: Starts::Listed(&[5]), count: a_group + 1, laps: 3, ..one },
    ] {
        run_stream(rig, bytes, lanes, rows)?;
    }

    let run = run_stream(rig, bytes, lanes, Rows { loads: in_flight * lanes, ..one })?;
    let first = run.buffer_accesses[0];
    let early = run.buffer_accesses.iter().filter(|load| load.issued < first.completed);
    let issued = BTreeSet::from_iter(early.map(|load| load.issued));
    promise(
        issued.len() == in_flight as usize,
        format_args!("stream{bytes} has {in_flight} loads in flight, not {}", issued.len()),
    )
}

fn run_stream(rig: &mut Rig, bytes: u32, lanes: u32, rows: Rows) -> Checked<Run> {
    let (name, width) = (format!("stream{bytes}"), rows.loads * bytes);
    let a_group = WORKGROUP / lanes;
    let workgroups = rows.count.div_ceil(a_group).min(rows.most_workgroups);
    let (mut addresses, mut sums) = (Vec::new(), vec![0_u32; workgroups as usize]);
    for row in 0..rows.count {
        let start = match rows.starts {
            Starts::Pitched(pitch, align) => {
                u64::from(row) * u64::from(pitch) / u64::from(align) * u64::from(align)
            }
            Starts::Listed(starts) => GRANULE * u64::from(starts[row as usize % starts.len()]),
        };
        let offsets = start..start + u64::from(width);
        let byte = |offset: u64| content((offset % 0xffff_fff1) as u32) as u8;
        rig.gpu.memory.write(rig.buffer + start, &Vec::from_iter(offsets.clone().map(byte)))?;
        let sum = &mut sums[(row / a_group % workgroups) as usize];
        for offset in offsets.clone() {
            let weighed = u32::from(byte(offset)) << (8 * (offset % 4));
            *sum = sum.wrapping_add(weighed.wrapping_mul(rows.laps));
        }
        addresses.extend(offsets.step_by(bytes as usize).map(|offset| rig.buffer + offset));
    }

    let (table, pitch, align) = match rows.starts {
        Starts::Pitched(pitch, align) => (&[][..], pitch, align),
        Starts::Listed(starts) => (starts, 0, 1),
    };
    let more = [rows.count, rows.laps, lanes.ilog2(), !(align - 1), workgroups * a_group];
    let run =
        rig.launch_with(&name, [workgroups, WORKGROUP], table, [pitch, width], &more, sums.len())?;
    rig.check_loads(&name, &run, addresses.repeat(rows.laps as usize), "each row once a lap")?;
    promise(run.out[4..] == sums, format_args!("{name} gives each workgroup's checksum"))?;
    promise(run.out[..4] == [UNWRITTEN; 4], format_args!("{name} writes nothing else"))?;
    Ok(run)
}

//! What a kernel of one workgroup promises about where it runs.

use std::collections::BTreeSet;

use crate::rig::{Checked, Rig, Run, UNWRITTEN, promise};

/// Enough for every field of the hardware's id to differ between some two.
const UNITS: usize = 20;
const ANY_UNIT: u32 = 1 << 16;
const TICKET: u32 = 1 << 17;

/// The dies and units on which the buffer was touched.
fn used(run: &Run) -> Vec<(usize, usize)> {
    let places = run.buffer_accesses.iter().map(|access| (access.die, access.unit));
    Vec::from_iter(BTreeSet::from_iter(places))
}

/// `launch` runs the kernel on a short table.
pub fn check(rig: &mut Rig, launch: impl Fn(&mut Rig) -> Checked<Run>) -> Checked {
    let (usual, dies) = (rig.gpu.dealing, rig.target.dies);
    let (die, mut ticket) = (dies as usize * 3 / 4, 0);
    rig.gpu.dealing.units = UNITS;
    for unit in [0, 13] {
        (rig.pin, rig.gpu.dealing.next_die, rig.gpu.dealing.next_unit) = (None, die, unit);
        let lone = launch(rig)?;
        promise(used(&lone) == [(die, unit)], "a lone workgroup stays on one compute unit")?;
        let place = lone.out[1].wrapping_sub(1);
        promise(place >> 13 == die as u32, "a lone workgroup reports its place")?;
        // Every unit gets two workgroups, and the one that is wanted gets neither the first nor the last.
        for any_unit in [0, ANY_UNIT] {
            ticket += TICKET;
            rig.pin = Some((ticket | any_unit | place, 2 * dies * UNITS as u32));
            (rig.gpu.dealing.next_die, rig.gpu.dealing.next_unit) = (0, 5);
            let run = launch(rig)?;
            let once = run.buffer_accesses.len() == lone.buffer_accesses.len();
            let wanted = (die, if any_unit == 0 { unit } else { 5 });
            promise(used(&run) == [wanted] && once, "one workgroup runs, where the pin says")?;
            promise(any_unit != 0 || run.out[1] == place + 1, "it reports its place")?;
        }
    }
    (rig.pin, rig.gpu.dealing) = (None, usual);
    Ok(())
}

pub fn check_locate(rig: &mut Rig) -> Checked {
    let (usual, places) = (rig.gpu.dealing, rig.target.dies as usize * UNITS);
    rig.gpu.dealing.units = UNITS;
    let run = rig.launch_with("locate", [2 * places as u32, 32], &[], [0, 0], &[], 2 * places)?;
    rig.gpu.dealing = usual;
    let (first, again) = run.out[4..].split_at(places);
    let are_places = first.iter().all(|word| (1..=1 << 16).contains(word));
    let are_distinct = BTreeSet::from_iter(first).len() == places;
    promise(
        are_places && are_distinct && first == again,
        "each compute unit has one place of its own",
    )?;
    promise(
        run.out[..4] == [UNWRITTEN; 4] && run.buffer_accesses.is_empty(),
        "locate does nothing else",
    )
}

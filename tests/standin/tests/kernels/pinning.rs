//! What a kernel of one workgroup promises on a device with several dies.

use crate::rig::{Checked, Rig, Run, promise};

/// `launch` runs the kernel on a short table.
pub fn check(rig: &mut Rig, launch: impl Fn(&mut Rig) -> Checked<Run>) -> Checked {
    if rig.target.dies == 1 {
        return Ok(());
    }
    let ran_on = |run: &Run, die| run.buffer_accesses.iter().all(|access| access.die == die);
    rig.gpu.next_die = 6;
    let anywhere = launch(rig)?;
    promise(ran_on(&anywhere, 6) && anywhere.out[1] == 7, "a lone workgroup reports its die")?;

    // Dealt unevenly from die 3, two workgroups land on die 5.
    for (die, is_uneven, arrivals) in [(0, false, 1), (7, false, 1), (5, true, 2)] {
        (rig.die, rig.gpu.next_die, rig.gpu.deals_unevenly) = (Some(die), 3, is_uneven);
        let run = launch(rig)?;
        let once = run.buffer_accesses.len() == anywhere.buffer_accesses.len();
        promise(ran_on(&run, die as usize) && once, "one workgroup runs, on the die asked for")?;
        promise(run.out[1] == arrivals * (die + 1), "word 1 counts the arrivals on that die")?;
    }
    (rig.die, rig.gpu.deals_unevenly) = (None, false);
    Ok(())
}

//! A card with eight L2s, over which the stand-in deals each dispatch from another die on.
#![cfg(not(feature = "linked-hip"))]

use std::collections::BTreeSet;

use serde_json::json;

use super::machine::{Hip, Machine};

/// Between them they run all four kernels of one workgroup.
const SWEEP: &str = "sweep --addresses found --lines 4,5 --variants l2 --counters off";
const SEQUENCE: &str = "seq --counters off A:store A";

fn mi300() -> Machine {
    Machine::new(Hip::V6, "gfx942").with_small_l2()
}

/// The dies on which kernels of one workgroup touched the buffer, and those kernels.
fn used(machine: &Machine) -> (BTreeSet<u32>, BTreeSet<String>) {
    let mut dispatches = machine.dispatches();
    let is_a_grid = |name: &str| ["fill", "copy", "stream"].iter().any(|grid| name.contains(grid));
    dispatches.retain(|dispatch| !is_a_grid(&dispatch.kernel) && !dispatch.dies.is_empty());
    let dies = dispatches.iter().flat_map(|dispatch| dispatch.dies.clone()).collect();
    let kind = |kernel: &str| kernel.split('_').nth(1).unwrap().to_owned();
    (dies, dispatches.iter().map(|dispatch| kind(&dispatch.kernel)).collect())
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn every_load_runs_on_the_chosen_die() {
    let machine = mi300();
    for command in [SWEEP, SEQUENCE, "levels --max 8K"] {
        let run = machine.setclash(&format!("{command} --die 5")).exits(0).json;
        assert_eq!(run["device"]["pinned"], json!({ "die": 5 }), "{command}");
    }
    let (dies, kernels) = used(&machine);
    assert_eq!(Vec::from_iter(dies), [5]);
    assert_eq!(Vec::from_iter(kernels), ["evict", "mixed", "ring", "trace"]);
    let mut dispatches = machine.dispatches().into_iter();
    let stream = dispatches.find(|dispatch| dispatch.kernel.contains("stream")).unwrap();
    assert_eq!(stream.dies.len(), 8, "a stream is not pinned");
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn by_default_it_stays_where_it_first_lands_even_if_dealt_unevenly() {
    let machine = mi300().with("STANDIN_FAULTS", "uneven-dealing");
    let run = machine.setclash(SWEEP).exits(0).json;
    let [die] = Vec::from_iter(used(&machine).0)[..] else { panic!("{:?}", used(&machine)) };
    assert_ne!(die, 0, "the stand-in must not start where a careless host would assume");
    assert_eq!(run["device"]["pinned"], json!({ "die": die }));
}

//! Cards whose compute units get each dispatch from another one on.
#![cfg(not(feature = "linked-hip"))]

use std::collections::BTreeSet;

use serde_json::Value;

use super::machine::{Dispatch, Hip, Machine, SMALL_SWEEP, items, text};

const SWEEP: &str = "sweep --addresses found --lines 4,5 --variants l2 --counters off";

/// The dispatches of one workgroup that touched the buffer.
fn measuring(machine: &Machine) -> Vec<Dispatch> {
    let is_a_grid = |name: &str| ["fill", "copy", "stream"].iter().any(|grid| name.contains(grid));
    let all = machine.dispatches().into_iter();
    all.filter(|dispatch| !is_a_grid(&dispatch.kernel) && !dispatch.units.is_empty()).collect()
}

fn units_of(dispatches: &[Dispatch]) -> Vec<u32> {
    Vec::from_iter(BTreeSet::from_iter(
        dispatches.iter().flat_map(|dispatch| dispatch.units.clone()),
    ))
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn cu_counts_the_units_of_a_die_in_the_order_of_their_ids() {
    // The stand-in deals its units to the shader engines in turn, so the second in that order is the
    // first engine's second. On RDNA it is the other half of the first pair.
    for (hip, target, units, second) in [
        (Hip::V5, "gfx906", "12", 4),
        (Hip::V6, "gfx908", "120", 8),
        (Hip::V6, "gfx942", "6", 4),
        (Hip::V5, "gfx1030", "20", 1),
        (Hip::V6, "gfx1100", "20", 1),
        (Hip::V6, "gfx1201", "20", 1),
    ] {
        let machine = Machine::new(hip, target).with("STANDIN_UNITS", units);
        let device = &machine.setclash(&format!("{SMALL_SWEEP} --size 256K --banks 4 --cu 1")).json
            ["device"];
        assert_eq!(device["compute_unit"], 1, "{target}");
        assert!(text(&device["driver"]).contains(hip.version()), "{device}");
        assert_eq!(units_of(&measuring(&machine)), [second], "{target}");
        machine
            .setclash(&format!("{SMALL_SWEEP} --cu {units}"))
            .exits(2)
            .says(&["no compute unit"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn every_kernel_stays_where_the_first_lands_even_if_launches_miss() {
    let machine = Machine::new(Hip::V6, "gfx908").with_small_l2();
    let machine = machine.with("STANDIN_UNITS", "8").with("STANDIN_FAULTS", "fickle-dealing");
    let run = machine.setclash("seq --counters off A:store A").exits(0).json;
    let dispatches = measuring(&machine);
    let [unit] = units_of(&dispatches)[..] else { panic!("{:?}", units_of(&dispatches)) };
    assert!(unit != 0 && run["device"]["compute_unit"] == unit, "{}", run["device"]);
    for kind in ["ring", "trace", "evict", "mixed"] {
        assert!(dispatches.iter().any(|dispatch| dispatch.kernel.contains(kind)), "{kind}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_unit_that_is_lost_costs_the_pin_but_not_the_die_or_the_answer() {
    for target in ["gfx908", "gfx942"] {
        let machine =
            Machine::new(Hip::V6, target).with_small_l2().with("STANDIN_FAULTS", "lost-unit");
        let run = machine.setclash(&format!("{SWEEP} --cu 0")).exits(0).json;
        assert_eq!(
            (&run["ways"]["value"], &run["device"]["compute_unit"]),
            (&4.into(), &Value::Null)
        );
        let warns = |warning: &Value| text(warning).contains("no workgroup reached compute unit 0");
        assert!(items(&run["warnings"]).iter().any(warns), "{}", run["warnings"]);
        let dies = measuring(&machine).into_iter().flat_map(|dispatch| dispatch.dies);
        assert_eq!(BTreeSet::from_iter(dies).len(), 1, "{target}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_streams_waves_read_their_table_from_device_memory() {
    let machine = Machine::new(Hip::V6, "gfx908").with_small_l2();
    machine.setclash("levels --max 32K --size 64K").exits(0);
    let mut dispatches = machine.dispatches().into_iter();
    assert!(dispatches.any(|dispatch| dispatch.kernel.contains("copy")));
    // Host memory always misses. Each of the 16 workgroups writes its sum there, and has four waves.
    let streams = dispatches.filter(|dispatch| dispatch.kernel == "setclash_stream16_plain");
    assert_eq!(streams.map(|stream| stream.misses).min(), Some(16));
}

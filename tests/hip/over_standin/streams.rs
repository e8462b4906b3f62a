//! The commands that fill the card. setclash refuses a wrong checksum, so a stream that leaves a rate
//! has read the right bytes. The rate itself is only the executor's speed.
#![cfg(not(feature = "linked-hip"))]

use super::machine::{Hip, Machine, items};

/// The cheapest run with a stream in it.
pub fn stream_on(hip: Hip, target: &str) {
    let machine = Machine::new(hip, target);
    let reply = machine.setclash("levels --max 8K").exits(0).json;
    assert!(reply["levels"][0]["bandwidth"].is_f64(), "{target}: {}", reply["levels"]);
    assert!(machine.ran("setclash_stream16_plain"), "{target}");
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn a_stream_gives_the_right_checksum_on_every_target() {
    // The tests of `levels`, `pad` and the dies have the other three that HIP 6.3 knows.
    for target in ["gfx900", "gfx90a", "gfx1030", "gfx1100", "gfx1151", "gfx1201"] {
        stream_on(Hip::V6, target);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn levels_finds_the_planted_sizes_and_latencies() {
    let machine = Machine::new(Hip::V6, "gfx908").with_small_l2();
    let reply = machine.setclash("levels --max 256K --size 64K --ways 4").exits(0).json;
    assert_eq!(reply["device"]["memory"], 16_u64 << 30);
    let levels = items(&reply["levels"]);
    assert_eq!(Vec::from_iter(levels.iter().map(|level| &level["name"])), ["l1", "l2", "memory"]);
    for (level, planted) in levels.iter().zip([134.0, 265.0, 545.0]) {
        // A busy host slows the executor, which then looks like a card whose clock has fallen.
        if level["name"] == "memory"
            && level["reason"].to_string().contains("stayed below its clock")
        {
            continue;
        }
        let overhead = level["latency"].as_f64().unwrap() - planted;
        assert!((0.0..12.0).contains(&overhead) && level["bandwidth"].is_f64(), "{level}");
    }
    for (level, planted) in levels.iter().zip([16 << 10, 64 << 10]) {
        let [low, high] = ["low", "high"].map(|end| level["size"][end].as_u64().unwrap());
        assert!((low..=high).contains(&planted), "{level}");
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn pad_reads_rows_of_an_odd_pitch() {
    let machine = Machine::new(Hip::V5, "gfx906");
    let outcome =
        machine.setclash("pad --pitch 1001 --width 203 --rows 37 --element 1 --align 511");
    // A busy host makes the executor's speed too uneven for advice.
    assert!(
        outcome.status == Some(0) || outcome.stderr.contains("the rates vary too much"),
        "{}",
        outcome.stderr
    );
    assert_eq!(outcome.json["points"][0]["pitch"], 1001);
    assert!(machine.ran("setclash_stream1_glc") && machine.ran("setclash_stream8_glc"));
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn tune_runs_a_kernel_file_and_leaves_the_buffer_as_other_kernels_expect_it() {
    for (hip, target) in [(Hip::V5, "gfx906"), (Hip::V6, "gfx1201")] {
        let machine = Machine::new(hip, target).with_small_l2();
        let kernel = "block = [5, 7]\ngrid = [3, 2]\nsteps = 2\nvary = 'ld'\n\
            accesses = ['load a[y * ld - x - step]', 'store a[x * ld + y]', 'store b[x + y * ld]']\n\
            sizes.ld = 100\narrays = { a = 2, b = 16 }";
        std::fs::write(machine.path("k.toml"), kernel).unwrap();
        // Every launch checks what it loads of the last one's stores, and so does each warm-up.
        let outcome = machine.setclash("tune k.toml --size 64K --ways 4");
        // The executor's speed is uneven, and so small a grid does not outlast its launch.
        let is_open = outcome.stderr.contains("there is no advice");
        assert!(outcome.status == Some(0) || is_open, "{}", outcome.stderr);
        assert!(items(&outcome.json["points"]).len() > 30 && machine.ran("setclash_generated"));
    }
}

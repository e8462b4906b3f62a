//! Every target on a runtime that keeps changing, so only `scripts/test-hip newest` runs this.
#![cfg(not(feature = "linked-hip"))]

use super::machine::{Hip, Machine, text};
use super::streams::stream_on;
use super::sweep::cliff_on;

const TARGETS: &str = "gfx900 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1031 gfx1032 gfx1100 \
    gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1200 gfx1201";

#[test]
#[ignore = "needs what `scripts/test-hip newest` unpacks"]
fn every_target_shows_the_cliff_and_runs_its_operations_and_a_stream() {
    for target in TARGETS.split(' ') {
        let run = cliff_on(Hip::Unpacked, target, "computed,found");
        let [runtime, assembler] =
            ["runtime", "assembler"].map(|name| text(&run["device"]["details"][name]));
        assert!(assembler.starts_with("comgr"), "{target}: {assembler}");
        let sequence = "seq --addresses computed --counters off A:store A c1..c16 A";
        let reply = Machine::new(Hip::Unpacked, target).setclash(sequence).exits(0).json;
        assert_eq!(reply["sequences"][0]["outcomes"], format!("-H{}", "M".repeat(17)), "{target}");
        stream_on(Hip::Unpacked, target);
        println!("{target}: {runtime}, {assembler}");
    }
}

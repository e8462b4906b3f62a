//! Every target on a runtime that keeps changing, so only `scripts/test-hip newest` runs this.
#![cfg(not(feature = "linked-hip"))]

use super::machine::{Hip, Machine, text};
use super::sweep::{TARGETS, cliff_on};

#[test]
#[ignore = "needs what `scripts/test-hip newest` unpacks"]
fn every_target_shows_the_cliff_and_runs_its_operations() {
    for (target, l2) in TARGETS {
        let run = cliff_on(Hip::Unpacked, (target, l2), "computed,found");
        let [runtime, assembler] =
            ["runtime", "assembler"].map(|name| text(&run["device"]["details"][name]));
        assert!(assembler.starts_with("comgr"), "{target}: {assembler}");
        let sequence = "seq --addresses computed --counters off A:store A c1..c16 A";
        let reply = Machine::new(Hip::Unpacked, target).setclash(sequence).exits(0).json;
        assert_eq!(reply["sequences"][0]["outcomes"], format!("-H{}", "M".repeat(17)), "{target}");
        println!("{target}: {runtime}, {assembler}");
    }
}

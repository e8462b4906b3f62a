//! Accesses with their own operations, from the command line to the planted cache and back.
#![cfg(not(feature = "linked-hip"))]

use serde_json::json;

use super::machine::{Hip, Machine, items};

const CARDS: [(Hip, &str); 2] = [(Hip::V5, "gfx906"), (Hip::V6, "gfx908")];
/// Keeps the search for a set short.
const SMALL_L2: &str = "size=256K";

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn operators_recovers_what_is_planted_for_a_load_and_a_store() {
    let plants = [
        [
            ("glc+slc", "evict-first", "unchanged"),
            ("store", "no-allocate", "drop"),
            ("atomic", "normal", "normal"),
        ],
        [
            ("glc+slc", "no-allocate", "evict-first"),
            ("store", "evict-first", "unchanged"),
            ("store+slc", "normal", "normal"),
        ],
    ];
    for ((hip, target), planted) in CARDS.into_iter().zip(plants) {
        let switch = planted.map(|(op, on_miss, on_hit)| format!("{op}={on_miss}/{on_hit}"));
        let machine = Machine::new(hip, target)
            .with("STANDIN_L2", SMALL_L2)
            .with("STANDIN_OPERATORS", switch.join(","));
        let ops = planted.map(|(op, ..)| op).join(",");
        let reply =
            machine.setclash(&format!("operators --device hip:0 --ops {ops}")).exits(0).json;
        let found = items(&reply["operators"])
            .iter()
            .map(|row| json!([row["op"], row["on_miss"]["value"], row["on_hit"]["value"]]));
        let expected = planted.map(|(op, on_miss, on_hit)| json!([op, [on_miss], [on_hit]]));
        assert_eq!(Vec::from_iter(found), expected, "{target}: {}", reply["operators"]);
    }
}

#[test]
#[ignore = "needs what scripts/test-hip installs"]
fn seq_runs_a_store_an_offset_and_an_invalidation() {
    // The last load passes L1 by only because L1 was emptied, and by then A has left L2.
    let sequence = "A:store A+8 B A:plain c1..c16 <wbinvl1> A:plain";
    let outcomes = format!("-HMH{}M", "M".repeat(16));
    for (hip, target) in CARDS {
        let machine = Machine::new(hip, target).with("STANDIN_L2", SMALL_L2);
        let reply = machine
            .setclash(&format!("seq --device hip:0 --counters off {sequence}"))
            .exits(0)
            .json;
        assert_eq!(reply["sequences"][0]["outcomes"], outcomes, "{target}: {}", reply["sequences"]);
    }
}

//! Accesses with their own operations, from the command line to the planted cache and back.
#![cfg(not(feature = "linked-hip"))]

use serde_json::json;

use super::machine::{Hip, Machine, items};

const CARDS: [(Hip, &str); 2] = [(Hip::V5, "gfx906"), (Hip::V6, "gfx908")];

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
        let machine =
            Machine::new(hip, target).with_small_l2().with("STANDIN_OPERATORS", switch.join(","));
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
    // By the last load A has left L2, and only the invalidation has taken it out of L1.
    let sequence = "A:store A+4 B A:plain c1..c4 <wbinvl1> A:plain";

    for (hip, target) in CARDS.into_iter().chain([(Hip::V6, "gfx1102"), (Hip::V6, "gfx1200")]) {
        let machine = Machine::new(hip, target).with_small_l2();
        let reply = machine
            .setclash(&format!("seq --device hip:0 --counters off {sequence}"))
            .exits(0)
            .json;
        assert_eq!(
            reply["sequences"][0]["outcomes"], "-HMHMMMMM",
            "{target}: {}",
            reply["sequences"]
        );
    }
}

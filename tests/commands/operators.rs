use serde_json::{Value, json};

use crate::lab::{Lab, SMALL, assert_says, number};
use crate::planted::{AWKWARD, NAMEABLE, Planted};

fn classes(operator: &Value) -> Value {
    json!([
        operator["op"],
        operator["served_by"],
        operator["on_miss"]["value"],
        operator["on_hit"]["value"]
    ])
}

#[test]
fn random_tables_are_recovered_under_lru_and_never_wrong_under_other_policies() {
    let lab = Lab::new();
    let policies = ["lru", "lru"].into_iter().chain(NAMEABLE).chain([AWKWARD[2]]);
    for (seed, policy) in (3000..).zip(policies) {
        let cache = Planted::hashed(seed, policy, &(32 << 10..=64 << 10));
        let grade = cache.operators(&lab.path(""));
        assert!(
            grade.wrong.is_empty() && (policy != "lru" || grade.open.is_empty()),
            "{cache:?}\n{grade:?}"
        );
    }
}

#[test]
fn the_finding_the_page_and_the_csv_say_what_slc_does() {
    let lab = Lab::with_device(&format!("{SMALL}[operators.SLC]\non_miss = 'Evict_First'"));
    let reply = lab.json("operators --device sim:d.toml --ops slc,l2,glc --out run", 0);
    let all = reply["operators"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(all.iter().map(classes)),
        [
            json!(["slc", "l1", ["evict-first"], ["normal"]]),
            json!(["glc", "l2", ["normal"], ["normal"]])
        ]
    );
    assert_eq!(all[0]["outlives"], json!({ "after_miss": 0, "after_hit": 15 }));
    assert_says(&reply["finding"], &["simulated L2, slc loads are evicted first"]);
    assert_eq!(reply["protected_ways"]["status"], "inconclusive");
    let stored: Value = serde_json::from_str(&lab.read("run/run.json")).unwrap();
    assert_eq!(stored["operators"]["operators"], reply["operators"]);
    assert_says(
        lab.read("run/operators.csv"),
        &["slc,l1,evict-first,normal,0,15,100%,sim:d.toml,true"],
    );
    assert_says(
        lab.read("run/index.html"),
        &["A miss makes the line the next victim.", ">evict-first</td>", "Simulated, not measured"],
    );

    // The sequence that the answer cites does what it is said to.
    let reason = all[0]["on_miss"]["reason"].as_str().unwrap();
    let shown =
        lab.json(&format!("seq --device sim:d.toml {}", reason.split('`').nth(1).unwrap()), 0);
    assert_eq!(
        (&shown["sequences"][0]["outcomes"], &shown["sequences"][0]["counted_hits"]),
        (&json!("MMM"), &json!(0))
    );

    lab.json("operators --device sim:vega20 --ops slc,store --out ordinary", 0);
    let both = lab.json("report run ordinary --out both", 0);
    assert_eq!(both["runs"][1]["items"][0], json!({ "name": "slc", "differs": true }));
    assert_eq!(both["runs"][1]["only_one"], json!(["l2", "store"]));
    assert_eq!(both["runs"][1]["differences"], 3);
}

#[test]
fn lines_that_differ_are_reported_with_their_shares() {
    let lab = Lab::with_device(&format!("{SMALL}[operators.store]\nfar_on_miss = 'no-allocate'"));
    let store = &lab.json("operators --device sim:d.toml --ops store", 0)["operators"][0];
    assert_eq!(classes(store), json!(["store", null, ["other"], ["normal"]]));
    let [absent, filled] = &store["behaviours"].as_array().unwrap()[..] else { panic!("{store}") };
    assert_eq!(json!([absent["on_miss"], filled["on_miss"]]), json!([["no-allocate"], ["normal"]]));
    assert!((number(&absent["share"]) + number(&filled["share"]) - 1.0).abs() < 1e-9);
}

/// As on Hopper, where only a line whose home is this half of L2 can be protected.
#[test]
fn protected_ways_are_counted_on_the_lines_that_can_be_protected() {
    let tables = "protected_ways = 5\n[operators.slc]\nfar_on_miss = 'evict-last'";
    let reply = Lab::with_device(&format!("{SMALL}{tables}"))
        .json("operators --device sim:d.toml --ops slc", 0);
    assert_eq!(reply["protected_ways"]["value"], 5);
}

#[test]
fn classes_that_a_policy_makes_alike_are_both_named() {
    let lab = Lab::with_device(&format!("{SMALL}policy = 'fifo'"));
    let store = &lab.json("operators --device sim:d.toml --ops store", 0)["operators"][0];
    assert_eq!(store["on_hit"]["value"], json!(["normal", "unchanged"]));
}

#[test]
fn the_simulated_h100_has_every_operation_and_only_its_discard_stands_out() {
    let lab = Lab::with_device("target = 'h100'\n[l2]\nsize = '64K'\nways = 4");
    let reply = lab.json("operators --device sim:d.toml", 0);
    assert_says(&reply["finding"], &["discards drop a line that they hit; 26 other operations"]);
}

#[test]
fn what_cannot_be_measured_is_refused_with_the_reason() {
    let lab = Lab::with_device(&format!("{SMALL}[operators.store]\non_miss = 'drop'"));
    for (line, parts) in [
        ("operators --device sim:mi300 --ops cg", &["--ops", "`l2` (sc1)"][..]),
        ("operators --device sim:mi100 --ops stor", &["unknown operation `stor`"]),
        ("operators --device cpu", &["single loads"]),
        ("operators --device sim:d.toml", &["operators.\"store\"", "`drop`", "no-allocate"]),
        ("sweep --device sim:h100 --variants evict-last", &["protected lines", "setclash seq"]),
    ] {
        assert_says(lab.refusal(line), parts);
    }
    assert!(!lab.path("results").exists());
}

#[test]
fn a_probe_under_a_variant_sees_that_variants_policy() {
    let lab = Lab::with_device(&format!("{SMALL}[operators.'glc+slc']\non_hit = 'unchanged'"));
    let probe = lab.json("probe --device sim:d.toml --only policy --variant glc+slc", 0);
    assert_eq!(probe["policy"]["value"], json!(["fifo"]));
    assert_says(&probe["finding"], &["under glc+slc loads"]);
    assert_eq!(
        lab.json("probe --device sim:d.toml --variant plain", 3)["controls"]["diagnosis"],
        "served-by-l1"
    );
}

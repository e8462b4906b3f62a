//! What `operators` says of stores.

use serde_json::{Value, json};

use crate::lab::{Lab, assert_says};
use crate::planted::asked::Asked;

const TINY: &str = "target = 'gfx908'\n[l2]\nsize = '64K'\nways = 4\nbanks = 4\n";

fn writes(more: &str, flags: &str) -> Value {
    let line = format!("operators --device sim:d.toml --size 64K --ways 4 --ops store {flags}");
    Lab::with_device(&format!("{TINY}{more}")).json(&line, 0)["writes"].take()
}

fn values(writes: &Value) -> Value {
    json!(["allocates", "sector", "policy", "dirty_ways"].map(|key| &writes[key]["value"]))
}

#[test]
fn random_writes_are_recovered() {
    Asked::assert_recovered(Asked::writes, [1, 5, 7, 10], &Lab::new().path(""));
}

#[test]
fn each_key_of_a_device_file_comes_back() {
    for (planted, truth) in [
        ("", json!([true, 0, "back", 4])),
        ("sector = 32\ndirty_ways = 2", json!([true, 32, "back", 2])),
        ("write = 'through'\nwrite_allocate = false", json!([false, null, "through", 0])),
    ] {
        assert_eq!(values(&writes(planted, "")), truth, "{planted}");
    }
}

#[test]
fn the_clock_alone_never_says_that_l2_writes_through() {
    let unseen = writes("write = 'through'", "--counters off");
    assert_eq!(values(&unseen), json!([true, 0, null, null]));
    assert_says(&unseen["policy"]["reason"], &["no profiler has counted"]);
    let outrunning = writes("[throughput]\nmemory = 40", "--counters off");
    assert_eq!(outrunning["policy"]["value"], "back");
    assert_says(&outrunning["policy"]["reason"], &["times as fast"]);
}

#[test]
fn stores_that_outrun_slow_banks_do_not_show_writing_back() {
    let writes = writes("write = 'through'\n[throughput]\nstores = 800", "--counters off");
    assert_eq!(writes["policy"]["status"], "inconclusive");
}

#[test]
fn dead_counters_do_not_pass_for_a_cache_that_writes_nothing() {
    let writes = writes("write = 'through'\n[counters]\ndead = true", "");
    assert_eq!(values(&writes), json!([true, 0, null, null]));
}

#[test]
fn keys_that_describe_no_cache_are_refused() {
    for (key, parts) in [
        ("sector = 48", &["sector 48", "power of two"][..]),
        ("dirty_ways = 5", &["dirty_ways 5", "4 ways"]),
        ("write = 'around'", &["around", "through"]),
    ] {
        let lab = Lab::with_device(&format!("{TINY}{key}"));
        assert_says(lab.refusal("operators --device sim:d.toml"), parts);
    }
}

//! Who shares an L2, and where a line of a mirrored one has its home.

use serde_json::json;

use crate::lab::{Lab, assert_says, number};
use crate::planted::asked::Asked;

const MIRRORED: &str = "target = 'gfx908'\ncompute_units = 8\n[l2]\nsize = '64K'\nways = 4\nbanks = 4\n\
                        groups = [[0, 3, 4, 7], [1, 2, 5, 6]]\nmirrored = true\n";

#[test]
fn random_groups_are_recovered() {
    Asked::assert_recovered(Asked::groups, 3..24, &Lab::new().path(""));
}

#[test]
fn an_mi100_is_one_group_even_if_its_l2_is_emptied_between_dispatches() {
    let lab = Lab::with_device("target = 'gfx908'\n[l2]\nemptied_between_dispatches = true");
    for device in ["sim:mi100-fitted", "sim:d.toml"] {
        let probe = lab.json(&format!("probe --only groups --device {device}"), 0);
        assert_eq!(probe["groups"]["value"], json!([Vec::from_iter(0..120)]), "{device}");
        assert_eq!(probe["mirrored"]["value"], false);
    }
}

#[test]
fn groups_that_no_kernel_stays_in_are_inconclusive() {
    let lab = Lab::with_device(&format!("ignore_pin = true\n{MIRRORED}"));
    let probe = lab.json("probe --only groups --device sim:d.toml", 3);
    assert_eq!(probe["groups"]["status"], "inconclusive");
}

#[test]
fn a_map_gives_each_lines_home_and_the_bits_that_decide_it() {
    const MASK: u64 = 1 << 12 | 1 << 14 | 1 << 17;
    let lab = Lab::with_device(&format!("{MIRRORED}home_masks = [{MASK}]"));
    let map = lab.json("map --device sim:d.toml --span 4M --counters off --out run", 0);
    let home = &map["home"]["value"];
    assert_eq!(home["groups"], json!([[0, 3, 4, 7], [1, 2, 5, 6]]), "{}", map["home"]);
    assert_eq!(json!([home["bits"], home["interleave"]]), json!([[12, 14, 17], 4096]));
    assert_eq!(home["form"]["value"]["masks"], json!([MASK]));
    let table = lab.read("run/map.csv");
    let mut rows = table.lines().map(|row| Vec::from_iter(row.split(',')));
    assert_eq!(rows.next().unwrap(), ["offset", "set", "bank", "home", "simulated"]);
    for row in rows {
        let parity = (row[0].parse::<u64>().unwrap() & MASK).count_ones() % 2;
        assert_eq!(row[3], parity.to_string(), "{row:?}");
    }
}

#[test]
fn operators_names_near_and_far_lines() {
    let store =
        "[operators.store]\non_miss = 'partial'\non_hit = 'deferred'\nfar_on_hit = 'normal'";
    let lab = Lab::with_device(&format!("{}{store}", MIRRORED.replace("ways = 4", "ways = 8")));
    let reply = lab.json("operators --device sim:d.toml --ops store,atomic --counters off", 0);
    let kinds = |nth: usize| {
        let all = reply["operators"][nth]["behaviours"].as_array().unwrap();
        json!(Vec::from_iter(all.iter().map(|own| [
            &own["lines"],
            &own["on_miss"],
            &own["on_hit"]
        ])))
    };
    assert_eq!(
        kinds(0),
        json!([["near", ["partial"], ["deferred"]], ["far", ["partial"], ["normal"]]])
    );
    assert_eq!(
        kinds(1),
        json!([["near", ["normal"], ["normal"]], ["far", ["no-allocate"], ["drop"]]])
    );
}

#[test]
fn a_data_sheet_draws_the_hierarchy_and_says_why_a_unit_sees_half_of_l2() {
    let lab = Lab::with_device(&format!("{MIRRORED}[l1]\nsize = '4K'\nways = 8\nline = 32"));
    let line = "probe --all --device sim:d.toml --size 128K --ways 4 --banks 4 --out run --json";
    let output = lab.command(line).output().unwrap();
    let run: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let l1 = ["ways", "line", "sets", "policy"].map(|key| &run["probe"]["l1"][key]["value"]);
    assert_eq!(json!(l1), json!([8, 32, 16, ["lru"]]));
    assert_eq!(run["operators"]["writes"]["policy"]["value"], "back");
    assert_says(
        lab.read("run/index.html"),
        &["The hierarchy", "in 2 mirrored groups", "2 times this size make the stated 128 KiB"],
    );
}

#[test]
fn memory_behind_a_mirrored_l2_is_the_mean_of_near_and_far_lines() {
    for groups in [2, 3, 8] {
        let l2 = format!("[l2]\nsize = '64K'\nways = 4\ngroups = {groups}\nmirrored = true");
        let latency = "[latency]\nl2 = 300\nmemory = 600\nhome = 400";
        let lab = Lab::with_device(&format!("target = 'sm_90'\n{l2}\n{latency}"));
        let reply = lab.json("levels --device sim:d.toml --variant l2 --max 4M", 0);
        let memory = reply["levels"].as_array().unwrap().last().unwrap();
        let mean = 600.0 + 400.0 * (1.0 - 1.0 / f64::from(groups));
        assert!((number(&memory["latency"]) / mean - 1.0).abs() < 0.03, "{groups}: {memory}");
    }
}

#[test]
fn groups_that_describe_no_card_are_refused() {
    for (keys, parts) in [
        ("mirrored = true", &["groups = 2"][..]),
        ("groups = 0", &["groups 0", "1 to"]),
        ("groups = [[0], [0, 1]]", &["each of the 120 compute units once"]),
        ("groups = 2\nhome_masks = [4096]", &["mirrored = true"]),
        ("groups = 3\nmirrored = true\nhome_masks = [4096]", &["home_masks", "3 groups"]),
    ] {
        let lab = Lab::with_device(&format!("target = 'gfx908'\n[l2]\n{keys}"));
        assert_says(lab.refusal("probe --device sim:d.toml"), parts);
    }
}

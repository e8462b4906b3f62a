//! `--level l1`.

use serde_json::json;

use crate::lab::{Lab, SMALL, assert_says, point};
use crate::planted::asked::Asked;

#[test]
fn random_l1s_are_recovered() {
    Asked::assert_recovered(Asked::l1, [0, 1, 4, 5, 8, 9, 14, 15], &Lab::new().path(""));
}

#[test]
fn a_default_sweep_reaches_the_64_ways_of_an_amd_l1() {
    let run = Lab::with_device(SMALL).json("sweep --device sim:d.toml --level l1 --out run", 0);
    assert_eq!(run["level"], "l1");
    assert_says(&run["finding"], &["L1", "65"]);
}

#[test]
fn a_ring_of_one_more_line_than_l1_has_ways_conflicts_there_but_not_in_l2() {
    let lab = Lab::with_device(&format!("{SMALL}[l1]\nways = 4"));
    let conflicts = |level: &str, variant: &str| {
        let axes = "--addresses stride --strides 4096 --lines 4,5";
        let line = format!("sweep --device sim:d.toml --level {level} --variants {variant} {axes}");
        let run = lab.json(&line, 0);
        [4, 5]
            .map(|lines| point(&run, &format!("stride-4KiB-{variant}/{lines}"))["conflict"].clone())
    };
    assert_eq!(conflicts("L1", "plain"), [false, true]);
    assert_eq!(conflicts("l2", "glc"), [false, false]);
}

#[test]
fn a_line_that_is_read_twice_outlives_a_flood_of_a_segmented_l1() {
    let last = |policy: &str| {
        let lab = Lab::with_device(&format!("{SMALL}[l1]\nways = 4\npolicy = '{policy}'"));
        lab.write("s.txt", "A A c1..c12 A");
        let run = lab.json("seq --device sim:d.toml --level l1 --file s.txt", 0);
        run["sequences"][0]["outcomes"].as_str().unwrap().chars().last()
    };
    assert_eq!([last("slru"), last("lru")], [Some('H'), Some('M')]);
}

#[test]
fn a_policy_that_has_no_model_is_inconclusive_with_its_evidence() {
    let lab = Lab::with_device(&format!("{SMALL}[l1]\nsize = '2K'\nways = 4\npolicy = 'random'"));
    let output = lab.command("probe --device sim:d.toml --level l1 --json").output().unwrap();
    let probe: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(probe["policy"]["status"], "inconclusive");
    assert!([json!(4), json!(null)].contains(&probe["ways"]["value"]), "{}", probe["ways"]);
}

#[test]
fn what_l1_has_not_is_refused() {
    let lab = Lab::with_device(&format!("{SMALL}[l1]\nways = 3\npolicy = 'tree-plru'"));
    for (line, parts) in [
        ("probe --device sim:mi100 --level l3", &["l3", "l1"][..]),
        ("probe --device sim:mi100 --level l1 --only banks", &["--only banks", "L2 alone"]),
        ("probe --device sim:d.toml", &["l1.", "tree-plru"]),
    ] {
        assert_says(lab.refusal(line), parts);
    }
}

#[test]
fn the_sets_of_l1_are_said_to_be_those_of_a_sample() {
    let probe = Lab::with_device(&format!("{SMALL}[l1]\nways = 4"))
        .json("probe --device sim:d.toml --level l1 --only sets", 0);
    assert_eq!(probe["sets"]["value"], 64);
    assert_says(&probe["sets"]["reason"], &["the sets that 64 stretches of 32 KiB reach"]);
}
